package validation

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	openapi "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// nilFieldPath is the path that Kubernetes gives to an error that has no field.
	nilFieldPath = "<nil>"
	// quantityPatternFragment identifies the schema pattern of a resource.Quantity, which is too long to show.
	quantityPatternFragment = "[KMGTPE]i"
)

// These patterns match parts of the API server's error messages.
var (
	expectedTypePattern    = compileLazily(`must be of type (\w+)(,string)?`)
	integerOverflowPattern = compileLazily(`^Checked value must be of type integer .* in (\S+)$`)
	enumValuePattern       = compileLazily(`"([^"]*)"`)
	// regexSuffixPattern matches the end of a message about a name, which repeats the rule as a regular expression.
	regexSuffixPattern = compileLazily(`\s*\((e\.g\.|regex used).*`)
)

// typeDescriptions maps each OpenAPI type to its description in an error message.
var typeDescriptions = map[string]string{
	"string":  "a string",
	"integer": "a whole number",
	"number":  "a number",
	"boolean": "true or false",
	"array":   "a list, such as [a, b]",
	"object":  "a mapping of fields, with a space after each colon",
}

// admit defaults and validates o as the API server does when it creates an object, and sets o.typed. Unlike the API
// server, it continues after an error, so that one run reports all of them. It adds the errors to o.errors, and removes
// status from o.fields.
func (k *kindSchema) admit(ctx context.Context, o *object) {
	var unknownFieldErrs []fieldError
	for _, unknown := range findUnknownFields(o.fields, k.goType) {
		err := fieldError{path: unknown.path, message: unknown.message, maskedPath: unknown.intendedPath}
		unknownFieldErrs = append(unknownFieldErrs, err)
	}
	o.addErrors(unknownFieldErrs...)

	delete(o.fields, "status")
	defaulting.PruneNonNullableNullsWithoutDefaults(o.fields, k.structural)
	defaulting.Default(o.fields, k.structural)
	o.addAPIErrors(openapi.ValidateCustomResource(nil, o.fields, k.schemaValidator))
	o.addAPIErrors(listtype.ValidateListSetsAndMaps(nil, k.structural, o.fields))

	o.typed = reflect.New(k.goType).Interface().(v1alpha1.Object)
	o.decodeValidFields()
	o.typed.SetNamespace(o.namespace)
	o.addAPIErrors(apivalidation.ValidateObjectMetaAccessor(
		o.typed, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata")))

	ruleErrs, _ := k.ruleValidator.Validate(ctx, nil, k.structural, o.fields, nil, celconfig.RuntimeCELCostBudget)
	if len(o.errors) > 0 {
		// A CEL rule that could not be evaluated has met a value that already has an error.
		ruleErrs = slices.DeleteFunc(ruleErrs, isRuleEvaluationError)
	}
	o.addAPIErrors(ruleErrs)
}

// isRuleEvaluationError reports whether err says that a CEL rule could not be evaluated, and not that it is violated.
func isRuleEvaluationError(err *field.Error) bool {
	return strings.Contains(err.Detail, "evaluating rule") || strings.Contains(err.Detail, "no such overload")
}

// decodeValidFields decodes as much of o.fields as possible into o.typed. JSON decoding continues after a value of the
// wrong type, but stops at an invalid time or quantity. This function therefore omits the fields that have errors, and
// decodes each top-level field separately. It adds an error to o for a top-level field that still fails to decode.
func (o *object) decodeValidFields() {
	validFields := runtime.DeepCopyJSON(o.fields)
	for _, err := range o.errors {
		unstructured.RemoveNestedField(validFields, strings.Split(err.path, ".")...)
	}
	for key, value := range validFields {
		encoded, err := json.Marshal(map[string]any{key: value})
		if err == nil {
			err = json.Unmarshal(encoded, o.typed)
		}
		hasError := slices.ContainsFunc(o.errors,
			func(existing fieldError) bool { return isPathUnder(existing.path, key) })
		if err != nil && !hasError {
			o.addErrors(fieldError{path: key, message: err.Error(), maskedPath: key})
		}
	}
}

// addAPIErrors converts errs, from one of the API server's validators, and adds at most one for each field.
func (o *object) addAPIErrors(errs field.ErrorList) {
	slices.SortStableFunc(errs, func(a, b *field.Error) int { return strings.Compare(a.Field, b.Field) })
	for _, err := range errs {
		if err.Field != nilFieldPath {
			o.addErrors(o.convertAPIError(err))
		}
	}
	// Errors without a field are added last, since most of them duplicate an error that has one.
	for _, err := range errs {
		if overflow := integerOverflowPattern().FindStringSubmatch(err.Detail); overflow != nil {
			o.addErrors(fieldError{path: overflow[1], message: "must be a whole number within the range of its field"})
		} else if err.Field == nilFieldPath && !strings.Contains(err.Detail, "(anyOf)") {
			o.addErrors(o.convertAPIError(err))
		}
	}
}

// convertAPIError rewrites an error from the API server's validators in terms of the manifest.
func (o *object) convertAPIError(err *field.Error) fieldError {
	converted := fieldError{
		path:    strings.TrimPrefix(err.Field, nilFieldPath),
		message: regexSuffixPattern().ReplaceAllString(err.Detail, ""),
	}
	// An OpenAPI error has the form "PATH in body CONSTRAINT".
	_, constraint, isSchemaError := strings.Cut(err.Detail, " in body ")
	value, isString := err.BadValue.(string)
	switch {
	case err.Type == field.ErrorTypeRequired:
		converted.message = requiredMessage
		converted.maskedPath = converted.path
	case err.Type == field.ErrorTypeTypeInvalid:
		converted.message = o.describeTypeError(converted.path, constraint)
		converted.maskedPath = converted.path
	case err.Type == field.ErrorTypeNotSupported && isString:
		var allowedValues []string
		for _, match := range enumValuePattern().FindAllStringSubmatch(err.Detail, -1) {
			allowedValues = append(allowedValues, match[1])
		}
		converted.message = formatEnumError(value, allowedValues)
	case strings.Contains(constraint, quantityPatternFragment):
		converted.message = fmt.Sprintf("%q is not a quantity, such as 500m or 2Gi", value)
	case isSchemaError && isString:
		converted.message = fmt.Sprintf("%q %s", value, constraint)
	case isSchemaError:
		converted.message = constraint
	case isPathUnder(converted.path, "metadata") && isString:
		converted.message = fmt.Sprintf("%q is not valid: %s", value, converted.message)
	case converted.message == "":
		converted.message = err.ErrorBody()
	}
	return converted
}

// describeTypeError returns the message for the field at path, which violates the OpenAPI type constraint. It suggests
// adding or removing quotes where that is the fix: YAML 1.1 reads many unquoted words as numbers or booleans.
func (o *object) describeTypeError(path, constraint string) string {
	match := expectedTypePattern().FindStringSubmatch(constraint)
	if match == nil {
		return constraint
	}
	expectedType := match[1]
	acceptsString := expectedType == "string" || match[2] != ""

	entry, isExact := o.source.findField(path)
	node := entry.value
	isScalar := isExact && node.Kind == yaml.ScalarNode && node.Tag != "!!null"
	if acceptsString && isScalar {
		return fmt.Sprintf("must be a string, which is not how YAML reads %s; quote it: %q", node.Value, node.Value)
	}
	description, ok := typeDescriptions[expectedType]
	if !ok {
		return constraint
	}
	if isScalar && node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return "must be " + description + ", not a quoted string"
	}
	return "must be " + description
}
