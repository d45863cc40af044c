package dispatch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// queuePoller wakes the idle destination workers that have a due message. It polls the queue's row count, which is
// nearly free, and when that changes it runs one query for all of them.
type queuePoller struct {
	db          *clickhouse.DB
	options     options
	storeErrors *storeErrors
	// rowCount is the queue's row count at the last poll.
	rowCount atomic.Uint64

	mu sync.Mutex
	// waiters is keyed by Destination name.
	waiters map[string]*waiter
}

// waiter is an idle destination worker.
type waiter struct {
	wakeup chan struct{}
	// The Destination had no due message at checkedAt, when the queue had rowCount rows.
	rowCount  uint64
	checkedAt time.Time
}

func newQueuePoller(db *clickhouse.DB, options options, storeErrors *storeErrors) *queuePoller {
	return &queuePoller{db: db, options: options, storeErrors: storeErrors, waiters: map[string]*waiter{}}
}

// waitUntilDue blocks until destination has a due message, interrupt receives a value, or ctx is done. rowCount must be
// the value of p.rowCount from before the caller last read the queue, so that a message that was enqueued during that
// read is noticed.
func (p *queuePoller) waitUntilDue(
	ctx context.Context, destination string, rowCount uint64, interrupt <-chan struct{},
) {
	wakeup := make(chan struct{}, 1)
	p.mu.Lock()
	p.waiters[destination] = &waiter{wakeup: wakeup, rowCount: rowCount, checkedAt: time.Now()}
	p.mu.Unlock()

	select {
	case <-ctx.Done():
	case <-wakeup:
	case <-interrupt:
	}

	p.mu.Lock()
	delete(p.waiters, destination)
	p.mu.Unlock()
}

// run polls the queue until ctx is done. It logs each error, and tries again after storeRetryDelay.
func (p *queuePoller) run(ctx context.Context) {
	const loop = "poller"
	defer p.storeErrors.recordResult(loop, nil)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := p.wakeDueWaiters(ctx)
		p.storeErrors.recordResult(loop, err)
		if err != nil {
			timespan.Sleep(ctx, p.options.storeRetryDelay)
		}
	}, p.options.pollInterval)
}

// wakeDueWaiters wakes each waiter that has a due message. It checks a waiter only if the queue's row count has changed
// or rescanInterval has passed since its last check.
func (p *queuePoller) wakeDueWaiters(ctx context.Context) error {
	p.mu.Lock()
	waiters := maps.Clone(p.waiters)
	p.mu.Unlock()
	if len(waiters) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	rowCount, err := outbox.CountQueueRows(ctx, p.db)
	if err != nil {
		return err
	}
	p.rowCount.Store(rowCount)

	maps.DeleteFunc(waiters, func(_ string, w *waiter) bool {
		return w.rowCount == rowCount && time.Since(w.checkedAt) < p.options.rescanInterval
	})
	if len(waiters) == 0 {
		return nil
	}
	for _, w := range waiters {
		w.rowCount = rowCount
		w.checkedAt = time.Now()
	}
	dueDestinations, err := outbox.ListDueDestinations(ctx, p.db, slices.Collect(maps.Keys(waiters)))
	if err != nil {
		return err
	}
	for _, destination := range dueDestinations {
		notifyWithoutBlocking(waiters[destination].wakeup)
	}
	return nil
}
