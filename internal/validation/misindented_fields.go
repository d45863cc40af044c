package validation

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	openapi "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// maxMovedKeys is the number of an object's unknown keys for which another parent is tried. Each trial validates the
// whole object.
const maxMovedKeys = 20

// candidateParent is a struct in which an unknown key would be a field.
type candidateParent struct {
	location schemaPath
	// distance is the number of steps from the key's actual location.
	distance int
}

// fieldMover finds out whether an unknown key is only misindented, by moving it in a copy of the manifest.
type fieldMover struct {
	manifest map[string]any
	rootType reflect.Type
	// keys are the unknown keys of manifest that may move.
	keys []unknownKey
}

// findValidParent returns the nearest struct to which key can move without a new schema error, or nil if there is none.
// The key moves alone, or with the unknown keys beside it that fit the same struct, which may require them all.
func (m fieldMover) findValidParent(key unknownKey) *candidateParent {
	for _, candidate := range listCandidateParents(key, m.rootType) {
		isSameLocation := func(other candidateParent) bool { return slices.Equal(other.location, candidate.location) }
		siblings := slices.DeleteFunc(slices.Clone(m.keys), func(other unknownKey) bool {
			fits := slices.ContainsFunc(listCandidateParents(other, m.rootType), isSameLocation)
			return other.parentPath != key.parentPath || !fits
		})
		if m.canMove(candidate.location, key) || (len(siblings) > 1 && m.canMove(candidate.location, siblings...)) {
			return &candidate
		}
	}
	return nil
}

// canMove reports whether the mapping at target lacks keys, and adding them to it causes no new schema error.
func (m fieldMover) canMove(target schemaPath, keys ...unknownKey) bool {
	moved := runtime.DeepCopyJSON(m.manifest)
	for _, key := range keys {
		if !insertKey(moved, m.rootType, target, key) {
			return false
		}
	}
	registry, err := loadKindRegistry()
	if err != nil {
		return false
	}
	schema := registry[m.rootType.Name()]
	originalErrors := schema.listSchemaErrors(runtime.DeepCopyJSON(m.manifest))
	for _, message := range schema.listSchemaErrors(moved) {
		if !slices.Contains(originalErrors, message) {
			return false
		}
	}
	return true
}

// insertKey adds key to the mapping at target, which is relative to mapping, whose Go type is structType. It creates
// the mappings and lists that are missing. In a list, it uses the last item that lacks the key. It returns false if the
// key is already there, or if a value on the way has the wrong type.
func insertKey(mapping map[string]any, structType reflect.Type, target schemaPath, key unknownKey) bool {
	if len(target) == 0 {
		if mapping[key.key] != nil {
			return false
		}
		mapping[key.key] = runtime.DeepCopyJSONValue(key.value)
		return true
	}
	name := target[0]
	fieldType := dereferenceType(listJSONFields(structType)[name])
	isList := fieldType.Kind() == reflect.Slice
	if mapping[name] == nil {
		mapping[name] = map[string]any{}
		if isList {
			mapping[name] = []any{map[string]any{}}
		}
	}
	children := []any{mapping[name]}
	if isList {
		fieldType = dereferenceType(fieldType.Elem())
		children, _ = mapping[name].([]any)
	}
	for _, child := range slices.Backward(children) {
		childMapping, isMapping := child.(map[string]any)
		if isMapping && insertKey(childMapping, fieldType, target[1:], key) {
			return true
		}
	}
	return false
}

// listSchemaErrors applies the defaults to fields, and returns the field and the message of each violation of the
// OpenAPI schema and of the CEL rules. It ignores unknown keys, and rules that cannot be evaluated.
func (k *kindSchema) listSchemaErrors(fields map[string]any) []string {
	delete(fields, "status")
	defaulting.PruneNonNullableNullsWithoutDefaults(fields, k.structural)
	defaulting.Default(fields, k.structural)
	errs := openapi.ValidateCustomResource(nil, fields, k.schemaValidator)
	ruleErrs, _ := k.ruleValidator.Validate(
		context.Background(), nil, k.structural, fields, nil, celconfig.RuntimeCELCostBudget)
	var messages []string
	for _, err := range append(errs, slices.DeleteFunc(ruleErrs, isRuleEvaluationError)...) {
		messages = append(messages, strings.Join([]string{err.Field, string(err.Type), err.Detail}, ": "))
	}
	return messages
}

// listCandidateParents returns the user-written structs in rootType that have a field with the name of key, nearest
// first.
func listCandidateParents(key unknownKey, rootType reflect.Type) []candidateParent {
	// spec.name is more likely the object's own name than the name in one of its references.
	if key.key == "name" && slices.Equal(key.location, schemaPath{"spec"}) {
		return []candidateParent{{location: schemaPath{"metadata"}, distance: 2}}
	}

	var candidates []candidateParent
	var visit func(structType reflect.Type, location schemaPath, ancestorTypes []reflect.Type)
	visit = func(structType reflect.Type, location schemaPath, ancestorTypes []reflect.Type) {
		structType = dereferenceType(structType)
		for structType.Kind() == reflect.Slice {
			structType = dereferenceType(structType.Elem())
		}
		if slices.Contains(ancestorTypes, structType) || !location.isUserWritten() {
			return
		}
		fieldTypes := listJSONFields(structType)
		if fieldTypes[key.key] != nil {
			candidate := candidateParent{location: location, distance: key.location.distanceTo(location)}
			candidates = append(candidates, candidate)
		}
		for _, name := range slices.Sorted(maps.Keys(fieldTypes)) {
			visit(fieldTypes[name], location.child(name), append(ancestorTypes, structType))
		}
	}
	visit(rootType, nil, nil)
	slices.SortStableFunc(candidates, func(a, b candidateParent) int { return cmp.Compare(a.distance, b.distance) })
	return candidates
}
