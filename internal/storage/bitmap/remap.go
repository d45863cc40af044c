package bitmap

import (
	"context"
	"fmt"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// RemapIDs returns the sets that loadSets returns, with some members replaced. A member is a dense id, the integer that
// stands for a person. mappingSQL is a query with two columns: number is the dense id to remove, and replacement is the
// dense id to add instead.
//
// It calls loadSets concurrently with the query, and modifies the sets that loadSets returns. It holds the mapping of
// only one bucket (the dense ids with the same high bits) in memory at a time.
func RemapIDs(
	ctx context.Context, q *clickhouse.Query, loadSets func() ([]Set, error), mappingSQL string,
) ([]Set, error) {
	r := &remapper{replacements: make([]uint64, bucketSize)}
	waitForSets := sync.OnceValue(func() error {
		sets, err := loadSets()
		r.initSets(sets)
		return err
	})
	go func() { _ = waitForSets() }() // The calls below return the error.

	var (
		bucket             uint32
		count              uint64
		packedOffsets      []byte
		packedReplacements []byte
	)
	q.SetSetting("group_by_two_level_threshold", 1)
	sql := fmt.Sprintf("SELECT %s AS bucket, count(), %s, %s FROM (%s) GROUP BY bucket",
		BucketSQL, clickhouse.PackedArraySQL(OffsetSQL), clickhouse.PackedArraySQL("replacement"), mappingSQL)
	queryErr := q.ForEachRow(ctx, sql, func() error {
		if err := waitForSets(); err != nil {
			return err
		}
		offsets := clickhouse.UnpackArray[uint32](packedOffsets, count)
		r.remapBucket(bucket, offsets, clickhouse.UnpackArray[uint64](packedReplacements, count))
		return nil
	}, &bucket, &count, &packedOffsets, &packedReplacements)
	if err := waitForSets(); err != nil {
		return nil, err
	}
	if queryErr != nil {
		return nil, fmt.Errorf("reading the mapping of dense ids: %w", queryErr)
	}
	runInParallel(len(r.sets), func(i int) { r.sets[i] = r.sets[i].Or(r.additions[i]) })
	return r.sets, nil
}

// remapper holds the state of one RemapIDs call.
type remapper struct {
	sets []Set
	// additions[i] holds the new members of sets[i]. They are added at the end, so that none is remapped again.
	additions []Set
	// replacements maps an offset in the current bucket to the dense id that replaces it.
	replacements []uint64
}

// initSets stores the sets to remap, and creates an empty set of additions for each.
func (r *remapper) initSets(sets []Set) {
	r.sets = sets
	for range sets {
		r.additions = append(r.additions, Set{})
	}
}

// remapBucket removes offsets from bucket in every set. For each set that had offsets[i], it records replacements[i] as
// an addition.
func (r *remapper) remapBucket(bucket uint32, offsets []uint32, replacements []uint64) {
	for i, denseID := range replacements {
		r.replacements[offsets[i]] = denseID
	}
	remapped := roaring.BitmapOf(offsets...)
	runInParallel(len(r.sets), func(i int) {
		members := r.sets[i].getOrEmpty(bucket)
		removed := roaring.And(members, remapped)
		members.AndNot(remapped)
		for _, offset := range removed.ToArray() {
			r.additions[i].Add(r.replacements[offset])
		}
	})
}
