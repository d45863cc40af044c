package cep

import (
	"cmp"

	"footfall.dev/footfall/internal/event"
)

// Position orders a person's events: by timestamp, and then by the time at which ingest received them. Both count from
// the Unix epoch. Its JSON form is stored in firings.detail, so the keys must not change.
type Position struct {
	TimestampMillis int64 `json:"Time"`
	ReceivedAtNanos int64 `json:"Received"`
}

// Compare returns -1, 0 or +1 if p is before, equal to or after other.
func (p Position) Compare(other Position) int {
	if p.TimestampMillis != other.TimestampMillis {
		return cmp.Compare(p.TimestampMillis, other.TimestampMillis)
	}
	return cmp.Compare(p.ReceivedAtNanos, other.ReceivedAtNanos)
}

// Event holds the fields of a stored event that a rule can read.
type Event struct {
	Position
	// Fingerprint identifies the event. The id of a match is a hash of its events' fingerprints.
	Fingerprint              event.Fingerprint
	MessageID                string
	Name, Type, Source, Page string
	// Properties and Context are JSON objects. Each may lack the keys that are in no Rule.Reads.
	Properties, Context string
	// Trusted is true if the event was sent with a secret write key or was imported.
	Trusted bool
}

// SmallEventBytes is the size up to which an event is buffered whole, and counts only towards limits on the number of
// events.
const SmallEventBytes = 1 << 10

// SizeBytes returns the total length of the strings in e that a client chooses.
func (e *Event) SizeBytes() int {
	return len(e.MessageID) + len(e.Name) + len(e.Page) + len(e.Properties) + len(e.Context)
}

// excessBytes returns the size of e beyond SmallEventBytes. It is 0 for a nil e.
func (e *Event) excessBytes() int {
	if e == nil {
		return 0
	}
	return max(0, e.SizeBytes()-SmallEventBytes)
}
