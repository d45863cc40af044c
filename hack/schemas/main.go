// Command schemas converts each CRD to a JSON Schema for editors, and writes footfall.json, which accepts any of the
// kinds.
//
//	go run ./hack/schemas config/schemas
package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/config"
)

const schemaDialect = "http://json-schema.org/draft-07/schema#"

type (
	jsonSchema = apiextensionsv1.JSONSchemaProps
	jsonObject = map[string]any
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: schemas OUTPUT_DIRECTORY")
	}
	if err := writeSchemas(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// writeSchemas writes KIND_VERSION.json for each CRD, and footfall.json, to outputDirectory.
func writeSchemas(outputDirectory string) error {
	crdPaths, err := fs.Glob(config.Files, "crd/*.yaml")
	if err != nil {
		return err
	}
	var kinds, schemasByKind []any
	for _, crdPath := range crdPaths {
		kind, schema, err := readManifestSchema(crdPath)
		if err != nil {
			return err
		}
		fileName := strings.ToLower(kind) + "_" + v1alpha1.GroupVersion.Version + ".json"
		if err := writeJSONFile(filepath.Join(outputDirectory, fileName), schema); err != nil {
			return err
		}
		kinds = append(kinds, kind)
		schemasByKind = append(schemasByKind, jsonObject{
			"if":   newFieldSchema("kind", jsonObject{"const": kind}),
			"then": jsonObject{"$ref": fileName},
		})
	}
	// Objects of other API groups, which a file may also contain, are always valid.
	return writeJSONFile(filepath.Join(outputDirectory, "footfall.json"), jsonObject{
		"$schema": schemaDialect,
		"if":      newFieldSchema("apiVersion", jsonObject{"const": v1alpha1.GroupVersion.String()}),
		"then":    jsonObject{"allOf": append(schemasByKind, newFieldSchema("kind", jsonObject{"enum": kinds}))},
	})
}

// newFieldSchema returns a schema that accepts only an object in which field is present and matches
// valueSchema.
func newFieldSchema(field string, valueSchema jsonObject) jsonObject {
	return jsonObject{"required": []string{field}, "properties": jsonObject{field: valueSchema}}
}

// readManifestSchema returns the kind of the CRD at crdPath, and the schema of a manifest of that kind.
func readManifestSchema(crdPath string) (kind string, schema jsonSchema, err error) {
	content, err := config.Files.ReadFile(crdPath)
	if err != nil {
		return "", jsonSchema{}, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return "", jsonSchema{}, fmt.Errorf("parsing %s: %w", crdPath, err)
	}
	kind = crd.Spec.Names.Kind
	schema = *crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	schema.Schema = schemaDialect
	schema.Required = []string{"apiVersion", "kind", "metadata", "spec"}
	schema.Properties["apiVersion"] = newConstantSchema(v1alpha1.GroupVersion.String())
	schema.Properties["kind"] = newConstantSchema(kind)
	schema.Properties["status"] = jsonSchema{Type: "object", Description: "Written by the operator."}
	return kind, toStandardSchema(schema), nil
}

// newConstantSchema returns a schema that accepts only the string value.
func newConstantSchema(value string) jsonSchema {
	return jsonSchema{Type: "string", Enum: []apiextensionsv1.JSON{{Raw: []byte(`"` + value + `"`)}}}
}

// toStandardSchema makes two rules of the API server explicit in schema, recursively: an unknown field is invalid, and
// a field with a default is optional. It removes the Kubernetes extensions, which editors do not understand. The result
// shares its nested schemas with the argument, and those are modified in place.
func toStandardSchema(schema jsonSchema) jsonSchema {
	for name, property := range schema.Properties {
		schema.Properties[name] = toStandardSchema(property)
	}
	if schema.Items != nil {
		schema.Items.Schema = new(toStandardSchema(*schema.Items.Schema))
	}
	if additional := schema.AdditionalProperties; additional != nil && additional.Schema != nil {
		additional.Schema = new(toStandardSchema(*additional.Schema))
	} else if len(schema.Properties) > 0 && schema.XPreserveUnknownFields == nil {
		schema.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: false}
	}
	hasDefault := func(name string) bool { return schema.Properties[name].Default != nil }
	schema.Required = slices.DeleteFunc(schema.Required, hasDefault)

	schema.XValidations = nil
	schema.XListType = nil
	schema.XListMapKeys = nil
	schema.XMapType = nil
	schema.XPreserveUnknownFields = nil
	schema.XIntOrString = false
	if strings.HasPrefix(schema.Format, "int") {
		schema.Format = ""
	}
	return schema
}

// writeJSONFile writes value to path as indented JSON, and creates any missing parent directory.
func writeJSONFile(path string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return fmt.Errorf("encoding %s: %w", path, err)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, append(content, '\n'), 0o644)
}
