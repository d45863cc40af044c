// Package aggregate computes per-person aggregates of events incrementally. It serves aggregate tags, trait tags, and
// the functions did and count and the variable traits in expressions. Most of its functions return SQL for the caller
// to embed in a statement.
//
// An aggregate state is what must be kept of a set of events in order to compute an aggregate: a count, a sum, a set
// of keys, or the value with the highest rank. A partial aggregate is the state of one sender's events in one range of
// commit timestamps. Partial aggregates can be merged, so each build stores only those of the events that were stored
// since the previous build, whatever their dates. They are stored by the sender's dense id, and merged by person only
// when they are read, so a login or a split requires no event to be read again.
//
// A sender is the user id or the anonymous id that an event was sent under, and a person is a set of linked ids. A
// dense id, the column number, is the integer that stands for an id in bitmaps.
package aggregate

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// stateKind says what an aggregate state keeps of its events.
type stateKind int

// The value of a stateKind is hashed into the key under which the state is stored, so add new ones at the end.
const (
	// stateCount keeps the number of events.
	stateCount stateKind = iota
	// stateSum keeps the sum of a number, and the count.
	stateSum
	// stateKeys keeps a count for each distinct value.
	stateKeys
	// stateDays keeps a count for each day that has an event.
	stateDays
	// stateMin and stateMax keep the extreme of a number or, if the aggregate has no `of`, of the event's day.
	stateMin
	stateMax
	// stateFirst and stateLast keep the value in the earliest and in the latest event.
	stateFirst
	stateLast
	// stateTrait keeps the value of a trait that has the highest precedence.
	stateTrait
)

// functionTrait is the function that reads a trait. No spec can name it.
const functionTrait v1alpha1.Function = "Trait"

// stateKinds maps each aggregate function to the kind of state from which it is computed.
var stateKinds = map[v1alpha1.Function]stateKind{
	v1alpha1.Count:          stateCount,
	v1alpha1.Sum:            stateSum,
	v1alpha1.Average:        stateSum,
	v1alpha1.CountDistinct:  stateKeys,
	v1alpha1.MostFrequent:   stateKeys,
	v1alpha1.ActiveDays:     stateDays,
	v1alpha1.Min:            stateMin,
	v1alpha1.DaysSinceFirst: stateMin,
	v1alpha1.Max:            stateMax,
	v1alpha1.DaysSinceLast:  stateMax,
	v1alpha1.First:          stateFirst,
	v1alpha1.Last:           stateLast,
	functionTrait:           stateTrait,
}

// allDays is the first day of a look-back window that has no start, or whose start is not counted in days.
const allDays = math.MinInt32

// stateSpec defines an aggregate state: which events it covers, and what it keeps of them.
type stateSpec struct {
	kind stateKind
	// eventName and where select the events. Either may be empty.
	eventName string
	where     *expr.Node
	// activityOnly limits the events to those whose column activity is true.
	activityOnly bool
	// of is the value to take from each event, or nil.
	of *expr.Node
	// from (inclusive) and until (exclusive) are fixed bounds on the events' timestamps, or zero.
	from, until time.Time
	// isDaily keeps a separate state for each day, so that a look-back window can advance. Aggregates that differ only
	// in the length of their windows then share one state.
	isDaily bool
	// isOptOut makes a stateTrait rank the value true as if a trusted source had set it.
	isOptOut bool
	// key is a hash of the other fields. It is stored in the column measure.
	key uint64
}

// computeKey returns the value for s.key. The format must not change, since the key is stored.
func (s stateSpec) computeKey() uint64 {
	description := fmt.Sprintf("%d %q %q %q %d %d %t",
		s.kind, s.eventName, formatNode(s.where), formatNode(s.of), s.from.UnixMilli(), s.until.UnixMilli(), s.isDaily)
	if s.isOptOut {
		description += " opt-out"
	}
	// The other fields determine activityOnly, except for a count: NewEveryoneQuery counts events of every type.
	if s.activityOnly && s.kind == stateCount {
		description += " activity"
	}
	return xxh3.HashString(description)
}

// formatNode returns the source code of the expression node, or the empty string if node is nil.
func formatNode(node *expr.Node) string {
	if node == nil {
		return ""
	}
	return node.String()
}

// listEventNames returns the event names to which the state is restricted, as they are stored in the table events. It
// returns nil if it finds no such restriction.
func (s stateSpec) listEventNames() []string {
	if s.eventName != "" {
		return []string{s.eventName}
	}
	// For a name that an EventDefinition defines, package plan puts the test of the stored names first.
	if s.where != nil && s.where.Op == expr.OpAnd {
		return plan.ExtractEventNames(s.where.Args[0])
	}
	return nil
}

// Query is an aggregate to evaluate at one time: a state, and how to compute a value from it. A Clock creates it.
type Query struct {
	stateSpec
	Function v1alpha1.Function
	// firstDay is the first day to read of a daily state, or allDays. today is the clock's day. Both count days since
	// 1970-01-01 in the Project's time zone.
	firstDay, today int32
	// top is plan.Aggregate.Top.
	top int32
	// lookback is the look-back window if it advances with the clock, and otherwise zero.
	lookback timespan.Span
}

// GroupByState divides queries into the groups that share a state, in a fixed order.
func GroupByState(queries []Query) [][]Query {
	queriesByKey := map[uint64][]Query{}
	for _, query := range queries {
		queriesByKey[query.key] = append(queriesByKey[query.key], query)
	}
	var groups [][]Query
	for _, key := range slices.Sorted(maps.Keys(queriesByKey)) {
		groups = append(groups, queriesByKey[key])
	}
	return groups
}

// countsDaysSince reports whether the query's value is a number of days before today.
func (query Query) countsDaysSince() bool {
	return query.Function == v1alpha1.DaysSinceFirst || query.Function == v1alpha1.DaysSinceLast
}

// Clock is the time at which queries are evaluated.
type Clock struct {
	Zone *time.Location
	Now  time.Time
	// AsOf, unless it is zero, replaces Now, and hides the events whose timestamps are at or after it.
	AsOf time.Time
}

// toDayNumber returns the date of t in c.Zone, in days since 1970-01-01.
func (c Clock) toDayNumber(t time.Time) int32 {
	const secondsPerDay = 24 * 60 * 60
	year, month, day := t.In(c.Zone).Date()
	return int32(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// NewAggregateQuery returns the query that evaluates aggregate.
func (c Clock) NewAggregateQuery(aggregate *plan.Aggregate) Query {
	now := cmp.Or(c.AsOf, c.Now)
	query := Query{
		stateSpec: stateSpec{
			kind:         stateKinds[aggregate.Function],
			eventName:    aggregate.Event,
			where:        aggregate.Where,
			activityOnly: aggregate.ActivityOnly,
			of:           aggregate.Of,
			until:        c.AsOf,
		},
		Function: aggregate.Function,
		firstDay: allDays,
		today:    c.toDayNumber(now),
		top:      aggregate.Top,
	}
	if c.AsOf.IsZero() {
		query.lookback = aggregate.Last
	}
	windowStart := aggregate.Last.LookbackStart(now, c.Zone)
	if aggregate.Last.InDays() && c.AsOf.IsZero() {
		query.isDaily = true
		query.firstDay = c.toDayNumber(windowStart)
	} else {
		query.from = windowStart
	}
	query.key = query.computeKey()
	return query
}

// NewEveryoneQuery returns a query that has a value for every person: the count of all their events.
func (c Clock) NewEveryoneQuery() Query {
	return c.NewAggregateQuery(&plan.Aggregate{Function: v1alpha1.Count})
}

// NewTagQuery returns the query for a trait tag or an aggregate tag. It returns false for any other definition.
func (c Clock) NewTagQuery(definition *plan.Definition) (Query, bool) {
	switch {
	case definition.Aggregate != nil:
		return c.NewAggregateQuery(definition.Aggregate), true
	case definition.Trait != "":
		input := expr.Input{Kind: expr.InputTrait, Name: definition.Trait, IsOptOut: definition.IsOptOutTrait}
		return c.NewInputQuery(input)
	}
	return Query{}, false
}

// NewInputQuery returns the query for an expression's event count or trait. It returns false for a tag or a segment,
// which is read from its build instead.
func (c Clock) NewInputQuery(input expr.Input) (Query, bool) {
	switch input.Kind {
	case expr.InputCount:
		count := &plan.Aggregate{Function: v1alpha1.Count, Event: input.Name, Where: input.Where, Last: input.Last}
		return c.NewAggregateQuery(count), true
	case expr.InputTrait:
		traits := &expr.Node{Op: expr.OpVariable, Type: expr.TypeDynamic, Value: "traits"}
		field := &expr.Node{Op: expr.OpField, Type: expr.TypeDynamic, Value: input.Name, Args: []*expr.Node{traits}}
		query := c.NewAggregateQuery(&plan.Aggregate{Function: functionTrait, Of: field})
		query.isOptOut = input.IsOptOut
		query.key = query.computeKey()
		return query, true
	}
	return Query{}, false
}
