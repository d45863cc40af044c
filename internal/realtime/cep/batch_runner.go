package cep

import (
	"slices"
	"time"
)

// eventsPerAdvance is the number of events that a BatchRunner adds between two searches and evictions.
const eventsPerAdvance = 256

// BatchRunner runs one rule over historical events. The events must be grouped by person, and each person's events must
// be in the order of Position.Compare. It holds only one person in memory at a time.
type BatchRunner struct {
	Rule *Rule
	// End is the time up to which the input is complete. A match window (Rule.Within from a first event) that ends
	// after it stays open.
	End time.Time
	// OnMatches is called once for each person who has matches, with the matches in the order of Match.Compare.
	OnMatches func([]Match)
	// DroppedPartials counts the partial matches that were dropped because a person exceeded a limit.
	DroppedPartials int64

	// base has no rules. Each person's engine is derived from it, so that they share one evaluator.
	base Engine

	// These fields describe the current person. engine is nil if there is none.
	engine     *Engine
	person     string
	eventCount int
	matches    []Match
}

// Add processes the next event. If person differs from that of the previous event, it first calls Flush.
func (r *BatchRunner) Add(person string, e *Event) {
	if r.engine == nil || person != r.person {
		r.Flush()
		r.engine = r.base.WithRules(r.Rule)
		r.person = person
		r.eventCount = 0
	}
	r.eventCount++
	if r.eventCount%eventsPerAdvance == 0 {
		// Historical events are never late, so adding Grace cancels the engine's wait for them.
		timestamp := time.UnixMilli(e.TimestampMillis)
		r.matches = r.engine.Advance(r.matches, timestamp.Add(r.Rule.Grace))
		r.engine.EvictBefore(timestamp)
	}
	r.engine.Add(person, e)
}

// Flush passes the matches of the current person to OnMatches. Call it after the last event. It also adds to
// DroppedPartials, and discards the person's state.
func (r *BatchRunner) Flush() {
	if r.engine == nil {
		return
	}
	matches := r.engine.Advance(r.matches, r.End.Add(r.Rule.Grace))
	if len(matches) > 0 {
		slices.SortStableFunc(matches, Match.Compare)
		r.OnMatches(matches)
	}
	r.DroppedPartials += r.engine.TakeDroppedPartials()[r.Rule]
	r.engine = nil
	r.matches = nil
}
