package outbox

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Stats summarizes the messages of one Destination.
type Stats struct {
	// Counts is the number of messages in each state. It has no key for a state without messages.
	Counts map[State]int64
	// LastError is the most recent error of any pending or dead message.
	LastError string
}

// ReadStats returns the statistics of destination.
func ReadStats(ctx context.Context, db *clickhouse.DB, destination string) (Stats, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT state, toInt64(count()), argMaxIf(error, updated_at, error != ''), maxIf(updated_at, error != '')
		FROM deliveries WHERE destination = %s GROUP BY state`, q.Bind(destination))
	stats := Stats{Counts: map[State]int64{}}
	var lastErrorAt time.Time
	var stateName, errorMessage string
	var count int64
	var failedAt time.Time
	err := q.ForEachRow(ctx, statement, func() error {
		state := State(stateName)
		stats.Counts[state] = count
		if (state == Pending || state == Dead) && failedAt.After(lastErrorAt) {
			stats.LastError = errorMessage
			lastErrorAt = failedAt
		}
		return nil
	}, &stateName, &count, &errorMessage, &failedAt)
	if err != nil {
		return Stats{}, fmt.Errorf("counting the messages of destination %q: %w", destination, err)
	}
	return stats, nil
}
