package validation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	k8sjson "k8s.io/apimachinery/pkg/util/json"

	"footfall.dev/footfall/internal/base/suggest"
)

// CheckUnknownFields returns an error for each field of manifestJSON that the Go type of object does not have, with a
// suggestion of the intended field. Field names are case-sensitive, as in Kubernetes. It ignores values of the wrong
// type.
func CheckUnknownFields(manifestJSON []byte, object any) []error {
	var manifest map[string]any
	if err := k8sjson.Unmarshal(manifestJSON, &manifest); err != nil {
		return []error{err}
	}
	var errs []error
	for _, unknown := range findUnknownFields(manifest, dereferenceType(reflect.TypeOf(object))) {
		errs = append(errs, fmt.Errorf("%s: %s", unknown.path, unknown.message))
	}
	return errs
}

// unknownField is a field of a manifest that the object's Go type does not have.
type unknownField struct {
	path    string
	message string
	// intendedPath is the field that the author probably meant, or "" if there is no likely one.
	intendedPath string
}

// schemaPath locates a struct in a Go type by the JSON names of the fields that lead to it. Unlike a field path, it has
// no list indexes or map keys.
type schemaPath []string

// child returns a copy of p with name appended.
func (p schemaPath) child(name string) schemaPath {
	return append(slices.Clip(p), name)
}

// distanceTo returns the number of steps up and down from p to other.
func (p schemaPath) distanceTo(other schemaPath) int {
	commonLength := 0
	for commonLength < min(len(p), len(other)) && p[commonLength] == other[commonLength] {
		commonLength++
	}
	return len(p) + len(other) - 2*commonLength
}

// isUserWritten reports whether users write the fields at p. Controllers write status, and the structs in metadata.
func (p schemaPath) isUserWritten() bool {
	if len(p) == 0 {
		return true
	}
	isInsideMetadata := p[0] == "metadata" && len(p) > 1
	return p[0] != "status" && !isInsideMetadata
}

// unknownKey is a key of a manifest that the Go type of its mapping does not have.
type unknownKey struct {
	key   string
	value any
	// parentPath is the field path of the mapping, location is its position in the Go type, and knownKeys are its valid
	// keys.
	parentPath string
	location   schemaPath
	knownKeys  []string
}

// findUnknownFields returns the fields of manifest that rootType, the struct of a kind, does not have. They are in
// depth-first order, with the keys of each mapping sorted.
func findUnknownFields(manifest map[string]any, rootType reflect.Type) []unknownField {
	keys := listUnknownKeys(manifest, rootType)
	mover := fieldMover{manifest: manifest, rootType: rootType, keys: keys[:min(len(keys), maxMovedKeys)]}
	var unknownFields []unknownField
	for i, key := range keys {
		var candidate *candidateParent
		if i < maxMovedKeys {
			candidate = mover.findValidParent(key)
		}
		unknownFields = append(unknownFields, newUnknownField(key.parentPath, key.key, key.knownKeys, candidate))
	}
	return unknownFields
}

// listUnknownKeys returns the keys of manifest, at any depth, that have no field in rootType.
func listUnknownKeys(manifest map[string]any, rootType reflect.Type) []unknownKey {
	var keys []unknownKey
	var visit func(value any, valueType reflect.Type, path string, location schemaPath)
	visit = func(value any, valueType reflect.Type, path string, location schemaPath) {
		valueType = dereferenceType(valueType)
		if items, ok := value.([]any); ok && valueType.Kind() == reflect.Slice {
			for i, item := range items {
				visit(item, valueType.Elem(), fmt.Sprintf("%s[%d]", path, i), location)
			}
		}

		mapping, _ := value.(map[string]any)
		fieldTypes := listJSONFields(valueType)
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			switch {
			case valueType.Kind() == reflect.Map:
				visit(mapping[key], valueType.Elem(), joinPath(path, key), location)
			case fieldTypes[key] != nil:
				visit(mapping[key], fieldTypes[key], joinPath(path, key), location.child(key))
			case fieldTypes != nil:
				keys = append(keys, unknownKey{
					key:        key,
					value:      mapping[key],
					parentPath: path,
					location:   location,
					knownKeys:  slices.Sorted(maps.Keys(fieldTypes)),
				})
			}
		}
	}
	visit(manifest, rootType, "", nil)
	return keys
}

// newUnknownField describes the unknown key in the mapping at parentPath, whose valid keys are knownKeys. It suggests
// either a similar key, or moving the key to candidate, which may be nil.
func newUnknownField(parentPath, key string, knownKeys []string, candidate *candidateParent) unknownField {
	unknown := unknownField{path: joinPath(parentPath, key)}
	similarKey, hasSimilarKey := suggest.FindClosest(key, knownKeys)
	// A key that is valid one level up or down is an indentation error, even if it also resembles a key at this level.
	isMisindented := candidate != nil && (candidate.distance == 1 || !hasSimilarKey)
	switch {
	case isMisindented:
		intendedParent := strings.Join(candidate.location, ".")
		unknown.intendedPath = joinPath(intendedParent, key)
		unknown.message = "unknown field; it belongs under " + intendedParent + ", so check its indentation"
		if intendedParent == "" {
			unknown.message = "unknown field; it belongs at the top level, so check its indentation"
		}
	case hasSimilarKey:
		unknown.intendedPath = joinPath(parentPath, similarKey)
		unknown.message = "unknown field" + suggest.FormatHint(key, knownKeys)
	default:
		unknown.message = "unknown field; the fields here are " + strings.Join(knownKeys, ", ")
	}
	return unknown
}

// listJSONFields returns the type of each field of structType, keyed by JSON name, including inlined fields. It returns
// nil if structType is not a struct or has its own JSON decoding, as times and quantities do.
func listJSONFields(structType reflect.Type) map[string]reflect.Type {
	if structType.Kind() != reflect.Struct ||
		reflect.PointerTo(structType).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		return nil
	}
	fieldTypes := map[string]reflect.Type{}
	for structField := range structType.Fields() {
		jsonName, _, _ := strings.Cut(structField.Tag.Get("json"), ",")
		switch {
		case structField.Anonymous && jsonName == "":
			maps.Copy(fieldTypes, listJSONFields(dereferenceType(structField.Type)))
		case structField.IsExported() && jsonName != "-":
			fieldTypes[cmp.Or(jsonName, structField.Name)] = structField.Type
		}
	}
	return fieldTypes
}

// dereferenceType returns t without any levels of pointer.
func dereferenceType(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}
