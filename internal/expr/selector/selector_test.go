package selector_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/valyala/fastjson"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/test/assert"
)

// vectorFile is testdata/vectors.json, which the tests of the SDK's picker also read. The picker is the browser overlay
// in which a user selects an element.
type vectorFile struct {
	// Click has the default properties of a click. Each of Matches and Misses overrides some of them.
	Click map[string]any
	Cases []struct {
		Name            string
		Web             *v1alpha1.WebElements
		Matches, Misses []map[string]any
	}
	// Unreadable lists invalid xpaths.
	Unreadable []v1alpha1.ElementPath
}

// readVectors reads testdata/vectors.json, and fails the test if it has no cases.
func readVectors(t *testing.T) vectorFile {
	t.Helper()
	content, err := os.ReadFile("testdata/vectors.json")
	assert.NoError(t, err)
	var vectors vectorFile
	assert.NoError(t, json.Unmarshal(content, &vectors))
	assert.Greater(t, "number of cases", len(vectors.Cases), 0)
	return vectors
}

// compileYAML compiles the selector in source, which is the YAML of a v1alpha1.Elements.
func compileYAML(t *testing.T, source string) (*expr.Node, error) {
	t.Helper()
	var elements v1alpha1.Elements
	assert.NoError(t, yaml.UnmarshalStrict([]byte(source), &elements))
	return selector.Compile(elements)
}

// evalFunc evaluates condition, with one back end, on the event that has eventName and the JSON properties.
type evalFunc func(t *testing.T, condition *expr.Node, eventName, properties string) bool

// evalInGo is the evalFunc that uses expr.Evaluator.
func evalInGo(_ *testing.T, condition *expr.Node, eventName, properties string) bool {
	variables := fastjson.MustParse(fmt.Sprintf(`{"event":%q,"properties":%s}`, eventName, properties))
	evaluator := expr.Evaluator{LookupVariable: func(name string) *fastjson.Value { return variables.Get(name) }}
	return evaluator.EvalCondition(condition)
}

// Compiled site and app selectors match exactly the expected clicks when they are evaluated in Go.
func TestCompile_InGo(t *testing.T) {
	t.Run("web", func(t *testing.T) { testWebVectors(t, evalInGo) })
	t.Run("app", func(t *testing.T) { testAppSelectors(t, evalInGo) })
}

// testWebVectors checks, with eval, that each site selector in testdata/vectors.json matches its Matches and none of
// its Misses.
func testWebVectors(t *testing.T, eval evalFunc) {
	vectors := readVectors(t)
	for _, test := range vectors.Cases {
		t.Run(test.Name, func(t *testing.T) {
			condition, err := selector.Compile(v1alpha1.Elements{Web: test.Web})
			assert.NoError(t, err)
			for i, overrides := range slices.Concat(test.Matches, test.Misses) {
				click := maps.Clone(vectors.Click)
				maps.Copy(click, overrides)
				properties, err := json.Marshal(click)
				assert.NoError(t, err)
				expected := i < len(test.Matches)
				actual := eval(t, condition, selector.ClickEventName, string(properties))
				assert.Equal(t, string(properties), actual, expected)
			}
		})
	}
}

// testAppSelectors checks, with eval, which selectors match one click in an app, and that none matches an event with
// another name.
func testAppSelectors(t *testing.T, eval evalFunc) {
	const properties = `{"appPage":"Cart","elemPath":"/Window/List[1]/Row[2]","value":"Pay","index":0}`
	tests := []struct {
		source   string
		expected bool
	}{
		{source: `app: {appPage: C*, elemPath: /Window/List/Row, value: Pay, index: 0}`, expected: true},
		{source: `app: {elemPath: "//Row[2]"}`, expected: true},
		{source: `app: {elemPath: "//Row[1]"}`, expected: false},
		{source: `app: {appPage: Home}`, expected: false},
		{source: `app: {index: 1}`, expected: false},
		{source: `web: {value: Pay}`, expected: false},
	}
	for _, test := range tests {
		t.Run(test.source, func(t *testing.T) {
			condition, err := compileYAML(t, test.source)
			assert.NoError(t, err)
			assert.Equal(t, "matches the click", eval(t, condition, selector.ClickEventName, properties), test.expected)
			assert.Equal(t, "matches another event", eval(t, condition, "Paid", properties), false)
		})
	}
}

func TestCompile_ErrorsNameTheField(t *testing.T) {
	expectedErrors := map[string]string{
		"{}":                                 "exactly one of web and app",
		"web: {}":                            "spec.web: give at least one attribute",
		"app: {}":                            "spec.app: give at least one attribute",
		"web: {domain: https://a.example}":   "spec.web.domain: write the host name alone",
		"web: {domain: 'shop.example:8080'}": "spec.web.domain: write the host name alone",
		"web: {path: item}":                  "spec.web.path: must start with /",
		"app: {elemPath: '/List/Row[two]'}":  `spec.app.elemPath: cannot read "[two]"`,
	}
	for _, xpath := range readVectors(t).Unreadable {
		expectedErrors[fmt.Sprintf("web: {xpath: %q}", xpath)] = "spec.web.xpath: "
	}
	for source, expected := range expectedErrors {
		t.Run(source, func(t *testing.T) {
			_, err := compileYAML(t, source)
			assert.Contains(t, err, expected)
		})
	}
}
