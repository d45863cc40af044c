package controllers

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/validation"
)

const (
	// reconcileTimeout bounds one call of a kind's reconcile function.
	reconcileTimeout = time.Minute
	// minRetryDelay and maxRetryDelay bound the exponential backoff after a transient error.
	minRetryDelay = 50 * time.Millisecond
	maxRetryDelay = 10 * time.Second
	// conflictRetryDelay lets the cache catch up after a status update was based on a stale object.
	conflictRetryDelay = 20 * time.Millisecond
	// pollInterval is the requeue delay of an object that depends on what the operator cannot watch: Secrets, Kafka
	// and ClickHouse.
	pollInterval = 10 * time.Second
	// dependencyPollInterval is the requeue delay of an object that waits for a build, a worker or a Pod's exit.
	dependencyPollInterval = time.Second
)

// reconcileResult holds the outputs of a kind's reconcile function other than its error and the object's status.
type reconcileResult struct {
	// readyMessage is the message of the Ready condition if the function returns nil.
	readyMessage string
	// requeueAfter, if positive, schedules another reconcile even if no watched object changes.
	requeueAfter time.Duration
	// gauges are exported until the object's next reconcile.
	gauges []prometheus.Metric
}

// reconciler implements the steps that are common to every kind T. It gets the object, calls reconcileObject,
// converts the returned error to conditions, and updates the status if it changed.
type reconciler[T v1alpha1.Object] struct {
	*operator
	// reconcileObject does the kind's work, and sets the kind's own status fields in the object. It returns nil if the
	// object is Ready, a *conditionError if it is waiting for a dependency or stalled until the user acts, and any
	// other error to be retried with backoff.
	reconcileObject func(context.Context, T, *reconcileResult) error
	// onDeleted, if not nil, is called with the name of an object that no longer exists.
	onDeleted func(types.NamespacedName)
}

// Reconcile implements reconcile.Reconciler. It leaves the status unchanged during shutdown, and after
// errStatusUnavailable if the status describes the current generation. If a suspended object fails to reconcile, it
// suspends the object's last valid spec, which the workers still use.
func (r reconciler[T]) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := newObject[T]()
	err := r.client.Get(ctx, request.NamespacedName, object)
	if err != nil || object.GetDeletionTimestamp() != nil {
		objectGauges.delete(getKind(object), request.NamespacedName)
		if apierrors.IsNotFound(err) && r.onDeleted != nil {
			r.onDeleted(request.NamespacedName)
		}
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	v1alpha1.ApplySuspendAnnotation(object)
	original := object.DeepCopyObject().(T)

	var result reconcileResult
	defer objectGauges.update(object, &result)
	reconcileErr := r.validateAndReconcile(ctx, object, &result)
	if reconcileErr != nil && object.Suspended() {
		if err := r.suspendPublishedSpec(ctx, object); err != nil {
			return reconcile.Result{}, err
		}
	}

	isShuttingDown := ctx.Err() != nil
	isStatusCurrent := original.CommonStatus().ObservedGeneration == object.GetGeneration()
	if isShuttingDown || (isStatusCurrent && errors.Is(reconcileErr, errStatusUnavailable)) {
		return reconcile.Result{RequeueAfter: result.requeueAfter}, nil
	}

	r.summarizeConditions(object, result.readyMessage, reconcileErr)
	if !equality.Semantic.DeepEqual(original, object) {
		err := r.client.Status().Update(ctx, object)
		if apierrors.IsConflict(err) {
			return reconcile.Result{RequeueAfter: conflictRetryDelay}, nil
		}
		if err != nil {
			return reconcile.Result{}, client.IgnoreNotFound(fmt.Errorf("updating status: %w", err))
		}
		r.recordReadinessEvent(original, object)
	}
	if isTransientError(reconcileErr) {
		return reconcile.Result{}, reconcileErr
	}
	return reconcile.Result{RequeueAfter: result.requeueAfter}, nil
}

// validateAndReconcile calls reconcileObject with reconcileTimeout, unless the object's manifest had unknown fields.
func (r reconciler[T]) validateAndReconcile(ctx context.Context, object T, result *reconcileResult) error {
	if err := checkUnknownFields(object); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	return r.reconcileObject(ctx, object, result)
}

// checkUnknownFields returns an InvalidSpec error if the object's last-applied-configuration annotation has fields
// that its kind lacks. The API server silently drops those when validation is off, and to continue without a
// misspelled `where`, for example, would produce wrong results.
func checkUnknownFields(object v1alpha1.Object) error {
	manifest := object.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
	if manifest == "" {
		return nil
	}
	if err := errors.Join(validation.CheckUnknownFields([]byte(manifest), object)...); err != nil {
		return newInvalidSpecError(err)
	}
	return nil
}

// newObject allocates the struct that the pointer type O points to.
func newObject[O client.Object]() O {
	return reflect.New(reflect.TypeFor[O]().Elem()).Interface().(O)
}

// getKind returns the kind of object, from its Go type. The TypeMeta of a typed object is often empty.
func getKind(object client.Object) string {
	return reflect.TypeOf(object).Elem().Name()
}
