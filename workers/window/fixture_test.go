//go:build integration

package window

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// fixture is a sink on an empty database, with a deduplication period of one hour. It passes the sink batches from
// partition 0, as a Kafka session would.
type fixture struct {
	t          *testing.T
	db         *clickhouse.DB
	sink       *sink
	nextOffset int64
}

// newFixture returns a fixture with a new database. It also makes the test parallel.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newSerialFixture(t)
}

// newSerialFixture is newFixture without the call of t.Parallel, for a test's second database.
func newSerialFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{t: t, db: clickhousetest.Open(t, time.UTC)}
	f.restartSink()
	return f
}

// restartSink replaces the sink with one that has empty caches, as in a new worker.
func (f *fixture) restartSink() {
	f.t.Helper()
	f.sink = newSink(f.t.Context(), f.db, deletionlog.NewCache(f.db), []int{0}, time.Hour)
	assert.NoError(f.t, f.sink.SyncClock(f.t.Context()))
}

// newBatch returns the next batch, with one Kafka record for each value, and advances nextOffset.
func (f *fixture) newBatch(values ...string) kafka.Batch {
	now := f.sink.Now()
	batch := kafka.Batch{InsertToken: fmt.Sprint(f.nextOffset), CommitTimestamp: now, Deadline: now.Add(time.Minute)}
	for _, value := range values {
		batch.Records = append(batch.Records, kafka.Record{Offset: f.nextOffset, Value: value})
		f.nextOffset++
	}
	return batch
}

func (f *fixture) storeBatch(batch kafka.Batch) {
	f.t.Helper()
	assert.NoError(f.t, f.sink.Store(f.t.Context(), batch))
}

// assertStoreFails checks that storing batch fails with an error that contains expected.
func (f *fixture) assertStoreFails(batch kafka.Batch, expected string) {
	f.t.Helper()
	assert.Contains(f.t, f.sink.Store(f.t.Context(), batch), expected)
}

func (f *fixture) execSQL(sql string) {
	f.t.Helper()
	assert.NoError(f.t, f.db.NewQuery().Exec(f.t.Context(), sql))
}

// storeRecords stores values as one batch.
func (f *fixture) storeRecords(values ...string) {
	f.t.Helper()
	f.storeBatch(f.newBatch(values...))
}

// assertRows checks the rows that sql returns. Each element of expected is one row, with a space between its columns.
func (f *fixture) assertRows(sql string, expected ...string) {
	f.t.Helper()
	formatted := "SELECT concatWithSeparator(' ', *) FROM (" + sql + ")"
	actual, err := clickhouse.ScanColumn[string](f.t.Context(), f.db.NewQuery(), formatted)
	assert.NoError(f.t, err)
	assert.DeepEqual(f.t, strings.TrimSpace(sql), actual, expected)
}

// encodeEvent returns an encoded track event from user:ann. Its Timestamp and ReceivedAt are noon plus afterNoon. Each
// option can modify the event before it is encoded.
func encodeEvent(messageID string, afterNoon time.Duration, options ...func(*event.Event)) string {
	e := event.Event{
		Timestamp:  noon.Add(afterNoon),
		ReceivedAt: noon.Add(afterNoon),
		MessageID:  messageID,
		Source:     "web",
		Type:       "track",
		Name:       "Paid",
		Sender:     "user:ann",
	}
	for _, option := range options {
		option(&e)
	}
	return string(e.AppendEncoded(nil))
}

// fromBob and asPageView are options for encodeEvent.
func fromBob(e *event.Event)    { e.Sender = "user:bob" }
func asPageView(e *event.Event) { e.Type = "page" }

// withTimestamp returns an option for encodeEvent that sets Timestamp.
func withTimestamp(timestamp time.Time) func(*event.Event) {
	return func(e *event.Event) { e.Timestamp = timestamp }
}
