package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// CEPRuleSpec defines a pattern in one person's events, and the outputs of a match. Set exactly one of steps and dsl.
//
// +kubebuilder:validation:ExactlyOneOf=steps;dsl
type CEPRuleSpec struct {
	Pattern `json:",inline"`
	// How long a pattern that ends with NotFollowedBy waits for late events after `within` has elapsed, such as 5m.
	// Defaults to 2m on the server and to zero on a device.
	// +optional
	Grace Duration `json:"grace,omitempty"`
	// A condition that the person must meet when a match is found, or the match is recorded but does not fire. Defaults
	// to everyone. Only for rules that run on the server.
	// +optional
	Audience Expression `json:"audience,omitempty"`
	// Limits how often the rule fires for one person. The count persists across edits, restarts and logins. By default,
	// there is no limit.
	// +optional
	Cap *Cap `json:"cap,omitempty"`
	// The values passed to the outputs, as an expression for each key, such as {sku: cart.properties.sku}. A missing
	// value is null. At most 32 keys.
	// +optional
	Payload Payload `json:"payload,omitempty"`
	// The actions to take when the rule fires. Without outputs, matches are only recorded. At most 16 items.
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Outputs []Output `json:"outputs,omitempty"`
	// Stops matching. Events that occur while the rule is suspended never fire it. Defaults to false.
	// +optional
	Suspend bool `json:"suspend,omitempty"`
}

// Pattern is the part of a rule that determines what matches. Editing it discards partial matches and resets
// status.since.
type Pattern struct {
	// The steps of the pattern, in order. Each step matches one or more events of the same person. From 1 to 16 items.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +optional
	Steps []Step `json:"steps,omitempty"`
	// The steps in text form, as an alternative to `steps`. For example: EVENT: e1->e2 WHERE e1.extra_info.actionType =
	// 'pv' AND e2.extra_info.actionType = 'leave'. At most 8192 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=8192
	// +optional
	DSL string `json:"dsl,omitempty"`
	// The time limit of a match, such as 30m. The last event must occur less than this long after the first.
	Within Duration `json:"within"`
	// Which overlapping matches a match discards. SkipPastLastEvent discards those that start at or before its last
	// event, SkipToNext those that have the same first event, and NoSkip none. Defaults to SkipPastLastEvent.
	// +kubebuilder:default=SkipPastLastEvent
	// +optional
	AfterMatch AfterMatch `json:"afterMatch,omitempty"`
	// Where the rule runs. Server matches all of a person's events; Device runs in the SDK and matches the events of
	// one browser. Defaults to Server.
	// +kubebuilder:default=Server
	// +optional
	RunOn RunOn `json:"runOn,omitempty"`
	// The names of the TrackingConfigs whose events the rule matches. Defaults to all sources. At most 64 items, each
	// of at most 253 characters.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=253
	// +optional
	Sources []string `json:"sources,omitempty"`
}

// AfterMatch determines which overlapping matches a match discards.
//
// +kubebuilder:validation:Enum=SkipPastLastEvent;SkipToNext;NoSkip
type AfterMatch string

// The values of AfterMatch.
const (
	SkipPastLastEvent AfterMatch = "SkipPastLastEvent"
	SkipToNext        AfterMatch = "SkipToNext"
	NoSkip            AfterMatch = "NoSkip"
)

// RunOn determines where a rule runs.
//
// +kubebuilder:validation:Enum=Server;Device
type RunOn string

// The values of RunOn.
const (
	OnServer RunOn = "Server"
	OnDevice RunOn = "Device"
)

// Step is one element of a pattern. It matches events by name and by condition.
type Step struct {
	// The name by which later steps and the payload refer to this step's events. At most 63 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
	// How this step's first event relates to the previous step. FollowedBy takes the first matching event, Next
	// requires the very next event, and FollowedByAny takes each matching event as a separate match. NotNext forbids
	// the event directly after the previous step, and NotFollowedBy forbids it until the next step or the end of
	// `within`. Defaults to FollowedBy.
	// +optional
	Follows Follows `json:"follows,omitempty"`
	// The name of the event, which may be defined by an EventDefinition. Defaults to any event. At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Event string `json:"event,omitempty"`
	// A condition that the event must meet. It may refer to earlier steps, as in properties.sku == cart.properties.sku.
	// +optional
	Where Expression `json:"where,omitempty"`
	// How many events the step matches. Defaults to exactly one.
	// +optional
	Repeat *Repeat `json:"repeat,omitempty"`
}

// Follows is the relation between a step and the previous step.
//
// +kubebuilder:validation:Enum=FollowedBy;Next;FollowedByAny;NotNext;NotFollowedBy
type Follows string

// The values of Follows.
const (
	FollowedBy    Follows = "FollowedBy"
	Next          Follows = "Next"
	FollowedByAny Follows = "FollowedByAny"
	NotNext       Follows = "NotNext"
	NotFollowedBy Follows = "NotFollowedBy"
)

// Repeat bounds the number of events that a step matches.
type Repeat struct {
	// The minimum number of events. 0 makes the step optional. Defaults to 1. From 0 to 1000.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	// +optional
	Min *int32 `json:"min,omitempty"`
	// The maximum number of events. By default, there is no maximum. At least 1.
	// +kubebuilder:validation:Minimum=1
	// +optional
	Max *int32 `json:"max,omitempty"`
	// Requires that no other event occurs between the step's events. Defaults to false.
	// +optional
	Consecutive bool `json:"consecutive,omitempty"`
}

// Output is one action that a rule takes when it fires. Set exactly one of destination, event and handler.
//
// +kubebuilder:validation:ExactlyOneOf=destination;event;handler
type Output struct {
	// The name of a Destination to send a message to. Only for rules that run on the server. At most 253 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +optional
	Destination string `json:"destination,omitempty"`
	// The name of an event to record for the person, with the payload as its properties. At most 200 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=200
	// +optional
	Event string `json:"event,omitempty"`
	// The name of a handler to call, which the page registers with the SDK's on(). Only for rules that run on a device.
	// At most 256 characters.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	// +optional
	Handler string `json:"handler,omitempty"`
}

// Cap is a frequency cap: it limits how often a rule or a trigger fires for one person, or how many messages a
// Destination delivers for one person.
type Cap struct {
	// The maximum number of firings or messages for one person in any period of length `per`. From 1 to 1000.
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Times int32 `json:"times"`
	// The length of the sliding period, such as 7d.
	Per Duration `json:"per"`
}

// Payload maps each key of a message's payload to the expression that computes its value.
//
// +kubebuilder:validation:MaxProperties=32
type Payload map[string]Expression

// CEPRuleStatus reports which pattern is active, and counts its matches.
type CEPRuleStatus struct {
	Status `json:",inline"`
	// A digest of the active pattern.
	// +optional
	Revision string `json:"revision,omitempty"`
	// When the active pattern took effect. Older events are never part of a match. Absent while the rule is suspended
	// or blocked.
	// +optional
	Since *metav1.MicroTime `json:"since,omitempty"`
	// The number of matches since the rule was created, including those that `audience` or `cap` prevented from firing.
	// +optional
	Matches *int64 `json:"matches,omitempty"`
	// The number of matches that fired.
	// +optional
	Fired *int64 `json:"fired,omitempty"`
	// The time of the latest match.
	// +optional
	LastMatchAt *metav1.Time `json:"lastMatchAt,omitempty"`
	// The number of partial matches that were dropped because one person exceeded the matcher's limits.
	// +optional
	Cut int64 `json:"cut,omitempty"`
	// The events, properties and traits that the rule names, but that have never been seen.
	// +optional
	Warnings []Warning `json:"warnings,omitempty"`
}

// CEPRule detects a pattern in each person's events (complex event processing), on the server or on the device.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:categories=footfall,shortName=rule;rules
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Runs On",type=string,JSONPath=`.spec.runOn`
// +kubebuilder:printcolumn:name="Matches",type=integer,JSONPath=`.status.matches`
// +kubebuilder:printcolumn:name="Fired",type=integer,JSONPath=`.status.fired`
// +kubebuilder:printcolumn:name="Last Match",type=date,JSONPath=`.status.lastMatchAt`
// +kubebuilder:printcolumn:name="Status",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
type CEPRule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// The desired state of the CEPRule.
	Spec CEPRuleSpec `json:"spec"`
	// The observed state of the CEPRule, which the operator writes.
	// +kubebuilder:default={}
	// +optional
	Status CEPRuleStatus `json:"status,omitzero"`
}

// CommonStatus returns the conditions and the observed generation, which every kind has.
func (r *CEPRule) CommonStatus() *Status { return &r.Status.Status }

// Suspended reports whether spec.suspend is true.
func (r *CEPRule) Suspended() bool { return r.Spec.Suspend }

// CEPRuleList is a list of CEPRules.
//
// +kubebuilder:object:root=true
type CEPRuleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []CEPRule `json:"items"`
}
