//go:build integration

package build

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/test/assert"
)

// Segments have the expected members with negations, missing values, numeric strings and SQL syntax in names.
func TestRunDueSteps_ExpressionEdgeCases(t *testing.T) {
	f := newFixture(t)
	const sqlInjection = "x'); DROP TABLE events; --"
	f.storeEvents(
		newEvent("a", "S", `{"n":"5","paid":0.7}`, f.now),
		newEvent("a", sqlInjection, `{"paid":0.1}`, f.now),
		newEvent("b", "T", `{"n":7}`, f.now),
		newEvent("c", "", `{}`, f.now),
		newEvent("c", "Old", `{}`, f.now.AddDate(0, 0, -30)))
	tests := []struct{ match, expectedMembers string }{
		{"!segment('s')", "b c"},
		{"!(segment('s') || segment('t'))", "c"},
		{"count('S') == 0", "b c"},
		{"tag('n') == 5", "a"},
		{"tag('n') != 5", "b c"},
		{"did('S', '1d', properties.n == 5)", "a"},
		{"tag('spend') >= 0.8", "a"},
		{"did('Old', '7d')", ""},
		{`did("` + sqlInjection + `")`, "a"},
	}
	definitions := []*plan.Definition{
		f.defineSegment("s", "did('S')"),
		f.defineSegment("t", "did('T')"),
		f.defineSumTag("n", "properties.n"),
		f.defineSumTag("spend", "properties.paid"),
	}
	for i, test := range tests {
		definitions = append(definitions, f.defineSegment(fmt.Sprint("case-", i), test.match))
	}
	f.mustBuild(definitions...)
	for i, test := range tests {
		f.assertEqual(test.match, f.readMembers(fmt.Sprint("case-", i)), strings.Fields(test.expectedMembers))
	}
}

func TestRunDueSteps_SegmentsAreExactAcrossSizesAndBuckets(t *testing.T) {
	f := newFixture(t)
	f.storeViews(70_001)
	// The last few senders get dense ids in other buckets, some beyond 32 bits.
	f.execSQL(`
		INSERT INTO people (number, person)
		SELECT if(number < 69990, number, number * 500000), toString(number) FROM numbers(70001)`)
	definitions := []*plan.Definition{f.defineSumTag("n", "properties.n"), f.defineSegment("rest", "!segment('of-70000')")}
	// ClickHouse stores a bitmap of up to 32 members in another format.
	sizes := []int64{0, 1, 32, 33, 70_000}
	for _, size := range sizes {
		definitions = append(definitions, f.defineSegment(fmt.Sprint("of-", size), fmt.Sprint("tag('n') < ", size)))
	}
	f.mustBuild(definitions...)

	for _, size := range sizes {
		name := fmt.Sprint("of-", size)
		bitmapsSQL := "SELECT bucket, bitmap FROM segments WHERE segment = '" + name + "'"
		members, err := bitmap.ReadSet(t.Context(), f.db.NewQuery(), bitmapsSQL)
		assert.NoError(t, err)
		sizeInSQL := f.queryCount("SELECT sum(bitmapCardinality(bitmap)) FROM (" + bitmapsSQL + ")")

		assert.Equal(t, "size in Go", members.Count(), size)
		assert.Equal(t, "size in SQL", int64(sizeInSQL), size)
		assert.Equal(t, "size in status", *f.readEntry(expr.InputSegment, name).LastSuccess.Members, size)
	}
	f.assertEqual("complement of the largest segment", f.readMembers("rest"), []string{"70000"})
}

func TestRunDueSteps_ConcurrentRunsAssignEachDenseIDOnce(t *testing.T) {
	f := newFixture(t)
	for _, senderCount := range []int{1000, 2000, 3000} {
		f.advanceClock(time.Second)
		f.storeViews(senderCount)
		var runs errgroup.Group
		for i := range 3 {
			definition := f.defineSegment("all", fmt.Sprint("count('View') < ", senderCount+i))
			runs.Go(func() error { return f.tryBuild(t.Context(), definition) })
		}
		assert.NoError(t, runs.Wait())

		for _, aggregateSQL := range []string{"count()", "uniqExact(person)", "uniqExact(number)", "max(number) + 1"} {
			assert.Equal(t, aggregateSQL, f.queryCount("SELECT "+aggregateSQL+" FROM people"), senderCount)
		}
		assert.Equal(t, "member count", len(f.readMembers("all")), senderCount)
	}
}

func TestRunDueSteps_CancelledRunChangesNothing(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	f.mustBuild(f.defineSegment("s", "did('View', '1d', properties.n == 0)"))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.setLogHook("msg=built", cancel)
	err := f.tryBuild(ctx, f.defineSegment("s", "did('View')"), f.defineSegment("t", "segment('s')"))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("expected context.Canceled, got %v", err)
	}
	assert.Equal(t, "runs that wrote rows", f.queryCount("SELECT uniqExact(attempt) FROM segment_bitmaps"), 2)
	f.assertEqual("members", f.readMembers("s"), []string{"0"})
}

func TestRunDueSteps_FailureAffectsOnlyDependents(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	definitions := []*plan.Definition{
		f.defineSumTag("n", "properties.n"),
		f.defineSumTag("same-batch", "properties.n * 2"),
		f.defineSegment("dependent", "has(tag('n'))"),
		f.defineSegment("unrelated", "did('View')"),
	}
	f.mustBuild(definitions...)

	f.execSQL("ALTER TABLE tag_values ADD CONSTRAINT broken CHECK tag != 'n'")
	f.advanceDays(1)
	f.storeViews(3)
	assert.NoError(t, f.tryBuild(t.Context(), definitions...))

	assert.Contains(t, f.readEntry(expr.InputTag, "n").Latest.Error, "broken")
	assert.Equal(t, "UpstreamFailed", f.readEntry(expr.InputSegment, "dependent").Latest.UpstreamFailed, true)
	f.assertEqual("the failed tag", f.readValues("n"), map[string]string{"0": "0", "1": "1"})
	f.assertEqual("its dependent", f.readMembers("dependent"), []string{"0", "1"})
	f.assertEqual("a tag in its batch", f.readValues("same-batch"), map[string]string{"0": "0", "1": "4", "2": "4"})
	f.assertEqual("an unrelated segment", f.readMembers("unrelated"), []string{"0", "1", "2"})
}

func TestRunDueSteps_EqualNumbersGetOneQuantile(t *testing.T) {
	f := newFixture(t)
	f.storeViews(30)
	f.mustBuild(f.defineSumTag("n", "properties.n < 10 ? 0 : properties.n"), f.defineQuantilesTag("score", "tag('n')", 5))

	peopleByScore := map[string]int{}
	for _, score := range f.readValues("score") {
		peopleByScore[score]++
	}
	f.assertEqual("people by score", peopleByScore, map[string]int{"1": 10, "2": 2, "3": 6, "4": 6, "5": 6})
}

func TestRunDueSteps_TagStatsHideRareValues(t *testing.T) {
	f := newFixture(t)
	f.storeViews(19)
	f.mustBuild(
		f.defineSumTag("common", "properties.n < 10 ? 1 : 2"),
		f.defineSumTag("single", "properties.n / (properties.n == 7 ? 1 : 0)"))

	f.assertEqual("top values among groups of ten and nine",
		f.readEntry(expr.InputTag, "common").LastSuccess.TopValues, []v1alpha1.ValueCount{{Value: "1", People: 10}})
	f.assertEqual("statistics of a tag that one person has",
		f.readEntry(expr.InputTag, "single").LastSuccess.TagStats, v1alpha1.TagStats{People: new(int64(1))})
}

func TestRunDueSteps_IgnoresEventsAfterTheWatermark(t *testing.T) {
	f := newFixture(t)
	f.storeViews(1)
	f.advanceClock(time.Second)
	f.storeViews(2)
	f.storedWatermark = f.now.Add(-time.Microsecond)

	f.mustBuild(f.defineSegment("s", "count('View') < 2"))
	f.assertEqual("members", f.readMembers("s"), []string{"0"})
}

func TestRunDueSteps_CollectsOnlyUnreferencedRuns(t *testing.T) {
	f := newFixture(t)
	const runCountSQL = "SELECT uniqExact(attempt) FROM segment_bitmaps"
	f.storeViews(1)
	suspended := f.defineSegment("suspended", "did('View')")
	f.mustBuild(suspended, f.defineSegment("removed", "did('View')"))
	suspended.Suspended = true
	for i := range 3 {
		f.mustBuild(suspended, f.defineSegment("edited", fmt.Sprint("count('View') < ", 2+i)))
	}
	assert.Equal(t, "runs while all may have readers", f.queryCount(runCountSQL), 4)

	f.advanceClock(RunTimeout + 2*readerGracePeriod)
	f.mustBuild(suspended, f.defineSegment("edited", "did('View')"))
	// These are the suspended segment's run, the new run, and the run that it has just replaced.
	assert.Equal(t, "runs after the grace period", f.queryCount(runCountSQL), 3)
	f.assertEqual("members of the suspended segment", f.readMembers("suspended"), []string{"0"})
	f.assertEqual("members of the edited segment", f.readMembers("edited"), []string{"0"})
	f.assertEqual("members of the removed segment", f.readMembers("removed"), []string{})
}

func TestRunDueSteps_SuspendedInputsFollowMerges(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(
		newEvent("anonymous:x", "Opt Out", `{"n":1}`, f.now),
		newEvent("anonymous:y", "View", `{"n":2}`, f.now),
		newEvent("user:b", "View", `{"n":3}`, f.now),
		newEvent("user:c", "View", `{}`, f.now))
	optedOut := f.defineSegment("out", "did('Opt Out')")
	sumTag := f.defineSumTag("n", "properties.n")
	definitions := []*plan.Definition{
		optedOut,
		sumTag,
		f.defineSegment("mailed", "!segment('out')"),
		f.defineSegment("small", "tag('n') < 3"),
		f.defineSegment("two-inputs", "tag('n') == count('Opt Out')"),
		f.defineQuantilesTag("score", "tag('n')", 2),
	}
	f.mustBuild(definitions...)

	optedOut.Suspended = true
	sumTag.Suspended = true
	f.advanceDays(1)
	f.storeEvents(newEvent("user:a", "View", `{"n":100}`, f.now))
	f.storeLinks(f.newLogin("user:a", "anonymous:x"), f.newLogin("user:b", "anonymous:y"))
	f.mustBuild(definitions...)

	f.assertEqual("an opt-out holds after a login", f.readMembers("mailed"), []string{"user:b", "user:c"})
	f.assertEqual("the canonical id's value wins over a device's", f.readMembers("small"), []string{"user:a"})
	f.assertEqual("a suspended input beside another", f.readMembers("two-inputs"), []string{"user:a"})
	f.assertEqual("scores", f.readValues("score"), map[string]string{"user:a": "1", "user:b": "2"})
}
