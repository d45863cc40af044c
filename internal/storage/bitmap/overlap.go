package bitmap

import (
	"math/bits"
	"sync"
)

// CountPairwiseOverlaps returns the upper triangle of the matrix of intersection sizes: element [i][k] is the size of
// the intersection of rows[i] and columns[i+1+k]. It expands each bucket (the members with the same high bits) to
// uncompressed bits, which intersect many times faster than sparse bitmaps, because each set takes part in many
// intersections.
func CountPairwiseOverlaps(rows, columns []Set) [][]int64 {
	overlaps := make([][]int64, len(rows))
	buckets := map[uint32]bool{}
	for i, row := range rows {
		overlaps[i] = make([]int64, len(columns)-i-1)
		for bucket := range row {
			buckets[bucket] = true
		}
	}
	columnWords := make([][]uint64, len(columns))
	for bucket := range buckets {
		runInParallel(len(columns), func(j int) { columnWords[j] = columns[j].getOrEmpty(bucket).ToDense() })
		runInParallel(len(rows), func(i int) {
			rowWords := rows[i].getOrEmpty(bucket).ToDense()
			for k, words := range columnWords[i+1:] {
				overlaps[i][k] += int64(countCommonBits(rowWords, words))
			}
		})
	}
	return overlaps
}

// countCommonBits returns the number of bits that are set in both a and b, which may differ in length.
func countCommonBits(a, b []uint64) int {
	count := 0
	for i := range min(len(a), len(b)) {
		count += bits.OnesCount64(a[i] & b[i])
	}
	return count
}

// runInParallel calls task concurrently with each index from 0 to count-1, and waits for all calls to return.
func runInParallel(count int, task func(index int)) {
	var tasks sync.WaitGroup
	for i := range count {
		tasks.Go(func() { task(i) })
	}
	tasks.Wait()
}
