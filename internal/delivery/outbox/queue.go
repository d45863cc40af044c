package outbox

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// CountQueueRows returns the number of rows in delivery_queue, cancelled ones included. ClickHouse answers it from
// metadata, and nearly every change to the queue changes it, so it serves as a cheap change detector.
func CountQueueRows(ctx context.Context, db *clickhouse.DB) (uint64, error) {
	var rowCount uint64
	if err := db.NewQuery().ScanRow(ctx, "SELECT count() FROM delivery_queue", &rowCount); err != nil {
		return 0, fmt.Errorf("counting the rows of delivery_queue: %w", err)
	}
	return rowCount, nil
}

// ListDueDestinations returns the names in destinations that have a due message. destinations must not be empty.
func ListDueDestinations(ctx context.Context, db *clickhouse.DB, destinations []string) ([]string, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(
		"SELECT DISTINCT destination FROM delivery_queue FINAL WHERE destination IN %s AND due_at <= now64(6)",
		bindStringList(q, destinations))
	due, err := clickhouse.ScanColumn[string](ctx, q, statement)
	if err != nil {
		return nil, fmt.Errorf("checking %d destinations for due messages: %w", len(destinations), err)
	}
	return due, nil
}

// CountDue returns the number of due messages of destination.
func CountDue(ctx context.Context, db *clickhouse.DB, destination string) (int64, error) {
	q := db.NewQuery()
	statement := fmt.Sprintf(
		"SELECT toInt64(count()) FROM delivery_queue FINAL WHERE destination = %s AND due_at <= now64(6) AND sign = 1",
		q.Bind(destination))
	var count int64
	if err := q.ScanRow(ctx, statement, &count); err != nil {
		return 0, fmt.Errorf("counting the due messages of destination %q: %w", destination, err)
	}
	return count, nil
}

// ForEachIDSince calls visit with the id of every message, in any state, that has the Destination, Type and Cause of
// filter and is dated at or after filter.At. An id can be visited more than once.
func ForEachIDSince(ctx context.Context, db *clickhouse.DB, filter Message, visit func(id string)) error {
	// A message is written to delivery_state before it leaves delivery_queue, so this order misses none.
	for _, table := range []string{"delivery_queue", "delivery_state"} {
		q := db.NewQuery()
		statement := fmt.Sprintf("SELECT id FROM %s WHERE destination = %s AND type = %s AND cause = %s AND at >= %s",
			table, q.Bind(filter.Destination), q.Bind(filter.Type), q.Bind(filter.Cause), q.Bind(filter.At))
		var id string
		err := q.ForEachRow(ctx, statement, func() error {
			visit(id)
			return nil
		}, &id)
		if err != nil {
			return fmt.Errorf("reading the message ids of destination %q from %s: %w", filter.Destination, table, err)
		}
	}
	return nil
}
