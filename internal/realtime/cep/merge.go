package cep

import (
	"slices"
	"time"
)

// MergePeople moves the state of people into that of the person target, after a login has merged their identities.
// evictionCutoff is the latest cutoff that was passed to EvictBefore.
//
// It returns false, and changes nothing, if the merged state would be incomplete. The caller must then call
// RemovePeople and add their events again.
func (e *Engine) MergePeople(target string, people []string, evictionCutoff time.Time) bool {
	for _, m := range e.matchers {
		if !m.canMerge(people, evictionCutoff.UnixMilli()) {
			return false
		}
	}
	for _, m := range e.matchers {
		m.mergeBuffers(target, people)
	}
	return true
}

// canMerge reports whether the buffers of people together hold every event that a match of the merged person can need.
// They do not if one buffer has a start (an event that can begin a match) before evictionCutoff, because the other
// people's events from that time may be evicted. They also do not if a full buffer has dropped events from
// evictionCutoff or later.
func (m *matcher) canMerge(people []string, evictionCutoff int64) bool {
	isOldStart := func(e entry) bool { return e.state != notStart && e.TimestampMillis < evictionCutoff }
	for _, person := range people {
		buffer := m.buffers[person]
		if buffer == nil {
			continue
		}
		if slices.ContainsFunc(buffer.entries, isOldStart) || buffer.truncatedUntil >= evictionCutoff {
			return false
		}
	}
	return true
}

// mergeBuffers moves the buffered events and match records of people into the buffer of target, and queues that buffer
// for a search.
func (m *matcher) mergeBuffers(target string, people []string) {
	for _, person := range people {
		buffer := m.buffers[person]
		if buffer == nil || person == target {
			continue
		}
		merged := m.getOrCreateBuffer(target)
		merged.entries = append(merged.entries, buffer.entries...)
		merged.excessBytes += buffer.excessBytes
		merged.records = append(merged.records, buffer.records...)
		merged.isUnsorted = true
		m.markDirty(merged)
		m.removePerson(person)
	}
}
