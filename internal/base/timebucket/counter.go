// Package timebucket counts rows over a sliding time window incrementally: each update reads only the rows that were
// stored since the previous one. The operator uses it for the counts that it refreshes in status every few seconds.
package timebucket

import (
	"maps"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
)

// Count is a number of rows and the time of the latest of them.
type Count struct {
	Rows int64
	// Latest is zero if the caller does not track it.
	Latest time.Time
}

// add returns the Count of the rows of both c and other.
func (c Count) add(other Count) Count {
	return Count{Rows: c.Rows + other.Rows, Latest: timespan.Later(c.Latest, other.Latest)}
}

// Bucket identifies the rows that have the same Key and fall in the same interval. The caller chooses the length of
// the intervals.
type Bucket[K comparable] struct {
	// StartUnix is the start of the interval, in Unix seconds.
	StartUnix int64
	Key       K
}

// ReadFunc counts the rows that were stored after the time after, and at or before the time until. In the first call,
// after is the zero time.
type ReadFunc[K comparable] func(after, until time.Time) (map[Bucket[K]]Count, error)

// Counter holds a Count for each Bucket in a sliding window. The zero value is an empty Counter. It is not safe for
// concurrent use.
type Counter[K comparable] struct {
	// watermark is the storage time up to which rows have been counted.
	watermark time.Time
	buckets   map[Bucket[K]]Count
}

// Advance drops the existing buckets that start before windowStart, and then adds the rows stored up to watermark. The
// caller guarantees that every row with a storage time at or before watermark is already stored. Advance calls read
// only if watermark has increased. If read fails, the Counter is unchanged.
func (c *Counter[K]) Advance(windowStart, watermark time.Time, read ReadFunc[K]) error {
	var added map[Bucket[K]]Count
	if watermark.After(c.watermark) {
		var err error
		added, err = read(c.watermark, watermark)
		if err != nil {
			return err
		}
		c.watermark = watermark
	}

	if c.buckets == nil {
		c.buckets = map[Bucket[K]]Count{}
	}
	maps.DeleteFunc(c.buckets, func(bucket Bucket[K], _ Count) bool { return bucket.StartUnix < windowStart.Unix() })
	for bucket, count := range added {
		c.buckets[bucket] = c.buckets[bucket].add(count)
	}
	return nil
}

// Totals returns the Count of each key over the whole window.
func (c *Counter[K]) Totals() map[K]Count {
	totals := map[K]Count{}
	for bucket, count := range c.buckets {
		totals[bucket.Key] = totals[bucket.Key].add(count)
	}
	return totals
}
