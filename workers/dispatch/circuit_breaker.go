package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// errHalted means that the Destination must send nothing until a user releases it.
var errHalted = errors.New("the destination is halted")

// volumeCircuitBreaker halts a Destination when more than spec.haltAbove messages have been queued for it within one
// hour. It counts queued and not sent messages, so that an accidental burst is stopped before any of it is sent.
type volumeCircuitBreaker struct {
	db          *clickhouse.DB
	destination string
	haltAbove   int64
	// capBacklog caps the excess over spec.cap among the messages that were queued up to until, and returns its size.
	capBacklog func(ctx context.Context, until time.Time) (cappedCount int, err error)
	// isKnownReleased is true if the Destination is known not to be halted. It can be cached, because only this breaker
	// halts the Destination while its worker runs.
	isKnownReleased bool
	// remainingCapacity is how many more new messages can be admitted before haltAbove might be exceeded. Until it is
	// used up, no exact count is needed.
	remainingCapacity int64
	// countedAt is the start time of the last exact count.
	countedAt time.Time
}

// checkReleased returns errHalted if the Destination is halted, which lasts until a user releases it. It also updates
// haltedGauge.
func (b *volumeCircuitBreaker) checkReleased(ctx context.Context) error {
	if b.isKnownReleased {
		return nil
	}
	haltCount, err := outbox.GetHourlyCountAtHalt(ctx, b.db, b.destination)
	if err != nil {
		return err
	}
	if haltCount != 0 {
		haltedGauge.WithLabelValues(b.destination).Set(1)
		return errHalted
	}
	haltedGauge.WithLabelValues(b.destination).Set(0)
	b.isKnownReleased = true
	return nil
}

// admitBatchOrHalt halts the Destination and returns errHalted if batch, or the backlog behind it, exceeds haltAbove.
// hasMore is true if there may be such a backlog. Only new messages count, and not those that are being retried.
func (b *volumeCircuitBreaker) admitBatchOrHalt(ctx context.Context, batch []outbox.Delivery, hasMore bool) error {
	newMessages := slices.DeleteFunc(slices.Clone(batch), func(d outbox.Delivery) bool { return !d.IsNew })
	if len(newMessages) == 0 {
		return nil
	}
	b.remainingCapacity -= int64(len(newMessages))
	if b.remainingCapacity >= 0 {
		if !hasMore {
			return nil
		}
		// An exact count reads the whole backlog. It is unnecessary if everything that was queued since the last one is
		// within the capacity. storeTimeout is added for the inserts that were in flight during that count.
		recentCount, err := outbox.CountRecentlyQueued(ctx, b.db, b.destination, time.Since(b.countedAt)+storeTimeout)
		if err != nil {
			return err
		}
		if recentCount <= b.remainingCapacity {
			return nil
		}
	}
	return b.haltIfOverLimit(ctx, newMessages[0].QueuedAt)
}

// haltIfOverLimit counts the messages in the busiest hour that ends at or after since, and updates remainingCapacity.
// If the count exceeds haltAbove, it records a halt and returns errHalted.
func (b *volumeCircuitBreaker) haltIfOverLimit(ctx context.Context, since time.Time) error {
	startedAt := time.Now()
	hourlyCount, err := b.countUncapped(ctx, since)
	if err != nil {
		return err
	}
	b.countedAt = startedAt
	b.remainingCapacity = b.haltAbove - hourlyCount
	if b.remainingCapacity >= 0 {
		return nil
	}
	b.isKnownReleased = false
	slog.Warn("halting the destination: spec.haltAbove is exceeded",
		"destination", b.destination, "messages", hourlyCount)
	if err := outbox.RecordHalt(ctx, b.db, b.destination, hourlyCount); err != nil {
		return err
	}
	return errHalted
}

// countUncapped returns the number of messages in the busiest hour that ends at or after since. If that exceeds
// haltAbove, it caps the backlog and counts again, because the excess over spec.cap must not halt the Destination.
func (b *volumeCircuitBreaker) countUncapped(ctx context.Context, since time.Time) (int64, error) {
	// The fixed bound ends the loop even while further messages are queued.
	until, err := b.db.Now(ctx)
	if err != nil {
		return 0, err
	}
	for {
		hourlyCount, err := outbox.ReadMaxHourlyCount(ctx, b.db, b.destination, since, until)
		if err != nil || hourlyCount <= b.haltAbove {
			return hourlyCount, err
		}
		cappedCount, err := b.capBacklog(ctx, until)
		if err != nil || cappedCount == 0 {
			return hourlyCount, err
		}
	}
}
