package outbox

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// State is the delivery state of a message. Its values are stored.
type State string

const (
	// Pending means that the message awaits its first or its next delivery attempt.
	Pending State = "pending"
	// Delivered means that the receiver accepted the message.
	Delivered State = "delivered"
	// Dead means that the message failed permanently or has expired. A user can retry it.
	Dead State = "dead"
	// Excluded means that the person is outside the Destination's audience, has opted out, or has no trusted email
	// address. A Destination's audience is the condition that a person must satisfy to get a message.
	Excluded State = "excluded"
	// DryRun means that the message would have been sent if the Destination did not have spec.dryRun.
	DryRun State = "dry_run"
	// Dropped means that a user discarded the message, or that its person was erased.
	Dropped State = "dropped"
	// Capped means that the message exceeded the Destination's frequency cap for its person. A user can retry it.
	Capped State = "capped"
)

// States lists all states.
var States = []State{Pending, Delivered, Dead, Excluded, DryRun, Dropped, Capped}

// Delivery is a message and its delivery state.
type Delivery struct {
	Message
	State        State
	AttemptCount uint32
	// Error is the reason why the message is not delivered. It appears in the Destination's status, so it must contain
	// no secret and no personal data.
	Error    string
	QueuedAt time.Time
	// ExpiryStart is the time from which spec.expireAfter counts: the earlier of At and QueuedAt, or the time at which
	// a user last retried the message.
	ExpiryStart time.Time
	// DueAt is the time of the next attempt, if State is Pending.
	DueAt time.Time
	// IsNew is true if the message has no row in delivery_state yet.
	IsNew bool
	// entryDueTimes holds the due times, ascending, of the queue entries that ListDueAndRepair read for the message.
	entryDueTimes []time.Time
}

// lastEntryDueTime returns the latest due time among the message's queue entries. d must come from
// Cursor.ListDueAndRepair.
func (d *Delivery) lastEntryDueTime() time.Time { return d.entryDueTimes[len(d.entryDueTimes)-1] }

// RecordResults stores the state of deliveries, which must come from Cursor.ListDueAndRepair, and replaces their queue
// entries. It is idempotent. It moves a delivery's DueAt, in place, to just after its last queue entry if it is not
// already later.
func RecordResults(ctx context.Context, db *clickhouse.DB, deliveries []Delivery) error {
	if len(deliveries) == 0 {
		return nil
	}
	for i := range deliveries {
		// A new queue entry with the same due time as a cancelled one could be the one that the cancellation removes.
		d := &deliveries[i]
		d.DueAt = timespan.Later(d.DueAt, d.lastEntryDueTime().Add(time.Microsecond))
	}
	columns := append(newMessageColumns(deliveries, func(d *Delivery) *Message { return &d.Message }),
		clickhouse.NewColumn("queued_at", deliveries, func(d *Delivery) time.Time { return d.QueuedAt }),
		clickhouse.NewColumn("due_at", deliveries, func(d *Delivery) time.Time { return d.DueAt }),
		clickhouse.NewColumn("aged_from", deliveries, func(d *Delivery) time.Time { return d.ExpiryStart }),
		clickhouse.NewColumn("state", deliveries, func(d *Delivery) string { return string(d.State) }),
		clickhouse.NewColumn("tries", deliveries, func(d *Delivery) uint32 { return d.AttemptCount }),
		clickhouse.NewColumn("error", deliveries, func(d *Delivery) string { return d.Error }))
	if err := db.Insert(ctx, "delivery_state", "", columns...); err != nil {
		return fmt.Errorf("recording the state of %d messages: %w", len(deliveries), err)
	}
	return replaceQueueEntries(ctx, db, deliveries)
}

// queueEntry is one row to insert into delivery_queue.
type queueEntry struct {
	delivery *Delivery
	dueAt    time.Time
	// sign is 1 to add the entry, or -1 to cancel it.
	sign int8
}

// replaceQueueEntries cancels the queue entries that were read for deliveries and, in the same atomic insert, adds an
// entry at DueAt for each delivery that is pending.
func replaceQueueEntries(ctx context.Context, db *clickhouse.DB, deliveries []Delivery) error {
	var entries []queueEntry
	for i := range deliveries {
		d := &deliveries[i]
		for _, dueAt := range d.entryDueTimes {
			entries = append(entries, queueEntry{delivery: d, dueAt: dueAt, sign: -1})
		}
		if d.State == Pending {
			entries = append(entries, queueEntry{delivery: d, dueAt: d.DueAt, sign: 1})
		}
	}
	if len(entries) == 0 {
		return nil
	}
	columns := append(newMessageColumns(entries, func(e *queueEntry) *Message { return &e.delivery.Message }),
		clickhouse.NewColumn("queued_at", entries, func(e *queueEntry) time.Time { return e.delivery.QueuedAt }),
		clickhouse.NewColumn("due_at", entries, func(e *queueEntry) time.Time { return e.dueAt }),
		clickhouse.NewColumn("sign", entries, func(e *queueEntry) int8 { return e.sign }))
	if err := db.Insert(ctx, "delivery_queue", "", columns...); err != nil {
		return fmt.Errorf("replacing the queue entries of %d messages: %w", len(deliveries), err)
	}
	return nil
}
