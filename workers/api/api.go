// Package api is the api worker: the HTTP API of one Project, which the CLI, the console and other services call.
// openapi.yaml describes its routes. Every route requires a permission, which Kubernetes RBAC decides.
//
// The worker reads ClickHouse directly. It writes imports and identity splits to Kafka, so that the window worker
// stores them in order with all other events.
//
// A typed id is an id with its type as a prefix, such as "user:42". An event's sender is its typed user id, or else its
// typed anonymous id. The stored watermark is a time such that no more events will be stored with an earlier stored_at.
package api

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// The bitmap cache and the profile replica can each use the Pod's memory limit divided by these numbers.
const (
	bitmapCacheMemoryDivisor = 8
	replicaMemoryDivisor     = 4
)

// gcPercent is high because an insight query allocates much more than the live heap. The Pod's GOMEMLIMIT bounds the
// heap when it is large.
const gcPercent = 400

// server is the api worker's HTTP service. It holds the state that all requests share.
type server struct {
	project    *project.Settings
	db         *clickhouse.DB
	topic      *kafka.Client
	producer   *kafka.Producer
	authorizer *authorizer
	// receiveClock gives each imported event and each split a unique receive time.
	receiveClock event.MonotonicClock
	// currentConfig holds the specs of the Project's objects, as the operator last published them in ConfigMaps.
	currentConfig atomic.Pointer[configstore.Config]
	// draining is closed when the Pod starts to shut down.
	draining <-chan struct{}

	// catalog caches build results and bitmaps.
	catalog *catalog.Catalog
	// snapshotCache caches the identity snapshot (a fixed map from ids to people) on which previews and insight queries
	// run.
	snapshotCache  *predicate.SnapshotCache
	profileReplica *profile.Replica
	nameChecker    namecheck.Checker
	// deletionLog is read through loadDeletionLog.
	deletionLog *deletionlog.Cache

	// querySlots is a semaphore. It holds one element for each running aggregate request or backtest.
	querySlots    chan struct{}
	activeTails   atomic.Int32
	activeExports atomic.Int32
}

// serverOptions holds the dependencies of a server.
type serverOptions struct {
	project    *project.Settings
	db         *clickhouse.DB
	topic      *kafka.Client
	producer   *kafka.Producer
	authorizer *authorizer
	// memoryLimitBytes is the Pod's memory limit, which determines the sizes of the caches.
	memoryLimitBytes int64
	draining         <-chan struct{}
}

// newServer returns a server with empty caches. The caller must store a currentConfig before it serves requests.
func newServer(options serverOptions) *server {
	s := &server{
		project:     options.project,
		db:          options.db,
		topic:       options.topic,
		producer:    options.producer,
		authorizer:  options.authorizer,
		draining:    options.draining,
		catalog:     catalog.New(options.db, options.memoryLimitBytes/bitmapCacheMemoryDivisor),
		deletionLog: deletionlog.NewCache(options.db),
		querySlots:  make(chan struct{}, maxConcurrentQueries),
	}
	s.snapshotCache = predicate.NewSnapshotCache(s.db, s.project.Zone, s.catalog, s.waitBrieflyForWatermark)
	s.profileReplica = profile.NewReplica(s.db, options.memoryLimitBytes/replicaMemoryDivisor, s.loadReplicaBuilds)
	return s
}

// Run serves the API and the console until ctx is done. It also sets the process's garbage collection target to
// gcPercent.
func Run(ctx context.Context, pod *workers.Pod) error {
	db, err := pod.OpenClickHouse()
	if err != nil {
		return err
	}
	defer db.Close()
	topic := pod.NewKafkaClient()
	defer topic.Close()
	producer := topic.NewProducer()
	defer producer.Close()
	authorizer, err := newAuthorizer(pod.RESTConfig, pod.Project.Namespace)
	if err != nil {
		return err
	}

	debug.SetGCPercent(gcPercent)
	s := newServer(serverOptions{
		project:          pod.Project,
		db:               db,
		topic:            topic,
		producer:         producer,
		authorizer:       authorizer,
		memoryLimitBytes: pod.Project.ResolveWorker("api").Resources.Limits.Memory().Value(),
		draining:         ctx.Done(),
	})
	s.deletionLog.SetJournal(deletionlog.WatchJournal(ctx, topic))
	if err := configwatch.Watch(ctx, pod.ConfigMaps, s.currentConfig.Store); err != nil {
		return fmt.Errorf("watching the published configuration: %w", err)
	}
	registerReplicaMetrics(prometheus.DefaultRegisterer, s.profileReplica)
	go s.profileReplica.Run(ctx)
	return workers.Run(ctx, workers.LatchReadiness(s.checkStores), workers.NewServeTask(s.newHandler()))
}
