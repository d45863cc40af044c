package build

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

const (
	// maxBitmapValues is how many distinct values a tag may have and still get a bitmap for each. With more, scanning
	// its rows is faster than computing the union of its bitmaps.
	maxBitmapValues = 1000
	// maxBitmapValueBytes bounds the total length of those values, which readers of the bitmaps hold in memory.
	maxBitmapValueBytes = 4 << 20
	// maxTopValues is the length of status.topValues.
	maxTopValues = 10
	// maxTopValueBytes keeps longer values out of status, so that it stays small.
	maxTopValueBytes = 512
)

// topValuesSQL aggregates rows with the columns value and people into two arrays: the most common values that status
// may show, and their counts. It sorts by the negated count, so that the most common values come first, and then
// negates the counts again.
var topValuesSQL = fmt.Sprintf(`
	(groupArraySortedIf(%d)((-toInt64(people), value), people >= %d AND length(value) <= %d) AS top).2,
	arrayMap(n -> -n, top.1)`, maxTopValues, catalog.MinGroupSize, maxTopValueBytes)

// numericStatsSQL aggregates rows with the columns amount and people, one for each distinct value, into the minimum,
// the maximum and the sum. Each is empty if it would reveal a value that few people have. For the sum, that includes
// the case in which subtracting the common values leaves only one other.
var numericStatsSQL = fmt.Sprintf(`
	ifNull(toString(if(min(amount) = minIf(amount, people >= %[1]d), min(amount), NULL)), ''),
	ifNull(toString(if(max(amount) = maxIf(amount, people >= %[1]d), max(amount), NULL)), ''),
	if(sumIf(people, amount IS NOT NULL) >= %[1]d AND countIf(people < %[1]d AND ifNull(amount, 0) != 0) != 1,
		ifNull(toString(sum(amount * people)), ''), '')`, catalog.MinGroupSize)

// computeTagStats sets TagStats and HasBitmaps in the results of steps, from the values that this run has written. It
// leaves out any figure that would reveal the value of a few people.
func (r *buildRun) computeTagStats(ctx context.Context, steps []*plan.Step) error {
	// The query returns no row for a tag that has no values.
	for _, step := range steps {
		result := r.results[step.Ref]
		result.People = new(int64(0))
		result.HasBitmaps = true
	}
	q := r.DB.NewQuery()
	sql := fmt.Sprintf(`
		WITH toDecimal256OrNull(if(length(value) <= 40, value, ''), 9) AS amount
		SELECT tag, sum(people), count(), sum(length(value)), countIf(startsWith(value, '[')), %s, %s
		FROM (SELECT tag, value, count() AS people FROM (%s) GROUP BY tag, value) GROUP BY tag`,
		topValuesSQL, numericStatsSQL, r.buildWrittenValuesSQL(q, steps))

	var tagName, minimum, maximum, sum string
	var peopleCount, distinctCount, distinctBytes, listCount uint64
	var topValues []string
	var topCounts []int64
	hasLists := map[string]bool{}
	setStats := func() error {
		result := r.getTagResult(tagName)
		result.People = new(int64(peopleCount))
		result.HasBitmaps = distinctCount <= maxBitmapValues && distinctBytes <= maxBitmapValueBytes
		result.TopValues = toValueCounts(topValues, topCounts)
		result.Min = minimum
		result.Max = maximum
		result.Sum = sum
		result.HidesRareValues = true
		hasLists[tagName] = listCount > 0
		return nil
	}
	err := q.ForEachRow(ctx, sql, setStats, &tagName, &peopleCount, &distinctCount, &distinctBytes, &listCount,
		&topValues, &topCounts, &minimum, &maximum, &sum)
	if err != nil {
		return fmt.Errorf("computing the statistics of tags: %w", err)
	}
	listSteps := slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool { return !hasLists[step.Name] })
	return r.computeTopItems(ctx, listSteps)
}

// computeTopItems replaces the TopValues in the results of steps, which are tags that have lists as values, by the most
// common items of those lists.
func (r *buildRun) computeTopItems(ctx context.Context, steps []*plan.Step) error {
	if len(steps) == 0 {
		return nil
	}
	q := r.DB.NewQuery()
	sql := fmt.Sprintf(`
		SELECT tag, %s FROM (
			SELECT tag, count() AS people, arrayJoin(
				if(startsWith(written.value, '['), arrayDistinct(JSONExtractArrayRaw(written.value)), [written.value])) AS value
			FROM (%s) AS written GROUP BY tag, value
		) GROUP BY tag`, topValuesSQL, r.buildWrittenValuesSQL(q, steps))
	var tagName string
	var topValues []string
	var topCounts []int64
	setTopValues := func() error {
		r.getTagResult(tagName).TopValues = toValueCounts(topValues, topCounts)
		return nil
	}
	if err := q.ForEachRow(ctx, sql, setTopValues, &tagName, &topValues, &topCounts); err != nil {
		return fmt.Errorf("computing the most common list items of tags: %w", err)
	}
	return nil
}

// getTagResult returns this run's result for the tag tagName, which the caller may modify.
func (r *buildRun) getTagResult(tagName string) *buildstore.Result {
	return r.results[buildstore.Ref{Kind: expr.InputTag, Name: tagName}]
}

// toValueCounts pairs valuesJSON with counts. It unquotes a value that is a JSON string, and leaves any other as JSON.
func toValueCounts(valuesJSON []string, counts []int64) []v1alpha1.ValueCount {
	var valueCounts []v1alpha1.ValueCount
	for i, valueJSON := range valuesJSON {
		value := valueJSON
		// Unmarshal leaves value as it is unless the JSON is a string.
		_ = json.Unmarshal([]byte(valueJSON), &value)
		valueCounts = append(valueCounts, v1alpha1.ValueCount{Value: value, People: counts[i]})
	}
	return valueCounts
}
