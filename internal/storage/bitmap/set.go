// Package bitmap holds sets of people as compressed bitmaps, and moves them to and from ClickHouse.
//
// A member is a dense id: the small integer that package identity/dictionary assigns to each id, and that SQL calls
// number. Builds write a set for each segment and each tag value. The api and rules workers read and combine them.
//
// A dense id is split into a bucket, its high bits, and an offset within the bucket. In ClickHouse a set is one row per
// bucket, with the columns bucket and bitmap.
package bitmap

import "github.com/RoaringBitmap/roaring/v2"

// BucketBits is the number of low bits of a dense id that form its offset. Buckets are processed independently, and let
// dense ids exceed 32 bits. Stored bitmaps and the public views depend on this value.
const BucketBits = 20

// bucketSize is the number of dense ids in a bucket.
const bucketSize = 1 << BucketBits

// Set is a set of dense ids. It maps each bucket that has a member to a bitmap of the members' offsets. Operations on
// two sets modify neither.
type Set map[uint32]*roaring.Bitmap

// BucketIndex returns the bucket of denseID.
func BucketIndex(denseID uint64) uint32 { return uint32(denseID >> BucketBits) }

// offsetInBucket returns the offset of denseID within its bucket.
func offsetInBucket(denseID uint64) uint32 { return uint32(denseID % bucketSize) }

// Count returns the number of members.
func (s Set) Count() int64 {
	var count int64
	for _, bitmap := range s {
		count += int64(bitmap.GetCardinality())
	}
	return count
}

// Contains reports whether denseID is a member.
func (s Set) Contains(denseID uint64) bool {
	bitmap, ok := s[BucketIndex(denseID)]
	return ok && bitmap.Contains(offsetInBucket(denseID))
}

// Add adds denseIDs to the set.
func (s Set) Add(denseIDs ...uint64) {
	for _, denseID := range denseIDs {
		bucket := BucketIndex(denseID)
		bitmap := s[bucket]
		if bitmap == nil {
			bitmap = roaring.New()
			s[bucket] = bitmap
		}
		bitmap.Add(offsetInBucket(denseID))
	}
}

// SizeBytes estimates the memory that the set uses.
func (s Set) SizeBytes() int64 {
	const bucketOverheadBytes = 1 << 10
	var size int64
	for _, bitmap := range s {
		size += bucketOverheadBytes + int64(bitmap.GetSizeInBytes())
	}
	return size
}

// And returns the intersection of s and other.
func (s Set) And(other Set) Set { return combineSets(s, other, roaring.And) }

// CountAnd returns the size of the intersection of s and other, without building it.
func (s Set) CountAnd(other Set) int64 {
	var count int64
	for bucket, bitmap := range s {
		count += int64(bitmap.AndCardinality(other.getOrEmpty(bucket)))
	}
	return count
}

// Or returns the union of s and other.
func (s Set) Or(other Set) Set { return combineSets(s, other, roaring.Or) }

// AndNot returns the members of s that are not in other.
func (s Set) AndNot(other Set) Set { return combineSets(s, other, roaring.AndNot) }

// combineSets applies operation to each bucket of a or b, and leaves out the buckets whose result is empty.
func combineSets(a, b Set, operation func(a, b *roaring.Bitmap) *roaring.Bitmap) Set {
	result := Set{}
	for _, operand := range []Set{a, b} {
		for bucket := range operand {
			if _, done := result[bucket]; !done {
				result[bucket] = operation(a.getOrEmpty(bucket), b.getOrEmpty(bucket))
			}
		}
	}
	for bucket, bitmap := range result {
		if bitmap.IsEmpty() {
			delete(result, bucket)
		}
	}
	return result
}

// getOrEmpty returns the bitmap of bucket. If there is none, it returns a new one that is not part of the set.
func (s Set) getOrEmpty(bucket uint32) *roaring.Bitmap {
	if bitmap, ok := s[bucket]; ok {
		return bitmap
	}
	return roaring.New()
}
