package tracking

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/canonicaljson"
)

// maxReportedViolations is the number of schema violations that one message lists.
const maxReportedViolations = 5

// trackingPlan maps an event name to the JSON Schema of its properties. Events without a schema are not checked.
type trackingPlan map[string]*jsonschema.Schema

// compileTrackingPlan compiles a TrackingConfig's spec.schemas. Its error joins one for each invalid schema.
func compileTrackingPlan(schemas []v1alpha1.EventSchema) (trackingPlan, error) {
	plan := trackingPlan{}
	var errs []error
	for i, item := range schemas {
		schema, err := compileSchema(item.Schema)
		if err != nil {
			errs = append(errs, fmt.Errorf("spec.schemas[%d].schema: %s", i, formatSchemaError(err)))
		}
		plan[item.Event] = schema
	}
	return plan, errors.Join(errs...)
}

// compileSchema compiles a JSON Schema that may refer only to itself.
func compileSchema(schemaJSON []byte) (*jsonschema.Schema, error) {
	const url = "footfall:///schema"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(schemaJSON))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	// The default loader would read local files. This one supports no URL scheme.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// formatSchemaError returns an error of the jsonschema library as one line.
func formatSchemaError(err error) string {
	if loadErr, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Sprintf("refers to %q, but a schema may refer only to itself, as in #/$defs/price", loadErr.URL)
	}
	if schemaErr, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		err = schemaErr.Err
	}
	if validationErr, ok := errors.AsType[*jsonschema.ValidationError](err); ok {
		return joinViolations(validationErr, describeViolation)
	}
	return err.Error()
}

// joinViolations returns the sorted results of describe for the first maxReportedViolations leaves of the error tree
// err.
func joinViolations(err *jsonschema.ValidationError, describe func(*jsonschema.ValidationError) string) string {
	var violations []string
	for _, leaf := range appendLeaves(nil, err) {
		violations = append(violations, describe(leaf))
	}
	slices.Sort(violations)
	return strings.Join(violations, "; ")
}

// appendLeaves appends the leaves of the error tree err, up to maxReportedViolations in total.
func appendLeaves(leaves []*jsonschema.ValidationError, err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(err.Causes) == 0 && len(leaves) < maxReportedViolations {
		return append(leaves, err)
	}
	for _, cause := range err.Causes {
		leaves = appendLeaves(leaves, cause)
	}
	return leaves
}

// describeViolation returns the library's message for the leaf err, which may quote the rejected value.
func describeViolation(err *jsonschema.ValidationError) string {
	return strings.TrimPrefix(err.Error(), "at '': ")
}

// checkProperties returns how properties violate the schema of eventName, or "" if they do not. violations quotes no
// value. rejectedKeys is the set of the properties whose values must not be stored.
func (p trackingPlan) checkProperties(
	eventName string, properties canonicaljson.Object,
) (violations string, rejectedKeys map[string]bool) {
	schema := p[eventName]
	if schema == nil {
		return "", nil
	}
	object := make(map[string]any, len(properties))
	for _, property := range properties {
		object[property.Key] = toSchemaValue(property.Value)
	}
	// Validate returns no other type of error.
	err, isInvalid := errors.AsType[*jsonschema.ValidationError](schema.Validate(object))
	if !isInvalid {
		return "", nil
	}
	return joinViolations(err, describeWithoutValue), listRejectedKeys(err, properties)
}

// toSchemaValue converts value to the Go types that the jsonschema library validates.
func toSchemaValue(value *fastjson.Value) any {
	switch value.Type() {
	case fastjson.TypeObject:
		object := map[string]any{}
		value.GetObject().Visit(func(key []byte, member *fastjson.Value) {
			object[string(key)] = toSchemaValue(member)
		})
		return object
	case fastjson.TypeArray:
		items := make([]any, len(value.GetArray()))
		for i, item := range value.GetArray() {
			items[i] = toSchemaValue(item)
		}
		return items
	case fastjson.TypeString:
		return string(value.GetStringBytes())
	case fastjson.TypeNumber:
		return toSchemaNumber(value.String())
	case fastjson.TypeNull:
		return nil
	default:
		return value.GetBool()
	}
}

// toSchemaNumber converts a number literal for the jsonschema library. It rounds a long one, or one with an exponent,
// to a float64, because the library would compute every digit of 1e999999. An invalid one, such as NaN, becomes nil,
// since it is stored as null.
func toSchemaNumber(literal string) any {
	const maxExactLength = 100
	if fastjson.Validate(literal) != nil {
		return nil
	}
	if len(literal) <= maxExactLength && !strings.ContainsAny(literal, "eE") {
		return json.Number(literal)
	}
	// The only possible error is overflow, which gives an infinity. That is clamped below.
	number, _ := strconv.ParseFloat(literal, 64)
	return max(-math.MaxFloat64, min(number, math.MaxFloat64))
}
