package insight

import (
	"encoding/json"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

// This JSON is stored in builds.result, and copied from there to the Insight's status.
func TestStats_Golden(t *testing.T) {
	const encoded = `{"headline":"3 events",` +
		`"series":[{"value":"web","total":"3","points":[{"time":"2026-01-01","value":"3"},{"time":"2026-01-02"}]}],` +
		`"steps":[{"name":"buy","people":2,"timeToConvert":{"medianMs":5,"averageMs":6}}],` +
		`"groups":[{"missing":true,"steps":[{"name":"buy","people":1}]}],` +
		`"cohorts":[{"start":"2026-01-01","people":[2,1]}],"paths":[{"steps":["cart"],"people":2}]}`
	three := new(json.Number("3"))
	stats := ToStats(wire.InsightResult{
		Headline: "3 events",
		Series: []wire.TrendSeries{{
			BreakdownGroup: v1alpha1.BreakdownGroup{Value: new("web")},
			Total:          three,
			Points:         []wire.TrendPoint{{Time: "2026-01-01", Value: three}, {Time: "2026-01-02"}},
		}},
		Steps: []v1alpha1.StepStats{
			{Name: "buy", People: 2, TimeToConvert: &v1alpha1.TimeToConvert{MedianMs: 5, AverageMs: 6}},
		},
		Groups: []v1alpha1.FunnelGroup{{
			BreakdownGroup: v1alpha1.BreakdownGroup{Missing: true},
			Steps:          []v1alpha1.StepStats{{Name: "buy", People: 1}},
		}},
		Cohorts: []v1alpha1.Cohort{{Start: "2026-01-01", People: []int64{2, 1}}},
		Paths:   []v1alpha1.Path{{Steps: []string{"cart"}, People: 2}},
	})
	actual, err := json.Marshal(stats)
	assert.NoError(t, err)
	assert.Equal(t, "encoded stats", string(actual), encoded)

	var decoded v1alpha1.InsightStats
	assert.NoError(t, json.Unmarshal([]byte(encoded), &decoded))
	assert.DeepEqual(t, "decoded stats", decoded, stats)
}
