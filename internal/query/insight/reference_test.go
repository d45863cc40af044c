//go:build integration

package insight

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/test/assert"
)

// This file holds brute-force reference implementations of funnels and retention. They evaluate no expressions, and so
// support only the following filter and audience. An audience is the condition that selects the people whom a query
// includes.
const (
	referenceFilter   = "properties.n > 0"
	referenceAudience = "did('x')"
)

// getPropertyValues returns the value of property as a string, or one string per item if it is a list.
func (e testEvent) getPropertyValues(property v1alpha1.Expression) []string {
	var properties map[string]any
	// Generated properties are valid JSON.
	_ = json.Unmarshal([]byte(e.properties), &properties)
	switch value := properties[strings.TrimPrefix(string(property), "properties.")].(type) {
	case nil:
		return nil
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
		return items
	default:
		return []string{fmt.Sprint(value)}
	}
}

// matchesSelection reports whether e has the event name and passes the filter of selection. selection.Where must be
// empty or referenceFilter.
func (e testEvent) matchesSelection(selection v1alpha1.Selection) bool {
	// An empty selection.Event means activity, which is every generated event but an identify call.
	matchesName := e.name != "" && (selection.Event == "" || selection.Event == e.name)
	return matchesName && (selection.Where == "" || e.getPropertyValues("n")[0] != "0")
}

// getEventDate returns the date of event in the Project's time zone.
func (f *fixture) getEventDate(event testEvent) v1alpha1.Date {
	return v1alpha1.Date(event.timestamp.In(f.view.Zone).Format(time.DateOnly))
}

// isInRange reports whether the date of event is from dates.From to dates.To, inclusive.
func (f *fixture) isInRange(event testEvent, dates v1alpha1.Range) bool {
	date := f.getEventDate(event)
	return dates.From <= date && date <= dates.To
}

// groupEventsByPerson returns the non-bot events of each person in spec's audience, in time order.
func (f *fixture) groupEventsByPerson(spec v1alpha1.InsightSpec) map[string][]testEvent {
	eventsByPerson := map[string][]testEvent{}
	for _, event := range f.events {
		if !event.isBot {
			person := cmp.Or(f.canonicalIDs[event.sender], event.sender)
			eventsByPerson[person] = append(eventsByPerson[person], event)
		}
	}
	for person, events := range eventsByPerson {
		slices.SortStableFunc(events, func(a, b testEvent) int { return a.timestamp.Compare(b.timestamp) })
		didX := slices.ContainsFunc(events, func(event testEvent) bool { return event.name == "x" })
		if spec.Audience == referenceAudience && !didX {
			delete(eventsByPerson, person)
		}
	}
	return eventsByPerson
}

// computeReferenceFunnel returns, for each step, a map from each person who reached it to their conversion time in
// milliseconds. If group is not nil, it evaluates that breakdown group.
func (f *fixture) computeReferenceFunnel(spec v1alpha1.InsightSpec, group *v1alpha1.BreakdownGroup) []map[string]int64 {
	timesByStep := make([]map[string]int64, len(spec.Funnel.Steps))
	for i := range timesByStep {
		timesByStep[i] = map[string]int64{}
	}
	for person, events := range f.groupEventsByPerson(spec) {
		search := funnelSearch{
			funnel: spec.Funnel,
			group:  group,
			events: slices.DeleteFunc(events, func(event testEvent) bool { return !f.isInRange(event, spec.Range) }),
			best:   map[int]referenceMatch{},
		}
		search.extendMatch(nil, nil)
		for step, match := range search.best {
			timesByStep[step][person] = match.elapsedMillis
		}
	}
	return timesByStep
}

// funnelSearch tries every assignment of one person's events to the steps of a funnel. In its methods, steps and
// eventIndexes describe a partial match: events[eventIndexes[i]] is the step steps[i].
type funnelSearch struct {
	funnel *v1alpha1.Funnel
	group  *v1alpha1.BreakdownGroup
	events []testEvent
	// best holds, for each step that is reached, the match that ends first, and then the shortest.
	best map[int]referenceMatch
}

// referenceMatch is a partial match that ends at events[endIndex].
type referenceMatch struct {
	endIndex      int
	elapsedMillis int64
}

// extendMatch records every valid extension of a partial match.
func (s funnelSearch) extendMatch(steps, eventIndexes []int) {
	firstCandidate := 0
	if len(eventIndexes) > 0 {
		firstCandidate = eventIndexes[len(eventIndexes)-1] + 1
	}
	for _, step := range s.listNextSteps(steps) {
		for i := firstCandidate; i < len(s.events); i++ {
			if !s.events[i].matchesSelection(s.funnel.Steps[step].Selection) {
				continue
			}
			// Clip makes append copy, so that the branches of the search share no memory.
			extendedSteps := append(slices.Clip(steps), step)
			extendedIndexes := append(slices.Clip(eventIndexes), i)
			if s.isValidExtension(extendedSteps, extendedIndexes) {
				s.recordMatch(extendedSteps, extendedIndexes)
				s.extendMatch(extendedSteps, extendedIndexes)
			}
		}
	}
}

// recordMatch updates s.best with a valid partial match.
func (s funnelSearch) recordMatch(steps, eventIndexes []int) {
	last := len(steps) - 1
	// In an AnyOrder funnel, the results are indexed by the number of steps done minus one, and not by step.
	resultIndex := steps[last]
	if s.funnel.Order == v1alpha1.AnyOrder {
		resultIndex = last
	}
	elapsed := s.events[eventIndexes[last]].timestamp.Sub(s.events[eventIndexes[0]].timestamp)
	match := referenceMatch{endIndex: eventIndexes[last], elapsedMillis: elapsed.Milliseconds()}
	best, exists := s.best[resultIndex]
	if !exists || match.endIndex < best.endIndex ||
		match.endIndex == best.endIndex && match.elapsedMillis < best.elapsedMillis {
		s.best[resultIndex] = match
	}
}

// listNextSteps returns the steps that can follow steps. Nothing follows an optional step: it is a side branch.
func (s funnelSearch) listNextSteps(steps []int) []int {
	var nextSteps []int
	if s.funnel.Order == v1alpha1.AnyOrder {
		for step := range s.funnel.Steps {
			if !slices.Contains(steps, step) {
				nextSteps = append(nextSteps, step)
			}
		}
		return nextSteps
	}
	lastStep := -1
	if len(steps) > 0 {
		lastStep = steps[len(steps)-1]
		if s.funnel.Steps[lastStep].Optional {
			return nil
		}
	}
	for step := lastStep + 1; step < len(s.funnel.Steps); step++ {
		nextSteps = append(nextSteps, step)
		if !s.funnel.Steps[step].Optional {
			break
		}
	}
	return nextSteps
}

// isValidExtension reports whether the last event of a partial match is allowed, given that the earlier ones are.
func (s funnelSearch) isValidExtension(steps, eventIndexes []int) bool {
	last := len(steps) - 1
	lastEvent := s.events[eventIndexes[last]]
	isAnyOrder := s.funnel.Order == v1alpha1.AnyOrder
	if (last == 0 || isAnyOrder) && !s.isInGroup(lastEvent) {
		return false
	}
	if last == 0 {
		return true
	}
	if s.funnel.Within != "" {
		// Generated durations are valid.
		within, _ := timespan.Parse(string(s.funnel.Within))
		if lastEvent.timestamp.Sub(s.events[eventIndexes[0]].timestamp) >= within.Duration() {
			return false
		}
	}
	// Check the events since the previous step or, in an AnyOrder funnel, since the first step.
	gapStart := eventIndexes[last-1] + 1
	if isAnyOrder {
		gapStart = eventIndexes[0] + 1
	}
	for _, event := range s.events[gapStart:eventIndexes[last]] {
		if s.preventsTransitionTo(event, steps[last]) {
			return false
		}
	}
	return s.satisfiesHoldConstant(steps, eventIndexes)
}

// isInGroup reports whether event is in the breakdown group s.group.
func (s funnelSearch) isInGroup(event testEvent) bool {
	values := event.getPropertyValues(s.funnel.Breakdown)
	switch {
	case s.group == nil:
		return true
	case s.group.Value != nil:
		return slices.Contains(values, *s.group.Value)
	}
	// The generated values are too few for there to be a group of other values.
	return s.group.Missing && values == nil
}

// preventsTransitionTo reports whether event, which occurred between two steps of a match, prevents the match from
// advancing to step. In a Strict funnel, every named event does. In other funnels, an event does if it matches an
// exclusion that applies to that transition.
func (s funnelSearch) preventsTransitionTo(event testEvent, step int) bool {
	if s.funnel.Order == v1alpha1.Strict {
		return event.name != ""
	}
	return slices.ContainsFunc(s.funnel.Exclude, func(exclusion v1alpha1.Exclusion) bool {
		// AfterStep and BeforeStep count from 1, and step from 0.
		applies := exclusion.AfterStep == 0 || int(exclusion.AfterStep) <= step && step < int(exclusion.BeforeStep)
		return applies && event.matchesSelection(exclusion.Selection)
	})
}

// satisfiesHoldConstant reports whether the events of a partial match have a value of their holdConstant property in
// common. It is true if the funnel has no holdConstant.
func (s funnelSearch) satisfiesHoldConstant(steps, eventIndexes []int) bool {
	// keys starts with all the generated values of properties.key and properties.n. Each step removes the values that
	// its event lacks.
	keys := []string{"0", "1", "2"}
	for i, step := range steps {
		holdConstant := cmp.Or(s.funnel.Steps[step].HoldConstant, s.funnel.HoldConstant)
		if holdConstant == "" {
			continue
		}
		values := s.events[eventIndexes[i]].getPropertyValues(holdConstant)
		keys = slices.DeleteFunc(keys, func(key string) bool { return !slices.Contains(values, key) })
	}
	return len(keys) > 0
}

// truncateDate returns the first day of the day, week or month that contains date.
func truncateDate(date v1alpha1.Date, interval v1alpha1.Interval) string {
	// Generated dates are valid.
	day, _ := time.Parse(time.DateOnly, string(date))
	// Go back one day at a time, to a Monday for a week or to the 1st for a month.
	for interval == v1alpha1.Week && day.Weekday() != time.Monday || interval == v1alpha1.Month && day.Day() != 1 {
		day = day.AddDate(0, 0, -1)
	}
	return day.Format(time.DateOnly)
}

// computeReferenceRetention returns the start of each cohort, and in people[cohort][period] the sorted ids of the
// cohort's people who returned period intervals later. Period 0 is the whole cohort.
func (f *fixture) computeReferenceRetention(spec v1alpha1.InsightSpec) (starts []string, people [][][]string) {
	retention := spec.Retention
	day, err := time.Parse(time.DateOnly, string(spec.Range.From))
	assert.NoError(f.t, err)
	for ; day.Format(time.DateOnly) <= string(spec.Range.To); day = day.AddDate(0, 0, 1) {
		starts = append(starts, truncateDate(v1alpha1.Date(day.Format(time.DateOnly)), retention.Interval))
	}
	starts = slices.Compact(starts)

	hasEventIn := func(events []testEvent, selection v1alpha1.Selection, intervalStart string) bool {
		return slices.ContainsFunc(events, func(event testEvent) bool {
			return event.matchesSelection(selection) && f.isInRange(event, spec.Range) &&
				truncateDate(f.getEventDate(event), retention.Interval) == intervalStart
		})
	}
	// The return event defaults to the start event.
	returnSelection := *cmp.Or(retention.Return, &retention.Start)
	eventsByPerson := f.groupEventsByPerson(spec)
	for i, start := range starts {
		cells := make([][]string, len(starts)-i)
		for _, person := range slices.Sorted(maps.Keys(eventsByPerson)) {
			events := eventsByPerson[person]
			startCandidates := events
			if retention.Cohort == v1alpha1.FirstTime {
				isStart := func(event testEvent) bool { return event.matchesSelection(retention.Start) }
				// Keep the events up to and including the person's first start event. If there is none, IndexFunc
				// returns -1 and the slice is empty.
				startCandidates = events[:slices.IndexFunc(events, isStart)+1]
			}
			if !hasEventIn(startCandidates, retention.Start, start) {
				continue
			}
			for period := range cells {
				if period == 0 || hasEventIn(events, returnSelection, starts[i+period]) {
					cells[period] = append(cells[period], person)
				}
			}
		}
		people = append(people, cells)
	}
	return starts, people
}
