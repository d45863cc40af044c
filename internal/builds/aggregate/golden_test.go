package aggregate

import (
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// The state key identifies stored partial aggregates (summaries of events), and the query hash is stored in
// builds.result. If either changes, an upgrade reads every event again.
func TestKeys_GoldenValues(t *testing.T) {
	type spec = v1alpha1.TagDefinitionSpec
	newSpec := func(function v1alpha1.Function, of v1alpha1.Expression, last v1alpha1.Duration) spec {
		return spec{Aggregate: &v1alpha1.Aggregate{Function: function, Event: "Order", Of: of, Last: last}}
	}
	const total = "properties.total"
	const where = "properties.total * 2 >= 5.5 && !(source in ['a', 'b']) || properties.items.exists(i, i.sku == 'x')"
	tests := []struct {
		name                string
		spec                spec
		stateKey, queryHash uint64
	}{
		{"Count", newSpec("Count", "", ""), 4058635174412955365, 7535933842252680128},
		{"Sum", newSpec("Sum", total, ""), 12207866736789056541, 11971613708997399108},
		{"Average", newSpec("Average", total, ""), 12207866736789056541, 6738694400814153398},
		{"Min", newSpec("Min", total, ""), 8230787829728335857, 12821632728658400867},
		{"Max", newSpec("Max", total, ""), 14786621371690634220, 2814062800722845428},
		{"CountDistinct", newSpec("CountDistinct", total, ""), 6102897120077314511, 9450089606398982950},
		{"MostFrequent", newSpec("MostFrequent", total, ""), 6102897120077314511, 15107544896491494243},
		{"ActiveDays", newSpec("ActiveDays", "", ""), 7381299565798777728, 17920623494646907202},
		{"First", newSpec("First", total, ""), 6569151102338418965, 8555158906170369617},
		{"Last", newSpec("Last", total, ""), 14106809406890271044, 15278733115176978141},
		{"DaysSinceFirst", newSpec("DaysSinceFirst", "", ""), 8141081068046915073, 15491612370902137384},
		{"DaysSinceLast", newSpec("DaysSinceLast", "", ""), 9391064732110532735, 12171767080745800416},
		{"look-back in days", newSpec("Count", "", "30d"), 806919726966160239, 13243086305552692896},
		{"look-back in hours", newSpec("Count", "", "6h"), 14980131900184285190, 10120521050881438887},
		{"trait", spec{Trait: "plan"}, 8006659884464991522, 16193350510059036254},
		{
			"where", spec{Aggregate: &v1alpha1.Aggregate{Function: "Count", Where: where}},
			12545491637722000038, 7542489870741762438,
		},
		{
			"asOf and top",
			spec{AsOf: "2026-01-31", Aggregate: &v1alpha1.Aggregate{Function: "MostFrequent", Of: total, Top: 3}},
			6963785564333604579, 16107233176922803593,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			definition, err := plan.CompileTag(configstore.Entry[spec]{Name: "tag", Spec: test.spec}, time.UTC)
			assert.NoError(t, err)
			clock := Clock{Zone: time.UTC, Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), AsOf: definition.AsOf}
			query, _ := clock.NewTagQuery(definition)
			stored := manifest{runIDs: []uint64{1}, firstDay: query.firstDay, readsActivity: query.activityOnly}
			store := &Store{manifests: map[uint64]manifest{query.key: stored}}

			assert.Equal(t, "state key", query.key, test.stateKey)
			assert.Equal(t, "query hash", store.ComputeLineage(query).QueryHash, test.queryHash)
		})
	}
}

// The manifests of these states are stored under these keys, so the keys must stay the same across versions.
func TestReservedKeys_GoldenValues(t *testing.T) {
	clock := Clock{Zone: time.UTC}
	countQuery, _ := clock.NewInputQuery(expr.Input{Kind: expr.InputCount})
	assert.Equal(t, "key of everyone", clock.NewEveryoneQuery().key, 9991642458043276665)
	assert.Equal(t, "key of a count of all events", countQuery.key, 9991642458043276665)
	assert.Equal(t, "key of the event index", eventIndexKey, 1)
}
