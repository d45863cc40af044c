// Package insight executes the query of an Insight: a trend, a funnel, a retention table or a path analysis. It can
// also list the people counted in any cell of the result. The build Job calls it for the status of applied Insights,
// and the api worker for ad-hoc queries.
//
// ClickHouse computes counts and sums. Retention intersects one bitmap of people per interval. Whatever depends on the
// order of a person's events is computed in Go, on event sequences that ClickHouse returns one partition of the people
// at a time (see scan.go).
//
// People are identified by their dense ids (see package dictionary), which SQL has in the column number.
package insight

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// These errors are caused by the request. They are wrapped in messages for the user.
var (
	// ErrTooLarge means that the result would exceed a size limit.
	ErrTooLarge = errors.New("the answer would be too large")
	// ErrNoSuchCell means that a wire.InsightCell identifies no cell of the result. Its text is the first element of
	// the invalid field's path, as in "cell.time".
	ErrNoSuchCell = errors.New("cell")
)

// PrivacyPolicy keeps a result from revealing facts about a small group of people. The zero value hides nothing.
type PrivacyPolicy struct {
	// MinGroupSize is the number of people who must share a breakdown value or a path, or reach a funnel step, for the
	// result to show that value, path or conversion time. A sum or an average also needs that many people.
	MinGroupSize int
	// RoundCounts rounds each count down to a multiple of ten. Rates are still those of the exact counts.
	RoundCounts bool
	// HideRevealingRates, with RoundCounts, omits each rate from which subtraction would give a count under ten.
	HideRevealingRates bool
}

// queryExecution holds the state of one call of Execute or FindPeople.
type queryExecution struct {
	*plan.InsightQuery
	*predicate.View
	// from is the inclusive start of the query's range, and until is its exclusive end.
	from, until  time.Time
	minGroupSize int
	// peopleFilter, if not nil, holds the only people whose events count.
	peopleFilter bitmap.Set
	// isTotalHidden is true if a trend's total is a sum or an average that hideRareValues has hidden.
	isTotalHidden bool
	// breakdownValues are the values of the breakdown expression that have a group of their own.
	breakdownValues []string
	// cell is set only by FindPeople, and names one count of the result. The execution then collects the people of that
	// cell in cellPeople.
	cell       *wire.InsightCell
	cellPeople bitmap.Set
}

// Execute runs query on the events and builds of view, and applies policy to the result.
func Execute(
	ctx context.Context, view *predicate.View, query *plan.InsightQuery, policy PrivacyPolicy,
) (wire.InsightResult, error) {
	execution := &queryExecution{InsightQuery: query, View: view, minGroupSize: policy.MinGroupSize}
	result, trendTotal, err := execution.computeResult(ctx)
	if err != nil {
		return wire.InsightResult{}, err
	}
	// A trend of sums or averages has no counts to round.
	result.Rounded = policy.RoundCounts && (query.Trend == nil || query.Trend.Of == nil)
	if query.Funnel != nil {
		result.ConversionStep = query.Funnel.ConversionIndex() + 1
	}
	result.Percentages = computePercentages(query, result)
	if policy.HideRevealingRates {
		hideRevealingRates(query, &result)
	}
	result.Headline = formatHeadline(query, result, trendTotal)
	if execution.isTotalHidden {
		result.Headline = "too few people to show"
	}
	if result.Rounded {
		roundDownCounts(&result)
	}
	return result, nil
}

// FindPeople returns the dense ids of the people who are counted in cell of query's result.
func FindPeople(
	ctx context.Context, view *predicate.View, query *plan.InsightQuery, cell wire.InsightCell,
) (bitmap.Set, error) {
	execution := &queryExecution{InsightQuery: query, View: view, cell: &cell, cellPeople: bitmap.Set{}}
	_, _, err := execution.computeResult(ctx)
	return execution.cellPeople, err
}

// computeResult returns the result without its headline. For a trend, trendTotal is the measure over all groups. It
// sets e.from, e.until and, if the query has an audience, e.peopleFilter. If e.cell is set, it fills e.cellPeople, and
// the caller must ignore the result. An audience is the condition that selects the people whom a query includes.
func (e *queryExecution) computeResult(
	ctx context.Context,
) (result wire.InsightResult, trendTotal *json.Number, err error) {
	e.from, e.until = e.Range.Bounds(e.Now, e.Zone)
	if e.Audience != nil {
		e.peopleFilter, err = e.loadAudience(ctx)
		if err != nil {
			return result, nil, fmt.Errorf("evaluating the audience: %w", err)
		}
	}
	switch {
	case e.Trend != nil:
		result.Series, trendTotal, err = e.computeTrend(ctx)
	case e.Funnel != nil:
		result.Steps, result.Groups, err = e.computeFunnel(ctx)
	case e.Retention != nil:
		result.Cohorts, err = e.computeRetention(ctx)
	default:
		result.Paths, err = e.computePaths(ctx)
	}
	result.From = e.from
	result.Until = e.until
	result.StoredUntil = e.Aggregates.Snapshot.StoredWatermark.UTC()
	return result, trendTotal, err
}

// loadAudience returns the people who satisfy e.Audience. An empty result is not nil, since nil would mean no filter.
func (e *queryExecution) loadAudience(ctx context.Context) (bitmap.Set, error) {
	everyone, err := e.LoadEveryone(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	people, err := e.FilterPeople(ctx, everyone, e.Audience, time.Time{})
	if err != nil {
		return nil, err
	}
	return people.Or(bitmap.Set{}), nil
}

// newCellError returns an error that wraps ErrNoSuchCell. format must start with a field name of wire.InsightCell.
func newCellError(format string, args ...any) error {
	return fmt.Errorf("%w.%s", ErrNoSuchCell, fmt.Sprintf(format, args...))
}
