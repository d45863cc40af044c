package identity

import (
	"crypto/rand"
	"iter"
	"strconv"
	"strings"
	"time"

	"footfall.dev/footfall/internal/event"
)

// LinkKind says where a link came from, which decides the merges that it may cause.
type LinkKind string

// The kinds of link. The values are stored in Kafka records and in the column links.kind.
const (
	// LinkPublic arrived under a public write key. It never gives a person two ids of one type, except anonymous ones.
	LinkPublic LinkKind = "public"
	// LinkTrusted arrived from a trusted source (TrackingConfig). It may give a person several ids of a type that is
	// not unique.
	LinkTrusted LinkKind = "trusted"
	// LinkAlias is an alias call from a trusted source. It merges two people even if both have ids of a unique type.
	LinkAlias LinkKind = "alias"
	// LinkSplit comes from `footfall split`, and says that its two ids are different people.
	LinkSplit LinkKind = "split"
)

// Link records that the id Other arrived in an event that the id Sender sent, which suggests that they belong to one
// person. Both are typed ids, such as "user:42".
type Link struct {
	Sender string
	Other  string
	Kind   LinkKind
	// ShareableTypes lists, separated by commas, the id types that were not unique when the link was received. It is
	// stored with the link so that a later edit of the Project cannot change earlier merges.
	ShareableTypes string
	ReceivedAt     time.Time
}

// TypeSplit is the Type of a Kafka record that carries a LinkSplit. Such a record is not stored as an event.
const TypeSplit = "split"

// NewSplitRecord returns the Kafka record that says that the typed ids first and second are different people.
func NewSplitRecord(first, second string, receivedAt time.Time) event.Event {
	links := linkEncoder{kind: LinkSplit}
	links.add(event.SplitTypedID(second))
	return event.Event{
		Type:       TypeSplit,
		MessageID:  rand.Text(),
		Sender:     first,
		Links:      links.encoded,
		Timestamp:  receivedAt,
		ReceivedAt: receivedAt,
	}
}

// linkEncoder builds the value of Event.Links. Each link is "KIND SHAREABLE_TYPES LENGTH TYPED_ID", where LENGTH is
// the byte length of TYPED_ID, and the next link follows with no separator.
type linkEncoder struct {
	encoded string
	// kind and shareableTypes apply to the links that are added next.
	kind           LinkKind
	shareableTypes string
}

// add appends a link to the id of type idType. It ignores an id that is empty or longer than event.MaxIDBytes.
func (w *linkEncoder) add(idType, id string) {
	if id == "" || len(id) > event.MaxIDBytes {
		return
	}
	length := strconv.Itoa(len(idType) + 1 + len(id))
	w.encoded += string(w.kind) + " " + w.shareableTypes + " " + length + " " + idType + ":" + id
}

// DecodeLinks iterates over the links in e.Links. It skips a link from the sender to itself, and stops at malformed
// input.
func DecodeLinks(e *event.Event) iter.Seq[Link] {
	return func(yield func(Link) bool) {
		for remaining := e.Links; remaining != ""; {
			kind, rest, _ := strings.Cut(remaining, " ")
			shareableTypes, rest, _ := strings.Cut(rest, " ")
			digits, rest, _ := strings.Cut(rest, " ")
			length, err := strconv.Atoi(digits)
			if err != nil || length < 0 || length > len(rest) {
				return
			}
			remaining = rest[length:]
			link := Link{
				Sender:         e.Sender,
				Other:          rest[:length],
				Kind:           LinkKind(kind),
				ShareableTypes: shareableTypes,
				ReceivedAt:     e.ReceivedAt,
			}
			if link.Other == link.Sender {
				continue
			}
			if !yield(link) {
				return
			}
		}
	}
}

// DropLinks removes from e.Links each link for which shouldDrop(link.Other) returns true.
func DropLinks(e *event.Event, shouldDrop func(typedID string) bool) {
	var remaining linkEncoder
	for link := range DecodeLinks(e) {
		if shouldDrop(link.Other) {
			continue
		}
		remaining.kind = link.Kind
		remaining.shareableTypes = link.ShareableTypes
		remaining.add(event.SplitTypedID(link.Other))
	}
	e.Links = remaining.encoded
}
