package outbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// rewindInterval is how often a Cursor returns to the head of a backlog. It bounds the delay of a queue entry that is
// inserted behind the cursor's position.
const rewindInterval = 10 * time.Second

const (
	// maxBatchBytes is the total size of payloads at which a batch ends.
	maxBatchBytes = 4 << 20
	// blockRows is the number of entries in one block of a query. It bounds the memory for the payloads beyond
	// maxBatchBytes, and the rows that ClickHouse reads from each part before LIMIT can stop it.
	blockRows = 128
	// isFirstEntrySQL is true for a queue entry that Enqueue wrote, as opposed to that of a retry.
	isFirstEntrySQL = "due_at = queued_at"
)

// errBatchFull stops the query of a batch that has reached maxBatchBytes.
var errBatchFull = errors.New("the batch is full")

// Cursor reads the due messages of one Destination in batches. It remembers its position in a backlog, because
// cancelled entries stay at the head of the queue until ClickHouse merges them away, and would be scanned every time.
// It is not safe for concurrent use.
type Cursor struct {
	Destination string
	// SkipsRetries makes the cursor read only the entries that Enqueue wrote.
	SkipsRetries bool
	// fromDueAt and fromID are the key of the first entry of the last batch. The cursor does not move past that batch,
	// since the caller may leave some of its messages unprocessed.
	fromDueAt time.Time
	fromID    string
	// rewoundAt is when the position was last reset. The zero time forces a reset.
	rewoundAt time.Time
}

// ListDueAndRepair reads at most limit due queue entries, the longest overdue first, and returns their messages. It
// stops early at maxBatchBytes, and skips the messages in excludedIDs.
//
// hasMore is true if further entries may be due. A message stays due until it is passed to RecordResults.
// ListDueAndRepair also writes: it cancels or reschedules the entries that disagree with their message's stored state,
// and does not return those messages.
func (c *Cursor) ListDueAndRepair(
	ctx context.Context, db *clickhouse.DB, limit int, excludedIDs []string,
) (due []Delivery, hasMore bool, err error) {
	if time.Since(c.rewoundAt) > rewindInterval {
		c.fromDueAt = time.Unix(0, 0)
		c.fromID = ""
		c.rewoundAt = time.Now()
	}
	deliveries, hasMore, err := c.readQueueEntries(ctx, db, limit, excludedIDs)
	if hasMore {
		c.fromDueAt = deliveries[0].DueAt
		c.fromID = deliveries[0].ID
	} else {
		c.rewoundAt = time.Time{}
	}
	if err != nil {
		return nil, false, fmt.Errorf("reading the queue of destination %q: %w", c.Destination, err)
	}
	if len(deliveries) == 0 {
		return nil, false, nil
	}
	if err := loadStates(ctx, db, c.Destination, deliveries); err != nil {
		return nil, false, fmt.Errorf("reading the delivery state of destination %q: %w", c.Destination, err)
	}

	// An entry is stale if its message was enqueued again, or if a worker died between the inserts of RecordResults.
	// The entry of a held message (one whose rule or trigger is inactive) is earlier than its state only if ResumeHeld
	// wrote it.
	var stale []Delivery
	for _, d := range deliveries {
		if d.State != Pending || d.Error != HeldError && d.DueAt.After(d.lastEntryDueTime()) {
			stale = append(stale, d)
		} else {
			due = append(due, d)
		}
	}
	return due, hasMore, replaceQueueEntries(ctx, db, stale)
}

// readQueueEntries reads at most limit due entries from the cursor's position. It returns one Delivery for each
// distinct message, initialized as a new one. isFull is true if it stopped at limit or at maxBatchBytes.
func (c *Cursor) readQueueEntries(
	ctx context.Context, db *clickhouse.DB, limit int, excludedIDs []string,
) (deliveries []Delivery, isFull bool, err error) {
	q := db.NewQuery()
	q.SetSetting("max_block_size", blockRows)
	filter := fmt.Sprintf("destination = %s AND due_at BETWEEN %s AND now64(6) AND (due_at > %[2]s OR id >= %[3]s)",
		q.Bind(c.Destination), q.BindTime(c.fromDueAt), q.Bind(c.fromID))
	if len(excludedIDs) > 0 {
		excluded, err := clickhouse.AddExternalList(q, "id String", excludedIDs)
		if err != nil {
			return nil, false, err
		}
		filter += " AND id NOT IN " + excluded
	}
	if c.SkipsRetries {
		// The subquery passes over the retries without reading their payloads.
		filter += " AND " + isFirstEntrySQL
		filter += " AND due_at >= (SELECT minOrNull(due_at) FROM delivery_queue FINAL WHERE " + filter + ")"
	}
	statement := fmt.Sprintf(`
		SELECT %s, queued_at, toDateTime64(least(at, queued_at), 6), due_at FROM delivery_queue FINAL
		WHERE %s ORDER BY destination, due_at, id LIMIT %d`, messageColumns, filter, limit)

	indexByID := map[string]int{}
	var entryCount, payloadBytes int
	row := Delivery{State: Pending, IsNew: true}
	err = q.ForEachRow(ctx, statement, func() error {
		index, seen := indexByID[row.ID]
		if !seen {
			index = len(deliveries)
			indexByID[row.ID] = index
			deliveries = append(deliveries, row)
		}
		deliveries[index].entryDueTimes = append(deliveries[index].entryDueTimes, row.DueAt)
		entryCount++
		payloadBytes += len(row.Payload)
		if payloadBytes >= maxBatchBytes {
			return errBatchFull
		}
		return nil
	}, append(row.listScanTargets(), &row.QueuedAt, &row.ExpiryStart, &row.DueAt)...)
	if errors.Is(err, errBatchFull) {
		return deliveries, true, nil
	}
	return deliveries, entryCount == limit, err
}

// loadStates overwrites each delivery, in place, with its latest row in delivery_state (tries is AttemptCount, and
// aged_from is ExpiryStart), which clears IsNew. It keeps entryDueTimes, and does not change a delivery that has no
// row.
func loadStates(ctx context.Context, db *clickhouse.DB, destination string, deliveries []Delivery) error {
	deliveryByID := make(map[string]*Delivery, len(deliveries))
	for i := range deliveries {
		deliveryByID[deliveries[i].ID] = &deliveries[i]
	}
	q := db.NewQuery()
	ids, err := clickhouse.AddExternalList(q, "id String", slices.Collect(maps.Keys(deliveryByID)))
	if err != nil {
		return err
	}
	// Rows arrive in order of version, so the latest overwrites the others. FINAL would read far more rows.
	statement := fmt.Sprintf(`
		SELECT %s, state, tries, error, queued_at, aged_from, due_at FROM delivery_state
		PREWHERE destination = %s AND id IN %s ORDER BY version`, messageColumns, q.Bind(destination), ids)
	var row Delivery
	var state string
	targets := append(row.listScanTargets(),
		&state, &row.AttemptCount, &row.Error, &row.QueuedAt, &row.ExpiryStart, &row.DueAt)
	return q.ForEachRow(ctx, statement, func() error {
		delivery := deliveryByID[row.ID]
		row.State = State(state)
		row.entryDueTimes = delivery.entryDueTimes
		*delivery = row
		return nil
	}, targets...)
}
