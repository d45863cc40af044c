package controllers

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/spec/configstore"
)

// suspendPublishedSpec sets suspend in the last valid spec of object, which is in its ConfigMap. The workers read that
// ConfigMap, so suspending an object takes effect even when its current spec is invalid. It does nothing if the object
// has no ConfigMap.
func (o *operator) suspendPublishedSpec(ctx context.Context, object v1alpha1.Object) error {
	var configMap corev1.ConfigMap
	key := client.ObjectKey{Namespace: object.GetNamespace(), Name: getConfigMapName(object)}
	if err := o.client.Get(ctx, key, &configMap); err != nil {
		return client.IgnoreNotFound(fmt.Errorf("getting ConfigMap %s: %w", key.Name, err))
	}
	patch := client.MergeFromWithOptions(configMap.DeepCopy(), client.MergeFromWithOptimisticLock{})
	changed, err := configstore.SuspendEntry(&configMap)
	if err != nil || !changed {
		return err
	}
	// A conflict means that the cached copy predates a publication, whose watch event triggers another reconcile.
	if err := o.client.Patch(ctx, &configMap, patch); err != nil && !apierrors.IsConflict(err) {
		return fmt.Errorf("suspending the spec in ConfigMap %s: %w", key.Name, err)
	}
	return nil
}

// getSuspendedMessage returns the message of the Suspended condition, which says whether `footfall suspend` or
// spec.suspend caused the suspension.
func getSuspendedMessage(object v1alpha1.Object) string {
	if object.GetAnnotations()[v1alpha1.AnnotationSuspended] == "true" {
		return "stopped by `footfall suspend`"
	}
	return "spec.suspend is true"
}
