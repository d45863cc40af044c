package window

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// reasonUnreadable is the reason of the refusal for a Kafka record that cannot be decoded.
const reasonUnreadable = "unreadable"

// refusalKey identifies a refusal (a message that was rejected as invalid), however often it is read from Kafka.
type refusalKey struct {
	// receivedAtNanos is 0 for reasonUnreadable, whose time is that of its batch.
	receivedAtNanos int64
	// detail is set only for reasonUnreadable, where it names the Kafka offset. A user may have cleared other details.
	detail    string
	source    string
	reason    string
	messageID string
	sender    string
}

// newRefusalKey returns the key of the refusal e.
func newRefusalKey(e *event.Event) refusalKey {
	key := refusalKey{
		source:    e.Source,
		reason:    e.Refusal.Reason,
		messageID: e.MessageID,
		sender:    e.Sender,
	}
	if key.reason == reasonUnreadable {
		key.detail = e.Refusal.Detail
	} else {
		key.receivedAtNanos = e.ReceivedAt.UnixNano()
	}
	return key
}

// refuseExcessTraits returns the events that pass ValidateTraitCount, reusing the memory of events, and the refusals of
// the others. Only an earlier version of the ingest worker can have accepted those.
func refuseExcessTraits(events []row) (valid, refusals []row) {
	valid = events[:0]
	for i := range events {
		r := &events[i]
		refusal := r.ValidateTraitCount()
		if refusal.Reason == "" {
			valid = append(valid, *r)
			continue
		}
		r.ConvertToRefusal(refusal, "")
		refusals = append(refusals, *r)
	}
	return valid, refusals
}

// insertRefusals inserts those of rows, the refusals of batch, that are not stored yet. An insert token alone would
// not drop the ones that were stored in another batch, before the consumer group's offsets were deleted.
func (s *sink) insertRefusals(ctx context.Context, batch kafka.Batch, rows []row) error {
	rows, err := s.findMissingRefusals(ctx, rows)
	if err != nil {
		return err
	}
	target := insertTarget{table: "refusals", toColumns: newRefusalColumns, findMissing: s.findMissingRefusals}
	if err := s.insertAndVerify(ctx, target, batch, rows); err != nil {
		return err
	}
	storedRefusals.Add(float64(len(rows)))
	return nil
}

// findMissingRefusals returns the rows that are not in the table refusals. It does not modify rows.
func (s *sink) findMissingRefusals(ctx context.Context, rows []row) ([]row, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	q := s.db.WithLowLatencySettings().NewQuery()
	filterSQL, err := buildRefusalFilter(q, rows)
	if err != nil {
		return nil, err
	}
	sql := "SELECT received_at, source, reason, detail, message_id, sender FROM refusals WHERE " + filterSQL
	isStored := map[refusalKey]bool{}
	var e event.Event
	err = q.ForEachRow(ctx, sql, func() error {
		isStored[newRefusalKey(&e)] = true
		return nil
	}, &e.ReceivedAt, &e.Source, &e.Refusal.Reason, &e.Refusal.Detail, &e.MessageID, &e.Sender)
	if err != nil {
		return nil, fmt.Errorf("looking up %d refusals: %w", len(rows), err)
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return isStored[newRefusalKey(&r.Event)] }), nil
}

// buildRefusalFilter returns a condition that holds for every stored refusal with the key of one of rows, which must
// not be empty.
func buildRefusalFilter(q *clickhouse.Query, rows []row) (string, error) {
	var times []int64
	var unreadableDetails []string
	for i := range rows {
		times = append(times, rows[i].ReceivedAt.UnixNano())
		if rows[i].Refusal.Reason == reasonUnreadable {
			unreadableDetails = append(unreadableDetails, rows[i].Refusal.Detail)
		}
	}
	timeTable, err := clickhouse.AddExternalList(q, "nanos Int64", times)
	if err != nil {
		return "", err
	}
	filterSQL := fmt.Sprintf(`received_at BETWEEN fromUnixTimestamp64Nano(%s) AND fromUnixTimestamp64Nano(%s)
		AND toUnixTimestamp64Nano(received_at) IN %s`, q.Bind(slices.Min(times)), q.Bind(slices.Max(times)), timeTable)
	if len(unreadableDetails) == 0 {
		return filterSQL, nil
	}
	detailTable, err := clickhouse.AddExternalList(q, "detail String", unreadableDetails)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s OR reason = %s AND detail IN %s", filterSQL, q.Bind(reasonUnreadable), detailTable), nil
}

// newRefusalColumns returns the columns of the table refusals for rows, which belong to batch.
func newRefusalColumns(batch kafka.Batch, rows []row) []clickhouse.Column {
	return []clickhouse.Column{
		clickhouse.NewColumn("received_at", rows, func(r *row) time.Time { return r.ReceivedAt }),
		clickhouse.NewColumn("source", rows, func(r *row) string { return r.Source }),
		clickhouse.NewColumn("reason", rows, func(r *row) string { return r.Refusal.Reason }),
		clickhouse.NewColumn("detail", rows, func(r *row) string { return r.Refusal.Detail }),
		clickhouse.NewColumn("message_id", rows, func(r *row) string { return r.MessageID }),
		clickhouse.NewColumn("event", rows, func(r *row) string { return r.Name }),
		clickhouse.NewColumn("sender", rows, func(r *row) string { return r.Sender }),
		clickhouse.NewColumn("body", rows, func(r *row) string { return r.Refusal.Body }),
		newConstantTimeColumn("stored_at", batch.CommitTimestamp, len(rows)),
	}
}
