package wire

import "footfall.dev/footfall/api/v1alpha1"

// Tag holds a tag's path and the statistics of its last successful build.
type Tag struct {
	ObjectSummary
	// Path is the tag's position in the tag hierarchy.
	Path []string `json:"path,omitempty"`
	// FullName is the three levels of Path, joined by underscores.
	FullName string `json:"fullName,omitempty"`
	v1alpha1.TagStats
	// Warnings is the field of the same name in status.
	Warnings []v1alpha1.Warning `json:"warnings,omitempty"`
	// Distribution is set only by GET /v1/tags/{name}.
	Distribution *Distribution `json:"distribution,omitempty"`
}

// TagList is the response of GET /v1/tags, sorted by name.
type TagList struct {
	Tags []Tag `json:"tags"`
}

// Distribution is the histogram of a tag's values. Its PeopleCounts cover all people who have a value.
type Distribution struct {
	Tag string `json:"tag"`
	// Ranges is true if the slices (the histogram's bins) are numeric ranges, and false if they are single values.
	Ranges bool                `json:"ranges"`
	Slices []DistributionSlice `json:"slices"`
	PeopleCounts
}

// DistributionSlice is one histogram bin: either a single value or a numeric range.
type DistributionSlice struct {
	// Value is a value of the tag, or one item of a list value.
	Value *string `json:"value,omitempty"`
	// From is the inclusive lower bound of a range, and Below its exclusive upper bound. Empty means unbounded.
	From  string `json:"from,omitempty"`
	Below string `json:"below,omitempty"`
	// FullName is the tag's path followed by Value, if the tag has a path.
	FullName string `json:"fullName,omitempty"`
	PeopleCounts
}

// PeopleCounts holds the number of people in a Distribution or a DistributionSlice.
type PeopleCounts struct {
	People int64 `json:"people"`
	// Members is the number of those people who are in the segment. It is set only in a Portrait, the report that
	// compares one segment with all people.
	Members *int64 `json:"members,omitempty"`
	// MemberPercent is Members as a percentage of the segment, and EveryonePercent is People as a percentage of all
	// people. Lift is the ratio of the two. They are set only in a Portrait. If counts are rounded, one that would
	// reveal a count under ten is omitted.
	MemberPercent   *float64 `json:"memberPercent,omitempty"`
	EveryonePercent *float64 `json:"everyonePercent,omitempty"`
	Lift            *float64 `json:"lift,omitempty"`
}
