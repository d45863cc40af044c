// Package purge executes the removals (erasures of people, undos of imports, and expiries of old data) that package
// deletionlog records, with mutations on the tables that package inventory lists. It runs in one of the window workers,
// which store events: the one that owns Kafka partition 0. Every step is idempotent, so a removal that is interrupted
// starts again from the beginning.
package purge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	defaultPollInterval = time.Second
	// retentionCheckInterval is how often a Runner reads the retention.
	retentionCheckInterval = 5 * time.Second
	// retryDelay is the time between two attempts at a removal, and the pause after any other error.
	retryDelay = 10 * time.Second
)

// errRemovalFailed wraps the error of an open removal that waits for its next attempt.
var errRemovalFailed = errors.New("a removal failed")

// Runner executes the open removals, and opens an expiry whenever the retention cutoff moves. A Project has one
// Runner at a time.
type Runner struct {
	DB *clickhouse.DB
	// Zone is the Project's time zone, in which the retention counts days.
	Zone *time.Location
	// Log is the process's cache of the removals. If it is nil, Run creates one.
	Log *deletionlog.Cache
	// PollInterval is how often Run looks for open removals. The default is one second.
	PollInterval time.Duration
	// WaitForBarrier waits until no window worker can store an event that an open removal covers, and until the
	// identity links that they have stored are resolved.
	WaitForBarrier func(context.Context) error
	// ResolverLock pauses the identity resolver, which must not read a person who is partly erased.
	ResolverLock sync.Locker

	// retries holds the open removals that have failed.
	retries retrySchedule
	// handledCutoff is the latest retention cutoff for which an expiry was opened or found unnecessary.
	handledCutoff time.Time
	// retentionReadAt is when the retention was last read.
	retentionReadAt time.Time
}

// Run executes removals until ctx ends, and reports its errors as those of stage.Deletion.
func (r *Runner) Run(ctx context.Context) {
	if r.Log == nil {
		r.Log = deletionlog.NewCache(r.DB)
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		err := r.runOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		stage.RecordResult(stage.Deletion, err)
		// A failed removal has its own retry time, and must not delay the others.
		if err != nil && !errors.Is(err, errRemovalFailed) {
			slog.Warn("cannot remove data; trying again", "error", err)
			timespan.Sleep(ctx, retryDelay)
		}
	}, cmp.Or(r.PollInterval, defaultPollInterval))
	// The worker that is assigned partition 0 next reports this stage.
	stage.RecordResult(stage.Deletion, nil)
}

// runOnce repeats the removals that a restored database lacks, if there are any. Otherwise it executes the next batch
// of open removals, or opens an expiry if one is due, and then brings the journal up to date. If all that succeeds, it
// still returns errRemovalFailed while any open removal has failed.
func (r *Runner) runOnce(ctx context.Context) error {
	_, err := r.Log.Refresh(ctx)
	if errors.Is(err, deletionlog.ErrRestored) {
		return r.repeatMissingRemovals(ctx)
	}
	if err != nil {
		return err
	}
	if r.retries == nil {
		r.retries = retrySchedule{}
	}
	openRemovals := r.Log.OpenRemovals()
	r.retries.retainOpen(openRemovals)

	var expiryErr error
	if removals := r.retries.selectBatch(openRemovals, time.Now()); len(removals) > 0 {
		r.executeBatch(ctx, removals)
	} else {
		expiryErr = r.openExpiryIfDue(ctx)
	}
	if err := errors.Join(expiryErr, r.Log.SaveToJournal(ctx)); err != nil {
		return err
	}
	if failed := r.retries.findEarliestFailure(); failed != nil {
		return fmt.Errorf("%w: %w", errRemovalFailed, failed.err)
	}
	return nil
}

// executeBatch executes removals. If that fails, it schedules a retry, and records the error in the deletion log.
func (r *Runner) executeBatch(ctx context.Context, removals []deletionlog.Removal) {
	start := time.Now()
	err := removalBatch{Runner: r, removals: removals}.execute(ctx)
	if ctx.Err() != nil {
		return
	}
	logger := slog.With("kind", removals[0].Kind, "removals", len(removals))
	if err == nil {
		r.retries.recordSuccess(removals)
		logger.Info("removed", "took", time.Since(start).Round(time.Millisecond))
		return
	}
	logger.Warn("cannot remove data; trying again", "error", err)
	r.retries.recordFailure(removals, err, time.Now().Add(retryDelay))
	if err.Error() != removals[0].Error {
		// The recorded failure only informs those who wait for the removal.
		_ = deletionlog.RecordFailure(ctx, r.DB, err, removals...)
	}
}
