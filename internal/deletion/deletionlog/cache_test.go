//go:build integration

package deletionlog

import (
	"maps"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

func TestCache_FollowsAnErasureFromOpenToClosed(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	ctx := t.Context()
	cache := NewCache(db)
	var watchers [2]*Watcher
	for i := range watchers {
		var err error
		watchers[i], err = NewWatcher(ctx, cache)
		assert.NoError(t, err)
	}
	filterPeople := func() ([]string, error) {
		return FilterErased(ctx, watchers[0], []string{"user:a", "user:erased"}, func(id string) string { return id })
	}

	erasure, err := OpenRemoval(ctx, db, Removal{Kind: Erasure}, "user:erased", "anonymous:erased")
	assert.NoError(t, err)
	people, err := filterPeople()
	assert.NoError(t, err)
	assert.DeepEqual(t, "people while the erasure is open", people, []string{"user:a"})
	assert.Equal(t, "open removals", len(cache.OpenRemovals()), 1)

	// Each watcher is told once, whichever of them refreshes the cache.
	assert.NoError(t, CloseRemovals(ctx, db, erasure))
	for _, watcher := range watchers {
		assert.Equal(t, "first check after the erasure", watcher.CheckErasures(ctx), ErrErased)
		assert.NoError(t, watcher.CheckErasures(ctx))
	}
	assert.Equal(t, "open removals", len(cache.OpenRemovals()), 0)
	people, err = filterPeople()
	assert.NoError(t, err)
	assert.DeepEqual(t, "people after the erasure", people, []string{"user:a", "user:erased"})

	// A second erasure replaces the first in the cache, but not in the table of tombstones.
	second, err := OpenRemoval(ctx, db, Removal{Kind: Erasure}, "user:second")
	assert.NoError(t, err)
	assert.NoError(t, CloseRemovals(ctx, db, second))
	changed, err := cache.Refresh(ctx)
	assert.NoError(t, err)
	assert.Equal(t, "changed", changed, true)
	erasures, err := cache.FindErasures(ctx, []string{"user:a", "user:erased", "user:second"}, time.Time{})
	assert.NoError(t, err)
	assert.DeepEqual(t, "erased ids", slices.Sorted(maps.Keys(erasures)), []string{"user:erased", "user:second"})

	past := time.Now().Add(-time.Hour)
	future := time.Now().Add(time.Hour)
	remaining, counts, err := FilterDeleted(ctx, cache, []event.Event{
		{Sender: "user:erased", MessageID: "replayed", ReceivedAt: past, Timestamp: past},
		{Sender: "user:erased", MessageID: "imported", ReceivedAt: future, Timestamp: past},
		{Sender: "user:erased", MessageID: "new", ReceivedAt: future, Timestamp: future},
	}, func(e *event.Event) *event.Event { return e })
	assert.NoError(t, err)
	assert.DeepEqual(t, "deleted counts", counts, map[Kind]int{Erasure: 2})
	assert.Equal(t, "remaining event", remaining[0].MessageID, "new")
}
