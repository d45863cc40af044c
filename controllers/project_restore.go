package controllers

import (
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
)

// conditionRestoring is present on a Project from the start of a restore until its Destinations are halted. It carries
// that state across a restart of the operator.
const conditionRestoring = "Restoring"

// pauseForRestore does nothing unless the Project has v1alpha1.AnnotationRestoring. If it has, pauseForRestore closes
// the operator's connections, deletes the build Jobs and every worker but ingest, and returns a waiting error (see
// conditionError). Without this pause, the operator would recreate the database as soon as the restore dropped it, and
// the workers would act on partly restored data.
func (p *projectScope) pauseForRestore(ctx context.Context) error {
	if p.object.Annotations[v1alpha1.AnnotationRestoring] != "true" {
		return nil
	}
	p.setCondition(p.object, conditionRestoring, true, "Annotated", "the Destinations halt when the restore ends")
	p.releaseProjectState(client.ObjectKeyFromObject(p.object))
	maps.DeleteFunc(p.object.Status.Workers, func(role, _ string) bool { return role != roleIngest })
	p.object.Status.Lag = nil
	p.object.Status.Stages = nil
	if err := p.stopWorkersAndWait(ctx, p.newIngestWorkload()); err != nil {
		return err
	}
	return newWaitingError("Restoring",
		"nothing uses the database, and events wait in Kafka; remove the annotation %s once it is restored",
		v1alpha1.AnnotationRestoring)
}

// haltDestinationsAfterRestore halts each Destination that is not suspended, if the Project has conditionRestoring, and
// then removes that condition. A restored database has no record of the messages that were sent after its backup, so
// they would be sent again. This must precede the start of the dispatch worker.
func (p *projectScope) haltDestinationsAfterRestore(ctx context.Context) error {
	if !meta.IsStatusConditionTrue(p.object.Status.Conditions, conditionRestoring) {
		return nil
	}
	published, err := p.readPublishedKind(ctx, p.object.Namespace, v1alpha1.KindDestination)
	if err != nil {
		return err
	}
	for _, entry := range published.Destinations {
		// A suspended Destination already waits for a user.
		if entry.Spec.Suspend {
			continue
		}
		if err := outbox.RecordHalt(ctx, p.stores.db, entry.Name, outbox.HaltedByRestore); err != nil {
			return wrapClickHouseError(err)
		}
	}
	meta.RemoveStatusCondition(&p.object.Status.Conditions, conditionRestoring)
	return nil
}

// stopWorkersAndWait deletes all build Jobs and all workers other than keep. It returns a waiting error, and requeues
// the Project, while any of their Pods exist.
func (p *projectScope) stopWorkersAndWait(ctx context.Context, keep ...workload) error {
	if err := p.deleteWorkersAndJobs(ctx, keep...); err != nil {
		return err
	}
	pods, err := p.listPods(ctx)
	if err != nil {
		return err
	}
	for _, pod := range pods {
		role := pod.Labels[labelComponent]
		isKept := slices.ContainsFunc(keep, func(w workload) bool { return w.role == role })
		// The operator can run in a Project's namespace.
		if role != "operator" && !isKept {
			p.result.requeueAfter = dependencyPollInterval
			return newWaitingError("Stopping", "waiting for the Pods to stop")
		}
	}
	return nil
}

// deleteWorkersAndJobs deletes all build Jobs and all workers other than keep.
func (p *projectScope) deleteWorkersAndJobs(ctx context.Context, keep ...workload) error {
	if err := p.pruneWorkers(ctx, keep...); err != nil {
		return err
	}
	jobs, err := p.listJobs(ctx, p.client)
	if err != nil {
		return err
	}
	return p.deleteJobs(ctx, jobs...)
}

// listPods returns all of Footfall's Pods in the namespace. It reads from the API server, because the cache holds only
// the ingest Pods.
func (p *projectScope) listPods(ctx context.Context) ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := p.apiReader.List(ctx, &pods, client.InNamespace(p.object.Namespace),
		client.MatchingLabels{labelName: appName})
	if err != nil {
		return nil, fmt.Errorf("listing Pods: %w", err)
	}
	return pods.Items, nil
}
