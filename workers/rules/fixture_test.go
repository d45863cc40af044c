//go:build integration

package rules

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/test/kafkatest"
)

// testSink replaces the window worker, which stores the topic's events in ClickHouse. It is a kafka.Sink that inserts
// events without deduplication or identity resolution.
type testSink struct {
	db *clickhouse.DB
	// beforeInsert, once it is set, is called for each event before its batch is inserted. A test blocks in it to
	// simulate a lagging window worker.
	beforeInsert atomic.Pointer[func(event.Event)]
}

func (s *testSink) Store(ctx context.Context, batch kafka.Batch) error {
	var events []event.Event
	for _, record := range batch.Records {
		for remaining := record.Value; remaining != ""; {
			var e event.Event
			var err error
			remaining, err = e.Decode(remaining)
			if err != nil {
				return err
			}
			if hook := s.beforeInsert.Load(); hook != nil {
				(*hook)(e)
			}
			events = append(events, e)
		}
	}
	return s.db.Insert(ctx, "events", batch.InsertToken,
		clickhouse.NewColumn("sender", events, func(e *event.Event) string { return e.Sender }),
		clickhouse.NewColumn("message_id", events, func(e *event.Event) string { return e.MessageID }),
		clickhouse.NewColumn("fingerprint", events, func(e *event.Event) uuid.UUID { return e.Fingerprint() }),
		clickhouse.NewColumn("source", events, func(e *event.Event) string { return e.Source }),
		clickhouse.NewColumn("type", events, func(e *event.Event) string { return e.Type }),
		clickhouse.NewColumn("event", events, func(e *event.Event) string { return e.Name }),
		clickhouse.NewColumn("properties", events, func(e *event.Event) string { return e.Properties }),
		clickhouse.NewColumn("timestamp", events, func(e *event.Event) time.Time { return e.Timestamp }),
		clickhouse.NewColumn("received_at", events, func(e *event.Event) time.Time { return e.ReceivedAt }),
		clickhouse.NewColumn("stored_at", events, func(*event.Event) time.Time { return batch.CommitTimestamp }))
}

func (*testSink) SyncClock(context.Context) error { return nil }

func (*testSink) EstimateCost(kafka.Record) int { return 0 }

func (*testSink) Now() time.Time { return time.Now() }

func (*testSink) NextOffset(context.Context, int, int64) (int64, error) { return 0, nil }

func (*testSink) StoreID(context.Context) (uint32, error) { return 1, nil }

func (*testSink) WaitForInserts(context.Context, kafka.Batch) error { return nil }

func (*testSink) HasReachedOffset(context.Context, int, int64, time.Time) (bool, error) {
	return true, nil
}

// fixture is a rules worker with one rule, named "rule", on its own database and in-process Kafka broker. The test
// drives the session one batch at a time, so it knows when the worker has seen everything.
type fixture struct {
	t       *testing.T
	worker  *worker
	sink    *testSink
	session *session
	// stopSession discards the session without a final checkpoint, as a killed process does.
	stopSession context.CancelFunc
}

// newFixture configures a worker with the rule in specYAML, which took effect an hour ago. It starts a consumer that
// stores the topic's events, and a session.
func newFixture(t *testing.T, specYAML string) *fixture {
	t.Helper()
	db := clickhousetest.Open(t, time.UTC)
	topic := kafka.NewClient(kafka.Config{Brokers: []string{kafkatest.Start(t)}, Prefix: "test", Partitions: 1})
	t.Cleanup(topic.Close)
	assert.NoError(t, topic.CreateTopic(t.Context(), 1, time.Hour))

	f := &fixture{t: t, worker: newWorker(db, topic, time.UTC), sink: &testSink{db: db}}
	t.Cleanup(f.worker.producer.Close)
	var consumer sync.WaitGroup
	consumer.Go(func() {
		if err := topic.Consume(t.Context(), func(context.Context, []int) kafka.Sink { return f.sink }); err != nil {
			t.Errorf("consuming the topic: %v", err)
		}
	})
	t.Cleanup(consumer.Wait)

	entry := configstore.Entry[v1alpha1.CEPRuleSpec]{Name: "rule", Since: time.Now().Add(-time.Hour)}
	entry.Spec.AfterMatch = v1alpha1.SkipPastLastEvent
	entry.Spec.RunOn = v1alpha1.OnServer
	assert.NoError(t, yaml.UnmarshalStrict([]byte(specYAML), &entry.Spec))
	rule, err := cep.Compile(entry, nil, time.UTC)
	assert.NoError(t, err)
	entry.Revision = rule.Revision
	f.worker.config.Store(&configstore.Config{Rules: []configstore.Entry[v1alpha1.CEPRuleSpec]{entry}})
	f.restartSession()
	return f
}

// restartSession replaces the session, if there is one, by one that restores its state from ClickHouse.
func (f *fixture) restartSession() {
	f.t.Helper()
	if f.stopSession != nil {
		f.stopSession()
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	f.stopSession = cancel
	var err error
	f.session, err = f.worker.startSession(ctx, stream.NewFullShard(1))
	assert.NoError(f.t, err)
}

// sendEvents writes one event to the topic for each name, in order, dated now. sender is the id under which they are
// sent, such as user:1. Every event has the properties {"sku":"tea"}.
func (f *fixture) sendEvents(sender string, names ...string) {
	f.t.Helper()
	f.sendEventsAt(time.Now(), sender, names...)
}

// sendEventsAt writes one event to the topic for each name, in order, with the given timestamp.
func (f *fixture) sendEventsAt(timestamp time.Time, sender string, names ...string) {
	f.t.Helper()
	batch := f.worker.producer.NewBatch()
	for _, name := range names {
		e := event.Event{
			Timestamp:  timestamp,
			ReceivedAt: f.worker.receiveClock.Reserve(time.Now(), 1),
			MessageID:  rand.Text(),
			Source:     "web",
			Type:       "track",
			Name:       name,
			Sender:     sender,
			Properties: `{"sku":"tea"}`,
		}
		batch.Add(sender, e.AppendEncoded)
	}
	assert.NoError(f.t, f.worker.producer.Write(f.t.Context(), batch))
}

// processUntil processes batches until isDone returns true.
func (f *fixture) processUntil(isDone func() bool) {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), assert.DefaultTimeout)
	defer cancel()
	for !isDone() {
		assert.NoError(f.t, f.session.processBatch(ctx))
	}
}

// catchUp processes batches until the session has acted on every event that was sent before the call.
func (f *fixture) catchUp() {
	f.t.Helper()
	now := time.Now()
	f.processUntil(func() bool { return f.session.cursor.IngestWatermark.After(now) })
}

// queryStrings returns the single String column that statement selects.
func (f *fixture) queryStrings(statement string) []string {
	f.t.Helper()
	values, err := clickhouse.ScanColumn[string](f.t.Context(), f.worker.db.NewQuery(), statement)
	assert.NoError(f.t, err)
	return values
}

// assertFirings checks the recorded firings, each as "person outcome", in order of time. A firing is the record of one
// match of a rule.
func (f *fixture) assertFirings(expected ...string) {
	f.t.Helper()
	actual := f.queryStrings("SELECT concat(person, ' ', outcome) FROM firings FINAL ORDER BY at, person")
	assert.DeepEqual(f.t, "firings", actual, expected)
}

// assertMessages checks the distinct messages in the outbox, each as "destination person payload", in order of time.
func (f *fixture) assertMessages(expected ...string) {
	f.t.Helper()
	actual := f.queryStrings(`
		SELECT any(concat(destination, ' ', person, ' ', payload)) AS message FROM delivery_queue
		GROUP BY destination, id ORDER BY min(at), message`)
	assert.DeepEqual(f.t, "messages", actual, expected)
}
