package catalog

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// stringHeaderBytes is the memory that a string takes besides its bytes.
const stringHeaderBytes = 16

// The cache keys of a tag's build: for its distinct values, and for the result of IsLowCardinality.
type (
	valuesKey      buildKey
	cardinalityKey buildKey
)

// valuePeopleKey is the cache key of the people who have one value in a tag's build.
type valuePeopleKey struct {
	buildKey
	value string
}

// LoadTagValues returns the distinct values, as JSON, in a tag's build, which must have HasBitmaps set.
func (c *Catalog) LoadTagValues(ctx context.Context, tag buildstore.Result) ([]string, error) {
	estimateSize := func(values []string) int64 {
		var sizeBytes int64
		for _, value := range values {
			sizeBytes += int64(stringHeaderBytes + len(value))
		}
		return sizeBytes
	}
	return getOrLoad(c.cache, valuesKey(newBuildKey(tag)), estimateSize, func() ([]string, error) {
		q := c.db.NewQuery()
		sql := "SELECT DISTINCT value FROM tag_bitmaps WHERE " + buildTagFilter(q, tag)
		values, err := clickhouse.ScanColumn[string](ctx, q, sql)
		if err != nil {
			return nil, fmt.Errorf("reading the values of tag %q: %w", tag.Name, err)
		}
		return values, nil
	})
}

// LoadPeopleByValue returns, for each item of values, a bitmap of the people who have it
// in a tag's build, which must have HasBitmaps set.
func (c *Catalog) LoadPeopleByValue(ctx context.Context, tag buildstore.Result, values []string) ([]bitmap.Set, error) {
	keys := make([]valuePeopleKey, len(values))
	for i, value := range values {
		keys[i] = valuePeopleKey{buildKey: newBuildKey(tag), value: value}
	}
	return getOrLoadAll(c.cache, keys, bitmap.Set.SizeBytes, func(missing []valuePeopleKey) ([]bitmap.Set, error) {
		q := c.db.NewQuery()
		labels := make([]string, len(missing))
		placeholders := make([]string, len(missing))
		for i, key := range missing {
			labels[i] = key.value
			placeholders[i] = q.Bind(key.value)
		}
		sets, err := bitmap.ReadByLabel(ctx, q, labels, fmt.Sprintf(
			"SELECT value AS label, bucket, bitmap FROM tag_bitmaps WHERE %s AND value IN (%s)",
			buildTagFilter(q, tag), strings.Join(placeholders, ", ")))
		if err != nil {
			return nil, fmt.Errorf("reading the bitmaps of tag %q: %w", tag.Name, err)
		}
		return sets, nil
	})
}

// IsLowCardinality reports whether a tag's build divides people into groups, as opposed to identifying them: it has
// bitmaps, and at least 90% of the people with a value share it with a group of MinGroupSize or more.
func (c *Catalog) IsLowCardinality(ctx context.Context, tag buildstore.Result) (bool, error) {
	if !tag.HasBitmaps {
		return false, nil
	}
	return getOrLoad(c.cache, cardinalityKey(newBuildKey(tag)), func(bool) int64 { return 0 }, func() (bool, error) {
		q := c.db.NewQuery()
		sql := fmt.Sprintf(`
			SELECT toBool(10 * sumIf(group_size, group_size >= %d) >= 9 * sum(group_size))
			FROM (SELECT sum(people) AS group_size FROM (%s) GROUP BY value)`, MinGroupSize, buildValueCountsSQL(q, tag))
		var isLow bool
		if err := q.ScanRow(ctx, sql, &isLow); err != nil {
			return false, fmt.Errorf("reading the group sizes of tag %q: %w", tag.Name, err)
		}
		return isLow, nil
	})
}

// buildValueCountsSQL returns a query over the builds in tags, with the columns tag, value and people, which is a
// count. A value may have several rows, whose counts add up.
func buildValueCountsSQL(q *clickhouse.Query, tags ...buildstore.Result) string {
	withBitmaps, withoutBitmaps := partitionTags(tags, hasBitmaps)
	return fmt.Sprintf(`
		SELECT tag, value, bitmapCardinality(bitmap) AS people FROM tag_bitmaps WHERE %s
		UNION ALL SELECT tag, value, toUInt64(1) FROM tag_values WHERE %s`,
		buildTagFilter(q, withBitmaps...), buildTagFilter(q, withoutBitmaps...))
}

// buildTagFilter returns the condition that a row of tag_values or tag_bitmaps belongs to one of the builds in tags.
// The column attempt is the id of the run that wrote the row.
func buildTagFilter(q *clickhouse.Query, tags ...buildstore.Result) string {
	namesByRun := map[uint64][]string{}
	for _, tag := range tags {
		namesByRun[tag.RunID] = append(namesByRun[tag.RunID], q.Bind(tag.Name))
	}
	conditions := []string{"0"}
	for runID, names := range namesByRun {
		conditions = append(conditions, fmt.Sprintf("attempt = %s AND tag IN (%s)", q.Bind(runID), strings.Join(names, ", ")))
	}
	return "(" + strings.Join(conditions, " OR ") + ")"
}

// partitionTags splits tags into those for which predicate is true, and the others.
func partitionTags(
	tags []buildstore.Result, predicate func(buildstore.Result) bool,
) (matching, others []buildstore.Result) {
	for _, tag := range tags {
		if predicate(tag) {
			matching = append(matching, tag)
		} else {
			others = append(others, tag)
		}
	}
	return matching, others
}

// hasBitmaps reports whether the build of tag stored a bitmap for each of its values.
func hasBitmaps(tag buildstore.Result) bool { return tag.HasBitmaps }
