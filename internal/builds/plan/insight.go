package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configstore"
)

const (
	// maxTrendIntervals allows more than a year of hours.
	maxTrendIntervals = 10_000
	// maxRetentionIntervals allows more than a year of days. A retention table grows with the square of the count.
	maxRetentionIntervals = 400

	defaultPathSteps  = 3
	defaultPathWithin = "30m"
)

// InsightQuery is the compiled spec of an Insight.
type InsightQuery struct {
	Range Range
	// Audience is the condition for the people to include, or nil for everyone.
	Audience *expr.Node
	// PersonBreakdown and EventBreakdown give the value to group the result by. At most one of them is set.
	PersonBreakdown, EventBreakdown *expr.Node
	// Interval is the time bucket of a Trend or a Retention.
	Interval v1alpha1.Interval

	// Exactly one of these is set.
	Trend     *Trend
	Funnel    *Funnel
	Retention *Retention
	Paths     *Paths
}

// MaxIntervals returns the greatest number of intervals that the query's range may hold.
func (q *InsightQuery) MaxIntervals() int {
	if q.Retention != nil {
		return maxRetentionIntervals
	}
	return maxTrendIntervals
}

// ReadsEventFields reports whether the insight d has any expression about an event, as opposed to a person.
func (d *Definition) ReadsEventFields() bool {
	// d.expressions holds the expressions of both sorts, so any beyond those about a person are about an event.
	return len(d.expressions) > len(d.listPersonExpressions())
}

// Trend is an insight that computes Measure over the selected events in each interval.
type Trend struct {
	*Selection
	Measure v1alpha1.Measure
	// Of is the number in each event that a Sum or an Average takes, or nil.
	Of *expr.Node
}

// Retention is an insight that groups people into cohorts by the interval of their Start event, and counts those who
// have a Return event in each later interval.
type Retention struct {
	Start, Return *Selection
	// Recurring puts a person in the cohort of every interval with a Start event, and not only in that of the first.
	Recurring bool
}

// Paths is an insight that counts the sequences of events that follow an Anchor event.
type Paths struct {
	Anchor *Selection
	// StepFilter selects the events that can be steps of a path.
	StepFilter *Selection
	// Backward selects the events that precede the anchor instead.
	Backward bool
	// Steps is the greatest length of a path, and Within the greatest time from the anchor to a step.
	Steps  int
	Within time.Duration
	// By gives the label of a step. If it is nil, the label is the event's name.
	By *expr.Node
}

// CompileInsight compiles an Insight. The error joins one error for each invalid field.
func CompileInsight(entry configstore.Entry[v1alpha1.InsightSpec], zone *time.Location) (*Definition, error) {
	spec := entry.Spec
	c := newCompiler(buildstore.Ref{Kind: KindInsight, Name: entry.Name}, entry.BuildRequest, "", zone)
	c.Suspended = spec.Suspend
	spec.Suspend = false
	c.Digest = digest.HashJSON(entry.UID, spec)

	query := &InsightQuery{Range: c.compileRange(spec.Range)}
	c.InsightQuery = query
	query.Audience = c.compileOptional("spec.audience", spec.Audience, expr.CompileCondition, expr.PersonScope)
	switch {
	case spec.Trend != nil:
		query.Trend = c.compileTrend(spec.Trend)
		c.compileInterval("spec.trend.interval", spec.Trend.Interval)
	case spec.Funnel != nil:
		query.Funnel = c.compileFunnel(spec.Funnel)
	case spec.Retention != nil:
		query.Retention = c.compileRetention(spec.Retention)
		c.compileInterval("spec.retention.interval", spec.Retention.Interval)
	case spec.Paths != nil:
		query.Paths = c.compilePaths(spec.Paths)
	}
	return c.finish()
}

// compileBreakdown sets the query's EventBreakdown or PersonBreakdown, according to what the expression source reads.
// An expression that reads both the event and the person is an error.
func (c *compiler) compileBreakdown(field string, source v1alpha1.Expression) {
	eventVariables := expr.EventScope.Variables
	node := c.compileOptional(field, source, expr.CompileValue, expr.Scope{Variables: eventVariables, AllowProfile: true})
	if node == nil {
		return
	}
	switch {
	case len(node.Inputs()) == 0:
		c.InsightQuery.EventBreakdown = node
	case slices.ContainsFunc(slices.Collect(maps.Keys(eventVariables)), node.UsesVariable):
		c.addErrorf(field, "is about both the event and the person; choose one, and put the other in where or audience")
	default:
		c.InsightQuery.PersonBreakdown = node
	}
}

// compileInterval sets the query's Interval, and rejects a range that holds more than MaxIntervals intervals. The
// default interval is a day. A range with no end grows, so it is checked when the query runs.
func (c *compiler) compileInterval(field string, interval v1alpha1.Interval) {
	query := c.InsightQuery
	query.Interval = cmp.Or(interval, v1alpha1.Day)
	rangeLength := max(query.Range.Last.Duration(), query.Range.Until.Sub(query.Range.From))
	if int64(rangeLength/getNominalLength(query.Interval)) > int64(query.MaxIntervals()) {
		c.addErrorf(field, "the range holds more than %d intervals; take a longer interval, or a shorter range",
			query.MaxIntervals())
	}
}

// getNominalLength returns the length of interval, with a month as 30 days.
func getNominalLength(interval v1alpha1.Interval) time.Duration {
	const day = 24 * time.Hour
	switch interval {
	case v1alpha1.Hour:
		return time.Hour
	case v1alpha1.Week:
		return 7 * day
	case v1alpha1.Month:
		return 30 * day
	}
	return day
}

// compileTrend compiles an Insight's spec.trend. It also sets the breakdown of c.InsightQuery.
func (c *compiler) compileTrend(spec *v1alpha1.Trend) *Trend {
	trend := &Trend{
		Selection: c.compileSelection("spec.trend", spec.Selection),
		Measure:   cmp.Or(spec.Measure, v1alpha1.MeasureEvents),
	}
	c.compileBreakdown("spec.trend.breakdown", spec.Breakdown)
	takesNumber := trend.Measure == v1alpha1.MeasureSum || trend.Measure == v1alpha1.MeasureAverage
	switch {
	case takesNumber && spec.Of == "":
		c.addErrorf("spec.trend.of", "%s needs a value of each event, such as properties.total", trend.Measure)
	case takesNumber:
		trend.Of = c.compileNumber("spec.trend.of", string(trend.Measure), spec.Of, expr.EventScope)
	case spec.Of != "":
		c.addErrorf("spec.trend.of", "%s takes no value; remove it, or measure a Sum or an Average", trend.Measure)
	}
	return trend
}

// compileRetention compiles spec. Return is the same pointer as Start if both select the same events.
func (c *compiler) compileRetention(spec *v1alpha1.Retention) *Retention {
	start := c.compileSelection("spec.retention.start", spec.Start)
	retention := &Retention{Start: start, Return: start, Recurring: spec.Cohort == v1alpha1.Recurring}
	if spec.Return != nil && *spec.Return != spec.Start {
		retention.Return = c.compileSelection("spec.retention.return", *spec.Return)
	}
	return retention
}

// compilePaths compiles an Insight's spec.paths, with defaults for the step count and the time limit.
func (c *compiler) compilePaths(spec *v1alpha1.Paths) *Paths {
	paths := &Paths{
		StepFilter: c.compileSelection("spec.paths", v1alpha1.Selection{Where: spec.Where}),
		Backward:   spec.Before != nil,
		Steps:      int(cmp.Or(spec.Steps, defaultPathSteps)),
		Within:     c.parseSpan("spec.paths.within", cmp.Or(spec.Within, defaultPathWithin)).Duration(),
		By:         c.compileOptional("spec.paths.by", spec.By, expr.CompileValue, expr.EventScope),
	}
	if spec.Before != nil {
		paths.Anchor = c.compileSelection("spec.paths.before", *spec.Before)
	} else if spec.After != nil {
		paths.Anchor = c.compileSelection("spec.paths.after", *spec.After)
	}
	return paths
}
