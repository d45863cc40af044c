//go:build integration

package build

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

func TestFullBuild_RepairsCorruptStoredData(t *testing.T) {
	f := newFixture(t)
	insight, err := plan.CompileInsight(configstore.Entry[v1alpha1.InsightSpec]{
		Name: "views",
		Spec: v1alpha1.InsightSpec{Range: v1alpha1.Range{Last: "7d"}, Trend: &v1alpha1.Trend{}},
	}, f.now.Location())
	assert.NoError(t, err)
	sumTag := f.defineSumTag("sum", "properties.n")
	countTag := f.defineTag("count", v1alpha1.TagDefinitionSpec{
		Aggregate: &v1alpha1.Aggregate{Function: v1alpha1.Count, Event: "View"},
	})
	// buildWithRequest makes request the only build request of each definition in requested, advances the clock by a
	// minute, and runs a build.
	buildWithRequest := func(request string, requested ...*plan.Definition) {
		t.Helper()
		for _, definition := range requested {
			definition.Requests = []string{request}
		}
		f.advanceClock(time.Minute)
		f.mustBuild(sumTag, countTag, insight)
	}
	// A manifest lists the runs whose partial aggregates make up a tag. It has one run after a full build, and more
	// after an incremental build.
	countRunsInManifest := func() int { return f.readEntry(sumTag.Kind, "sum").LastSuccess.Lineage.RunCount }
	f.storeViews(2)
	f.mustBuild(sumTag, countTag, insight)
	correctInsight := f.readEntry(plan.KindInsight, "views").LastSuccess.Insight

	// Sender 0 has a wrong previous value, and sender 1 has wrong partial aggregates.
	const denseIDSQL = "(SELECT number FROM people WHERE person = '%s')"
	for table, command := range map[string]string{
		"tag_values":         "UPDATE value = '77' WHERE number = " + fmt.Sprintf(denseIDSQL, "0"),
		"partial_aggregates": "UPDATE total = 100, events = 100 WHERE number = " + fmt.Sprintf(denseIDSQL, "1"),
		"event_index":        "DELETE WHERE 1",
		"active_days":        "DELETE WHERE 1",
	} {
		assert.NoError(t, f.db.NewQuery().AlterTable(t.Context(), table, command))
	}
	storeSenderOneEvent := func() {
		f.advanceClock(time.Minute)
		// It is dated outside the insight's range.
		f.storeEvents(newEvent("1", "View", `{"n":1}`, f.now.AddDate(0, 0, -30)))
	}
	storeSenderOneEvent()
	buildWithRequest("ordinary", sumTag)
	f.assertEqual("sums after an ordinary request", f.readValues("sum"), map[string]string{"0": "77", "1": "101"})

	buildWithRequest(plan.FullBuildPrefix+"1", sumTag)
	f.assertEqual("sums after a full build", f.readValues("sum"), map[string]string{"0": "0", "1": "2"})
	assert.Equal(t, "runs in the manifest after a full build", countRunsInManifest(), 1)

	// The request for the full build is still on the tag, but has been handled. The objects that it did not name are
	// repaired by this, their next build.
	storeSenderOneEvent()
	sumTag.Requests = append(sumTag.Requests, "later")
	buildWithRequest("later", countTag, insight)
	f.assertEqual("sums after the next build", f.readValues("sum"), map[string]string{"0": "0", "1": "3"})
	assert.Equal(t, "runs in the manifest after the next build", countRunsInManifest(), 2)
	f.assertEqual("counts after the next build", f.readValues("count"), map[string]string{"0": "1", "1": "3"})
	f.assertEqual("insight after the next build",
		f.readEntry(plan.KindInsight, "views").LastSuccess.Insight, correctInsight)
}
