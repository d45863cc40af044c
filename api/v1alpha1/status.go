package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// The condition types. Ready, Reconciling and Stalled follow kstatus.
const (
	// ConditionReady is true when the observed generation is in effect.
	ConditionReady = "Ready"
	// ConditionReconciling is present while the operator makes progress or waits for a dependency.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is present when the object cannot become Ready without user action.
	ConditionStalled = "Stalled"
	// ConditionSuspended is present while spec.suspend or AnnotationSuspended is true.
	ConditionSuspended = "Suspended"
	// ConditionFresh reports whether the last daily build succeeded.
	ConditionFresh = "Fresh"
)

// The reasons of a false Ready or Fresh condition that `footfall build` distinguishes.
const (
	// ReasonBuilding means that a build of the current generation is due or running.
	ReasonBuilding = "Building"
	// ReasonProjectNotReady means that the object is waiting for its Project or for one of the Project's workers.
	ReasonProjectNotReady = "ProjectNotReady"
	// ReasonRetrying means that the reconcile failed with a transient error, and is retried with backoff.
	ReasonRetrying = "Retrying"
	// ReasonBuildFailed means that a build ran and failed to compute this object.
	ReasonBuildFailed = "BuildFailed"
	// ReasonWaitingForData means that a table in a TagTemplate's waitFor does not contain the required day yet.
	ReasonWaitingForData = "WaitingForData"
	// ReasonJobFailed means that the build Job failed before it recorded a result.
	ReasonJobFailed = "JobFailed"
	// ReasonStageStuck means that a processing stage that the object depends on is in the state StageStuck.
	ReasonStageStuck = "StageStuck"
)

// The reasons of a Warning.
const (
	// ReasonUnknownEvent means that no stored event has a name that the object depends on.
	ReasonUnknownEvent = "UnknownEvent"
	// ReasonUnknownProperty means that no stored event has a property that the object depends on.
	ReasonUnknownProperty = "UnknownProperty"
	// ReasonUnknownTrait means that nobody has a trait that the object depends on.
	ReasonUnknownTrait = "UnknownTrait"
	// ReasonPeopleSetAside means that a build left out the people whose data exceeded its limits.
	ReasonPeopleSetAside = "PeopleSetAside"
)

// Warning is a reason to doubt an object's figures. It does not affect the object's conditions.
type Warning struct {
	// The type of warning: UnknownEvent, UnknownProperty, UnknownTrait or PeopleSetAside.
	Reason string `json:"reason"`
	// The warning as text. For an unknown name, it suggests the nearest name that at least 10 people have.
	Message string `json:"message"`
}

// AnnotationBuildRequest requests a build of the annotated object each time its value changes. On a Project, it
// requests a build of every object. A value that starts with "full:" requests a full build, which reads every event
// again.
const AnnotationBuildRequest = "footfall.dev/build-request"

// Object is implemented by every Footfall kind.
//
// +kubebuilder:object:generate=false
type Object interface {
	metav1.Object
	runtime.Object
	// CommonStatus returns the status fields that are common to every kind.
	CommonStatus() *Status
	// Suspended reports whether spec.suspend is true.
	Suspended() bool
}

// Buildable is implemented by the kinds that build Jobs compute: TagDefinition, Segment, Insight and Dataset.
//
// +kubebuilder:object:generate=false
type Buildable interface {
	Object
	// GetBuildStatus returns the status fields that describe the last successful build.
	GetBuildStatus() *BuildStatus
	// PeopleCount returns the number of people in that build, or nil if it is unknown or does not apply.
	PeopleCount() *int64
}

// Status holds the status fields that are common to every kind.
type Status struct {
	// The metadata.generation that the conditions describe. It is -1 until the operator has reconciled the object.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// The object's conditions. Ready, Reconciling and Stalled follow kstatus. Suspended is present while the object is
	// suspended, and Fresh reports whether the last daily build of a built object succeeded.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// BuildStatus describes the last successful build of an object.
type BuildStatus struct {
	// The day that the build describes: spec.asOf if it is set, or else the day on which the build ran.
	// +optional
	BuiltFor Date `json:"builtFor,omitempty"`
	// When the build ran.
	// +optional
	BuiltAt *metav1.Time `json:"builtAt,omitempty"`
	// The objects that this object is built from, as tag/NAME, segment/NAME, tagtemplate/NAME and eventdefinition/NAME.
	// +optional
	DependsOn []string `json:"dependsOn,omitempty"`
	// The values of the footfall.dev/build-request annotations that the last build handled, whether or not it
	// succeeded.
	// +optional
	HandledRequests []string `json:"handledRequests,omitempty"`
}
