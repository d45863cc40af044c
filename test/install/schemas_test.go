// Package install tests the ways in which Footfall reaches its users: the release archive, a Git clone, and the GitOps
// examples. Tests that need an external process have the slow build tag. Those that also need a release archive, and
// root, run only under `make test-cluster`.
package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/internal/validation"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// repositoryRoot is the path of the checkout from this package's directory.
const repositoryRoot = "../.."

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(content)
}

// assertValid runs offline validation on the file at path, or on stdin if path is "-".
func assertValid(t *testing.T, path, stdin string) {
	t.Helper()
	report, err := validation.Validate(t.Context(), []string{path}, validation.Options{Stdin: strings.NewReader(stdin)})
	assert.NoError(t, err)
	for _, problem := range report.Problems {
		t.Error(problem)
	}
}

func TestExamples_FilesAreValid(t *testing.T) {
	for _, path := range []string{
		"stores/strimzi.yaml", "stores/altinity.yaml", "stores/clickhouse-operator.yaml", "kind/shop.yaml",
	} {
		t.Run(path, func(t *testing.T) { assertValid(t, repositoryRoot+"/examples/"+path, "") })
	}
}

func TestJSONSchema_AcceptsSamplesAndRejectsErrors(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(repositoryRoot + "/config/schemas/footfall.json")
	assert.NoError(t, err)
	validateDocument := func(document string) error {
		var value any
		assert.NoError(t, yaml.Unmarshal([]byte(document), &value))
		return schema.Validate(value)
	}
	for _, pattern := range []string{"/config/samples/*.yaml", "/examples/stores/*.yaml"} {
		paths, err := filepath.Glob(repositoryRoot + pattern)
		assert.NoError(t, err)
		assert.Greater(t, "files that match "+pattern, len(paths), 0)
		for _, path := range paths {
			for document := range strings.SplitSeq(readFile(t, path), "\n---\n") {
				assert.Equal(t, "schema error in "+path, validateDocument(document), nil)
			}
		}
	}
	for _, c := range []struct{ kind, spec, expected string }{
		{"Segment", "match: x\nrefesh: Live", "refesh"},
		{"Segment", "refresh: Live", "match"},
		{"Segmant", "match: x", "/kind"},
		{"TagDefinition", "aggregate: {function: Sum, top: x}", "/spec/aggregate/top"},
		{"TagDefinition", "groups: [{value: a, when: x, else: b}]", "else"},
	} {
		assert.Contains(t, validateDocument(stack.FormatManifest(c.kind, "a", c.spec)), c.expected)
	}
}
