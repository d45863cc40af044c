package controllers

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/api/v1alpha1"
)

// maxConditionMessageBytes is the length at which a condition's message is truncated.
const maxConditionMessageBytes = 1000

// warningsSuffix ends the Ready message of an object that has warnings, so that `kubectl get` shows that they exist.
const warningsSuffix = "; see status.warnings"

// connectionDetailsPattern matches the parts of a network error that differ for each connection: the local address, and
// the ClickHouse driver's connection id. It captures the text to keep.
var connectionDetailsPattern = regexp.MustCompile(`(tcp )\S+->| \(conn_id=[^)]*\)`)

// conditionError is an expected reason for an object not to be Ready. The reconciler reports it in the object's
// conditions, and does not retry it with backoff. Every other error is transient.
type conditionError struct {
	// stalled is true if only user action can resolve the error. Otherwise the object is waiting for a dependency,
	// and a watch or reconcileResult.requeueAfter triggers the next reconcile.
	stalled bool
	reason  string
	message string
}

func (e *conditionError) Error() string { return e.message }

// errStatusUnavailable means that the Project controller has not yet provided the data for an object's status, as
// after an operator restart. The reconciler then keeps the existing status, if it describes the current generation.
var errStatusUnavailable = newWaitingError(v1alpha1.ReasonProjectNotReady, "waiting for the Project")

// newWaitingError returns an error that sets the Reconciling condition, with reason and the formatted message.
func newWaitingError(reason, format string, args ...any) error {
	return &conditionError{reason: reason, message: fmt.Sprintf(format, args...)}
}

// newStalledError returns an error that sets the Stalled condition, with reason and the message of cause.
func newStalledError(reason string, cause error) error {
	return &conditionError{stalled: true, reason: reason, message: cause.Error()}
}

// newInvalidSpecError returns a stalled error for a spec that fails validation.
func newInvalidSpecError(cause error) error {
	return newStalledError("InvalidSpec", cause)
}

// isTransientError reports whether err is neither nil nor a *conditionError.
func isTransientError(err error) bool {
	_, isConditionError := errors.AsType[*conditionError](err)
	return err != nil && !isConditionError
}

// summarizeConditions sets observedGeneration and the Ready, Reconciling, Stalled and Suspended conditions of object,
// as kstatus expects them. The object is Ready, with readyMessage, if reconcileErr is nil.
func (o *operator) summarizeConditions(object v1alpha1.Object, readyMessage string, reconcileErr error) {
	object.CommonStatus().ObservedGeneration = object.GetGeneration()

	isReady := reconcileErr == nil
	isStalled := false
	reason := "Ready"
	message := cmp.Or(readyMessage, "ready")
	if conditionErr, ok := errors.AsType[*conditionError](reconcileErr); ok {
		isStalled = conditionErr.stalled
		reason = conditionErr.reason
		message = conditionErr.message
	} else if reconcileErr != nil {
		reason = v1alpha1.ReasonRetrying
		message = reconcileErr.Error()
	}

	o.setCondition(object, v1alpha1.ConditionReady, isReady, reason, message)
	o.setOrRemoveCondition(object, v1alpha1.ConditionReconciling, !isReady && !isStalled, reason, message)
	o.setOrRemoveCondition(object, v1alpha1.ConditionStalled, isStalled, reason, message)
	o.setOrRemoveCondition(
		object, v1alpha1.ConditionSuspended, object.Suspended(), "Suspended", getSuspendedMessage(object))
}

// setCondition sets the condition conditionType of object to isTrue. It joins the lines of message, and truncates the
// result to maxConditionMessageBytes. It removes the details of a connection, so that retries do not change the status.
func (o *operator) setCondition(object v1alpha1.Object, conditionType string, isTrue bool, reason, message string) {
	message = connectionDetailsPattern.ReplaceAllString(message, "$1")
	message = strings.ReplaceAll(message, "\n", "; ")
	message = strings.ToValidUTF8(message[:min(len(message), maxConditionMessageBytes)], "")
	status := metav1.ConditionFalse
	if isTrue {
		status = metav1.ConditionTrue
	}
	meta.SetStatusCondition(&object.CommonStatus().Conditions, metav1.Condition{
		Type:               conditionType,
		Status:             status,
		Reason:             reason,
		Message:            message,
		ObservedGeneration: object.GetGeneration(),
		LastTransitionTime: metav1.NewTime(o.Clock.Now()),
	})
}

// setOrRemoveCondition sets the condition conditionType of object if isTrue, and otherwise removes it.
func (o *operator) setOrRemoveCondition(
	object v1alpha1.Object, conditionType string, isTrue bool, reason, message string,
) {
	if !isTrue {
		meta.RemoveStatusCondition(&object.CommonStatus().Conditions, conditionType)
		return
	}
	o.setCondition(object, conditionType, true, reason, message)
}

// getReadyCondition returns the Ready condition of object, or the zero value before its first reconcile.
func getReadyCondition(object v1alpha1.Object) metav1.Condition {
	ready := meta.FindStatusCondition(object.CommonStatus().Conditions, v1alpha1.ConditionReady)
	if ready == nil {
		return metav1.Condition{}
	}
	return *ready
}

// recordReadinessEvent records a Kubernetes Event if the reason of the Ready condition differs between original and
// updated. The Event is a warning if updated is stalled, retrying or stuck.
func (o *operator) recordReadinessEvent(original, updated v1alpha1.Object) {
	ready := getReadyCondition(updated)
	if ready.Reason == getReadyCondition(original).Reason {
		return
	}
	isStalled := meta.IsStatusConditionTrue(updated.CommonStatus().Conditions, v1alpha1.ConditionStalled)
	eventType := corev1.EventTypeNormal
	if isStalled || ready.Reason == v1alpha1.ReasonRetrying || ready.Reason == v1alpha1.ReasonStageStuck {
		eventType = corev1.EventTypeWarning
	}
	o.recorder.Eventf(updated, nil, eventType, ready.Reason, "Reconcile", "%s", ready.Message)
}

// newStatusTime returns t truncated to seconds, as the API server stores it. With more precision, the status would
// differ from the stored one in every reconcile.
func newStatusTime(t time.Time) *metav1.Time {
	return new(metav1.NewTime(t).Rfc3339Copy())
}
