package predicate

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/promoted"
)

// An identity snapshot fixes which events are visible and which ids belong to each person. A
// link records that two ids arrived together, and may merge their people. A removal is an erasure, the undo of an
// import, or an expiry of old events.

const (
	// snapshotTTL is the longest time for which a snapshot is reused. It is far shorter than the time for which builds
	// keep the rows that a snapshot refers to.
	snapshotTTL = time.Hour
	// refreshTimeout bounds a refresh, which continues if its caller gives up, so that the next caller finds it done.
	refreshTimeout = 10 * time.Minute
	// If loading the set of everyone takes longer than slowLoadThreshold, the snapshot is reused for backoffFactor
	// times as long as that took, even if new events or links arrive.
	slowLoadThreshold = 2 * time.Second
	backoffFactor     = 20

	// New events cause at most one snapshot per snapshotInterval, and new links one per mergeSnapshotInterval, after a
	// burst of snapshotBurst. A snapshot usually writes one row, but one with new links copies the whole identity map.
	snapshotInterval      = 5 * time.Second
	mergeSnapshotInterval = 5 * time.Minute
	snapshotBurst         = 10
)

// SnapshotCache creates Views of the current data for ad-hoc queries, between builds. The Views share one identity
// snapshot for as long as nothing new is stored and, if new data keeps arriving, for a while longer. It is safe for
// concurrent use.
type SnapshotCache struct {
	db               *clickhouse.DB
	zone             *time.Location
	catalog          *catalog.Catalog
	waitForWatermark func(context.Context) (time.Time, error)
	promotedFields   promoted.Cache

	// refreshes runs one refresh at a time, under the key "". Only that refresh may use the fields below.
	refreshes       singleflight.Group
	snapshotLimiter *rate.Limiter
	mergeLimiter    *rate.Limiter
	// aggregates holds the current snapshot, which was created at createdAt for the data at version.
	aggregates *aggregate.Store
	createdAt  time.Time
	version    dataVersion
	// everyone is the set of all people in the snapshot, or nil until a View needs it.
	everyone bitmap.Set
	// backoffUntil is the time before which new events and links cause no new snapshot.
	backoffUntil time.Time
}

// dataVersion changes when events are stored, when people are merged or split, when a build finishes, and with each
// step of a removal.
type dataVersion struct {
	eventCount              uint64
	identityWatermarkMicros int64
	lastRunID               uint64
	deletionVersion         uint64
}

// NewSnapshotCache returns an empty cache. waitForWatermark must wait until the events that have been accepted are
// stored and their links resolved, and return the commit timestamp up to which that is true.
func NewSnapshotCache(
	db *clickhouse.DB,
	zone *time.Location,
	builds *catalog.Catalog,
	waitForWatermark func(context.Context) (time.Time, error),
) *SnapshotCache {
	return &SnapshotCache{
		db:               db,
		zone:             zone,
		catalog:          builds,
		waitForWatermark: waitForWatermark,
		snapshotLimiter:  rate.NewLimiter(rate.Every(snapshotInterval), snapshotBurst),
		mergeLimiter:     rate.NewLimiter(rate.Every(mergeSnapshotInterval), snapshotBurst),
	}
}

// NewView returns a View of builds for one request, with the set of all people already loaded. It may create an
// identity snapshot, which writes to ClickHouse, or reuse one that lacks the latest events. The View's queries have a
// memory limit.
func (c *SnapshotCache) NewView(ctx context.Context, builds buildstore.Index) (*View, error) {
	return c.newView(ctx, builds, true)
}

// NewEventsView is NewView for a request that does not call LoadEveryone, and so need not wait for that set.
func (c *SnapshotCache) NewEventsView(ctx context.Context, builds buildstore.Index) (*View, error) {
	return c.newView(ctx, builds, false)
}

// newView reads the current dataVersion, waits until the cache has been refreshed for it, and returns a View of the
// cached snapshot. If needsEveryone is true, the View also has the set of all people.
func (c *SnapshotCache) newView(ctx context.Context, builds buildstore.Index, needsEveryone bool) (*View, error) {
	request := refreshRequest{
		version:       dataVersion{lastRunID: builds.LastRunID(), deletionVersion: c.catalog.DeletionVersion()},
		needsEveryone: needsEveryone,
	}
	err := c.db.NewQuery().ScanRow(ctx, `
		SELECT assumeNotNull((SELECT count() FROM events)), toUnixTimestamp64Micro(max(resolved_to))
		FROM identity_watermark`, &request.version.eventCount, &request.version.identityWatermarkMicros)
	if err != nil {
		return nil, fmt.Errorf("checking for new events and links: %w", err)
	}
	result, err := c.waitForRefresh(ctx, builds, request)
	if err != nil {
		return nil, err
	}
	fields, err := c.promotedFields.Get(ctx, c.db)
	if err != nil {
		return nil, err
	}
	view := &View{
		DB:              c.db.WithMemoryLimit().WithFieldColumns(fields.ListReadableColumns()),
		Zone:            c.zone,
		Now:             time.Now(),
		Builds:          builds,
		Aggregates:      result.aggregates,
		Catalog:         c.catalog,
		ReadsLiveValues: true,
	}
	if needsEveryone {
		view.cacheEveryone(time.Time{}, result.everyone)
	}
	return view, nil
}

// refreshRequest is what one View needs of the cache.
type refreshRequest struct {
	// version is that of the data when the View was requested.
	version       dataVersion
	needsEveryone bool
}

// refreshResult is the content of the cache after a refresh for request.
type refreshResult struct {
	request    refreshRequest
	aggregates *aggregate.Store
	everyone   bitmap.Set
}

// waitForRefresh returns the result of a refresh for request. It shares the refresh in flight if that is for an equal
// request, and otherwise waits for it and starts another. A refresh ignores the cancellation of ctx, so one caller that
// gives up cannot fail the others.
func (c *SnapshotCache) waitForRefresh(
	ctx context.Context, builds buildstore.Index, request refreshRequest,
) (refreshResult, error) {
	refreshDetached := func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
		defer cancel()
		err := c.refresh(ctx, builds, request)
		return refreshResult{request: request, aggregates: c.aggregates, everyone: c.everyone}, err
	}
	for {
		results := c.refreshes.DoChan("", refreshDetached)
		select {
		case <-ctx.Done():
			return refreshResult{}, ctx.Err()
		case shared := <-results:
			if result := shared.Val.(refreshResult); result.request == request {
				return result, shared.Err
			}
		}
	}
}

// refresh creates a new snapshot if one is due, and loads c.everyone if request needs it and it is not cached.
func (c *SnapshotCache) refresh(ctx context.Context, builds buildstore.Index, request refreshRequest) error {
	if c.reserveSnapshot(request.version) {
		if err := c.createSnapshot(ctx, builds, request.version); err != nil {
			return err
		}
	}
	if !request.needsEveryone || c.everyone != nil {
		return nil
	}
	start := time.Now()
	view := &View{DB: c.db.WithMemoryLimit(), Zone: c.zone, Now: start, Aggregates: c.aggregates}
	everyone, err := view.LoadEveryone(ctx, time.Time{})
	if err != nil {
		return err
	}
	c.everyone = everyone
	if elapsed := time.Since(start); elapsed > slowLoadThreshold {
		c.backoffUntil = time.Now().Add(backoffFactor * elapsed)
	}
	return nil
}

// reserveSnapshot reports whether to create a new snapshot, given the current version of the data. It always returns
// true if there is no snapshot, or after a build, a removal or snapshotTTL. For new events or links, it returns true
// only if c.backoffUntil has passed and the rate limiters have tokens, which it then consumes.
func (c *SnapshotCache) reserveSnapshot(current dataVersion) bool {
	isInvalid := c.aggregates == nil ||
		current.lastRunID > c.version.lastRunID ||
		current.deletionVersion > c.version.deletionVersion ||
		time.Since(c.createdAt) > snapshotTTL
	if isInvalid {
		return true
	}
	if current == c.version || time.Now().Before(c.backoffUntil) || c.snapshotLimiter.Tokens() < 1 {
		return false
	}
	if current.identityWatermarkMicros != c.version.identityWatermarkMicros {
		isMergeAllowed := c.mergeLimiter.Allow()
		if !isMergeAllowed {
			return false
		}
	}
	return c.snapshotLimiter.Allow()
}

// createSnapshot replaces the cached snapshot by one that has every event accepted so far. version is that of the data
// before the call. It also discards c.everyone if the set of people may have changed.
func (c *SnapshotCache) createSnapshot(ctx context.Context, builds buildstore.Index, version dataVersion) error {
	storedWatermark, err := c.waitForWatermark(ctx)
	if err != nil {
		return err
	}
	var aggregates *aggregate.Store
	err = deletionlog.WithLease(ctx, c.db, func(ctx context.Context) (err error) {
		aggregates, err = aggregate.OpenStore(ctx, c.db, c.zone, builds.NewRunID(time.Now()), storedWatermark)
		return err
	})
	if err != nil {
		return err
	}
	// The snapshot may have more events than version counted or, if the window worker is behind, fewer.
	q := c.db.NewQuery()
	sql := fmt.Sprintf(
		"SELECT toUInt64(assumeNotNull((SELECT count() FROM events)) - count()) FROM events WHERE stored_at > %s",
		q.BindTime(aggregates.Snapshot.StoredWatermark))
	if err := q.ScanRow(ctx, sql, &version.eventCount); err != nil {
		return fmt.Errorf("counting the events in an identity snapshot: %w", err)
	}
	peopleMayDiffer := version.eventCount != c.version.eventCount ||
		version.identityWatermarkMicros != c.version.identityWatermarkMicros ||
		version.deletionVersion != c.version.deletionVersion
	if peopleMayDiffer {
		c.everyone = nil
	}
	c.aggregates = aggregates
	c.version = version
	c.createdAt = time.Now()
	return nil
}
