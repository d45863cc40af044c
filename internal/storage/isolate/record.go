package isolate

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ReasonSetAside is the value of refusals.reason for an item that a stage has set aside: skipped, because processing it
// exceeds a limit.
const ReasonSetAside = "set_aside"

const (
	// recordTimeout bounds RecordSetAside.
	recordTimeout = 10 * time.Second
	// storedAtMargin postdates a record's stored_at. Readers of refusals follow the stored watermark (the time up to
	// which every batch of events is stored), which could otherwise pass stored_at before the insert is visible.
	storedAtMargin = time.Second
)

// Subject identifies the person or the event that is set aside.
type Subject struct {
	// Sender is a typed id, such as "user:42", by which an erasure finds the record.
	Sender string
	// Source, MessageID and EventName are empty unless the item is one event.
	Source    string
	MessageID string
	EventName string
}

// RecordSetAside records in the table refusals that the stage name has skipped subject because of cause, which must
// hold no personal data. An insert token drops an identical record on the same day, so a retry adds no second row.
func RecordSetAside(ctx context.Context, db *clickhouse.DB, name stage.Name, subject Subject, cause string) error {
	ctx, cancel := context.WithTimeout(ctx, recordTimeout)
	defer cancel()
	now, err := db.Now(ctx)
	if err != nil {
		return err
	}
	detail := fmt.Sprintf("stage %s: %s", name, cause)
	key := fmt.Sprintf("%s %q %q", now.UTC().Format(time.DateOnly), detail, subject)
	token := fmt.Sprintf("%s %x", ReasonSetAside, xxh3.HashString128(key).Bytes())
	err = db.Insert(ctx, "refusals", token,
		clickhouse.Column{Name: "received_at", Values: []time.Time{now}},
		clickhouse.Column{Name: "source", Values: []string{subject.Source}},
		clickhouse.Column{Name: "reason", Values: []string{ReasonSetAside}},
		clickhouse.Column{Name: "detail", Values: []string{detail}},
		clickhouse.Column{Name: "message_id", Values: []string{subject.MessageID}},
		clickhouse.Column{Name: "event", Values: []string{subject.EventName}},
		clickhouse.Column{Name: "sender", Values: []string{subject.Sender}},
		clickhouse.Column{Name: "stored_at", Values: []time.Time{now.Add(storedAtMargin)}})
	if err != nil {
		return fmt.Errorf("recording an item that stage %s set aside: %w", name, err)
	}
	slog.Warn("set aside an item; see the table refusals", "stage", name, "cause", cause)
	return nil
}
