package sdkconfig

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// compileYAML parses specYAML as the capture settings of a TrackingConfig, and returns the result of Compile. It fails
// the test if the YAML is malformed.
func compileYAML(t *testing.T, specYAML string) (Config, error) {
	t.Helper()
	var spec v1alpha1.Capture
	assert.NoError(t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return Compile(spec)
}

func marshalJSON(t *testing.T, value any) string {
	t.Helper()
	encoded, err := json.Marshal(value)
	assert.NoError(t, err)
	return string(encoded)
}

// TestCompile_JSON checks the JSON that the SDK receives for each kind of capture setting.
func TestCompile_JSON(t *testing.T) {
	// Each expected value is the JSON members after revision.
	for spec, expected := range map[string]string{
		"{}": ``,
		"{sampling: {percent: 0}, consent: Required}":      `,"sampling":0,"consent":true`,
		"{sampling: {percent: 25}, allowedQuery: [q]}":     `,"sampling":0.25,"query":["q"]`,
		"{visitorScope: Origin}":                           `,"visitorScope":"Origin"`,
		"pages: [{name: a, path: /küche/*}]":               `,"pages":[{"name":"a","path":"/k%C3%BCche/*"}]`,
		"{autocapture: {clicks: true}}":                    `,"autocapture":{"clicks":true}`,
		"collect: [{actions: [Leave]}]":                    `,"collect":[{"actions":["Leave"],"send":true}]`,
		"collect: [{actions: [Leave], send: false}]":       `,"collect":[{"actions":["Leave"],"send":false}]`,
		"pages: [{name: a, path: /#/a, countVisit: true}]": `,"pages":[{"name":"a","path":"/#/a","countVisit":true}]`,

		"indexes: [{name: a, action: Click}]": `,"indexes":[{"name":"a","action":"Click","value":"Count"}]`,

		"indexes: [{name: a, action: Track, value: Sum, of: properties.total}]": `,"indexes":[{"name":"a",` +
			`"action":"Track","value":"Sum","of":["field","any","total",["variable","any","properties"]]}]`,
	} {
		config, err := compileYAML(t, spec)
		assert.NoError(t, err)
		assert.Equal(t, spec, marshalJSON(t, config), `{"revision":0`+expected+`}`)
	}
}

// Compile rejects each invalid spec with an error that describes the problem.
func TestCompile_InvalidSpec(t *testing.T) {
	const pages = "pages: [{name: lottery, path: /promo/lottery}, {name: item, path: /item/*}]\n"
	tests := []struct{ name, spec, expected string }{
		{
			name:     "misspelled page",
			spec:     pages + "indexes: [{name: a, action: Click, page: lotery}]",
			expected: `spec.indexes[0].page: no page is named "lotery"; did you mean "lottery"?`,
		},
		{
			name:     "path instead of a page name",
			spec:     pages + "collect: [{actions: [Leave], pages: [item, /item/*]}]",
			expected: `spec.collect[0].pages[1]: no page is named "/item/*"; did you mean "item", which has that path?`,
		},
		{
			name:     "unknown page",
			spec:     pages + "collect: [{actions: [Leave], pages: [checkout]}]",
			expected: `no page is named "checkout"; add it to spec.pages`,
		},
		{
			name:     "relative path",
			spec:     "pages: [{name: a, path: item/*}]",
			expected: `spec.pages[0].path: "item/*" is not a path; start it with /`,
		},
		{
			name:     "path with a query",
			spec:     "pages: [{name: a, path: '/item?id=*'}]",
			expected: `spec.pages[0].path: "/item?id=*" would match nothing`,
		},
		{
			name:     "shadowed page",
			spec:     "pages: [{name: a, path: /item/*}, {name: b, path: /item/*/reviews}]",
			expected: `spec.pages[1]: the page "a" comes first`,
		},
		{
			name:     "reserved index name",
			spec:     "indexes: [{name: visit, action: Click}]",
			expected: `spec.indexes[0].name: every report has an index named visit`,
		},
		{
			name:     "duplicate index name",
			spec:     pages + "indexes: [{name: a, action: Click}, {name: a, action: Track, page: item}]",
			expected: `spec.indexes[1].name: spec.indexes[0] is also named "a"`,
		},
		{
			name:     "misspelled variable",
			spec:     "indexes: [{name: a, action: Navigate, where: navigation.too == '/'}]",
			expected: `spec.indexes[0].where: column 1: unknown name "navigation.too"; did you mean "navigation.to"?`,
		},
		{
			name:     "syntax error",
			spec:     "indexes: [{name: a, action: Request, where: response.status = 5}]",
			expected: `spec.indexes[0].where: column 17: write == to compare`,
		},
		{
			name:     "variable of another action",
			spec:     "indexes: [{name: a, action: Storage, where: response.status == 5}]",
			expected: `unknown name "response"; put text in quotes, or use one of page, storage.area,`,
		},
		{
			name:     "Sum without an addend",
			spec:     "indexes: [{name: a, action: Click, value: Sum}]",
			expected: `spec.indexes[0].of: Sum needs a number to add up`,
		},
		{
			name:     "Sum of a string",
			spec:     "indexes: [{name: a, action: Click, value: Sum, of: click.value}]",
			expected: `spec.indexes[0].of: Sum needs a number, and this is text`,
		},
		{
			name:     "Count with an addend",
			spec:     "indexes: [{name: a, action: Click, of: click.index}]",
			expected: `spec.indexes[0].of: Count adds nothing up`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			_, err := compileYAML(t, test.spec)
			assert.Contains(t, err, test.expected)
		})
	}
}

// TestCompile_BodiesAreReadLast checks that Compile moves the operands of && that read an HTTP body to the end.
func TestCompile_BodiesAreReadLast(t *testing.T) {
	config, err := compileYAML(t, `indexes:
  - {name: a, action: Request, where: "response.data.won && request.path == '/draw' && response.status == 200"}
  - {name: b, action: Request, where: "request.path == '/draw' && response.status == 200 && response.data.won"}`)
	assert.NoError(t, err)
	reordered := marshalJSON(t, config.Indexes[0].Where)
	assert.Equal(t, "reordered condition", reordered, marshalJSON(t, config.Indexes[1].Where))
	assert.Contains(t, reordered, "/draw")
}

func TestMatchGlob_AgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	generateString := func(alphabet string, minLength int) string {
		generated := make([]byte, minLength+random.IntN(6))
		for i := range generated {
			generated[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(generated)
	}
	for range 5000 {
		glob := generateString("a/*", 0)
		input := generateString("a/", 1)
		expected := regexp.MustCompile("^" + strings.ReplaceAll(glob, "*", ".*") + "$").MatchString(input)
		if matchGlob(glob, input) != expected {
			t.Fatalf("matchGlob(%q, %q): expected %v", glob, input, expected)
		}
	}
}

// The field mask of a device rule, which selects what the SDK buffers of each event, has only what the rule reads.
func TestFieldMask_ListsOnlyWhatIsRead(t *testing.T) {
	for payload, expected := range map[string]string{
		"count(a)":                           `{}`,
		"a.properties.x.y + a.context.z":     `{"context":{"z":null},"properties":{"x":null}}`,
		"a.map(e, [e.page, e.properties.x])": `{"page":null,"properties":{"x":null}}`,

		"[a.properties.x, a.properties[a.event], a.properties.y]": `{"event":null,"properties":null}`,
	} {
		var entry configstore.Entry[v1alpha1.CEPRuleSpec]
		spec := fmt.Sprintf("{runOn: Device, steps: [{name: a, event: a}], within: 1s, payload: {p: %q}}", payload)
		assert.NoError(t, yaml.UnmarshalStrict([]byte(spec), &entry.Spec))
		rule, err := cep.Compile(entry, nil, time.UTC)
		assert.NoError(t, err)
		assert.Equal(t, payload, marshalJSON(t, CompileRules("web", []*cep.Rule{rule})[0].FieldMask), expected)
	}
}
