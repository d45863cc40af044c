package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StageState says whether a processing stage keeps up with its work.
type StageState string

// The values of StageState.
const (
	// StageUpToDate means that the stage has no work, or is less than a minute behind.
	StageUpToDate StageState = "UpToDate"
	// StageBehind means that the stage has a backlog. It does not affect readiness.
	StageBehind StageState = "Behind"
	// StageStuck means that the stage has had work waiting, and has made no progress, for two minutes.
	StageStuck StageState = "Stuck"
)

// StageStatus reports the progress of one of a Project's processing stages.
type StageStatus struct {
	// The stage: sink, resolver, rules, live, dispatch, build or deletion.
	Name string `json:"name"`
	// UpToDate; Behind, from a lag of a minute until it is under 30 seconds; or Stuck, after two minutes with work
	// waiting and no progress.
	State StageState `json:"state"`
	// How long the oldest unfinished work has waited, or 0 while the stage is UpToDate. During a backlog, it is updated
	// only when it has doubled.
	LagSeconds int64 `json:"lagSeconds"`
	// The most recent error since the stage was last UpToDate, without the values that it quoted.
	// +optional
	LastError string `json:"lastError,omitempty"`
	// When a Stuck stage last made progress.
	// +optional
	StuckSince *metav1.Time `json:"stuckSince,omitempty"`
	// The position at which a Stuck stage has stopped, such as a partition and an offset.
	// +optional
	Checkpoint string `json:"checkpoint,omitempty"`
}
