package validation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"footfall.dev/footfall/api/v1alpha1"
)

const requiredMessage = "is required"

var listIndexPattern = compileLazily(`\[\d+\]`)

// object is one Footfall object in a manifest, with its validation errors.
type object struct {
	// source maps the object's fields to their lines in its file.
	source    yamlSource
	kind      string
	name      string
	namespace string
	// fields is the object as kubectl would send it. Admission adds the defaults.
	fields map[string]any
	// typed holds the valid part of fields as the kind's Go type. It is nil if the kind is unknown.
	typed  v1alpha1.Object
	errors []fieldError
}

// fieldError is a validation error in one field of an object.
type fieldError struct {
	// path is the field's path, such as spec.groups[0].when. It is empty for an error in the whole object.
	path    string
	message string
	// maskedPath, if not empty, is a field that is missing or corrupt as a result of this error. Later errors about it
	// are redundant.
	maskedPath string
}

// newObject returns the object whose decoded manifest is fields. Its namespace is defaultNamespace if its metadata has
// none.
func newObject(fields map[string]any, source yamlSource, defaultNamespace string) *object {
	return &object{
		source:    source,
		kind:      getString(fields, "kind"),
		name:      getString(fields, "metadata", "name"),
		namespace: cmp.Or(getString(fields, "metadata", "namespace"), defaultNamespace),
		fields:    fields,
	}
}

// getString returns the string that keys lead to in fields, or "" if it is missing or has another type.
func getString(fields map[string]any, keys ...string) string {
	value, _, _ := unstructured.NestedString(fields, keys...)
	return value
}

// String returns Kind/name, without the part that is missing.
func (o *object) String() string {
	return strings.Trim(o.kind+"/"+o.name, "/")
}

// describeLocation returns "Kind/name at file:line", for use in another object's error.
func (o *object) describeLocation() string {
	return fmt.Sprintf("%s at %s:%d", o, o.source.file, o.source.getFieldLine(""))
}

// addErrors adds the errors that one check found, except those that an error from an earlier check makes redundant.
func (o *object) addErrors(errs ...fieldError) {
	o.errors = append(o.errors, slices.DeleteFunc(errs, o.isRedundant)...)
}

// isRedundant reports whether candidate is about the same field as an existing error, or is a consequence of one.
func (o *object) isRedundant(candidate fieldError) bool {
	// A misindented field masks its intended path in every item of a list, so paths are also compared without indexes.
	pathWithoutIndexes := listIndexPattern().ReplaceAllString(candidate.path, "")
	return slices.ContainsFunc(o.errors, func(existing fieldError) bool {
		isMasked := isPathUnder(candidate.path, existing.maskedPath) ||
			isPathUnder(pathWithoutIndexes, existing.maskedPath)
		if isMasked || existing.path == candidate.path {
			return true
		}
		if !isPathUnder(existing.maskedPath, candidate.path) {
			return false
		}
		// candidate is about an ancestor of the masked field. It is redundant if it reports that field's absence.
		childName, _, _ := strings.Cut(strings.TrimPrefix(existing.maskedPath, candidate.path+"."), ".")
		return candidate.message == requiredMessage || strings.Contains(candidate.message, childName)
	})
}

// listProblems returns the object's errors, each with the line of its field.
func (o *object) listProblems() []Problem {
	var problems []Problem
	for _, err := range o.errors {
		problems = append(problems, Problem{
			File:    o.source.file,
			Line:    o.source.getFieldLine(err.path),
			Object:  o.String(),
			Field:   err.path,
			Message: err.message,
		})
	}
	return problems
}

// isPathUnder reports whether the field path equals ancestor or is nested in it. It is false if ancestor is empty.
func isPathUnder(path, ancestor string) bool {
	rest, ok := strings.CutPrefix(path, ancestor)
	return ok && ancestor != "" && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// joinPath returns the path of the field key in parent, such as spec.match. parent is empty at the top level.
func joinPath(parent, key string) string {
	if parent == "" {
		return key
	}
	return parent + "." + key
}

// toFieldErrors splits err, an error from one of the operator's compilers. Each compiler joins one error of the form
// "spec.field: message" for each invalid field. err may be nil.
func toFieldErrors(err error) []fieldError {
	if err == nil {
		return nil
	}
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return []fieldError{parseFieldError(err.Error())}
	}
	var errs []fieldError
	for _, inner := range joined.Unwrap() {
		errs = append(errs, toFieldErrors(inner)...)
	}
	return errs
}

// parseFieldError parses "spec.field: message". Any other formatted error is an error in the whole object.
func parseFieldError(formatted string) fieldError {
	if path, message, ok := strings.Cut(formatted, ": "); ok && isPathUnder(path, "spec") {
		return fieldError{path: path, message: message}
	}
	return fieldError{message: formatted}
}
