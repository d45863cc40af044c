package cep

import (
	"math"
	"slices"
	"time"
)

// EndOfTime is later than every event and than the end of every window (Rule.Within from a first event). Pass it to
// Advance to close all windows.
var EndOfTime = time.Date(100_000, time.January, 1, 0, 0, 0, 0, time.UTC)

// Engine runs rules over the events of many people. Call Add for a batch of events, Advance to get the new matches,
// and periodically EvictBefore to free memory. The zero Engine has no rules. It is not safe for concurrent use.
//
// If events arrive in order, the matches do not depend on how they are batched between calls of Advance. A late event
// can add matches, and never retracts one.
type Engine struct {
	evaluator *evaluator
	// matchers has one element for each rule.
	matchers []*matcher
	// matchersByEventName indexes the matchers that need only events of certain names.
	matchersByEventName map[string][]*matcher
	// wildcardMatchers are the matchers that need every event.
	wildcardMatchers []*matcher
}

// WithRules returns an engine that runs exactly the given rules. If e.HasRule is true for one of them, both engines
// share that rule's buffered events, and e also switches to the given version of the rule.
func (e *Engine) WithRules(rules ...*Rule) *Engine {
	if e.evaluator == nil {
		e.evaluator = newEvaluator()
	}
	derived := &Engine{evaluator: e.evaluator, matchersByEventName: map[string][]*matcher{}}
	for _, rule := range rules {
		m := e.findMatcher(rule)
		if m == nil {
			m = newMatcher(rule, e.evaluator)
		}
		m.setRule(rule)
		derived.matchers = append(derived.matchers, m)
		if m.needsAllEvents {
			derived.wildcardMatchers = append(derived.wildcardMatchers, m)
			continue
		}
		for _, name := range rule.ListEventNames() {
			derived.matchersByEventName[name] = append(derived.matchersByEventName[name], m)
		}
	}
	return derived
}

// HasRule reports whether the engine runs a rule with the same Name, Revision, Since and Reads. Reads must be equal
// because the buffered events may lack the fields that their rule does not read.
func (e *Engine) HasRule(rule *Rule) bool { return e.findMatcher(rule) != nil }

// findMatcher returns the matcher whose rule has the same Name, Revision, Since and Reads as rule, or nil.
func (e *Engine) findMatcher(rule *Rule) *matcher {
	for _, m := range e.matchers {
		samePattern := m.rule.Name == rule.Name && m.rule.Revision == rule.Revision
		if samePattern && m.rule.Since.Equal(rule.Since) && m.rule.Reads.equal(rule.Reads) {
			return m
		}
	}
	return nil
}

// Add passes an event of person to the rules. The same event must not be added twice. The engine copies event if it
// buffers it, so the caller may reuse it.
func (e *Engine) Add(person string, event *Event) {
	if e.evaluator == nil {
		return
	}
	e.evaluator.retained = nil
	for _, m := range e.matchersByEventName[event.Name] {
		m.addEvent(person, event)
	}
	for _, m := range e.wildcardMatchers {
		m.addEvent(person, event)
	}
}

// RestoreMatch registers a match of rule that this or another engine has already emitted, so that it is not emitted
// again. HasRule(rule) must be true.
func (e *Engine) RestoreMatch(rule *Rule, person string, record MatchRecord) {
	buffer := e.findMatcher(rule).getOrCreateBuffer(person)
	buffer.records = append(buffer.records, record)
	buffer.isUnsorted = true
}

// Advance appends the new matches to matches and returns the result. ingestWatermark is the caller's guarantee that
// every event received before that time has been added: it closes the windows that ended at least Rule.Grace earlier.
// The new matches are grouped by rule, in the order of Match.Compare.
func (e *Engine) Advance(matches []Match, ingestWatermark time.Time) []Match {
	matches, _ = e.AdvanceUpTo(matches, ingestWatermark, math.MaxInt)
	return matches
}

// AdvanceUpTo is Advance, but stops after the person whose matches bring the size of the new ones to maxBytes. While
// isDone is false, the caller must repeat the call before it adds or evicts events.
func (e *Engine) AdvanceUpTo(matches []Match, ingestWatermark time.Time, maxBytes int) (_ []Match, isDone bool) {
	watermarkMillis := ingestWatermark.UnixMilli()
	for _, m := range e.matchers {
		m.advanceWatermark(watermarkMillis, maxBytes)
		if m.matchBytes == 0 {
			continue
		}
		slices.SortStableFunc(m.matches, Match.Compare)
		matches = append(matches, m.matches...)
		maxBytes -= m.matchBytes
		clear(m.matches)
		m.matches = m.matches[:0]
		m.matchBytes = 0
		if maxBytes <= 0 {
			return matches, false
		}
	}
	return matches, true
}

// TakeDroppedPartials returns, by rule, how many partial matches were dropped since the previous call because a person
// exceeded the search budget or a limit on memory. Rules that dropped none have no key.
func (e *Engine) TakeDroppedPartials() map[*Rule]int64 {
	counts := map[*Rule]int64{}
	for _, m := range e.matchers {
		if m.droppedPartials > 0 {
			counts[m.rule] = m.droppedPartials
			m.droppedPartials = 0
		}
	}
	return counts
}

// EvictBefore frees the state that only an event dated before cutoff could need. Call it after Advance. If such an
// event arrives later, call RemovePeople for its person, and then restore their matches and add their events again.
func (e *Engine) EvictBefore(cutoff time.Time) {
	for _, m := range e.matchers {
		m.evictBefore(cutoff.UnixMilli())
	}
}

// RemovePeople discards the buffered events, the match records and the unreturned matches of people.
func (e *Engine) RemovePeople(people []string) {
	isRemoved := make(map[string]bool, len(people))
	for _, person := range people {
		isRemoved[person] = true
	}
	for _, m := range e.matchers {
		for _, person := range people {
			m.removePerson(person)
		}
		m.matches = slices.DeleteFunc(m.matches, func(match Match) bool { return isRemoved[match.Person] })
	}
}

// BufferCount returns the number of (rule, person) pairs that have state in memory.
func (e *Engine) BufferCount() int {
	count := 0
	for _, m := range e.matchers {
		count += len(m.buffers)
	}
	return count
}
