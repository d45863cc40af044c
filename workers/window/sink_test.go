//go:build integration

package window

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/test/assert"
)

const selectMessageIDs = "SELECT message_id FROM events ORDER BY message_id"

// A repeated event is dropped until exactly one deduplication period has passed, whether the repeat is in the same
// batch, in a later batch, or after a restart.
func TestSink_DeduplicationPeriodBoundary(t *testing.T) {
	f := newFixture(t)
	// The second and the fourth are duplicates by one nanosecond. The third is exactly one period after the first.
	encodeSeries := func(messageID string) []string {
		return []string{
			encodeEvent(messageID, 0),
			encodeEvent(messageID, time.Hour-1),
			encodeEvent(messageID, time.Hour),
			encodeEvent(messageID, 2*time.Hour-1),
		}
	}
	f.storeRecords(encodeSeries("one batch")...)

	assert.WaitUntilEqual(t, true, f.sink.deduplicator.isLoaded.Load)
	for _, record := range encodeSeries("one worker") {
		f.storeRecords(record)
	}

	for i, record := range encodeSeries("new workers") {
		f.restartSink()
		// The first batch starts the loading of the filters.
		f.storeRecords(encodeEvent(fmt.Sprint("other ", i), time.Hour))
		assert.WaitUntilEqual(t, true, f.sink.deduplicator.isLoaded.Load)
		f.storeRecords(record)
	}
	f.assertRows(`SELECT message_id, toHour(received_at) AS hour FROM events
		WHERE message_id NOT LIKE 'other%' ORDER BY message_id, hour`,
		"new workers 12", "new workers 13", "one batch 12", "one batch 13", "one worker 12", "one worker 13")

	// The same message id from another sender or source is not a duplicate.
	fromApp := func(e *event.Event) { e.Source = "app" }
	f.storeRecords(encodeEvent("m", 0), encodeEvent("m", 0, fromBob), encodeEvent("m", 0, fromApp))
	f.assertRows("SELECT count() FROM events WHERE message_id = 'm'", "3")
}

// All links and traits are stored when they cost more than maxIdentityInsertCost.
func TestSink_LinksAndTraitsBeyondOneInsert(t *testing.T) {
	f := newFixture(t)
	var records []string
	for i := range 50_001 {
		records = append(records, encodeEvent("m", 0, func(e *event.Event) {
			e.Type = "identify"
			e.UserID = fmt.Sprint("u", i)
			e.AnonymousID = fmt.Sprint("a", i)
			e.Traits = `{"plan":"free","seats":1}`
			identity.Policy{}.Identify(e, "", nil)
		}))
	}
	f.storeRecords(records...)
	f.assertRows("SELECT count() FROM events", "50001")
	f.assertRows("SELECT count() FROM traits FINAL", "100002")
	// Each link is stored under both of its ids.
	f.assertRows("SELECT count() FROM links FINAL", "100002")
}

func TestSink_UndecodableRecordsBecomeRefusals(t *testing.T) {
	f := newFixture(t)
	truncated := encodeEvent("truncated", 0)
	truncated = truncated[:len(truncated)-3]
	f.storeRecords(
		"not an event, and not valid UTF-8: \xff\x00",
		encodeEvent("a", 0)+truncated,
		"",
		encodeEvent("out of range", 0, withTimestamp(time.UnixMilli(math.MaxInt64))),
		encodeEvent("b", 0))
	f.storeRecords(encodeEvent("c", 0))

	f.assertRows(selectMessageIDs, "a", "b", "c")
	f.assertRows("SELECT reason, splitByChar(':', detail)[1] FROM refusals ORDER BY detail",
		"unreadable partition 0, offset 0", "unreadable partition 0, offset 1", "unreadable partition 0, offset 3")
}

// A replay stores the missing rows, although ClickHouse has already seen the batch's insert token with fewer rows.
func TestSink_ReplayAfterTokenWasUsedForFewerRows(t *testing.T) {
	f := newFixture(t)
	complete := f.newBatch(encodeEvent("a", 0), encodeEvent("b", 0))
	partial := complete
	partial.Records = complete.Records[1:]
	f.storeBatch(partial)

	complete.IsReplay = true
	for range 2 {
		f.storeBatch(complete)
		f.assertRows(selectMessageIDs, "a", "b")
	}
}

// Two workers replay one batch, and both find none of its rows stored. One of them has seen an erasure, so its insert
// has fewer rows under the same token. In either order, each row is stored once.
func TestSink_ConcurrentReplaysWithDifferentRows(t *testing.T) {
	f := newFixture(t)
	for name, rowCounts := range map[string][]int{"fewer first": {100, 5000}, "fewer last": {5000, 100}} {
		withContent := func(e *event.Event) {
			e.Name = name
			e.Page = strings.Repeat("x", 3*recordBytesPerBlock/5000)
		}
		var records []string
		for i := range 5000 {
			records = append(records, encodeEvent(fmt.Sprint(name, i), 0, withContent))
		}
		batch := f.newBatch(records...)
		batch.IsReplay = true
		rows, _ := decodeBatch(batch)
		for _, rowCount := range rowCounts {
			assert.NoError(t, f.sink.insertEvents(t.Context(), batch, rows[len(rows)-rowCount:]))
		}
	}
	f.assertRows("SELECT event, count(), uniqExact(message_id) FROM events GROUP BY event ORDER BY event",
		"fewer first 5000 5000", "fewer last 5000 5000")
}

// The constraint owner_is_current rejects a batch after its deadline, and a replay with a new deadline stores it.
func TestSink_ReplayAfterMissedDeadline(t *testing.T) {
	f := newFixture(t)
	f.sink.clock.serverTime = f.sink.clock.serverTime.Add(-time.Hour)
	batch := f.newBatch(encodeEvent("a", 0))
	assert.Contains(t, f.sink.Store(t.Context(), batch), "owner_is_current")

	assert.NoError(t, f.sink.SyncClock(t.Context()))
	batch.IsReplay = true
	batch.Deadline = f.sink.Now().Add(time.Minute)
	f.storeBatch(batch)
	f.assertRows(selectMessageIDs, "a")
}

// NextOffset returns the offset after the last stored record below the limit, counting duplicates and invalid records.
func TestSink_NextOffset(t *testing.T) {
	f := newFixture(t)
	getNextOffset := func(limit int64) int64 {
		offset, err := f.sink.NextOffset(t.Context(), 0, limit)
		assert.NoError(t, err)
		return offset
	}
	assert.Equal(t, "offset in an empty database", getNextOffset(math.MaxInt64), 0)
	f.storeRecords(encodeEvent("a", 0), encodeEvent("b", 0))
	assert.Equal(t, "offset after two events", getNextOffset(math.MaxInt64), 2)
	f.storeRecords(encodeEvent("a", 0), "invalid")
	assert.Equal(t, "offset after a duplicate and a refusal", getNextOffset(math.MaxInt64), 4)
	assert.Equal(t, "offset with a limit", getNextOffset(1), 1)
}

// HasReachedOffset counts a record that left no row, and ignores the other partitions.
func TestSink_HasReachedOffset(t *testing.T) {
	f := newFixture(t)
	hasReached := func(partition int, offset int64) bool {
		actual, err := f.sink.HasReachedOffset(t.Context(), partition, offset, f.sink.Now())
		assert.NoError(t, err)
		return actual
	}
	f.storeRecords(encodeEvent("a", 0))
	assert.Equal(t, "offset of an event", hasReached(0, 0), true)
	assert.Equal(t, "next offset", hasReached(0, 1), false)
	assert.Equal(t, "another partition", hasReached(1, 0), false)
	f.storeRecords(encodeEvent("a", 0))
	assert.Equal(t, "offset of a duplicate", hasReached(0, 1), true)
}

// refreshIfDue reports a change of the deletion log even if another holder of the shared cache loaded it first.
func TestDeletionFilter_SeesChangeThatAnotherUserLoaded(t *testing.T) {
	f := newFixture(t)
	filter := &f.sink.deletionFilter
	hasLogChanged := func() bool {
		changed, err := filter.refreshIfDue(t.Context(), noon)
		assert.NoError(t, err)
		return changed
	}
	assert.Equal(t, "changed with an empty log", hasLogChanged(), false)

	const openErasure = "INSERT INTO removal_log (removal, step, kind) VALUES (1, 'opened', 'erasure')"
	assert.NoError(t, f.db.NewQuery().Exec(t.Context(), openErasure))
	// The purge runner refreshes the shared cache first.
	_, err := filter.log.Refresh(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "changed after the other refresh", hasLogChanged(), true)
	assert.Equal(t, "changed again", hasLogChanged(), false)

	// While the erasure is open, the filter refreshes although no time has passed.
	const closeErasure = "INSERT INTO removal_log (removal, step, kind) VALUES (1, 'closed', 'erasure')"
	assert.NoError(t, f.db.NewQuery().Exec(t.Context(), closeErasure))
	assert.Equal(t, "changed after the erasure closed", hasLogChanged(), true)
}
