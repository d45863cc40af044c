package insight

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"
	"sync"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// partition holds the events of a subset of the people, in no particular order, as one row of buildPartitionsSQL. Each
// byte slice is a column that clickhouse.PackedArraySQL encoded. A column other than packedEvents is empty if the scan
// does not need it.
type partition struct {
	// index is the low bits that the dense ids (see package dictionary) of its people share.
	index      uint64
	eventCount uint64
	// packedEvents has a uint64 per event, as eventLayout describes.
	packedEvents []byte
	// receiveTimes has an int64 per event: its received_at in Unix nanoseconds.
	receiveTimes []byte
	// groupMasks has a uint16 per event, with a bit for each breakdown group that contains it.
	groupMasks []byte
	labels     []string

	// ambiguousPeople is filled by iterateSequences. It holds the dense ids of the people who were skipped because the
	// order of their events cannot be determined without receiveTimes.
	ambiguousPeople []uint64
}

// sequenceEvent is one event in an eventSequence. If the scan has keyArrays, it is the copy of an event for one key.
type sequenceEvent struct {
	timestampMillis int64
	// conditionMask has bit i set if the event satisfies scanSpec.conditions[i].
	conditionMask uint32
	// row is the event's index in eventColumns.
	row uint32
}

// eventSequence is the events of one person, in time order. It is valid only until the iterator yields the next one.
type eventSequence struct {
	denseID uint64
	events  []sequenceEvent
	*eventColumns
}

// eventColumns holds the decoded optional columns of a partition. A column is nil if the scan did not read it.
type eventColumns struct {
	receiveTimes []int64
	groupMasks   []uint16
	labels       []string
}

// groupMask returns a mask with a bit for each breakdown group that contains event.
func (c *eventColumns) groupMask(event sequenceEvent) uint16 {
	if c.groupMasks == nil {
		return 1 << totalGroup
	}
	return c.groupMasks[event.row]
}

// label returns the event's scanSpec.label or key, or the empty string if the scan has neither.
func (c *eventColumns) label(event sequenceEvent) string {
	if c.labels == nil {
		return ""
	}
	return c.labels[event.row]
}

// compareEvents orders events by timestamp and then, if they were read, by receive time.
func (c *eventColumns) compareEvents(a, b sequenceEvent) int {
	if a.timestampMillis != b.timestampMillis || c.receiveTimes == nil {
		return cmp.Compare(a.timestampMillis, b.timestampMillis)
	}
	return cmp.Compare(c.receiveTimes[a.row], c.receiveTimes[b.row])
}

// hasAmbiguousOrder reports whether the sorted sequence lacks receive times, and has two events with the same timestamp
// that differ in a way that the query can observe.
func (s eventSequence) hasAmbiguousOrder() bool {
	if s.receiveTimes != nil {
		return false
	}
	for i := 1; i < len(s.events); i++ {
		a, b := s.events[i-1], s.events[i]
		if a.timestampMillis != b.timestampMillis {
			continue
		}
		if a.conditionMask != b.conditionMask || s.groupMask(a) != s.groupMask(b) || s.label(a) != s.label(b) {
			return true
		}
	}
	return false
}

// sortEvents sorts the events by compareEvents. Most sequences are short and partly sorted, so it uses an insertion
// sort for those: the calls of a comparison function would cost more than all the other work.
func (s eventSequence) sortEvents() {
	const maxInsertionSortLength = 100
	events := s.events
	if len(events) > maxInsertionSortLength || s.receiveTimes != nil {
		slices.SortFunc(events, s.compareEvents)
		return
	}
	for i, event := range events {
		j := i
		for j > 0 && events[j-1].timestampMillis > event.timestampMillis {
			events[j] = events[j-1]
			j--
		}
		events[j] = event
	}
}

// eventBufferPool holds *[]sequenceEvent buffers, so that a partition needs no new allocation for its events.
var eventBufferPool = sync.Pool{New: func() any { return new([]sequenceEvent) }}

// iterateSequences yields the sequence of each person in the partition, except those whom it adds to p.ambiguousPeople.
func (p *partition) iterateSequences(layout eventLayout) iter.Seq[eventSequence] {
	return func(yield func(eventSequence) bool) {
		buffer := eventBufferPool.Get().(*[]sequenceEvent)
		defer eventBufferPool.Put(buffer)
		*buffer = slices.Grow((*buffer)[:0], int(p.eventCount))[:p.eventCount]
		events := *buffer
		endOffsets := p.groupEventsByPerson(layout, events)
		columns := p.decodeColumns()

		startOffset := uint32(0)
		for personIndex, endOffset := range endOffsets {
			sequence := eventSequence{
				denseID:      uint64(personIndex)<<layout.partitionBits | p.index,
				events:       events[startOffset:endOffset],
				eventColumns: columns,
			}
			startOffset = endOffset
			if len(sequence.events) == 0 {
				continue
			}
			sequence.sortEvents()
			if sequence.hasAmbiguousOrder() {
				p.ambiguousPeople = append(p.ambiguousPeople, sequence.denseID)
				continue
			}
			if !yield(sequence) {
				return
			}
		}
	}
}

// groupEventsByPerson decodes p.packedEvents into events with a counting sort by person. events must have the length
// p.eventCount. The events of the person with index i end at endOffsets[i], and start where the previous person's end.
func (p *partition) groupEventsByPerson(layout eventLayout, events []sequenceEvent) (endOffsets []uint32) {
	packedEvents := clickhouse.UnpackArray[uint64](p.packedEvents, p.eventCount)
	personShift := layout.timeBits + layout.conditionBits
	// After the counts and the prefix sum, offsets[i] is the start of person i. The last loop advances it to their end.
	offsets := make([]uint32, slices.Max(packedEvents)>>personShift+2)
	for _, packed := range packedEvents {
		offsets[packed>>personShift+1]++
	}
	for i := range offsets[1:] {
		offsets[i+1] += offsets[i]
	}
	for row, packed := range packedEvents {
		offset := &offsets[packed>>personShift]
		events[*offset] = sequenceEvent{
			timestampMillis: layout.baseMillis + int64(packed&(1<<personShift-1)>>layout.conditionBits),
			conditionMask:   uint32(packed & (1<<layout.conditionBits - 1)),
			row:             uint32(row),
		}
		*offset++
	}
	return offsets
}

// decodeColumns decodes the optional columns that the scan read.
func (p *partition) decodeColumns() *eventColumns {
	columns := &eventColumns{}
	if len(p.receiveTimes) > 0 {
		columns.receiveTimes = clickhouse.UnpackArray[int64](p.receiveTimes, p.eventCount)
	}
	if len(p.groupMasks) > 0 {
		columns.groupMasks = clickhouse.UnpackArray[uint16](p.groupMasks, p.eventCount)
	}
	if len(p.labels) > 0 {
		columns.labels = p.labels
	}
	return columns
}

// iterateSetBits yields the index of each set bit of mask, from the lowest.
func iterateSetBits(mask uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for mask != 0 && yield(bits.TrailingZeros32(mask)) {
			mask &= mask - 1
		}
	}
}
