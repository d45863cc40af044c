package dataset

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/query/experiment"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A group is the people who share a value, or a range of values, of one tag. A bucket is a variant of the experiment,
// and the goal is the index (metric) that the analysis is about.

const (
	// maxGroupsPerTag is the number of a tag's most frequent values that are tested. Each additional test lowers the
	// power of all the others.
	maxGroupsPerTag = 20
	// maxDistinctNumbers is the number of distinct values above which a numeric tag is grouped by quartile.
	maxDistinctNumbers = 10
)

// buildGoalAndTagSQL returns a query with one row per person who was seen in a single bucket, and the columns bucket,
// goal (the person's total of the goal index) and json (their value of tag, or the empty string). A bucket is a variant
// of the experiment, and the column mixed is true for a person who was seen in several. The caller groups the rows.
func (b *builder) buildGoalAndTagSQL(q *clickhouse.Query, tag string) string {
	peopleSQL := b.buildPerPersonSQL(q,
		buildIndexTotalSQL(q, b.Analysis.Goal)+" AS goal", buildFirstTagValueSQL(q, tag)+" AS json")
	return "SELECT * FROM (" + peopleSQL + ") WHERE NOT mixed"
}

// readGroups returns up to maxGroupsPerTag of the largest groups of tag, each with the goal's moments (count, sum
// and sum of squares) in each bucket. It returns nil if there are fewer than two buckets to compare.
func (b *builder) readGroups(ctx context.Context, tag string, buckets []experiment.Bucket) ([]experiment.Group, error) {
	bounds, err := b.readQuartileBounds(ctx, tag)
	if err != nil {
		return nil, err
	}
	if len(buckets) < 2 {
		return nil, nil
	}
	q := b.DB.NewQuery()
	bucketNames := formatList(buckets, func(_ int, bucket experiment.Bucket) string { return q.Bind(bucket.Name) })
	sql := fmt.Sprintf(`
		SELECT label, groupArray(bucket), groupArray(people), groupArray(total), groupArray(squares) FROM (
			SELECT arrayJoin(if(json = '', [''], %s)) AS label, bucket,
				toFloat64(count()) AS people, sum(goal) AS total, sum(goal * goal) AS squares
			FROM (%s) WHERE bucket IN (%s) GROUP BY label, bucket
		) WHERE lengthUTF8(label) <= %d GROUP BY label ORDER BY sum(people) DESC, label LIMIT %d`,
		buildGroupLabelsSQL(q, bounds), b.buildGoalAndTagSQL(q, tag), bucketNames, maxLabelLength, maxGroupsPerTag)

	var groups []experiment.Group
	var label string
	var names []string
	var peopleCounts, sums, sumsOfSquares []float64
	appendGroup := func() error {
		group := experiment.Group{TagGroup: parseGroupLabel(tag, label, bounds), Goal: map[string]experiment.Moments{}}
		for i, name := range names {
			group.Goal[name] = experiment.Moments{People: peopleCounts[i], Sum: sums[i], SumOfSquares: sumsOfSquares[i]}
		}
		groups = append(groups, group)
		return nil
	}
	if err := q.ForEachRow(ctx, sql, appendGroup, &label, &names, &peopleCounts, &sums, &sumsOfSquares); err != nil {
		return nil, fmt.Errorf("summing the groups of tag %q in dataset %q: %w", tag, b.Dataset, err)
	}
	return groups, nil
}

// buildGroupLabelsSQL returns an expression for the array of group labels of the tag value in the column json.
//
// If bounds is nil, there is one label for the value, or for each distinct item of a list. Otherwise the label is the
// index of the value's range. A label has the prefix "=", so that the empty label can mean "no value".
func buildGroupLabelsSQL(q *clickhouse.Query, bounds []string) string {
	if bounds == nil {
		const itemsSQL = "if(startsWith(json, '['), JSONExtractArrayRaw(json), [json])"
		return fmt.Sprintf("arrayDistinct(arrayMap(item -> concat('=', %s), %s))", unquoteJSONSQL("item"), itemsSQL)
	}
	return fmt.Sprintf("[concat('=', toString(arrayCount(bound -> toFloat64OrZero(json) >= toFloat64(bound), [%s])))]",
		formatList(bounds, newParameterFormatter(q)))
}

// parseGroupLabel returns the group of tag that label identifies. It is the inverse of buildGroupLabelsSQL.
func parseGroupLabel(tag, label string, bounds []string) v1alpha1.TagGroup {
	value, hasValue := strings.CutPrefix(label, "=")
	if !hasValue {
		return v1alpha1.TagGroup{Tag: tag, Missing: true}
	}
	if bounds == nil {
		return v1alpha1.TagGroup{Tag: tag, Value: &value}
	}
	// buildGroupLabelsSQL wrote an integer.
	rangeIndex, _ := strconv.Atoi(value)
	// The first range has no lower bound, and the last has no upper bound.
	edges := slices.Concat([]string{""}, bounds, []string{""})
	return v1alpha1.TagGroup{Tag: tag, From: edges[rangeIndex], Below: edges[rangeIndex+1]}
}

// readQuartileBounds returns the distinct quartiles of tag. It returns nil unless all the values are numbers and more
// than maxDistinctNumbers are distinct. The quartiles are rounded to two significant digits, so that they reveal no
// person's exact value.
func (b *builder) readQuartileBounds(ctx context.Context, tag string) ([]string, error) {
	q := b.DB.NewQuery()
	sql := fmt.Sprintf(`
		SELECT toBool(uniqUpTo(%[1]d)(json) > %[1]d AND count(toFloat64OrNull(json)) = count()),
			quantilesExact(0.25, 0.5, 0.75)(toFloat64OrZero(json))
		FROM (%[2]s) WHERE json != ''`,
		maxDistinctNumbers, b.buildGoalAndTagSQL(q, tag))
	var needsRanges bool
	var quartiles []float64
	if err := q.ScanRow(ctx, sql, &needsRanges, &quartiles); err != nil {
		return nil, fmt.Errorf("computing the quartiles of tag %q in dataset %q: %w", tag, b.Dataset, err)
	}
	if !needsRanges {
		return nil, nil
	}
	var bounds []string
	for _, quartile := range quartiles {
		bounds = append(bounds, experiment.FormatSignificant(quartile, 2))
	}
	return slices.Compact(bounds), nil
}
