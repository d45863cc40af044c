package window

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
)

const (
	// resolveInterval is how often the resolver looks for links that other workers have inserted.
	resolveInterval = 500 * time.Millisecond
	// watermarkTimeout bounds reading the stored watermark from Kafka.
	watermarkTimeout = time.Minute
	// commitLatency estimates the time from storing a batch to its Kafka commit, which advances the stored watermark:
	// the commit timestamp up to which every batch is stored.
	commitLatency = 20 * time.Millisecond
)

var (
	resolvedLinks = promauto.NewCounter(prometheus.CounterOpts{
		Name: "footfall_identity_links_total",
		Help: "Links between ids that the resolver has processed.",
	})
	rejectedLinks = promauto.NewCounter(prometheus.CounterOpts{
		Name: "footfall_identity_conflicts_total",
		Help: "New links that the resolver has rejected.",
	})
)

// runIdentityResolver merges linked ids into people, every resolveInterval, until ctx is canceled. Rules wait for
// identity resolution, so it also runs immediately when linksInserted signals new links from this worker. Errors are
// logged and retried.
func (w *worker) runIdentityResolver(ctx context.Context, linksInserted <-chan struct{}) {
	// The resolver's next owner reports its own errors.
	defer stage.RecordResult(stage.Resolver, nil)
	for {
		select {
		case <-ctx.Done():
			return
		case <-linksInserted:
			time.Sleep(commitLatency)
		case <-time.After(resolveInterval):
		}
		err := w.resolveStoredLinks(ctx)
		stage.RecordResult(stage.Resolver, err)
		if err != nil && ctx.Err() == nil {
			slog.Warn("cannot resolve identities; trying again", "error", err)
		}
	}
}

// resolveStoredLinks resolves all links (records that two ids arrived together) up to the stored watermark, one batch
// at a time.
func (w *worker) resolveStoredLinks(ctx context.Context) error {
	watermarkCtx, cancel := context.WithTimeout(ctx, watermarkTimeout)
	defer cancel()
	watermark, err := w.kafkaClient.GetStoredWatermark(watermarkCtx)
	if err != nil {
		return err
	}
	if watermark.IsZero() {
		return nil
	}
	db := w.db.WithLowLatencySettings()
	for {
		hasMore, err := w.resolveBatch(ctx, db, watermark)
		if err != nil || !hasMore {
			return err
		}
		stage.RecordResult(stage.Resolver, nil)
		// Only a backlog benefits from more threads.
		db = w.db
	}
}

// resolveBatch resolves one batch of the links up to watermark, holding resolverLock. It reports whether more remain.
func (w *worker) resolveBatch(ctx context.Context, db *clickhouse.DB, watermark time.Time) (hasMore bool, err error) {
	w.resolverLock.Lock()
	defer w.resolverLock.Unlock()
	stats, err := identity.ResolveBatch(ctx, db.WithMaxQueryMemory(isolate.MaxQueryMemoryBytes), watermark)
	if err != nil {
		return false, err
	}
	resolvedLinks.Add(float64(stats.LinkCount))
	rejectedLinks.Add(float64(stats.ConflictCount))
	return stats.HasMore, nil
}
