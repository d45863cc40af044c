package controllers

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	autoscalingv2ac "k8s.io/client-go/applyconfigurations/autoscaling/v2"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	networkingv1ac "k8s.io/client-go/applyconfigurations/networking/v1"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
)

// newWorkload returns the workload of role, whose Pods receive only the credentials in secretRefs. Its revision, a hash
// whose change restarts the Pods, covers those credentials and the settings of the stores (Kafka, ClickHouse) that the
// role connects to.
func (p *projectScope) newWorkload(role string, secretRefs project.SecretRefs) workload {
	// Only the operator reads these three fields, so a change to them must not restart the Pods.
	kafkaSpec := p.settings.Kafka
	kafkaSpec.Retention = ""
	kafkaSpec.ReplicationFactor = 0
	kafkaSpec.ManageTopics = nil
	storeSpecs := []any{kafkaSpec}
	if role != roleIngest {
		storeSpecs = append(storeSpecs, p.settings.ClickHouse)
	}
	secrets := secretValues{}
	for variable := range secretRefs {
		secrets[variable] = p.secrets[variable]
	}
	return workload{
		Worker:           p.settings.ResolveWorker(role),
		role:             role,
		namespace:        p.object.Namespace,
		image:            p.Image,
		imagePullSecrets: p.settings.ImagePullSecrets,
		secrets:          secretRefs,
		revision:         digest.HashJSON(storeSpecs, secrets),
	}
}

// newIngestWorkload returns the ingest worker, which has the Kafka and GeoIP credentials but not ClickHouse's.
func (p *projectScope) newIngestWorkload() workload {
	secretRefs := p.settings.ListGeoIPSecretRefs()
	maps.Copy(secretRefs, p.settings.ListKafkaSecretRefs())
	w := p.newWorkload(roleIngest, secretRefs)
	w.revision = digest.HashJSON(w.revision, p.settings.Ingest.Places)
	w.hasService = true
	return w
}

// newWindowWorkload returns the worker that stores events in ClickHouse. It has no replicas while the Project is
// suspended.
func (p *projectScope) newWindowWorkload() workload {
	w := p.newWorkload(roleWindow, p.listStoreSecretRefs())
	w.revision = digest.HashJSON(w.revision, p.settings.DeduplicationPeriod)
	if p.settings.Suspend {
		w.Replicas = new(int32(0))
	}
	return w
}

// newAPIWorkload returns the api worker, which serves the CLI and the console through a Service.
func (p *projectScope) newAPIWorkload() workload {
	w := p.newWorkload(roleAPI, p.listStoreSecretRefs())
	w.hasService = true
	return w
}

// newDispatchWorkload returns the dispatch worker, which delivers messages, with the Secrets of the published
// Destinations (those whose valid spec is in a ConfigMap). It skips a Destination that has a missing or unusable
// Secret: that Destination reports the error, and must not prevent the Pods from starting.
func (p *projectScope) newDispatchWorkload(ctx context.Context, published *configstore.Config) (workload, error) {
	w := p.newWorkload(roleDispatch, p.listStoreSecretRefs())
	w.optionalSecrets = project.SecretRefs{}
	allSecrets := secretValues{}
	for _, entry := range published.Destinations {
		secretRefs := destination.ListSecrets(entry.Spec)
		secrets, err := p.readEnvSecrets(ctx, p.object.Namespace, secretRefs)
		if isTransientError(err) {
			return workload{}, err
		}
		if err == nil {
			maps.Copy(w.optionalSecrets, secretRefs)
			maps.Copy(allSecrets, secrets)
		}
	}
	w.revision = digest.HashJSON(w.revision, allSecrets)
	return w, nil
}

// listOnDemandWorkloads returns the rules and dispatch workers, each only if a published object needs it.
func (p *projectScope) listOnDemandWorkloads(ctx context.Context) ([]workload, error) {
	published, err := p.readAllPublished(ctx, p.object.Namespace)
	if err != nil {
		return nil, err
	}
	var workloads []workload
	if published.NeedsRulesWorker() {
		workloads = append(workloads, p.newWorkload(roleRules, p.listStoreSecretRefs()))
	}
	if len(published.Destinations) > 0 {
		dispatch, err := p.newDispatchWorkload(ctx, published)
		if err != nil {
			return nil, err
		}
		workloads = append(workloads, dispatch)
	}
	return workloads, nil
}

// applyWorkers applies the objects of every worker that the Project needs, and deletes those of the others. It sets
// status.endpoints, status.workers and p.workersErr.
func (p *projectScope) applyWorkers(ctx context.Context) error {
	onDemand, err := p.listOnDemandWorkloads(ctx)
	if err != nil {
		return err
	}
	ingest := p.newIngestWorkload()
	api := p.newAPIWorkload()
	desired := append([]workload{ingest, p.newWindowWorkload(), api}, onDemand...)
	p.object.Status.Endpoints = v1alpha1.Endpoints{Ingest: ingest.serviceURL(), API: api.serviceURL()}
	p.object.Status.Workers = map[string]string{}

	var unreadyMessages []string
	for _, w := range desired {
		deployment, err := p.applyWorker(ctx, w)
		if err != nil {
			return err
		}
		if err := checkDeploymentReady(deployment); err != nil {
			unreadyMessages = append(unreadyMessages, w.name()+" "+err.Error())
		}
	}
	if len(unreadyMessages) > 0 {
		p.workersErr = newWaitingError("WorkersNotReady", "%s", strings.Join(unreadyMessages, "; "))
	}

	if ingressSpec := p.settings.Ingest.Ingress; ingressSpec != nil {
		ingress := ingest.buildIngress(ingressSpec)
		if _, err := applyChild(ctx, p.operator, p.object, ingress, networkingv1ac.ExtractIngress); err != nil {
			return err
		}
	}
	return p.pruneWorkers(ctx, desired...)
}

// applyWorker applies the Service, PodDisruptionBudget, Deployment and autoscaler of w, and sets its entry in
// status.workers. It returns the Deployment.
func (p *projectScope) applyWorker(ctx context.Context, w workload) (*appsv1.Deployment, error) {
	if w.hasService {
		if _, err := applyChild(ctx, p.operator, p.object, w.buildService(), corev1ac.ExtractService); err != nil {
			return nil, err
		}
	}
	budget := w.buildDisruptionBudget()
	if _, err := applyChild(ctx, p.operator, p.object, budget, policyv1ac.ExtractPodDisruptionBudget); err != nil {
		return nil, err
	}
	deployment, err := p.applyDeployment(ctx, w)
	if err != nil {
		return nil, err
	}
	if w.Autoscaling != nil {
		_, err := applyChild(ctx, p.operator, p.object, w.buildAutoscaler(),
			autoscalingv2ac.ExtractHorizontalPodAutoscaler)
		if err != nil {
			return nil, err
		}
	}
	desiredReplicas := ptr.Deref(deployment.Spec.Replicas, 1)
	p.object.Status.Workers[w.role] = fmt.Sprintf("%d/%d", deployment.Status.ReadyReplicas, desiredReplicas)
	return deployment, nil
}

// applyDeployment applies and returns the Deployment of w. It resumes one that was stopped for an offline migration.
func (p *projectScope) applyDeployment(ctx context.Context, w workload) (*appsv1.Deployment, error) {
	if w.Autoscaling != nil && w.Replicas == nil {
		if err := p.transferReplicasOwnership(ctx, w); err != nil {
			return nil, fmt.Errorf("transferring the replica count of Deployment %s: %w", w.name(), err)
		}
	}
	deployment, err := applyChild(ctx, p.operator, p.object, w.buildDeployment(), appsv1ac.ExtractDeployment)
	if err != nil || !hasSavedReplicas(deployment) {
		return deployment, err
	}
	deployment, err = p.restoreReplicas(ctx, w)
	if err != nil {
		return nil, fmt.Errorf("restoring the replica count of Deployment %s after a migration: %w", w.name(), err)
	}
	return deployment, nil
}

// pruneWorkers deletes the Project's Deployments, PodDisruptionBudgets, autoscalers and Ingress, except for those that
// a workload in keep needs.
func (p *projectScope) pruneWorkers(ctx context.Context, keep ...workload) error {
	var workerNames, autoscalerNames, ingressNames []string
	for _, w := range keep {
		workerNames = append(workerNames, w.name())
		if w.Autoscaling != nil {
			autoscalerNames = append(autoscalerNames, w.name())
		}
		if p.settings.Ingest.Ingress != nil {
			ingressNames = append(ingressNames, w.name())
		}
	}
	keptNamesByKind := map[client.ObjectList][]string{
		&appsv1.DeploymentList{}:                     workerNames,
		&policyv1.PodDisruptionBudgetList{}:          workerNames,
		&autoscalingv2.HorizontalPodAutoscalerList{}: autoscalerNames,
		&networkingv1.IngressList{}:                  ingressNames,
	}
	for list, keptNames := range keptNamesByKind {
		if err := p.pruneChildren(ctx, list, keptNames); err != nil {
			return err
		}
	}
	return nil
}

// pruneChildren deletes the objects of list's kind that the Project controls and whose names are not in keptNames.
func (p *projectScope) pruneChildren(ctx context.Context, list client.ObjectList, keptNames []string) error {
	if err := p.client.List(ctx, list, client.InNamespace(p.object.Namespace)); err != nil {
		return fmt.Errorf("listing %T: %w", list, err)
	}
	return meta.EachListItem(list, func(item runtime.Object) error {
		child := item.(client.Object)
		isDeleted := child.GetDeletionTimestamp() != nil
		if isDeleted || !metav1.IsControlledBy(child, p.object) || slices.Contains(keptNames, child.GetName()) {
			return nil
		}
		if err := p.client.Delete(ctx, child); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting %s %s: %w", getKind(child), child.GetName(), err)
		}
		return nil
	})
}

// checkDeploymentReady returns nil if deployment has finished rolling out, and has a ready Pod or zero replicas.
// Scaling, or the loss of one Pod among several, therefore does not make it unready. The error's message, such as "is
// rolling out", is written to follow the Deployment's name.
func checkDeploymentReady(deployment *appsv1.Deployment) error {
	status := deployment.Status
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue {
			return errors.New("cannot create Pods: " + condition.Message)
		}
	}
	if status.ReadyReplicas == 0 && ptr.Deref(deployment.Spec.Replicas, 1) > 0 {
		return errors.New("has no ready Pod")
	}
	if status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas < status.Replicas {
		return errors.New("is rolling out")
	}
	return nil
}
