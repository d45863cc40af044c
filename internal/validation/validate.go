// Package validation validates manifests without a cluster, for `footfall validate` and for the specs that the CLI and
// the api worker accept.
//
// It splits files into documents (files.go), parses each as kubectl would (document.go), checks each object as the API
// server would (admission.go), and then runs the operator's checks on each namespace (namespace.go). It reports every
// error in one run, with its file and line, and omits the errors that are consequences of earlier ones (object.go).
package validation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/api/v1alpha1"
)

// Options configure Validate.
type Options struct {
	// Namespace is the namespace of objects that have no metadata.namespace. It defaults to "default".
	Namespace string
	// Partial allows references to objects that are not in the manifests.
	Partial bool
	// Stdin is the content of the path "-".
	Stdin io.Reader
}

// Report is the result of Validate.
type Report struct {
	// Objects is the number of Footfall objects in the manifests, valid or not.
	Objects int `json:"objects"`
	// Problems are sorted by file and line.
	Problems []Problem `json:"problems"`
}

// Problem is one validation error. Object and Field are empty if they do not apply or cannot be determined.
type Problem struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Object has the form Kind/name.
	Object string `json:"object"`
	// Field is a field path, such as spec.groups[0].when.
	Field   string `json:"field"`
	Message string `json:"message"`
}

// String formats the problem as "file:line: Kind/name: field: message", without the empty parts.
func (p Problem) String() string {
	parts := []string{fmt.Sprintf("%s:%d", p.File, p.Line), p.Object, p.Field, p.Message}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, ": ")
}

// Validate validates the manifests at paths, which are files, directories or "-". Validation errors are in the report.
// It returns an error only if a path cannot be read, or the paths contain no Footfall object.
func Validate(ctx context.Context, paths []string, options Options) (Report, error) {
	v, err := runValidator(ctx, paths, options)
	if err != nil {
		return Report{}, err
	}
	report := v.buildReport()
	if report.Objects == 0 && len(report.Problems) == 0 {
		return Report{}, fmt.Errorf(
			"found no object with apiVersion %s in %s", v1alpha1.GroupVersion, strings.Join(paths, ", "))
	}
	return report, nil
}

// ValidateSpec validates spec as the spec of an object of kind, without checking its references. The error has one
// line for each invalid field.
func ValidateSpec(ctx context.Context, kind string, spec any) error {
	manifest, err := json.Marshal(map[string]any{
		"apiVersion": v1alpha1.GroupVersion.String(),
		"kind":       kind,
		"metadata":   map[string]string{"name": "draft"},
		"spec":       spec,
	})
	if err != nil {
		return fmt.Errorf("encoding the %s spec: %w", kind, err)
	}
	report, err := Validate(ctx, []string{stdinPath}, Options{Partial: true, Stdin: bytes.NewReader(manifest)})
	if err != nil {
		return err
	}
	var errs []error
	for _, problem := range report.Problems {
		errs = append(errs, errors.New(problem.Field+": "+problem.Message))
	}
	return errors.Join(errs...)
}

// validator accumulates the objects and the errors of one validation run.
type validator struct {
	Options
	kinds      kindRegistry
	objects    []*object
	namespaces map[string]*namespaceValidator
	// syntaxProblems holds the errors of documents that could not be parsed.
	syntaxProblems []Problem
	// unidentifiedDocuments holds the lowercased content of each document that has an object whose kind or name could
	// not be determined.
	unidentifiedDocuments []string
}

// runValidator validates every document at paths, and then the references in each namespace.
func runValidator(ctx context.Context, paths []string, options Options) (*validator, error) {
	kinds, err := loadKindRegistry()
	if err != nil {
		return nil, err
	}
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	options.Namespace = cmp.Or(options.Namespace, metav1.NamespaceDefault)
	v := &validator{Options: options, kinds: kinds, namespaces: map[string]*namespaceValidator{}}
	for _, file := range files {
		documents, err := readDocuments(file, options.Stdin)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			v.addDocument(ctx, document)
		}
	}
	for _, namespace := range v.namespaces {
		namespace.checkReferences(v.mayBeMissing)
	}
	return v, nil
}

// addDocument parses and validates d. It reports a syntax error only if d appears to be a Footfall manifest.
func (v *validator) addDocument(ctx context.Context, d document) {
	value, source, syntaxErr := d.parse()
	if syntaxErr == nil {
		v.addValue(ctx, value, source)
		return
	}
	if d.mentionsFootfallAPIVersion() {
		problem := Problem{File: d.file, Line: d.toFileLine(syntaxErr.line), Message: syntaxErr.message}
		v.syntaxProblems = append(v.syntaxProblems, problem)
		v.unidentifiedDocuments = append(v.unidentifiedDocuments, strings.ToLower(d.content))
	}
}

// addValue validates value if it is a Footfall object, or its items if it is a List. It ignores any other value.
func (v *validator) addValue(ctx context.Context, value any, source yamlSource) {
	fields, _ := value.(map[string]any)
	if items, ok := fields["items"].([]any); ok && strings.HasSuffix(getString(fields, "kind"), "List") {
		for i, item := range items {
			v.addValue(ctx, item, source.selectListItem(i))
		}
		return
	}
	schema, typeErrs := v.kinds.findSchema(fields)
	if schema == nil && typeErrs == nil {
		return
	}

	o := newObject(fields, source, v.Namespace)
	v.objects = append(v.objects, o)
	o.addErrors(typeErrs...)
	if schema != nil {
		o.addErrors(o.source.findMisreadValues()...)
		schema.admit(ctx, o)
		v.getOrCreateNamespace(o.namespace).addObject(o)
	}
	// An error at metadata.name is redundant exactly if an existing error already affects the name.
	hasInvalidName := o.isRedundant(fieldError{path: "metadata.name"})
	if schema == nil || hasInvalidName {
		v.unidentifiedDocuments = append(v.unidentifiedDocuments, strings.ToLower(source.content))
	}
}

// getOrCreateNamespace returns the validator of the named namespace, which it creates on first use.
func (v *validator) getOrCreateNamespace(name string) *namespaceValidator {
	if v.namespaces[name] == nil {
		v.namespaces[name] = newNamespaceValidator()
	}
	return v.namespaces[name]
}

// mayBeMissing reports whether an unresolved reference to name is allowed. It is allowed if v.Partial is set, or if
// name occurs in an unidentified document, which probably defines it and already has an error.
func (v *validator) mayBeMissing(name string) bool {
	name = strings.ToLower(name)
	return v.Partial || slices.ContainsFunc(v.unidentifiedDocuments, func(content string) bool {
		return strings.Contains(content, name)
	})
}

// buildReport returns the syntax errors and the errors of every object, sorted by file and line.
func (v *validator) buildReport() Report {
	// The slice is never nil, so that it is encoded as a JSON array.
	problems := append([]Problem{}, v.syntaxProblems...)
	for _, o := range v.objects {
		problems = append(problems, o.listProblems()...)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	return Report{Objects: len(v.objects), Problems: problems}
}
