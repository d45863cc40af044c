package outbox

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A Destination halts when more than spec.haltAbove messages are queued for it within one hour, or when the database is
// restored, and sends nothing until a user releases it. The table destination_halts logs both transitions: a halt has
// the hourly count or HaltedByRestore in the column messages, and a release has 0.

// HaltedByRestore replaces the hourly count in a halt that a restore of the database caused. It is stored.
const HaltedByRestore int64 = -1

// ReadMaxHourlyCount returns the largest number of messages that were queued for destination in any sliding hour that
// ends at or after since. It ignores the messages that were queued before the last release or after until, and those
// that have been capped or excluded.
func ReadMaxHourlyCount(
	ctx context.Context, db *clickhouse.DB, destination string, since, until time.Time,
) (int64, error) {
	q := db.NewQuery()
	// delivery_queue has the messages that are still queued, and delivery_time_index those that have a stored state.
	// The query counts each message once, in the second in which it was first queued, and sums windows of 3,600
	// seconds.
	statement := fmt.Sprintf(`
		WITH greatest(%[2]s, assumeNotNull(
			(SELECT max(at) FROM destination_halts WHERE destination = %[1]s AND messages = 0))) AS start
		SELECT toInt64(max(hourly)) FROM (
			SELECT sum(count()) OVER (ORDER BY second RANGE BETWEEN 3599 PRECEDING AND CURRENT ROW) AS hourly FROM (
				SELECT toUnixTimestamp(min(queued_at)) AS second FROM (
					SELECT id, queued_at, false AS is_exempt FROM delivery_queue
					WHERE destination = %[1]s AND due_at > start AND queued_at > start
					UNION ALL
					SELECT id, queued_at, is_exempt FROM delivery_time_index
					WHERE destination = %[1]s AND queued_at > start
				) WHERE queued_at <= %[3]s GROUP BY id HAVING NOT max(is_exempt)
			) GROUP BY second
		)`, q.Bind(destination), q.BindTime(since.Add(-time.Hour)), q.BindTime(until))
	var count int64
	if err := q.ScanRow(ctx, statement, &count); err != nil {
		return 0, fmt.Errorf("counting the hourly messages of destination %q: %w", destination, err)
	}
	return count, nil
}

// CountRecentlyQueued returns an upper bound on the number of pending messages of destination that were queued within
// the last period. It is much cheaper than ReadMaxHourlyCount.
func CountRecentlyQueued(
	ctx context.Context, db *clickhouse.DB, destination string, period time.Duration,
) (int64, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		WITH subtractMilliseconds(now64(6), %s) AS start
		SELECT toInt64(count()) FROM delivery_queue
		WHERE destination = %s AND due_at > start AND queued_at > start AND sign = 1`,
		q.Bind(period.Milliseconds()), q.Bind(destination))
	var count int64
	if err := q.ScanRow(ctx, statement, &count); err != nil {
		return 0, fmt.Errorf("counting the messages queued for destination %q in the last %v: %w",
			destination, period, err)
	}
	return count, nil
}

// RecordHalt records that destination is halted because hourlyCount messages were queued within one hour or, if
// hourlyCount is HaltedByRestore, because the database was restored.
func RecordHalt(ctx context.Context, db *clickhouse.DB, destination string, hourlyCount int64) error {
	err := db.Insert(ctx, "destination_halts", "",
		clickhouse.Column{Name: "destination", Values: []string{destination}},
		clickhouse.Column{Name: "messages", Values: []int64{hourlyCount}})
	if err != nil {
		return fmt.Errorf("writing the halt state of destination %q: %w", destination, err)
	}
	return nil
}

// GetHourlyCountAtHalt returns the hourly count at which destination was halted, HaltedByRestore if a restore halted
// it, or 0 if it is not halted.
func GetHourlyCountAtHalt(ctx context.Context, db *clickhouse.DB, destination string) (int64, error) {
	q := db.NewQuery()
	statement := "SELECT argMax(messages, at) FROM destination_halts WHERE destination = " + q.Bind(destination)
	var hourlyCount int64
	if err := q.ScanRow(ctx, statement, &hourlyCount); err != nil {
		return 0, fmt.Errorf("reading the halt state of destination %q: %w", destination, err)
	}
	return hourlyCount, nil
}

// ReleaseHalt ends the halt of destination. The messages queued so far do not count towards the next halt.
func ReleaseHalt(ctx context.Context, db *clickhouse.DB, destination string) error {
	return RecordHalt(ctx, db, destination, 0)
}
