package buildstore

import (
	"encoding/json"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// The column builds.result holds this JSON. Views and the garbage collector read some of its keys in SQL.
func TestResult_GoldenJSON(t *testing.T) {
	tests := map[string]struct {
		result Result
		stored string
	}{
		"minimal": {
			result: Result{Version: "v1"},
			stored: `{"version":"v1","slot":"","builtFor":""}`,
		},
		"every field": {
			result: Result{
				Version: "v1", ScheduledDate: "2026-03-01", Requests: []string{"r1"}, BuiltFor: "2026-02-28",
				UpstreamFailed: true, WaitingForData: true, HasBitmaps: true,
				Lineage: Lineage{
					QueryHash: 1 << 63, RunCount: 2, LastRunID: 3, FirstDay: -4, Today: 5, IdentityWatermarkMicros: 6,
				},
				LiveState: LiveState{Epoch: 7, WatermarkMicros: 8, Live: true},
				TagStats: v1alpha1.TagStats{
					People: new(int64(9)), TopValues: []v1alpha1.ValueCount{{Value: "a", People: 10}},
					Min: "1", Max: "2", Sum: "3",
				},
				SegmentStats: v1alpha1.SegmentStats{
					Members: new(int64(11)), Entered: new(int64(12)), Exited: new(int64(13)),
				},
				Insight: v1alpha1.InsightStats{Headline: "h"},
				Dataset: v1alpha1.DatasetStats{Table: "t", Rows: new(int64(14))},
			},
			stored: `{"version":"v1","slot":"2026-03-01","requests":["r1"],"builtFor":"2026-02-28",` +
				`"heldBack":true,"waiting":true,"bitmaps":true,` +
				`"basis":{"reading":"9223372036854775808","links":2,"lastLink":"3","since":-4,"today":5,"resolved":6},` +
				`"follow":{"epoch":7,"cutoff":8,"live":true},` +
				`"people":9,"topValues":[{"value":"a","people":10}],"min":"1","max":"2","sum":"3",` +
				`"members":11,"entered":12,"exited":13,"insight":{"headline":"h"},"dataset":{"table":"t","rows":14}}`,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var decoded Result
			assert.NoError(t, json.Unmarshal([]byte(test.stored), &decoded))
			assert.DeepEqual(t, "decoded", decoded, test.result)

			// These fields have columns of their own.
			test.result.Ref = Ref{Kind: "tag", Name: "a"}
			test.result.RunID = 1
			test.result.Error = "failed"
			encoded, err := json.Marshal(test.result)
			assert.NoError(t, err)
			assert.Equal(t, "encoded", string(encoded), test.stored)
		})
	}
}
