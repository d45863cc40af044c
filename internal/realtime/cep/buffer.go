package cep

import (
	"container/heap"
	"math"
	"slices"
	"sync"
)

// noDeadline is the deadline of a buffer that has no timer.
const noDeadline = math.MaxInt64

// entry is one event in an eventBuffer.
type entry struct {
	Position
	// event is nil if stepMask is 0. Such an entry stands for an event that satisfies no step. It is kept so that a
	// step that requires adjacent events sees that another event came between its neighbours.
	event *Event
	// stepMask has bit i set if the event satisfies the EventNames and the LocalCondition of step i.
	stepMask uint16
	state    startState
}

// startState records whether an entry must still be searched as the start (the first event) of a match.
type startState uint8

const (
	// startPending is a start that may still produce a match.
	startPending startState = iota
	// startDecided is a start that can produce no further match, unless a late event arrives.
	startDecided
	// notStart is an entry that cannot start a match, or a start that was dropped to stay within a limit.
	notStart
)

// eventBuffer is the state of one rule for one person: the person's recent relevant events, and the matches that were
// already emitted. All its times are Unix milliseconds.
type eventBuffer struct {
	person  string
	entries []entry
	// excessBytes is the sum, over entries, of each event's size beyond SmallEventBytes.
	excessBytes int
	// records holds the matches that were already emitted.
	records []MatchRecord
	// scanProgress memoizes the index that each long scan has reached. It is cleared whenever indexes change.
	scanProgress map[scanKey]int
	// truncatedUntil is the timestamp up to which entries were dropped because the buffer was full. A late event at or
	// before it cannot start a match, since the events after it may be gone.
	truncatedUntil int64
	// deadline is the end of the earliest window (Rule.Within after a start) that the buffer waits for, or noDeadline.
	deadline int64
	// heapSlot is the buffer's index in the timerHeap plus 1, or 0 if it is not in the heap.
	heapSlot int
	// cost is the search cost since the last Advance, which maxSearchCost limits.
	cost int
	// isUnsorted is true if entries or records may be out of order.
	isUnsorted bool
	// isDirty is true if the buffer is queued for a search at the next Advance.
	isDirty bool
	// hasBlockedMatch is true if a match was found but is not emitted until an earlier start is decided.
	hasBlockedMatch bool
}

// bufferPool holds empty buffers. Buffers are created and evicted so often that garbage collection would otherwise
// cost more than matching.
var bufferPool = sync.Pool{New: func() any { return &eventBuffer{} }}

// appendEntry appends e, and sets isUnsorted if e is a late event.
func (b *eventBuffer) appendEntry(e entry) {
	if n := len(b.entries); n > 0 && e.Compare(b.entries[n-1].Position) < 0 {
		b.isUnsorted = true
	}
	b.entries = append(b.entries, e)
	b.excessBytes += e.event.excessBytes()
}

// ensureSorted sorts an unsorted buffer. A late event can change the result of any start, so it also makes all decided
// starts pending again.
func (b *eventBuffer) ensureSorted() {
	if !b.isUnsorted {
		return
	}
	slices.SortFunc(b.entries, func(x, y entry) int { return x.Compare(y.Position) })
	slices.SortFunc(b.records, MatchRecord.compare)
	for i := range b.entries {
		if b.entries[i].state == startDecided {
			b.entries[i].state = startPending
		}
	}
	b.isUnsorted = false
	b.scanProgress = nil
}

// saveScanProgress records that the scan identified by key found no satisfying entry before index. If the memo has
// grown too large, it first discards all other records.
func (b *eventBuffer) saveScanProgress(key scanKey, index int) {
	if b.scanProgress == nil || len(b.scanProgress) > 2*MaxEventsPerPerson {
		b.scanProgress = map[scanKey]int{}
	}
	b.scanProgress[key] = index
}

// removeOldest removes the first entryCount entries, and the records whose last event is before recordCutoff.
func (b *eventBuffer) removeOldest(entryCount int, recordCutoff int64) {
	if b.excessBytes > 0 {
		for _, e := range b.entries[:entryCount] {
			b.excessBytes -= e.event.excessBytes()
		}
	}
	if entryCount > 0 {
		b.entries = slices.Delete(b.entries, 0, entryCount)
		b.scanProgress = nil
	}
	// Release a backing array that is mostly unused.
	if cap(b.entries) > 64+4*len(b.entries) {
		b.entries = slices.Clone(b.entries)
	}
	b.records = slices.DeleteFunc(b.records, func(r MatchRecord) bool { return r.Last.TimestampMillis < recordCutoff })
}

// timerHeap is a min-heap, by deadline, of the buffers that have one. It implements heap.Interface.
type timerHeap []*eventBuffer

func (h timerHeap) Len() int           { return len(h) }
func (h timerHeap) Less(i, j int) bool { return h[i].deadline < h[j].deadline }

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].heapSlot = i + 1
	h[j].heapSlot = j + 1
}

func (h *timerHeap) Push(element any) {
	buffer := element.(*eventBuffer)
	*h = append(*h, buffer)
	buffer.heapSlot = len(*h)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	buffer := (*h)[last]
	buffer.heapSlot = 0
	(*h)[last] = nil
	*h = (*h)[:last]
	return buffer
}

// setDeadline sets buffer.deadline and updates the heap. noDeadline removes buffer from the heap.
func (h *timerHeap) setDeadline(buffer *eventBuffer, deadline int64) {
	buffer.deadline = deadline
	inHeap := buffer.heapSlot > 0
	switch {
	case deadline == noDeadline:
		if inHeap {
			heap.Remove(h, buffer.heapSlot-1)
		}
	case inHeap:
		heap.Fix(h, buffer.heapSlot-1)
	default:
		heap.Push(h, buffer)
	}
}
