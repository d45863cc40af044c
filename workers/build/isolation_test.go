//go:build integration

package build

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// testQueryMemoryBytes stands for the memory of a server, scaled down with the tests' inputs.
const testQueryMemoryBytes = 256 << 20

// quadraticCondition costs the product of the lengths of two lists.
const quadraticCondition = "properties.a.exists(x, properties.b.exists(y, x == y))"

// formatNumberList returns a JSON list of the count integers from first.
func formatNumberList(first, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprint(first + i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// defineAggregateTag defines a tag that applies function to an expression, the parameter of, over all events.
func (f *fixture) defineAggregateTag(name string, function v1alpha1.Function, of v1alpha1.Expression) *plan.Definition {
	f.Helper()
	return f.defineTag(name, v1alpha1.TagDefinitionSpec{Aggregate: &v1alpha1.Aggregate{Function: function, Of: of}})
}

// defineTrend defines an insight that counts the events of the last day that meet the condition where.
func (f *fixture) defineTrend(name string, where v1alpha1.Expression) *plan.Definition {
	f.Helper()
	spec := v1alpha1.InsightSpec{Trend: &v1alpha1.Trend{Selection: v1alpha1.Selection{Where: where}}}
	spec.Range.Last = "1d"
	entry := configstore.Entry[v1alpha1.InsightSpec]{Name: name, Spec: spec}
	definition, err := plan.CompileInsight(entry, f.now.Location())
	assert.NoError(f, err)
	return definition
}

func TestRunDueSteps_MemoryDoesNotGrowWithIDLengthTimesListLength(t *testing.T) {
	f := newFixture(t)
	longID := "user:" + strings.Repeat("x", 2000)
	events := []testEvent{newEvent("user:1", "View", `{"skus":[7,7,8]}`, f.now)}
	for i := range 5 {
		events = append(events, newEvent(longID, "View", `{"skus":`+formatNumberList(i*30_000, 30_000)+`}`, f.now))
	}
	f.storeEvents(events...)
	f.db = f.db.WithMaxQueryMemory(testQueryMemoryBytes)

	f.mustBuild(
		f.defineAggregateTag("distinct", v1alpha1.CountDistinct, "properties.skus"),
		f.defineAggregateTag("frequent", v1alpha1.MostFrequent, "properties.skus"))
	f.assertEqual("distinct counts", f.readValues("distinct"), map[string]string{"user:1": "2", longID: "150000"})
	f.assertEqual("most frequent", f.readValues("frequent"), map[string]string{"user:1": "7", longID: "0"})
}

// A person who is set aside is recorded in the table refusals, and is left out of only the objects that their data
// makes exceed the limit.
func TestRunDueSteps_SetsAsideAPersonWhoExceedsTheMemoryLimit(t *testing.T) {
	f := newFixture(t)
	longList := formatNumberList(0, 20_000)
	f.storeEvents(
		newEvent("user:1", "View", `{"a":[1],"b":[1],"n":1}`, f.now),
		newEvent("user:2", "View", `{"a":[1],"b":[2],"n":2}`, f.now),
		newEvent("user:padded", "View", `{"a":[1],"b":[1],"n":3,"text":"`+strings.Repeat("x", 200_000)+`"}`, f.now),
		newEvent("anonymous:large", "View", `{"n":4,"a":`+longList+`,"b":`+longList+`}`, f.now))
	f.storeLinks(f.newLogin("user:large", "anonymous:large"))
	f.db = f.db.WithMaxQueryMemory(testQueryMemoryBytes)

	definitions := []*plan.Definition{
		f.defineSumTag("sum", "properties.n"),
		f.defineSegment("s", "did('View', "+quadraticCondition+")"),
		f.defineTrend("trend", quadraticCondition),
	}
	f.mustBuild(definitions...)

	f.assertEqual("members", f.readMembers("s"), []string{"user:1", "user:padded"})
	sum := f.readEntry(expr.InputTag, "sum").LastSuccess
	assert.Equal(t, "runs in the manifest of an unaffected tag", sum.Lineage.RunCount, 1)
	assert.Equal(t, "value in an unaffected tag", f.readValues("sum")["user:large"], "4")
	assert.Equal(t, "refusals", f.queryRows("reason, sender", "(SELECT DISTINCT reason, sender FROM refusals)"),
		"set_aside/user:large")
	segment := f.readEntry(expr.InputSegment, "s").LastSuccess
	assert.Contains(t, fmt.Sprint(segment.ListWarnings()), "PeopleSetAside", "limits: 1;")

	f.advanceClock(24 * time.Hour)
	f.storeEvents(newEvent("user:2", "View", `{"a":[2],"b":[2]}`, f.now))
	f.mustBuild(definitions[:2]...)
	f.assertEqual("members on the next day", f.readMembers("s"), []string{"user:1", "user:2", "user:padded"})
}

func TestRunDueSteps_TagWithLargeValuesHasNoBitmaps(t *testing.T) {
	f := newFixture(t)
	events := []testEvent{newEvent("user:1", "", `{"plan":"gold"}`, f.now)}
	for i := range 20 {
		traits := fmt.Sprintf(`{"plan":"%d%s"}`, i, strings.Repeat("x", 250_000))
		events = append(events, newEvent(fmt.Sprint("anonymous:", i), "", traits, f.now))
	}
	f.storeEvents(events...)

	f.mustBuild(
		f.defineTag("plan", v1alpha1.TagDefinitionSpec{Trait: "plan"}),
		f.defineSegment("s", "tag('plan') == 'gold'"))
	// The build Job and the api worker hold all the values of a tag that has bitmaps in memory.
	assert.Equal(t, "HasBitmaps", f.readEntry(expr.InputTag, "plan").LastSuccess.HasBitmaps, false)
	f.assertEqual("members", f.readMembers("s"), []string{"user:1"})
}

// The retry delay of 15 minutes doubles after the second failure, and nobody is left out of the build.
func TestRunDueSteps_BacksOffWhenNoPersonIsTheCauseOfALimitError(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	// Writing any member fails to allocate 1.6 GB.
	f.execSQL("ALTER TABLE segment_bitmaps ADD CONSTRAINT too_large CHECK arraySum(range(toUInt32(bucket + 4e8))) > 0")
	f.db = f.db.WithMaxQueryMemory(testQueryMemoryBytes)
	segment := f.defineSegment("s", "true")

	var failureCounts []int
	for range 3 {
		assert.NoError(t, f.tryBuild(t.Context(), segment))
		failureCounts = append(failureCounts, f.queryCount("SELECT countIf(error LIKE '%memory limit%') FROM builds"))
		f.advanceClock(15 * time.Minute)
	}
	f.assertEqual("failed builds after each quarter of an hour", failureCounts, []int{1, 2, 2})
	assert.Equal(t, "people set aside", f.queryCount("SELECT count() FROM refusals"), 0)
}

// The people with more event data than the expensive one, all of whom are harmless, fill the first page of the search.
func TestRunDueSteps_SetsAsideAPersonWhoIsNotAmongTheLargest(t *testing.T) {
	f := newFixture(t)
	longList := formatNumberList(0, 8000)
	f.storeEvents(
		newEvent("user:1", "View", `{"a":[1],"b":[1]}`, f.now),
		newEvent("user:expensive", "View", `{"a":`+longList+`,"b":`+longList+`}`, f.now))
	f.execSQL(fmt.Sprintf(`INSERT INTO events (sender, event, context, timestamp, stored_at)
		SELECT concat('anonymous:', toString(number)), 'Padded', repeat('x', 170000), toDateTime(%[1]d), toDateTime(%[1]d)
		FROM numbers(256)`, f.now.Unix()))
	f.db = f.db.WithMaxQueryMemory(testQueryMemoryBytes)

	f.mustBuild(f.defineSegment("s", "did('View', "+quadraticCondition+")"))
	f.assertEqual("members", f.readMembers("s"), []string{"user:1"})
	assert.Equal(t, "refusals", f.queryRows("reason, sender", "refusals"), "set_aside/user:expensive")
}

// A step that is slow fails alone: the run ends normally, and publishes the failure.
func TestRunDueSteps_RecordsAStepTimeoutAsALimitFailure(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	f.execSQL("ALTER TABLE segment_bitmaps ADD CONSTRAINT too_slow CHECK sleepEachRow(2) + bucket = bucket")
	f.stepTimeout = 200 * time.Millisecond

	assert.NoError(t, f.tryBuild(t.Context(), f.defineSegment("s", "true")))
	latest := f.readEntry(expr.InputSegment, "s").Latest
	assert.Equal(t, "error", latest.Error, "the build exceeded its timeout of 200ms")
	assert.Equal(t, "LimitFailureCount", latest.LimitFailureCount, 1)
	assert.Equal(t, "people set aside", f.queryCount("SELECT count() FROM refusals"), 0)
}
