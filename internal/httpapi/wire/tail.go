package wire

import (
	"encoding/json"
	"time"
)

// The values of TailLine.Kind.
const (
	// TailEvent is a stored event.
	TailEvent = "event"
	// TailRefusal is an event that was stored as invalid.
	TailRefusal = "refusal"
	// TailGap reports rows that were skipped because too many arrived at once.
	TailGap = "gap"
	// TailNotice reports a condition that keeps rows from arriving.
	TailNotice = "notice"
	// TailEnd is the last line of a stream that can be resumed.
	TailEnd = "end"
)

// TailLine is one line of the response of GET /v1/tail, which streams events as they are stored. Kind determines which
// other fields are set.
type TailLine struct {
	Kind string `json:"kind"`

	// These fields are set for TailEvent and, except for Type, for TailRefusal. Source is the name of the
	// TrackingConfig that received the event. Sender is its user id, or else its anonymous id, as TYPE:ID.
	ReceivedAt time.Time `json:"receivedAt,omitzero"`
	Source     string    `json:"source,omitempty"`
	MessageID  string    `json:"messageId,omitempty"`
	Sender     string    `json:"sender,omitempty"`
	Type       string    `json:"type,omitempty"`
	Event      string    `json:"event,omitempty"`

	// These fields are set for TailEvent.
	Timestamp  time.Time       `json:"timestamp,omitzero"`
	Bot        bool            `json:"bot,omitempty"`
	Warning    string          `json:"warning,omitempty"`
	Properties json.RawMessage `json:"properties,omitempty"`
	Traits     json.RawMessage `json:"traits,omitempty"`
	Context    json.RawMessage `json:"context,omitempty"`

	// Reason and Body are set for TailRefusal. Detail explains a TailRefusal, a TailNotice or a TailEnd.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	Body   string `json:"body,omitempty"`

	// Skipped is the row count of a TailGap.
	Skipped uint64 `json:"skipped,omitempty"`
	// After is set for TailEnd. Passing it as the query parameter "after" resumes the stream.
	After string `json:"after,omitempty"`
}
