package firing

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// deviceMatchEvent is the name of the event that the SDK sends for each match of a device rule (one with runOn: Device,
// which runs in the browser). The event's message id starts with the rule's cause.
const deviceMatchEvent = "Rule Matched"

// Stats summarizes the firings of one cause, which is a rule or a segment's trigger. A firing is one match of a rule,
// or one membership change that a trigger reacts to.
type Stats struct {
	// Total counts firings of every outcome, and Fired those with the outcome Fired.
	Total, Fired int64
	// DroppedPartials counts the partial matches that a rule dropped because one person exceeded its limits.
	DroppedPartials int64
	// LatestAt is the time of the latest firing.
	LatestAt time.Time
}

// ReadStats returns statistics by cause. sinceByCause names the causes, and gives for each the time from which its
// records are counted. A cause with no such record has no key in the result.
func ReadStats(ctx context.Context, db *clickhouse.DB, sinceByCause map[string]time.Time) (map[string]Stats, error) {
	var rows [][]any
	for cause, since := range sinceByCause {
		rows = append(rows, []any{cause, since})
	}
	q := db.NewQuery()
	requested, err := q.AddExternalTable(rows, "requested_cause String", "since DateTime64(3)")
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(`
		SELECT cause, sum(matches), sum(fired), max(latest), sum(dropped) FROM (
			SELECT cause, toInt64(count()) AS matches, toInt64(countIf(outcome = '%[1]s')) AS fired,
				max(at) AS latest, toInt64(0) AS dropped
			FROM firings FINAL JOIN %[2]s ON cause = requested_cause
			WHERE cause IN (SELECT requested_cause FROM %[2]s) AND recorded_at >= since GROUP BY cause
			UNION ALL
			SELECT cause, 0, 0, toDateTime64(0, 3), sum(starts)
			FROM dropped_partial_matches JOIN %[2]s ON cause = requested_cause WHERE at >= since GROUP BY cause
		) GROUP BY cause`, Fired, requested)
	statsByCause := map[string]Stats{}
	var cause string
	var stats Stats
	err = q.ForEachRow(ctx, statement, func() error {
		statsByCause[cause] = stats
		return nil
	}, &cause, &stats.Total, &stats.Fired, &stats.LatestAt, &stats.DroppedPartials)
	if err != nil {
		return nil, fmt.Errorf("counting the firings of %d causes: %w", len(sinceByCause), err)
	}
	return statsByCause, nil
}

// ReadDeviceStats returns the statistics of the device rule with the given cause, from the match events that were
// stored at or after since. A device rule has no rows in the firings table.
func ReadDeviceStats(ctx context.Context, db *clickhouse.DB, cause string, since time.Time) (Stats, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT toInt64(count()), toInt64(countIf(JSONExtractString(properties, 'outcome') = '%s')),
			max(least(timestamp, received_at))
		FROM events WHERE event = '%s' AND startsWith(message_id, %s) AND stored_at >= %s AND NOT bot`,
		Fired, deviceMatchEvent, q.Bind(cause+"/"), q.Bind(since))
	var stats Stats
	if err := q.ScanRow(ctx, statement, &stats.Total, &stats.Fired, &stats.LatestAt); err != nil {
		return Stats{}, fmt.Errorf("counting the device matches of %q: %w", cause, err)
	}
	return stats, nil
}

// RecordDroppedPartials records that the rule with the given cause has dropped count partial matches. The column starts
// holds the count.
func RecordDroppedPartials(ctx context.Context, db *clickhouse.DB, cause string, count int64) error {
	err := db.Insert(ctx, "dropped_partial_matches", "",
		clickhouse.Column{Name: "cause", Values: []string{cause}},
		clickhouse.Column{Name: "starts", Values: []int64{count}})
	if err != nil {
		return fmt.Errorf("recording %d dropped partial matches of %q: %w", count, cause, err)
	}
	return nil
}
