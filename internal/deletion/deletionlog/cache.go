package deletionlog

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Cache is a process's in-memory copy of the removals: the erasures of people, undos of imports, and expiries of old
// data. It is safe for concurrent use. A removal is open until its rows are purged, and then closed.
type Cache struct {
	db      *clickhouse.DB
	current atomic.Pointer[snapshot]
	// reloadLock keeps a slow reload from replacing the snapshot of a later one.
	reloadLock *semaphore.Weighted

	// journal is nil if the cache does not detect restores.
	journal *Journal
	// verifiedPosition is the latest position at which the database had every removal of the journal, and verifiedAt is
	// when that was last confirmed.
	verifiedPosition atomic.Pointer[logPosition]
	verifiedAt       atomic.Pointer[time.Time]
	// savedPosition is the latest position at which SaveToJournal succeeded.
	savedPosition atomic.Pointer[logPosition]
}

// snapshot is the immutable content of a Cache at one version of the log.
type snapshot struct {
	// version is the row count of removal_log.
	version uint64
	// removals holds every removal except the closed erasures, of which it holds only the latest, so it stays small.
	removals []Removal
	// coversUntil is the greatest CoversUntil of all removals.
	coversUntil time.Time
	// erasuresCoverUntil is the greatest CoversUntil of the erasures.
	erasuresCoverUntil time.Time
	// lastErasureClosedAt is when the latest closed erasure was closed.
	lastErasureClosedAt time.Time
}

// newSnapshot returns the snapshot that holds removals, and computes its times from them.
func newSnapshot(version uint64, removals []Removal) *snapshot {
	s := &snapshot{version: version, removals: removals}
	for _, removal := range removals {
		s.coversUntil = timespan.Later(s.coversUntil, removal.CoversUntil)
		if removal.Kind != Erasure {
			continue
		}
		s.erasuresCoverUntil = timespan.Later(s.erasuresCoverUntil, removal.CoversUntil)
		if removal.Closed {
			s.lastErasureClosedAt = removal.CoversUntil
		}
	}
	return s
}

// NewCache returns a Cache that is empty until Refresh is called.
func NewCache(db *clickhouse.DB) *Cache {
	c := &Cache{db: db, reloadLock: semaphore.NewWeighted(1)}
	c.current.Store(&snapshot{})
	return c
}

// SetJournal makes Refresh compare the database with journal. A worker must call it before it first uses c.
func (c *Cache) SetJournal(journal *Journal) { c.journal = journal }

// Refresh brings the cache up to date, which costs one small query if the log has not changed. It reports whether
// this call changed the cache. A goroutine that shares the cache with others must compare Version instead. It
// returns ErrRestored while the database lacks a removal that the Journal has.
func (c *Cache) Refresh(ctx context.Context) (changed bool, err error) {
	version, err := c.readVerifiedVersion(ctx)
	if err != nil || version == c.Version() {
		return false, err
	}
	if err := c.reloadLock.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer c.reloadLock.Release(1)

	// Another goroutine may have loaded a later version while this one waited for the lock.
	version, err = c.readVersion(ctx)
	if err != nil || version == c.Version() {
		return false, err
	}
	// All closed erasures share the LIMIT BY key 0, so only the latest of them is read.
	removals, err := ListRemovals(ctx, c.db.NewQuery(),
		"ORDER BY closed_at DESC, removal LIMIT 1 BY if(kind = 'erasure' AND closed_at IS NOT NULL, 0, removal)")
	if err != nil {
		return false, err
	}
	c.current.Store(newSnapshot(version, removals))
	return true, nil
}

// readVersion returns the current version of the log in ClickHouse, which is the row count of removal_log.
func (c *Cache) readVersion(ctx context.Context) (uint64, error) {
	var version uint64
	q := c.db.WithLowLatencySettings().NewQuery()
	if err := q.ScanRow(ctx, "SELECT count() FROM removal_log", &version); err != nil {
		return 0, fmt.Errorf("counting the rows of removal_log: %w", err)
	}
	return version, nil
}

// Version returns a number that changes whenever a Refresh changes the cache.
func (c *Cache) Version() uint64 { return c.current.Load().version }

// OpenRemovals returns the removals that are not closed, oldest first.
func (c *Cache) OpenRemovals() []Removal {
	return slices.DeleteFunc(slices.Clone(c.current.Load().removals), func(r Removal) bool { return r.Closed })
}

// HasUndoOrExpiry reports whether the log holds an undo or an expiry, open or closed.
func (c *Cache) HasUndoOrExpiry() bool {
	return slices.ContainsFunc(c.current.Load().removals, func(r Removal) bool { return r.Kind != Erasure })
}

// FindErasures returns the latest erasure of each id in typedIDs, such as "user:42", keyed by that id. It leaves out an
// id that was never erased, or whose erasure was closed at or before since. Only Kind, OpenedAt and CoversUntil are
// set.
func (c *Cache) FindErasures(ctx context.Context, typedIDs []string, since time.Time) (map[string]Removal, error) {
	if len(typedIDs) == 0 || !c.current.Load().erasuresCoverUntil.After(since) {
		return nil, nil
	}
	idsByDigest := map[string]string{}
	var digests []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(typedIDs))) {
		digest := DigestID(id)
		idsByDigest[digest] = id
		digests = append(digests, digest)
	}
	q := c.db.NewQuery()
	digestTable, err := clickhouse.AddExternalList(q, "requested_digest String", digests)
	if err != nil {
		return nil, err
	}
	sql := fmt.Sprintf(`
		SELECT digest, max(opened_at), max(%s) FROM (SELECT * FROM tombstones WHERE digest IN %s) AS matching
		JOIN removals USING removal GROUP BY digest`, coversUntilSQL, digestTable)

	erasures := map[string]Removal{}
	erasure := Removal{Kind: Erasure}
	var digest string
	addErasure := func() error {
		if erasure.CoversUntil.After(since) {
			erasures[idsByDigest[digest]] = erasure
		}
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addErasure, &digest, &erasure.OpenedAt, &erasure.CoversUntil); err != nil {
		return nil, fmt.Errorf("reading the tombstones of %d ids: %w", len(digests), err)
	}
	return erasures, nil
}
