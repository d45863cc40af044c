//go:build slow

package sdkconfig_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/toolbox"
)

var (
	randomSeed      = flag.Uint64("seed", 1, "seed of the random rules")
	randomRuleCount = flag.Int("rounds", 600, "number of random rules to test")
)

// outputEventName is the event that every rule in these tests outputs.
const outputEventName = "out"

// visit is a rule and a sequence of events. Its JSON is the input of testdata/visit.ts, which runs the SDK in Node.
type visit struct {
	Config sdkconfig.Config `json:"config"`
	Events []inputEvent     `json:"events"`

	rule *cep.Rule
	// description identifies the rule in a failure message.
	description string
}

// newVisit returns a visit whose SDK configuration has only rule, for the source "web".
func newVisit(rule *cep.Rule, events []inputEvent, description string) visit {
	config := sdkconfig.Config{Rules: sdkconfig.CompileRules("web", []*cep.Rule{rule})}
	return visit{Config: config, Events: events, rule: rule, description: description}
}

// inputEvent is an event that the page tracks.
type inputEvent struct {
	Name       string         `json:"name"`
	TimeMillis int64          `json:"time"`
	Properties map[string]any `json:"properties"`
	// Reload closes the page after the previous event, and opens it again before this one.
	Reload bool `json:"reload"`
}

// outputEvent is an event that a rule produced.
type outputEvent struct {
	Name       string         `json:"event"`
	Properties map[string]any `json:"properties"`
	TimeMillis int64          `json:"time"`
	// InputCount is the number of input events that had been tracked by then.
	InputCount int `json:"after"`
}

// isNegated reports whether step requires the absence of an event: its Follows is NotNext or NotFollowedBy.
func isNegated(step v1alpha1.Step) bool { return strings.HasPrefix(string(step.Follows), "Not") }

// parseRuleSpec parses the YAML of a device rule, with defaults for afterMatch, runOn and outputs.
func parseRuleSpec(t *testing.T, specYAML string) v1alpha1.CEPRuleSpec {
	t.Helper()
	spec := v1alpha1.CEPRuleSpec{
		Pattern: v1alpha1.Pattern{AfterMatch: v1alpha1.SkipPastLastEvent, RunOn: v1alpha1.OnDevice},
		Outputs: []v1alpha1.Output{{Event: outputEventName}},
		Payload: v1alpha1.Payload{},
	}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return spec
}

// compileRule compiles spec. It first adds to spec.Payload, in place, one key for each step that is not negated. The
// key's value lists the property i of that step's events, so the output shows which events matched.
func compileRule(spec v1alpha1.CEPRuleSpec, definitions plan.EventDefinitions) (*cep.Rule, error) {
	for _, step := range spec.Steps {
		if !isNegated(step) {
			spec.Payload[step.Name] = v1alpha1.Expression(step.Name + ".map(e, e.properties.i)")
		}
	}
	return cep.Compile(configstore.Entry[v1alpha1.CEPRuleSpec]{Name: "rule", Spec: spec}, definitions, time.UTC)
}

// runInGo returns the events that the SDK should produce for v, computed by the server's matcher.
func runInGo(t *testing.T, v visit) []outputEvent {
	t.Helper()
	engine := new(cep.Engine).WithRules(v.rule)
	outputs := []outputEvent{}
	var firingTimes []time.Time
	advanceTo := func(now time.Time, inputCount int) {
		for _, match := range engine.Advance(nil, now) {
			var isAdmitted bool
			firingTimes, isAdmitted = v.rule.Cap.Admit(firingTimes, match.At)
			outcome := "capped"
			if isAdmitted {
				outcome = "fired"
				output := outputEvent{Name: outputEventName, TimeMillis: match.At.UnixMilli(), InputCount: inputCount}
				payload := new(cep.PayloadEvaluator).Evaluate(match, nil)
				assert.NoError(t, json.Unmarshal([]byte(payload), &output.Properties))
				outputs = append(outputs, output)
			}
			outputs = append(outputs, outputEvent{
				Name:       "Rule Matched",
				Properties: map[string]any{"rule": v.rule.Name, "outcome": outcome},
				TimeMillis: match.At.UnixMilli(),
				InputCount: inputCount,
			})
		}
	}
	for i, input := range v.Events {
		properties, err := json.Marshal(input.Properties)
		assert.NoError(t, err)
		e := &cep.Event{
			Position:   cep.Position{TimestampMillis: input.TimeMillis, ReceivedAtNanos: int64(i)},
			Name:       input.Name,
			Type:       "track",
			Source:     "web",
			Page:       "/item",
			Properties: string(properties),
		}
		copy(e.Fingerprint[:], fmt.Sprint(i))
		advanceTo(time.UnixMilli(input.TimeMillis), i)
		engine.Add("person", e)
		advanceTo(time.UnixMilli(input.TimeMillis), i+1)
	}
	advanceTo(cep.EndOfTime, len(v.Events))
	return outputs
}

// runInSDK runs script in Node, and returns the events that the SDK produces for each visit.
func runInSDK(t *testing.T, script toolbox.Script, visits []visit) [][]outputEvent {
	t.Helper()
	var outputs [][]outputEvent
	script.Call(t, visits, &outputs)
	if len(outputs) != len(visits) {
		t.Fatalf("expected the outputs of %d visits, got %d", len(visits), len(outputs))
	}
	return outputs
}

// assertSDKMatchesGo checks that the SDK produces the same events as Go, at the same points, and returns their number.
func assertSDKMatchesGo(t *testing.T, script toolbox.Script, visits []visit) int {
	t.Helper()
	// Matches that are found at the same point may come in any order.
	compareOutputs := func(a, b outputEvent) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
	outputCount := 0
	for i, actual := range runInSDK(t, script, visits) {
		expected := runInGo(t, visits[i])
		slices.SortFunc(expected, compareOutputs)
		slices.SortFunc(actual, compareOutputs)
		if diff := cmp.Diff(expected, actual); diff != "" {
			t.Fatalf("%s\non %v\n(-Go +SDK):\n%s", visits[i].description, visits[i].Events, diff)
		}
		outputCount += len(actual)
	}
	return outputCount
}

// TestDeviceRules_InSDK runs compiled rules in the TypeScript SDK, and compares their matches with those of Flink CEP
// and of the server's Go matcher.
func TestDeviceRules_InSDK(t *testing.T) {
	script := toolbox.BundleScript(t, "../../../sdk", "testdata/visit.ts")
	t.Run("Flink cases", func(t *testing.T) { testFlinkCases(t, script) })
	t.Run("random rules", func(t *testing.T) { testRandomRules(t, script) })
	t.Run("string patterns", func(t *testing.T) { testStringPatterns(t, script) })
}

// flinkCase is a rule and a sequence of events, with the matches that Flink CEP finds.
type flinkCase struct {
	Rule   json.RawMessage
	Events []struct {
		Event  string
		Second int64
	}
	// Matches holds, for each match, the indexes of each step's events.
	Matches []map[string][]int
}

// testFlinkCases checks that the SDK finds the same matches as Flink CEP for each case in cases/cep.jsonl.
func testFlinkCases(t *testing.T, script toolbox.Script) {
	content, err := os.ReadFile(shared.RequirePath(t, "cases/cep.jsonl"))
	assert.NoError(t, err)
	var cases []flinkCase
	var visits []visit
	for line := range strings.Lines(string(content)) {
		var c flinkCase
		assert.NoError(t, json.Unmarshal([]byte(line), &c))
		rule, err := compileRule(parseRuleSpec(t, string(c.Rule)), nil)
		assert.NoError(t, err)
		events := []inputEvent{}
		for i, e := range c.Events {
			input := inputEvent{Name: e.Event, TimeMillis: e.Second * 1000, Properties: map[string]any{"i": i}}
			events = append(events, input)
		}
		cases = append(cases, c)
		visits = append(visits, newVisit(rule, events, string(c.Rule)))
	}
	assert.Equal(t, "cases", len(cases), 400)

	for i, outputs := range runInSDK(t, script, visits) {
		var expected, actual []string
		for _, match := range cases[i].Matches {
			expected = append(expected, fmt.Sprint(match))
		}
		for _, output := range outputs {
			if output.Name == outputEventName {
				// Flink omits an optional step that took no event.
				isEmpty := func(_ string, indexes any) bool { return len(indexes.([]any)) == 0 }
				maps.DeleteFunc(output.Properties, isEmpty)
				actual = append(actual, fmt.Sprint(output.Properties))
			}
		}
		slices.Sort(expected)
		slices.Sort(actual)
		assert.DeepEqual(t, fmt.Sprint("matches of line ", i+1), actual, expected)
	}
}

// testRandomRules checks that the SDK and the Go matcher agree on random rules and events.
func testRandomRules(t *testing.T, script toolbox.Script) {
	g := generator{Rand: rand.New(rand.NewPCG(*randomSeed, 1))}
	var visits []visit
	for len(visits) < *randomRuleCount {
		spec := g.generateRuleSpec()
		rule, err := compileRule(spec, nil)
		// The generator can put a negation or an optional step where none is allowed.
		if err != nil && (strings.Contains(err.Error(), ".follows: ") || strings.Contains(err.Error(), ".repeat: ")) {
			continue
		}
		assert.NoError(t, err)
		description, err := json.Marshal(spec)
		assert.NoError(t, err)
		visits = append(visits, newVisit(rule, g.generateEvents(), string(description)))
	}
	outputCount := assertSDKMatchesGo(t, script, visits)
	// If few rules matched, the comparison would show little.
	assert.AtLeast(t, "output events", outputCount, len(visits))
}

// testStringPatterns compares LIKE patterns and element selectors, which Go and the SDK match with different regular
// expression engines.
func testStringPatterns(t *testing.T, script toolbox.Script) {
	var events []inputEvent
	for i, value := range []any{
		"/item/1", "/item/", "x/item/1", "a\nb", "a😀b", "a..b", "50%", "(a|b)-[c]{2}^$\\", "", 5, nil,
		"/html/body/ul/li[2]/a",
	} {
		properties := map[string]any{"value": value, "xpath": value}
		events = append(events, inputEvent{Name: "Element Clicked", TimeMillis: int64(i), Properties: properties})
	}
	picked := v1alpha1.EventDefinitionSpec{
		Event:    "picked",
		Elements: v1alpha1.Elements{Web: &v1alpha1.WebElements{XPath: "//ul/*/a", Value: "/html*"}},
	}
	definitions := plan.CompileEventDefinitions(&configstore.Config{
		Events: []configstore.Entry[v1alpha1.EventDefinitionSpec]{{Spec: picked}},
	})
	conditions := []string{"actionType = 'picked'"}
	for _, pattern := range []string{"/item/_%", "a_b", "%", `%\%`, "(a|b)-[c]{2}^$_", "5"} {
		conditions = append(conditions, "value LIKE '"+pattern+"'")
	}

	var visits []visit
	for _, condition := range conditions {
		spec := parseRuleSpec(t, fmt.Sprintf("{within: 1s, dsl: %q}", "EVENT: e1 WHERE e1.extra_info."+condition))
		rule, err := compileRule(spec, definitions)
		assert.NoError(t, err)
		v := newVisit(rule, events, condition)
		assert.Greater(t, "outputs in Go for "+condition, len(runInGo(t, v)), 0)
		visits = append(visits, v)
	}
	assertSDKMatchesGo(t, script, visits)
}
