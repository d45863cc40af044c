package wire

import (
	"encoding/json"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// InsightResult is the result of an Insight's query. A trend sets Series, a funnel sets Steps and Groups, retention
// sets Cohorts, and a path query sets Paths.
type InsightResult struct {
	// Headline summarizes the result in one line.
	Headline string `json:"headline"`
	// From is the inclusive start of the queried range, and Until its exclusive end.
	From    time.Time              `json:"from"`
	Until   time.Time              `json:"until"`
	Series  []TrendSeries          `json:"series,omitzero"`
	Steps   []v1alpha1.StepStats   `json:"steps,omitzero"`
	Groups  []v1alpha1.FunnelGroup `json:"groups,omitzero"`
	Cohorts []v1alpha1.Cohort      `json:"cohorts,omitzero"`
	// Paths are in descending order of people, and each path comes after its prefixes.
	Paths []v1alpha1.Path `json:"paths,omitzero"`
	// ConversionStep is the number, from 1, of the funnel step that the headline measures.
	ConversionStep int                `json:"conversionStep,omitempty"`
	Percentages    InsightPercentages `json:"percentages,omitzero"`
	// StoredUntil is the cutoff time of the result: events stored after it are not included.
	StoredUntil time.Time `json:"storedUntil"`
	// Warnings has a message for each event, property or trait that the result depends on, but that has never been seen.
	Warnings []string `json:"warnings,omitempty"`
	Precision
}

// InsightPercentages holds the rates of an InsightResult. Each field but Retention has the shape of the result's field
// of the same name. A rate is a percentage of exact counts, so it is the same for every caller who gets it. It is nil
// if its total is 0, or if counts are rounded and it would reveal one under ten.
type InsightPercentages struct {
	Steps  []StepPercentages   `json:"steps,omitzero"`
	Groups [][]StepPercentages `json:"groups,omitzero"`
	// Cohorts has each count of a cohort as a percentage of the cohort's size.
	Cohorts [][]*float64 `json:"cohorts,omitzero"`
	// Retention has, at index n, the percentage of all cohorts' people who returned n intervals later. It leaves out
	// partial intervals.
	Retention []*float64 `json:"retention,omitzero"`
	// Paths has each path's people as a percentage of those who had the anchor event.
	Paths []*float64 `json:"paths,omitzero"`
}

// StepPercentages holds the people of a funnel step as a percentage of those of the first step, and of those of the
// previous required step.
type StepPercentages struct {
	OfFirst    *float64 `json:"ofFirst"`
	OfPrevious *float64 `json:"ofPrevious"`
}

// TrendSeries is the time series of one breakdown group (one group of a GROUP BY), or of all events if the trend has no
// breakdown.
type TrendSeries struct {
	v1alpha1.BreakdownGroup
	// Total is the measure over the whole range.
	Total  *json.Number `json:"total"`
	Points []TrendPoint `json:"points"`
}

// TrendPoint is the measure over the interval that starts at Time.
type TrendPoint struct {
	Time string `json:"time"`
	// Value is nil for the average of an interval with no events. It is also nil for a sum or an average of fewer than
	// 10 people, if the caller lacks rbac.ReadPeople.
	Value *json.Number `json:"value"`
	// Partial is true if some of the interval is outside the range, or has not elapsed.
	Partial bool `json:"partial,omitempty"`
}

// InsightPeopleRequest is the body of POST /v1/query/people. It selects the people counted in Cell of Spec's result.
type InsightPeopleRequest struct {
	Spec v1alpha1.InsightSpec `json:"spec"`
	Cell InsightCell          `json:"cell"`
}

// InsightCell identifies one count in an InsightResult. The kind of query determines which fields apply.
type InsightCell struct {
	// Group is a breakdown group of a trend or a funnel. The zero value selects the total of all groups.
	Group v1alpha1.BreakdownGroup `json:"group,omitzero"`
	// Time is the time of a TrendPoint or the start of a cohort. It is empty for a trend's total.
	Time string `json:"time,omitempty"`
	// Period is an index into the cohort's People.
	Period int `json:"period,omitempty"`
	// Step is the number of a funnel step, from 1.
	Step int `json:"step,omitempty"`
	// Dropped selects the people who reached the previous required step but not Step.
	Dropped bool `json:"dropped,omitempty"`
	// Path selects the people whose path starts with these steps.
	Path []string `json:"path,omitempty"`
}

// Insight holds an applied Insight's spec and the statistics from its status.
type Insight struct {
	ObjectSummary
	Spec v1alpha1.InsightSpec `json:"spec"`
	v1alpha1.InsightStats
	// Warnings is the field of the same name in status.
	Warnings []v1alpha1.Warning `json:"warnings,omitempty"`
}

// InsightList is the response of GET /v1/insights, sorted by name.
type InsightList struct {
	Insights []Insight `json:"insights"`
}
