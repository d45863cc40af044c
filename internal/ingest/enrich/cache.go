package enrich

import "sync/atomic"

// lockFreeCache is a fixed-size, two-way set-associative cache whose keys are 64-bit hashes. Each key has two possible
// slots, so two frequent keys seldom evict each other. The zero value is empty, and it is safe for concurrent use.
type lockFreeCache[T any] struct {
	slots [1 << 15]atomic.Pointer[cacheEntry[T]]
}

// cacheEntry is the immutable content of one slot.
type cacheEntry[T any] struct {
	key   uint64
	value T
}

// getSlots returns the two slots in which key may be stored. They are adjacent: their indexes differ only in the lowest
// bit.
func (c *lockFreeCache[T]) getSlots(key uint64) (primary, secondary *atomic.Pointer[cacheEntry[T]]) {
	index := key % uint64(len(c.slots))
	return &c.slots[index], &c.slots[index^1]
}

// get returns the value that is stored for key. found is false if there is none, or if it has been evicted.
func (c *lockFreeCache[T]) get(key uint64) (value T, found bool) {
	primary, secondary := c.getSlots(key)
	if entry := primary.Load(); entry != nil && entry.key == key {
		return entry.value, true
	}
	if entry := secondary.Load(); entry != nil && entry.key == key {
		return entry.value, true
	}
	return value, false
}

// put stores value in key's primary slot, and moves another key's entry from there to the secondary slot.
func (c *lockFreeCache[T]) put(key uint64, value T) {
	primary, secondary := c.getSlots(key)
	displaced := primary.Swap(&cacheEntry[T]{key: key, value: value})
	if displaced != nil && displaced.key != key {
		secondary.Store(displaced)
	}
}
