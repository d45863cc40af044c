package insight

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A result has one row of counts per group, and these are the groups' indexes. Every event is in totalGroup. If the
// query has a breakdown, each event is also in one or more of the other groups.
const (
	totalGroup = iota
	// missingGroup has the events for which the breakdown expression has no value.
	missingGroup
	// otherGroup has the events with a value that is not in breakdownValues.
	otherGroup
	// firstValueGroup+i has the events with the value breakdownValues[i].
	firstValueGroup
)

// maxBreakdownValues limits breakdownValues. All groups must fit in the 16 bits of a group mask.
const maxBreakdownValues = 10

// maxSortBytes is the size above which ClickHouse sorts the subtotals of a breakdown on disk.
const maxSortBytes = 256 << 20

// hasBreakdown reports whether the query has a breakdown, by a value of either the event or the person.
func (e *queryExecution) hasBreakdown() bool {
	return e.EventBreakdown != nil || e.PersonBreakdown != nil
}

// groupCount returns the number of groups, including totalGroup.
func (e *queryExecution) groupCount() int {
	if !e.hasBreakdown() {
		return 1
	}
	return firstValueGroup + len(e.breakdownValues)
}

// buildBreakdownValuesSQL returns an expression for the array of the distinct breakdown values in the column
// breakdown_key. That column is the cheapest form in which an event or a person has those values, so it is what a query
// groups the events by.
func (e *queryExecution) buildBreakdownValuesSQL(q *clickhouse.Query) string {
	if e.EventBreakdown == nil {
		return "arrayDistinct(breakdown_key)"
	}
	_, keyToStrings := q.SplitStringArraySQL(e.EventBreakdown, nil)
	return "arrayDistinct(" + keyToStrings("breakdown_key") + ")"
}

// selectBreakdownValues sets e.breakdownValues to the top values by measure, among the events of the scan that newScan
// returns. If e.cell names a value, that value is selected without a query.
func (e *queryExecution) selectBreakdownValues(
	ctx context.Context, newScan func(*clickhouse.Query) aggregate.EventScan, measure v1alpha1.Measure,
) error {
	if !e.hasBreakdown() {
		return nil
	}
	if e.cell != nil && e.cell.Group.Value != nil {
		e.breakdownValues = []string{*e.cell.Group.Value}
		return nil
	}
	q := e.DB.NewQuery()
	subtotalsSQL, err := e.buildSubtotalsSQL(q, newScan(q), measure, "breakdown_key")
	if err != nil {
		return err
	}
	e.breakdownValues, err = clickhouse.ScanColumn[string](ctx, q, fmt.Sprintf(
		"SELECT value FROM (%s) WHERE group_index >= %d GROUP BY value, group_index ORDER BY group_index",
		e.rankValuesSQL(q, subtotalsSQL, measure), firstValueGroup))
	if err != nil {
		return fmt.Errorf("ranking the breakdown's values: %w", err)
	}
	return nil
}

// rankValuesSQL wraps subtotalsSQL, from buildSubtotalsSQL, and repeats each row for each of its breakdown values. It
// adds the columns value and group_index. The top maxBreakdownValues values by measure have a group of their own, if at
// least e.minGroupSize people have them. A row with no value appears once, in missingGroup.
func (e *queryExecution) rankValuesSQL(q *clickhouse.Query, subtotalsSQL string, measure v1alpha1.Measure) string {
	// The windows sort the subtotals, of which a breakdown by a unique id has one for each event.
	q.SetSetting("max_bytes_before_external_sort", maxSortBytes)
	q.SetSetting("max_bytes_ratio_before_external_sort", 0)
	isEligibleSQL := "has_value"
	if e.minGroupSize > 1 {
		isEligibleSQL += fmt.Sprintf(" AND length(%s OVER by_value) >= %d", e.mergePeopleSamplesSQL(), e.minGroupSize)
	}
	scoredSQL := fmt.Sprintf(`
		SELECT *, value, abs(%s OVER by_value) AS score, %s AS is_eligible
		FROM (SELECT *, notEmpty(%s AS breakdown_values) AS has_value, breakdown_values FROM (%s))
		LEFT ARRAY JOIN breakdown_values AS value
		WINDOW by_value AS (PARTITION BY has_value, value)`,
		measureAggregates[measure].scoreSQL, isEligibleSQL, e.buildBreakdownValuesSQL(q), subtotalsSQL)
	return fmt.Sprintf(`
		SELECT *, toUInt8(multiIf(NOT has_value, %d, is_eligible AND value_rank <= %d, %[3]d + value_rank, %[3]d))
			AS group_index
		FROM (SELECT *, dense_rank() OVER (ORDER BY is_eligible DESC, score DESC, value) AS value_rank FROM (%s))`,
		missingGroup, maxBreakdownValues, otherGroup, scoredSQL)
}

// buildGroupIndexesSQL returns an expression for the array of the indexes of the groups that an event is in.
func (e *queryExecution) buildGroupIndexesSQL(q *clickhouse.Query) string {
	if !e.hasBreakdown() {
		return fmt.Sprintf("[toUInt8(%d)]", totalGroup)
	}
	var placeholders []string
	for _, value := range e.breakdownValues {
		placeholders = append(placeholders, q.Bind(value))
	}
	// indexOf counts from 1 and returns 0 for an unlisted value, and otherGroup directly precedes firstValueGroup.
	valueGroupsSQL := fmt.Sprintf(
		"arrayDistinct(arrayMap(v -> toUInt8(%d + indexOf(CAST([%s] AS Array(String)), v)), %s))",
		otherGroup, strings.Join(placeholders, ", "), e.buildBreakdownValuesSQL(q))
	// The arrayMap over one element binds valueGroupsSQL to the name value_groups.
	return fmt.Sprintf(
		"arrayMap(value_groups -> arrayPushFront(if(empty(value_groups), [%d], value_groups), %d), [%s])[1]",
		missingGroup, totalGroup, valueGroupsSQL)
}

// forEachBreakdownGroup calls visit for each group except totalGroup, in the order in which a result lists them.
func (e *queryExecution) forEachBreakdownGroup(visit func(groupIndex int, group v1alpha1.BreakdownGroup)) {
	if !e.hasBreakdown() {
		return
	}
	for i, value := range e.breakdownValues {
		visit(firstValueGroup+i, v1alpha1.BreakdownGroup{Value: &value})
	}
	visit(missingGroup, v1alpha1.BreakdownGroup{Missing: true})
	visit(otherGroup, v1alpha1.BreakdownGroup{Other: true})
}

// findCellGroup returns the index of the group that e.cell.Group names. e.cell is the cell of the result whose people
// FindPeople lists.
func (e *queryExecution) findCellGroup() (int, error) {
	group := e.cell.Group
	switch {
	case group == v1alpha1.BreakdownGroup{}:
		return totalGroup, nil
	case !e.hasBreakdown():
		return 0, newCellError("group: the spec has no breakdown")
	case group.Value != nil:
		// selectBreakdownValues made this the only value.
		return firstValueGroup, nil
	case group.Missing:
		return missingGroup, nil
	}
	return otherGroup, nil
}
