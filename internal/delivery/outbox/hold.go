package outbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A message is held while the rule or the trigger that caused it is suspended or gone. A held message is pending and
// is not due until it expires, so it costs nothing while it waits.

// HeldError is the Error of a held message. It is stored, and is what marks the message as held.
const HeldError = "held: its rule or trigger is suspended or gone"

// Origin identifies the rule or the trigger that caused a message, by the message's Type and Cause.
type Origin struct{ Type, Cause string }

// HasOrigin reports whether a rule or a trigger caused m, as opposed to a user's send.
func (m *Message) HasOrigin() bool {
	return m.Type == RuleMatched || m.Type == SegmentEntered || m.Type == SegmentExited
}

// Hold marks d as held until expiresAt. The caller must pass d to RecordResults.
func (d *Delivery) Hold(expiresAt time.Time) {
	d.Error = HeldError
	// The jitter keeps the queue entry distinct from one that an earlier hold has left cancelled.
	d.DueAt = expiresAt.Add(rand.N(time.Second))
}

// ResumeHeld makes due the held messages of destination that have one of origins. It is idempotent. It writes only the
// queue, in one atomic insert, so each message keeps its age.
func ResumeHeld(ctx context.Context, db *clickhouse.DB, destination string, origins []Origin) error {
	if len(origins) == 0 {
		return nil
	}
	q := db.NewQuery()
	rows := make([][]any, len(origins))
	for i, origin := range origins {
		rows[i] = []any{origin.Type, origin.Cause}
	}
	originTable, err := q.AddExternalTable(rows, "type String", "cause String")
	if err != nil {
		return err
	}
	destinationSQL := q.Bind(destination)
	filter := fmt.Sprintf("destination = %s AND due_at > now64(6) AND (type, cause) IN %s", destinationSQL, originTable)
	statement := fmt.Sprintf(`
		INSERT INTO delivery_queue (%[1]s, queued_at, due_at, sign)
		SELECT %[1]s, queued_at, if(new_sign = 1, now64(6, 'UTC'), due_at), new_sign FROM (
			SELECT * FROM delivery_queue FINAL WHERE %[2]s AND id IN (
				SELECT id FROM delivery_state FINAL
				WHERE destination = %[3]s AND id IN (SELECT id FROM delivery_queue WHERE %[2]s) AND error = %[4]s)
		) ARRAY JOIN [-1, 1] AS new_sign`, messageColumns, filter, destinationSQL, q.Bind(HeldError))
	if err := q.Exec(ctx, statement); err != nil {
		return fmt.Errorf("resuming the held messages of destination %q: %w", destination, err)
	}
	return nil
}
