package cep

import (
	"cmp"
	"math"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// matchSelector searches the pending starts (the events that may still begin a match) of one eventBuffer in order, and
// applies the rule's AfterMatch strategy to select which of their matches are emitted. A matcher reuses one selector
// for all its buffers, to avoid allocations.
type matchSelector struct {
	search
	matcher *matcher
	// stepStorage is the backing array of stepEvents.
	stepStorage [maxSteps][]*Event
	// previousRecords are the buffer's records from before this pass, sorted.
	previousRecords []MatchRecord
	// best holds the events, by step, of the current start's preferred match, or nil if it has no match.
	best [][]*Event
	// bestLastIndex is the index of the last event of best.
	bestLastIndex int
}

// searchBuffer appends the new matches in buffer to m.matches, and updates the buffer's timer. No further events are
// expected before watermark, which is in Unix milliseconds.
func (m *matcher) searchBuffer(buffer *eventBuffer, watermark int64) {
	buffer.ensureSorted()
	s := &m.selector
	if s.matcher == nil {
		s.matcher = m
		s.evaluator = m.evaluator
		s.onMatch = s.considerMatch
	}
	stepCount := len(m.rule.Steps)
	s.eventBuffer = buffer
	s.previousRecords = buffer.records
	s.rule = m.rule
	s.stepEvents = s.stepStorage[:stepCount]
	clear(s.emptyRanges[:stepCount])

	deadline := s.searchStarts(watermark)
	m.timers.setDeadline(buffer, deadline)
	if len(buffer.records) > len(s.previousRecords) {
		slices.SortFunc(buffer.records, MatchRecord.compare)
	}
}

// searchStarts searches each pending start and emits the selected matches. It returns the watermark at which the
// buffer must be searched again even if it has no new event, or noDeadline.
func (s *matchSelector) searchStarts(watermark int64) (deadline int64) {
	m := s.matcher
	skipsPastLast := s.rule.AfterMatch == v1alpha1.SkipPastLastEvent
	// blockedUntil is the end of the window of the first start that may still match and so skip the later starts.
	blockedUntil := int64(noDeadline)
	// skipUntil is the position up to which starts are skipped because of an emitted match.
	skipUntil := Position{TimestampMillis: -math.MaxInt64}
	// laterRecords are the previous records that begin after the current start.
	laterRecords := s.previousRecords
	windowEnd := 0
	s.hasBlockedMatch = false

	for i := range s.entries {
		start := &s.entries[i]
		for len(laterRecords) > 0 && laterRecords[0].First.Compare(start.Position) <= 0 {
			skipUntil = s.extendSkip(skipUntil, laterRecords[0])
			laterRecords = laterRecords[1:]
		}
		if start.state != startPending {
			continue
		}
		if start.Compare(skipUntil) <= 0 {
			start.state = startDecided
			continue
		}
		windowDeadline := start.TimestampMillis + m.withinMillis
		windowIsOpen := windowDeadline > watermark
		if m.isAbsence && windowIsOpen {
			return windowDeadline
		}

		for windowEnd < len(s.entries) && s.entries[windowEnd].TimestampMillis < windowDeadline {
			windowEnd++
		}
		s.windowEnd = windowEnd
		if windowEnd == len(s.entries) && windowIsOpen {
			// The window is still open, so it includes the index len(entries), which represents all future events.
			s.windowEnd++
		}
		s.best = nil
		s.findMatches(i)

		switch {
		case s.cost >= maxSearchCost:
			start.state = notStart
			m.droppedPartials++
		case s.best == nil && !s.isOpen:
			start.state = startDecided
		case s.best == nil:
			// This start may still match, and would then skip later starts, so their matches must wait. The exception
			// is when an emitted match begins after this start: that match is never retracted, so this start can have
			// no match that overlaps it, and blocks nothing.
			if skipsPastLast && len(laterRecords) == 0 {
				blockedUntil = min(blockedUntil, windowDeadline)
			}
		case skipsPastLast && s.bestOverlapsEmitted(laterRecords):
			start.state = startDecided
		case blockedUntil != noDeadline:
			s.hasBlockedMatch = true
			return blockedUntil
		default:
			start.state = startDecided
			record := newMatchRecord(s.rule, s.best)
			s.emitMatch(s.best, record)
			skipUntil = s.extendSkip(skipUntil, record)
		}
	}
	return noDeadline
}

// bestOverlapsEmitted reports whether s.best overlaps an already emitted match that begins after its start.
// laterRecords holds those matches, sorted.
func (s *matchSelector) bestOverlapsEmitted(laterRecords []MatchRecord) bool {
	return len(laterRecords) > 0 && laterRecords[0].First.Compare(s.entries[s.bestLastIndex].Position) <= 0
}

// extendSkip returns the position up to which starts are skipped, given the previous such position and an emitted
// match.
func (s *matchSelector) extendSkip(skipUntil Position, emitted MatchRecord) Position {
	switch {
	case s.rule.AfterMatch == v1alpha1.SkipToNext:
		return emitted.First
	case s.rule.AfterMatch == v1alpha1.NoSkip, emitted.Last.Compare(skipUntil) < 0:
		return skipUntil
	}
	return emitted.Last
}

// considerMatch implements search.onMatch. With NoSkip it emits every match that has no record yet. Otherwise it keeps
// the start's preferred match in s.best: the one that finishes first, and of those the one with the most events.
func (s *matchSelector) considerMatch(lastIndex int) (limit int) {
	eventCount := countEvents(s.stepEvents)
	s.cost += conditionCost + takeEventCost*eventCount
	if s.rule.AfterMatch == v1alpha1.NoSkip {
		record := newMatchRecord(s.rule, s.stepEvents)
		if _, found := slices.BinarySearchFunc(s.previousRecords, record, MatchRecord.compare); !found {
			s.emitMatch(cloneStepEvents(s.stepEvents), record)
		}
		return s.windowEnd
	}

	// A negative order means that this match is preferred to s.best.
	orderByFinish := lastIndex - s.bestLastIndex
	orderBySize := countEvents(s.best) - eventCount
	order := cmp.Or(orderByFinish, orderBySize)
	if s.matcher.isAbsence {
		// All matches of a start finish at the end of its window, so their size decides first.
		order = cmp.Or(orderBySize, orderByFinish)
	}
	// On a tie the match that is found last wins, because it gives the most events to the earlier steps.
	if s.best == nil || order <= 0 {
		s.best = cloneStepEvents(s.stepEvents)
		s.bestLastIndex = lastIndex
	}
	if s.matcher.isAbsence {
		return s.windowEnd
	}
	return s.bestLastIndex + 1
}

// emitMatch adds record to the buffer, and the match to the matcher's output. It takes ownership of stepEvents.
func (s *matchSelector) emitMatch(stepEvents [][]*Event, record MatchRecord) {
	m := s.matcher
	matchedAt := record.Last.TimestampMillis
	if m.isAbsence {
		matchedAt = record.First.TimestampMillis + m.withinMillis
	}
	s.records = append(s.records, record)
	match := Match{
		MatchRecord: record,
		Rule:        m.rule,
		Person:      s.person,
		Steps:       stepEvents,
		At:          time.UnixMilli(matchedAt),
	}
	m.matches = append(m.matches, match)
	// A cost of 1 for each byte makes maxSearchCost also bound what one person's matches store and send.
	sizeBytes := match.sizeBytes()
	m.matchBytes += sizeBytes
	s.cost += sizeBytes
}
