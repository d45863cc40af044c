package controllers

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timebucket"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// trafficWindow is the period over which a TrackingConfig's status counts events.
const trafficWindow = time.Hour

// trafficKey groups events by their source (the name of the TrackingConfig that received them) and by what happened to
// them.
type trafficKey struct {
	source     string
	hasWarning bool
	// rejectionReason is empty for accepted events.
	rejectionReason string
}

// trafficByMinute holds event counts by minute and trafficKey.
type trafficByMinute = map[timebucket.Bucket[trafficKey]]timebucket.Count

// sourceTraffic counts one source's events in the last trafficWindow.
type sourceTraffic struct {
	accepted int64
	// warnings is the number of accepted events that have a warning.
	warnings         int64
	rejected         int64
	rejectedByReason map[string]int64
}

func (t sourceTraffic) equal(other sourceTraffic) bool {
	return t.accepted == other.accepted &&
		t.warnings == other.warnings &&
		maps.Equal(t.rejectedByReason, other.rejectedByReason)
}

// trafficCounter counts a Project's events in the last trafficWindow, by the minute in which they were stored.
type trafficCounter struct {
	minutes    timebucket.Counter[trafficKey]
	lastPollAt time.Time
}

// advance adds the events stored up to storedWatermark, the time up to which every event is in ClickHouse, and drops
// the minutes that have left the window at now.
func (c *trafficCounter) advance(ctx context.Context, db *clickhouse.DB, storedWatermark, now time.Time) error {
	windowStart := now.Add(-trafficWindow).Truncate(time.Minute)
	return c.minutes.Advance(windowStart, storedWatermark, func(after, until time.Time) (trafficByMinute, error) {
		return readTraffic(ctx, db, timespan.Later(after, windowStart), until)
	})
}

// sumBySource returns the counts in the window, keyed by source name.
func (c *trafficCounter) sumBySource() map[string]sourceTraffic {
	bySource := map[string]sourceTraffic{}
	for key, count := range c.minutes.Totals() {
		traffic := bySource[key.source]
		if key.rejectionReason == "" {
			traffic.accepted += count.Rows
		} else {
			traffic.rejected += count.Rows
			if traffic.rejectedByReason == nil {
				traffic.rejectedByReason = map[string]int64{}
			}
			traffic.rejectedByReason[key.rejectionReason] += count.Rows
		}
		if key.hasWarning {
			traffic.warnings += count.Rows
		}
		bySource[key.source] = traffic
	}
	return bySource
}

// readTraffic counts the accepted and the rejected events that were stored in the interval (after, until]. The table
// refusals holds the rejected events, and the column stored_at is a row's commit timestamp.
func readTraffic(ctx context.Context, db *clickhouse.DB, after, until time.Time) (trafficByMinute, error) {
	if !until.After(after) {
		return nil, nil
	}
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT toInt64(toStartOfMinute(stored_at)), source, toBool(warning != ''), '', toInt64(count())
		FROM events WHERE %s GROUP BY 1, 2, 3
		UNION ALL
		SELECT toInt64(toStartOfMinute(stored_at)), source, false, reason, toInt64(count())
		FROM refusals WHERE %[1]s GROUP BY 1, 2, 4`,
		q.StoredBetweenSQL(after, until))

	buckets := trafficByMinute{}
	var bucket timebucket.Bucket[trafficKey]
	var rowCount int64
	addRow := func() error {
		buckets[bucket] = timebucket.Count{Rows: buckets[bucket].Rows + rowCount}
		return nil
	}
	key := &bucket.Key
	err := q.ForEachRow(ctx, statement, addRow,
		&bucket.StartUnix, &key.source, &key.hasWarning, &key.rejectionReason, &rowCount)
	if err != nil {
		return nil, fmt.Errorf("counting events by source: %w", err)
	}
	return buckets, nil
}

// tryUpdateTraffic is the reconcile step that calls updateTraffic. It only logs an error, and always returns nil: the
// TrackingConfigs keep their previous counts, and the Project's readiness is unaffected.
func (p *projectScope) tryUpdateTraffic(ctx context.Context) error {
	if err := p.updateTraffic(ctx); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "cannot count the sources' traffic")
	}
	return nil
}

// updateTraffic counts the newly stored events, at most once per pollInterval, and updates the trafficCache. It does
// nothing until the Project has a stored watermark.
func (p *projectScope) updateTraffic(ctx context.Context) error {
	counter := &p.stores.trafficCounter
	now := p.Clock.Now()
	if now.Sub(counter.lastPollAt) < pollInterval {
		return nil
	}
	storedWatermark, err := p.stores.topic.GetStoredWatermark(ctx)
	if err != nil || storedWatermark.IsZero() {
		return err
	}
	counter.lastPollAt = now
	if err := counter.advance(ctx, p.stores.db, storedWatermark, now); err != nil {
		return err
	}
	return p.cacheTraffic(ctx, p.object.Namespace, counter.sumBySource())
}

// cacheTraffic stores the counts bySource of namespace in the trafficCache, and enqueues the TrackingConfigs whose
// counts changed. After an error it stores nothing, so that the next call still detects those changes.
func (o *operator) cacheTraffic(ctx context.Context, namespace string, bySource map[string]sourceTraffic) error {
	var sources v1alpha1.TrackingConfigList
	err := o.client.List(ctx, &sources, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)
	if err != nil {
		return fmt.Errorf("listing TrackingConfigs: %w", err)
	}
	o.traffic.update(namespace, bySource, sources.Items)
	return nil
}

// trafficCache passes event counts from the Project controller to the TrackingConfig controller. The zero value is
// ready to use.
type trafficCache struct {
	mu sync.Mutex
	// byNamespace is keyed by namespace and then by source name.
	byNamespace map[string]map[string]sourceTraffic
	// queue is the work queue of the TrackingConfig controller, once that has started.
	queue requestQueue
}

// update replaces the counts of namespace with bySource, and enqueues each TrackingConfig in sources whose counts
// changed. The first update for a namespace enqueues all of them.
func (c *trafficCache) update(namespace string, bySource map[string]sourceTraffic, sources []v1alpha1.TrackingConfig) {
	c.mu.Lock()
	defer c.mu.Unlock()

	previous, isLoaded := c.byNamespace[namespace]
	for _, object := range sources {
		hasChanged := !isLoaded || !bySource[object.Name].equal(previous[object.Name])
		if hasChanged && c.queue != nil {
			c.queue.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&object)})
		}
	}
	if c.byNamespace == nil {
		c.byNamespace = map[string]map[string]sourceTraffic{}
	}
	c.byNamespace[namespace] = bySource
}

func (c *trafficCache) deleteNamespace(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byNamespace, namespace)
}

// copyToStatus sets the counts in the status of object. Before the first update for its namespace, as after an
// operator restart, it leaves the existing counts.
func (c *trafficCache) copyToStatus(object *v1alpha1.TrackingConfig) {
	c.mu.Lock()
	defer c.mu.Unlock()

	bySource, isLoaded := c.byNamespace[object.Namespace]
	if !isLoaded {
		return
	}
	traffic := bySource[object.Name]
	object.Status.Accepted = &traffic.accepted
	object.Status.Warnings = &traffic.warnings
	object.Status.Rejected = &traffic.rejected
	object.Status.RejectedByReason = maps.Clone(traffic.rejectedByReason)
}

// newWatchSource returns a controller-runtime watch source for the TrackingConfig controller. It emits no events: it
// only saves that controller's work queue, so that update can enqueue objects.
func (c *trafficCache) newWatchSource() source.Source {
	return source.Func(func(_ context.Context, queue requestQueue) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.queue = queue
		return nil
	})
}
