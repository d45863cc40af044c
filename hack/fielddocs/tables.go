package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// schema is the OpenAPI schema of a kind, or of one of its fields.
type schema = apiextensionsv1.JSONSchemaProps

// kubernetesFields are the fields whose types Kubernetes defines and documents. Their subfields are not listed.
var kubernetesFields = []string{"conditions", "imagePullSecrets", "nodeAffinity", "tolerations"}

// cellEscaper makes a description safe inside a Markdown table cell.
var cellEscaper = strings.NewReplacer("\n", " ", "|", `\|`, "<", `\<`, "*", `\*`)

// tableWriter writes one Markdown table row for each field of a kind.
type tableWriter struct {
	output strings.Builder
	// listedObjects holds the objects whose subfields already have rows, so that an identical object can refer to them.
	listedObjects []listedObject
}

// listedObject is an object's path, such as spec.kafka, and the schemas of its subfields.
type listedObject struct {
	path       string
	properties map[string]schema
}

// formatTables returns the Markdown sections that list the spec and status fields of root, the schema of a kind.
func formatTables(root *schema) string {
	var w tableWriter
	for _, section := range []struct{ title, field string }{{"Spec fields", "spec"}, {"Status fields", "status"}} {
		fmt.Fprintf(&w.output, "\n## %s\n\n| Field | Type | Description |\n|---|---|---|\n", section.title)
		w.writeRows("", root.Properties[section.field])
	}
	return w.output.String() + "\n"
}

// writeRows writes a row for each field of object, recursively and in alphabetical order. prefix starts each path. An
// object whose subfields equal those of an earlier object gets a reference to that object instead of more rows.
func (w *tableWriter) writeRows(prefix string, object schema) {
	for _, name := range slices.Sorted(maps.Keys(object.Properties)) {
		field := object.Properties[name]
		path := prefix + name
		fieldType := describeType(field)
		if slices.Contains(object.Required, name) {
			fieldType += ", required"
		}
		description := cellEscaper.Replace(field.Description)

		element, elementPath := getElement(field, path)
		hasSubfields := len(element.Properties) > 0 && !slices.Contains(kubernetesFields, name)
		identicalPath := w.findListedObject(element)
		if hasSubfields && identicalPath != "" {
			description += fmt.Sprintf(" It has the same fields as `%s`.", identicalPath)
		}
		fmt.Fprintf(&w.output, "| `%s` | %s | %s |\n", path, fieldType, description)
		if hasSubfields && identicalPath == "" {
			w.listedObjects = append(w.listedObjects, listedObject{path: elementPath, properties: element.Properties})
			w.writeRows(elementPath+".", element)
		}
	}
}

// findListedObject returns the path of a listed object that has the same subfields as object, or "".
func (w *tableWriter) findListedObject(object schema) string {
	for _, listed := range w.listedObjects {
		if reflect.DeepEqual(listed.properties, object.Properties) {
			return listed.path
		}
	}
	return ""
}

// getElement returns the schema and the path of the innermost items of field, if field is a list. Otherwise it returns
// field and path unchanged.
func getElement(field schema, path string) (schema, string) {
	if field.Items != nil {
		return getElement(*field.Items.Schema, path+"[]")
	}
	return field, path
}

// describeType returns the content of the Type column for field.
func describeType(field schema) string {
	switch {
	case len(field.Enum) > 0:
		var values []string
		for _, value := range field.Enum {
			values = append(values, "`"+strings.Trim(string(value.Raw), `"`)+"`")
		}
		return strings.Join(values, ", ")
	case field.Items != nil:
		return "list of " + describeType(*field.Items.Schema)
	case field.AdditionalProperties != nil:
		return "map of " + describeType(*field.AdditionalProperties.Schema)
	case field.XIntOrString:
		return "integer or string"
	case field.Type == "":
		return "any"
	default:
		return field.Type
	}
}
