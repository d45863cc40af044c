package project

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	defaultCPURequest = "100m"
	// autoscaledCPURequest is higher because the autoscaler's target is a percentage of the request. With the default
	// request, it would add Pods while the existing ones are almost idle.
	autoscaledCPURequest = "500m"
)

// minMemoryLimit rejects a limit such as 512m, which means 0.512 bytes.
const minMemoryLimit = "32Mi"

// roleSpec is the section of a Project's spec for one role of Pod, with that role's default resources.
type roleSpec struct {
	v1alpha1.Worker
	// fieldName is the name of the section under spec.
	fieldName            string
	defaultMemoryRequest string
	defaultMemoryLimit   string
	defaultCPULimit      string
}

// listRoleSpecs returns the section of spec for each role, keyed by the role's component label. The default requests
// suit a small site, and the default limits a large one.
func listRoleSpecs(spec *v1alpha1.ProjectSpec) map[string]roleSpec {
	return map[string]roleSpec{
		"ingest": {
			Worker:               spec.Ingest.Worker,
			fieldName:            "ingest",
			defaultMemoryRequest: "128Mi",
			defaultMemoryLimit:   "1536Mi", // A GeoIP database takes up to 768 MiB while it is refreshed.
			defaultCPULimit:      "2",
		},
		"window": {
			Worker:               spec.Window,
			fieldName:            "window",
			defaultMemoryRequest: "256Mi",
			defaultMemoryLimit:   "1Gi", // The deduplication Bloom filter grows to 192 MiB.
			defaultCPULimit:      "2",
		},
		"api": {
			Worker:               spec.API,
			fieldName:            "api",
			defaultMemoryRequest: "256Mi",
			defaultMemoryLimit:   "2Gi", // The worker sizes its caches from the limit.
			defaultCPULimit:      "4",
		},
		"rules": {
			Worker:               spec.Rules,
			fieldName:            "rules",
			defaultMemoryRequest: "256Mi",
			defaultMemoryLimit:   "2Gi", // A million people with a partial match take 520 MiB.
			defaultCPULimit:      "2",
		},
		"dispatch": {
			Worker:               spec.Dispatch.Worker,
			fieldName:            "dispatch",
			defaultMemoryRequest: "128Mi",
			defaultMemoryLimit:   "1Gi",
			defaultCPULimit:      "2",
		},
		"build": {
			Worker:               v1alpha1.Worker{PodSettings: spec.Builds.PodSettings},
			fieldName:            "builds",
			defaultMemoryRequest: "256Mi",
			defaultMemoryLimit:   "4Gi",
			defaultCPULimit:      "4",
		},
	}
}

// ResolveWorker returns the spec's section for role, a key of listRoleSpecs such as "ingest", with the default
// resources and placement applied. The result always has Resources with a memory limit.
func (s *Settings) ResolveWorker(role string) v1alpha1.Worker {
	spec := listRoleSpecs(&s.ProjectSpec)[role]
	worker := spec.Worker
	worker.Resources = spec.resolveResources()
	worker.Placement = mergePlacement(s.Placement, worker.Placement)
	return worker
}

// resolveResources merges r.Resources over the role's defaults. Where a request would exceed its limit, it adjusts the
// one that is a default. A CPU limit of 0 means no limit, and is left out.
func (r roleSpec) resolveResources() *v1alpha1.Resources {
	cpuRequest := defaultCPURequest
	if r.Autoscaling != nil {
		cpuRequest = autoscaledCPURequest
	}
	requests := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(cpuRequest),
		corev1.ResourceMemory: resource.MustParse(r.defaultMemoryRequest),
	}
	limits := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse(r.defaultCPULimit),
		corev1.ResourceMemory: resource.MustParse(r.defaultMemoryLimit),
	}
	specified := cmp.Or(r.Resources, &v1alpha1.Resources{})
	maps.Copy(requests, specified.Requests)
	maps.Copy(limits, specified.Limits)
	if limits.Cpu().IsZero() {
		delete(limits, corev1.ResourceCPU)
	}

	for name, limit := range limits {
		if limit.Cmp(requests[name]) >= 0 {
			continue
		}
		if _, isLimitSpecified := specified.Limits[name]; isLimitSpecified {
			requests[name] = limit
		} else {
			limits[name] = requests[name]
		}
	}
	return &v1alpha1.Resources{Requests: requests, Limits: limits}
}

// mergePlacement returns override with each unset field taken from base. An empty but non-nil list or map counts as
// set. If neither sets SpreadAcross, Pods are spread across hosts and zones.
func mergePlacement(base, override v1alpha1.Placement) v1alpha1.Placement {
	merged := override
	if merged.NodeSelector == nil {
		merged.NodeSelector = base.NodeSelector
	}
	if merged.Tolerations == nil {
		merged.Tolerations = base.Tolerations
	}
	if merged.SpreadAcross == nil {
		merged.SpreadAcross = base.SpreadAcross
	}
	if merged.SpreadAcross == nil {
		merged.SpreadAcross = []string{corev1.LabelHostname, corev1.LabelTopologyZone}
	}
	merged.NodeAffinity = cmp.Or(override.NodeAffinity, base.NodeAffinity)
	merged.PriorityClassName = cmp.Or(override.PriorityClassName, base.PriorityClassName)
	return merged
}

// checkPodSettings returns the common errors in the resources, placements and Ingress annotations of spec, without
// needing a cluster. The API server reports any others when the operator applies the objects.
func checkPodSettings(spec *v1alpha1.ProjectSpec) []error {
	var errs []error
	specPath := field.NewPath("spec")
	metadataErrs := checkPlacement(specPath.Child("placement"), spec.Placement)
	roleSpecs := listRoleSpecs(spec)
	for _, role := range slices.Sorted(maps.Keys(roleSpecs)) {
		section := roleSpecs[role]
		sectionPath := specPath.Child(section.fieldName)
		metadataErrs = append(metadataErrs, checkPlacement(sectionPath.Child("placement"), section.Placement)...)
		if section.Resources != nil {
			errs = append(errs, checkResources(sectionPath.Child("resources"), section.Resources)...)
		}
	}
	if ingress := spec.Ingest.Ingress; ingress != nil {
		annotationsPath := specPath.Child("ingest", "ingress", "annotations")
		metadataErrs = append(metadataErrs, apivalidation.ValidateAnnotations(ingress.Annotations, annotationsPath)...)
	}

	// The validators iterate over maps. Without sorting, the status message would change in every reconcile.
	slices.SortFunc(metadataErrs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	for _, err := range metadataErrs {
		errs = append(errs, err)
	}
	return errs
}

// checkPlacement validates the label keys and values in placement, which is at path.
func checkPlacement(path *field.Path, placement v1alpha1.Placement) field.ErrorList {
	errs := metavalidation.ValidateLabels(placement.NodeSelector, path.Child("nodeSelector"))
	for i, labelKey := range placement.SpreadAcross {
		errs = append(errs, metavalidation.ValidateLabelName(labelKey, path.Child("spreadAcross").Index(i))...)
	}
	return errs
}

// checkResources returns an error for each limit in resources, which is at path, that is below its request or below
// minMemoryLimit.
func checkResources(path *field.Path, resources *v1alpha1.Resources) []error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(resources.Limits)) {
		limit := resources.Limits[name]
		request := resources.Requests[name]
		switch {
		case name == corev1.ResourceCPU && limit.IsZero():
			// A CPU limit of 0 means no limit.
		case name == corev1.ResourceMemory && limit.Cmp(resource.MustParse(minMemoryLimit)) < 0:
			errs = append(errs,
				fmt.Errorf("%s.limits.memory: %s is less than the minimum, %s; write an amount such as 512Mi",
					path, &limit, minMemoryLimit))
		case limit.Cmp(request) < 0:
			errs = append(errs,
				fmt.Errorf("%s.limits.%s: %s is less than the request, %s", path, name, &limit, &request))
		}
	}
	return errs
}
