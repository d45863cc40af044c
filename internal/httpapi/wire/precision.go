package wire

import (
	"fmt"
	"strconv"
)

// roundingUnit is the multiple to which a count is rounded down for a caller who lacks rbac.ReadPeople.
const roundingUnit = 10

// Precision says whether a response's counts are rounded. It is embedded in each response that has counts which the
// caller's request can influence.
type Precision struct {
	// Rounded is true if those counts are rounded down to a multiple of 10, because the caller lacks rbac.ReadPeople.
	// A count of 0 then means "under 10".
	Rounded bool `json:"rounded"`
}

// RoundCount returns count, rounded down to a multiple of roundingUnit if p.Rounded is true.
func (p Precision) RoundCount(count int64) int64 {
	if p.Rounded {
		return count - count%roundingUnit
	}
	return count
}

// HidesCount reports whether count, which may be exact or rounded, is too small to be shown.
func (p Precision) HidesCount(count int64) bool { return p.Rounded && count < roundingUnit }

// FormatCount returns the digits of RoundCount, or "under 10" if p hides count.
func (p Precision) FormatCount(count int64) string {
	if p.HidesCount(count) {
		return fmt.Sprint("under ", roundingUnit)
	}
	return fmt.Sprint(p.RoundCount(count))
}

// ComputePercent returns count as a percentage of total, to one decimal place. Both must be exact, because a ratio of
// rounded counts can be far from the true one. It returns nil if total is 0, or if p hides count.
func (p Precision) ComputePercent(count, total int64) *float64 {
	if total == 0 || p.HidesCount(count) {
		return nil
	}
	// The verb %.1f rounds as every printed percentage does, and its output always parses.
	percent, _ := strconv.ParseFloat(fmt.Sprintf("%.1f", 100*float64(count)/float64(total)), 64)
	return &percent
}

// HidesDifference reports whether a and b differ by a count that p hides, other than 0. A rate gives away its exact
// count, so rates for both would reveal that difference.
func (p Precision) HidesDifference(a, b int64) bool {
	return a != b && p.HidesCount(max(a-b, b-a))
}

// FindRevealingCounts returns the indexes of the counts that must have no rate, so that subtracting from total one
// count, or all those that keep a rate, gives no count that p hides (complementary suppression). total and counts must
// be exact, except that a count which already has no rate must be 0.
func (p Precision) FindRevealingCounts(total int64, counts []int64) []int {
	var indexes []int
	var ratedSum int64
	smallestIndex := -1
	for i, count := range counts {
		if p.HidesCount(count) {
			continue
		}
		if p.HidesDifference(total, count) {
			indexes = append(indexes, i)
			continue
		}
		ratedSum += count
		if smallestIndex < 0 || count < counts[smallestIndex] {
			smallestIndex = i
		}
	}
	if smallestIndex >= 0 && p.HidesDifference(total, ratedSum) {
		indexes = append(indexes, smallestIndex)
	}
	return indexes
}

// KeepIfRated returns count if it has the rate percent, and 0 if percent is nil, as FindRevealingCounts expects.
func KeepIfRated(count int64, percent *float64) int64 {
	if percent == nil {
		return 0
	}
	return count
}
