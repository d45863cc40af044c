package insight

import (
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A subtotal summarizes the events that have the same interval and the same breakdown key. Only the subtotals are
// ranked and divided into groups, so those steps cost nothing for each event. A subtotal has these columns:
//
//	event_count    the number of events
//	amount_sum     the sum of their amounts, for a sum or an average
//	people_bitmap  their people's dense ids (see package dictionary), for a count of people
//	people_sample  at most minGroupSize of those ids, if the PrivacyPolicy has a minimum

const peopleBitmapColumn = "people_bitmap"

// measureAggregates holds three aggregate expressions for each measure. subtotalSQL computes the column of a subtotal
// that the measure needs besides event_count, and names it subtotalName. The other two read subtotals: valueSQL computes
// the measure, and the absolute value of scoreSQL ranks the values of a breakdown. Sessions are counted in Go, so they
// have no valueSQL.
var measureAggregates = map[v1alpha1.Measure]struct{ subtotalSQL, subtotalName, valueSQL, scoreSQL string }{
	v1alpha1.MeasureEvents:   {valueSQL: "sum(event_count)", scoreSQL: "sum(event_count)"},
	v1alpha1.MeasureSessions: {scoreSQL: "sum(event_count)"},
	v1alpha1.MeasurePeople: {
		subtotalSQL:  "groupBitmapState(number)",
		subtotalName: peopleBitmapColumn,
		valueSQL:     "groupBitmapOr(people_bitmap)",
		scoreSQL:     "groupBitmapOr(people_bitmap)",
	},
	v1alpha1.MeasureSum: {
		subtotalSQL:  "sum(amount)",
		subtotalName: "amount_sum",
		valueSQL:     "sum(amount_sum)",
		scoreSQL:     "sum(amount_sum)",
	},
	v1alpha1.MeasureAverage: {
		subtotalSQL:  "sum(amount)",
		subtotalName: "amount_sum",
		valueSQL:     "round(toDecimal256(sum(amount_sum), 10) / sum(event_count), 9)",
		scoreSQL:     "sum(event_count)",
	},
}

// listSubtotalColumns returns the name of each column of a subtotal for measure, and the aggregate expressions that
// compute them from events.
func (e *queryExecution) listSubtotalColumns(measure v1alpha1.Measure) (names, aggregates []string) {
	addColumn := func(name, aggregateSQL string) {
		names = append(names, name)
		aggregates = append(aggregates, aggregateSQL+" AS "+name)
	}
	addColumn("event_count", "count()")
	if m := measureAggregates[measure]; m.subtotalName != "" {
		addColumn(m.subtotalName, m.subtotalSQL)
	}
	if e.needsPeopleSample(measure) {
		addColumn("people_sample", fmt.Sprintf("groupUniqArray(%d)(toUInt64(number))", e.minGroupSize))
	}
	return names, aggregates
}

// needsPeopleSample reports whether the PrivacyPolicy applies to the query, which has a breakdown or measures amounts.
func (e *queryExecution) needsPeopleSample(measure v1alpha1.Measure) bool {
	measuresAmounts := measure == v1alpha1.MeasureSum || measure == v1alpha1.MeasureAverage
	return e.minGroupSize > 1 && (e.hasBreakdown() || measuresAmounts)
}

// mergePeopleSamplesSQL returns an aggregate expression for at most minGroupSize of the people of some subtotals.
func (e *queryExecution) mergePeopleSamplesSQL() string {
	return fmt.Sprintf("groupUniqArrayArray(%d)(people_sample)", e.minGroupSize)
}

// buildSubtotalsSQL returns a query for the subtotals of scan's events, grouped by the columns in keysSQL.
func (e *queryExecution) buildSubtotalsSQL(
	q *clickhouse.Query, scan aggregate.EventScan, measure v1alpha1.Measure, keysSQL string,
) (string, error) {
	buildEventsSQL := e.eventsSQL
	if measure == v1alpha1.MeasurePeople || e.needsPeopleSample(measure) {
		buildEventsSQL = e.personEventsSQL
	}
	eventsSQL, err := buildEventsSQL(q, scan)
	if err != nil {
		return "", err
	}
	_, aggregates := e.listSubtotalColumns(measure)
	return fmt.Sprintf("SELECT %s, %s FROM (%s) GROUP BY %[1]s", keysSQL, strings.Join(aggregates, ", "), eventsSQL), nil
}

// buildGroupedSubtotalsSQL returns a query for the subtotals of a trend's scan, which has the column period. It repeats
// each subtotal for each group that it is in, with the columns group_index and group_value. The latter is meaningful only
// for the group of a breakdown value.
func (e *queryExecution) buildGroupedSubtotalsSQL(q *clickhouse.Query, scan aggregate.EventScan) (string, error) {
	measure := e.Trend.Measure
	if !e.hasBreakdown() {
		subtotalsSQL, err := e.buildSubtotalsSQL(q, scan, measure, "period")
		const format = "SELECT *, toUInt8(%d) AS group_index, '' AS group_value FROM (%s)"
		return fmt.Sprintf(format, totalGroup, subtotalsSQL), err
	}
	subtotalsSQL, err := e.buildSubtotalsSQL(q, scan, measure, "breakdown_key, period")
	if err != nil {
		return "", err
	}
	names, _ := e.listSubtotalColumns(measure)
	var copiedColumns []string
	for _, name := range names {
		function := "any"
		if name == peopleBitmapColumn {
			// ClickHouse's any() can fail on an aggregate state. The union of equal bitmaps has the same result.
			function = "groupBitmapMergeState"
		}
		copiedColumns = append(copiedColumns, fmt.Sprintf("%s(ranked.%s) AS %[2]s", function, name))
	}
	// A subtotal whose key is a list has several rows in ranked, and is in otherGroup only once.
	return fmt.Sprintf(`
		SELECT *, member.1 AS group_index, member.2 AS group_value FROM (
			SELECT period, %s, groupUniqArray((group_index, if(group_index >= %d, value, ''))) AS groups
			FROM (%s) AS ranked GROUP BY breakdown_key, period)
		ARRAY JOIN arrayPushFront(groups, (toUInt8(%d), '')) AS member`,
		strings.Join(copiedColumns, ", "), firstValueGroup, e.rankValuesSQL(q, subtotalsSQL, measure), totalGroup), nil
}
