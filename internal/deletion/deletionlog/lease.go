package deletionlog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. The purge (package purge)
// deletes its rows and then closes it. A lease makes the purge wait for a process that is copying rows.

const (
	// leaseTTL is how long a lease lasts after its last renewal, and so how long a killed process can delay a removal.
	leaseTTL = time.Minute
	// localLeaseTTL is how long after its last renewal the holder of a lease cancels its work. That must happen before
	// the purge considers the lease expired.
	localLeaseTTL      = leaseTTL - time.Second
	leaseRenewInterval = 10 * time.Second
	leaseWriteTimeout  = 2 * leaseRenewInterval
	// waitPollInterval is how often WaitForLeases and WaitUntilClosed query ClickHouse.
	waitPollInterval = 250 * time.Millisecond
)

var errLeaseExpired = errors.New("stopped because the lease in purge_leases could not be renewed for a minute")

// WithLease calls work under a lease. Any work that copies people from one table to another needs one: no removal
// closes until the lease has ended and the copied rows have been purged too. If the lease cannot be renewed before it
// expires, WithLease cancels the context of work, and returns errLeaseExpired if work then fails. A failure to release
// the lease is only logged.
func WithLease(ctx context.Context, db *clickhouse.DB, work func(context.Context) error) error {
	leaseID := rand.Uint64()
	return runWithLease(ctx, work, func(ctx context.Context, released bool) error {
		ctx, cancel := context.WithTimeout(ctx, leaseWriteTimeout)
		defer cancel()
		return db.Insert(ctx, "purge_leases", "",
			clickhouse.Column{Name: "holder", Values: []uint64{leaseID}},
			clickhouse.Column{Name: "released", Values: []bool{released}})
	})
}

// leaseWriter acquires or renews one lease or, if released is true, ends it.
type leaseWriter func(ctx context.Context, released bool) error

// runWithLease calls work while it holds and renews the lease that writeLease stores. It cancels the context of work if
// the lease cannot be renewed in time.
func runWithLease(ctx context.Context, work func(context.Context) error, writeLease leaseWriter) error {
	leaseCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	expiryTimer := time.AfterFunc(localLeaseTTL, func() { cancel(errLeaseExpired) })
	defer expiryTimer.Stop()
	if err := writeLease(leaseCtx, false); err != nil {
		return err
	}
	go renewLease(leaseCtx, writeLease, expiryTimer)

	workErr := work(leaseCtx)
	if workErr != nil && errors.Is(context.Cause(leaseCtx), errLeaseExpired) {
		return errLeaseExpired
	}
	if err := writeLease(context.WithoutCancel(ctx), true); err != nil {
		slog.Warn("cannot release a lease; it will expire", "error", err)
	}
	return workErr
}

// renewLease calls writeLease every leaseRenewInterval until ctx ends, and restarts expiryTimer after each success. It
// ignores a failure, after which expiryTimer keeps running.
func renewLease(ctx context.Context, writeLease leaseWriter, expiryTimer *time.Timer) {
	// The poll ends only when ctx does, so its error is always that of ctx.
	_ = wait.PollUntilContextCancel(ctx, leaseRenewInterval, false, func(ctx context.Context) (bool, error) {
		// The server may have dated the renewal as early as this.
		start := time.Now()
		if err := writeLease(ctx, false); err == nil {
			expiryTimer.Reset(localLeaseTTL - time.Since(start))
		}
		return false, nil
	})
}

// WaitForLeases waits until each lease that is active now has been released or has expired.
func WaitForLeases(ctx context.Context, db *clickhouse.DB) error {
	sql := fmt.Sprintf(
		"SELECT holder FROM purge_leases WHERE at >= now() - %.0f GROUP BY holder HAVING NOT max(released)",
		leaseTTL.Seconds())
	if err := waitUntilIDsDisappear(ctx, db, sql); err != nil {
		return fmt.Errorf("waiting for the leases of builds and identity snapshots: %w", err)
	}
	return nil
}

// WaitUntilClosed waits until each removal that is open now has closed or failed.
func WaitUntilClosed(ctx context.Context, db *clickhouse.DB) error {
	const sql = "SELECT removal FROM removals WHERE closed_at IS NULL AND error = ''"
	if err := waitUntilIDsDisappear(ctx, db, sql); err != nil {
		return fmt.Errorf("waiting for the open removals to close: %w", err)
	}
	return nil
}

// waitUntilIDsDisappear polls idsSQL until it returns none of the ids that it returned the first time. It ignores ids
// that appear later, so it cannot starve.
func waitUntilIDsDisappear(ctx context.Context, db *clickhouse.DB, idsSQL string) error {
	readIDs := func(ctx context.Context) ([]uint64, error) {
		return clickhouse.ScanColumn[uint64](ctx, db.WithLowLatencySettings().NewQuery(), idsSQL)
	}
	initialIDs, err := readIDs(ctx)
	if err != nil || len(initialIDs) == 0 {
		return err
	}
	isInitial := func(id uint64) bool { return slices.Contains(initialIDs, id) }
	return wait.PollUntilContextCancel(ctx, waitPollInterval, false, func(ctx context.Context) (bool, error) {
		ids, err := readIDs(ctx)
		return !slices.ContainsFunc(ids, isInitial), err
	})
}
