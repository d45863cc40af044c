// Package rules is the rules worker. It matches server-side CEPRules against events as they are stored in ClickHouse,
// and maintains live tags and segments. Its outputs are messages in the outbox, for the dispatch worker, and events in
// the Project's topic.
//
// Its memory is only a cache of the stored events, the recorded firings and a checkpoint. After any failure or
// rebalance it discards its state and restores it from those. A firing is the record of one match of a rule. A live tag
// or segment is one that is updated between builds.
package rules

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

const (
	// bitmapCacheBytes limits the memory for the segment bitmaps that audiences read. A rule's audience is the
	// condition that a person must satisfy for a match to fire.
	bitmapCacheBytes = 64 << 20
	// restartDelay is the pause after a failure, before the failed task starts again.
	restartDelay = time.Second
)

// worker holds the state that lives as long as the process.
type worker struct {
	db    *clickhouse.DB
	topic *kafka.Client
	// producer writes the events that rules emit, and receiveClock allocates their receive times.
	producer     *kafka.Producer
	receiveClock event.MonotonicClock
	loader       profile.EvalContextLoader
	deletionLog  *deletionlog.Cache
	limits       limits
	// config is the latest configuration that the operator has written for the workers (see package configstore).
	config atomic.Pointer[configstore.Config]
}

// newWorker returns a worker whose config is not set yet. The caller must close its producer.
func newWorker(db *clickhouse.DB, topic *kafka.Client, zone *time.Location) *worker {
	reader := profile.Reader{DB: db, Catalog: catalog.New(db, bitmapCacheBytes)}
	return &worker{
		db:          db,
		topic:       topic,
		producer:    topic.NewProducer(),
		loader:      profile.EvalContextLoader{Reader: reader, Zone: zone},
		deletionLog: deletionlog.NewCache(db),
		limits:      newDefaultLimits(),
	}
}

// Run runs the rules worker until ctx is done.
func Run(ctx context.Context, pod *workers.Pod) error {
	registerMetrics()
	db, err := pod.OpenClickHouse()
	if err != nil {
		return err
	}
	defer db.Close()
	topic := pod.NewKafkaClient()
	defer topic.Close()
	w := newWorker(db, topic, pod.Project.Zone)
	defer w.producer.Close()
	w.deletionLog.SetJournal(deletionlog.WatchJournal(ctx, topic))
	if err := configwatch.Watch(ctx, pod.ConfigMaps, w.config.Store); err != nil {
		return err
	}
	checkReady := func(ctx context.Context) error { return errors.Join(db.Ping(ctx), topic.Ping(ctx)) }
	return workers.Run(ctx, checkReady, func(ctx context.Context) error {
		// The consumer group only divides people among the workers. No record is read from the topic.
		return topic.JoinGroup(ctx, "rules", w.runPartitions)
	})
}

// runPartitions runs two tasks concurrently, restarts either one when it returns, and blocks until ctx is done. One
// task matches the rules for the people whose canonical id hashes to one of the given partition numbers. The other
// updates live tags and segments and fires triggers. It does so for all people if partitions includes 0, and is
// otherwise idle.
func (w *worker) runPartitions(ctx context.Context, partitions []int) {
	shard := stream.Shard{Partitions: partitions, PartitionCount: w.topic.PartitionCount()}
	var tasks sync.WaitGroup
	tasks.Go(func() { runWithRestart(ctx, stage.Rules, shard, w.runRules) })
	tasks.Go(func() { runWithRestart(ctx, stage.Live, shard, w.runLive) })
	tasks.Wait()
	// Another worker takes over the partitions, so this one's failures no longer apply.
	stage.RecordResult(stage.Rules, nil)
	stage.RecordResult(stage.Live, nil)
}

// runWithRestart calls task again each time that it returns, until ctx is done. It logs and records a failure of the
// stage name, and waits for restartDelay. A task that returns deletionlog.ErrErased has not failed: it only needs to
// discard its state because a person was erased, so it restarts immediately.
func runWithRestart(
	ctx context.Context, name stage.Name, shard stream.Shard, task func(context.Context, stream.Shard) error,
) {
	for {
		taskCtx, cancel := context.WithCancel(ctx)
		err := task(taskCtx, shard)
		cancel()
		if ctx.Err() != nil {
			return
		}
		if errors.Is(err, deletionlog.ErrErased) {
			continue
		}
		slog.Warn("a stage failed; restarting", "stage", name, "error", err)
		stage.RecordResult(name, err)
		restartCounter.Inc()
		timespan.Sleep(ctx, restartDelay)
	}
}
