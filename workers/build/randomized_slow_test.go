//go:build slow

package build

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

func TestIncrementalBuild_EqualsReferenceWithManyDefinitions(t *testing.T) {
	checkDailyBuilds(newFixture(t), 4, 150, func(g *generator) {
		functions := slices.Clone(allFunctions)
		// A repeated function puts several tags in one batch.
		for range 3 {
			functions = append(functions, chooseOne(g, allFunctions...))
		}
		for i, function := range functions {
			g.addAggregateTag(fmt.Sprint(function, i), function)
		}
		g.addTopItemsTag("top-items")
		for i := range 10 {
			if i%4 == 0 {
				g.addGroupsTag(fmt.Sprint("groups-", i))
				g.addQuantilesTag(fmt.Sprint("score-", i))
			}
			g.addSegment(fmt.Sprint("segment-", i))
		}
	})
}

func TestIncrementalBuild_EqualsReferenceAfterCompaction(t *testing.T) {
	// Partial aggregates are compacted after 30 runs.
	checkDailyBuilds(newFixture(t), 33, 15, func(g *generator) {
		for _, function := range []v1alpha1.Function{v1alpha1.Average, v1alpha1.Last, v1alpha1.MostFrequent} {
			g.addAggregateTag(string(function), function)
		}
	})
}

func TestLive_EqualsReferenceAndBuildAcrossDays(t *testing.T) {
	// Event timestamps are on or just before whole hours, so these rounds cross the boundaries of look-back windows,
	// and two midnights.
	messageCount := checkLiveRounds(newLiveFixture(t), allFunctions, 7, []liveRound{
		{delay: time.Hour - time.Second, eventCount: 25},
		{delay: time.Second},
		{delay: time.Millisecond},
		{delay: 9*time.Hour - time.Millisecond, eventCount: 25, buildFirst: true},
		{delay: time.Hour, eventCount: 25},
		{delay: 25 * time.Hour, eventCount: 25, compareWithBuild: true},
		{delay: time.Hour, eventCount: 25},
	})
	assert.Greater(t, "message count", messageCount, 20)
}
