package v1alpha1

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TagDefinitionSpec defines how each person's tag value is computed. Set exactly one of trait, aggregate, groups,
// quantiles, template and upload.
//
// +kubebuilder:validation:ExactlyOneOf=trait;aggregate;groups;quantiles;template;upload
type TagDefinitionSpec struct {
	// The tag's category, in three levels, such as [Business, Orders, Spend]. The tag's value is the fourth level.
	// Exactly 3 items, each of at most 64 characters.
	// +kubebuilder:validation:MinItems=3
	// +kubebuilder:validation:MaxItems=3
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=64
	// +optional
	Path []string `json:"path,omitempty"`
	// Evaluates the tag as of the end of this day, such as "2026-12-31", and ignores later events. Defaults to the time
	// of each build.
	// +optional
	AsOf Date `json:"asOf,omitempty"`
	// Takes the value from the person's trait with this key. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Trait string `json:"trait,omitempty"`
	// Computes the value by aggregating the person's events.
	// +optional
	Aggregate *Aggregate `json:"aggregate,omitempty"`
	// Gives each person the value of the first group whose condition they meet. A person who meets none has no value.
	// From 1 to 100 items.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=100
	// +optional
	Groups []Group `json:"groups,omitempty"`
	// Scores each person by the quantile of a number among all people.
	// +optional
	Quantiles *Quantiles `json:"quantiles,omitempty"`
	// Computes the values with the SQL of a TagTemplate.
	// +optional
	Template *TemplateRef `json:"template,omitempty"`
	// Takes the values from the last file given to `footfall upload`, so that no ids are stored in Git. Write `upload:
	// {}`.
	// +optional
	Upload *Upload `json:"upload,omitempty"`
	// Daily updates the values at each build. Live also updates them within seconds of a person's events, and is only
	// for trait and aggregate tags without `asOf`. Defaults to Daily.
	// +optional
	Refresh Refresh `json:"refresh,omitempty"`
	// Stops building the tag, which keeps its last build. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// TemplateRef refers to a TagTemplate and sets its parameters.
type TemplateRef struct {
	// The name of a TagTemplate in the same namespace. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
	// The parameter values, as quoted strings, such as {days: "30"}. Each parameter that has no default needs one. At
	// most 32 keys.
	// +kubebuilder:validation:MaxProperties=32
	// +optional
	Parameters map[string]ParameterValue `json:"parameters,omitempty"`
}

// Upload marks a tag whose values come from `footfall upload`. It has no fields.
type Upload struct{}

// Function is an aggregate function, which reduces a person's events to one value.
//
// +kubebuilder:validation:MaxLength=32
type Function string

// The values of Function.
const (
	Count          Function = "Count"
	Sum            Function = "Sum"
	Min            Function = "Min"
	Max            Function = "Max"
	Average        Function = "Average"
	CountDistinct  Function = "CountDistinct"
	ActiveDays     Function = "ActiveDays"
	First          Function = "First"
	Last           Function = "Last"
	MostFrequent   Function = "MostFrequent"
	DaysSinceFirst Function = "DaysSinceFirst"
	DaysSinceLast  Function = "DaysSinceLast"
)

// Aggregate computes a value from a person's events. A person with no selected event has no value.
type Aggregate struct {
	// The name of the events to aggregate. Defaults to any activity. At most 256 characters.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Event string `json:"event,omitempty"`
	// A condition that an event must meet to be aggregated.
	// +optional
	Where Expression `json:"where,omitempty"`
	// The aggregate function: Count, Sum, Min, Max, Average, CountDistinct, ActiveDays, First, Last, MostFrequent,
	// DaysSinceFirst or DaysSinceLast.
	Function Function `json:"function"`
	// An expression for the value that the function takes from each event, such as properties.total. Count, ActiveDays,
	// DaysSinceFirst and DaysSinceLast take none.
	// +optional
	Of Expression `json:"of,omitempty"`
	// Makes MostFrequent return a list of up to this many values, most frequent first. By default, it returns one
	// value. From 1 to 100.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	// +optional
	Top int32 `json:"top,omitempty"`
	// A look-back window. 30d is the 30 whole days before today plus today so far; a value in hours is elapsed time.
	// Defaults to all time.
	// +optional
	Last Duration `json:"last,omitempty"`
}

// Quantiles scores people from 1 to buckets, in groups of as equal a size as possible. Equal numbers get the same
// score.
type Quantiles struct {
	// An expression for a number about the person, such as tag('spend'). A person for whom it has no value gets no
	// score.
	Of Expression `json:"of"`
	// The number of quantiles, which is also the highest score. From 2 to 100. Defaults to 5.
	// +kubebuilder:default=5
	// +kubebuilder:validation:Minimum=2
	// +kubebuilder:validation:Maximum=100
	// +optional
	Buckets int32 `json:"buckets,omitempty"`
	// Ascending gives the highest score to the largest numbers, and Descending gives it to the smallest. Defaults to
	// Ascending.
	// +kubebuilder:validation:Enum=Ascending;Descending
	// +optional
	Order string `json:"order,omitempty"`
}

// Group is one value of a tag, and the condition under which a person gets it.
type Group struct {
	// The tag value. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Value string `json:"value"`
	// The condition that a person must meet, such as tag('spend') > 100.
	When Expression `json:"when"`
}

// FullName joins the levels of s.Path and then extraLevels with underscores. It returns "" if s.Path is empty.
func (s TagDefinitionSpec) FullName(extraLevels ...string) string {
	if len(s.Path) == 0 {
		return ""
	}
	return strings.Join(slices.Concat(s.Path, extraLevels), "_")
}

// TagDefinitionStatus describes the tag's last successful build.
type TagDefinitionStatus struct {
	Status      `json:",inline"`
	BuildStatus `json:",inline"`
	TagStats    `json:",inline"`
	// Reasons to doubt the figures, such as an event, a property or a trait that has never been seen.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
	// The three levels of spec.path, joined by underscores.
	// +optional
	Name string `json:"name,omitempty"`
}

// TagStats summarizes a tag's values.
type TagStats struct {
	// The number of people who have a value.
	// +optional
	People *int64 `json:"people,omitempty"`
	// The 10 most frequent values, or list items, among those that at least 10 people have.
	// +optional
	TopValues []ValueCount `json:"topValues,omitempty"`
	// The smallest numeric value, as a decimal string. Present if at least 10 people have that value.
	// +optional
	Min string `json:"min,omitempty"`
	// The largest numeric value, as a decimal string. Present if at least 10 people have that value.
	// +optional
	Max string `json:"max,omitempty"`
	// The sum of the numeric values, as a decimal string. Present if at least 10 people have a numeric value, unless
	// subtracting the common values from it would leave a single value that fewer than 10 people have.
	// +optional
	Sum string `json:"sum,omitempty"`
	// The number of ids in the template's rows, or in the uploaded list, that belong to no person. Absent for other tags.
	// +optional
	Unmatched *int64 `json:"unmatched,omitempty"`
}

// ValueCount is a tag value and the number of people who have it.
type ValueCount struct {
	// The tag value, as a string.
	Value string `json:"value"`
	// The number of people who have the value.
	People int64 `json:"people"`
	// The levels of spec.path and the value, joined by underscores, such as Business_B2C_ActiveTime_12-20. Absent if
	// the tag has no path.
	// +optional
	Name string `json:"name,omitempty"`
}

// TagDefinition defines a tag: a value for each person, which is rebuilt daily.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall,shortName=tag;tags
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="People",type=integer,JSONPath=`.status.people`
// +kubebuilder:printcolumn:name="Built For",type=string,JSONPath=`.status.builtFor`
// +kubebuilder:printcolumn:name="Fresh",type=string,JSONPath=`.status.conditions[?(@.type=="Fresh")].status`
// +kubebuilder:printcolumn:name="Sum",type=string,JSONPath=`.status.sum`,priority=1
// +kubebuilder:printcolumn:name="Depends On",type=string,JSONPath=`.status.dependsOn`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type TagDefinition struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the TagDefinition.
	Spec TagDefinitionSpec `json:"spec"`
	// The observed state of the TagDefinition, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status TagDefinitionStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (t *TagDefinition) CommonStatus() *Status { return &t.Status.Status }

// Suspended reports whether spec.suspend is true.
func (t *TagDefinition) Suspended() bool { return t.Spec.Suspend }

// GetBuildStatus returns the status fields that describe the last successful build.
func (t *TagDefinition) GetBuildStatus() *BuildStatus { return &t.Status.BuildStatus }

// PeopleCount returns the number of people in the last successful build, or nil if it is unknown.
func (t *TagDefinition) PeopleCount() *int64 { return t.Status.People }

// TagDefinitionList is a list of TagDefinitions.
//
// +kubebuilder:object:root=true
type TagDefinitionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []TagDefinition `json:"items"`
}
