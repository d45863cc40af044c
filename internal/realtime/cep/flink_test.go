package cep_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
)

// flinkCase is one line of cases/cep.jsonl: a rule, events, and the matches that Flink CEP found.
type flinkCase struct {
	Rule   json.RawMessage
	Events []struct {
		Event  string
		Second int64
	}
	// Matches holds, for each match, the indexes of the events by step name.
	Matches []map[string][]int
}

// The engine finds the matches that Apache Flink's CEP library found for each recorded case.
func TestEngine_AgreesWithFlinkCases(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(shared.RequirePath(t, "cases/cep.jsonl"))
	assert.NoError(t, err)
	lines := slices.Collect(strings.Lines(string(content)))
	assert.Equal(t, "case count", len(lines), 400)

	for lineIndex, line := range lines {
		var testCase flinkCase
		assert.NoError(t, json.Unmarshal([]byte(line), &testCase))
		rule := mustCompileRule(t, string(testCase.Rule))
		var events []*cep.Event
		for i, e := range testCase.Events {
			events = append(events, newEvent(i, e.Second, e.Event, ""))
		}
		expected := []string{}
		for _, match := range testCase.Matches {
			expected = append(expected, fmt.Sprint(match))
		}
		slices.Sort(expected)

		description := fmt.Sprint("line ", lineIndex+1)
		assert.DeepEqual(t, description+", one batch", formatMatches(runAsOneBatch(rule, events)), expected)
		assert.DeepEqual(t, description+", incremental", formatMatches(runIncrementally(rule, events)), expected)
	}
}
