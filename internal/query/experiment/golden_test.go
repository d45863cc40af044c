package experiment

import (
	"encoding/json"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// This JSON is stored in builds.result, and copied from there to the Dataset's status.
func TestAnalysis_Golden(t *testing.T) {
	const encoded = `{"headline":"B works differently where tier is gold","goal":"orders","buckets":[` +
		`{"name":"A","people":1000,"control":true,"indexes":[{"name":"orders",` +
		`"mean":{"value":"0.2","low":"0.175166","high":"0.224834"}}]},` +
		`{"name":"B","people":1000,"indexes":[{"name":"orders",` +
		`"mean":{"value":"0.35","low":"0.320387","high":"0.379613"},` +
		`"difference":{"value":"0.15","low":"0.109465","high":"0.190535"}}]}],"comparisons":1,"findings":[` +
		`{"message":"where tier is gold, B changes orders by +0.362 a person, against +0.00833 for everyone else",` +
		`"bucket":"B","tag":"tier","value":"gold","people":800,` +
		`"effect":{"value":"0.3625","low":"0.294296","high":"0.430704"},` +
		`"others":{"value":"0.00833333","low":"-0.0375264","high":"0.0541931"},"p":"6.7e-09"}],` +
		`"warnings":[{"reason":"SeenInTwoBuckets",` +
		`"message":"left out for being seen in more than one bucket: 3 of 2003 people","people":3}]}`
	conversions := func(people, converted float64) Moments {
		return Moments{People: people, Sum: converted, SumOfSquares: converted}
	}
	sample := Sample{
		Indexes:      []string{"orders"},
		People:       2003,
		InTwoBuckets: 3,
		Buckets: []Bucket{
			{Name: "A", People: 1000, Indexes: []Moments{conversions(1000, 200)}},
			{Name: "B", People: 1000, Indexes: []Moments{conversions(1000, 350)}},
		},
		Groups: []Group{{
			TagGroup: v1alpha1.TagGroup{Tag: "tier", Value: new("gold")},
			Goal:     map[string]Moments{"A": conversions(400, 80), "B": conversions(400, 225)},
		}},
	}
	var stats v1alpha1.DatasetStats
	Analyze(&v1alpha1.Analysis{Control: "A", Goal: "orders"}, sample, &stats)
	actual, err := json.Marshal(stats)
	assert.NoError(t, err)
	assert.Equal(t, "encoded stats", string(actual), encoded)

	var decoded v1alpha1.DatasetStats
	assert.NoError(t, json.Unmarshal([]byte(encoded), &decoded))
	assert.DeepEqual(t, "decoded stats", decoded, stats)
}
