// Package event defines the event model, its limits, and its binary encoding in Kafka.
//
// The ingest worker, imports and rules create events and produce them to Kafka. The window worker decodes them, and
// inserts them into the ClickHouse table events or, if they were rejected as invalid, refusals.
package event

import (
	"strings"
	"time"

	"github.com/zeebo/xxh3"
)

// SourceImport is the Source of every imported event.
const SourceImport = "import"

// The id types that every Project has.
const (
	IDTypeUser      = "user"
	IDTypeAnonymous = "anonymous"
)

// Event is one message of the tracking protocol, normalized and ready to store.
type Event struct {
	// Timestamp is when the event happened. It is stored to the millisecond.
	Timestamp time.Time
	// ReceivedAt is when the event was accepted. It is unique within a process, so it orders events with equal
	// timestamps by arrival. See MonotonicClock.
	ReceivedAt time.Time
	MessageID  string
	// Source is the name of the TrackingConfig that accepted the event, or a reserved name such as SourceImport.
	Source string
	// Trusted is true if the source has a secret write key, or is an import.
	Trusted bool
	// Bot is true if a crawler caused the event. It is stored, but belongs to no person.
	Bot bool
	// Type is one of Segment's message types: track, page, screen, identify, group or alias.
	Type string
	// Name is stored in the column event, for example "Product Viewed".
	Name string
	// Sender is the user id, or else the anonymous id, as a TypedID. It is the Kafka partition key.
	Sender      string
	UserID      string
	AnonymousID string
	SessionID   string
	// Page is the name or the path of the page or screen on which the event happened.
	Page string
	// Properties, Context and Traits are JSON objects.
	Properties string
	Context    string
	Traits     string
	// ImportID identifies the run of `footfall import` that created the event.
	ImportID string

	// Links holds the other ids that came with Sender, in the encoding of package identity.
	Links string
	// Warning is the code of a problem that did not cause a refusal, such as junk_id.
	Warning string

	// Refusal is not zero if the event goes to the refusals table instead of events.
	Refusal Refusal
}

// Refusal describes why an event is not stored in the events table. The zero value means that it is.
type Refusal struct {
	// Reason is a code for the kind of problem, such as no_id.
	Reason string
	// Detail describes the problem to the user.
	Detail string
	// Body is a prefix of the message that was received.
	Body string
}

// TypedID joins an id type and an id, as in "user:42", so that equal ids of different types are distinct.
func TypedID(idType, id string) string { return idType + ":" + id }

// SplitTypedID is the inverse of TypedID.
func SplitTypedID(typedID string) (idType, id string) {
	idType, id, _ = strings.Cut(typedID, ":")
	return idType, id
}

// Fingerprint is the deduplication key of an event: events with equal fingerprints are duplicates.
type Fingerprint = [16]byte

// Fingerprint returns the hash of Source, Sender and MessageID. It is stored, so it must never change.
func (e *Event) Fingerprint() Fingerprint {
	var stackBuffer [192]byte
	key := appendString(stackBuffer[:0], e.Source)
	key = appendString(key, e.Sender)
	key = appendString(key, e.MessageID)
	return xxh3.Hash128(key).Bytes()
}
