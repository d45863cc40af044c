package expr_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// subject is the event or the person that an expression is evaluated on. Each value is JSON, or empty if it is missing.
type subject struct {
	Variables map[string]string
	// Inputs is keyed by formatInputName.
	Inputs map[string]string
}

// formatInputName returns the kind, the name and any look-back window of input, such as "count Paid 30d".
func formatInputName(input expr.Input) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", input.Kind, input.Name, input.Last))
}

// newEvaluator returns an Evaluator that reads the variables and inputs of s.
func (s subject) newEvaluator() *expr.Evaluator {
	variables := parseJSONValues(s.Variables)
	inputs := parseJSONValues(s.Inputs)
	return &expr.Evaluator{
		LookupVariable: func(name string) *fastjson.Value { return variables[name] },
		LookupInput:    func(input expr.Input) *fastjson.Value { return inputs[formatInputName(input)] },
	}
}

// parseJSONValues parses each value of encoded that is not empty.
func parseJSONValues(encoded map[string]string) map[string]*fastjson.Value {
	values := map[string]*fastjson.Value{}
	for name, source := range encoded {
		if source != "" {
			values[name] = fastjson.MustParse(source)
		}
	}
	return values
}

// mustCompile returns the result of expr.CompileValue, and fails the test on an error.
func mustCompile(t testing.TB, source string, scope expr.Scope) *expr.Node {
	t.Helper()
	node, err := expr.CompileValue(source, scope)
	if err != nil {
		t.Fatalf("compiling %s: %v", source, err)
	}
	return node
}

// vectorGroup is a group of cases in testdata/vectors.json, which share a subject and a time zone.
type vectorGroup struct {
	subject
	Name string
	Zone string
	// Cases has pairs of an expression and its expected value, which is JSON, or empty if it is missing.
	Cases [][2]string
}

// readVectorGroups reads testdata/vectors.json, the cases that every back end must pass. It fails the test if there are
// none.
func readVectorGroups(t *testing.T) []vectorGroup {
	t.Helper()
	content, err := os.ReadFile("testdata/vectors.json")
	assert.NoError(t, err)
	var file struct{ Groups []vectorGroup }
	assert.NoError(t, json.Unmarshal(content, &file))
	assert.Greater(t, "number of groups", len(file.Groups), 0)
	return file.Groups
}

// compileCases compiles the expression of each case. A group that has inputs is about a person.
func (g vectorGroup) compileCases(t *testing.T) []*expr.Node {
	t.Helper()
	zone, err := time.LoadLocation(g.Zone)
	assert.NoError(t, err)
	scope := expr.EventScope
	if g.Inputs != nil {
		scope = expr.PersonScope
	}
	nodes := make([]*expr.Node, len(g.Cases))
	for i, pair := range g.Cases {
		nodes[i] = mustCompile(t, pair[0], scope.WithZone(zone))
	}
	return nodes
}

// assertResults checks that actual has the expected value of each case, in order.
func (g vectorGroup) assertResults(t *testing.T, actual []string) {
	t.Helper()
	if len(actual) != len(g.Cases) {
		t.Fatalf("%s: expected %d results, got %d", g.Name, len(g.Cases), len(actual))
	}
	for i, pair := range g.Cases {
		assert.Equal(t, g.Name+": "+pair[0], actual[i], pair[1])
	}
}
