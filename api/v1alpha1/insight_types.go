package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// InsightSpec defines an analytical query over events. Set exactly one of trend, funnel, retention and paths.
//
// +kubebuilder:validation:XValidation:rule="[has(self.trend), has(self.funnel), has(self.retention), has(self.paths)].filter(x, x).size() == 1",message="must have exactly one of trend, funnel, retention and paths"
type InsightSpec struct {
	// The period whose events are included.
	Range Range `json:"range"`
	// A condition that a person must meet, evaluated as of now, for their events to be included. Defaults to everyone.
	// +optional
	Audience Expression `json:"audience,omitempty"`
	// Computes a measure for each hour, day, week or month.
	// +optional
	Trend *Trend `json:"trend,omitempty"`
	// Counts the people who reach each of a sequence of steps.
	// +optional
	Funnel *Funnel `json:"funnel,omitempty"`
	// Counts the people who return in each interval after they started.
	// +optional
	Retention *Retention `json:"retention,omitempty"`
	// Finds the most frequent sequences of steps after or before an event.
	// +optional
	Paths *Paths `json:"paths,omitempty"`
	// Stops refreshing the insight, which keeps its last result. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Range is a period: either a look-back window (last), or a span of days (from, with an optional to).
//
// +kubebuilder:validation:XValidation:rule="has(self.last) ? !has(self.from) && !has(self.to) : has(self.from)",message="must have either last, or from with an optional to"
type Range struct {
	// A look-back window. 30d is the 30 whole days before today plus today so far; a value in hours is elapsed time.
	// +optional
	Last Duration `json:"last,omitempty"`
	// The first day, inclusive, in the Project's time zone, such as "2026-12-01".
	// +optional
	From Date `json:"from,omitempty"`
	// The last day, inclusive. Requires `from`. Defaults to today.
	// +optional
	To Date `json:"to,omitempty"`
}

// Selection selects events by name and by condition.
type Selection struct {
	// The name of the event. Defaults to any activity. At most 200 characters.
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Event string `json:"event,omitempty"`
	// A condition that the event must meet, such as properties.price > 10.
	// +optional
	Where Expression `json:"where,omitempty"`
}

// Interval is a calendar unit in the Project's time zone. Weeks start on Monday.
type Interval string

// The values of Interval.
const (
	Hour  Interval = "Hour"
	Day   Interval = "Day"
	Week  Interval = "Week"
	Month Interval = "Month"
)

// Measure is the quantity that a trend computes.
//
// +kubebuilder:validation:Enum=Events;People;Sessions;Sum;Average
type Measure string

// The values of Measure.
const (
	MeasureEvents   Measure = "Events"
	MeasurePeople   Measure = "People"
	MeasureSessions Measure = "Sessions"
	MeasureSum      Measure = "Sum"
	MeasureAverage  Measure = "Average"
)

// Trend computes a measure for each interval of the range.
type Trend struct {
	Selection `json:",inline"`
	// The quantity to compute: the number of Events, People or Sessions, or the Sum or Average of `of`. A session
	// counts once, in the interval of its first selected event. Defaults to Events.
	// +optional
	Measure Measure `json:"measure,omitempty"`
	// An expression for the number that Sum and Average take from each event, such as properties.price.
	// +optional
	Of Expression `json:"of,omitempty"`
	// The length of each interval: Hour, Day, Week or Month. Weeks start on Monday. Defaults to Day.
	// +kubebuilder:validation:Enum=Hour;Day;Week;Month
	// +optional
	Interval Interval `json:"interval,omitempty"`
	// An expression about the event or the person, such as properties.category, tag('tier') or segment('lapsed'). The
	// result has one series for each of its most frequent values.
	// +optional
	Breakdown Expression `json:"breakdown,omitempty"`
}

// StepOrder determines the order in which a funnel's steps must occur.
//
// +kubebuilder:validation:Enum=Sequential;Strict;Any
type StepOrder string

// The values of StepOrder.
const (
	Sequential StepOrder = "Sequential"
	Strict     StepOrder = "Strict"
	AnyOrder   StepOrder = "Any"
)

// Funnel counts the people who reach each step. One event cannot satisfy two steps.
type Funnel struct {
	// The steps of the funnel, in order. From 2 to 12 items.
	// +kubebuilder:validation:MinItems=2
	// +kubebuilder:validation:MaxItems=12
	// +listType=atomic
	Steps []FunnelStep `json:"steps"`
	// The conversion window, such as 1h: each step must occur less than this long after the first. Defaults to any time
	// in the range.
	// +optional
	Within Duration `json:"within,omitempty"`
	// Sequential allows other events between the steps, and Strict allows none. With Any, the nth count is the number
	// of people who completed any n of the steps. Defaults to Sequential.
	// +optional
	Order StepOrder `json:"order,omitempty"`
	// An expression whose value must be equal in every step, such as properties.sku. For a list, one equal item is
	// enough.
	// +optional
	HoldConstant Expression `json:"holdConstant,omitempty"`
	// Events that end a person's progress through the funnel at the step already reached. At most 8 items.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	Exclude []Exclusion `json:"exclude,omitempty"`
	// An expression about the first step's event or about the person. The result has one funnel for each of its most
	// frequent values.
	// +optional
	Breakdown Expression `json:"breakdown,omitempty"`
}

// FunnelStep is one step of a funnel.
type FunnelStep struct {
	Selection `json:",inline"`
	// Counts the people who complete the step, and lets the others continue without it. The first step cannot be
	// optional. Defaults to false.
	// +optional
	Optional bool `json:"optional,omitempty"`
	// Overrides the funnel's holdConstant expression for this step.
	// +optional
	HoldConstant Expression `json:"holdConstant,omitempty"`
}

// Exclusion is an event that must not occur between two steps of a funnel.
type Exclusion struct {
	Selection `json:",inline"`
	// The number of the step after which the event is forbidden, starting at 1. Defaults to the first step. At least 1.
	// +kubebuilder:validation:Minimum=1
	// +optional
	AfterStep int32 `json:"afterStep,omitempty"`
	// The number of the step until which the event is forbidden. Defaults to the last step. At least 2.
	// +kubebuilder:validation:Minimum=2
	// +optional
	BeforeStep int32 `json:"beforeStep,omitempty"`
}

// CohortKind determines which retention cohorts a person belongs to.
//
// +kubebuilder:validation:Enum=FirstTime;Recurring
type CohortKind string

// The values of CohortKind.
const (
	FirstTime CohortKind = "FirstTime"
	Recurring CohortKind = "Recurring"
)

// Retention groups people into cohorts by the interval in which they started, and counts how many of each cohort return
// in each later interval.
type Retention struct {
	// The events that put a person in a cohort. Defaults to any activity.
	// +optional
	Start Selection `json:"start,omitzero"`
	// The events that count as a return. Defaults to the same as `start`.
	// +optional
	Return *Selection `json:"return,omitempty"`
	// The length of each interval: Day, Week or Month. Weeks start on Monday. Defaults to Day.
	// +kubebuilder:validation:Enum=Day;Week;Month
	// +optional
	Interval Interval `json:"interval,omitempty"`
	// FirstTime puts a person only in the cohort of their first start event ever. Recurring puts them in the cohort of
	// every start event. Defaults to FirstTime.
	// +optional
	Cohort CohortKind `json:"cohort,omitempty"`
}

// Paths follows each person from their first anchor event in the range. A step that repeats the previous step is
// skipped. Set exactly one of after and before.
//
// +kubebuilder:validation:XValidation:rule="has(self.after) != has(self.before)",message="must have exactly one of after and before"
type Paths struct {
	// The anchor event from which to follow people forwards in time.
	// +optional
	After *Selection `json:"after,omitempty"`
	// The anchor event from which to follow people backwards in time.
	// +optional
	Before *Selection `json:"before,omitempty"`
	// The number of steps to follow. Defaults to 3. From 1 to 8.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=8
	// +optional
	Steps int32 `json:"steps,omitempty"`
	// Each step must occur less than this long from the anchor event. Defaults to 30m.
	// +optional
	Within Duration `json:"within,omitempty"`
	// An expression that names each step, such as page. An event for which it has no value is not a step. Defaults to
	// the event's name.
	// +optional
	By Expression `json:"by,omitempty"`
	// A condition that an event must meet to be a step. By default, all activity is a step.
	// +optional
	Where Expression `json:"where,omitempty"`
}

// InsightStatus holds the result of the insight's last successful build.
type InsightStatus struct {
	Status       `json:",inline"`
	BuildStatus  `json:",inline"`
	InsightStats `json:",inline"`
	// Reasons to doubt the figures, such as an event, a property or a trait that has never been seen.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
}

// Insight is a saved trend, funnel, retention or path query. Its result is refreshed daily.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Headline",type=string,JSONPath=`.status.headline`
// +kubebuilder:printcolumn:name="Built For",type=string,JSONPath=`.status.builtFor`
// +kubebuilder:printcolumn:name="Fresh",type=string,JSONPath=`.status.conditions[?(@.type=="Fresh")].status`
// +kubebuilder:printcolumn:name="Depends On",type=string,JSONPath=`.status.dependsOn`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Insight struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the Insight.
	Spec InsightSpec `json:"spec"`
	// The observed state of the Insight, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status InsightStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (i *Insight) CommonStatus() *Status { return &i.Status.Status }

// Suspended reports whether spec.suspend is true.
func (i *Insight) Suspended() bool { return i.Spec.Suspend }

// GetBuildStatus returns the status fields that describe the last successful build.
func (i *Insight) GetBuildStatus() *BuildStatus { return &i.Status.BuildStatus }

// PeopleCount returns nil, because an Insight has no single count of people.
func (*Insight) PeopleCount() *int64 { return nil }

// InsightList is a list of Insights.
//
// +kubebuilder:object:root=true
type InsightList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Insight `json:"items"`
}
