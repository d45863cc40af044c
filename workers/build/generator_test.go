//go:build integration

package build

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/spec/configstore"
)

var seed = flag.Uint64("seed", 1, "seed of the randomized tests")

// generatedExpr is an expression about a person, with its reference implementation.
type generatedExpr[T any] struct {
	source   string
	evaluate func(person string) T
}

type (
	numberExpr    = generatedExpr[*decimal.Decimal]
	conditionExpr = generatedExpr[bool]
)

// generator creates random events, links and definitions, and computes each definition's expected result with the
// reference implementation.
type generator struct {
	*fixture
	random *rand.Rand
	// startTime is the fixture's time when the generator was created.
	startTime time.Time
	// events and links hold all that have been stored.
	events []referenceEvent
	links  []identity.Link

	definitions []*plan.Definition
	// numbers and conditions hold expressions that refer to the definitions so far, for later ones to use.
	numbers    []numberExpr
	conditions []conditionExpr
	// expectedValues is by tag name and then by person, and expectedMembers is by segment name.
	expectedValues  map[string]map[string]string
	expectedMembers map[string][]string
}

func newGenerator(f *fixture) *generator { return &generator{fixture: f, startTime: f.now} }

// newRandom returns a source that always gives the same sequence for one -seed and stream.
func newRandom(stream int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(stream))) }

// resetDefinitions discards the definitions. The same calls then generate the same ones again, with their expected
// results for the current events and time.
func (g *generator) resetDefinitions() {
	g.random = newRandom(0)
	g.config = configstore.Config{}
	g.definitions = nil
	g.numbers = nil
	g.conditions = nil
	g.expectedValues = map[string]map[string]string{}
	g.expectedMembers = map[string][]string{}
}

// chooseOne returns a random element of choices.
func chooseOne[T any](g *generator, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// generateID returns one of 80 typed ids, with the lower numbers more likely.
func (g *generator) generateID() string {
	return fmt.Sprint(chooseOne(g, "user:", "anonymous:"), g.random.IntN(1+g.random.IntN(40)))
}

// storeRandomEvents stores events that are dated in the last five days, so most arrive late. Each is a whole number of
// hours old, or a millisecond more, so many are on the boundary of a look-back window, and many have equal timestamps.
func (g *generator) storeRandomEvents(count int) {
	var rows []testEvent
	for range count {
		age := time.Duration(g.random.IntN(120))*time.Hour + chooseOne(g, 0, time.Millisecond)
		e := referenceEvent{testEvent: testEvent{
			sender:     g.generateID(),
			name:       chooseOne(g, "View", "View", "Order", "Order", ""),
			properties: chooseOne(g, `{}`, `{"n":null}`, `{"items":[]}`),
			timestamp:  g.now.Add(-age),
			trusted:    g.random.IntN(4) == 0,
			bot:        g.random.IntN(20) == 0,
			receivedAt: g.now.Add(time.Duration(len(g.events))),
		}}
		if g.random.IntN(5) > 0 {
			g.fillProperties(&e)
		}
		g.events = append(g.events, e)
		rows = append(rows, e.testEvent)
	}
	g.storeEvents(rows...)
}

// fillProperties gives e an amount, as a JSON number or string, and one or two items. A single item may be a scalar.
func (g *generator) fillProperties(e *referenceEvent) {
	e.amount = new(decimal.RequireFromString(chooseOne(g, "-1", "0", "0.1", "0.7", "1", "2", "5")))
	e.items = []string{chooseOne(g, `"a/b"`, `"é"`, `"007"`), chooseOne(g, `"é"`, `"q\"q"`)}
	e.items = e.items[:1+g.random.IntN(2)]
	itemsJSON := "[" + strings.Join(e.items, ",") + "]"
	if len(e.items) == 1 {
		itemsJSON = chooseOne(g, itemsJSON, e.items[0])
	}
	e.properties = fmt.Sprintf(chooseOne(g, `{"n":%s,"items":%s}`, `{"n":"%s","items":%s}`), e.amount, itemsJSON)
}

// storeRandomLinks stores up to count links. About a quarter of them split the ids of an earlier link.
func (g *generator) storeRandomLinks(count int) {
	earlierCount := len(g.links)
	for range count {
		link := identity.Link{
			Sender: g.generateID(),
			Other:  g.generateID(),
			Kind:   chooseOne(g, identity.LinkPublic, identity.LinkPublic, identity.LinkAlias),
		}
		if earlierCount > 0 && g.random.IntN(4) == 0 {
			link = chooseOne(g, g.links[:earlierCount]...)
			link.Kind = identity.LinkSplit
		}
		link.ReceivedAt = g.now.Add(time.Duration(len(g.links)))
		if link.Sender != link.Other {
			g.links = append(g.links, link)
		}
	}
	g.storeLinks(g.links[earlierCount:]...)
}

// generateView returns the events and the clock that a new definition sees: those of now or, one time in three, those
// at the end of a date near g.startTime.
func (g *generator) generateView() referenceView {
	if g.random.IntN(3) > 0 {
		return newReferenceView(g.events, g.links, g.now, "")
	}
	date := g.startTime.AddDate(0, 0, 1-g.random.IntN(5))
	year, month, day := date.Date()
	endOfDay := time.Date(year, month, day+1, 0, 0, 0, 0, g.now.Location())
	return newReferenceView(g.events, g.links, endOfDay, v1alpha1.Date(date.Format(time.DateOnly)))
}

// generateFilter returns a filter, with its look-back window and its condition as a spec has them. Those may be empty.
func (g *generator) generateFilter() (filter eventFilter, last, where string) {
	filter = eventFilter{name: chooseOne(g, "View", "Order"), amountAbove: chooseOne(g, 0, 0, 1)}
	switch g.random.IntN(3) {
	case 0:
		filter.lookbackDays = 1 + g.random.IntN(3)
		last = fmt.Sprint(filter.lookbackDays, "d")
	case 1:
		filter.lookbackHours = 1 + g.random.IntN(80)
		last = fmt.Sprint(filter.lookbackHours, "h")
	}
	if filter.amountAbove > 0 {
		where = fmt.Sprint("properties.n > ", filter.amountAbove)
	}
	return filter, last, where
}

var allFunctions = []v1alpha1.Function{
	v1alpha1.Count, v1alpha1.ActiveDays, v1alpha1.DaysSinceFirst, v1alpha1.DaysSinceLast,
	v1alpha1.Sum, v1alpha1.Min, v1alpha1.Max, v1alpha1.Average,
	v1alpha1.CountDistinct, v1alpha1.First, v1alpha1.Last, v1alpha1.MostFrequent,
}

// generateAggregate returns a random filter, and the spec of an aggregate over its events.
func (g *generator) generateAggregate(
	function v1alpha1.Function, of v1alpha1.Expression,
) (eventFilter, *v1alpha1.Aggregate) {
	filter, last, where := g.generateFilter()
	filter.name = chooseOne(g, filter.name, filter.name, "")
	return filter, &v1alpha1.Aggregate{
		Event:    filter.name,
		Last:     v1alpha1.Duration(last),
		Where:    v1alpha1.Expression(where),
		Function: function,
		Of:       of,
	}
}

// addAggregateTag adds a tag that applies function to the amounts of some events.
func (g *generator) addAggregateTag(name string, function v1alpha1.Function) {
	of := v1alpha1.Expression("properties.n")
	switch function {
	case v1alpha1.Count, v1alpha1.ActiveDays, v1alpha1.DaysSinceFirst, v1alpha1.DaysSinceLast:
		of = ""
	case v1alpha1.First, v1alpha1.Last:
		// These return the value as it was sent, so it must be converted to a number.
		of = "properties.n * 1"
	}
	view := g.generateView()
	filter, aggregate := g.generateAggregate(function, of)
	g.addNumericTag(name, view, v1alpha1.TagDefinitionSpec{Aggregate: aggregate}, func(person string) *decimal.Decimal {
		return view.aggregateEvents(function, view.selectEvents(person, filter))
	})
}

// addQuantilesTag adds a tag that scores people, in 2 to 5 buckets, by a random numeric expression.
func (g *generator) addQuantilesTag(name string) {
	view := g.generateView()
	bucketCount := 2 + g.random.IntN(4)
	order := chooseOne(g, "", "Descending")
	of := g.generateNumber(view)
	scores := view.computeQuantiles(of.evaluate, bucketCount, order != "")
	spec := v1alpha1.TagDefinitionSpec{
		Quantiles: &v1alpha1.Quantiles{Of: v1alpha1.Expression(of.source), Buckets: int32(bucketCount), Order: order},
	}
	g.addNumericTag(name, view, spec, func(person string) *decimal.Decimal { return scores[person] })
}

// addNumericTag adds a tag whose expected value for each person in view is that of getValue. It sets spec.AsOf from
// view, and adds the tag to g.numbers for later definitions to use.
func (g *generator) addNumericTag(
	name string, view referenceView, spec v1alpha1.TagDefinitionSpec, getValue func(person string) *decimal.Decimal,
) {
	expected := map[string]string{}
	for person := range view.eventsByPerson {
		if value := getValue(person); value != nil {
			expected[person] = value.String()
		}
	}
	g.numbers = append(g.numbers, numberExpr{source: "tag('" + name + "')", evaluate: getValue})
	spec.AsOf = view.asOf
	g.addTag(name, spec, expected)
}

// addTopItemsTag adds a tag whose value is a list of each person's two most frequent items.
func (g *generator) addTopItemsTag(name string) {
	view := g.generateView()
	filter, aggregate := g.generateAggregate(v1alpha1.MostFrequent, "properties.items")
	aggregate.Top = 2
	expected := map[string]string{}
	for person := range view.eventsByPerson {
		var items []string
		for _, e := range view.selectEvents(person, filter) {
			items = append(items, e.items...)
		}
		items = sortByFrequency(items)
		if len(items) > 0 {
			expected[person] = "[" + strings.Join(items[:min(2, len(items))], ",") + "]"
		}
	}
	g.addCondition("'é' in tag('"+name+"')", func(person string) bool { return strings.Contains(expected[person], "é") })
	g.addTag(name, v1alpha1.TagDefinitionSpec{AsOf: view.asOf, Aggregate: aggregate}, expected)
}

// addGroupsTag adds a tag with three groups, each with a random value and condition. A person gets the value of the
// first group whose condition they meet.
func (g *generator) addGroupsTag(name string) {
	view := g.generateView()
	spec := v1alpha1.TagDefinitionSpec{AsOf: view.asOf}
	expected := map[string]string{}
	for range 3 {
		value := chooseOne(g, "high", "mid", "low")
		when := g.generateCondition(view, 1)
		spec.Groups = append(spec.Groups, v1alpha1.Group{Value: value, When: v1alpha1.Expression(when.source)})
		for person := range view.eventsByPerson {
			if expected[person] == "" && when.evaluate(person) {
				expected[person] = strconv.Quote(value)
			}
		}
	}
	g.addCondition("tag('"+name+"') != 'mid'", func(person string) bool { return expected[person] != `"mid"` })
	g.addTag(name, spec, expected)
}

// addTag defines a tag, and records expected, the JSON of each person's value. It also adds the condition
// has(tag(name)) to g.conditions.
func (g *generator) addTag(name string, spec v1alpha1.TagDefinitionSpec, expected map[string]string) {
	g.definitions = append(g.definitions, g.defineTag(name, spec))
	g.expectedValues[name] = expected
	g.addCondition("has(tag('"+name+"'))", func(person string) bool { return expected[person] != "" })
}

// addSegment adds a segment with a random condition, and records its expected members. It also adds the condition
// segment(name) to g.conditions.
func (g *generator) addSegment(name string) {
	view := g.generateView()
	match := g.generateCondition(view, 3)
	everyone := slices.Sorted(maps.Keys(view.eventsByPerson))
	expected := slices.DeleteFunc(everyone, func(person string) bool { return !match.evaluate(person) })
	g.definitions = append(g.definitions, g.defineSegmentAsOf(name, match.source, view.asOf))
	g.expectedMembers[name] = expected
	g.addCondition("segment('"+name+"')", func(person string) bool { return slices.Contains(expected, person) })
}

// addCondition adds an expression to g.conditions, for later definitions to use. evaluate is its reference
// implementation.
func (g *generator) addCondition(source string, evaluate func(person string) bool) {
	g.conditions = append(g.conditions, conditionExpr{source: source, evaluate: evaluate})
}

// generateCondition returns a tree of !, && and || that is at most maxDepth deep.
func (g *generator) generateCondition(view referenceView, maxDepth int) conditionExpr {
	if maxDepth == 0 || g.random.IntN(5) == 0 {
		return g.generateLeafCondition(view)
	}
	a := g.generateCondition(view, maxDepth-1)
	b := g.generateCondition(view, maxDepth-1)
	return chooseOne(g,
		conditionExpr{
			source:   "!(" + a.source + ")",
			evaluate: func(person string) bool { return !a.evaluate(person) },
		},
		conditionExpr{
			source:   "(" + a.source + " && " + b.source + ")",
			evaluate: func(person string) bool { return a.evaluate(person) && b.evaluate(person) },
		},
		conditionExpr{
			source:   "(" + a.source + " || " + b.source + ")",
			evaluate: func(person string) bool { return a.evaluate(person) || b.evaluate(person) },
		})
}

// generateLeafCondition returns a condition about an earlier definition, or a comparison of numbers.
func (g *generator) generateLeafCondition(view referenceView) conditionExpr {
	if g.random.IntN(3) == 0 {
		return chooseOne(g, g.conditions...)
	}
	constant := decimal.NewFromInt(g.random.Int64N(4))
	literal := numberExpr{source: constant.String(), evaluate: func(string) *decimal.Decimal { return &constant }}
	left := g.generateNumber(view)
	operator := chooseOne(g, "==", "!=", "<", ">=")
	right := chooseOne(g, g.generateNumber(view), literal)
	return conditionExpr{
		source: left.source + " " + operator + " " + right.source,
		evaluate: func(person string) bool {
			return compareNumbers(left.evaluate(person), operator, right.evaluate(person))
		},
	}
}

// generateNumber returns an event count, an earlier numeric tag, or a trait.
func (g *generator) generateNumber(view referenceView) numberExpr {
	filter, last, where := g.generateFilter()
	arguments := []string{strconv.Quote(filter.name)}
	switch {
	case last == "":
		// count takes a condition only after a look-back window.
		filter.amountAbove = 0
	case where == "":
		arguments = append(arguments, strconv.Quote(last))
	default:
		arguments = append(arguments, strconv.Quote(last), where)
	}
	count := numberExpr{
		source:   "count(" + strings.Join(arguments, ", ") + ")",
		evaluate: func(person string) *decimal.Decimal { return toDecimal(len(view.selectEvents(person, filter))) },
	}
	trait := numberExpr{source: "(traits.n + 0)", evaluate: view.getTrait}
	return chooseOne(g, count, chooseOne(g, g.numbers...), chooseOne(g, g.numbers...), trait)
}
