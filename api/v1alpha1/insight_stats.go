package v1alpha1

// InsightStats holds the most recent part of an insight's result. It reveals no value that fewer than 10 people have.
type InsightStats struct {
	// A one-line summary of the result.
	// +optional
	Headline string `json:"headline,omitempty"`
	// For a trend, each series with its last 62 points.
	// +optional
	Series []SeriesStats `json:"series,omitempty"`
	// For a funnel, the result of each step.
	// +optional
	Steps []StepStats `json:"steps,omitempty"`
	// For a funnel with a breakdown, the result of each group.
	// +optional
	Groups []FunnelGroup `json:"groups,omitempty"`
	// For retention, the last 62 cohorts.
	// +optional
	Cohorts []Cohort `json:"cohorts,omitempty"`
	// For paths, the most frequent paths.
	// +optional
	Paths []Path `json:"paths,omitempty"`
}

// BreakdownGroup identifies one group of a breakdown. Without a breakdown it is empty, and represents all events.
type BreakdownGroup struct {
	// The breakdown value of the group, as a string.
	// +optional
	Value *string `json:"value,omitempty"`
	// Whether this is the group for which the breakdown expression has no value.
	// +optional
	Missing bool `json:"missing,omitempty"`
	// Whether this group combines all the values that have no group of their own.
	// +optional
	Other bool `json:"other,omitempty"`
}

// SeriesStats is one series of a trend.
type SeriesStats struct {
	BreakdownGroup `json:",inline"`
	// The measure over the whole range, as a decimal string.
	// +optional
	Total string `json:"total,omitempty"`
	// The measure for each interval, oldest first.
	// +optional
	Points []PointStats `json:"points,omitempty"`
}

// PointStats is a trend's measure for one interval.
type PointStats struct {
	// The first day of the interval or, for an hourly trend, its start time.
	Time string `json:"time"`
	// The measure, as a decimal string. Absent for an average over no events, and for a sum or an average of fewer than
	// 10 people.
	// +optional
	Value string `json:"value,omitempty"`
	// Whether some of the interval is outside the range, or had not elapsed at the time of the build.
	// +optional
	Partial bool `json:"partial,omitempty"`
}

// StepStats is the result of one funnel step.
type StepStats struct {
	// The step's event name or, with order Any, the number of steps completed.
	Name string `json:"name"`
	// The number of people who reached the step.
	People int64 `json:"people"`
	// Whether the step is optional.
	// +optional
	Optional bool `json:"optional,omitempty"`
	// The time from the first step until each person first reached this step.
	// +optional
	TimeToConvert *TimeToConvert `json:"timeToConvert,omitempty"`
}

// TimeToConvert summarizes the durations from a funnel's first step to a later step.
type TimeToConvert struct {
	// The median duration, in milliseconds, rounded down.
	MedianMs int64 `json:"medianMs"`
	// The mean duration, in milliseconds, rounded down.
	AverageMs int64 `json:"averageMs"`
}

// FunnelGroup is the funnel result for one group of a breakdown.
type FunnelGroup struct {
	BreakdownGroup `json:",inline"`
	// The result of each step within the group.
	Steps []StepStats `json:"steps"`
}

// Cohort is the retention result for the people who started in one interval.
type Cohort struct {
	// The first day of the interval.
	Start Date `json:"start"`
	// The size of the cohort, followed by the number of its people who returned in each later interval.
	People []int64 `json:"people"`
	// Whether some of the interval is outside the range, or had not elapsed at the time of the build. The returns of
	// earlier cohorts in this interval are then partial too.
	// +optional
	Partial bool `json:"partial,omitempty"`
}

// Path counts the people whose path begins with a sequence of steps.
type Path struct {
	// The steps, ordered away from the anchor event. Empty for the entry that counts everyone who had the anchor event.
	Steps []string `json:"steps"`
	// The number of people whose path begins with these steps.
	People int64 `json:"people"`
}
