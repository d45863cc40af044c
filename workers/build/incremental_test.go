//go:build integration

package build

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// TestIncrementalBuild_EqualsReference compares daily builds with the in-memory evaluation in reference_test.go.
// randomized_slow_test.go has the longer forms of this test.
func TestIncrementalBuild_EqualsReference(t *testing.T) {
	checkDailyBuilds(newFixture(t), 3, 60, func(g *generator) {
		for _, function := range allFunctions {
			g.addAggregateTag(string(function), function)
		}
		g.addTopItemsTag("top-items")
		g.addGroupsTag("groups")
		g.addQuantilesTag("score")
		g.addSegment("segment")
	})
}

// checkDailyBuilds stores random events and links on each of dayCount days, and builds the definitions that
// addDefinitions generates. It compares each day's build with the reference implementation. At the end it checks that
// the builds were incremental, discards the stored build state, and compares a build from scratch too. The properties
// are promoted to columns on the second day.
func checkDailyBuilds(f *fixture, dayCount, eventsPerDay int, addDefinitions func(*generator)) {
	g := newGenerator(f)
	for day := range dayCount {
		f.now = g.startTime.AddDate(0, 0, day)
		dailyRandom := newRandom(day + 1)
		g.random = dailyRandom
		g.storeRandomEvents(eventsPerDay)
		g.storeRandomLinks(eventsPerDay / 15)
		if day == 1 {
			clickhousetest.PromoteFields(f, f.db, f.now)
		}

		g.resetDefinitions()
		addDefinitions(g)
		g.random = dailyRandom
		g.addAggregateTag("edited-daily", chooseOne(g, v1alpha1.Count, v1alpha1.Average))
		g.random.Shuffle(len(g.definitions), func(i, j int) {
			g.definitions[i], g.definitions[j] = g.definitions[j], g.definitions[i]
		})
		g.buildAndCompare(fmt.Sprint("day ", day))
	}
	assert.Greater(f, "manifests that have been extended twice",
		f.queryCount("SELECT count() FROM aggregate_manifests WHERE length(links) > 2"), 0)
	assert.Greater(f, "lineages that have been extended twice",
		f.queryCount("SELECT count() FROM builds WHERE JSONExtractInt(result, 'basis', 'links') > 2"), 0)

	for _, table := range []string{"aggregate_manifests", "identity_snapshots", "builds"} {
		f.execSQL("TRUNCATE TABLE " + table)
	}
	g.buildAndCompare("build from scratch")
}

// buildAndCompare builds g.definitions, and stops the test if any differs from the reference.
func (g *generator) buildAndCompare(description string) {
	g.Helper()
	g.mustBuild(g.definitions...)
	for name, expected := range g.expectedValues {
		g.assertEqual(description+": tag "+name, g.readValues(name), expected)
	}
	for name, expected := range g.expectedMembers {
		g.assertEqual(description+": segment "+name, g.readMembers(name), expected)
	}
	if g.Failed() {
		g.FailNow()
	}
}

func TestIncrementalBuild_IncludesLateEvents(t *testing.T) {
	f := newFixture(t)
	firstDay := f.now
	definitions := []*plan.Definition{
		f.defineSumTag("spend", "properties.n"), f.defineSegment("recent", "did('Order', '7d')"),
	}
	f.storeEvents(newEvent("a", "Order", `{"n":1}`, firstDay))
	f.mustBuild(definitions...)

	f.advanceDays(5)
	f.storeEvents(newEvent("a", "Order", `{"n":2}`, firstDay), newEvent("b", "Order", `{"n":4}`, f.now.AddDate(0, 0, -30)))
	f.mustBuild(definitions...)
	f.assertEqual("spend", f.readValues("spend"), map[string]string{"a": "3", "b": "4"})
	f.assertEqual("people who ordered in the last 7 days", f.readMembers("recent"), []string{"a"})
}
