package wire

import (
	"time"

	"footfall.dev/footfall/api/v1alpha1"
)

// PreviewRequest is the body of POST /v1/preview: the spec of a segment that has not been applied.
type PreviewRequest struct {
	Match v1alpha1.Expression `json:"match"`
	// AsOf, if set, is the date as of which Match, the membership condition, is evaluated.
	AsOf v1alpha1.Date `json:"asOf,omitempty"`
}

// PreviewResponse holds the number of members that the previewed segment would have.
type PreviewResponse struct {
	Members int64 `json:"members"`
	// Everyone is the number of people who have any event, whether or not they are members.
	Everyone int64 `json:"everyone"`
	// StoredUntil is the cutoff time of the counts: events stored after it are not included.
	StoredUntil time.Time `json:"storedUntil"`
	// Warnings has a message for each event, property or trait that the result depends on, but that has never been seen.
	Warnings []string `json:"warnings,omitempty"`
	Precision
}

// Segment holds a segment's expression and the statistics of its last successful build.
type Segment struct {
	ObjectSummary
	Match v1alpha1.Expression `json:"match"`
	v1alpha1.SegmentStats
	// Warnings is the field of the same name in status.
	Warnings []v1alpha1.Warning `json:"warnings,omitempty"`
}

// SegmentList is the response of GET /v1/segments, sorted by name.
type SegmentList struct {
	Segments []Segment `json:"segments"`
}

// Portrait is a report that compares a segment with the whole population: for each tag, it has the distribution of
// values among the segment's members and among all people.
type Portrait struct {
	Segment string `json:"segment"`
	Members int64  `json:"members"`
	// Everyone is the number of people who have any event, whether or not they are members.
	Everyone int64          `json:"everyone"`
	Tags     []Distribution `json:"tags"`
	Precision
}

// Overlap holds the sizes of the intersection, differences and union of two segments.
type Overlap struct {
	Segments [2]string `json:"segments"`
	// Members[i] is the number of members of Segments[i].
	Members [2]int64 `json:"members"`
	// Only[i] is the number of members of Segments[i] who are not in the other segment.
	Only [2]int64 `json:"only"`
	// Both is the number of people who are in both segments: the size of the intersection.
	Both int64 `json:"both"`
	// Either is the number of people who are in at least one of the segments: the size of the union.
	Either int64 `json:"either"`
	// Percents is the intersection as a percentage of each segment. If counts are rounded, both are nil where they
	// would reveal a count under ten.
	Percents [2]*float64 `json:"percents"`
	Precision
}

// SegmentHistory holds a segment's size on each day that it was built, oldest first.
type SegmentHistory struct {
	Segment string        `json:"segment"`
	Days    []SegmentSize `json:"days"`
}
