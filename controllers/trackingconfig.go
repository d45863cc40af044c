package controllers

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
)

func (o *operator) setUpTrackingConfigController(mgr manager.Manager) error {
	// A change to any TrackingConfig's ConfigMap can release or take a write key that another one requests.
	isSourceConfigMap := predicate.NewPredicateFuncs(func(configMap client.Object) bool {
		return configMap.GetLabels()[configstore.KindLabel] == v1alpha1.KindTrackingConfig
	})
	enqueueAllSources := o.enqueueAll(&v1alpha1.TrackingConfigList{})
	return o.newDependentControllerBuilder(mgr, &v1alpha1.TrackingConfig{}, &v1alpha1.TrackingConfigList{}).
		Watches(&corev1.ConfigMap{}, enqueueAllSources, builder.WithPredicates(isSourceConfigMap)).
		Watches(&corev1.Pod{}, enqueueAllSources).
		WatchesRawSource(o.traffic.newWatchSource()).
		Complete(reconciler[*v1alpha1.TrackingConfig]{operator: o, reconcileObject: o.reconcileTrackingConfig})
}

// reconcileTrackingConfig validates a TrackingConfig, which is also called a source, and publishes it (writes it to the
// ConfigMap that ingest reads). It also copies the source's event counts to its status. The source is Ready once its
// Project is and every ready ingest Pod serves the published version.
func (o *operator) reconcileTrackingConfig(
	ctx context.Context, object *v1alpha1.TrackingConfig, result *reconcileResult,
) error {
	o.traffic.copyToStatus(object)
	if object.Spec.WriteKeySecretRef != nil {
		result.requeueAfter = pollInterval
	}
	version, err := o.publishSource(ctx, object)
	if err != nil {
		// The last valid revision stays in effect, so status.servedBy must still follow the Pods.
		if publishedVersion, ok := o.getPublishedVersion(ctx, object); ok {
			_ = o.updateServedStatus(ctx, object, publishedVersion, result) // The error in the spec takes precedence.
		}
		return err
	}

	notServedErr := o.updateServedStatus(ctx, object, version, result)
	if object.Spec.Suspend {
		result.readyMessage = "suspended; requests are refused"
	}
	if err := o.checkProjectReady(ctx, object.Namespace, listStagesUnlessSuspended(object, stage.Sink)...); err != nil {
		return err
	}
	return notServedErr
}

// publishSource validates object, publishes it with the hash of its write key, and returns the published version. It
// sets status.revision and status.trusted.
func (o *operator) publishSource(ctx context.Context, object *v1alpha1.TrackingConfig) (string, error) {
	compiled, err := tracking.Compile(object.Name, object.Spec)
	if err != nil {
		return "", newInvalidSpecError(err)
	}
	writeKey, err := o.getWriteKey(ctx, object)
	if err != nil {
		return "", err
	}
	entry := configstore.NewEntry(object, object.Spec)
	entry.KeyHash = configstore.HashWriteKey([]byte(writeKey))
	if err := o.checkWriteKeyUnique(ctx, object, entry.KeyHash); err != nil {
		return "", err
	}
	if err := publishEntry(ctx, o, object, entry); err != nil {
		return "", err
	}
	object.Status.Revision = object.Generation
	object.Status.Trusted = new(compiled.Trusted)
	return entry.Version(), nil
}

// getWriteKey returns the write key of object, from its spec or from the Secret that its spec refers to.
func (o *operator) getWriteKey(ctx context.Context, object *v1alpha1.TrackingConfig) (string, error) {
	ref := object.Spec.WriteKeySecretRef
	if ref == nil {
		return object.Spec.WriteKey, nil
	}
	secrets, err := o.readSecrets(ctx, object.Namespace, project.SecretRefs{"key": *ref})
	if err != nil {
		return "", err
	}
	writeKey := project.TrimLineEnding(secrets.getValue("key"))
	if writeKey == "" {
		return "", newInvalidSpecError(errors.New("spec.writeKeySecretRef: the value in the Secret is empty"))
	}
	return writeKey, nil
}

// checkWriteKeyUnique returns a stalled error (see conditionError) if another source has published keyHash. If two
// sources published it concurrently, it belongs to the first by name, as it does in ingest.
func (o *operator) checkWriteKeyUnique(ctx context.Context, object *v1alpha1.TrackingConfig, keyHash string) error {
	published, err := o.readPublishedKind(ctx, object.Namespace, v1alpha1.KindTrackingConfig)
	if err != nil {
		return err
	}
	keyOwner, isInUse := published.SourcesByKeyHash()[keyHash]
	if isInUse && keyOwner.Name != object.Name {
		return newStalledError("KeyInUse",
			fmt.Errorf("TrackingConfig %q has the same write key; give each source its own", keyOwner.Name))
	}
	return nil
}

// getPublishedVersion returns the version of object that is published, or false if there is none or it is unreadable.
func (o *operator) getPublishedVersion(ctx context.Context, object *v1alpha1.TrackingConfig) (string, bool) {
	published, err := o.readPublishedKind(ctx, object.Namespace, v1alpha1.KindTrackingConfig)
	if err != nil {
		return "", false
	}
	for _, entry := range published.Sources {
		if entry.UID == object.UID {
			return entry.Version(), true
		}
	}
	return "", false
}

// updateServedStatus sets status.servedBy and result.readyMessage. It returns a waiting error unless ingest has a ready
// Pod and every ready Pod serves version. It blocks for up to versionWaitTimeout, and sets result.requeueAfter if a Pod
// does not serve version by then.
func (o *operator) updateServedStatus(
	ctx context.Context, object *v1alpha1.TrackingConfig, version string, result *reconcileResult,
) error {
	rollout, err := o.waitForIngestRollout(ctx, object.Namespace, object.Name, version)
	if err != nil {
		return err
	}
	revision := object.Status.Revision
	object.Status.ServedBy = fmt.Sprintf("%d/%d", rollout.updatedPods, rollout.readyPods)
	result.readyMessage = fmt.Sprintf(
		"revision %d is served by %d of %d pods", revision, rollout.updatedPods, rollout.readyPods)
	if rollout.readyPods == 0 {
		return newWaitingError("NotServed", "revision %d is published, but ingest has no ready Pod", revision)
	}
	if rollout.podErr != nil {
		result.requeueAfter = versionWaitTimeout
		return newWaitingError("NotServed", "%s; %v", result.readyMessage, rollout.podErr)
	}
	return nil
}
