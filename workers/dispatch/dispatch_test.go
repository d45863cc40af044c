//go:build integration

package dispatch

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestDispatcher_Delivery runs the scenarios below in parallel on one database, each with a Destination of its own.
func TestDispatcher_Delivery(t *testing.T) {
	t.Parallel()
	runScenarios(t, map[string]func(*testing.T, *fixture){
		"DuplicateIDs":            testDuplicateIDs,
		"Backoff":                 testBackoff,
		"RetryAfter":              testRetryAfter,
		"DeadLetters":             testDeadLetters,
		"Expiry":                  testExpiry,
		"RateLimit":               testRateLimit,
		"HaltOnSmallBatches":      testHaltOnSmallBatches,
		"HaltBeforeSecondBurst":   testHaltBeforeSecondBurst,
		"HaltCountsSlidingHour":   testHaltCountsSlidingHour,
		"DryRunAndSuspend":        testDryRunAndSuspend,
		"SlowReceiverIsIsolated":  testSlowReceiverIsIsolated,
		"RebalanceRepeatsNothing": testRebalanceRepeatsNothing,
		"CrashBetweenInserts":     testCrashBetweenInserts,
		"RestoredDatabase":        testRestoredDatabase,
		"HaltByRestore":           testHaltByRestore,
		"CursorPosition":          testCursorPosition,
	})
}

// A message that is enqueued again is delivered once, and counts once towards haltAbove.
func testDuplicateIDs(t *testing.T, f *fixture) {
	f.enqueue("m", 600)
	f.enqueue("m", 600)
	f.applyConfig("haltAbove: 601")
	f.waitForStates(stateCounts{outbox.Delivered: 600})
	f.waitUntilQueueEmpty()

	// After a merge, only delivery_state knows of the delivered messages.
	assert.NoError(t, f.db.NewQuery().Exec(t.Context(), "OPTIMIZE TABLE delivery_queue FINAL"))
	f.enqueue("m", 601)
	f.waitForStates(stateCounts{outbox.Delivered: 601})
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests", f.countRequests(), 601)
}

// A cursor returns unprocessed messages again, and finds an entry that was inserted behind it once it has rewound.
func testCursorPosition(t *testing.T, f *fixture) {
	cursor := outbox.Cursor{Destination: f.name}
	// readBatch returns the ids of the next three due messages, and marks the first deliveredCount as delivered.
	readBatch := func(deliveredCount int) (ids string) {
		due, _, err := cursor.ListDueAndRepair(t.Context(), f.db, 3, nil)
		assert.NoError(t, err)
		for i := range due {
			ids += due[i].ID
			due[i].State = outbox.Delivered
		}
		assert.NoError(t, outbox.RecordResults(t.Context(), f.db, due[:deliveredCount]))
		return ids
	}
	f.enqueue("m", 5)
	f.enqueue("a", 2)
	assert.Equal(t, "first batch", readBatch(1), "m0m1m2")
	f.execSQL("INSERT INTO delivery_queue (destination, id, queued_at) SELECT %s, 'late', now64(6) - INTERVAL 1 MINUTE")
	assert.Equal(t, "unprocessed messages and the next", readBatch(3), "m1m2m3")
	assert.Equal(t, "lower ids that are due later", readBatch(3), "m4a0a1")
	assert.Equal(t, "end of the backlog", readBatch(0), "")
	assert.Equal(t, "entry behind the cursor, after the rewind", readBatch(1), "late")
}

// A failed message is sent again with the same body, after a delay that doubles each time.
func testBackoff(t *testing.T, f *fixture) {
	errorWasRead := make(chan struct{})
	f.receiver.SetHandler(func(w http.ResponseWriter, _ stack.WebhookRequest) {
		if f.countRequests() < 3 {
			// Enqueueing the message again must not shorten its backoff.
			f.enqueue("m", 1)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		select {
		case <-errorWasRead:
		case <-t.Context().Done():
		}
	})
	f.applyConfig("")
	f.enqueue("m", 1)
	f.waitForLastError("the receiver answered 502 Bad Gateway")
	close(errorWasRead)
	assert.Equal(t, "last error after delivery", f.waitForStates(stateCounts{outbox.Delivered: 1}), "")

	requests := f.receiver.Requests()
	for i, minDelay := range []time.Duration{testOptions.initialBackoff, 2 * testOptions.initialBackoff} {
		delay := requests[i+1].ReceivedAt.Sub(requests[i].ReceivedAt)
		assert.AtLeast(t, fmt.Sprint("delay before attempt ", i+2), delay, minDelay)
		assert.Equal(t, "body", string(requests[i+1].Body), string(requests[0].Body))
	}
	f.waitUntilQueueEmpty()
}

// Retry-After pauses the other messages of the Destination too.
func testRetryAfter(t *testing.T, f *fixture) {
	f.receiver.SetHandler(func(w http.ResponseWriter, _ stack.WebhookRequest) {
		f.receiver.SetHandler(nil)
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	f.applyConfig("")
	f.enqueue("a", 1)
	f.waitForLastError("the receiver answered 429 Too Many Requests")
	f.enqueue("b", 1)
	f.waitForStates(stateCounts{outbox.Delivered: 2})

	requests := f.receiver.Requests()
	delay := requests[1].ReceivedAt.Sub(requests[0].ReceivedAt)
	assert.AtLeast(t, "delay before the second request", delay, 2*time.Second)
}

// A message that the receiver rejects permanently is dead: it is sent again only if a user retries it, and never after
// a user drops it.
func testDeadLetters(t *testing.T, f *fixture) {
	f.respondWith(http.StatusUnprocessableEntity)
	f.applyConfig("")
	f.enqueue("m", 3)
	assert.Contains(t, f.waitForStates(stateCounts{outbox.Dead: 3}), "422")

	f.respondWith(http.StatusOK)
	f.applyChange(f.selectMessages(outbox.Dead, "m0", "x'); DROP TABLE delivery_queue; --").Drop, 1)
	f.enqueue("m", 3)
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests after enqueueing dead messages again", f.countRequests(), 3)

	f.applyChange(f.selectMessages(outbox.Dead).Retry, 2)
	f.waitForStates(stateCounts{outbox.Delivered: 2, outbox.Dropped: 1})
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests after the retry", f.countRequests(), 5)
}

// A message that is older than spec.expireAfter becomes dead, and a user's retry restarts its expiry.
func testExpiry(t *testing.T, f *fixture) {
	f.respondWith(http.StatusServiceUnavailable)
	f.enqueueAt("old", 1, time.Now().Add(-time.Hour))
	f.applyConfig("expireAfter: 5s")
	assert.Equal(t, "last error", f.waitForStates(stateCounts{outbox.Dead: 1}), "older than expireAfter")
	assert.Equal(t, "requests", f.countRequests(), 0)

	// A message that is dated in the future expires relative to the time at which it was queued.
	f.enqueueAt("future", 1, time.Now().Add(time.Hour))
	assert.Equal(t, "last error", f.waitForStates(stateCounts{outbox.Dead: 2}),
		"older than expireAfter: the receiver answered 503 Service Unavailable")

	f.respondWith(http.StatusOK)
	f.applyChange(f.selectMessages(outbox.Dead).Retry, 2)
	f.waitForStates(stateCounts{outbox.Delivered: 2})
}

// spec.rateLimit spaces the requests evenly, with no initial burst.
func testRateLimit(t *testing.T, f *fixture) {
	const sendInterval = time.Second / 10
	f.enqueue("m", 12)
	start := time.Now()
	f.applyConfig("rateLimit: {times: 10, per: 1s}")
	for i, request := range f.receiver.WaitForMessages(12) {
		elapsed := request.ReceivedAt.Sub(start)
		assert.AtLeast(t, fmt.Sprint("time of request ", i+1), elapsed, time.Duration(i)*sendInterval)
	}
}

// Small batches add up towards spec.haltAbove, and a halted Destination sends nothing until it is released.
func testHaltOnSmallBatches(t *testing.T, f *fixture) {
	f.applyConfig("haltAbove: 5")
	f.enqueue("a", 3)
	f.waitForStates(stateCounts{outbox.Delivered: 3})
	f.enqueue("b", 2)
	f.waitForStates(stateCounts{outbox.Delivered: 5})
	f.enqueue("c", 1)
	f.waitForHalt(6)

	// Neither a new worker nor a higher limit ends a halt.
	f.stopDispatcher()
	f.applyConfig("haltAbove: 100")
	f.enqueue("d", 4)
	assert.Equal(t, "result of a new worker's batch", f.processOneBatch(), errHalted)
	assert.Equal(t, "requests while halted", f.countRequests(), 5)

	f.applyConfig("haltAbove: 7")
	f.startDispatcher()
	f.applyChange(outbox.Selection{Destination: f.name, State: outbox.Pending, Cause: "d"}.Drop, 4)
	f.waitForStates(stateCounts{outbox.Delivered: 5, outbox.Dropped: 4, outbox.Pending: 1})

	// The count starts again from 0 at a release.
	assert.NoError(t, outbox.ReleaseHalt(t.Context(), f.db, f.name))
	f.enqueue("e", 7)
	f.waitForStates(stateCounts{outbox.Delivered: 13, outbox.Dropped: 4})
	f.enqueue("f", 1)
	f.waitForHalt(8)
	assert.Equal(t, "requests", f.countRequests(), 13)
}

// No message of a burst is processed if the burst as a whole exceeds the limit, even though its first batch does not.
func testHaltBeforeSecondBurst(_ *testing.T, f *fixture) {
	f.applyConfig("haltAbove: 3000\ndryRun: true")
	f.enqueue("a", 1200)
	f.waitForStates(stateCounts{outbox.DryRun: 1200})
	f.enqueue("b", 2000)
	f.waitForHalt(3200)
	f.waitForStates(stateCounts{outbox.DryRun: 1200, outbox.Pending: 2000})
}

// spec.haltAbove limits the messages that were queued within any one hour, and not the size of the backlog.
func testHaltCountsSlidingHour(_ *testing.T, f *fixture) {
	// enqueueBacklog inserts 10 messages, of which the latest was queued three hours ago.
	enqueueBacklog := func(idPrefix string, minutesApart int) {
		f.execSQL(`
			INSERT INTO delivery_queue (destination, id, at, queued_at)
			SELECT %s, concat('%s', number), now(), now() - toIntervalMinute(180 + number * %d) FROM numbers(10)`,
			idPrefix, minutesApart)
	}
	enqueueBacklog("steady", 20)
	f.applyConfig("haltAbove: 3")
	f.waitForStates(stateCounts{outbox.Delivered: 10})

	// A burst counts even if no worker ran for hours after it.
	enqueueBacklog("burst", 0)
	f.waitForHalt(13)
}

// Neither spec.dryRun nor spec.suspend sends anything. A dry run consumes its messages, and a suspension keeps them
// pending until it ends.
func testDryRunAndSuspend(t *testing.T, f *fixture) {
	f.applyConfig("dryRun: true")
	f.enqueue("dry", 2)
	f.waitForStates(stateCounts{outbox.DryRun: 2})

	// The control Destination is applied together with the suspension. Its first delivery proves that the dispatcher
	// has applied that config, and its second that the dispatcher has polled the queue after "suspended0" was added.
	control := f.newSibling("control")
	f.applyConfig("suspend: true", control)
	control.enqueue("before", 1)
	control.waitForStates(stateCounts{outbox.Delivered: 1})
	f.enqueue("suspended", 1)
	control.enqueue("after", 1)
	control.waitForStates(stateCounts{outbox.Delivered: 2})
	// Stopping flushes any result that a worker may have.
	f.stopDispatcher()
	assert.DeepEqual(t, "states while suspended", f.readStats().Counts,
		stateCounts{outbox.DryRun: 2, outbox.Pending: 1})
	assert.Equal(t, "requests while suspended", f.countRequests(), 0)

	f.startDispatcher()
	f.applyConfig("")
	f.waitForStates(stateCounts{outbox.DryRun: 2, outbox.Delivered: 1})
	assert.Equal(t, "requests", f.countRequests(), 1)
}

// A receiver that does not respond delays no message of another Destination.
func testSlowReceiverIsIsolated(t *testing.T, f *fixture) {
	const webhookConcurrency = 32
	slow := f.newSibling("slow")
	unblock := make(chan struct{})
	slow.receiver.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) { <-unblock })
	slow.enqueue("m", 100)
	f.applyConfig("", slow)
	slow.receiver.WaitForMessages(webhookConcurrency)

	f.enqueue("m", 100)
	f.waitForStates(stateCounts{outbox.Delivered: 100})
	assert.Equal(t, "requests to the blocked receiver", slow.countRequests(), webhookConcurrency)
	close(unblock)
	slow.waitForStates(stateCounts{outbox.Delivered: 100})
}

// A graceful restart of the dispatcher, as at a consumer group rebalance, sends no message twice.
func testRebalanceRepeatsNothing(t *testing.T, f *fixture) {
	// The latency keeps attempts in flight at each restart.
	f.receiver.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) { time.Sleep(100 * time.Millisecond) })
	f.enqueue("m", 300)
	f.applyConfig("")
	for _, requestCount := range []int{1, 100} {
		assert.WaitUntilEqual(t, requestCount, func() int { return min(f.countRequests(), requestCount) })
		f.stopDispatcher()
		f.startDispatcher()
	}
	f.waitForStates(stateCounts{outbox.Delivered: 300})
	assert.Equal(t, "requests", f.countRequests(), 300)
}

// The test sets up the tables as if a worker had been killed after it stored results and before it cancelled their
// queue entries. The next worker must send the pending message, and must not repeat the delivered one.
func testCrashBetweenInserts(t *testing.T, f *fixture) {
	f.enqueue("m", 2)
	f.execSQL(`
		INSERT INTO delivery_state (destination, id, person, at, queued_at, aged_from, due_at, tries, state)
		SELECT destination, id, person, at, queued_at, queued_at, now64(6) + 1, 1, if(id = 'm0', 'delivered', 'pending')
		FROM delivery_queue WHERE destination = %s`)
	f.applyConfig("")
	f.waitForStates(stateCounts{outbox.Delivered: 2})
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests", f.countRequests(), 1)
	assert.Equal(t, "message id", f.receiver.Requests()[0].ID, "m1")
}
