package deletionlog

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrErased tells a worker to discard the people that it holds in memory, and to read them again.
var ErrErased = errors.New("someone has been erased")

// Watcher notifies one goroutine, which holds people in memory, that an erasure has closed: that is, that a person's
// data has been deleted from every table. Several Watchers may share a Cache, but one Watcher is not safe for
// concurrent use.
type Watcher struct {
	cache *Cache
	// lastErasureClosedAt identifies the latest closed erasure that the goroutine knows of.
	lastErasureClosedAt time.Time
}

// NewWatcher refreshes cache and returns a Watcher for the erasures that close from then on. Call it before loading
// any person into memory.
func NewWatcher(ctx context.Context, cache *Cache) (*Watcher, error) {
	if _, err := cache.Refresh(ctx); err != nil {
		return nil, err
	}
	return &Watcher{cache: cache, lastErasureClosedAt: cache.current.Load().lastErasureClosedAt}, nil
}

// CheckErasures refreshes the cache. It returns ErrErased if an erasure has closed since the previous call.
func (w *Watcher) CheckErasures(ctx context.Context) error {
	if _, err := w.cache.Refresh(ctx); err != nil {
		return err
	}
	closedAt := w.cache.current.Load().lastErasureClosedAt
	if closedAt.Equal(w.lastErasureClosedAt) {
		return nil
	}
	w.lastErasureClosedAt = closedAt
	return ErrErased
}

// FilterErased removes, in place, the items of people who are being erased. A worker calls it before it writes rows
// about the people that it holds in memory. getPerson returns the typed id of an item's person. Like CheckErasures,
// it returns ErrErased if an erasure has closed since the previous check.
func FilterErased[T any](ctx context.Context, w *Watcher, items []T, getPerson func(T) string) ([]T, error) {
	if len(items) == 0 {
		return nil, nil
	}
	if err := w.CheckErasures(ctx); err != nil {
		return items, err
	}
	if w.cache.current.Load().erasuresCoverUntil.Equal(w.lastErasureClosedAt) {
		// No erasure is open.
		return items, nil
	}
	ids := make([]string, len(items))
	for i, item := range items {
		ids[i] = getPerson(item)
	}
	erasures, err := w.cache.FindErasures(ctx, ids, w.lastErasureClosedAt)
	if err != nil {
		return items, err
	}
	return slices.DeleteFunc(items, func(item T) bool {
		_, isErased := erasures[getPerson(item)]
		return isErased
	}), nil
}
