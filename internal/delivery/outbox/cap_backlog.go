package outbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// backlogPageSize is the number of queue entries that EnforceOnBacklog reads at a time.
	backlogPageSize = 10_000
	// maxCountedMessages is the number of counted messages at which EnforceOnBacklog stops, to bound its memory.
	maxCountedMessages = 100_000
)

// EnforceOnBacklog sets to Capped each new message that was queued up to until and that exceeds its person's frequency
// cap. It admits the oldest first, reads no payload, and stops early at maxCountedMessages. It returns the number of
// messages that it capped, also with an error.
func (e *CapEnforcer) EnforceOnBacklog(ctx context.Context, until time.Time) (cappedCount int, err error) {
	last := Delivery{QueuedAt: time.Unix(0, 0)}
	for len(e.countedIDs) < maxCountedMessages {
		page, err := e.readBacklogPage(ctx, last, until)
		if err != nil {
			return cappedCount, fmt.Errorf("reading the backlog of destination %q: %w", e.Destination, err)
		}
		if len(page) == 0 {
			break
		}
		last = page[len(page)-1]
		entryCount := len(page)
		remaining, err := e.Enforce(ctx, page)
		if err != nil {
			return cappedCount, err
		}
		cappedCount += entryCount - len(remaining)
	}
	return cappedCount, nil
}

// readBacklogPage returns the next messages after last that were queued up to until, and whose queue entry is the one
// that Enqueue wrote, as opposed to that of a retry. It sets only ID, Person, QueuedAt and IsNew.
func (e *CapEnforcer) readBacklogPage(ctx context.Context, last Delivery, until time.Time) ([]Delivery, error) {
	q := e.DB.NewQuery()
	page, err := scanMessageKeys(ctx, q, fmt.Sprintf(`
		SELECT id, person, queued_at FROM delivery_queue FINAL
		WHERE destination = %s AND due_at BETWEEN %s AND %s AND (due_at > %[2]s OR id > %[4]s) AND %[5]s
		ORDER BY destination, due_at, id LIMIT %[6]d`,
		q.Bind(e.Destination), q.BindTime(last.QueuedAt), q.BindTime(until), q.Bind(last.ID), isFirstEntrySQL,
		backlogPageSize))
	if err != nil || len(page) == 0 {
		return nil, err
	}

	q = e.DB.NewQuery()
	ids, err := clickhouse.AddExternalList(q, "id String", listIDs(page))
	if err != nil {
		return nil, err
	}
	storedIDs, err := clickhouse.ScanColumn[string](ctx, q, fmt.Sprintf(
		"SELECT DISTINCT id FROM delivery_state WHERE destination = %s AND id IN %s", q.Bind(e.Destination), ids))
	if err != nil {
		return nil, err
	}
	slices.Sort(storedIDs)
	for i := range page {
		_, hasState := slices.BinarySearch(storedIDs, page[i].ID)
		page[i].IsNew = !hasState
	}
	return page, nil
}
