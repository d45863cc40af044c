package insight

import (
	"encoding/json"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// No rate remains from which a viewer could compute a count under ten.
func TestHideRevealingRates_LeavesNoSmallDifference(t *testing.T) {
	const funnel = `"funnel":{"steps":[{"event":"a"},{"event":"b"},{"event":"c"}]}`
	tests := []struct{ name, query, counts, expected string }{
		{
			name:   "one person drops out",
			query:  funnel,
			counts: `{"steps":[{"people":100},{"people":99},{"people":50}]}`,
			expected: `{"steps":[{"ofFirst":100,"ofPrevious":100},{"ofFirst":null,"ofPrevious":null},` +
				`{"ofFirst":50,"ofPrevious":null}]}`,
		},
		{
			name:  "three people of the second group convert",
			query: funnel,
			counts: `{"steps":[{"people":100},{"people":50},{"people":23}],"groups":[
				{"steps":[{"people":60},{"people":30},{"people":20}]},
				{"steps":[{"people":40},{"people":20},{"people":3}]}]}`,
			expected: `{"ofFirst":23,"ofPrevious":46}],"groups":[` +
				`[{"ofFirst":100,"ofPrevious":100},{"ofFirst":50,"ofPrevious":50},{"ofFirst":null,"ofPrevious":null}],`,
		},
		{
			name:     "three people of the second cohort return",
			query:    `"retention":{}`,
			counts:   `{"cohorts":[{"people":[50,20,10]},{"people":[50,3]},{"people":[0]}]}`,
			expected: `{"cohorts":[[100,null,20],[100,null],[null]],"retention":[100,23,20]}`,
		},
		{
			name:     "the second cohort has three people",
			query:    `"retention":{}`,
			counts:   `{"cohorts":[{"people":[47,20,0]},{"people":[3,0]},{"people":[0]}]}`,
			expected: `{"cohorts":[[null,null,null],[null,null],[null]],"retention":[100,40,null]}`,
		},
		{
			name:     "one person does not return",
			query:    `"retention":{}`,
			counts:   `{"cohorts":[{"people":[50,49]},{"people":[0]}]}`,
			expected: `{"cohorts":[[100,null],[null]],"retention":[100,null]}`,
		},
		{
			name:  "two people take no listed branch",
			query: `"paths":{"after":{}}`,
			counts: `{"paths":[{"people":100},{"steps":["a"],"people":60},{"steps":["b"],"people":38},
				{"steps":["a","c"],"people":30},{"steps":["b","c"],"people":20}]}`,
			expected: `{"paths":[100,60,null,30,null]}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			var entry configstore.Entry[v1alpha1.InsightSpec]
			assert.NoError(t, json.Unmarshal([]byte(`{"range":{"last":"7d"},`+test.query+"}"), &entry.Spec))
			definition, err := plan.CompileInsight(entry, time.UTC)
			assert.NoError(t, err)
			result := wire.InsightResult{Precision: wire.Precision{Rounded: true}}
			assert.NoError(t, json.Unmarshal([]byte(test.counts), &result))
			result.Percentages = computePercentages(definition.InsightQuery, result)

			hideRevealingRates(definition.InsightQuery, &result)

			encoded, err := json.Marshal(result.Percentages)
			assert.NoError(t, err)
			assert.Contains(t, string(encoded), test.expected)
		})
	}
}
