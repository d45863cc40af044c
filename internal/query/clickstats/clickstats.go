// Package clickstats counts the recent captured clicks that match an element selector (see expr/selector). The
// operator shows the count in an EventDefinition's status, and the api worker serves a summary to the element picker.
// The picker is the browser overlay in which a user selects an element.
package clickstats

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/timebucket"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// windowLength is how far back clicks are counted.
	windowLength = 7 * 24 * time.Hour
	// maxElements is the maximum length of Summary.Elements.
	maxElements = 500
)

// WindowStart returns the time from which clicks are counted: windowLength before now, truncated to the hour.
func WindowStart(now time.Time) time.Time {
	return now.Add(-windowLength).Truncate(time.Hour)
}

// buildFilterSQL returns the condition that a row of events is in the window, is not from a bot, and satisfies match.
func buildFilterSQL(q *clickhouse.Query, match *expr.Node, now time.Time) string {
	return fmt.Sprintf("NOT bot AND timestamp >= %s AND %s", q.Bind(WindowStart(now)), q.ConditionSQL(match, nil))
}

// MatchCounter counts the clicks in the window that match one selector. It keeps hourly counts, so that each update
// reads only the events stored since the previous one. The zero value is ready to use.
type MatchCounter struct {
	hours timebucket.Counter[struct{}]
}

// Advance adds the matching clicks stored up to storedWatermark (a time at or before which no event is still to be
// inserted), and drops the hours before WindowStart(now). Every call must pass the same match.
func (c *MatchCounter) Advance(
	ctx context.Context, db *clickhouse.DB, match *expr.Node, storedWatermark, now time.Time,
) error {
	readHours := func(after, until time.Time) (map[timebucket.Bucket[struct{}]]timebucket.Count, error) {
		q := db.NewQuery()
		statement := fmt.Sprintf(`
			SELECT intDiv(toUnixTimestamp64Milli(timestamp), 3600000) * 3600, toInt64(count()), max(timestamp)
			FROM events WHERE %s AND %s GROUP BY 1`,
			q.StoredBetweenSQL(timespan.Later(after, time.Unix(0, 0)), until), buildFilterSQL(q, match, now))

		hours := map[timebucket.Bucket[struct{}]]timebucket.Count{}
		var hour timebucket.Bucket[struct{}]
		var count timebucket.Count
		addRow := func() error {
			hours[hour] = count
			return nil
		}
		if err := q.ForEachRow(ctx, statement, addRow, &hour.StartUnix, &count.Rows, &count.Latest); err != nil {
			return nil, fmt.Errorf("counting matching clicks: %w", err)
		}
		return hours, nil
	}
	return c.hours.Advance(WindowStart(now), storedWatermark, readHours)
}

// Total returns the number of matching clicks in the window, and the time of the latest.
func (c *MatchCounter) Total() (clicks int64, latest time.Time) {
	total := c.hours.Totals()[struct{}{}]
	return total.Rows, total.Latest
}

// Summary describes the clicks in the window that match a selector.
type Summary struct {
	// Since is the start of the window.
	Since  time.Time `json:"since"`
	Clicks int64     `json:"clicks"`
	// Senders is the number of distinct senders. An event's sender is its user id, or else its anonymous id.
	Senders int64 `json:"senders"`
	// Elements holds up to maxElements elements, the most clicked first.
	Elements []ElementCount `json:"places"`
}

// ElementCount is the number of clicks on one element. It contains none of the element's content.
type ElementCount struct {
	// Path is the xpath property of a click on a site, or the elemPath property of a click in an app.
	Path string `json:"path"`
	// Index is the element's position in a list, or nil if it is not in one.
	Index  *int64 `json:"index,omitempty"`
	Clicks int64  `json:"clicks"`
}

// Summarize scans all the clicks since WindowStart(now) that satisfy match, and groups them by element.
func Summarize(ctx context.Context, db *clickhouse.DB, match *expr.Node, now time.Time) (Summary, error) {
	q := db.NewQuery()
	propertySQL := func(key string) string {
		return q.StringSQL(selector.NewPropertyNode(key, expr.TypeString), nil)
	}
	statement := fmt.Sprintf(`
		SELECT path, list_index, clicks, sum(clicks) OVER (), toInt64(uniqExactMerge(senders) OVER ())
		FROM (
			SELECT coalesce(%s, %s, '') AS path, toInt64OrNull(%s) AS list_index,
				toInt64(count()) AS clicks, uniqExactState(sender) AS senders
			FROM events WHERE %s GROUP BY path, list_index
		)
		ORDER BY clicks DESC, path, list_index LIMIT %d`,
		propertySQL("xpath"), propertySQL("elemPath"), propertySQL("index"), buildFilterSQL(q, match, now), maxElements)

	summary := Summary{Since: WindowStart(now).UTC(), Elements: []ElementCount{}}
	var element ElementCount
	addRow := func() error {
		summary.Elements = append(summary.Elements, element)
		// The driver leaves Index unchanged for a NULL.
		element = ElementCount{}
		return nil
	}
	err := q.ForEachRow(ctx, statement, addRow,
		&element.Path, &element.Index, &element.Clicks, &summary.Clicks, &summary.Senders)
	if err != nil {
		return Summary{}, fmt.Errorf("summarizing matching clicks: %w", err)
	}
	return summary, nil
}
