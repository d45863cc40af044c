package catalog

import (
	"math"
	"sync/atomic"

	"github.com/maypok86/otter/v2"
)

// entryOverheadBytes is about how much memory an entry takes even if its value is empty.
const entryOverheadBytes = 256

// cache holds values of any type, up to a total size in bytes, and evicts those that are least likely to be used again.
// Its keys identify builds, whose content changes only when data is deleted, as by the erasure of a person.
type cache struct {
	capacityBytes int64
	// entries is nil if capacityBytes is 0.
	entries atomic.Pointer[otter.Cache[any, cacheEntry]]
}

// cacheEntry is a cached value with its estimated size.
type cacheEntry struct {
	value any
	// sizeBytes includes entryOverheadBytes.
	sizeBytes uint32
}

// newCache returns an empty cache. If capacityBytes is not positive, the cache stores nothing.
func newCache(capacityBytes int64) *cache {
	c := &cache{capacityBytes: capacityBytes}
	c.clear()
	return c
}

// clear empties the cache. It replaces c.entries, so that a load which is in flight, and may have read data that has
// since been deleted, stores its result where nobody will find it.
func (c *cache) clear() {
	if c.capacityBytes <= 0 {
		return
	}
	c.entries.Store(otter.Must(&otter.Options[any, cacheEntry]{
		MaximumWeight: uint64(c.capacityBytes),
		Weigher:       func(_ any, entry cacheEntry) uint32 { return entry.sizeBytes },
		// Eviction runs in the goroutine that adds an entry, so that the cache is not left over its capacity.
		Executor: func(task func()) { task() },
	}))
}

// getOrLoadAll returns the value for each key in keys. It passes the keys that are not cached to one call of load,
// which must return their values in the same order, and caches each of those values that fits. estimateSize returns the
// memory that a value takes, in bytes.
func getOrLoadAll[K comparable, V any](
	c *cache, keys []K, estimateSize func(V) int64, load func(missingKeys []K) ([]V, error),
) ([]V, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	entries := c.entries.Load()
	if entries == nil {
		return load(keys)
	}
	values := make([]V, len(keys))
	var missingKeys []K
	var missingIndexes []int
	for i, key := range keys {
		if entry, isCached := entries.GetIfPresent(key); isCached {
			values[i] = entry.value.(V)
			continue
		}
		missingKeys = append(missingKeys, key)
		missingIndexes = append(missingIndexes, i)
	}
	if len(missingKeys) == 0 {
		return values, nil
	}
	loaded, err := load(missingKeys)
	if err != nil {
		return nil, err
	}
	for i, value := range loaded {
		values[missingIndexes[i]] = value
		sizeBytes := entryOverheadBytes + estimateSize(value)
		if sizeBytes <= min(c.capacityBytes, math.MaxUint32) {
			entries.Set(missingKeys[i], cacheEntry{value: value, sizeBytes: uint32(sizeBytes)})
		}
	}
	return values, nil
}

// getOrLoad returns the cached value of key. If there is none, it calls load, and caches the result if it fits.
func getOrLoad[K comparable, V any](c *cache, key K, estimateSize func(V) int64, load func() (V, error)) (V, error) {
	values, err := getOrLoadAll(c, []K{key}, estimateSize, func([]K) ([]V, error) {
		value, err := load()
		return []V{value}, err
	})
	if err != nil {
		var zero V
		return zero, err
	}
	return values[0], nil
}
