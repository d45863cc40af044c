package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/query/experiment"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A bucket is a variant of the experiment, and an index is a metric that the Dataset sums for each person.

// Anyone with a public write key can send arbitrary bucket names and values, so a status limits their number and size.
const (
	maxBuckets = 20
	// maxLabelLength is the maximum length, in characters, of a bucket's name and of a group's label.
	maxLabelLength = 200
)

// buildPerPersonSQL returns a query with one row per person, and the columns bucket, mixed (true if the person was seen
// in more than one bucket) and extraColumns, which are aggregate expressions.
func (b *builder) buildPerPersonSQL(q *clickhouse.Query, extraColumns ...string) string {
	return fmt.Sprintf(`
		SELECT min(bucket_id) AS bucket, bucket != max(bucket_id) AS mixed, %s
		FROM experiment_rows WHERE %s GROUP BY person`,
		strings.Join(extraColumns, ", "), b.buildFilterSQL(q))
}

// buildIndexTotalSQL returns the aggregate expression for the sum of the named index over a person's rows.
func buildIndexTotalSQL(q *clickhouse.Query, indexName string) string {
	return "toFloat64(sum(toDecimal256(ifNull(indexes[" + q.Bind(indexName) + "], 0), 9)))"
}

// buildFirstTagValueSQL returns the aggregate expression for a person's value of tag, as JSON, on their first day. The
// value can differ between days only if the rows came from spec.table.
func buildFirstTagValueSQL(q *clickhouse.Query, tag string) string {
	// Tuples compare by date first, and .2 takes the tag value from the smallest.
	return fmt.Sprintf("min((date, tags[%s])).2", q.Bind(tag))
}

// computeStats counts the stored rows and people and, if the spec has an analysis, runs it.
func (b *builder) computeStats(ctx context.Context) (v1alpha1.DatasetStats, error) {
	stats := v1alpha1.DatasetStats{Table: getViewName(b.Dataset), Indexes: b.IndexNames(), Rows: new(int64)}
	sample := experiment.Sample{Indexes: stats.Indexes}

	q := b.DB.NewQuery()
	isMissingSQL := formatList(b.Tags, func(_ int, tag string) string {
		return buildFirstTagValueSQL(q, tag) + " = ''"
	})
	peopleSQL := b.buildPerPersonSQL(q,
		"count() AS row_count", "CAST(["+isMissingSQL+"] AS Array(Int64)) AS is_missing")
	sql := fmt.Sprintf(
		"SELECT toInt64(sum(row_count)), toInt64(count()), toInt64(sum(mixed)), sumForEach(is_missing) FROM (%s)",
		peopleSQL)
	var missingCounts []int64
	if err := q.ScanRow(ctx, sql, stats.Rows, &sample.People, &sample.InTwoBuckets, &missingCounts); err != nil {
		return stats, fmt.Errorf("counting the rows of dataset %q: %w", b.Dataset, err)
	}
	stats.People = &sample.People
	for i, tag := range b.Tags {
		tagStats := v1alpha1.DatasetTag{Name: tag}
		// sumForEach returns an empty array if there are no people.
		if i < len(missingCounts) {
			tagStats.NoEarlierValue = missingCounts[i]
		}
		stats.Tags = append(stats.Tags, tagStats)
	}
	if b.Analysis == nil {
		return stats, nil
	}

	var err error
	sample.Buckets, err = b.readBuckets(ctx)
	if err != nil {
		return stats, err
	}
	for _, tag := range b.Tags {
		groups, err := b.readGroups(ctx, tag, sample.Buckets)
		if err != nil {
			return stats, err
		}
		sample.Groups = append(sample.Groups, groups...)
	}
	experiment.Analyze(b.Analysis, sample, &stats)
	return stats, nil
}

// readBuckets returns the moments (count, sum and sum of squares) of every index in up to maxBuckets buckets: first
// those that the spec names, and then the largest of the rest. People who were seen in more than one bucket are
// excluded.
func (b *builder) readBuckets(ctx context.Context) ([]experiment.Bucket, error) {
	q := b.DB.NewQuery()
	totalsSQL := formatList(b.Indexes, func(_ int, index plan.Index) string {
		return buildIndexTotalSQL(q, index.Name)
	})
	plannedNames := formatListSuffix(slices.Sorted(maps.Keys(b.Analysis.Split)), newParameterFormatter(q))
	sql := fmt.Sprintf(`
		SELECT bucket, toInt64(count()) AS people, sumForEach(totals),
			sumForEach(arrayMap(total -> total * total, totals))
		FROM (%s) WHERE NOT mixed AND lengthUTF8(bucket) BETWEEN 1 AND %d
		GROUP BY bucket ORDER BY bucket IN (%s %s) DESC, people DESC, bucket LIMIT %d`,
		b.buildPerPersonSQL(q, "["+totalsSQL+"] AS totals"), maxLabelLength,
		q.Bind(b.Analysis.Control), plannedNames, maxBuckets)

	var buckets []experiment.Bucket
	var name string
	var peopleCount int64
	var sums, sumsOfSquares []float64
	appendBucket := func() error {
		bucket := experiment.Bucket{Name: name, People: peopleCount}
		for i := range sums {
			moments := experiment.Moments{People: float64(peopleCount), Sum: sums[i], SumOfSquares: sumsOfSquares[i]}
			bucket.Indexes = append(bucket.Indexes, moments)
		}
		buckets = append(buckets, bucket)
		return nil
	}
	if err := q.ForEachRow(ctx, sql, appendBucket, &name, &peopleCount, &sums, &sumsOfSquares); err != nil {
		return nil, fmt.Errorf("summing the buckets of dataset %q: %w", b.Dataset, err)
	}
	return buckets, nil
}
