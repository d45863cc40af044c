package window

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
)

// barrierPollInterval is how often waitForDeletionBarrier reads the stored watermark, the commit timestamp up to which
// every batch is stored.
const barrierPollInterval = 100 * time.Millisecond

// deletionFilter drops the rows that a removal covers: an erasure, an import undo or an expiry.
type deletionFilter struct {
	// log is shared with the purge runner, which also refreshes it.
	log *deletionlog.Cache
	// refreshedAt is the commit timestamp of the batch for which this filter last refreshed log.
	refreshedAt time.Time
	// seenVersion is the version of log at the previous batch.
	seenVersion uint64
}

// refreshIfDue refreshes the log for the batch with commitTimestamp, and reports whether the log has changed since the
// previous batch. It reads the log once per deletionlog.MaxPropagationDelay. While a removal is open (its purge has not
// finished), it reads it for every batch, so that the first event after the removal closes is stored.
func (f *deletionFilter) refreshIfDue(ctx context.Context, commitTimestamp time.Time) (changed bool, err error) {
	isDue := commitTimestamp.Sub(f.refreshedAt) >= deletionlog.MaxPropagationDelay
	if isDue || len(f.log.OpenRemovals()) > 0 {
		// Refresh's own result would miss a change that the purge runner loaded first.
		if _, err := f.log.Refresh(ctx); err != nil {
			return false, err
		}
		f.refreshedAt = commitTimestamp
	}
	version := f.log.Version()
	changed = version != f.seenVersion
	f.seenVersion = version
	return changed, nil
}

// removeDeleted returns the rows that no removal covers, and counts the others in droppedByRemoval.
func (f *deletionFilter) removeDeleted(ctx context.Context, rows []row) ([]row, error) {
	getEvent := func(r *row) *event.Event { return &r.Event }
	kept, droppedByKind, err := deletionlog.FilterDeleted(ctx, f.log, rows, getEvent)
	for kind, count := range droppedByKind {
		droppedByRemoval.WithLabelValues(string(kind)).Add(float64(count))
	}
	return kept, err
}

// waitForDeletionBarrier waits until every batch that is still to be stored, by any worker, will be filtered by the
// deletion log as it is now, and the identity links of all earlier batches are resolved. A purge can then find
// everything that it must delete.
func (w *worker) waitForDeletionBarrier(ctx context.Context) error {
	start, err := w.db.Now(ctx)
	if err != nil {
		return err
	}
	var watermark time.Time
	err = wait.PollUntilContextCancel(ctx, barrierPollInterval, false, func(ctx context.Context) (bool, error) {
		watermark, err = w.kafkaClient.GetStoredWatermark(ctx)
		if err != nil {
			return false, err
		}
		return watermark.Sub(start) >= deletionlog.MaxPropagationDelay, nil
	})
	if err != nil {
		return err
	}
	return identity.WaitUntilResolved(ctx, w.db, watermark)
}
