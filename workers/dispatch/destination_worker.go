package dispatch

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
)

const (
	// audienceTTL is the maximum time from checking that a person is in the Destination's audience to starting the
	// attempt. A Destination's audience is the condition that a person must satisfy to get a message.
	audienceTTL = 2 * time.Second
	// attemptTimeout limits one delivery attempt.
	attemptTimeout = 15 * time.Second
	// drainTimeout limits each stage of a worker's shutdown: the attempts in flight, and the write of their results. A
	// rebalance waits for the shutdown.
	drainTimeout = 3 * time.Second
)

const (
	// expiredError is the error of a message that is older than spec.expireAfter.
	expiredError = "older than expireAfter"
	// inheritedError is the error of a message that was queued before its Destination was created.
	inheritedError = "queued for an earlier Destination of this name"
)

// destinationWorker delivers the messages of one Destination.
type destinationWorker struct {
	*dispatcher
	destination *destination.Destination
	sender      destination.Sender
	breaker     volumeCircuitBreaker
	throttle    *throttle
	results     *resultWriter
	// createdAt is the Destination's creation timestamp.
	createdAt time.Time
	// cursor reads all due messages, and newMessageCursor only the new ones.
	cursor, newMessageCursor outbox.Cursor
	// activeOrigins lists the rules and triggers whose messages may be sent.
	activeOrigins []outbox.Origin
	// slots is a semaphore that limits concurrent attempts, and attempts waits for their goroutines.
	slots    chan struct{}
	attempts sync.WaitGroup
}

func newDestinationWorker(d *dispatcher, spec workerSpec, sender destination.Sender) *destinationWorker {
	target := spec.destination
	w := &destinationWorker{
		dispatcher:       d,
		destination:      target,
		sender:           sender,
		createdAt:        spec.createdAt,
		cursor:           outbox.Cursor{Destination: target.Name},
		newMessageCursor: outbox.Cursor{Destination: target.Name, SkipsRetries: true},
		throttle:         newThrottle(target.SendInterval, d.options.probeInterval),
		results:          newResultWriter(d, target.Name),
		slots:            make(chan struct{}, sender.MaxConcurrency()),
	}
	w.breaker = volumeCircuitBreaker{
		db:          d.db,
		destination: target.Name,
		haltAbove:   target.Spec.HaltAbove,
		capBacklog:  w.capBacklog,
	}
	return w
}

// run delivers messages until ctx is done. It logs the errors of a batch, and tries again. When ctx is done, it lets
// the attempts in flight finish for up to drainTimeout and stores their results, so that the next worker does not
// repeat them. configChanged wakes the worker while it is idle.
func (w *destinationWorker) run(ctx context.Context, configChanged <-chan struct{}) {
	name := w.destination.Name
	attemptCtx, cancelAttempts := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelAttempts()
	flushAndStop := w.results.start(ctx)
	defer flushAndStop()
	defer haltedGauge.DeleteLabelValues(name)
	loop := "batches/" + name
	defer w.storeErrors.recordResult(loop, nil)

	for w.throttle.waitUntilReady(ctx) {
		rowCount := w.poller.rowCount.Load()
		hasMore, err := w.processBatch(ctx, attemptCtx)
		if errors.Is(err, errHalted) || ctx.Err() != nil {
			w.storeErrors.recordResult(loop, nil)
		} else {
			w.storeErrors.recordResult(loop, err)
		}
		switch {
		case err != nil:
			timespan.Sleep(ctx, w.options.storeRetryDelay)
		case !hasMore:
			w.poller.waitUntilDue(ctx, name, rowCount, configChanged)
		}
	}

	timeout := time.AfterFunc(drainTimeout, cancelAttempts)
	defer timeout.Stop()
	w.attempts.Wait()
}

// processMessage records a final state for a message that must not be sent, and otherwise starts an attempt. If the
// attempt cannot start before startCtx is done, the message stays in the queue.
func (w *destinationWorker) processMessage(
	startCtx, attemptCtx context.Context, delivery outbox.Delivery, message destination.OutboundMessage,
) {
	skipAttempt := func(state outbox.State, reason string) {
		delivery.State = state
		delivery.Error = reason
		w.results.addResult(delivery)
	}
	if time.Since(delivery.ExpiryStart) >= w.destination.ExpireAfter {
		skipAttempt(outbox.Dead, formatExpiredError(delivery.Error))
		return
	}
	// A user's retry sets ExpiryStart to the time of the retry, so such a message is then sent.
	if timespan.Later(delivery.QueuedAt, delivery.ExpiryStart).Before(w.createdAt) {
		skipAttempt(outbox.Dead, inheritedError)
		return
	}
	if message.ExclusionReason != "" {
		skipAttempt(outbox.Excluded, message.ExclusionReason)
		return
	}
	body, err := w.sender.Compose(message)
	if err != nil {
		skipAttempt(outbox.Dead, err.Error())
		return
	}
	if w.destination.Spec.DryRun {
		skipAttempt(outbox.DryRun, "")
		return
	}

	if !w.acquireSlot(startCtx) {
		return
	}
	w.results.markInFlight(delivery)
	w.attempts.Go(func() {
		defer w.releaseSlot()
		w.attemptDelivery(attemptCtx, delivery, message, body)
	})
}

// formatExpiredError returns expiredError followed by lastError, the error of the last attempt, if there is one. A
// message that a user retried can expire again, and does not get the prefix twice.
func formatExpiredError(lastError string) string {
	lastError = strings.TrimPrefix(lastError, expiredError+": ")
	if lastError == "" {
		return expiredError
	}
	return expiredError + ": " + lastError
}

// acquireSlot waits for a free slot and then for the throttle. It returns false, and holds no slot, if ctx is done
// first.
func (w *destinationWorker) acquireSlot(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case w.slots <- struct{}{}:
	}
	if !w.throttle.acquire(ctx) {
		w.releaseSlot()
		return false
	}
	return true
}

func (w *destinationWorker) releaseSlot() { <-w.slots }

// attemptDelivery sends body once, and passes the result to the throttle and to the result writer. After a retryable
// failure, the result is due again after a backoff. An attempt that fails after attemptCtx is done has no result.
func (w *destinationWorker) attemptDelivery(
	attemptCtx context.Context, delivery outbox.Delivery, message destination.OutboundMessage, body []byte,
) {
	ctx, cancel := context.WithTimeout(attemptCtx, attemptTimeout)
	defer cancel()
	start := time.Now()
	err := w.sender.Send(ctx, message, body)
	if err != nil && attemptCtx.Err() != nil {
		// The shutdown interrupted the attempt. It is not counted, and the next worker repeats it.
		return
	}
	attemptDuration.WithLabelValues(w.destination.Name).Observe(time.Since(start).Seconds())

	sendErr, isRejection := errors.AsType[*destination.SendError](err)
	if !isRejection {
		sendErr = &destination.SendError{}
	}
	delivery.AttemptCount++
	switch {
	case err == nil:
		delivery.State = outbox.Delivered
		delivery.Error = ""
	case sendErr.Permanent:
		delivery.State = outbox.Dead
		delivery.Error = err.Error()
	default:
		delivery.Error = err.Error()
		// The message is due no later than its expiry, so that it becomes dead on time.
		delay := max(computeBackoff(w.options.initialBackoff, delivery.AttemptCount), sendErr.RetryAfter)
		untilExpiry := time.Until(delivery.ExpiryStart.Add(w.destination.ExpireAfter))
		delivery.DueAt = time.Now().Add(min(delay, untilExpiry))
	}
	w.throttle.recordResult(delivery.State == outbox.Pending && !sendErr.MessageSpecific, sendErr.RetryAfter)
	w.results.addResult(delivery)
}
