package window

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"footfall.dev/footfall/internal/event"
)

const (
	// minGenerationCapacity is the number of fingerprints in the first generation. Each later one holds as many as all
	// before it, up to maxGenerationCapacity.
	minGenerationCapacity = 1 << 20
	// maxGenerationCapacity is a fraction of maxTotalCapacity, so that there is always an old generation to drop.
	maxGenerationCapacity = maxTotalCapacity / 8
	// maxTotalCapacity takes 192 MiB. Beyond it the newest generation is overfilled, which causes more false positives
	// and so more lookups, but never a wrong result.
	maxTotalCapacity = 64 << 20
	// bitsPerKey gives about one false positive in 10,000 for each full generation.
	bitsPerKey   = 24
	bitsPerBlock = 512
)

// bloomFilter is a Bloom filter of event fingerprints (the hashes that identify duplicates) that grows, and expires old
// entries, one generation at a time. It can give false positives, but no false negatives. The zero value is empty, and
// it is safe for concurrent use.
type bloomFilter struct {
	mu sync.Mutex
	// generations are ordered from oldest to newest. Fingerprints are added to the newest.
	generations []*generation
	// expiredBefore is the time before which fingerprints may have been dropped.
	expiredBefore time.Time
}

// generation is a blocked Bloom filter of fixed size.
type generation struct {
	blocks   []block
	keyCount int
	// capacity is the keyCount at which the generation is full.
	capacity int
	// maxReceivedAt is the latest time with which a fingerprint was added.
	maxReceivedAt time.Time
}

// block is one CPU cache line. A fingerprint sets one bit in each word of a single block.
type block [bitsPerBlock / 64]uint64

// locateKey returns the block of fingerprint, and a value whose successive groups of 6 bits are the bit indexes in that
// block's words. No hash function is needed, because a fingerprint is a hash.
func (g *generation) locateKey(fingerprint event.Fingerprint) (target *block, bitIndexes uint64) {
	blockIndex := binary.LittleEndian.Uint64(fingerprint[:]) % uint64(len(g.blocks))
	return &g.blocks[blockIndex], binary.LittleEndian.Uint64(fingerprint[8:])
}

// mayContain reports whether fingerprint may have been added to this generation. False means that it certainly was not.
// True means that all its bits are set, which other fingerprints can also cause.
func (g *generation) mayContain(fingerprint event.Fingerprint) bool {
	target, bitIndexes := g.locateKey(fingerprint)
	for i, word := range target {
		bitIndex := (bitIndexes >> (6 * i)) % 64
		if (word>>bitIndex)&1 == 0 {
			return false
		}
	}
	return true
}

// addKey sets the bits of fingerprint, and increments keyCount.
func (g *generation) addKey(fingerprint event.Fingerprint) {
	target, bitIndexes := g.locateKey(fingerprint)
	for i := range target {
		bitIndex := (bitIndexes >> (6 * i)) % 64
		target[i] |= 1 << bitIndex
	}
	g.keyCount++
}

// add adds the fingerprint of an event that was received at receivedAt.
func (f *bloomFilter) add(fingerprint event.Fingerprint, receivedAt time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.generations) == 0 || f.newestGeneration().keyCount >= f.newestGeneration().capacity {
		f.addGeneration()
	}
	newest := f.newestGeneration()
	// A batch that is retried many times must not use up capacity.
	if !newest.mayContain(fingerprint) {
		newest.addKey(fingerprint)
	}
	if receivedAt.After(newest.maxReceivedAt) {
		newest.maxReceivedAt = receivedAt
	}
}

func (f *bloomFilter) newestGeneration() *generation { return f.generations[len(f.generations)-1] }

// addGeneration appends an empty generation, unless that would exceed maxTotalCapacity.
func (f *bloomFilter) addGeneration() {
	totalCapacity := 0
	for _, g := range f.generations {
		totalCapacity += g.capacity
	}
	capacity := min(max(minGenerationCapacity, totalCapacity), maxGenerationCapacity)
	if totalCapacity+capacity > maxTotalCapacity {
		return
	}
	blocks := make([]block, capacity*bitsPerKey/bitsPerBlock)
	f.generations = append(f.generations, &generation{blocks: blocks, capacity: capacity})
}

// mayContain reports whether fingerprint may have been added with a receivedAt at or after since. False means that it
// certainly was not. True means that the caller must check in the database.
//
// since does not narrow the search, which covers all generations. It matters only if it is before f.expiredBefore: the
// filter may have dropped fingerprints from that period, so the result is then always true.
func (f *bloomFilter) mayContain(fingerprint event.Fingerprint, since time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if since.Before(f.expiredBefore) {
		return true
	}
	return slices.ContainsFunc(f.generations, func(g *generation) bool { return g.mayContain(fingerprint) })
}

// expireBefore drops the generations whose fingerprints were all added with a time before threshold.
func (f *bloomFilter) expireBefore(threshold time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !threshold.After(f.expiredBefore) {
		return
	}
	f.expiredBefore = threshold
	f.generations = slices.DeleteFunc(f.generations, func(g *generation) bool {
		return g.maxReceivedAt.Before(threshold)
	})
}
