package catalog

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// A dense id is the integer that stands for a person in bitmaps. In SQL, the column attempt is
// the id of the run that wrote a build.

// membersKey is the cache key of all the members of a segment's build.
type membersKey buildKey

// bucketKey is the cache key of the members in one bucket, which is a range of dense ids that share one bitmap.
type bucketKey struct {
	buildKey
	bucket uint32
}

// LoadMembers returns the dense ids of the members in a segment's build.
func (c *Catalog) LoadMembers(ctx context.Context, segment buildstore.Result) (bitmap.Set, error) {
	return getOrLoad(c.cache, membersKey(newBuildKey(segment)), bitmap.Set.SizeBytes, func() (bitmap.Set, error) {
		q := c.db.NewQuery()
		members, err := bitmap.ReadSet(ctx, q, fmt.Sprintf(
			"SELECT bucket, bitmap FROM segment_bitmaps WHERE attempt = %s AND segment = %s",
			q.Bind(segment.RunID), q.Bind(segment.Name)))
		if err != nil {
			return nil, fmt.Errorf("reading the members of segment %q: %w", segment.Name, err)
		}
		return members, nil
	})
}

// IsComplete reports whether members, the result of LoadMembers, is the whole of the segment's build. It is false for a
// build that has been garbage-collected. The erasure of a person also leaves fewer members than the build recorded, but
// keeps the rows of the bitmaps. So once any data has been deleted, a build that still has a row counts as complete.
func (c *Catalog) IsComplete(segment buildstore.Result, members bitmap.Set) bool {
	if segment.Members == nil || *segment.Members == members.Count() {
		return true
	}
	return len(members) > 0 && c.DeletionVersion() > 0
}

// CheckMembership reports, for each of the builds in segments, whether the person denseID is a member. It needs only
// that person's bucket of each build, and reads all those that are not cached in one query.
func (c *Catalog) CheckMembership(ctx context.Context, denseID uint64, segments ...buildstore.Result) ([]bool, error) {
	keys := make([]bucketKey, len(segments))
	for i, segment := range segments {
		keys[i] = bucketKey{buildKey: newBuildKey(segment), bucket: bitmap.BucketIndex(denseID)}
	}
	buckets, err := getOrLoadAll(c.cache, keys, bitmap.Set.SizeBytes, func(missing []bucketKey) ([]bitmap.Set, error) {
		return c.readBuckets(ctx, missing)
	})
	if err != nil {
		return nil, fmt.Errorf("reading the members of %d segments: %w", len(segments), err)
	}
	isMember := make([]bool, len(buckets))
	for i, bucket := range buckets {
		isMember[i] = bucket.Contains(denseID)
	}
	return isMember, nil
}

// readBuckets returns the members for each key in keys. All the keys must have the same bucket.
func (c *Catalog) readBuckets(ctx context.Context, keys []bucketKey) ([]bitmap.Set, error) {
	q := c.db.NewQuery()
	labels := make([]string, len(keys))
	tuples := make([]string, len(keys))
	for i, key := range keys {
		labels[i] = fmt.Sprint(key.runID, "/", key.name)
		tuples[i] = fmt.Sprintf("(%s, %s)", q.Bind(key.runID), q.Bind(key.name))
	}
	return bitmap.ReadByLabel(ctx, q, labels, fmt.Sprintf(`
		SELECT concat(toString(attempt), '/', segment) AS label, bucket, bitmap FROM segment_bitmaps
		WHERE bucket = %d AND (attempt, segment) IN (%s)`, keys[0].bucket, strings.Join(tuples, ", ")))
}
