package insight

import (
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// timestampMillisSQL is an event's timestamp in Unix milliseconds.
const timestampMillisSQL = "toUnixTimestamp64Milli(timestamp)"

// buildSelectionSQL returns the condition that an event matches selection, which is an optional event name and an
// optional filter.
func buildSelectionSQL(q *clickhouse.Query, selection *plan.Selection) string {
	conditions := []string{"1"}
	if selection.Event != "" {
		conditions = append(conditions, q.ConditionSQL(expr.EventNameIn(selection.Event), nil))
	}
	if selection.ActivityOnly {
		conditions = append(conditions, "activity")
	}
	if selection.Where != nil {
		conditions = append(conditions, q.ConditionSQL(selection.Where, nil))
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

// buildInRangeSQL returns the condition that an event's timestamp is in [e.from, e.until).
func (e *queryExecution) buildInRangeSQL(q *clickhouse.Query) string {
	return fmt.Sprintf("timestamp >= %s AND timestamp < %s", q.Bind(e.from), q.Bind(e.until))
}

// addRangeAndBreakdown returns scan limited to the query's range. If the breakdown is by a value of the event, it also
// adds the column breakdown_key (see buildBreakdownValuesSQL), and marks the scan as one that the table event_index
// cannot serve.
func (e *queryExecution) addRangeAndBreakdown(q *clickhouse.Query, scan aggregate.EventScan) aggregate.EventScan {
	scan.Where = "(" + scan.Where + ") AND " + e.buildInRangeSQL(q)
	if e.EventBreakdown != nil {
		keySQL, _ := q.SplitStringArraySQL(e.EventBreakdown, nil)
		scan.Columns += ", " + keySQL + " AS breakdown_key"
		scan.Indexable = false
	}
	return scan
}

// personEventsSQL returns a query for the events of scan that are in the range and pass e.peopleFilter. Besides
// scan.Columns it has number, the person's dense id (see package dictionary), and with a breakdown, breakdown_key.
func (e *queryExecution) personEventsSQL(q *clickhouse.Query, scan aggregate.EventScan) (string, error) {
	sql := e.Aggregates.Snapshot.MapToPersonSQL(q, e.Aggregates.BuildEventsSQL(q, e.addRangeAndBreakdown(q, scan)))
	if e.peopleFilter != nil {
		filterSQL, err := e.peopleFilter.BindRows(q)
		if err != nil {
			return "", err
		}
		sql = fmt.Sprintf("SELECT * FROM (%s) WHERE number IN (SELECT %s FROM (%s))", sql, bitmap.DenseIDSQL, filterSQL)
	}
	if e.PersonBreakdown != nil {
		sql = e.JoinStringsSQL(q, sql, e.PersonBreakdown, "breakdown_key")
	}
	return sql, nil
}

// eventsSQL is personEventsSQL for a caller that does not need the column number. Where possible, it avoids the join
// that finds each event's person.
func (e *queryExecution) eventsSQL(q *clickhouse.Query, scan aggregate.EventScan) (string, error) {
	if e.peopleFilter != nil || e.PersonBreakdown != nil {
		return e.personEventsSQL(q, scan)
	}
	scan = e.addRangeAndBreakdown(q, scan)
	visibleSQL := e.Aggregates.BuildVisibilityFilter(q)
	return fmt.Sprintf("SELECT %s FROM events WHERE %s AND %s", scan.Columns, visibleSQL, scan.Where), nil
}
