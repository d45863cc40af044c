//go:build integration

package dispatch

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/test/stack"
)

// testOptions are short, so that no test waits long for a poll, a flush or a backoff.
var testOptions = options{
	pollInterval:       20 * time.Millisecond,
	rescanInterval:     100 * time.Millisecond,
	storeRetryDelay:    100 * time.Millisecond,
	flushCheckInterval: 20 * time.Millisecond,
	maxFlushDelay:      60 * time.Millisecond,
	initialBackoff:     300 * time.Millisecond,
	probeInterval:      100 * time.Millisecond,
}

// stateCounts is the number of a Destination's messages in each state.
type stateCounts = map[outbox.State]int64

// fixture is a webhook Destination, its receiver, and a dispatcher that can serve it. Fixtures can share a database,
// because each Destination is named after its test.
type fixture struct {
	t          *testing.T
	db         *clickhouse.DB
	name       string
	receiver   *stack.WebhookReceiver
	dispatcher *dispatcher
	// messageType is the type of the messages that the fixture enqueues. The default needs no rule or trigger.
	messageType string
	// causesYAML holds the rules and segments that applyConfig adds to the configuration.
	causesYAML string
	// createdAt is the Destination's creation timestamp.
	createdAt time.Time
	// stopDispatcher returns when all destination workers have stopped. It is nil until startDispatcher is called.
	stopDispatcher func()
}

// newFixture returns a fixture whose receiver is running. The dispatcher starts at the first call of applyConfig.
func newFixture(t *testing.T, db *clickhouse.DB) *fixture {
	return &fixture{
		t:           t,
		db:          db,
		name:        t.Name(),
		receiver:    stack.NewWebhookReceiver(t),
		dispatcher:  newDispatcher(db, nil, time.UTC, testOptions),
		messageType: outbox.SegmentSent,
	}
}

// runScenarios runs each scenario as a parallel subtest with its own fixture. The fixtures share one database.
func runScenarios(t *testing.T, scenarioByName map[string]func(*testing.T, *fixture)) {
	db := clickhousetest.Open(t, time.UTC)
	for name, scenario := range scenarioByName {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, newFixture(t, db))
		})
	}
}

// newSibling returns a fixture for another Destination of the same test. Pass it to f.applyConfig to have it served.
func (f *fixture) newSibling(suffix string) *fixture {
	sibling := newFixture(f.t, f.db)
	sibling.name += "/" + suffix
	return sibling
}

// newEntry returns the Destination's configuration entry: a webhook to f.receiver with the defaults, overridden by the
// fields in specYAML.
func (f *fixture) newEntry(specYAML string) configstore.Entry[v1alpha1.DestinationSpec] {
	webhook := &v1alpha1.Webhook{URL: f.receiver.URL}
	spec := v1alpha1.DestinationSpec{Webhook: webhook, HaltAbove: 10000, ExpireAfter: "24h"}
	assert.NoError(f.t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return configstore.Entry[v1alpha1.DestinationSpec]{Name: f.name, CreatedAt: f.createdAt, Spec: spec}
}

// applyConfig replaces the dispatcher's configuration, as the operator does. The new one has the Destination with the
// fields in specYAML, and siblings with their defaults. The first call also starts the dispatcher.
func (f *fixture) applyConfig(specYAML string, siblings ...*fixture) {
	project := v1alpha1.ProjectSpec{Dispatch: v1alpha1.Dispatch{AllowPrivate: []string{"127.0.0.1"}}}
	config := &configstore.Config{Projects: []configstore.Entry[v1alpha1.ProjectSpec]{{Spec: project}}}
	assert.NoError(f.t, yaml.UnmarshalStrict([]byte(f.causesYAML), config))
	config.Destinations = append(config.Destinations, f.newEntry(specYAML))
	for _, sibling := range siblings {
		config.Destinations = append(config.Destinations, sibling.newEntry(""))
	}
	f.dispatcher.setConfig(config)
	if f.stopDispatcher == nil {
		f.startDispatcher()
	}
}

// acceptAll is an isAssigned function that assigns every Destination to the dispatcher.
func acceptAll(string) bool { return true }

// startDispatcher runs the dispatcher in the background, until f.stopDispatcher is called or the test ends.
func (f *fixture) startDispatcher() {
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { f.dispatcher.runWorkers(ctx, acceptAll) })
	f.stopDispatcher = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(f.stopDispatcher)
}

// processOneBatch runs one iteration of a new destination worker for the applied spec, and waits for its attempts.
// The dispatcher must be stopped.
func (f *fixture) processOneBatch() error {
	spec := f.dispatcher.listWorkerSpecs(acceptAll)[f.name]
	sender, err := spec.destination.NewSender(destination.SenderOptions{EgressPolicy: spec.egressPolicy})
	assert.NoError(f.t, err)
	defer sender.Close()
	worker := newDestinationWorker(f.dispatcher, spec, sender)
	_, err = worker.processBatch(f.t.Context(), f.t.Context())
	worker.attempts.Wait()
	return err
}

// respondWith makes the receiver respond to every request with status.
func (f *fixture) respondWith(status int) {
	f.receiver.SetHandler(func(w http.ResponseWriter, _ stack.WebhookRequest) { w.WriteHeader(status) })
}

func (f *fixture) countRequests() int { return len(f.receiver.Requests()) }

// enqueue enqueues count messages whose cause is idPrefix and whose ids are idPrefix followed by an index.
func (f *fixture) enqueue(idPrefix string, count int) {
	f.t.Helper()
	f.enqueueAt(idPrefix, count, time.Now())
}

// enqueueAt enqueues count messages that have the timestamp at, each about a different person.
func (f *fixture) enqueueAt(idPrefix string, count int, at time.Time) {
	f.t.Helper()
	assert.NoError(f.t, outbox.Enqueue(f.t.Context(), f.db, f.newMessages(idPrefix, count, at)))
}

// enqueueFor enqueues count messages that are all about person.
func (f *fixture) enqueueFor(person, idPrefix string, count int) {
	f.t.Helper()
	messages := f.newMessages(idPrefix, count, time.Now())
	for i := range messages {
		messages[i].Person = person
	}
	assert.NoError(f.t, outbox.Enqueue(f.t.Context(), f.db, messages))
}

// newMessages returns count messages with the timestamp at, each about a different person. Their cause is idPrefix, and
// their ids are idPrefix followed by an index.
func (f *fixture) newMessages(idPrefix string, count int, at time.Time) []outbox.Message {
	messages := make([]outbox.Message, count)
	for i := range messages {
		messages[i] = outbox.Message{
			ID:          fmt.Sprint(idPrefix, i),
			Destination: f.name,
			Type:        f.messageType,
			Cause:       idPrefix,
			Person:      fmt.Sprint("user:", i),
			At:          at,
			Payload:     "{}",
		}
	}
	return messages
}

// setTrait stores a trait of the typed id sender, dated now.
func (f *fixture) setTrait(sender, key, valueJSON string, isTrusted bool) {
	f.t.Helper()
	q := f.db.NewQuery()
	assert.NoError(f.t, q.Exec(f.t.Context(), fmt.Sprintf(`
		INSERT INTO traits (sender, trait, value, trusted, timestamp, received_at)
		SELECT %s, %s, %s, %t, now64(), now64(9)`,
		q.Bind(sender), q.Bind(key), q.Bind(valueJSON), isTrusted)))
}

// linkIDs makes two typed ids one person, whose canonical id is userID.
func (f *fixture) linkIDs(userID, anonymousID string) {
	f.t.Helper()
	q := f.db.NewQuery()
	assert.NoError(f.t, q.Exec(f.t.Context(), fmt.Sprintf(`
		INSERT INTO identities (id, person, ids, resolved_to)
		SELECT arrayJoin([%[1]s, %[2]s]) AS member, %[1]s, if(member = %[1]s, [%[1]s, %[2]s], []), now64(6)`,
		q.Bind(userID), q.Bind(anonymousID))))
}

// execSQL formats and executes an SQL statement. The first verb of format receives the Destination's name as a bound
// parameter, and the other verbs receive args.
func (f *fixture) execSQL(format string, args ...any) {
	f.t.Helper()
	q := f.db.NewQuery()
	assert.NoError(f.t, q.Exec(f.t.Context(), fmt.Sprintf(format, append([]any{q.Bind(f.name)}, args...)...)))
}

func (f *fixture) readStats() outbox.Stats {
	f.t.Helper()
	stats, err := outbox.ReadStats(f.t.Context(), f.db, f.name)
	assert.NoError(f.t, err)
	return stats
}

// waitForStates waits until the Destination's messages have exactly the expected states, and returns its last error.
func (f *fixture) waitForStates(expected stateCounts) (lastError string) {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, fmt.Sprint(expected), func() string {
		stats := f.readStats()
		lastError = stats.LastError
		return fmt.Sprint(stats.Counts)
	})
	return lastError
}

// waitForLastError waits until expected is the last error of the Destination's pending and dead messages.
func (f *fixture) waitForLastError(expected string) {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, expected, func() string { return f.readStats().LastError })
}

// waitUntilQueueEmpty waits until all queue entries of the Destination are cancelled.
func (f *fixture) waitUntilQueueEmpty() {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, 0, func() (entryCount uint64) {
		q := f.db.NewQuery()
		statement := "SELECT count() FROM delivery_queue FINAL WHERE destination = " + q.Bind(f.name)
		assert.NoError(f.t, q.ScanRow(f.t.Context(), statement, &entryCount))
		return entryCount
	})
}

// waitForHalt waits until the Destination is halted with the given hourly count.
func (f *fixture) waitForHalt(expectedCount int64) {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, expectedCount, func() int64 {
		haltCount, err := outbox.GetHourlyCountAtHalt(f.t.Context(), f.db, f.name)
		assert.NoError(f.t, err)
		return haltCount
	})
}

// selectMessages selects the Destination's messages in state, and with one of ids if any are given.
func (f *fixture) selectMessages(state outbox.State, ids ...string) outbox.Selection {
	return outbox.Selection{Destination: f.name, State: state, IDs: ids}
}

// applyChange calls change, the Retry or Drop of a Selection, and checks the number of messages that it changed.
func (f *fixture) applyChange(change func(context.Context, *clickhouse.DB) (int64, error), expectedCount int64) {
	f.t.Helper()
	count, err := change(f.t.Context(), f.db)
	assert.NoError(f.t, err)
	assert.Equal(f.t, "changed messages", count, expectedCount)
}
