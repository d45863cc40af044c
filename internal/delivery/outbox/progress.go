package outbox

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Progress says how far the dispatch worker has got with the messages of one Destination.
type Progress struct {
	// Lag is how long the oldest queue entry has been due.
	Lag time.Duration
	// LastResultAt is when a message's state was last recorded, or the Unix epoch if none ever was.
	LastResultAt time.Time
	// IsRetrying is true if an attempt had a retryable failure in the minute up to LastResultAt. The worker may then be
	// pausing on purpose, as for a Retry-After header.
	IsRetrying bool
}

// ReadProgress returns the progress of destination, which must have a due message.
func ReadProgress(ctx context.Context, db *clickhouse.DB, destination string) (Progress, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT
			assumeNotNull((
				SELECT max(dateDiff('millisecond', due_at, now64(6))) FROM delivery_queue FINAL
				WHERE destination = %[1]s AND due_at <= now64(6) AND sign = 1)),
			max(updated_at),
			toBool(count() > 0 AND addMinutes(maxIf(updated_at, state = %[2]s), 1) > max(updated_at))
		FROM delivery_state WHERE destination = %[1]s`, q.Bind(destination), q.Bind(string(Pending)))
	var progress Progress
	var lagMillis int64
	if err := q.ScanRow(ctx, statement, &lagMillis, &progress.LastResultAt, &progress.IsRetrying); err != nil {
		return Progress{}, fmt.Errorf("reading the progress of destination %q: %w", destination, err)
	}
	progress.Lag = time.Duration(lagMillis) * time.Millisecond
	return progress, nil
}
