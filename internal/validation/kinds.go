package validation

import (
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	openapi "k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/config"
	"footfall.dev/footfall/internal/base/suggest"
)

// kindSchema holds the validators that the API server builds from one kind's CRD, and the kind's Go type.
type kindSchema struct {
	goType     reflect.Type
	structural *schema.Structural
	// schemaValidator checks the OpenAPI schema, and ruleValidator checks the CEL rules.
	schemaValidator openapi.SchemaValidator
	ruleValidator   *cel.Validator
}

// kindRegistry maps the name of each Footfall kind to its schema.
type kindRegistry map[string]*kindSchema

// loadKindRegistry returns the registry of the embedded CRDs, which it builds on its first call.
var loadKindRegistry = sync.OnceValues(func() (kindRegistry, error) {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, err
	}
	crdFiles, err := fs.Glob(config.Files, "crd/*.yaml")
	if err != nil {
		return nil, err
	}
	registry := kindRegistry{}
	for _, crdFile := range crdFiles {
		if err := registry.addCRD(crdFile, scheme.KnownTypes(v1alpha1.GroupVersion)); err != nil {
			return nil, fmt.Errorf("loading the embedded %s: %w", crdFile, err)
		}
	}
	return registry, nil
})

// addCRD adds the kind that the embedded crdFile defines. goTypes maps the name of each kind to its Go type.
func (r kindRegistry) addCRD(crdFile string, goTypes map[string]reflect.Type) error {
	content, err := config.Files.ReadFile(crdFile)
	if err != nil {
		return err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return err
	}
	var props apiextensions.JSONSchemaProps
	versionedProps := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versionedProps, &props, nil)
	if err != nil {
		return err
	}
	structural, err := schema.NewStructural(&props)
	if err != nil {
		return err
	}
	props.Properties["metadata"] = buildMetadataSchema()
	schemaValidator, _, err := openapi.NewSchemaValidator(&props)
	if err != nil {
		return err
	}

	kind := crd.Spec.Names.Kind
	r[kind] = &kindSchema{
		goType:          goTypes[kind],
		structural:      structural,
		schemaValidator: schemaValidator,
		ruleValidator:   cel.NewValidator(structural, true, celconfig.PerCallLimit),
	}
	return nil
}

// buildMetadataSchema returns a schema of the string and string-map fields of metadata, which a CRD does not describe.
// With it, a label such as `version: 2` gets the same message as any other value that needs quotes.
func buildMetadataSchema() apiextensions.JSONSchemaProps {
	stringSchema := apiextensions.JSONSchemaProps{Type: "string", Nullable: true}
	stringMapSchema := apiextensions.JSONSchemaProps{
		Type:                 "object",
		Nullable:             true,
		AdditionalProperties: &apiextensions.JSONSchemaPropsOrBool{Allows: true, Schema: &stringSchema},
	}
	properties := map[string]apiextensions.JSONSchemaProps{}
	for name, fieldType := range listJSONFields(reflect.TypeFor[metav1.ObjectMeta]()) {
		switch fieldType.Kind() {
		case reflect.String:
			properties[name] = stringSchema
		case reflect.Map:
			properties[name] = stringMapSchema
		}
	}
	return apiextensions.JSONSchemaProps{Type: "object", Properties: properties}
}

// findSchema returns the schema for the object whose decoded manifest is fields. If the object is meant to be a
// Footfall object but its apiVersion or kind is wrong, it returns errors instead. For an object of another API group,
// it returns neither.
func (r kindRegistry) findSchema(fields map[string]any) (*kindSchema, []fieldError) {
	if !r.isFootfallObject(fields) {
		return nil, nil
	}
	var errs []fieldError
	apiVersion := getString(fields, "apiVersion")
	expectedAPIVersion := v1alpha1.GroupVersion.String()
	if apiVersion == "" {
		message := fmt.Sprintf("%s; write %q", requiredMessage, "apiVersion: "+expectedAPIVersion)
		errs = append(errs, fieldError{path: "apiVersion", message: message})
	} else if apiVersion != expectedAPIVersion {
		message := fmt.Sprintf("%q is not known; did you mean %q?", apiVersion, expectedAPIVersion)
		errs = append(errs, fieldError{path: "apiVersion", message: message})
	}

	kind := getString(fields, "kind")
	if kind == "" {
		message := requiredMessage + ", and is one of " + strings.Join(r.listKinds(), ", ")
		errs = append(errs, fieldError{path: "kind", message: message})
	} else if r[kind] == nil {
		errs = append(errs, fieldError{path: "kind", message: formatEnumError(kind, r.listKinds())})
	}
	if errs != nil {
		return nil, errs
	}
	return r[kind], nil
}

// isFootfallObject reports whether the decoded manifest in fields is meant to be a Footfall object. It allows for a
// misspelled or missing API group if the kind is, or resembles, one of Footfall's.
func (r kindRegistry) isFootfallObject(fields map[string]any) bool {
	group, _, hasGroup := strings.Cut(strings.ToLower(getString(fields, "apiVersion")), "/")
	if group == v1alpha1.GroupVersion.Group {
		return true
	}
	kind := getString(fields, "kind")
	isKnownKind := r[kind] != nil
	_, resemblesKnownKind := suggest.FindClosest(kind, r.listKinds())
	if resemblesFootfallGroup(group) && (isKnownKind || resemblesKnownKind) {
		return true
	}
	return !hasGroup && isKnownKind && fields["spec"] != nil
}

func (r kindRegistry) listKinds() []string {
	return slices.Sorted(maps.Keys(r))
}

// resemblesFootfallGroup reports whether group looks like a misspelling of Footfall's API group. It compares only the
// first DNS label, since many groups end in .dev.
func resemblesFootfallGroup(group string) bool {
	label, _, _ := strings.Cut(group, ".")
	footfallLabel, _, _ := strings.Cut(v1alpha1.GroupVersion.Group, ".")
	_, isSimilar := suggest.FindClosest(label, []string{footfallLabel})
	return isSimilar || strings.HasPrefix(label, footfallLabel)
}

// formatEnumError returns the message for a value that is not in allowedValues, with a suggestion if one is similar.
func formatEnumError(value string, allowedValues []string) string {
	hint := suggest.FormatHint(value, allowedValues)
	return fmt.Sprintf("%q is not one of %s%s", value, strings.Join(allowedValues, ", "), hint)
}
