// Package dispatch is the dispatch worker, which delivers the messages in the outbox to Destinations.
//
// Each Destination is assigned to one Pod, where it has a destinationWorker of its own, so a slow receiver delays no
// other. All durable state is in ClickHouse. Delivery is at least once: if a Pod dies, the messages that were in flight
// are sent again.
package dispatch

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/egress"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// bitmapCacheBytes limits the memory for the segment bitmaps that audiences read. A Destination's audience is the
// condition that a person must satisfy to get a message.
const bitmapCacheBytes = 64 << 20

// dispatcher starts and stops the destination workers of one process, and holds the state that they share.
type dispatcher struct {
	db          *clickhouse.DB
	kafka       *kafka.Client
	options     options
	loader      profile.EvalContextLoader
	deletionLog *deletionlog.Cache
	poller      *queuePoller
	storeErrors *storeErrors
	// config is the latest configuration that the operator has written for the workers (see package configstore).
	// configChanged receives a value after it is replaced.
	config        atomic.Pointer[configstore.Config]
	configChanged chan struct{}
}

func newDispatcher(db *clickhouse.DB, kafkaClient *kafka.Client, zone *time.Location, options options) *dispatcher {
	reader := profile.Reader{
		DB:      db.WithMaxQueryMemory(isolate.MaxQueryMemoryBytes),
		Catalog: catalog.New(db, bitmapCacheBytes),
	}
	lowLatencyDB := db.WithLowLatencySettings()
	storeErrors := &storeErrors{errByLoop: map[string]error{}}
	return &dispatcher{
		db:            lowLatencyDB,
		kafka:         kafkaClient,
		options:       options,
		loader:        profile.EvalContextLoader{Reader: reader, Zone: zone},
		deletionLog:   deletionlog.NewCache(lowLatencyDB),
		poller:        newQueuePoller(lowLatencyDB, options, storeErrors),
		storeErrors:   storeErrors,
		configChanged: make(chan struct{}, 1),
	}
}

// Run runs the dispatch worker until ctx is done.
func Run(ctx context.Context, pod *workers.Pod) error {
	registerMetrics()
	db, err := pod.OpenClickHouse()
	if err != nil {
		return err
	}
	defer db.Close()
	topic := pod.NewKafkaClient()
	defer topic.Close()
	d := newDispatcher(db, topic, pod.Project.Zone, defaultOptions)
	d.deletionLog.SetJournal(deletionlog.WatchJournal(ctx, topic))
	if err := configwatch.Watch(ctx, pod.ConfigMaps, d.setConfig); err != nil {
		return err
	}
	checkReady := func(ctx context.Context) error { return errors.Join(db.Ping(ctx), topic.Ping(ctx)) }
	return workers.Run(ctx, checkReady, func(ctx context.Context) error {
		// The consumer group only divides Destinations among the Pods. No record is read from the topic.
		return topic.JoinGroup(ctx, "dispatch", func(assignmentCtx context.Context, partitions []int) {
			isAssigned := func(name string) bool {
				partition := int(xxh3.HashString(name) % uint64(topic.PartitionCount()))
				return slices.Contains(partitions, partition)
			}
			d.runWorkers(assignmentCtx, isAssigned)
		})
	})
}

// setConfig replaces the configuration, and notifies runWorkers without blocking.
func (d *dispatcher) setConfig(config *configstore.Config) {
	d.config.Store(config)
	notifyWithoutBlocking(d.configChanged)
}

// notifyWithoutBlocking sends a value to signal, unless its buffer already has one.
func notifyWithoutBlocking(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// workerSpec is the configuration from which a destination worker is started.
type workerSpec struct {
	destination  *destination.Destination
	egressPolicy egress.Policy
	// createdAt is the Destination's creation timestamp.
	createdAt time.Time
	// revision is a hash of the other fields. The worker is restarted when it changes.
	revision string
}

// workerHandle controls the goroutine of a destination worker.
type workerHandle struct {
	revision string
	cancel   context.CancelFunc
	// isCancelled is true once cancel has been called. The goroutine may still be recording its last results.
	isCancelled bool
	// configChanged receives a value after the configuration is replaced.
	configChanged chan struct{}
	// done is closed when the goroutine has returned.
	done chan struct{}
}

// runWorkers keeps one destination worker running for each Destination that isAssigned accepts and that may send. An
// edit restarts only the worker of that Destination. It returns when ctx is done and all workers have stopped.
func (d *dispatcher) runWorkers(ctx context.Context, isAssigned func(name string) bool) {
	go d.poller.run(ctx)
	handles := map[string]*workerHandle{}
	for ctx.Err() == nil {
		desired := d.listWorkerSpecs(isAssigned)
		for name, handle := range handles {
			// A Destination that is no longer desired has an empty revision, so its worker is stopped too.
			if desired[name].revision != handle.revision {
				handle.isCancelled = true
				handle.cancel()
			}
			notifyWithoutBlocking(handle.configChanged)
		}
		for name, spec := range desired {
			if previous := handles[name]; previous == nil || previous.isCancelled {
				handles[name] = d.startWorker(ctx, spec, previous)
			}
		}
		select {
		case <-ctx.Done():
		case <-d.configChanged:
		}
	}
	for _, handle := range handles {
		<-handle.done
	}
}

// listWorkerSpecs returns, by name, the Destinations that isAssigned accepts and that may send. A Destination may not
// send if it is suspended or blocked, if its spec is invalid (which is logged), or if its audience refers to a missing
// tag or segment. Its messages then stay in the queue.
func (d *dispatcher) listWorkerSpecs(isAssigned func(name string) bool) map[string]workerSpec {
	config := d.config.Load()
	var allowPrivate []string
	for _, project := range config.Projects {
		allowPrivate = project.Spec.Dispatch.AllowPrivate
	}
	egressPolicy, policyErr := egress.NewPolicy(allowPrivate)
	eventDefinitions := plan.CompileEventDefinitions(config)
	namesByKind := map[expr.InputKind][]string{
		expr.InputTag:     configstore.ListEntryNames(config.Tags),
		expr.InputSegment: configstore.ListEntryNames(config.Segments),
	}
	isMissing := func(reference plan.Reference) bool {
		return !slices.Contains(namesByKind[reference.Kind], reference.Name)
	}

	specs := map[string]workerSpec{}
	for _, entry := range config.Destinations {
		if !isAssigned(entry.Name) || entry.Blocked || entry.Spec.Suspend {
			continue
		}
		compiled, compileErr := destination.Compile(entry.Name, entry.Spec, eventDefinitions, d.loader.Zone)
		if err := errors.Join(compileErr, policyErr); err != nil {
			slog.Error("not sending to a destination whose spec is invalid in this version",
				"destination", entry.Name, "error", err)
			continue
		}
		// Without its segment, an audience such as !segment('unsubscribed') would be true for everyone.
		if slices.ContainsFunc(compiled.References, isMissing) {
			continue
		}
		specs[entry.Name] = workerSpec{
			destination:  compiled,
			egressPolicy: egressPolicy,
			createdAt:    entry.CreatedAt,
			revision:     digest.HashJSON(entry.Spec, entry.CreatedAt, allowPrivate, compiled.EventDefinitionVersions),
		}
	}
	return specs
}

// startWorker starts a destination worker for spec. If previous is not nil, the new worker first waits until that one
// has recorded its results, so that no message is sent twice. If a Secret is missing or invalid, the goroutine logs a
// warning and ends without sending.
func (d *dispatcher) startWorker(ctx context.Context, spec workerSpec, previous *workerHandle) *workerHandle {
	ctx, cancel := context.WithCancel(ctx)
	handle := &workerHandle{
		revision:      spec.revision,
		cancel:        cancel,
		configChanged: make(chan struct{}, 1),
		done:          make(chan struct{}),
	}
	go func() {
		defer close(handle.done)
		if previous != nil {
			<-previous.done
		}
		sender, err := spec.destination.NewSender(destination.SenderOptions{
			LookupSecret: os.Getenv,
			EgressPolicy: spec.egressPolicy,
			Kafka:        d.kafka,
		})
		if err != nil {
			slog.Warn("not sending to a destination until a Pod starts with its Secret",
				"destination", spec.destination.Name, "error", err)
			return
		}
		defer sender.Close()
		newDestinationWorker(d, spec, sender).run(ctx, handle.configChanged)
	}()
	return handle
}
