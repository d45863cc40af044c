// Package openapi lets tests validate the api worker's responses against workers/api/openapi.yaml.
package openapi

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/httpapi/rbac"
)

// documentURI is the name under which the schema compiler knows the document.
const documentURI = "urn:footfall:openapi"

// These escape and unescape one token of a JSON pointer (RFC 6901).
var (
	escapePointerToken   = strings.NewReplacer("~", "~0", "/", "~1").Replace
	unescapePointerToken = strings.NewReplacer("~1", "/", "~0", "~").Replace
)

// Spec is a parsed OpenAPI document with compiled response schemas.
type Spec struct {
	// Operations is keyed by method and path, as in "GET /v1/project".
	Operations map[string]*Operation
	// router finds the key of the operation that a request matches.
	router *http.ServeMux
}

// Operation is one method on one path.
type Operation struct {
	// Permission is the operation's x-permission.
	Permission      rbac.Permission
	queryParameters []string
	// responseSchemas is keyed by status and media type, as in "200 text/csv" and "default application/json".
	responseSchemas map[string]*jsonschema.Schema
}

// document is a decoded OpenAPI document.
type document struct {
	root     any
	compiler *jsonschema.Compiler
}

// Parse parses an OpenAPI document in YAML, and compiles its response schemas.
func Parse(documentYAML []byte) (*Spec, error) {
	documentJSON, err := yaml.YAMLToJSONStrict(documentYAML)
	if err != nil {
		return nil, fmt.Errorf("parsing the OpenAPI document: %w", err)
	}
	root, err := jsonschema.UnmarshalJSON(bytes.NewReader(documentJSON))
	if err != nil {
		return nil, fmt.Errorf("decoding the OpenAPI document: %w", err)
	}
	doc := document{root: root, compiler: jsonschema.NewCompiler()}
	doc.compiler.AssertFormat()
	if err := doc.compiler.AddResource(documentURI, root); err != nil {
		return nil, fmt.Errorf("adding the OpenAPI document to the schema compiler: %w", err)
	}

	spec := &Spec{Operations: map[string]*Operation{}, router: http.NewServeMux()}
	paths, _ := doc.resolveObject("/paths")
	for path := range paths {
		methods, pathPointer := doc.resolveObject("/paths/" + escapePointerToken(path))
		for method := range methods {
			pattern := strings.ToUpper(method) + " " + path
			operation, err := doc.parseOperation(pathPointer + "/" + method)
			if err != nil {
				return nil, fmt.Errorf("parsing operation %s: %w", pattern, err)
			}
			spec.Operations[pattern] = operation
			spec.router.Handle(pattern, http.NotFoundHandler())
		}
	}
	return spec, nil
}

// resolveObject returns the object at a JSON pointer, or nil if there is none. If the object is a $ref, it returns the
// target instead. resolvedPointer is the pointer of the returned object.
func (d document) resolveObject(pointer string) (object map[string]any, resolvedPointer string) {
	value := d.root
	for _, token := range strings.Split(pointer, "/")[1:] {
		parent, _ := value.(map[string]any)
		value = parent[unescapePointerToken(token)]
	}
	object, _ = value.(map[string]any)
	if reference, ok := object["$ref"].(string); ok {
		return d.resolveObject(strings.TrimPrefix(reference, "#"))
	}
	return object, pointer
}

// parseOperation parses the operation at a JSON pointer.
func (d document) parseOperation(pointer string) (*Operation, error) {
	fields, _ := d.resolveObject(pointer)
	verb, subresource, _ := strings.Cut(fmt.Sprint(fields["x-permission"]), " projects/")
	operation := &Operation{
		Permission:      rbac.Permission{Verb: verb, Subresource: subresource},
		responseSchemas: map[string]*jsonschema.Schema{},
	}
	parameters, _ := fields["parameters"].([]any)
	for _, item := range parameters {
		parameter, _ := item.(map[string]any)
		if reference, ok := parameter["$ref"].(string); ok {
			parameter, _ = d.resolveObject(strings.TrimPrefix(reference, "#"))
		}
		if parameter["in"] == "query" {
			operation.queryParameters = append(operation.queryParameters, fmt.Sprint(parameter["name"]))
		}
	}
	responses, _ := d.resolveObject(pointer + "/responses")
	for status := range responses {
		_, responsePointer := d.resolveObject(pointer + "/responses/" + status)
		content, _ := d.resolveObject(responsePointer + "/content")
		for mediaType := range content {
			fragment := url.URL{Fragment: responsePointer + "/content/" + escapePointerToken(mediaType) + "/schema"}
			schema, err := d.compiler.Compile(documentURI + fragment.String())
			if err != nil {
				return nil, fmt.Errorf("compiling the schema of response %s %s: %w", status, mediaType, err)
			}
			operation.responseSchemas[status+" "+mediaType] = schema
		}
	}
	return operation, nil
}

// ValidateResponse returns an error unless the spec describes the route and the query parameters of response.Request,
// and the status, media type and body of response. It does not read response.Body.
func (s *Spec) ValidateResponse(response *http.Response, body string) error {
	request := response.Request
	_, pattern := s.router.Handler(request)
	operation := s.Operations[pattern]
	if operation == nil {
		return fmt.Errorf("the spec has no operation for %s %s", request.Method, request.URL.Path)
	}
	for name := range request.URL.Query() {
		if !slices.Contains(operation.queryParameters, name) {
			return fmt.Errorf("%s has no query parameter %q", pattern, name)
		}
	}
	// An invalid header gives the empty media type, which has no schema.
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	schema := operation.responseSchemas[strconv.Itoa(response.StatusCode)+" "+mediaType]
	if schema == nil && response.StatusCode != http.StatusOK {
		schema = operation.responseSchemas["default "+mediaType]
	}
	if schema == nil {
		return fmt.Errorf("%s has no response with status %d and type %q", pattern, response.StatusCode, mediaType)
	}

	switch mediaType {
	case "application/json":
		return validateJSON(schema, body)
	case "application/x-ndjson":
		for line := range strings.Lines(body) {
			if err := validateJSON(schema, line); err != nil {
				return err
			}
		}
		return nil
	}
	return schema.Validate(body)
}

// validateJSON returns an error that quotes encoded, unless that is one JSON value that satisfies schema.
func validateJSON(schema *jsonschema.Schema, encoded string) error {
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(encoded))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		return fmt.Errorf("%w\nin %s", err, encoded)
	}
	return nil
}
