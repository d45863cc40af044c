//go:build integration

package build

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// rejectInserts makes every insert into table fail with TOO_MANY_PARTS, until acceptInserts is called.
func (f *fixture) rejectInserts(table string) {
	f.execSQL("ALTER TABLE " + table + " MODIFY SETTING max_parts_in_total = 0")
}

// acceptInserts makes inserts into table succeed again after rejectInserts.
func (f *fixture) acceptInserts(table string) {
	f.execSQL("ALTER TABLE " + table + " RESET SETTING max_parts_in_total")
}

func TestRunDueSteps_RetriesTransientErrors(t *testing.T) {
	f := newFixture(t)
	// Each of these is written after another table, so the failed attempt leaves rows that the retry must not repeat.
	for i, table := range []string{"aggregate_manifests", "tag_bitmaps"} {
		f.advanceDays(1)
		f.storeViews(2)
		retryCount := 0
		f.rejectInserts(table)
		f.setLogHook("retrying", func() {
			retryCount++
			f.acceptInserts(table)
		})
		f.mustBuild(f.defineSumTag("n", "properties.n"))

		assert.Equal(t, "retries of "+table, retryCount, 1)
		f.assertEqual("values after a retry of "+table,
			f.readValues("n"), map[string]string{"0": "0", "1": fmt.Sprint(i + 1)})
	}
}

// The triggers of a segment find the tag builds that it read by their run ids, which must not exceed the segment's.
func TestRunDueSteps_RunIDOfADependentIsNotBelowThatOfARetriedTag(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	f.rejectInserts("tag_bitmaps")
	f.setLogHook("retrying", func() { f.acceptInserts("tag_bitmaps") })
	f.mustBuild(f.defineSumTag("n", "properties.n"), f.defineSegment("s", "tag('n') > 0"))

	f.assertEqual("members", f.readMembers("s"), []string{"1"})
	assert.AtLeast(t, "run id of the segment",
		f.readEntry(expr.InputSegment, "s").LastSuccess.RunID, f.readEntry(expr.InputTag, "n").LastSuccess.RunID)
}

func TestRunDueSteps_PersistentTransientErrorIsNotRecorded(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	tag := f.defineSumTag("n", "properties.n")
	retryCount := 0
	f.setLogHook("retrying", func() { retryCount++ })

	f.rejectInserts("tag_values")
	assert.Contains(t, f.tryBuild(t.Context(), tag), "Too many parts")
	assert.Equal(t, "retry count", retryCount, maxAttempts-1)
	assert.Equal(t, "recorded results", f.queryCount("SELECT count() FROM builds"), 0)

	t.Run("codes have the expected names", func(t *testing.T) {
		for code, expected := range transientErrorNames {
			actual := f.queryRows(fmt.Sprintf("toString(errorCodeToName(%d))", code), "system.one")
			assert.Equal(t, fmt.Sprint("name of code ", code), actual, expected)
		}
	})
}

func TestRunDueSteps_PersistentTransientErrorInATemplateFailsOnlyItsTag(t *testing.T) {
	f := newFixture(t)
	f.storeViews(2)
	retryCount := 0
	f.setLogHook("retrying", func() { retryCount++ })

	// The template's rows are inserted while its query runs, as soon as they fill the writer's buffer.
	f.rejectInserts("value_lists")
	const largeResultSQL = "SELECT number AS user_id, repeat('a', 60000) AS value FROM numbers(300)"
	assert.NoError(t, f.tryBuild(t.Context(),
		f.defineTemplateTag("t", largeResultSQL, "", ""), f.defineSegment("unrelated", "did('View')")))

	assert.Equal(t, "retry count", retryCount, maxAttempts-1)
	assert.Contains(t, f.readEntry(expr.InputTag, "t").Latest.Error, "TOO_MANY_PARTS")
	f.assertEqual("an unrelated segment", f.readMembers("unrelated"), []string{"0", "1"})
}
