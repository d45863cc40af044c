package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// SegmentSpec defines which people are members of a segment.
type SegmentSpec struct {
	// The condition that a person must meet to be a member, such as tag('tier') == 'high' && !did('Order Completed',
	// '30d'). In YAML, quote an expression that starts with !.
	Match Expression `json:"match"`
	// Evaluates the segment as of the end of this day, such as "2026-12-31", and ignores later events. Defaults to the
	// time of each build.
	// +optional
	AsOf Date `json:"asOf,omitempty"`
	// Daily updates membership at each build. Live also updates it within seconds of a person's events, and cannot be
	// combined with `asOf`. Defaults to Daily.
	// +optional
	Refresh Refresh `json:"refresh,omitempty"`
	// The messages to send when a person becomes a member. First builds, edits, imports and uploads send nothing. At
	// most 8 items.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	OnEnter []Trigger `json:"onEnter,omitempty"`
	// The messages to send when a person stops being a member. First builds, edits, imports and uploads send nothing.
	// At most 8 items.
	// +kubebuilder:validation:MaxItems=8
	// +listType=atomic
	// +optional
	OnExit []Trigger `json:"onExit,omitempty"`
	// Stops building the segment, which keeps its last build. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// NeedsLiveMaintenance reports whether the rules worker must process the segment between builds, which it must if
// the segment is live or has triggers.
func (s *SegmentSpec) NeedsLiveMaintenance() bool {
	return s.Refresh == Live || len(s.OnEnter)+len(s.OnExit) > 0
}

// Trigger sends a message to a Destination for each person who enters, or exits, a segment.
type Trigger struct {
	// The name of a Destination in the same namespace. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Destination string `json:"destination"`
	// The message's payload, as an expression about the person for each key, such as {tier: "tag('tier')"}. A missing
	// value is null. At most 32 keys.
	// +optional
	Payload Payload `json:"payload,omitempty"`
	// Limits how often this trigger fires for one person. By default, there is no limit.
	// +optional
	Cap *Cap `json:"cap,omitempty"`
	// The percentage of people, chosen deterministically, for whom the trigger is recorded but no message is sent.
	// Defaults to 0. From 0 to 100.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	// +optional
	HoldoutPercent int32 `json:"holdoutPercent,omitempty"`
}

// SegmentStatus describes the segment's last successful build.
type SegmentStatus struct {
	Status       `json:",inline"`
	BuildStatus  `json:",inline"`
	SegmentStats `json:",inline"`
	// Reasons to doubt the figures, such as an event, a property or a trait that has never been seen.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
}

// SegmentStats counts a segment's members.
type SegmentStats struct {
	// The number of members. For a live segment, the count is a few seconds old.
	// +optional
	Members *int64 `json:"members,omitempty"`
	// The number of members who were not members in the previous build. A member whose id changed through a login is
	// not counted.
	// +optional
	Entered *int64 `json:"entered,omitempty"`
	// The number of people who were members in the previous build and are not in this one.
	// +optional
	Exited *int64 `json:"exited,omitempty"`
}

// Segment is the set of people who meet a condition. It is rebuilt daily.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Members",type=integer,JSONPath=`.status.members`
// +kubebuilder:printcolumn:name="Entered",type=integer,JSONPath=`.status.entered`,priority=1
// +kubebuilder:printcolumn:name="Exited",type=integer,JSONPath=`.status.exited`,priority=1
// +kubebuilder:printcolumn:name="Built For",type=string,JSONPath=`.status.builtFor`
// +kubebuilder:printcolumn:name="Fresh",type=string,JSONPath=`.status.conditions[?(@.type=="Fresh")].status`
// +kubebuilder:printcolumn:name="Depends On",type=string,JSONPath=`.status.dependsOn`,priority=1
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type Segment struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the Segment.
	Spec SegmentSpec `json:"spec"`
	// The observed state of the Segment, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status SegmentStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (s *Segment) CommonStatus() *Status { return &s.Status.Status }

// Suspended reports whether spec.suspend is true.
func (s *Segment) Suspended() bool { return s.Spec.Suspend }

// GetBuildStatus returns the status fields that describe the last successful build.
func (s *Segment) GetBuildStatus() *BuildStatus { return &s.Status.BuildStatus }

// PeopleCount returns the number of people in the last successful build, or nil if it is unknown.
func (s *Segment) PeopleCount() *int64 { return s.Status.Members }

// SegmentList is a list of Segments.
//
// +kubebuilder:object:root=true
type SegmentList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Segment `json:"items"`
}
