package wire

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// BacktestRequest is the body of POST /v1/backtests: a rule and a time range. The default range is the last 30 days.
type BacktestRequest struct {
	// Name is the name of an applied CEPRule, and Manifest is a CEPRule as YAML or JSON. Exactly one must be set.
	Name     string `json:"name,omitempty"`
	Manifest string `json:"manifest,omitempty"`
	// From and To are the first and last day of the range, inclusive. Last is a look-back to use instead of them.
	From v1alpha1.Date     `json:"from,omitempty"`
	To   v1alpha1.Date     `json:"to,omitempty"`
	Last v1alpha1.Duration `json:"last,omitempty"`
	// Limit is the maximum length of BacktestResult.Top.
	Limit int `json:"limit,omitempty"`
}

// BacktestResult reports the matches that a rule would have produced between From and To. A match fires, meaning that
// the rule acts on it, unless it is excluded or capped.
type BacktestResult struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	// Matches is the sum of Fired, Excluded (outside the rule's audience) and Capped (over its frequency cap). A rule's
	// audience is the condition that a person must satisfy for a match to fire.
	Matches  int64 `json:"matches"`
	Fired    int64 `json:"fired"`
	Excluded int64 `json:"excluded"`
	Capped   int64 `json:"capped"`
	// Cut is the number of partial matches (event sequences that matched only the first steps) that the matcher dropped
	// at one of its limits.
	Cut int64 `json:"cut"`
	// People is the number of people for whom the rule fired.
	People int64 `json:"people"`
	// Top lists the people with the most firings. A firing is the record of one match of a rule.
	Top  []PersonFiringCount `json:"top"`
	Days []DailyFiringCount  `json:"days"`
	// Warnings has a message for each event, property or trait that the result depends on, but that has never been seen.
	Warnings []string `json:"warnings,omitempty"`
}

// PersonFiringCount holds the number of times that a rule fired for one person, and the time of the last firing.
type PersonFiringCount struct {
	Person string    `json:"person"`
	Fired  int64     `json:"fired"`
	LastAt time.Time `json:"lastAt"`
}

// DailyFiringCount holds the number of times that a rule fired on one day.
type DailyFiringCount struct {
	Date  string `json:"date"`
	Fired int64  `json:"fired"`
}
