package aggregate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// BuildValuesBeforeSQL returns SQL with the columns number and value, which evaluates query for each person in
// clocksSQL, over the events before that person's own point in time. A dataset uses it to get a tag's value before each
// person's first exposure to an experiment.
//
// clocksSQL has the columns number, a dense id (the integer that stands for a person in bitmaps), and clock, that
// person's point in time. query must have no AsOf. The result takes one scan of events, and uses no stored partial
// aggregates.
func (s *Store) BuildValuesBeforeSQL(q *clickhouse.Query, clocksSQL string, query Query) string {
	lookback := query.lookback
	inWindowSQL := "1"
	if lookback.InDays() {
		inWindowSQL = "toDate32(timestamp) >= toDate32(clock) - " + q.Bind(int64(lookback.Duration()/(24*time.Hour)))
	} else if !lookback.IsZero() {
		inWindowSQL = "timestamp >= clock - toIntervalSecond(" + q.Bind(int64(lookback.Duration().Seconds())) + ")"
	}
	sendersSQL := s.Snapshot.MapToPersonSQL(q, "SELECT person AS typed_id, number FROM people")
	// The asterisk omits the columns of promoted fields.
	columns := append([]string{"events.*"}, slices.Sorted(maps.Keys(q.FieldColumns))...)
	eventsSQL := fmt.Sprintf(`(
		SELECT %s FROM events
		GLOBAL JOIN (SELECT typed_id, clock FROM (%s) AS ids JOIN (%s) AS clocks USING number) AS sender_clocks
			ON typed_id = sender
		WHERE timestamp < clock AND %s)`, strings.Join(columns, ", "), sendersSQL, clocksSQL, inWindowSQL)

	// eventsSQL applies each person's look-back window, so the query must apply none.
	query.isDaily = false
	query.firstDay = allDays
	query.from = time.Time{}
	query.today = 0
	scanStore := &Store{Snapshot: s.Snapshot, zone: s.zone, eventsSQL: eventsSQL}
	valuesSQL := scanStore.BuildValuesSQL(q, query)
	if !query.countsDaysSince() {
		return "SELECT number, value FROM (" + valuesSQL + ")"
	}
	// The days were counted up to day 0, so add each person's own day.
	return fmt.Sprintf(`
		SELECT number, toString(toInt32(unshifted.value) + toInt32(toDate32(clock))) AS value
		FROM (%s) AS unshifted JOIN (%s) AS clocks USING number`, valuesSQL, clocksSQL)
}
