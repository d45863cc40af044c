// Package buildstore reads and appends the rows of the table builds, which has the result of every build of a tag,
// segment, insight or dataset.
//
// A run is one execution of the build Job. It writes all its rows under its run id (the column attempt), and its last
// statement appends its results here. Readers use the run id of an object's last successful result to find its rows,
// so they never see half a build. The operator copies the results into status.
package buildstore

import (
	"cmp"
	"fmt"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/expr"
)

// Ref identifies an object within a Project.
type Ref struct {
	Kind expr.InputKind
	Name string
}

// String returns KIND/NAME, such as "tag/spend", which kubectl accepts too.
func (r Ref) String() string { return string(r.Kind) + "/" + r.Name }

// Compare orders by Kind, and then by Name.
func (r Ref) Compare(other Ref) int {
	return cmp.Or(cmp.Compare(r.Kind, other.Kind), cmp.Compare(r.Name, other.Name))
}

// Result is the outcome of one run for one object. A Result with an empty Version records that the object was deleted.
//
// The first four fields are columns of the table. The others are stored as JSON in the column result, and views read
// some of them, so the JSON keys must not change.
type Result struct {
	Ref `json:"-"`
	// RunID is the key of the rows that the build wrote. A later run has a greater one.
	RunID uint64 `json:"-"`
	// BuiltAt is the time that the build is as of.
	BuiltAt time.Time `json:"-"`
	// Error is why the build failed, or empty.
	Error string `json:"-"`

	// Version is the plan.Step.Version that was built.
	Version string `json:"version"`
	// ScheduledDate is the date of the daily build that this one counts as.
	ScheduledDate string `json:"slot"`
	// Requests holds the values of the build-request annotation that this build has handled.
	Requests []string `json:"requests,omitempty"`
	// BuiltFor is the date that the values describe: spec.asOf, or else the date of BuiltAt.
	BuiltFor v1alpha1.Date `json:"builtFor"`
	// UpstreamFailed is true if Error only says that a dependency was not built.
	UpstreamFailed bool `json:"heldBack,omitempty"`
	// WaitingForData is true if Error only says that a template's table does not have the data for its day yet.
	WaitingForData bool `json:"waiting,omitempty"`
	// LimitFailureCount is the number of consecutive builds, ending with this one, that exceeded a memory or time
	// limit.
	LimitFailureCount int `json:"limitFailures,omitempty"`
	// HasBitmaps is true if a tag has few enough distinct values that tag_bitmaps has a bitmap for each.
	HasBitmaps bool `json:"bitmaps,omitempty"`
	// Lineage is set for a trait or aggregate tag whose values a later build may reuse.
	Lineage Lineage `json:"basis,omitzero"`
	// LiveState is set if the object is live (updated between builds) or has triggers.
	LiveState LiveState `json:"follow,omitzero"`
	// UnknownNames holds the events, properties and traits that the values depend on, but that had never been seen.
	UnknownNames namecheck.UnknownNames `json:"unknownNames,omitempty"`
	// SetAsideCount is the number of people whom the build left out, because their data exceeded its limits.
	SetAsideCount int `json:"setAside,omitempty"`
	// HidesRareValues is true if TagStats omits each figure that would reveal a value that few people have. Results that
	// were stored without it are redacted when they are read.
	HidesRareValues bool `json:"hidesRareValues,omitempty"`

	// These hold the statistics for status. Only those of the object's kind are set.
	v1alpha1.TagStats
	v1alpha1.SegmentStats
	Insight v1alpha1.InsightStats `json:"insight,omitzero"`
	Dataset v1alpha1.DatasetStats `json:"dataset,omitzero"`
}

// ListWarnings returns the warnings for the object's status.
func (r *Result) ListWarnings() []v1alpha1.Warning {
	warnings := r.UnknownNames.Warnings()
	if r.SetAsideCount > 0 {
		warnings = append(warnings, v1alpha1.Warning{
			Reason: v1alpha1.ReasonPeopleSetAside,
			Message: fmt.Sprintf("people left out because their data exceeded the build's limits: %d; "+
				"the table refusals lists them", r.SetAsideCount),
		})
	}
	return warnings
}

// LiveState is what package live, which updates tags and segments between builds, needs in order to continue from a
// build.
type LiveState struct {
	// Epoch is the id of the first run that built the current Version. Only a difference between two values of the same
	// epoch is a real change, for which triggers fire. Any other is the effect of an edit.
	Epoch uint64 `json:"epoch"`
	// WatermarkMicros is the commit timestamp up to which the build read events, in Unix microseconds.
	WatermarkMicros int64 `json:"cutoff"`
	// Live is true if the object's spec.refresh is Live.
	Live bool `json:"live,omitempty"`
}

// IsSupersededBy reports whether a live value, which was computed in epoch and as of atMicros in Unix microseconds,
// replaces the value of this build.
func (r *Result) IsSupersededBy(epoch uint64, atMicros int64) bool {
	return epoch == r.LiveState.Epoch && atMicros >= r.BuiltAt.UnixMicro()
}

// Lineage records the inputs from which a tag's values were computed. Package aggregate compares it with the current
// inputs, so that the next build computes only the values of the people whose inputs have changed.
type Lineage struct {
	// QueryHash identifies the aggregate query.
	QueryHash uint64 `json:"reading,string"`
	// RunCount is the number of runs whose partial aggregates were merged, and LastRunID is the last of those runs.
	RunCount  int    `json:"links"`
	LastRunID uint64 `json:"lastLink,string"`
	// FirstDay is the first day of the look-back window, and Today the day of the build, in days since 1970-01-01.
	FirstDay int32 `json:"since"`
	Today    int32 `json:"today"`
	// IdentityWatermarkMicros is the commit timestamp up to which links were resolved, in Unix microseconds.
	IdentityWatermarkMicros int64 `json:"resolved"`
}
