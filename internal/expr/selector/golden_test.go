package selector_test

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/test/assert"
)

// The string form of a compiled selector, regular expressions included, is hashed into the stored aggregate keys of
// every definition that reads the event. A change invalidates their stored builds.
func TestCompile_GoldenString(t *testing.T) {
	const (
		isClick    = `(in true or false "" 2)(variable text "event" 0)(literal text "Element Clicked" 0)`
		properties = `(variable any value "properties" 0)`
	)
	matches := func(key, quotedPattern string) string {
		return `(matches true or false "" 2)(convert text "" 1)(field any value "` + key + `" 1)` + properties +
			`(literal text "` + quotedPattern + `" 0)`
	}
	tests := []struct {
		name     string
		elements v1alpha1.Elements
		expected string
	}{
		{
			name: "web",
			elements: v1alpha1.Elements{Web: &v1alpha1.WebElements{
				XPath: "//li/*", Domain: "Shop.example", Path: "/item/*", Query: "a=*", Value: `5\*`, Link: "*/cart",
				Index: new(int32(2)),
			}},
			expected: `(and true or false "" 8)` + isClick +
				matches("xpath", `(?s)^(?:/.*)?/li(?:\\[\\d+\\])?/[^/\\[\\]]+(?:\\[\\d+\\])?$`) +
				matches("domain", `(?s)^shop\\.example$`) +
				matches("path", `(?s)^/item/.*$`) +
				matches("query", `(?s)^a=.*$`) +
				matches("value", `(?s)^5\\*$`) +
				matches("link", `(?s)^.*/cart$`) +
				`(== true or false "" 2)(convert a number "" 1)(field any value "index" 1)` + properties +
				`(literal a number "2" 0)`,
		},
		{
			name:     "app",
			elements: v1alpha1.Elements{App: &v1alpha1.AppElements{ElemPath: "/Row[2]", AppPage: "Cart", Value: "Pay"}},
			expected: `(and true or false "" 4)` + isClick +
				matches("elemPath", `(?s)^/Row\\[2\\]$`) +
				matches("appPage", `(?s)^Cart$`) +
				matches("value", `(?s)^Pay$`),
		},
		{
			name:     "no element path",
			elements: v1alpha1.Elements{Web: &v1alpha1.WebElements{Value: "Pay"}},
			expected: `(and true or false "" 3)` + isClick +
				`(has true or false "" 1)(convert text "" 1)(field any value "xpath" 1)` + properties +
				matches("value", `(?s)^Pay$`),
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			node, err := selector.Compile(test.elements)
			assert.NoError(t, err)
			assert.Equal(t, "string", node.String(), test.expected)
		})
	}
}
