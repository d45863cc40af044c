package tracking

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// An Origin header must equal an item of spec.origins in scheme, host and port. A wildcard stands for subdomains.
func TestSource_AllowsOrigin(t *testing.T) {
	source, err := compileSource(t,
		`origins: ["https://Shop.example:443/", "https://*.cdn.example", "http://localhost:3000",
			"https://*.Bücher.example:8443"]`)
	assert.NoError(t, err)
	for expected, origins := range map[bool][]string{
		true: {
			"", "https://shop.example", "https://a.b.cdn.example", "http://localhost:3000",
			"https://www.xn--bcher-kva.example:8443",
		},
		false: {
			"null", "http://shop.example", "https://shop.example.other.example", "https://shop.example:8443",
			"https://cdn.example", "https://mycdn.example", "http://localhost:30001",
		},
	} {
		for _, origin := range origins {
			assert.Equal(t, "AllowsOrigin("+origin+")", source.AllowsOrigin(origin), expected)
		}
	}
}

// formatSchemaSpec returns a TrackingConfig spec whose only event has the schema schemaYAML.
func formatSchemaSpec(schemaYAML string) string {
	return `schemas: [{event: E, schema: ` + schemaYAML + `}]`
}

// Compile rejects each invalid spec with an error that describes the problem.
func TestCompile_InvalidSpec(t *testing.T) {
	for spec, expected := range map[string]string{
		`origins: [shop.example]`:                  `spec.origins[0]: "shop.example" is not a scheme and a host`,
		`origins: ["https://shop.example/cart"]`:   "spec.origins[0]",
		`bots: {patterns: ["("]}`:                  `spec.bots: "(" is not a regular expression`,
		formatSchemaSpec(`{required: total}`):      "spec.schemas[0].schema: at '/required': got string, want array",
		formatSchemaSpec(`{$ref: "#/$defs/none"}`): "not found",
	} {
		_, err := compileSource(t, spec)
		assert.Contains(t, err, expected)
	}
}

func TestCompile_SchemaCannotLoadOtherDocuments(t *testing.T) {
	path := filepath.Join(t.TempDir(), "schema.json")
	assert.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	server := httptest.NewServer(http.FileServer(http.Dir(filepath.Dir(path))))
	defer server.Close()
	for _, schema := range []string{
		`{$ref: "file://` + path + `"}`,
		`{$schema: "file://` + path + `"}`,
		`{$ref: "` + server.URL + `/schema.json"}`,
		`{$ref: other.json}`,
	} {
		_, err := compileSource(t, formatSchemaSpec(schema))
		assert.Contains(t, err, "may refer only to itself")
	}
}

// TestCompile_SchemaOfOlderDraft checks that a schema may name a standard JSON Schema draft. The library embeds those
// drafts, so naming one loads no other document.
func TestCompile_SchemaOfOlderDraft(t *testing.T) {
	_, err := compileSource(t, formatSchemaSpec(
		`{$schema: "http://json-schema.org/draft-07/schema#", $ref: "#/definitions/a", definitions: {a: {}}}`))
	assert.NoError(t, err)
}
