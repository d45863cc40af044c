// Package catalog caches the output of builds for the workers that read it: the index of each object's current build,
// and as many of the bitmaps of tags and segments as fit in memory. It also computes the histograms of tags.
package catalog

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// MaxStaleness is the longest time for which RecentIndex can miss a new build. The operator waits this long before it
// shows a build in status.
const MaxStaleness = 200 * time.Millisecond

// backgroundRefreshTimeout bounds a refresh that no caller waits for.
const backgroundRefreshTimeout = 5 * time.Second

// Catalog is an in-memory cache of one Project's build output. It holds the index of builds (a buildstore.Index, which
// gives the latest result of each tag, segment, insight and dataset), and the bitmaps and tag values that have been
// read. A refresh checks ClickHouse for new builds and deletions, and updates the cache.
//
// It is safe for concurrent use. The values that it returns are shared, and must not be modified.
type Catalog struct {
	db     *clickhouse.DB
	cache  *cache
	latest atomic.Pointer[indexSnapshot]
	// refreshes runs one refresh at a time, which all the waiting callers share. It has only the key "".
	refreshes singleflight.Group
	// refresh performs one refresh. It is readChanges, unless a test replaces it.
	refresh func(context.Context) error
}

// indexSnapshot is the index of builds as it was read at one time.
type indexSnapshot struct {
	index buildstore.Index
	// readAt is when the read started, so index has every build that was recorded before it.
	readAt time.Time
	// checksum is the sum of the run ids (the column attempt) in the table builds. It changes whenever a build is
	// recorded, and so shows whether index must be read again.
	checksum uint64
	// deletionVersion is the version of the deletion log, which grows with each step of a deletion.
	deletionVersion uint64
}

// New returns a Catalog that caches up to capacityBytes of bitmaps and tag values.
func New(db *clickhouse.DB, capacityBytes int64) *Catalog {
	c := &Catalog{db: db.WithMemoryLimit(), cache: newCache(capacityBytes)}
	c.refresh = c.readChanges
	c.latest.Store(&indexSnapshot{index: buildstore.Index{}})
	return c
}

// DeletionVersion returns the version of the deletion log as of the latest refresh. When it changes, data that was read
// earlier may include people or events that have been deleted.
func (c *Catalog) DeletionVersion() uint64 { return c.latest.Load().deletionVersion }

// CurrentIndex returns an index that has every build recorded before the call. It costs one small query if there is no
// new build. Use one index for the whole of a request, so that its parts are consistent.
func (c *Catalog) CurrentIndex(ctx context.Context) (buildstore.Index, error) {
	return c.getIndexAsOf(ctx, time.Now())
}

// RecentIndex returns an index that is at most MaxStaleness old. It waits for a refresh if the cached index is older.
// Once the index is half that old, it starts a refresh in the background, so under steady load it never waits.
func (c *Catalog) RecentIndex(ctx context.Context) (buildstore.Index, error) {
	latest := c.latest.Load()
	age := time.Since(latest.readAt)
	if age > MaxStaleness {
		return c.getIndexAsOf(ctx, time.Now().Add(-MaxStaleness))
	}
	if age > MaxStaleness/2 {
		c.startBackgroundRefresh(ctx)
	}
	return latest.index, nil
}

// startBackgroundRefresh starts a refresh that outlives ctx, unless one is in flight. If it fails, the first caller to
// find the index too old refreshes again, and gets the error.
func (c *Catalog) startBackgroundRefresh(ctx context.Context) {
	c.refreshes.DoChan("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), backgroundRefreshTimeout)
		defer cancel()
		return nil, c.refresh(ctx)
	})
}

// getIndexAsOf returns an index that has every build recorded before minReadAt. If the cached index is older, it starts
// a refresh, or joins the one in flight, and repeats until the index is recent enough.
//
// It returns the error of a refresh only if this call started it. A refresh that another caller started runs under that
// caller's context, and may have failed only because that context ended, so this call tries again.
func (c *Catalog) getIndexAsOf(ctx context.Context, minReadAt time.Time) (buildstore.Index, error) {
	for c.latest.Load().readAt.Before(minReadAt) {
		isOwnRefresh := false
		results := c.refreshes.DoChan("", func() (any, error) {
			isOwnRefresh = true
			return nil, c.refresh(ctx)
		})
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case result := <-results:
			if isOwnRefresh && result.Err != nil {
				return nil, result.Err
			}
		}
	}
	return c.latest.Load().index, nil
}

// readChanges performs one refresh, and stores the result in c.latest. It reads the index of builds again only if the
// checksum of the table builds has changed. It empties c.cache if the deletion log has changed. Only one goroutine may
// run it at a time.
func (c *Catalog) readChanges(ctx context.Context) error {
	previous := c.latest.Load()
	next := &indexSnapshot{index: previous.index, readAt: time.Now()}
	err := c.db.NewQuery().ScanRow(ctx, "SELECT sum(attempt), "+deletionlog.VersionSQL+" FROM builds",
		&next.checksum, &next.deletionVersion)
	if err != nil {
		return fmt.Errorf("checking for new builds: %w", err)
	}
	if next.deletionVersion != previous.deletionVersion {
		c.cache.clear()
	}
	if next.checksum != previous.checksum {
		next.index, err = buildstore.ReadIndex(ctx, c.db)
		if err != nil {
			return err
		}
	}
	c.latest.Store(next)
	return nil
}

// buildKey identifies one build of a tag or a segment. The key types of the cache are defined from it.
type buildKey struct {
	name  string
	runID uint64
}

func newBuildKey(build buildstore.Result) buildKey {
	return buildKey{name: build.Name, runID: build.RunID}
}
