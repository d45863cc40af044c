package dispatch

import (
	"context"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/storage/isolate"
)

const (
	// messagesPerSlot times the number of slots (concurrent attempts that the sender allows) is the maximum batch size.
	// A batch costs ClickHouse about the same whatever its size.
	messagesPerSlot = 16
	// maxInFlightBatches limits the in-flight messages, in batches of the maximum size. While results cannot be stored,
	// each further message is one more that may be sent twice.
	maxInFlightBatches = 4
	// maxInFlightBytes is the size of the in-flight payloads at which no further batch is read.
	maxInFlightBytes = 8 << 20
	// profileTimeout limits loading the profiles of one batch, or of one part of it.
	profileTimeout = 20 * time.Second
)

// setAsideError is the error of a message whose person's data exceeds a limit of the worker.
const setAsideError = "the person's data is too large to load; see `footfall tail --refused`"

// processBatch reads one batch of due messages and starts their attempts, which run under attemptCtx and may outlive
// the call. It reports whether more messages may be due. It returns errHalted if the Destination is halted. If too many
// messages are in flight, it only sleeps for pollInterval and returns true.
func (w *destinationWorker) processBatch(ctx, attemptCtx context.Context) (hasMore bool, err error) {
	maxBatchSize := messagesPerSlot * cap(w.slots)
	inFlightCount, inFlightBytes := w.results.measureInFlight()
	if inFlightCount >= maxInFlightBatches*maxBatchSize || inFlightBytes >= maxInFlightBytes {
		timespan.Sleep(ctx, w.options.pollInterval)
		return true, nil
	}
	// Read no more messages than the rate limit can start within audienceTTL. Without a rate limit SendInterval is 0,
	// and max prevents a division by zero.
	batchSize := min(maxBatchSize, 1+int(audienceTTL/max(1, w.destination.SendInterval)))
	batch, hasMore, err := w.readAdmittedBatch(ctx, batchSize)
	if err != nil {
		return false, err
	}
	return hasMore, w.startBatch(ctx, attemptCtx, batch)
}

// readAdmittedBatch reads a batch of due messages, and returns those that may be sent. It stores the state of the
// others, which are capped (they exceed spec.cap) or held (their rule or trigger is inactive). It halts the Destination
// if spec.haltAbove is exceeded, and returns errHalted until a user releases it.
func (w *destinationWorker) readAdmittedBatch(
	ctx context.Context, batchSize int,
) (batch []outbox.Delivery, hasMore bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := w.breaker.checkReleased(ctx); err != nil {
		return nil, false, err
	}
	// The queue of a restored database may hold messages for people who have since been erased.
	if err := w.deletionLog.CheckRestore(ctx); err != nil {
		return nil, false, err
	}
	if err := w.updateActiveOrigins(ctx); err != nil {
		return nil, false, err
	}
	batch, hasMore, err = w.readNewMessagesFirst(ctx, batchSize)
	if err != nil {
		return nil, false, err
	}
	batch, err = w.capBatch(ctx, batch, hasMore)
	if err != nil {
		return nil, false, err
	}
	if err := w.breaker.admitBatchOrHalt(ctx, batch, hasMore); err != nil {
		return nil, false, err
	}
	batch, err = w.holdInactive(ctx, batch)
	return batch, hasMore, err
}

// readNewMessagesFirst returns due messages that are not in flight: first the new ones, and then the retries. It
// returns retries only if it also returns every new message. Each group has at most batchSize messages.
func (w *destinationWorker) readNewMessagesFirst(
	ctx context.Context, batchSize int,
) (batch []outbox.Delivery, hasMore bool, err error) {
	inFlightIDs := w.results.listInFlightIDs()
	batch, hasMore, err = w.cursor.ListDueAndRepair(ctx, w.db, batchSize, inFlightIDs)
	if err != nil {
		return nil, false, err
	}
	var newMessages, retries []outbox.Delivery
	for _, delivery := range batch {
		if delivery.IsNew {
			newMessages = append(newMessages, delivery)
		} else {
			retries = append(retries, delivery)
		}
	}
	if !hasMore || len(retries) == 0 {
		return append(newMessages, retries...), hasMore, nil
	}

	// New messages may be queued behind these retries.
	newMessages, hasMoreNew, err := w.newMessageCursor.ListDueAndRepair(ctx, w.db, batchSize, inFlightIDs)
	if err != nil {
		return nil, false, err
	}
	if hasMoreNew {
		return newMessages, true, nil
	}
	// A retry whose message was enqueued again is in both lists.
	isRetry := func(delivery outbox.Delivery) bool { return !delivery.IsNew }
	return append(slices.DeleteFunc(newMessages, isRetry), retries...), true, nil
}

// capBatch caps the messages of batch that exceed spec.cap, and returns the others. If it caps any and hasMore is true,
// it also caps the backlog, so that other people's messages do not wait behind the excess.
func (w *destinationWorker) capBatch(
	ctx context.Context, batch []outbox.Delivery, hasMore bool,
) ([]outbox.Delivery, error) {
	messageCount := len(batch)
	batch, err := w.newCapEnforcer().Enforce(ctx, batch)
	if err != nil || len(batch) == messageCount {
		return batch, err
	}
	w.countCapped(messageCount - len(batch))
	if !hasMore {
		return batch, nil
	}
	_, err = w.capBacklog(ctx, time.Now())
	return batch, err
}

// capBacklog caps the excess among the messages that were queued up to until, and returns its size.
func (w *destinationWorker) capBacklog(ctx context.Context, until time.Time) (cappedCount int, err error) {
	cappedCount, err = w.newCapEnforcer().EnforceOnBacklog(ctx, until)
	w.countCapped(cappedCount)
	return cappedCount, err
}

func (w *destinationWorker) countCapped(cappedCount int) {
	resultCounter.WithLabelValues(w.destination.Name, string(outbox.Capped)).Add(float64(cappedCount))
}

// newCapEnforcer returns an enforcer of spec.cap that also counts the new messages in flight.
func (w *destinationWorker) newCapEnforcer() *outbox.CapEnforcer {
	isUncounted := func(delivery outbox.Delivery) bool { return !delivery.IsNew || delivery.State == outbox.Excluded }
	return &outbox.CapEnforcer{
		DB:            w.db,
		Destination:   w.destination.Name,
		Cap:           w.destination.Cap,
		CountsDryRuns: w.destination.Spec.DryRun,
		Unstored:      slices.DeleteFunc(w.results.listInFlight(), isUncounted),
	}
}

// startBatch loads the data of the people in batch, and processes their messages. If that data exceeds a limit, it
// does so for fewer people at a time. The messages of a person whose own data exceeds a limit become dead.
func (w *destinationWorker) startBatch(ctx, attemptCtx context.Context, batch []outbox.Delivery) error {
	var people []string
	isListed := map[string]bool{}
	for _, delivery := range batch {
		if !isListed[delivery.Person] {
			isListed[delivery.Person] = true
			people = append(people, delivery.Person)
		}
	}
	// Process sets deliveries and messages for the Commit that follows it.
	var deliveries []outbox.Delivery
	var messages []destination.OutboundMessage
	runner := isolate.Runner[string]{
		DB:      w.db,
		Stage:   stage.Dispatch,
		Timeout: profileTimeout,
		Process: func(loadCtx context.Context, people []string) (err error) {
			deliveries = filterByPeople(batch, people)
			messages, err = w.destination.PrepareMessages(loadCtx, w.loader, w.config.Load(), deliveries)
			return err
		},
		Commit: func(ctx context.Context) error {
			w.startMessages(ctx, attemptCtx, deliveries, messages)
			return nil
		},
		Describe: func(person string) isolate.Subject { return isolate.Subject{Sender: person} },
		CheckBaseline: func(loadCtx context.Context) error {
			_, err := w.destination.PrepareMessages(loadCtx, w.loader, w.config.Load(), make([]outbox.Delivery, 1))
			return err
		},
	}
	result, err := runner.Run(ctx, people)
	for _, delivery := range filterByPeople(batch, result.SetAside) {
		delivery.State = outbox.Dead
		delivery.Error = setAsideError
		w.results.addResult(delivery)
	}
	return err
}

// filterByPeople returns the deliveries of batch whose Person is in people, in the order of batch.
func filterByPeople(batch []outbox.Delivery, people []string) []outbox.Delivery {
	sortedPeople := slices.Sorted(slices.Values(people))
	return slices.DeleteFunc(slices.Clone(batch), func(delivery outbox.Delivery) bool {
		_, isIncluded := slices.BinarySearch(sortedPeople, delivery.Person)
		return !isIncluded
	})
}

// startMessages processes each delivery with the message at the same index, for at most audienceTTL. The others stay in
// the queue.
func (w *destinationWorker) startMessages(
	ctx, attemptCtx context.Context, deliveries []outbox.Delivery, messages []destination.OutboundMessage,
) {
	startCtx, cancel := context.WithTimeout(ctx, audienceTTL)
	defer cancel()
	for i := 0; i < len(deliveries) && startCtx.Err() == nil; i++ {
		w.processMessage(startCtx, attemptCtx, deliveries[i], messages[i])
	}
}
