package cep_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/realtime/cep"
)

// referenceRule is a rule in the reference model: a brute-force implementation of the documented semantics that shares
// no code with the engine.
type referenceRule struct {
	steps         []referenceStep
	withinSeconds int64
	afterMatch    string
}

// referenceStep is one step of a referenceRule.
type referenceStep struct {
	follows, event string
	min, max       int
	consecutive    bool
	// correlatedStep, unless it is -1, is the step whose last event must have the same properties.k as this step's.
	correlatedStep int
}

// assignment assigns the event at index to step. A candidate match is a list of assignments in event order.
type assignment struct{ step, index int }

func (s referenceStep) isNegated() bool { return strings.HasPrefix(s.follows, "Not") }

func pickRandom[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// generateRule returns a random valid rule of 1 to 4 steps.
func generateRule(random *rand.Rand) referenceRule {
	rule := referenceRule{
		withinSeconds: pickRandom[int64](random, 3, 6, 20),
		afterMatch:    pickRandom(random, "NoSkip", "SkipToNext", "SkipPastLastEvent"),
	}
	for i := range 1 + random.IntN(4) {
		step := referenceStep{
			follows:        pickRandom(random, "FollowedBy", "FollowedBy", "Next", "FollowedByAny"),
			event:          pickRandom(random, "a", "b", "c"),
			min:            1,
			max:            1,
			correlatedStep: -1,
		}
		followsNegation := i > 0 && rule.steps[i-1].isNegated()
		canBeNegated := i > 0 && !followsNegation && rule.steps[i-1].min > 0
		if canBeNegated && random.IntN(3) == 0 {
			step.follows = pickRandom(random, "NotNext", "NotFollowedBy")
		} else if random.IntN(3) == 0 {
			step.min = pickRandom(random, 0, 1, 2)
			step.max = pickRandom(random, 2, 3, 99)
			step.consecutive = random.IntN(3) == 0
			if followsNegation {
				step.min = max(step.min, 1)
			}
		}
		// The index is that of an earlier step slightly less than half of the time. Otherwise the step is not
		// correlated.
		if earlier := random.IntN(2*i + 1); earlier < i && !rule.steps[earlier].isNegated() {
			step.correlatedStep = earlier
		}
		rule.steps = append(rule.steps, step)
	}
	return rule
}

// generateEvents returns count random events in order of time. Timestamps can be equal.
func generateEvents(random *rand.Rand, count int) []*cep.Event {
	var events []*cep.Event
	var seconds int64
	for i := range count {
		name := pickRandom(random, "a", "a", "b", "b", "c", "d")
		events = append(events, newEvent(i, seconds, name, pickRandom(random, `{"k":1}`, `{"k":2}`)))
		seconds += random.Int64N(3)
	}
	return events
}

// String returns the rule as the YAML of a CEPRule spec.
func (r referenceRule) String() string {
	spec := fmt.Sprintf("within: %ds\nafterMatch: %s\nsteps:\n", r.withinSeconds, r.afterMatch)
	for i, s := range r.steps {
		spec += fmt.Sprintf("- {name: s%d, follows: %s, event: %s, repeat: {min: %d, max: %d, consecutive: %t}",
			i, s.follows, s.event, s.min, s.max, s.consecutive)
		if s.correlatedStep >= 0 {
			spec += fmt.Sprintf(", where: properties.k == s%d.properties.k", s.correlatedStep)
		}
		spec += "}\n"
	}
	return spec
}

// isMatch reports whether candidate is a match in events, before afterMatch is applied.
func (r referenceRule) isMatch(events []*cep.Event, candidate []assignment) bool {
	windowEnd := events[candidate[0].index].TimestampMillis + r.withinSeconds*1000
	// satisfies reports whether the event at index satisfies step, given the assignments in prefix.
	satisfies := func(step, index int, prefix []assignment) bool {
		s := r.steps[step]
		correlates := s.correlatedStep < 0
		for _, a := range prefix {
			if a.step == s.correlatedStep {
				correlates = events[a.index].Properties == events[index].Properties
			}
		}
		return correlates && events[index].Name == s.event && events[index].TimestampMillis < windowEnd
	}
	anySatisfies := func(step, from, to int, prefix []assignment) bool {
		for index := from; index < to; index++ {
			if satisfies(step, index, prefix) {
				return true
			}
		}
		return false
	}

	eventCounts := make([]int, len(r.steps))
	for n, current := range candidate {
		s := r.steps[current.step]
		eventCounts[current.step]++
		if !satisfies(current.step, current.index, candidate[:n]) {
			return false
		}
		// Check contiguity with the previous event.
		if n > 0 {
			previous := candidate[n-1]
			isRepeat := previous.step == current.step
			mustBeAdjacent := isRepeat && s.consecutive || !isRepeat && s.follows == "Next"
			if mustBeAdjacent && current.index != previous.index+1 {
				return false
			}
			maySkipEvents := !isRepeat && s.follows == "FollowedByAny"
			if !maySkipEvents && anySatisfies(current.step, previous.index+1, current.index, candidate[:n]) {
				return false
			}
		}
		// Check the negation that follows the step, if there is one.
		negatedStep := current.step + 1
		if negatedStep == len(r.steps) || !r.steps[negatedStep].isNegated() {
			continue
		}
		negationEnd := len(events)
		if r.steps[negatedStep].follows == "NotNext" {
			negationEnd = current.index + 2
			if negationEnd > len(events) || events[current.index+1].TimestampMillis >= windowEnd {
				return false
			}
		} else if n+1 < len(candidate) {
			negationEnd = candidate[n+1].index + 1
		}
		if anySatisfies(negatedStep, current.index+1, negationEnd, candidate[:n+1]) {
			return false
		}
	}
	for i, s := range r.steps {
		if !s.isNegated() && (eventCounts[i] < s.min || eventCounts[i] > s.max) {
			return false
		}
	}
	return true
}

// enumerateMatches returns every assignment of events to steps for which isMatch is true.
func (r referenceRule) enumerateMatches(events []*cep.Event) [][]assignment {
	var matches [][]assignment
	var extend func(candidate []assignment, fromStep, fromIndex int)
	extend = func(candidate []assignment, fromStep, fromIndex int) {
		if len(candidate) > 0 && r.isMatch(events, candidate) {
			matches = append(matches, slices.Clone(candidate))
		}
		for step := fromStep; step < len(r.steps); step++ {
			for index := fromIndex; index < len(events); index++ {
				if !r.steps[step].isNegated() && events[index].Name == r.steps[step].event {
					extend(append(candidate, assignment{step: step, index: index}), step, index+1)
				}
			}
		}
	}
	extend(nil, 0, 0)
	return matches
}

// findMatches returns the matches that afterMatch selects, formatted by formatMatch and sorted.
func (r referenceRule) findMatches(events []*cep.Event) []string {
	matches := r.enumerateMatches(events)
	isAbsence := r.steps[len(r.steps)-1].follows == "NotFollowedBy"
	slices.SortFunc(matches, func(a, b []assignment) int {
		byStart := a[0].index - b[0].index
		byFinish := a[len(a)-1].index - b[len(b)-1].index
		bySize := len(b) - len(a)
		if isAbsence {
			return cmp.Or(byStart, bySize, byFinish)
		}
		return cmp.Or(byStart, byFinish, bySize)
	})

	var formatted []string
	minStart := 0
	for _, match := range matches {
		if match[0].index < minStart {
			continue
		}
		switch r.afterMatch {
		case "SkipToNext":
			minStart = match[0].index + 1
		case "SkipPastLastEvent":
			minStart = match[len(match)-1].index + 1
		}
		stepEvents := make([][]*cep.Event, len(r.steps))
		for _, a := range match {
			stepEvents[a.step] = append(stepEvents[a.step], events[a.index])
		}
		formatted = append(formatted, r.formatMatch(stepEvents))
	}
	slices.Sort(formatted)
	return formatted
}

// formatMatch returns the part of a match that the semantics determine. With NoSkip that is every assignment.
// Otherwise ties are unspecified, so it is only the first event, the last event and the number of events.
func (r referenceRule) formatMatch(stepEvents [][]*cep.Event) string {
	if r.afterMatch != "NoSkip" {
		events := slices.Concat(stepEvents...)
		return fmt.Sprint(events[0].MessageID, "-", events[len(events)-1].MessageID, "x", len(events))
	}
	var formatted string
	for step, events := range stepEvents {
		for _, e := range events {
			formatted += fmt.Sprint(step, ":", e.MessageID, " ")
		}
	}
	return formatted
}

// formatEngineMatches formats the engine's matches like the result of findMatches.
func (r referenceRule) formatEngineMatches(matches []cep.Match) []string {
	var formatted []string
	for _, match := range matches {
		formatted = append(formatted, r.formatMatch(match.Steps))
	}
	slices.Sort(formatted)
	return formatted
}
