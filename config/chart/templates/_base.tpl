{{/*
The templates define no objects themselves. They read the manifests under base/, which kustomize also reads, and
change only the fields that the values set.

footfall.base takes a list of the root context and a file name. It returns the file's objects, moved to the release's
namespace, as a JSON list.
*/}}
{{- define "footfall.base" -}}
{{- $root := first . -}}
{{- $objects := list -}}
{{- range $root.Files.Get (print "base/" (last .)) | splitList "\n---\n" -}}
  {{- $object := fromYaml . -}}
  {{- range append (default list $object.subjects) $object.metadata -}}
    {{- if .namespace }}{{ $_ := set . "namespace" $root.Release.Namespace }}{{ end -}}
  {{- end -}}
  {{- $objects = append $objects $object -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/* footfall.goMemoryLimit returns three quarters of a memory limit in Mi or Gi, in the format of GOMEMLIMIT. */}}
{{- define "footfall.goMemoryLimit" -}}
{{- $mebibytes := mul (regexFind "^[0-9]+" .) (ternary 1024 1 (hasSuffix "Gi" .)) -}}
{{- div (mul $mebibytes 3) 4 }}MiB
{{- end -}}
