package cep

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/api/v1alpha1"
)

// MatchRecord is the part of a match that an Engine must retain so that it emits neither that match again nor the
// matches that the rule's AfterMatch strategy skips because of it.
type MatchRecord struct {
	// ID is a hash of the rule's name and of the events of each step. It is stored, so the hash must not change.
	ID [16]byte
	// First and Last are the positions of the first and the last event.
	First, Last Position
}

// compare orders records by First and then by ID.
func (r MatchRecord) compare(other MatchRecord) int {
	return cmp.Or(r.First.Compare(other.First), bytes.Compare(r.ID[:], other.ID[:]))
}

// Match is one occurrence of a rule's pattern in one person's events.
type Match struct {
	MatchRecord
	Rule   *Rule
	Person string
	// Steps holds the events of each step, indexed like Rule.Steps.
	Steps [][]*Event
	// At is the timestamp of the last event or, if the last step is NotFollowedBy, the end of the window (Rule.Within
	// after the first event).
	At time.Time
}

// newMatchRecord returns the record of the match of rule that consists of stepEvents.
func newMatchRecord(rule *Rule, stepEvents [][]*Event) MatchRecord {
	var record MatchRecord
	var stackBuffer [256]byte
	hashInput := append(stackBuffer[:0], rule.Name...)
	isFirst := true
	for step, events := range stepEvents {
		for _, e := range events {
			hashInput = append(hashInput, byte(step))
			hashInput = append(hashInput, e.Fingerprint[:]...)
			if isFirst {
				record.First = e.Position
				isFirst = false
			}
			record.Last = e.Position
		}
	}
	record.ID = xxh3.Hash128(hashInput).Bytes()
	return record
}

// cloneStepEvents returns a copy of stepEvents whose inner slices share one new backing array.
func cloneStepEvents(stepEvents [][]*Event) [][]*Event {
	remaining := slices.Concat(stepEvents...)
	cloned := make([][]*Event, len(stepEvents))
	for i, events := range stepEvents {
		count := len(events)
		// The capacity is limited, so that an append to one step cannot overwrite the events of the next.
		cloned[i] = remaining[:count:count]
		remaining = remaining[count:]
	}
	return cloned
}

func countEvents(stepEvents [][]*Event) int {
	count := 0
	for _, events := range stepEvents {
		count += len(events)
	}
	return count
}

// sizeBytes estimates the size of the match's record and payload: the size of its events, and at least minMatchBytes.
func (m Match) sizeBytes() int {
	const minMatchBytes = 320
	sizeBytes := 0
	for _, events := range m.Steps {
		for _, e := range events {
			sizeBytes += e.SizeBytes()
		}
	}
	return max(sizeBytes, minMatchBytes)
}

// Compare orders matches by earliest start, then by earliest finish, then by most events.
func (m Match) Compare(other Match) int {
	return cmp.Or(
		m.First.Compare(other.First),
		m.finishPosition().Compare(other.finishPosition()),
		countEvents(other.Steps)-countEvents(m.Steps))
}

// finishPosition returns the position of the last event or, if the last step is NotFollowedBy, of the window's end.
func (m Match) finishPosition() Position {
	if m.Rule.lastFollows() == v1alpha1.NotFollowedBy {
		return Position{TimestampMillis: m.At.UnixMilli()}
	}
	return m.Last
}

// ListMessageIDsByStep returns the message ids of the events, by step name. A step without events has no key.
func (m Match) ListMessageIDsByStep() map[string][]string {
	ids := map[string][]string{}
	for i, events := range m.Steps {
		stepName := m.Rule.Steps[i].Name
		for _, e := range events {
			ids[stepName] = append(ids[stepName], e.MessageID)
		}
	}
	return ids
}

// IsTrusted reports whether every event of the match was sent with a secret write key or was imported.
func (m Match) IsTrusted() bool {
	return !slices.ContainsFunc(slices.Concat(m.Steps...), func(e *Event) bool { return !e.Trusted })
}
