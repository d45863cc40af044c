package window

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/internal/storage/promoted"
)

// row is a decoded event or refusal (a message that was rejected as invalid), with its position in Kafka.
type row struct {
	event.Event
	// fingerprint is not set for a refusal.
	fingerprint event.Fingerprint
	partition   uint8
	offset      int64
}

// sink stores the batches of one assignment of Kafka partitions in ClickHouse. It implements kafka.Sink.
type sink struct {
	db             *clickhouse.DB
	clock          serverClock
	deletionFilter deletionFilter
	deduplicator   *deduplicator
	identityWriter *identityWriter
	promotedFields promoted.Cache
	// linksInserted signals that a batch had new links. Signals that are not received yet are coalesced.
	linksInserted chan struct{}
}

// newSink returns a sink for partitions. Its background work stops when ctx is canceled.
func newSink(
	ctx context.Context, db *clickhouse.DB, log *deletionlog.Cache, partitions []int, deduplicationPeriod time.Duration,
) *sink {
	return &sink{
		db:             db,
		deletionFilter: deletionFilter{log: log},
		deduplicator:   newDeduplicator(ctx, db, partitions, deduplicationPeriod),
		identityWriter: newIdentityWriter(db),
		linksInserted:  make(chan struct{}, 1),
	}
}

// Store implements kafka.Sink: it drops the deleted and duplicate events of batch, and inserts its refusals, identity
// links, traits and events. It inserts the events last: a replay drops stored events as duplicates, so their links and
// traits must be stored by then.
func (s *sink) Store(ctx context.Context, batch kafka.Batch) error {
	events, refusals, err := s.decodeUndeleted(ctx, batch)
	if err != nil {
		return fmt.Errorf("applying the deletion log: %w", err)
	}
	err = s.storeRows(ctx, batch, events, refusals)
	if clickhouse.IsMemoryLimitError(err) {
		// The statement has ended, and every event is in the deduplicator's filters, so other batches can take its rows.
		return fmt.Errorf("%w: %w", kafka.ErrBatchTooLarge, err)
	}
	if clickhouse.IsTimeoutError(err) {
		return fmt.Errorf("%w: %w", kafka.ErrStoreTimeout, err)
	}
	return err
}

// storeRows drops the duplicates among events, and inserts the refusals, links, traits and events of batch, in that
// order.
func (s *sink) storeRows(ctx context.Context, batch kafka.Batch, events, refusals []row) error {
	events, err := s.deduplicator.removeDuplicates(ctx, events, batch.IsReplay)
	if err != nil {
		return fmt.Errorf("removing duplicates: %w", err)
	}
	events, excessRefusals := refuseExcessTraits(events)
	if err := s.insertRefusals(ctx, batch, append(refusals, excessRefusals...)); err != nil {
		return err
	}
	linkCount, err := s.identityWriter.insertLinksAndTraits(ctx, batch, events)
	if err != nil {
		return err
	}
	if linkCount > 0 {
		defer s.signalLinksInserted()
	}
	// A split, from `footfall split`, only carries a link. It is not stored as an event.
	events = slices.DeleteFunc(events, func(r row) bool { return r.Type == identity.TypeSplit })
	return s.insertEvents(ctx, batch, events)
}

// signalLinksInserted wakes the identity resolver, if this worker runs it. It never blocks.
func (s *sink) signalLinksInserted() {
	select {
	case s.linksInserted <- struct{}{}:
	default:
	}
}

// decodeUndeleted returns the events and the refusals of batch that no removal (an erasure, an import undo or an
// expiry) covers. It first refreshes the deletion log if that is due, and clears the link cache if the log has changed.
func (s *sink) decodeUndeleted(ctx context.Context, batch kafka.Batch) (events, refusals []row, err error) {
	logChanged, err := s.deletionFilter.refreshIfDue(ctx, batch.CommitTimestamp)
	if err != nil {
		return nil, nil, err
	}
	if logChanged {
		// An erased person may return with a link that was deleted, but is still cached.
		s.identityWriter.clearLinkCache()
	}
	events, refusals = decodeBatch(batch)
	events, err = s.deletionFilter.removeDeleted(ctx, events)
	if err != nil {
		return nil, nil, err
	}
	refusals, err = s.deletionFilter.removeDeleted(ctx, refusals)
	if err != nil {
		return nil, nil, err
	}
	return events, refusals, nil
}

// decodeBatch decodes the records of batch. If part of a record cannot be decoded, the rest of that record becomes one
// refusal, so that no record can block the worker.
func decodeBatch(batch kafka.Batch) (events, refusals []row) {
	events = make([]row, 0, countEvents(batch))
	for _, record := range batch.Records {
		for encoded := record.Value; encoded != ""; {
			r := row{partition: uint8(record.Partition), offset: record.Offset}
			rest, err := r.Decode(encoded)
			if err != nil {
				r.Event = event.Event{ReceivedAt: batch.CommitTimestamp}
				detail := fmt.Sprintf("partition %d, offset %d: %v", record.Partition, record.Offset, err)
				r.ConvertToRefusal(event.Refusal{Reason: reasonUnreadable, Detail: detail}, strconv.Quote(encoded))
			}
			encoded = rest
			if r.Refusal.Reason != "" {
				refusals = append(refusals, r)
				continue
			}
			r.fingerprint = r.Fingerprint()
			events = append(events, r)
		}
	}
	return events, refusals
}

// countEvents returns the number of events and refusals in batch. Decoding twice costs less than growing the slice of
// rows, which are large and can number half a million.
func countEvents(batch kafka.Batch) int {
	count := 0
	var e event.Event
	for _, record := range batch.Records {
		for encoded := record.Value; encoded != ""; count++ {
			// After an error the rest is empty, which ends the loop.
			encoded, _ = e.Decode(encoded)
		}
	}
	return count
}
