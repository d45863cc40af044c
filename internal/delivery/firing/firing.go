// Package firing caps, records and enqueues firings: see [Publisher]. A firing is one match of a rule for a person, or
// one change of a person's membership that a segment's trigger reacts to.
//
// A firing is recorded in the firings table before any message is enqueued for it in package outbox, and caps are
// computed from that table.
package firing

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Outcome records whether the outputs of a firing were sent, and otherwise why not. Its values are stored.
type Outcome string

const (
	// Fired means that the outputs were sent.
	Fired Outcome = "fired"
	// Excluded means that the person was outside the rule's audience. A rule's audience is the condition that a person
	// must satisfy for a match to fire.
	Excluded Outcome = "excluded"
	// Capped means that the firing would have exceeded the frequency cap.
	Capped Outcome = "capped"
	// HeldOut means that the person is in the trigger's holdout group: the control group that gets no messages.
	HeldOut Outcome = "held_out"
)

// Firing is one row of the firings table.
type Firing struct {
	// ID is deterministic: a worker that detects the same firing again computes the same ID.
	ID string
	// Cause identifies the rule or the trigger, such as ceprule/abandoned-cart. Caps count firings by cause.
	Cause string
	// Person is the person's canonical id (the one id that identifies them, such as user:42) at the time of the firing.
	Person string
	// IDs are all ids of the person. They are needed to apply a cap, and are not stored.
	IDs     []string
	At      time.Time
	Outcome Outcome
	// Payload is the JSON object that the outputs carry.
	Payload string
	// Detail is a JSON object whose format depends on the kind of cause.
	Detail string
}

// insertFirings inserts firings into the firings table. It is idempotent.
func insertFirings(ctx context.Context, db *clickhouse.DB, firings []Firing) error {
	if len(firings) == 0 {
		return nil
	}
	err := db.Insert(ctx, "firings", "",
		clickhouse.NewColumn("cause", firings, func(f *Firing) string { return f.Cause }),
		clickhouse.NewColumn("person", firings, func(f *Firing) string { return f.Person }),
		clickhouse.NewColumn("id", firings, func(f *Firing) string { return f.ID }),
		clickhouse.NewColumn("at", firings, func(f *Firing) time.Time { return f.At }),
		clickhouse.NewColumn("outcome", firings, func(f *Firing) string { return string(f.Outcome) }),
		clickhouse.NewColumn("payload", firings, func(f *Firing) string { return f.Payload }),
		clickhouse.NewColumn("detail", firings, func(f *Firing) string { return f.Detail }))
	if err != nil {
		return fmt.Errorf("recording %d firings: %w", len(firings), err)
	}
	return nil
}
