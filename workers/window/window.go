// Package window is the worker that consumes events from Kafka and inserts each into ClickHouse exactly once.
//
// Despite its name it computes no windows: the five-minute windows are a projection of the events table. The name is
// part of the Project spec, the Deployment, the consumer group and the metrics.
//
// Package kafka delivers batches to a sink. The sink drops deleted and duplicate events, and inserts refusals (messages
// rejected as invalid), identity links, traits and events. The worker that is assigned partition 0 also runs the tasks
// of which a Project needs exactly one: identity resolution, purging deleted data, and promoting fields to columns.
package window

import (
	"context"
	"errors"
	"slices"
	"sync"

	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/purge"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// worker holds the state that outlives an assignment of partitions.
type worker struct {
	project     *project.Settings
	kafkaClient *kafka.Client
	db          *clickhouse.DB
	configMaps  corev1client.ConfigMapInterface
	// deletionLog is shared by the sinks and the purge runner.
	deletionLog *deletionlog.Cache
	// resolverLock is held while identities are resolved or purged, so that no half-erased person is resolved.
	resolverLock sync.Mutex
}

// Run stores events until ctx is canceled.
func Run(ctx context.Context, pod *workers.Pod) error {
	registerMetrics()
	kafkaClient := pod.NewKafkaClient()
	defer kafkaClient.Close()
	db, err := pod.OpenClickHouse()
	if err != nil {
		return err
	}
	defer db.Close()

	w := &worker{
		project:     pod.Project,
		kafkaClient: kafkaClient,
		db:          db,
		configMaps:  pod.ConfigMaps,
		deletionLog: deletionlog.NewCache(db),
	}
	w.deletionLog.SetJournal(deletionlog.WatchJournal(ctx, kafkaClient))
	checkReady := func(ctx context.Context) error {
		if err := errors.Join(db.Ping(ctx), kafkaClient.Ping(ctx)); err != nil {
			return err
		}
		// This keeps the Project from being Ready while a restored database holds people who were erased.
		return w.deletionLog.CheckRestore(ctx)
	}
	return workers.Run(ctx, checkReady, func(ctx context.Context) error {
		return kafkaClient.Consume(ctx, w.startAssignment)
	})
}

// startAssignment returns the sink for partitions. If they include partition 0, it also starts the purge runner, the
// field promoter and the identity resolver, so the consumer group doubles as their leader election. ctx is canceled when
// the assignment ends.
func (w *worker) startAssignment(ctx context.Context, partitions []int) kafka.Sink {
	s := newSink(ctx, w.db, w.deletionLog, partitions, w.project.DeduplicationPeriod)
	if slices.Contains(partitions, 0) {
		purger := &purge.Runner{
			DB:             w.db,
			Log:            w.deletionLog,
			Zone:           w.project.Zone,
			ResolverLock:   &w.resolverLock,
			WaitForBarrier: w.waitForDeletionBarrier,
		}
		go purger.Run(ctx)
		go w.runFieldPromoter(ctx)
		go w.runIdentityResolver(ctx, s.linksInserted)
	}
	return s
}
