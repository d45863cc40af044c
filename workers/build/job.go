// Package build is the Job that builds the tags, segments, insights and datasets that are due. The operator starts it
// after an edit, once a day, and on request.
//
// A run of the Job waits until the accepted events are stored, makes the same plan as the operator (package plan),
// takes an identity snapshot and aggregates the new events (package aggregate), and builds each due object after its
// dependencies. Its last write appends the results to the table builds (package buildstore), which publishes them.
package build

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/identity/watermark"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// RunTimeout bounds a run. The garbage collector relies on it to tell an abandoned run from one in progress.
const RunTimeout = 12 * time.Hour

const (
	// watermarkTimeout bounds the wait for the window worker, which stores events in ClickHouse. The Job then fails,
	// which shows the problem in status.
	watermarkTimeout = 10 * time.Minute
	// removalTimeout bounds the wait for open erasures, undos and expiries, so that one that is stuck cannot stop
	// builds.
	removalTimeout = time.Hour
)

// Run is the build Job's entry point. It waits until the events accepted so far are stored, and then builds the tags,
// segments, insights and datasets that are due. It holds a deletionlog lease meanwhile, so that no deletion of data
// finishes until the rows that the build copied have been purged too.
//
// scheduledDate is the date, as YYYY-MM-DD, of the latest daily build whose start time has passed. An object whose last
// build has an earlier date is due, and each new build records scheduledDate. It does not select the events to read.
func Run(ctx context.Context, pod *workers.Pod, scheduledDate string) error {
	ctx, cancel := context.WithTimeout(ctx, RunTimeout)
	defer cancel()
	defer logPeakMemory()
	topic := pod.NewKafkaClient()
	defer topic.Close()
	db, err := pod.OpenClickHouse()
	if err != nil {
		return err
	}
	defer db.Close()
	// The config contains the users' build requests. A requested build must include every event that ingest accepted
	// before the request was made, so the config is loaded first, and waitForEvents is called afterwards.
	config, err := configwatch.Load(ctx, pod.ConfigMaps)
	if err != nil {
		return err
	}
	if err := waitForRestore(ctx, topic, db); err != nil {
		return err
	}
	waitForRemovals(ctx, db)

	return deletionlog.WithLease(ctx, db, func(ctx context.Context) error {
		now := time.Now()
		storedWatermark, err := waitForEvents(ctx, topic, db)
		if err != nil {
			return err
		}
		return RunDueSteps(ctx, RunOptions{
			DB:              db,
			Zone:            pod.Project.Zone,
			Definitions:     plan.CompileAll(config, pod.Project.Zone),
			Now:             now,
			StoredWatermark: storedWatermark,
			ScheduledDate:   scheduledDate,
			SnapshotDays:    int(*pod.Project.Builds.SnapshotDays),
		})
	})
}

// waitForRestore waits, for at most removalTimeout, while the database is a restored one that still holds erased data.
func waitForRestore(ctx context.Context, topic *kafka.Client, db *clickhouse.DB) error {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	deletionLog := deletionlog.NewCache(db)
	deletionLog.SetJournal(deletionlog.WatchJournal(ctx, topic))
	for {
		_, err := deletionLog.Refresh(ctx)
		if !errors.Is(err, deletionlog.ErrRestored) {
			return err
		}
		timespan.Sleep(ctx, deletionlog.MaxPropagationDelay)
	}
}

// waitForRemovals waits, for at most removalTimeout, until the open removals have closed. A removal is an erasure, the
// undo of an import, or an expiry. If the wait fails, the error is only logged, because the wait is an optimization: a
// removal that overlaps a build must also purge the rows that the build copies.
func waitForRemovals(ctx context.Context, db *clickhouse.DB) {
	ctx, cancel := context.WithTimeout(ctx, removalTimeout)
	defer cancel()
	if err := deletionlog.WaitUntilClosed(ctx, db); err != nil {
		slog.Warn("building while a removal is open", "error", err)
	}
}

// waitForEvents waits, for at most watermarkTimeout, until the events that have been accepted are stored and their
// identity links are resolved. It returns the stored watermark: the commit timestamp up to which that is true.
func waitForEvents(ctx context.Context, topic *kafka.Client, db *clickhouse.DB) (time.Time, error) {
	slog.Info("waiting until the accepted events are stored")
	ctx, cancel := context.WithTimeout(ctx, watermarkTimeout)
	defer cancel()
	return watermark.Wait(ctx, topic, db)
}

// logPeakMemory logs how much memory to request for the Job, which exits before any metric could be scraped. The Go
// runtime never returns address space, so the final value of MemStats.Sys is its peak.
func logPeakMemory() {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	slog.Info("finished", "peakMiB", stats.Sys>>20)
}
