package profile

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// Cursor is the position of an event in a timeline. It is unique to the event, so a page can end between events with
// equal timestamps. Clients hold it as the big-endian encoding of these fields, so their order and types are fixed.
type Cursor struct {
	TimestampMilli int64
	ReceivedAtNano int64
	Fingerprint    uuid.UUID
}

// ParseCursor decodes the Next field of a wire.Timeline.
func ParseCursor(encoded string) (*Cursor, error) {
	var cursor Cursor
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || len(data) != binary.Size(cursor) {
		return nil, errors.New(`cursor must be the value of "next" in an earlier page`)
	}
	_, err = binary.Decode(data, binary.BigEndian, &cursor)
	return &cursor, err
}

// encode is the inverse of ParseCursor.
func (c Cursor) encode() (string, error) {
	data, err := binary.Append(nil, binary.BigEndian, c)
	return base64.RawURLEncoding.EncodeToString(data), err
}

// GetTimeline returns up to limit events of the person who has the typed id (such as "user:42"), newest first. It omits
// bot events. If after is not nil, the page starts after that cursor. It returns nil if id is unknown.
func (r Reader) GetTimeline(
	ctx context.Context, builds BuildSet, id string, after *Cursor, limit int,
) (*wire.Timeline, error) {
	people, err := r.findPeople(ctx, newProfileIndex(r.DB), builds, []string{id})
	if err != nil {
		return nil, err
	}
	person := people[0]
	if person == nil {
		return nil, nil
	}

	q := newScanQuery(r.DB)
	// An event's sender is its typed user id, or else its typed anonymous id.
	filterSQL := buildInListSQL(q, "sender", person.ids) + " AND NOT bot"
	if after != nil {
		filterSQL += fmt.Sprintf(` AND timestamp <= fromUnixTimestamp64Milli(%[1]s)
			AND (toUnixTimestamp64Milli(timestamp), toUnixTimestamp64Nano(received_at), fingerprint)
				< (%[1]s, %[2]s, toUUID(%[3]s))`,
			q.Bind(after.TimestampMilli), q.Bind(after.ReceivedAtNano), q.Bind(after.Fingerprint.String()))
	}
	// The subquery reads only small columns, and limits the outer query to the days that the page covers. The one row
	// beyond limit shows that there is a next page.
	sql := fmt.Sprintf(`
		SELECT timestamp, received_at, fingerprint, message_id, source, sender, type, event, session_id, page,
			properties, traits, context
		FROM events
		WHERE %[1]s AND timestamp >= (
			SELECT min(timestamp) FROM (SELECT timestamp FROM events WHERE %[1]s ORDER BY timestamp DESC LIMIT %[2]d))
		ORDER BY timestamp DESC, received_at DESC, fingerprint DESC LIMIT %[2]d`,
		filterSQL, limit+1)

	page := &wire.Timeline{Person: person.canonicalID, Events: []wire.TimelineEvent{}}
	var lastCursor Cursor
	var row wire.TimelineEvent
	var fingerprint uuid.UUID
	var properties, traits, eventContext string
	appendEvent := func() error {
		if len(page.Events) == limit {
			var err error
			page.Next, err = lastCursor.encode()
			return err
		}
		row.Properties = json.RawMessage(properties)
		row.Traits = json.RawMessage(traits)
		row.Context = json.RawMessage(eventContext)
		page.Events = append(page.Events, row)
		lastCursor = Cursor{
			TimestampMilli: row.Timestamp.UnixMilli(),
			ReceivedAtNano: row.ReceivedAt.UnixNano(),
			Fingerprint:    fingerprint,
		}
		return nil
	}
	err = q.scanRows(ctx, sql, appendEvent,
		&row.Timestamp, &row.ReceivedAt, &fingerprint, &row.MessageID, &row.Source, &row.Sender, &row.Type, &row.Event,
		&row.SessionID, &row.Page, &properties, &traits, &eventContext)
	if err != nil {
		return nil, fmt.Errorf("reading a page of the timeline: %w", err)
	}
	return page, nil
}
