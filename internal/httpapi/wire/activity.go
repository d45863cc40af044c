package wire

import "time"

// Activity is the response of GET /v1/activity: the traffic of a look-back period. It counts only the
// track, page and screen calls that no rule generated.
type Activity struct {
	Total Traffic `json:"total"`
	// Before is the total of the preceding period of the same length, for comparison with Total.
	Before Traffic `json:"before"`
	// Points has one entry per day if the period is given in days, and otherwise one per five-minute interval.
	Points []TrafficPoint `json:"points"`
	// Events, Pages and Sources list the names with the most events, in descending order. A source is the
	// TrackingConfig that received an event.
	Events  []NamedTraffic `json:"events"`
	Pages   []NamedTraffic `json:"pages"`
	Sources []NamedTraffic `json:"sources"`
	Precision
}

// Traffic holds the number of events in a group, of the page views among them, and of their distinct people.
type Traffic struct {
	People    int64 `json:"people"`
	Events    int64 `json:"events"`
	PageViews int64 `json:"pageViews"`
}

// TrafficPoint is the traffic of the day or five-minute interval that begins at Start.
type TrafficPoint struct {
	Start time.Time `json:"start"`
	Traffic
	// Partial is true if the interval has not ended.
	Partial bool `json:"partial,omitempty"`
}

// NamedTraffic is the traffic of one event name, page or source.
type NamedTraffic struct {
	Name string `json:"name"`
	Traffic
}

// Names is the response of GET /v1/names: the names that an expression can refer to, most frequent first.
type Names struct {
	Events     []string `json:"events"`
	Properties []string `json:"properties"`
	Traits     []string `json:"traits"`
}

// RefusalList is the response of GET /v1/refusals, in descending order of count. A refusal is an event that ingest
// stored as invalid, with a reason.
type RefusalList struct {
	Refusals []RefusalCount `json:"refusals"`
	Precision
}

// RefusalCount is the number of events from Source, the name of a TrackingConfig, that were refused for Reason.
type RefusalCount struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
	Events int64  `json:"events"`
}
