//go:build integration

package build

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/identity"
)

// This file is the reference implementation: a direct evaluation of tags and segments in memory, with which the
// randomized tests compare builds and live values. A nil *decimal.Decimal is a missing value. A live tag or segment is
// one that is updated between builds.

// referenceEvent is an event with its properties parsed.
type referenceEvent struct {
	testEvent
	// amount is the property n, or nil if that is not a number.
	amount *decimal.Decimal
	// items holds the JSON of each item of the property items.
	items []string
}

// referenceView is the input from which the reference implementation computes one tag or segment.
type referenceView struct {
	// asOf is the definition's spec.asOf, and now is its clock.
	asOf v1alpha1.Date
	now  time.Time
	// eventsByPerson holds the visible events by canonical id, in order of time.
	eventsByPerson map[string][]referenceEvent
}

// newReferenceView groups events by person under links. It leaves out the events of bots and, if asOf is set, those at
// or after now.
func newReferenceView(events []referenceEvent, links []identity.Link, now time.Time, asOf v1alpha1.Date) referenceView {
	view := referenceView{asOf: asOf, now: now, eventsByPerson: map[string][]referenceEvent{}}
	getCanonicalID := newCanonicalIDLookup(links)
	compareTimes := func(a, b referenceEvent) int {
		return cmp.Or(a.timestamp.Compare(b.timestamp), a.receivedAt.Compare(b.receivedAt))
	}
	for _, e := range slices.SortedFunc(slices.Values(events), compareTimes) {
		if !e.bot && (asOf == "" || e.timestamp.Before(now)) {
			person := getCanonicalID(e.sender)
			view.eventsByPerson[person] = append(view.eventsByPerson[person], e)
		}
	}
	return view
}

// newCanonicalIDLookup returns a function that maps a typed id to its canonical id under links.
func newCanonicalIDLookup(links []identity.Link) func(typedID string) string {
	people := identity.ResolveLinks(slices.Clone(links)).People
	return func(typedID string) string {
		if person := people[typedID]; person != nil {
			return person.CanonicalID
		}
		return typedID
	}
}

// eventFilter is a condition on an event's name, age and amount. A zero field matches all activity.
type eventFilter struct {
	name string
	// lookbackDays or lookbackHours is the look-back window.
	lookbackDays, lookbackHours int
	// amountAbove is an exclusive lower bound on the amount.
	amountAbove int
}

// selectEvents returns the events of person that match filter.
func (v referenceView) selectEvents(person string, filter eventFilter) []referenceEvent {
	var windowStart time.Time
	if filter.lookbackDays > 0 {
		year, month, day := v.now.Date()
		windowStart = time.Date(year, month, day-filter.lookbackDays, 0, 0, 0, 0, v.now.Location())
	} else if filter.lookbackHours > 0 {
		windowStart = v.now.Add(-time.Duration(filter.lookbackHours) * time.Hour)
	}
	var selected []referenceEvent
	for _, e := range v.eventsByPerson[person] {
		// An empty filter.name means activity, which an identify call is not.
		matchesName := e.name != "" && (filter.name == "" || e.name == filter.name)
		matchesAmount := filter.amountAbove == 0 || e.amount != nil && e.amount.GreaterThan(*toDecimal(filter.amountAbove))
		if matchesName && matchesAmount && !e.timestamp.Before(windowStart) {
			selected = append(selected, e)
		}
	}
	return selected
}

func toDecimal(n int) *decimal.Decimal { return new(decimal.NewFromInt(int64(n))) }

// toDayNumber returns the date of t in the view's zone, in days since 1970-01-01.
func (v referenceView) toDayNumber(t time.Time) int {
	year, month, day := t.In(v.now.Location()).Date()
	return int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / 86400)
}

// aggregateEvents applies function to events, or to their amounts if it takes a value. It returns nil if there is
// nothing to aggregate, and rounds an average to 9 decimal places.
func (v referenceView) aggregateEvents(function v1alpha1.Function, events []referenceEvent) *decimal.Decimal {
	if len(events) == 0 {
		return nil
	}
	var amounts []decimal.Decimal
	var amountStrings []string
	activeDays := map[int]bool{}
	for _, e := range events {
		activeDays[v.toDayNumber(e.timestamp)] = true
		if e.amount != nil {
			amounts = append(amounts, *e.amount)
			amountStrings = append(amountStrings, e.amount.String())
		}
	}
	switch function {
	case v1alpha1.Count:
		return toDecimal(len(events))
	case v1alpha1.CountDistinct:
		return toDecimal(len(sortByFrequency(amountStrings)))
	case v1alpha1.ActiveDays:
		return toDecimal(len(activeDays))
	case v1alpha1.DaysSinceFirst:
		return toDecimal(v.toDayNumber(v.now) - v.toDayNumber(events[0].timestamp))
	case v1alpha1.DaysSinceLast:
		return toDecimal(v.toDayNumber(v.now) - v.toDayNumber(events[len(events)-1].timestamp))
	}
	if len(amounts) == 0 {
		return nil
	}
	sum := decimal.Sum(decimal.Zero, amounts...)
	results := map[v1alpha1.Function]decimal.Decimal{
		v1alpha1.Sum:          sum,
		v1alpha1.Average:      sum.DivRound(*toDecimal(len(amounts)), 9),
		v1alpha1.Min:          decimal.Min(amounts[0], amounts...),
		v1alpha1.Max:          decimal.Max(amounts[0], amounts...),
		v1alpha1.First:        amounts[0],
		v1alpha1.Last:         amounts[len(amounts)-1],
		v1alpha1.MostFrequent: decimal.RequireFromString(sortByFrequency(amountStrings)[0]),
	}
	return new(results[function])
}

// sortByFrequency returns the distinct values, with the most frequent first, and ties in byte order.
func sortByFrequency(values []string) []string {
	counts := map[string]int{}
	for _, value := range values {
		counts[value]++
	}
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b))
	})
}

// getTrait returns the value of person's trait with the key "n": the newest from a trusted source, or else the newest.
// A null removes it.
func (v referenceView) getTrait(person string) *decimal.Decimal {
	var value *decimal.Decimal
	isTrusted := false
	for _, e := range v.eventsByPerson[person] {
		setsTrait := e.name == "" && strings.Contains(e.properties, `"n"`)
		if setsTrait && (e.trusted || !isTrusted) {
			value = e.amount
			isTrusted = e.trusted
		}
	}
	return value
}

// computeQuantiles ranks the people for whom getNumber is not nil, and returns the quantile of each, from 1 to
// bucketCount. Quantile 1 has the smallest numbers or, if descending is set, the largest. Equal numbers share one.
func (v referenceView) computeQuantiles(
	getNumber func(person string) *decimal.Decimal, bucketCount int, descending bool,
) map[string]*decimal.Decimal {
	numbers := map[string]*decimal.Decimal{}
	for person := range v.eventsByPerson {
		if number := getNumber(person); number != nil {
			numbers[person] = number
		}
	}
	scores := map[string]*decimal.Decimal{}
	for person, number := range numbers {
		precedingCount := 0
		for _, other := range numbers {
			// other precedes number if it is smaller in ascending order, or larger in descending order.
			if !other.Equal(*number) && other.LessThan(*number) != descending {
				precedingCount++
			}
		}
		scores[person] = toDecimal(precedingCount*bucketCount/len(numbers) + 1)
	}
	return scores
}

// compareNumbers evaluates "a operator b", where operator is ==, !=, < or >=. If a or b is missing, only != is true.
func compareNumbers(a *decimal.Decimal, operator string, b *decimal.Decimal) bool {
	if a == nil || b == nil {
		return operator == "!="
	}
	order := a.Cmp(*b)
	return map[string]bool{"==": order == 0, "!=": order != 0, "<": order < 0, ">=": order >= 0}[operator]
}
