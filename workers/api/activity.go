package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
)

const (
	// windowLength is the length of one row's time window in the ClickHouse view named windows, which holds
	// pre-aggregated event counts.
	windowLength = 5 * time.Minute
	// maxLookBackDays limits a look-back in days. Any other look-back is limited to one day.
	maxLookBackDays = 366
	// maxTopNames is the length of the lists of top events, pages and sources.
	maxTopNames = 10
)

// These queries are the two sources of traffic counts. Each takes the start and the end of a time range as format
// arguments, and returns the same columns for the activity in that range, with rows by sender (an event's user id or,
// without one, its anonymous id). For a range of days, the events are faster to read.
const (
	trafficFromEventsSQL = `
		SELECT window_start AS start, source, event, page, sender,
			1 AS event_count, type IN ('page', 'screen') AS page_view_count
		FROM events WHERE NOT bot AND activity AND timestamp >= %[1]s AND timestamp < %[2]s`
	// A window does not say which of its events are activity. So the few event names that are not always activity are
	// read from the events instead.
	//
	// ARRAY JOIN repeats a window's row for each of its senders. Multiplying by (sender_index = 1) keeps the counts on
	// only the first of those rows, so that they are summed once.
	trafficFromWindowsSQL = `
		SELECT start, source, event, page, sender,
			events * (sender_index = 1) AS event_count, page_views * (sender_index = 1) AS page_view_count
		FROM (SELECT * FROM windows WHERE start >= %[1]s AND start < %[2]s)
		ARRAY JOIN sender_ids AS sender, arrayEnumerate(sender_ids) AS sender_index
		WHERE event GLOBAL NOT IN (` + nonActivityNamesSQL + `)
		UNION ALL ` + trafficFromEventsSQL + ` AND event GLOBAL IN (` + nonActivityNamesSQL + `)`
	nonActivityNamesSQL = `
		SELECT DISTINCT event FROM events WHERE NOT activity AND timestamp >= %[1]s AND timestamp < %[2]s`
)

// activityPeriod is a look-back period, divided into days or five-minute windows.
type activityPeriod struct {
	// starts holds the start of each day or window.
	starts []time.Time
	// until is the exclusive end of the period, which is the end of the current window.
	until time.Time
	// previousFrom and previousUntil bound the preceding period of the same length.
	previousFrom  time.Time
	previousUntil time.Time
}

// newActivityPeriod returns the period of lookBack that ends at now. A look-back in days covers that many whole days in
// zone, and the current day so far.
func newActivityPeriod(lookBack timespan.Span, now time.Time, zone *time.Location) activityPeriod {
	period := activityPeriod{until: now.Truncate(windowLength).Add(windowLength)}
	if lookBack.InDays() {
		dayCount := int(lookBack.Duration() / (24 * time.Hour))
		year, month, today := now.In(zone).Date()
		for day := today - dayCount; day <= today; day++ {
			period.starts = append(period.starts, timespan.StartOfDay(year, month, day, zone))
		}
		period.previousFrom = period.starts[0].AddDate(0, 0, -len(period.starts))
		period.previousUntil = period.until.In(zone).AddDate(0, 0, -len(period.starts))
		return period
	}
	from := period.until.Add(-lookBack.Duration()).Truncate(windowLength)
	for start := from; start.Before(period.until); start = start.Add(windowLength) {
		period.starts = append(period.starts, start)
	}
	period.previousFrom = from.Add(-period.until.Sub(from))
	period.previousUntil = from
	return period
}

// parseLookBack returns the query parameter last, whose default is one hour.
func (r *aggregateRequest) parseLookBack() (timespan.Span, error) {
	lookBack, err := timespan.Parse(cmp.Or(r.URL.Query().Get("last"), "1h"))
	maxDuration := 24 * time.Hour
	if lookBack.InDays() {
		maxDuration *= maxLookBackDays
	}
	if err != nil || lookBack.Duration() > maxDuration {
		return lookBack, newBadRequestError(
			"last must be a length of time of up to 24h, or a number of days up to %dd", maxLookBackDays)
	}
	return lookBack, nil
}

// getActivity returns the traffic of a look-back period: in total, over time, and by event, page and source. It also
// returns the total of the preceding period. If r.Rounded is true, counts are rounded down and small groups are
// omitted.
func (r *aggregateRequest) getActivity() (any, error) {
	lookBack, err := r.parseLookBack()
	if err != nil {
		return nil, err
	}
	period := newActivityPeriod(lookBack, time.Now(), r.project.Zone)
	sourceSQL := trafficFromWindowsSQL
	pointKeySQL := "toUnixTimestamp(start)"
	if lookBack.InDays() {
		sourceSQL = trafficFromEventsSQL
		pointKeySQL = "toUnixTimestamp(toStartOfDay(start))"
	}
	// Grouping by a constant gives the total.
	const totalName = "all"
	const totalKeySQL = "'" + totalName + "'"
	current, err := r.queryTraffic(sourceSQL, period.starts[0], period.until, len(period.starts)+maxTopNames,
		totalKeySQL, pointKeySQL, "event", "page", "source")
	if err != nil {
		return nil, err
	}
	previous, err := r.queryTraffic(sourceSQL, period.previousFrom, period.previousUntil, 1, totalKeySQL)
	if err != nil {
		return nil, err
	}

	activity := wire.Activity{
		Total:     findTraffic(current[totalKeySQL], totalName),
		Before:    findTraffic(previous[totalKeySQL], totalName),
		Events:    keepTopNames(current["event"]),
		Pages:     keepTopNames(current["page"]),
		Sources:   keepTopNames(current["source"]),
		Precision: r.Precision,
	}
	for i, start := range period.starts {
		traffic := findTraffic(current[pointKeySQL], fmt.Sprint(start.Unix()))
		point := wire.TrafficPoint{Start: start.UTC(), Traffic: traffic, Partial: i == len(period.starts)-1}
		activity.Points = append(activity.Points, point)
	}
	return activity, nil
}

// findTraffic returns the traffic of the group with the given name, or zero counts if groups has none.
func findTraffic(groups []wire.NamedTraffic, name string) wire.Traffic {
	for _, group := range groups {
		if group.Name == name {
			return group.Traffic
		}
	}
	return wire.Traffic{}
}

// keepTopNames truncates groups to at most maxTopNames elements.
func keepTopNames(groups []wire.NamedTraffic) []wire.NamedTraffic {
	return groups[:min(len(groups), maxTopNames)]
}

// queryTraffic counts the traffic in [from, until), grouped separately by each SQL expression in keys, in one query
// over sourceSQL. For each key it returns the groups with the most events, at most limit of them. It omits groups with
// an empty name or fewer than r.minVisibleCount() people, and passes every count through r.RoundCount.
func (r *aggregateRequest) queryTraffic(
	sourceSQL string, from, until time.Time, limit int, keys ...string,
) (map[string][]wire.NamedTraffic, error) {
	groupsByKey := map[string][]wire.NamedTraffic{}
	var keyColumns, groupingSets, groupNames, groupingFlags []string
	for i, key := range keys {
		// An empty list must be encoded as [] and not as null.
		groupsByKey[key] = []wire.NamedTraffic{}
		column := fmt.Sprint("key", i)
		keyColumns = append(keyColumns, "materialize("+key+") AS "+column)
		groupingSets = append(groupingSets, "("+column+")")
		groupNames = append(groupNames, "toString("+column+")")
		groupingFlags = append(groupingFlags, "grouping("+column+")")
	}
	q := r.db.WithMemoryLimit().NewQuery()
	personSQL, joinSQL := identity.JoinPersonSQL("sender", "")
	// uniqExact would hash each string to 128 bits itself, but more slowly, and once per grouping set.
	rowsSQL := fmt.Sprintf(`
		SELECT %s, event_count, page_view_count, reinterpretAsUInt128(murmurHash3_128(%s)) AS person_hash
		FROM (%s) AS traffic %s`,
		strings.Join(keyColumns, ", "), personSQL, fmt.Sprintf(sourceSQL, q.Bind(from), q.Bind(until)), joinSQL)
	// grouping() is 0 for the key that a row is grouped by, so key_number is the position of that key, from 1.
	sql := fmt.Sprintf(`
		SELECT indexOf([%s], 0) AS key_number, [%s][key_number] AS name, toInt64(uniqExact(person_hash)) AS people,
			toInt64(sum(event_count)) AS total, toInt64(sum(page_view_count))
		FROM (%s) GROUP BY GROUPING SETS (%s)
		HAVING name != '' AND people >= %s ORDER BY total DESC, name LIMIT %d BY key_number`,
		strings.Join(groupingFlags, ", "), strings.Join(groupNames, ", "), rowsSQL, strings.Join(groupingSets, ", "),
		q.Bind(r.minVisibleCount()), limit)

	var keyNumber uint64
	var name string
	var exact wire.Traffic
	appendGroup := func() error {
		key := keys[keyNumber-1]
		groupsByKey[key] = append(groupsByKey[key], wire.NamedTraffic{Name: name, Traffic: wire.Traffic{
			People:    r.RoundCount(exact.People),
			Events:    r.RoundCount(exact.Events),
			PageViews: r.RoundCount(exact.PageViews),
		}})
		return nil
	}
	err := q.ForEachRow(r.Context(), sql, appendGroup,
		&keyNumber, &name, &exact.People, &exact.Events, &exact.PageViews)
	if err != nil {
		return nil, fmt.Errorf("counting the traffic since %s: %w", from.Format(time.RFC3339), err)
	}
	return groupsByKey, nil
}

// listRefusals counts the refusals (events that were rejected instead of stored) in a look-back period, by source and
// reason. If r.Rounded is true, counts are rounded down and small ones are omitted.
func (r *aggregateRequest) listRefusals() (any, error) {
	lookBack, err := r.parseLookBack()
	if err != nil {
		return nil, err
	}
	q := r.db.WithMemoryLimit().NewQuery()
	sql := fmt.Sprintf(`
		SELECT source, reason, toInt64(count()) AS events FROM refusals WHERE received_at >= %s
		GROUP BY source, reason HAVING events >= %s ORDER BY events DESC, source, reason`,
		q.Bind(lookBack.LookbackStart(time.Now(), r.project.Zone)), q.Bind(r.minVisibleCount()))
	response := wire.RefusalList{Refusals: []wire.RefusalCount{}, Precision: r.Precision}
	var row wire.RefusalCount
	appendRow := func() error {
		row.Events = r.RoundCount(row.Events)
		response.Refusals = append(response.Refusals, row)
		return nil
	}
	if err := q.ForEachRow(r.Context(), sql, appendRow, &row.Source, &row.Reason, &row.Events); err != nil {
		return nil, fmt.Errorf("counting refusals: %w", err)
	}
	return response, nil
}
