package bitmap

import (
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"
)

// Formula is a boolean expression over membership in sets. It is evaluated one bucket at a time, on all CPUs, in pooled
// uncompressed bitsets, so no intermediate Set is built.
//
// A Formula is a disjunction that may be negated. It is true for a dense id (the integer that stands for a person) that
// is in any Set in the field sets, or that satisfies any Formula in the field operands. And is expressed by De Morgan's
// law.
type Formula struct {
	sets     []Set
	operands []Formula
	negated  bool
}

// InAny returns a formula that is true for a member of at least one of the given sets.
func InAny(sets ...Set) Formula { return Formula{sets: sets} }

// Not returns the negation of f.
func (f Formula) Not() Formula {
	f.negated = !f.negated
	return f
}

// Or returns the disjunction of f and other.
func (f Formula) Or(other Formula) Formula {
	if f.negated {
		return Formula{operands: []Formula{f, other}}
	}
	// Clip makes append copy the operands, which other formulas may share.
	return Formula{sets: f.sets, operands: append(slices.Clip(f.operands), other)}
}

// And returns the conjunction of f and other.
func (f Formula) And(other Formula) Formula { return f.Not().Or(other.Not()).Not() }

// SizeBytes estimates the memory that the formula's sets use.
func (f Formula) SizeBytes() int64 {
	var size int64
	for _, set := range f.sets {
		size += set.SizeBytes()
	}
	for _, operand := range f.operands {
		size += operand.SizeBytes()
	}
	return size
}

// Filter returns the members of s that satisfy formula.
func (s Set) Filter(formula Formula) Set {
	var mu sync.Mutex
	result := Set{}
	s.evaluateByBucket(formula, func(bucket uint32, matches *bitset) {
		bitmap := roaring.FromDense(matches[:], true)
		if bitmap.IsEmpty() {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		result[bucket] = bitmap
	})
	return result
}

// CountMatching returns the number of members of s that satisfy formula.
func (s Set) CountMatching(formula Formula) int64 {
	var total atomic.Int64
	s.evaluateByBucket(formula, func(_ uint32, matches *bitset) {
		count := 0
		for _, word := range matches {
			count += bits.OnesCount64(word)
		}
		total.Add(int64(count))
	})
	return total.Load()
}

// bitset is an uncompressed bitmap with one bit for each offset in a bucket. A bucket is a range of bucketSize
// consecutive dense ids.
type bitset [bucketSize / 64]uint64

// bitsetPool holds bitsets with undefined contents.
var bitsetPool = sync.Pool{New: func() any { return new(bitset) }}

// evaluateByBucket calls visit for each bucket of s, with the members that satisfy formula. It calls visit from several
// goroutines, and visit must not retain matches.
func (s Set) evaluateByBucket(formula Formula, visit func(bucket uint32, matches *bitset)) {
	formula = formula.And(InAny(s))
	buckets := slices.Collect(maps.Keys(s))
	var claimedCount atomic.Int64
	var workers sync.WaitGroup
	for range min(len(buckets), runtime.GOMAXPROCS(0)) {
		workers.Go(func() {
			matches := bitsetPool.Get().(*bitset)
			defer bitsetPool.Put(matches)
			for {
				index := int(claimedCount.Add(1)) - 1
				if index >= len(buckets) {
					return
				}
				clear(matches[:])
				formula.addMatches(buckets[index], matches)
				visit(buckets[index], matches)
			}
		})
	}
	workers.Wait()
}

// addMatches sets the bit in result of each offset in bucket that satisfies f. It leaves the other bits unchanged.
func (f Formula) addMatches(bucket uint32, result *bitset) {
	union := bitsetPool.Get().(*bitset)
	defer bitsetPool.Put(union)
	scratch := bitsetPool.Get().(*bitset)
	defer bitsetPool.Put(scratch)

	clear(union[:])
	for i, set := range f.sets {
		bitmap := set[bucket]
		if bitmap == nil {
			continue
		}
		// WriteDenseTo may overwrite existing bits, so only the first set is written to union directly.
		if i == 0 {
			bitmap.WriteDenseTo(union[:])
			continue
		}
		clear(scratch[:])
		bitmap.WriteDenseTo(scratch[:])
		union.addBits(scratch, false)
	}
	for _, operand := range f.operands {
		operand.addMatches(bucket, union)
	}
	result.addBits(union, f.negated)
}

// addBits sets the bits that are set in other or, if invert is true, those that are clear in other.
func (b *bitset) addBits(other *bitset, invert bool) {
	var mask uint64
	if invert {
		mask = ^uint64(0)
	}
	for i := range b {
		b[i] |= other[i] ^ mask
	}
}
