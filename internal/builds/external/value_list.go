package external

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// MaxValueBytes is the greatest length of a value's JSON.
const MaxValueBytes = 64 << 10

const (
	// maxBufferBytes is about how much memory a ListWriter uses before it inserts its rows.
	maxBufferBytes = 16 << 20
	// rowOverheadBytes is the memory that a buffered row takes besides its id and its value.
	rowOverheadBytes = 64
)

// ListID identifies a value list, which maps typed ids, such as "user:42", to the values of a tag. It is stored in the
// column roster. It is about the time when the list was started, in Unix nanoseconds. The list with the id 0 is empty.
type ListID uint64

// ListWriter writes a new value list, with bounded memory.
type ListWriter struct {
	ListID
	db *clickhouse.DB
	// ids and values are the buffered rows, which take about bufferBytes.
	ids, values []string
	bufferBytes int
}

// NewListWriter starts a list with a new ListID.
func NewListWriter(db *clickhouse.DB) *ListWriter {
	return &ListWriter{ListID: ListID(uint64(time.Now().UnixNano()) + rand.Uint64N(1e6)), db: db}
}

// Add buffers a row that gives typedID the value valueJSON. It inserts the buffered rows once they reach
// maxBufferBytes.
func (w *ListWriter) Add(ctx context.Context, typedID, valueJSON string) error {
	w.ids = append(w.ids, typedID)
	w.values = append(w.values, valueJSON)
	w.bufferBytes += len(typedID) + len(valueJSON) + rowOverheadBytes
	if w.bufferBytes < maxBufferBytes {
		return nil
	}
	return w.flush(ctx)
}

// flush inserts the buffered rows, and empties the buffer even if the insert fails.
func (w *ListWriter) flush(ctx context.Context) error {
	if len(w.ids) == 0 {
		return nil
	}
	err := w.db.Insert(ctx, "value_lists", "",
		clickhouse.NewColumn("roster", w.ids, func(*string) uint64 { return uint64(w.ListID) }),
		clickhouse.Column{Name: "id", Values: w.ids},
		clickhouse.Column{Name: "value", Values: w.values})
	w.ids = w.ids[:0]
	w.values = w.values[:0]
	w.bufferBytes = 0
	return err
}

// ListConflicts describes the ids to which a list gives more than one distinct value.
type ListConflicts struct {
	Count uint64
	// FirstID is the least of those ids, in byte order.
	FirstID string
}

// Finish inserts the remaining rows, and returns the list's conflicts.
func (w *ListWriter) Finish(ctx context.Context) (ListConflicts, error) {
	if err := w.flush(ctx); err != nil {
		return ListConflicts{}, err
	}
	q := w.db.NewQuery()
	q.Settings = clickhouse.Settings{"optimize_aggregation_in_order": 1}
	sql := fmt.Sprintf(`
		SELECT count(), min(id)
		FROM (SELECT id FROM value_lists WHERE roster = %s GROUP BY id HAVING min(value) != max(value))`, q.Bind(w.ListID))
	var conflicts ListConflicts
	if err := q.ScanRow(ctx, sql, &conflicts.Count, &conflicts.FirstID); err != nil {
		return ListConflicts{}, fmt.Errorf("checking value list %d for conflicts: %w", w.ListID, err)
	}
	return conflicts, nil
}

// Drop deletes the list.
func (id ListID) Drop(ctx context.Context, db *clickhouse.DB) error {
	if err := db.NewQuery().Exec(ctx, fmt.Sprintf("ALTER TABLE value_lists DROP PARTITION %d", id)); err != nil {
		return fmt.Errorf("dropping value list %d: %w", id, err)
	}
	return nil
}

// BuildValuesSQL returns a query with the columns number (the dense id, the integer that stands for a person in
// bitmaps) and value, for each person who has an id in the list. A person who has several ids in the list gets the
// value of the id that is first in byte order.
func (id ListID) BuildValuesSQL(q *clickhouse.Query, snapshot dictionary.Snapshot) string {
	rowsSQL := dictionary.JoinDenseIDsSQL(
		"SELECT id, id AS listed_id, value AS listed_value FROM value_lists WHERE roster = " + q.Bind(id))
	return fmt.Sprintf("SELECT number, argMin(listed_value, listed_id) AS value FROM (%s) GROUP BY number",
		snapshot.MapToPersonSQL(q, rowsSQL))
}

// CountMatches counts the distinct ids in the list that have been seen in an event or a link, and those that have not.
func (id ListID) CountMatches(ctx context.Context, db *clickhouse.DB) (matched, unmatched uint64, err error) {
	snapshot, err := dictionary.ReadLatestSnapshot(ctx, db)
	if err != nil {
		return 0, 0, err
	}
	q := db.NewQuery()
	// The table people has every sender of the events that the identity snapshot covers, so only later events are read.
	sql := fmt.Sprintf(`
		WITH listed AS (SELECT DISTINCT id FROM value_lists WHERE roster = %s)
		SELECT countIf(known), countIf(NOT known) FROM (
			SELECT id IN (
				SELECT person FROM people WHERE person IN listed
				UNION ALL SELECT sender FROM events WHERE stored_at > %s AND NOT bot AND sender IN listed
				UNION ALL SELECT identities.id FROM identities WHERE identities.id IN listed
			) AS known FROM listed)`, q.Bind(id), q.BindTime(snapshot.StoredWatermark))
	if err := q.ScanRow(ctx, sql, &matched, &unmatched); err != nil {
		return 0, 0, fmt.Errorf("matching the ids in value list %d: %w", id, err)
	}
	return matched, unmatched, nil
}
