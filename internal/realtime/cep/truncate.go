package cep

import (
	"cmp"
	"math"
	"slices"
)

// This file bounds the memory of buffers, each of which holds the events of one person for one rule. An event's excess
// bytes are its size beyond SmallEventBytes. A pending start is an event that may still begin a match.

const (
	// MaxEventsPerPerson is the maximum number of events that one rule buffers for one person.
	MaxEventsPerPerson = 10_000
	// maxExcessBytesPerPerson is the limit on the excess bytes that one rule buffers for one person.
	maxExcessBytesPerPerson = 4 << 20
)

// isFull reports whether the buffer must be truncated before it takes another event.
func (b *eventBuffer) isFull() bool {
	return len(b.entries) >= MaxEventsPerPerson || b.excessBytes >= maxExcessBytesPerPerson
}

// truncateBuffer emits the matches that buffer already contains, and then drops its oldest events until it has at most
// half of MaxEventsPerPerson, and at most maxExcessBytes excess bytes. At least one of the two must be exceeded. It
// counts the pending starts that it drops in droppedPartials.
func (m *matcher) truncateBuffer(buffer *eventBuffer, maxExcessBytes int) {
	// The rest of the batch has not been added, so the search must treat every window as open.
	m.searchBuffer(buffer, math.MinInt64)
	m.markDirty(buffer)

	droppedCount := 0
	remainingBytes := buffer.excessBytes
	for len(buffer.entries)-droppedCount > MaxEventsPerPerson/2 || remainingBytes > maxExcessBytes {
		dropped := buffer.entries[droppedCount]
		if dropped.state == startPending {
			m.droppedPartials++
		}
		remainingBytes -= dropped.event.excessBytes()
		droppedCount++
	}
	lastDropped := buffer.entries[droppedCount-1].Position
	buffer.truncatedUntil = lastDropped.TimestampMillis - 1
	buffer.removeOldest(droppedCount, buffer.truncatedUntil)
	if len(buffer.entries) == 0 {
		// An empty buffer would be evicted at once, and its truncatedUntil with it.
		buffer.appendEntry(entry{Position: lastDropped, state: notStart})
	}
}

// LimitMemory keeps the excess bytes of all buffered events within maxExcessBytes. When they may have exceeded it, it
// truncates the largest buffers until at most three quarters of it are used. Otherwise it returns at once, so it can be
// called after each event. TakeDroppedPartials counts the partial matches that it drops.
func (e *Engine) LimitMemory(maxExcessBytes int) {
	upperBound := 0
	for _, m := range e.matchers {
		upperBound += m.excessBytesUpperBound
	}
	if upperBound <= maxExcessBytes {
		return
	}

	type ownedBuffer struct {
		*eventBuffer
		owner *matcher
	}
	var largeBuffers []ownedBuffer
	totalBytes := 0
	for _, m := range e.matchers {
		m.excessBytesUpperBound = 0
		for _, buffer := range m.buffers {
			if buffer.excessBytes > 0 {
				largeBuffers = append(largeBuffers, ownedBuffer{eventBuffer: buffer, owner: m})
				m.excessBytesUpperBound += buffer.excessBytes
			}
		}
		totalBytes += m.excessBytesUpperBound
	}
	slices.SortFunc(largeBuffers, func(a, b ownedBuffer) int { return cmp.Compare(b.excessBytes, a.excessBytes) })
	for _, buffer := range largeBuffers {
		if totalBytes <= maxExcessBytes/4*3 {
			return
		}
		totalBytes -= buffer.excessBytes
		buffer.owner.excessBytesUpperBound -= buffer.excessBytes
		buffer.owner.truncateBuffer(buffer.eventBuffer, 0)
	}
}
