package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

const abandonedCartRule = `apiVersion: footfall.dev/v1alpha1
kind: CEPRule
metadata: {name: abandoned}
spec:
  within: 1h
  steps: [{name: cart, event: Product Added}, {name: order, event: Ordered, follows: NotFollowedBy}]
  payload: {sku: cart.properties.sku}
`

// In cartEvents, user 42 abandons a cart, visitor x logs in as user 7 and orders, and visitor y's event is a duplicate.
var cartEvents = joinLines(
	`{"type":"track","event":"Product Added","userId":42,"timestamp":"2026-11-02T10:00:00Z",`+
		`"properties":{"sku":"thé"}}`,
	`{"type":"track","event":"Ordered","userId":"7","timestamp":"2026-11-02T10:03:00Z"}`,
	`{"event":"Product Added","anonymousId":"x","messageId":"m","timestamp":"2026-11-02T10:01:00Z"}`,
	`{"type":"identify","userId":"7","anonymousId":"x","timestamp":"2026-11-02T10:02:00Z"}`,
	`{"event":"Product Added","anonymousId":"y","messageId":"again","timestamp":"2026-11-02 10:05"}`,
	`{"event":"Product Added","anonymousId":"y","messageId":"again","timestamp":"2026-11-02 10:05"}`,
)

// runRuleTest runs `footfall rule test` with manifests on standard input, and events as the content of its file.
func runRuleTest(t *testing.T, manifests, events string) commandResult {
	t.Helper()
	return newFakeServer().runCommand(t, manifests, "rule", "test", "-f", "-", writeTempFile(t, events))
}

func TestRuleTest_ListsMatches(t *testing.T) {
	matches := joinLines(
		`2026-11-02 11:00:00.000  user:42  cart=line-1  {"sku":"thé"}`,
		`2026-11-02 11:05:00.000  anonymous:y  cart=again  {"sku":null}`,
	)
	for _, test := range []struct{ name, events, expectedStdout, expectedStderr string }{
		{name: "plain", events: cartEvents, expectedStdout: matches},
		{
			name:           "byte-order mark and CRLF",
			events:         "\uFEFF" + strings.ReplaceAll(cartEvents, "\n", "\r\n") + "\r\n",
			expectedStdout: matches,
		},
		{
			name:           "misspelled event name",
			events:         strings.ReplaceAll(cartEvents, "Product Added", "Product\u00a0Added"),
			expectedStdout: "No match.\n",
			expectedStderr: `No event is named "Product Added"; did you mean "Product\u00a0Added"?` + "\n",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			result := runRuleTest(t, abandonedCartRule, test.events)
			assert.NoError(t, result.err)
			assert.Equal(t, "output", result.stdout, test.expectedStdout)
			assert.Equal(t, "standard error", result.stderr, test.expectedStderr)
		})
	}
}

// `footfall rule test` fails with a message that names the problem in the events or the manifests.
func TestRuleTest_InvalidInput(t *testing.T) {
	for _, test := range []struct{ name, manifests, events, expectedError string }{
		{
			name:          "missing timestamp",
			manifests:     abandonedCartRule,
			events:        cartEvents + `{"event":"Ordered","userId":"7"}`,
			expectedError: "line 7 is not a message, as one line of JSON: it has no timestamp",
		},
		{
			name:          "invalid timestamp",
			manifests:     abandonedCartRule,
			events:        `{"event":"Ordered","userId":"7","timestamp":"02/11/2026"}`,
			expectedError: `timestamp "02/11/2026" is not written as`,
		},
		{
			name:          "two rules",
			manifests:     abandonedCartRule + "---\n" + strings.Replace(abandonedCartRule, "abandoned", "other", 1),
			events:        cartEvents,
			expectedError: "choose with --name from abandoned, other",
		},
		{
			name:          "unknown field",
			manifests:     strings.Replace(abandonedCartRule, "follows", "folows", 1),
			events:        cartEvents,
			expectedError: `spec.steps[1].folows: unknown field; did you mean "follows"?`,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			assert.Contains(t, runRuleTest(t, test.manifests, test.events).err, test.expectedError)
		})
	}
}

// The sample shop's cart button sends a captured click, which has no sku, and the event Product Added. The sample
// rule abandoned-cart must not match a person who buys every item that they added.
func TestRuleTest_SampleCartRuleIgnoresBoughtItems(t *testing.T) {
	var manifests []string
	for _, name := range []string{"rules.yaml", "tracking.yaml"} {
		content, err := os.ReadFile("../config/samples/" + name)
		assert.NoError(t, err)
		manifests = append(manifests, string(content))
	}
	var events []string
	addEvent := func(name, properties string) {
		events = append(events, fmt.Sprintf(`{"type":"track","event":%q,"userId":"42","properties":%s,`+
			`"timestamp":"2026-11-02T10:00:%02dZ"}`, name, properties, len(events)))
	}
	for _, sku := range []string{"lamp", "book"} {
		addEvent("Element Clicked",
			`{"path":"/item/`+sku+`","xpath":"/html/body/main/div/button","value":"Add to cart"}`)
		addEvent("Product Added", `{"sku":"`+sku+`"}`)
	}
	for _, step := range []struct{ orderedSKU, expected string }{
		{"lamp", `2026-11-02 11:00:03.000  user:42  cart=line-4  {"sku":"book"}` + "\n"},
		{"book", "No match.\n"},
	} {
		addEvent("Order Line", `{"sku":"`+step.orderedSKU+`"}`)
		result := runRuleTest(t, strings.Join(manifests, "---\n"), joinLines(events...))
		assert.NoError(t, result.err)
		assert.Equal(t, "matches after the order of "+step.orderedSKU, result.stdout, step.expected)
	}
}
