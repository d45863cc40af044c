package event

import (
	"fmt"
	"strings"
	"time"

	"github.com/valyala/fastjson"
)

// Limits that apply to every event, whether it was tracked or imported.
const (
	// MaxBytes is the maximum total size of Properties, Context, Traits and Links.
	MaxBytes = 256 << 10
	// MaxIDBytes is the maximum size of each id, of Name and of Page.
	MaxIDBytes = 2 << 10
	// maxTypedIDBytes has room for any valid id and its type, so that an erasure finds a refusal by its sender.
	maxTypedIDBytes = 2 * MaxIDBytes
	// maxShortIDBytes is the size above which a sender's id is long. Every email address is within it.
	maxShortIDBytes = 256
	// maxTraitsOfLongID is the maximum number of traits in an identify event whose sender has a long id.
	maxTraitsOfLongID = 32
	// MaxFutureSkew is the maximum by which Timestamp may be after ReceivedAt.
	MaxFutureSkew = 24 * time.Hour
	// maxRefusalFieldBytes is the size to which Refusal.Detail and Refusal.Body are truncated.
	maxRefusalFieldBytes = 4 << 10
)

// minTimestamp is the earliest time that ClickHouse can store in every time zone.
var minTimestamp = time.Date(1900, 1, 2, 0, 0, 0, 0, time.UTC)

// Validate returns the reason why the event must be refused, or the zero Refusal if it is valid. A refused event is
// stored in the table refusals instead of events.
func (e *Event) Validate() Refusal {
	size := len(e.Properties) + len(e.Context) + len(e.Traits) + len(e.Links)
	longestID := max(len(e.MessageID), len(e.Name), len(e.UserID), len(e.AnonymousID), len(e.SessionID), len(e.Page))
	switch {
	case e.Sender == "":
		return Refusal{Reason: "no_id", Detail: "it has neither a userId nor an anonymousId"}
	case e.Type == "track" && e.Name == "":
		return Refusal{Reason: "no_event", Detail: "a track message needs an event name"}
	case e.Timestamp.Before(minTimestamp), e.Timestamp.Sub(e.ReceivedAt) > MaxFutureSkew:
		detail := e.Timestamp.UTC().Format(time.RFC3339) + " is before 1900, or more than a day ahead"
		return Refusal{Reason: "bad_time", Detail: detail}
	case size > MaxBytes:
		detail := fmt.Sprintf("it holds %d bytes, and the limit is %d", size, MaxBytes)
		return Refusal{Reason: "too_large", Detail: detail}
	case longestID > MaxIDBytes:
		detail := fmt.Sprintf("an id or a name has %d bytes, and the limit is %d", longestID, MaxIDBytes)
		return Refusal{Reason: "too_large", Detail: detail}
	default:
		return e.ValidateTraitCount()
	}
}

// ValidateTraitCount is the part of Validate that refuses an identify event with a long id and more than
// maxTraitsOfLongID traits. Each trait is stored with a copy of Sender, so such an event would take hundreds of times
// its own size.
func (e *Event) ValidateTraitCount() Refusal {
	if e.Type != "identify" {
		return Refusal{}
	}
	_, id := SplitTypedID(e.Sender)
	if len(id) <= maxShortIDBytes {
		return Refusal{}
	}
	// Invalid JSON has no traits.
	parsed, _ := fastjson.Parse(e.Traits)
	traits := parsed.GetObject()
	if traits == nil || traits.Len() <= maxTraitsOfLongID {
		return Refusal{}
	}
	detail := fmt.Sprintf("it has %d traits, and the limit is %d for an id of more than %d bytes",
		traits.Len(), maxTraitsOfLongID, maxShortIDBytes)
	return Refusal{Reason: "too_large", Detail: detail}
}

// ConvertToRefusal replaces the event with a record of its refusal, whose size is bounded whatever was received. It
// keeps only the fields that identify the event. body is the received message, and replaces refusal.Body.
func (e *Event) ConvertToRefusal(refusal Refusal, body string) {
	*e = Event{
		Timestamp:  e.ReceivedAt,
		ReceivedAt: e.ReceivedAt,
		Source:     e.Source,
		ImportID:   e.ImportID,
		MessageID:  truncateUTF8(e.MessageID, MaxIDBytes),
		Name:       truncateUTF8(e.Name, MaxIDBytes),
		Sender:     truncateUTF8(e.Sender, maxTypedIDBytes),
		Refusal: Refusal{
			Reason: refusal.Reason,
			Detail: truncateUTF8(refusal.Detail, maxRefusalFieldBytes),
			Body:   truncateUTF8(body, maxRefusalFieldBytes),
		},
	}
}

// truncateUTF8 returns the first maxBytes of value, with any invalid UTF-8 removed.
func truncateUTF8(value string, maxBytes int) string {
	return strings.ToValidUTF8(value[:min(len(value), maxBytes)], "")
}
