//go:build integration

package insight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// personEvent is an event with the canonical id of its person.
type personEvent struct {
	testEvent
	person string
}

// checkRandomTrend compares each series of a random trend, and the people of one series, with the reference. The
// breakdown has more values than get a series of their own.
func (f *fixture) checkRandomTrend(g generator) {
	spec := g.generateBaseSpec()
	spec.Trend = &v1alpha1.Trend{
		Selection: g.generateSelection(),
		Measure:   chooseOne(g, v1alpha1.MeasureEvents, v1alpha1.MeasurePeople, v1alpha1.MeasureSum),
		Breakdown: "properties.brand",
	}
	if spec.Trend.Measure == v1alpha1.MeasureSum {
		spec.Trend.Of = "properties.n"
	}
	description := f.formatSpec(spec)
	names, eventsByName := f.computeReferenceGroups(spec)

	var actualNames []string
	for _, series := range f.executeSpec(spec).Series {
		name := formatGroupName(series.BreakdownGroup)
		actualNames = append(actualNames, name)
		events := eventsByName[name]
		f.assertEqual(description+name, formatNumber(series.Total), fmt.Sprint(measureEvents(spec.Trend.Measure, events)))
		for _, point := range series.Points {
			dayEvents := slices.DeleteFunc(slices.Clone(events), func(event personEvent) bool {
				return string(f.getEventDate(event.testEvent)) != point.Time
			})
			f.assertEqual(description+name+" on "+point.Time,
				formatNumber(point.Value), fmt.Sprint(measureEvents(spec.Trend.Measure, dayEvents)))
		}
	}
	f.assertEqual(description, actualNames, names)

	otherCell := wire.InsightCell{Group: v1alpha1.BreakdownGroup{Other: true}}
	f.assertEqual(description, f.findCellPeople(spec, otherCell), listPeople(eventsByName["other"]))
}

// computeReferenceGroups returns the names of the groups of spec's trend that have events, in the order of the result,
// and the events of each. formatGroupName gives the names.
func (f *fixture) computeReferenceGroups(spec v1alpha1.InsightSpec) ([]string, map[string][]personEvent) {
	var events []personEvent
	for person, personEvents := range f.groupEventsByPerson(spec) {
		for _, event := range personEvents {
			if f.isInRange(event, spec.Range) && event.matchesSelection(spec.Trend.Selection) {
				events = append(events, personEvent{testEvent: event, person: person})
			}
		}
	}
	eventsByName := map[string][]personEvent{}
	for _, event := range events {
		for _, value := range slices.Compact(slices.Sorted(slices.Values(event.getPropertyValues(spec.Trend.Breakdown)))) {
			eventsByName[value] = append(eventsByName[value], event)
		}
	}
	names := slices.SortedFunc(maps.Keys(eventsByName), func(a, b string) int {
		measure := spec.Trend.Measure
		return cmp.Or(measureEvents(measure, eventsByName[b])-measureEvents(measure, eventsByName[a]), cmp.Compare(a, b))
	})
	topValues := slices.Clip(names[:min(len(names), maxBreakdownValues)])

	isUnlisted := func(value string) bool { return !slices.Contains(topValues, value) }
	for _, event := range events {
		values := event.getPropertyValues(spec.Trend.Breakdown)
		if len(values) == 0 {
			eventsByName["missing"] = append(eventsByName["missing"], event)
		} else if slices.ContainsFunc(values, isUnlisted) {
			eventsByName["other"] = append(eventsByName["other"], event)
		}
	}
	isEmpty := func(name string) bool { return len(eventsByName[name]) == 0 }
	return slices.DeleteFunc(append(topValues, "missing", "other"), isEmpty), eventsByName
}

// formatGroupName returns the value of group, "missing" or "other".
func formatGroupName(group v1alpha1.BreakdownGroup) string {
	switch {
	case group.Missing:
		return "missing"
	case group.Other:
		return "other"
	default:
		return *group.Value
	}
}

// measureEvents returns the number of events, the number of their people, or the sum of their property n.
func measureEvents(measure v1alpha1.Measure, events []personEvent) int {
	switch measure {
	case v1alpha1.MeasureEvents:
		return len(events)
	case v1alpha1.MeasurePeople:
		return len(listPeople(events))
	}
	sum := 0
	for _, event := range events {
		// The generated property is an integer.
		n, _ := strconv.Atoi(event.getPropertyValues("n")[0])
		sum += n
	}
	return sum
}

// listPeople returns the distinct people of events, sorted.
func listPeople(events []personEvent) []string {
	var people []string
	for _, event := range events {
		people = append(people, event.person)
	}
	slices.Sort(people)
	return slices.Compact(people)
}
