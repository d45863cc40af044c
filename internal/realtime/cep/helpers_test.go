package cep_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// testPerson is the person of all events in tests that need only one.
const testPerson = "p"

// compileRule compiles specYAML, with the CRD's defaults, as a rule named "rule".
func compileRule(specYAML string) (*cep.Rule, error) {
	pattern := v1alpha1.Pattern{AfterMatch: v1alpha1.SkipPastLastEvent, RunOn: v1alpha1.OnServer}
	spec := v1alpha1.CEPRuleSpec{Pattern: pattern}
	if err := yaml.UnmarshalStrict([]byte(specYAML), &spec); err != nil {
		return nil, err
	}
	return cep.Compile(configstore.Entry[v1alpha1.CEPRuleSpec]{Name: "rule", Spec: spec}, nil, time.UTC)
}

func mustCompileRule(t testing.TB, specYAML string) *cep.Rule {
	t.Helper()
	rule, err := compileRule(specYAML)
	assert.NoError(t, err)
	return rule
}

// newEvent returns an event whose message id, fingerprint and receive time are all derived from arrivalIndex.
func newEvent(arrivalIndex int, unixSeconds int64, name, properties string) *cep.Event {
	e := &cep.Event{
		Position:   cep.Position{TimestampMillis: unixSeconds * 1000, ReceivedAtNanos: int64(arrivalIndex)},
		MessageID:  fmt.Sprint(arrivalIndex),
		Name:       name,
		Properties: properties,
	}
	copy(e.Fingerprint[:], e.MessageID)
	return e
}

// formatMatches returns the message ids of each match by step, such as "map[a:[0] b:[2]]", sorted.
func formatMatches(matches []cep.Match) []string {
	formatted := []string{}
	for _, match := range matches {
		formatted = append(formatted, fmt.Sprint(match.ListMessageIDsByStep()))
	}
	slices.Sort(formatted)
	return formatted
}

// runAsOneBatch adds all events to a new engine, and then closes all windows.
func runAsOneBatch(rule *cep.Rule, events []*cep.Event) []cep.Match {
	engine := new(cep.Engine).WithRules(rule)
	for _, e := range events {
		engine.Add(testPerson, e)
	}
	return engine.Advance(nil, cep.EndOfTime)
}

// runIncrementally adds the events to a new engine one at a time. After each, it advances the engine to the event's
// timestamp and evicts as much as possible. At the end it closes all windows.
func runIncrementally(rule *cep.Rule, events []*cep.Event) []cep.Match {
	engine := new(cep.Engine).WithRules(rule)
	var matches []cep.Match
	for _, e := range events {
		timestamp := time.UnixMilli(e.TimestampMillis)
		engine.Add(testPerson, e)
		matches = engine.Advance(matches, timestamp.Add(rule.Grace))
		engine.EvictBefore(timestamp)
	}
	return engine.Advance(matches, cep.EndOfTime)
}

// runWithRestarts simulates a worker that is killed after each event. Each new engine restores the earlier matches and
// reads all earlier events again.
func runWithRestarts(rule *cep.Rule, events []*cep.Event) []cep.Match {
	var matches []cep.Match
	for eventCount := range len(events) + 1 {
		engine := new(cep.Engine).WithRules(rule)
		for _, match := range matches {
			engine.RestoreMatch(rule, testPerson, match.MatchRecord)
		}
		for _, e := range events[:eventCount] {
			engine.Add(testPerson, e)
		}
		watermark := cep.EndOfTime
		if eventCount < len(events) {
			watermark = time.UnixMilli(events[eventCount].TimestampMillis).Add(rule.Grace)
		}
		matches = engine.Advance(matches, watermark)
	}
	return matches
}
