//go:build integration

package window

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
)

// asIdentify returns an option for encodeEvent that makes an identify event from userID, with traitCount traits.
func asIdentify(userID string, traitCount int) func(*event.Event) {
	pairs := make([]string, traitCount)
	for i := range pairs {
		pairs[i] = fmt.Sprintf(`"%d":1`, i)
	}
	return func(e *event.Event) {
		e.Type = "identify"
		e.UserID = userID
		e.AnonymousID = "device"
		e.Traits = "{" + strings.Join(pairs, ",") + "}"
		identity.Policy{}.Identify(e, "", nil)
	}
}

// A version without the limit on a long id's traits may have left such events in a pending batch.
func TestSink_RefusesManyTraitsOfLongID(t *testing.T) {
	f := newFixture(t)
	var records []string
	for i := range 50 {
		records = append(records, encodeEvent("large", time.Duration(i), asIdentify(fmt.Sprintf("%02000d", i), 2000)))
	}
	records = append(records, encodeEvent("small", 0, asIdentify(strings.Repeat("x", 2000), 3)), encodeEvent("other", 0))
	batch := f.newBatch(records...)
	batch.IsReplay = true
	for range 2 {
		f.storeBatch(batch)
		f.assertRows("SELECT count() FROM traits", "3")
		f.assertRows("SELECT reason, count() FROM refusals GROUP BY reason", "too_large 50")
		f.assertRows("SELECT count() FROM events", "2")
	}
}

func TestSink_EstimateCostCountsSenderOfEachTrait(t *testing.T) {
	record := kafka.Record{Value: encodeEvent("m", 0, asIdentify(strings.Repeat("x", 256), 2000))}
	assert.Greater(t, "cost", new(sink).EstimateCost(record), 2000*256)

	record = kafka.Record{Value: encodeEvent("m", 0)}
	assert.Equal(t, "cost of a track event", new(sink).EstimateCost(record), len(record.Value)+rowOverheadBytes)
}

// After the consumer group's offsets are deleted, the same records arrive in other batches, with other insert tokens.
// Each refusal (a message that was rejected as invalid) is still stored once.
func TestSink_RereadRefusalsAreStoredOnce(t *testing.T) {
	f := newFixture(t)
	asRefusal := func(e *event.Event) { e.ConvertToRefusal(event.Refusal{Reason: "no_event"}, "{}") }
	records := []string{encodeEvent("a", 0, asRefusal), "undecodable", encodeEvent("a", 1, asRefusal)}
	for _, recordCount := range []int{2, 3, 3} {
		f.restartSink()
		f.nextOffset = 0
		batch := f.newBatch(records[:recordCount]...)
		batch.InsertToken = batch.CommitTimestamp.String()
		f.storeBatch(batch)
	}
	f.assertRows("SELECT reason, count() FROM refusals GROUP BY reason ORDER BY reason", "no_event 2", "unreadable 1")
}

// A replay continues after the links and traits that a failed attempt has inserted.
func TestSink_ReplayKeepsIdentityProgress(t *testing.T) {
	f := newFixture(t)
	var records []string
	for i := range 34 {
		records = append(records, encodeEvent("m", 0, asIdentify(fmt.Sprint("u", i), 2000)))
	}
	batch := f.newBatch(records...)
	f.execSQL("ALTER TABLE traits ADD CONSTRAINT injected CHECK sender != 'user:u33'")
	f.assertStoreFails(batch, "injected")

	f.execSQL("ALTER TABLE traits DROP CONSTRAINT injected")
	batch.IsReplay = true
	f.storeBatch(batch)
	f.assertRows("SELECT count() FROM traits FINAL", "68000")
	// The changelog keeps every inserted row. Only the last record of the successful insert is repeated.
	f.assertRows("SELECT count() FROM profile_index_changelog", "70000")
	f.assertRows("SELECT count() FROM events", "34")
}

// After a memory limit, the session delivers the records again in smaller batches.
func TestSink_MemoryLimitAsksForSmallerBatches(t *testing.T) {
	f := newFixture(t)
	withLargeProperties := func(e *event.Event) { e.Properties = `{"text":"` + strings.Repeat("x", 8000) + `"}` }
	var records []string
	for i := range 4000 {
		records = append(records, encodeEvent(fmt.Sprint(i), 0, withLargeProperties))
	}
	// An earlier attempt has stored some of the events, as on one shard of a cluster.
	f.storeRecords(records[:10]...)
	f.sink.db = f.db.WithMaxQueryMemory(48 << 20)
	err := f.sink.Store(t.Context(), f.newBatch(records...))
	assert.Equal(t, "is ErrBatchTooLarge", errors.Is(err, kafka.ErrBatchTooLarge), true)

	for chunk := range slices.Chunk(records, 1000) {
		f.storeRecords(chunk...)
	}
	f.assertRows("SELECT count(), uniqExact(message_id) FROM events", "4000 4000")
}

func TestSink_TimeoutAsksForSmallerBatches(t *testing.T) {
	f := newFixture(t)
	batch := f.newBatch(encodeEvent("a", 0))
	// The deletion log is fresh for this batch, so the timeout occurs after the batch is decoded.
	f.sink.deletionFilter.refreshedAt = batch.CommitTimestamp
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	assert.Equal(t, "is ErrStoreTimeout", errors.Is(f.sink.Store(ctx, batch), kafka.ErrStoreTimeout), true)
}

func TestSink_WaitForInsertsOutlastsDeadlineAndRunningInsert(t *testing.T) {
	f := newFixture(t)
	batch := f.newBatch()
	batch.InsertToken = rand.Text()
	assertStillWaiting := func(description string) {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(500*time.Millisecond, cancel)
		err := f.sink.WaitForInserts(ctx, batch)
		assert.Equal(t, description, err != nil && ctx.Err() != nil, true)
	}
	assertStillWaiting("waits before the deadline")

	// The insert stays open until its only block is released.
	started, released := make(chan struct{}), make(chan struct{})
	toColumns := func(block []string) []clickhouse.Column {
		if block != nil {
			close(started)
			<-released
		}
		return []clickhouse.Column{{Name: "message_id", Values: block}}
	}
	result := make(chan error, 1)
	token := formatAttemptToken(batch.InsertToken, 1)
	go func() { result <- clickhouse.InsertRows(t.Context(), f.db, "events", token, []string{"a"}, toColumns) }()
	<-started
	batch.Deadline = noon
	assertStillWaiting("waits for a running insert")

	close(released)
	assert.NoError(t, f.sink.WaitForInserts(t.Context(), batch))
	f.assertRows(selectMessageIDs, "a")
	assert.NoError(t, <-result)
}

// An upgrade clears the detail of a stored refusal. That must not make its record in Kafka count as new.
func TestSink_RereadRefusalWithClearedDetailIsStoredOnce(t *testing.T) {
	f := newFixture(t)
	for _, detail := range []string{"", "quotes a rejected value"} {
		asRefusal := func(e *event.Event) { e.ConvertToRefusal(event.Refusal{Reason: "schema", Detail: detail}, "") }
		f.storeRecords(encodeEvent("a", 0, asRefusal))
	}
	f.assertRows("SELECT count(), max(length(detail)) FROM refusals", "1 0")
}
