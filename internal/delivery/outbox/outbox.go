// Package outbox is the durable queue between the producers of messages (rules, triggers and `footfall send`) and the
// dispatch worker, which delivers them to Destinations.
//
// It uses two tables. A message's latest row in delivery_state is authoritative. An entry in delivery_queue only
// schedules a check of the message at its due time, and is cancelled by a row with the same key and a sign of -1. State
// is written before the queue entries are cancelled, so a crash between the two inserts neither repeats nor loses a
// message. The view deliveries combines both tables.
package outbox

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Message is one notification about one person for one Destination.
type Message struct {
	// ID is the id of the firing (the rule match or membership change; see package firing) that caused the message.
	// Destination and ID together identify the message permanently.
	ID          string
	Destination string
	// Type is RuleMatched, SegmentEntered, SegmentExited or SegmentSent.
	Type string
	// Cause is the name of the rule or the segment.
	Cause string
	// Person is the person's canonical id: the one id that identifies them, such as user:42.
	Person string
	// At is the time of the match, of the membership change or of the send.
	At time.Time
	// Payload is a JSON object.
	Payload string
}

// The values of Message.Type. They are stored, and receivers see them.
const (
	RuleMatched    = "rule.matched"
	SegmentEntered = "segment.entered"
	SegmentExited  = "segment.exited"
	// SegmentSent is the type of the messages of `footfall send`.
	SegmentSent = "segment.sent"
)

// Enqueue adds messages to the queue, due immediately. A message that is enqueued again is not delivered again.
func Enqueue(ctx context.Context, db *clickhouse.DB, messages []Message) error {
	if len(messages) == 0 {
		return nil
	}
	columns := newMessageColumns(messages, func(m *Message) *Message { return m })
	if err := db.Insert(ctx, "delivery_queue", "", columns...); err != nil {
		return fmt.Errorf("enqueueing %d messages: %w", len(messages), err)
	}
	return nil
}

// messageColumns is the select list that corresponds to Message.listScanTargets.
const messageColumns = "destination, id, type, cause, person, at, payload"

// listScanTargets returns pointers to the fields of m, in the order of messageColumns.
func (m *Message) listScanTargets() []any {
	return []any{&m.Destination, &m.ID, &m.Type, &m.Cause, &m.Person, &m.At, &m.Payload}
}

// newMessageColumns returns the insert columns that hold a Message. getMessage extracts the message from a row.
func newMessageColumns[Row any](rows []Row, getMessage func(*Row) *Message) []clickhouse.Column {
	return []clickhouse.Column{
		clickhouse.NewColumn("destination", rows, func(r *Row) string { return getMessage(r).Destination }),
		clickhouse.NewColumn("id", rows, func(r *Row) string { return getMessage(r).ID }),
		clickhouse.NewColumn("type", rows, func(r *Row) string { return getMessage(r).Type }),
		clickhouse.NewColumn("cause", rows, func(r *Row) string { return getMessage(r).Cause }),
		clickhouse.NewColumn("person", rows, func(r *Row) string { return getMessage(r).Person }),
		clickhouse.NewColumn("at", rows, func(r *Row) time.Time { return getMessage(r).At }),
		clickhouse.NewColumn("payload", rows, func(r *Row) string { return getMessage(r).Payload }),
	}
}
