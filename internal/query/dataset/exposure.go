package dataset

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An exposure is an event that assigns a person to a bucket (a variant of the experiment). In SQL, number is a person's
// dense id (see package dictionary), and sender is the typed id that sent an event.

// buildFirstExposuresSQL returns a query with the columns number and exposed_at, and one row per person in the dataset.
// It reads what insertFirstExposures stored.
func (b *builder) buildFirstExposuresSQL(q *clickhouse.Query) string {
	return "SELECT number, at AS exposed_at FROM experiment_facts WHERE " +
		b.buildFilterSQL(q) + " AND kind = 'exposure'"
}

// insertFirstExposures stores in experiment_facts the time of the first exposure of each person who was exposed within
// the range.
//
// An experiment can be older than a look-back range, so the first exposure can precede b.from. Only an explicit first
// day, b.Range.From, bounds the search.
func (b *builder) insertFirstExposures(ctx context.Context) error {
	q := b.DB.NewQuery()
	visibleSQL := b.buildVisibleEventsSQL(q, b.Range.From)
	var intervalsSQL string
	if b.UsesPageReports {
		intervalsSQL = b.buildReportedExposuresSQL(q, visibleSQL)
	} else {
		intervalsSQL = b.mapSendersToPeopleSQL(q, fmt.Sprintf(`
			SELECT sender AS id, min(timestamp) AS began, max(timestamp) AS ended
			FROM events WHERE %s AND %s GROUP BY id`,
			visibleSQL, b.buildIsExposureSQL(q)))
	}
	return b.insertSelect(ctx, q, "experiment_facts", fmt.Sprintf(`
		SELECT 'exposure' AS kind, '' AS name, number, min(began), '' AS value
		FROM (%s) GROUP BY number HAVING max(ended) >= %s`,
		intervalsSQL, q.Bind(b.from)))
}

// buildReportedExposuresSQL returns a query with the columns number, began and ended, and one row per session that has
// a page report among the events that match visibleSQL.
//
// The SDK sends a page report when the page closes, after the actions that the page caused. So the exposure began at
// the page view or, if no page view was captured, at the start of the session.
func (b *builder) buildReportedExposuresSQL(q *clickhouse.Query, visibleSQL string) string {
	sessionsSQL := b.mapSendersToPeopleSQL(q, fmt.Sprintf(`
		SELECT sender AS id, session_id, min(timestamp) AS started,
			minOrNullIf(timestamp, type IN ('page', 'screen') AND %[4]s) AS opened,
			minOrNullIf(timestamp, %[2]s) AS first_report, maxOrNullIf(timestamp, %[2]s) AS last_report
		FROM events WHERE %[1]s AND %[3]s AND session_id IN (SELECT session_id FROM events WHERE %[1]s AND %[2]s)
		GROUP BY id, session_id`,
		visibleSQL, b.buildIsExposureSQL(q),
		buildOptionalEqualsSQL(q, "source", b.Source), buildOptionalEqualsSQL(q, "page", b.Page)))
	return fmt.Sprintf(`
		WITH assumeNotNull(min(first_report)) AS reported
		SELECT number, least(reported, ifNull(min(opened), if(session_id = '', reported, min(started)))) AS began,
			max(last_report) AS ended
		FROM (%s) GROUP BY number, session_id HAVING ended IS NOT NULL`, sessionsSQL)
}
