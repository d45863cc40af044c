package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// flushThreshold is the number of in-flight messages at which results are written without waiting for maxFlushDelay.
const flushThreshold = 100

// resultWriter tracks the in-flight messages of one Destination, and writes their results to the outbox in batches. A
// message is in flight from the start of its attempt until its result is stored. It is safe for concurrent use.
type resultWriter struct {
	db          *clickhouse.DB
	deletionLog *deletionlog.Cache
	options     options
	storeErrors *storeErrors
	destination string

	mu sync.Mutex
	// inFlight holds the in-flight messages by id.
	inFlight map[string]outbox.Delivery
	// results holds the results that are not stored yet, oldest first.
	results []outbox.Delivery
}

func newResultWriter(d *dispatcher, destination string) *resultWriter {
	return &resultWriter{
		db:          d.db,
		deletionLog: d.deletionLog,
		options:     d.options,
		storeErrors: d.storeErrors,
		destination: destination,
		inFlight:    map[string]outbox.Delivery{},
	}
}

// listInFlight returns the in-flight messages.
func (w *resultWriter) listInFlight() []outbox.Delivery {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Values(w.inFlight))
}

// listInFlightIDs returns the ids of the in-flight messages.
func (w *resultWriter) listInFlightIDs() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.inFlight))
}

// measureInFlight returns the number of in-flight messages, and the total size of their payloads.
func (w *resultWriter) measureInFlight() (messageCount, payloadBytes int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, delivery := range w.inFlight {
		payloadBytes += len(delivery.Payload)
	}
	return len(w.inFlight), payloadBytes
}

// markInFlight records that an attempt has started for delivery.
func (w *resultWriter) markInFlight(delivery outbox.Delivery) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight[delivery.ID] = delivery
}

// addResult buffers the new state of a message, whether or not an attempt was made, and counts it in resultCounter. The
// message is in flight until that state is stored.
func (w *resultWriter) addResult(result outbox.Delivery) {
	resultCounter.WithLabelValues(result.Destination, string(result.State)).Inc()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.inFlight[result.ID] = result
	w.results = append(w.results, result)
}

// start writes results in the background, even after ctx is done, until flushAndStop is called. flushAndStop writes the
// remaining results, for at most drainTimeout.
func (w *resultWriter) start(ctx context.Context) (flushAndStop func()) {
	writeCtx, cancelWrites := context.WithCancel(context.WithoutCancel(ctx))
	loopCtx, stopLoop := context.WithCancel(writeCtx)
	var loop sync.WaitGroup
	loop.Go(func() { w.runFlushLoop(loopCtx, writeCtx) })
	return func() {
		defer cancelWrites()
		timeout := time.AfterFunc(drainTimeout, cancelWrites)
		defer timeout.Stop()
		stopLoop()
		loop.Wait()
	}
}

// runFlushLoop flushes periodically until loopCtx is done, and then once more. The inserts use writeCtx. A failed flush
// is only logged: the next one includes its results, and if the last one fails they are lost.
func (w *resultWriter) runFlushLoop(loopCtx, writeCtx context.Context) {
	loop := "results/" + w.destination
	defer w.storeErrors.recordResult(loop, nil)
	for {
		w.waitForBatch(loopCtx)
		isLastFlush := loopCtx.Err() != nil
		err := w.flushResults(writeCtx)
		w.storeErrors.recordResult(loop, err)
		if err != nil {
			timespan.Sleep(loopCtx, w.options.storeRetryDelay)
		}
		if isLastFlush {
			return
		}
	}
}

// waitForBatch returns when flushThreshold messages or maxInFlightBytes are in flight, maxFlushDelay has passed, or ctx
// is done.
func (w *resultWriter) waitForBatch(ctx context.Context) {
	isFull := func(context.Context) (bool, error) {
		messageCount, payloadBytes := w.measureInFlight()
		return messageCount >= flushThreshold || payloadBytes >= maxInFlightBytes, nil
	}
	// The only possible errors are the timeout and the cancellation of ctx, and a flush follows both.
	_ = wait.PollUntilContextTimeout(ctx, w.options.flushCheckInterval, w.options.maxFlushDelay, false, isFull)
}

// flushResults stores the buffered results. If it fails, they stay buffered and in flight.
func (w *resultWriter) flushResults(ctx context.Context) error {
	w.mu.Lock()
	batch := slices.Clone(w.results)
	w.mu.Unlock()
	if err := w.storeResults(ctx, batch); err != nil {
		return err
	}

	w.mu.Lock()
	defer w.mu.Unlock()
	for _, result := range batch {
		delete(w.inFlight, result.ID)
	}
	w.results = slices.Delete(w.results, 0, len(batch))
	return nil
}

// storeResults writes batch to the outbox, and may modify its elements.
func (w *resultWriter) storeResults(ctx context.Context, batch []outbox.Delivery) error {
	if len(batch) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := w.redactErased(ctx, batch); err != nil {
		return err
	}
	return outbox.RecordResults(ctx, w.db, batch)
}

// redactErased removes the person and the payload from each result in batch whose person was erased after the message
// was queued, so that storing the result does not restore erased data. Unless it was delivered, such a message becomes
// Dropped. batch must not be empty.
func (w *resultWriter) redactErased(ctx context.Context, batch []outbox.Delivery) error {
	if _, err := w.deletionLog.Refresh(ctx); err != nil {
		return err
	}
	people := make([]string, len(batch))
	earliestQueuedAt := batch[0].QueuedAt
	for i, result := range batch {
		people[i] = result.Person
		earliestQueuedAt = timespan.Earlier(earliestQueuedAt, result.QueuedAt)
	}
	erasures, err := w.deletionLog.FindErasures(ctx, people, earliestQueuedAt)
	if err != nil {
		return err
	}
	for i := range batch {
		result := &batch[i]
		if !erasures[result.Person].CoversUntil.After(result.QueuedAt) {
			continue
		}
		result.Person = ""
		result.Payload = "{}"
		if result.State != outbox.Delivered {
			result.State = outbox.Dropped
			result.Error = "the person was erased"
		}
	}
	return nil
}
