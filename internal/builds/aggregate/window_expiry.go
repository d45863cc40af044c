package aggregate

import (
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// BuildPrefilterSQL returns a cheap condition that every event of the query meets. Other events may meet it too.
func (query Query) BuildPrefilterSQL(q *clickhouse.Query) string {
	if query.kind == stateTrait {
		return "type = 'identify'"
	}
	if names := query.listEventNames(); names != nil {
		return q.ConditionSQL(expr.EventNameIn(names...), nil)
	}
	return "1"
}

// BuildDeletedEventFilterSQL returns the condition that a row of deleted_event_senders is about events that the query
// may have counted. It is never true for a trait, since neither the undo of an import nor a retention expiry deletes
// traits.
func (query Query) BuildDeletedEventFilterSQL(q *clickhouse.Query, zone *time.Location) string {
	if query.kind == stateTrait {
		return "0"
	}
	return query.BuildWindowFilterSQL(q, zone)
}

// BuildWindowFilterSQL is BuildPrefilterSQL, but also excludes the events before the query's look-back window.
func (query Query) BuildWindowFilterSQL(q *clickhouse.Query, zone *time.Location) string {
	filterSQL := query.BuildPrefilterSQL(q)
	window := deltaRange{stateSpec: query.stateSpec, firstDay: query.firstDay}
	if minTimestamp := window.getMinTimestamp(zone); !minTimestamp.IsZero() {
		filterSQL += " AND timestamp >= " + q.Bind(minTimestamp)
	}
	return filterSQL
}

// BuildWindowExpirySQL returns SELECT statements for the senders (user ids and anonymous ids) whose value may change
// only because time passes between the arguments from and to. That happens when an event leaves the look-back window,
// or when a count of days since an event grows. The columns are sender and at, the time at which the value changes. The
// statements read only the events that match eventFilterSQL. The result is nil if no value can change, as for a query
// with a fixed AsOf.
func (query Query) BuildWindowExpirySQL(
	q *clickhouse.Query, zone *time.Location, from, to time.Time, eventFilterSQL string,
) []string {
	if !query.until.IsZero() || !to.After(from) {
		return nil
	}
	var selects []string
	addSelect := func(changesAtSQL, timestampFilterSQL string) {
		selects = append(selects, fmt.Sprintf(`
			SELECT DISTINCT sender, toDateTime64(%s, 3, 'UTC') AS at FROM events WHERE NOT bot AND %s AND %s AND %s`,
			changesAtSQL, query.BuildPrefilterSQL(q), eventFilterSQL, timestampFilterSQL))
	}
	lookback := query.lookback
	wasInWindowSQL := "1"
	if !lookback.IsZero() {
		wasInWindowSQL = "timestamp >= " + q.Bind(lookback.LookbackStart(from, zone))
	}
	leftWindowSQL := wasInWindowSQL + " AND timestamp < " + q.Bind(lookback.LookbackStart(to, zone))

	year, month, day := to.In(zone).Date()
	if midnight := timespan.StartOfDay(year, month, day, zone); midnight.After(from) {
		if query.countsDaysSince() {
			addSelect(q.Bind(midnight), wasInWindowSQL)
		} else if lookback.InDays() {
			addSelect(q.Bind(midnight), leftWindowSQL)
		}
	}
	if !lookback.IsZero() && !lookback.InDays() {
		addSelect(fmt.Sprintf("addMilliseconds(timestamp, %d)", lookback.Duration().Milliseconds()+1), leftWindowSQL)
	}
	return selects
}
