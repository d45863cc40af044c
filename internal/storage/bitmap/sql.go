package bitmap

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var (
	// BucketSQL is the bucket (the high bits) of the column number, which holds a dense id: the integer that stands for
	// a person.
	BucketSQL = fmt.Sprintf("toUInt32(bitShiftRight(number, %d))", BucketBits)
	// OffsetSQL is the offset within its bucket of the dense id in the column number.
	OffsetSQL = fmt.Sprintf("toUInt32(bitAnd(number, %d))", bucketSize-1)
	// DenseIDSQL expands a row with the columns bucket and bitmap to one row for each member's dense id.
	DenseIDSQL = fmt.Sprintf("bitShiftLeft(toUInt64(bucket), %d) + arrayJoin(bitmapToArray(bitmap))", BucketBits)
)

// GroupByLabelSQL takes a query with the columns label and number (a dense id), and returns a query with the columns
// label, bucket and bitmap that holds the set of each label.
func GroupByLabelSQL(denseIDsSQL string) string {
	return fmt.Sprintf("SELECT label, %s AS bucket, groupBitmapState(%s) AS bitmap FROM (%s) GROUP BY label, bucket",
		BucketSQL, OffsetSQL, denseIDsSQL)
}

// IntersectsSQL returns the condition that a row with the columns bucket and bitmap has a member of s.
func (s Set) IntersectsSQL() string {
	conditions := s.formatEachBucket("bucket = %d AND bitmapHasAny(bitmap, %s)")
	// The final 0 makes the condition of an empty set false.
	return strings.Join(append(conditions, "0"), " OR ")
}

// SubtractSQL returns the ALTER TABLE actions that remove the members of s from a table with the columns bucket and
// bitmap.
func (s Set) SubtractSQL() string {
	const format = "UPDATE bitmap = bitmapAndnot(bitmap, %[2]s) WHERE bucket = %[1]d AND bitmapHasAny(bitmap, %[2]s)"
	return strings.Join(s.formatEachBucket(format), ", ")
}

// formatEachBucket applies format to each bucket's index and an SQL literal of its bitmap, in order of bucket. A
// literal is needed because a mutation cannot read an external table.
func (s Set) formatEachBucket(format string) []string {
	var formatted []string
	for _, bucket := range slices.Sorted(maps.Keys(s)) {
		array := strings.ReplaceAll(fmt.Sprint(s[bucket].ToArray()), " ", ",")
		formatted = append(formatted, fmt.Sprintf(format, bucket, "bitmapBuild(CAST("+array+" AS Array(UInt32)))"))
	}
	return formatted
}
