package outbox

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Selection is a filter on the messages of one Destination, for a user to list, retry or drop them. An empty State,
// Cause or IDs matches every message.
type Selection struct {
	Destination string
	State       State
	Cause       string
	IDs         []string
}

// buildFilterSQL returns the SQL condition that selects the messages of s from the view deliveries.
func (s Selection) buildFilterSQL(q *clickhouse.Query) string {
	filter := "destination = " + q.Bind(s.Destination)
	if s.State != "" {
		filter += " AND state = " + q.Bind(string(s.State))
	}
	if s.Cause != "" {
		filter += " AND cause = " + q.Bind(s.Cause)
	}
	if len(s.IDs) > 0 {
		filter += " AND id IN " + bindStringList(q, s.IDs)
	}
	return filter
}

// bindStringList binds each value as a parameter of q, and returns the parenthesized list of their placeholders.
func bindStringList(q *clickhouse.Query, values []string) string {
	placeholders := make([]string, len(values))
	for i, value := range values {
		placeholders[i] = q.Bind(value)
	}
	return "(" + strings.Join(placeholders, ", ") + ")"
}

// ForEach calls visit for at most limit of the selected messages, the most recently queued first.
func (s Selection) ForEach(ctx context.Context, db *clickhouse.DB, limit int, visit func(Delivery) error) error {
	q := db.NewQuery()
	statement := fmt.Sprintf(
		"SELECT %s, queued_at, state, tries, error FROM deliveries WHERE %s ORDER BY queued_at DESC, id LIMIT %d",
		messageColumns, s.buildFilterSQL(q), limit)
	var d Delivery
	var state string
	err := q.ForEachRow(ctx, statement, func() error {
		d.State = State(state)
		return visit(d)
	}, append(d.listScanTargets(), &d.QueuedAt, &state, &d.AttemptCount, &d.Error)...)
	if err != nil {
		return fmt.Errorf("listing the messages of destination %q: %w", s.Destination, err)
	}
	return nil
}

// Retry makes the selected messages pending and due, restarts their expiry, and returns their number. It only counts a
// new message, which is due already, and which would bypass the Destination's cap if it had a stored state.
func (s Selection) Retry(ctx context.Context, db *clickhouse.DB) (int64, error) {
	count, err := s.setState(ctx, db, Pending)
	if err != nil {
		return 0, err
	}
	newCount, err := s.countNew(ctx, db)
	if err != nil {
		return 0, err
	}
	count += newCount
	// This enqueues every pending message that lacks its queue entry, so a retry that failed here can be run again.
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		INSERT INTO delivery_queue (%[1]s, queued_at, due_at) SELECT %[1]s, queued_at, due_at FROM delivery_state FINAL
		WHERE destination = %[2]s AND state = '%[3]s'
			AND (id, due_at) NOT IN (SELECT id, due_at FROM delivery_queue WHERE destination = %[2]s)`,
		messageColumns, q.Bind(s.Destination), Pending)
	if err := q.Exec(ctx, statement); err != nil {
		return count, fmt.Errorf("enqueueing the retried messages of destination %q: %w", s.Destination, err)
	}
	return count, nil
}

// countNew returns the number of selected messages that have no row in delivery_state.
func (s Selection) countNew(ctx context.Context, db *clickhouse.DB) (int64, error) {
	if !s.includesPending() {
		return 0, nil
	}
	q := db.NewQuery()
	statement := fmt.Sprintf(
		"SELECT toInt64(count()) FROM deliveries WHERE %s AND NOT %s", s.buildFilterSQL(q), s.buildHasStateSQL(q))
	var count int64
	if err := q.ScanRow(ctx, statement, &count); err != nil {
		return 0, fmt.Errorf("counting the new messages of destination %q: %w", s.Destination, err)
	}
	return count, nil
}

// includesPending reports whether s can select a pending message.
func (s Selection) includesPending() bool { return s.State == "" || s.State == Pending }

// buildHasStateSQL returns the SQL condition that a message has a row in delivery_state.
func (s Selection) buildHasStateSQL(q *clickhouse.Query) string {
	return fmt.Sprintf(
		"(id IN (SELECT id FROM delivery_state WHERE destination = %s AND state = '%s') OR state != '%[2]s')",
		q.Bind(s.Destination), Pending)
}

// Drop discards the selected messages permanently, and returns their number.
func (s Selection) Drop(ctx context.Context, db *clickhouse.DB) (int64, error) {
	count, err := s.setState(ctx, db, Dropped)
	if err != nil {
		return 0, err
	}
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		INSERT INTO delivery_queue (destination, id, queued_at, due_at, sign)
		SELECT destination, id, queued_at, due_at, -1 FROM delivery_queue FINAL
		WHERE destination = %[1]s
			AND id IN (SELECT id FROM delivery_state WHERE destination = %[1]s AND state = '%[2]s')`,
		q.Bind(s.Destination), Dropped)
	if err := q.Exec(ctx, statement); err != nil {
		return count, fmt.Errorf("dequeueing the dropped messages of destination %q: %w", s.Destination, err)
	}
	return count, nil
}

// setState writes state for the selected messages, and returns their number. It also sets their due time and the start
// of their expiry (the column aged_from) to now, and does not change delivery_queue. The insert does not report its row
// count, so the rows are counted afterwards by the timestamp that they share.
func (s Selection) setState(ctx context.Context, db *clickhouse.DB, state State) (int64, error) {
	now, err := db.Now(ctx)
	if err != nil {
		return 0, err
	}
	insert := db.NewQuery()
	filter := s.buildFilterSQL(insert)
	if state == Pending && s.includesPending() {
		filter += " AND " + s.buildHasStateSQL(insert)
	}
	statement := fmt.Sprintf(`
		INSERT INTO delivery_state (%[1]s, queued_at, tries, error, state, due_at, aged_from, updated_at)
		SELECT %[1]s, queued_at, tries, error, '%[2]s', %[3]s, %[3]s, %[3]s FROM deliveries WHERE %[4]s`,
		messageColumns, state, insert.BindTime(now), filter)
	if err := insert.Exec(ctx, statement); err != nil {
		return 0, fmt.Errorf("setting messages of destination %q to %s: %w", s.Destination, state, err)
	}

	q := db.NewQuery()
	statement = fmt.Sprintf(
		"SELECT toInt64(uniqExact(id)) FROM delivery_state WHERE destination = %s AND aged_from = %s",
		q.Bind(s.Destination), q.BindTime(now))
	var count int64
	if err := q.ScanRow(ctx, statement, &count); err != nil {
		return 0, fmt.Errorf("counting the messages of destination %q that were set to %s: %w",
			s.Destination, state, err)
	}
	return count, nil
}
