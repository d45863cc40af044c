package cep

import (
	"math"
	"slices"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
)

// matcher runs one rule for all people. It searches a person's buffer only when the search could find a match: after
// an event that can end a match, after a late event, or when a window (Rule.Within from a first event) ends. All its
// times are Unix milliseconds.
type matcher struct {
	rule      *Rule
	evaluator *evaluator

	// These fields are derived from rule.
	withinMillis, graceMillis int64
	since                     Position
	// firstStepMask and lastStepMask have a bit for each step that can take the first or the last event of a match.
	firstStepMask, lastStepMask uint16
	needsAllEvents              bool
	// isAbsence is true if the last step is NotFollowedBy.
	isAbsence bool

	// buffers is keyed by person.
	buffers map[string]*eventBuffer
	timers  timerHeap
	// dirtyBuffers are the buffers that the next call of advanceWatermark searches.
	dirtyBuffers []*eventBuffer
	// watermark is the time before which no further events are expected: the time up to which all received events
	// have been added (the ingest watermark), minus the rule's grace.
	watermark int64

	// matches holds the matches that Engine.Advance has not returned yet.
	matches []Match
	// matchBytes is an upper bound on the sum of Match.sizeBytes over matches.
	matchBytes int
	// excessBytesUpperBound is at least the sum of excessBytes over buffers. Only Engine.LimitMemory lowers it.
	excessBytesUpperBound int
	// droppedPartials counts the starts (events that could begin a match) that were dropped because of
	// maxSearchCost, or of a limit on memory.
	droppedPartials int64

	selector matchSelector
}

// newMatcher returns a matcher for rule that has no buffered events.
func newMatcher(rule *Rule, evaluator *evaluator) *matcher {
	m := &matcher{
		evaluator:      evaluator,
		withinMillis:   rule.Within.Milliseconds(),
		since:          Position{TimestampMillis: math.MinInt64, ReceivedAtNanos: math.MinInt64},
		needsAllEvents: rule.NeedsAllEvents(),
		isAbsence:      rule.lastFollows() == v1alpha1.NotFollowedBy,
		buffers:        map[string]*eventBuffer{},
		watermark:      math.MinInt64,
	}
	m.setRule(rule)
	if !rule.Since.IsZero() {
		m.since = Position{TimestampMillis: rule.Since.UnixMilli(), ReceivedAtNanos: rule.Since.UnixNano()}
	}
	// Each mask covers the optional steps at its end of the pattern, and the first mandatory one.
	for i, step := range rule.Steps {
		m.firstStepMask |= 1 << i
		if step.Min > 0 {
			break
		}
	}
	for i, step := range slices.Backward(rule.Steps) {
		m.lastStepMask |= 1 << i
		if step.Min > 0 {
			break
		}
	}
	return m
}

// setRule replaces the rule by one with the same pattern. Its grace, audience, payload and outputs may differ. A rule's
// audience is the condition that a person must satisfy for a match to fire.
func (m *matcher) setRule(rule *Rule) {
	m.rule = rule
	m.graceMillis = rule.Grace.Milliseconds()
}

// newEntry tests e against the name and the local condition of each step, and returns its buffer entry, or false if the
// rule ignores e.
func (m *matcher) newEntry(e *Event) (entry, bool) {
	result := entry{Position: e.Position, state: notStart}
	predatesRule := e.TimestampMillis < m.since.TimestampMillis || e.ReceivedAtNanos < m.since.ReceivedAtNanos
	if predatesRule || !m.rule.acceptsSource(e.Source) {
		return result, false
	}
	fromRule := isRuleOutput(e)
	for i := range m.rule.Steps {
		step := &m.rule.Steps[i]
		nameMatches := step.EventNames == nil && !fromRule || slices.Contains(step.EventNames, e.Name)
		if nameMatches && (step.LocalCondition == nil || m.evaluator.testEvent(step.LocalCondition, e)) {
			result.stepMask |= 1 << i
		}
	}
	if result.stepMask != 0 {
		result.event = m.evaluator.retainEvent(e, m.rule.Reads)
	}
	if result.stepMask&m.firstStepMask != 0 {
		result.state = startPending
	}
	return result, result.stepMask != 0 || m.needsAllEvents && !fromRule
}

func (m *matcher) getOrCreateBuffer(person string) *eventBuffer {
	if buffer := m.buffers[person]; buffer != nil {
		return buffer
	}
	buffer := bufferPool.Get().(*eventBuffer)
	*buffer = eventBuffer{
		// person may be a substring of a large block of query results, which the buffer must not keep alive.
		person:         strings.Clone(person),
		entries:        buffer.entries,
		deadline:       noDeadline,
		truncatedUntil: math.MinInt64,
	}
	m.buffers[buffer.person] = buffer
	return buffer
}

// addEvent buffers e for person, unless the rule ignores e. If e could lead to a match, it schedules a search: at the
// next advanceWatermark or, for an absence rule, at the end of the window. It first truncates a buffer that is full.
func (m *matcher) addEvent(person string, e *Event) {
	added, isRelevant := m.newEntry(e)
	if !isRelevant {
		return
	}
	buffer := m.getOrCreateBuffer(person)
	if buffer.isFull() {
		m.truncateBuffer(buffer, maxExcessBytesPerPerson/2)
	}
	if e.TimestampMillis <= buffer.truncatedUntil && added.state == startPending {
		added.state = notStart
		m.droppedPartials++
	}
	buffer.appendEntry(added)
	m.excessBytesUpperBound += added.event.excessBytes()

	switch {
	case buffer.isUnsorted || buffer.hasBlockedMatch:
		m.markDirty(buffer)
	case !m.isAbsence:
		if added.stepMask&m.lastStepMask != 0 || m.rule.lastFollows() == v1alpha1.NotNext {
			m.markDirty(buffer)
		}
	case added.state == startPending && buffer.deadline == noDeadline:
		m.timers.setDeadline(buffer, e.TimestampMillis+m.withinMillis)
	}
}

// markDirty queues buffer for a search at the next call of advanceWatermark.
func (m *matcher) markDirty(buffer *eventBuffer) {
	if !buffer.isDirty {
		buffer.isDirty = true
		m.dirtyBuffers = append(m.dirtyBuffers, buffer)
	}
}

// advanceWatermark searches the buffers that are dirty or whose deadline has passed. All events that were received
// before ingestWatermark must have been added. Once matchBytes reaches maxMatchBytes, it leaves the other buffers in
// dirtyBuffers.
func (m *matcher) advanceWatermark(ingestWatermark int64, maxMatchBytes int) {
	m.watermark = max(m.watermark, ingestWatermark-m.graceMillis)
	for len(m.timers) > 0 && m.timers[0].deadline <= m.watermark {
		buffer := m.timers[0]
		m.timers.setDeadline(buffer, noDeadline)
		m.markDirty(buffer)
	}
	searchedCount := 0
	for _, buffer := range m.dirtyBuffers {
		if m.matchBytes >= maxMatchBytes {
			break
		}
		m.searchBuffer(buffer, m.watermark)
		buffer.isDirty = false
		buffer.cost = 0
		searchedCount++
	}
	m.dirtyBuffers = slices.Delete(m.dirtyBuffers, 0, searchedCount)
}

// evictBefore removes the entries and records that neither an open window nor an event dated at or after cutoff can
// need, and the buffers that become empty.
func (m *matcher) evictBefore(cutoff int64) {
	isNeeded := func(e entry) bool {
		return e.TimestampMillis >= cutoff ||
			e.state != notStart && e.TimestampMillis+m.withinMillis > min(cutoff, m.watermark)
	}
	for person, buffer := range m.buffers {
		buffer.ensureSorted()
		firstNeeded := slices.IndexFunc(buffer.entries, isNeeded)
		if firstNeeded >= 0 {
			buffer.removeOldest(firstNeeded, min(cutoff, buffer.entries[firstNeeded].TimestampMillis))
			continue
		}
		m.removePerson(person)
		// A dirty buffer is still referenced by dirtyBuffers.
		if !buffer.isDirty {
			bufferPool.Put(buffer)
		}
	}
}

// removePerson empties and removes the buffer of person, if there is one.
func (m *matcher) removePerson(person string) {
	buffer := m.buffers[person]
	if buffer == nil {
		return
	}
	m.timers.setDeadline(buffer, noDeadline)
	buffer.entries = slices.Delete(buffer.entries, 0, len(buffer.entries))
	buffer.excessBytes = 0
	delete(m.buffers, person)
}
