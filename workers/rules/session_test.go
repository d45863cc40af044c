//go:build integration

package rules

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
)

const purchaseRule = `
steps: [{name: cart, event: Added}, {name: order, event: Ordered}]
within: 1h
outputs: [{destination: crm}]
`

func TestSession_MatchFiresOnce(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
steps: [{name: cart, event: Added}, {name: order, event: Ordered}]
within: 1h
payload: {sku: cart.properties.sku}
outputs: [{destination: crm}, {event: Converted}]`)
	f.sendEvents("user:1", "Added", "Ordered")
	f.sendEvents("user:2", "Ordered", "Added")
	f.catchUp()
	// This event makes the engine search the events of user:1 again.
	f.sendEvents("user:1", "Ordered")
	f.catchUp()

	f.assertFirings("user:1 fired")
	f.assertMessages(`crm user:1 {"sku":"tea"}`)
	// The test sink does not deduplicate, so a second emission would be a second row.
	outputEvents := f.queryStrings(
		"SELECT concat(source, ' ', sender, ' ', properties) FROM events WHERE event = 'Converted'")
	assert.DeepEqual(t, "output events", outputEvents, []string{`ceprule/rule user:1 {"sku":"tea"}`})
}

func TestSession_RestartRestoresMatches(t *testing.T) {
	t.Parallel()
	f := newFixture(t, purchaseRule)
	start := time.Now()
	f.sendEventsAt(start, "user:1", "Added", "Ordered")
	f.sendEvents("user:2", "Added")
	f.catchUp()
	// With a checkpoint after these events, the next session gets them only by loading its state.
	f.session.checkpointedAt = time.Time{}
	assert.NoError(t, f.session.checkpointAndEvict(t.Context()))

	// This late event and the stored order would be a new match, but it overlaps the recorded one.
	f.sendEventsAt(start.Add(-time.Second), "user:1", "Added")
	// This event completes a partial match of the previous session.
	f.sendEvents("user:2", "Ordered")
	// Both must be in the first batch of the new session, before it can find the recorded match by itself.
	_, err := f.worker.topic.WaitUntilStored(t.Context())
	assert.NoError(t, err)
	f.restartSession()
	f.catchUp()

	f.assertFirings("user:1 fired", "user:2 fired")
	f.assertMessages("crm user:1 {}", "crm user:2 {}")
}

func TestSession_RestartResendsRecordedFirings(t *testing.T) {
	t.Parallel()
	f := newFixture(t, purchaseRule)
	// A batch without destinations is recorded and not enqueued, as if the worker had died between the two inserts.
	newFiring := func(idDigit, person string, outcome firing.Outcome) firing.Firing {
		return firing.Firing{
			ID:      strings.Repeat(idDigit, 32),
			Cause:   "ceprule/rule",
			Person:  person,
			At:      time.Now(),
			Outcome: outcome,
			Payload: "{}",
			Detail:  goldenDetail,
		}
	}
	firings := []firing.Firing{newFiring("1", "user:1", firing.Fired), newFiring("2", "user:2", firing.Capped)}
	assert.NoError(t, firing.Publisher{DB: f.worker.db}.Publish(t.Context(), firing.Batch{Firings: firings}))
	f.assertMessages()

	f.restartSession()
	f.assertMessages("crm user:1 {}")
}

// A NotFollowedBy rule does not fire when its window ends by the wall clock. It waits until every event that was
// accepted by then has been read, which is what the ingest watermark measures.
func TestSession_AbsenceWaitsForWatermark(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
steps: [{name: cart, event: Added}, {name: order, event: Ordered, follows: NotFollowedBy}]
within: 1s
grace: 1s
outputs: [{destination: crm}]`)
	f.catchUp()

	// The sink, which stores events, stores the carts and then lags: the order is accepted in time and is not stored.
	var fetchedCartCount atomic.Int32
	lagCtx, resumeStoring := context.WithCancel(t.Context())
	defer resumeStoring()
	f.sink.beforeInsert.Store(new(func(e event.Event) {
		if e.Name == "Ordered" {
			<-lagCtx.Done()
		} else {
			fetchedCartCount.Add(1)
		}
	}))
	// The carts are dated ahead, which leaves time to send the order in a later batch.
	addedAt := time.Now().Add(time.Second)
	graceEnd := addedAt.Add(2 * time.Second)
	f.sendEventsAt(addedAt, "user:1", "Added")
	f.sendEventsAt(addedAt, "user:2", "Added")
	assert.WaitUntilEqual(t, 2, fetchedCartCount.Load)
	f.sendEventsAt(addedAt.Add(time.Millisecond), "user:1", "Ordered")

	// By the wall clock both windows end, and the session processes a whole batch after that.
	f.processUntil(func() bool { return f.session.engine.BufferCount() == 2 && time.Now().After(graceEnd) })
	assert.NoError(t, f.session.processBatch(t.Context()))
	f.assertFirings()

	resumeStoring()
	f.catchUp()
	f.assertFirings("user:2 fired")
	f.assertMessages("crm user:2 {}")
}

func TestSession_CapHoldsAcrossRestartAndLogin(t *testing.T) {
	t.Parallel()
	f := newFixture(t, purchaseRule+"cap: {times: 1, per: 1d}")
	start := time.Now().Add(-10 * time.Second)
	f.sendEventsAt(start, "anonymous:a", "Added", "Ordered")
	f.sendEventsAt(start.Add(time.Second), "anonymous:a", "Added", "Ordered")
	f.sendEventsAt(start.Add(2*time.Second), "user:2", "Added", "Ordered")
	f.sendEventsAt(start.Add(3*time.Second), "anonymous:a", "Added")
	f.catchUp()
	f.assertFirings("anonymous:a fired", "anonymous:a capped", "user:2 fired")

	// The visitor logs in, and completes the last partial match under the user id.
	assert.NoError(t, f.worker.db.NewQuery().Exec(t.Context(), `
		INSERT INTO identities (id, person, ids, resolved_to)
		VALUES ('user:1', 'user:1', ['user:1', 'anonymous:a'], now64(6)), ('anonymous:a', 'user:1', [], now64(6))`))
	f.restartSession()
	f.sendEvents("user:1", "Ordered")
	f.catchUp()

	f.assertFirings("anonymous:a fired", "anonymous:a capped", "user:2 fired", "user:1 capped")
	f.assertMessages("crm anonymous:a {}", "crm user:2 {}")
}
