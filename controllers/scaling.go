package controllers

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	autoscalingv2ac "k8s.io/client-go/applyconfigurations/autoscaling/v2"
	policyv1ac "k8s.io/client-go/applyconfigurations/policy/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// handoverFieldOwner is the field manager that owns a Deployment's replica count after the operator (fieldOwner) stops
// setting it, until an autoscaler first changes it.
const handoverFieldOwner = fieldOwner + "-handover"

// buildDisruptionBudget returns a PodDisruptionBudget that lets a node drain evict one Pod at a time, so it never
// blocks on a worker that has a single Pod. It always allows the eviction of unready Pods, because Pods become unready
// during a store outage and must not block a drain then.
func (w workload) buildDisruptionBudget() *policyv1ac.PodDisruptionBudgetApplyConfiguration {
	spec := policyv1ac.PodDisruptionBudgetSpec().
		WithSelector(w.buildSelector()).
		WithMaxUnavailable(intstr.FromInt32(1)).
		WithUnhealthyPodEvictionPolicy(policyv1.AlwaysAllow)
	return policyv1ac.PodDisruptionBudget(w.name(), w.namespace).WithLabels(w.labels()).WithSpec(spec)
}

// buildAutoscaler returns a HorizontalPodAutoscaler that scales the Deployment by CPU. w.Autoscaling must not be nil.
func (w workload) buildAutoscaler() *autoscalingv2ac.HorizontalPodAutoscalerApplyConfiguration {
	deploymentRef := autoscalingv2ac.CrossVersionObjectReference().
		WithAPIVersion("apps/v1").
		WithKind("Deployment").
		WithName(w.name())
	cpuTarget := autoscalingv2ac.MetricTarget().
		WithType(autoscalingv2.UtilizationMetricType).
		WithAverageUtilization(w.Autoscaling.TargetCPUPercent)
	cpuMetric := autoscalingv2ac.MetricSpec().
		WithType(autoscalingv2.ResourceMetricSourceType).
		WithResource(autoscalingv2ac.ResourceMetricSource().WithName(corev1.ResourceCPU).WithTarget(cpuTarget))
	spec := autoscalingv2ac.HorizontalPodAutoscalerSpec().
		WithScaleTargetRef(deploymentRef).
		WithMinReplicas(w.Autoscaling.MinReplicas).
		WithMaxReplicas(w.Autoscaling.MaxReplicas).
		WithMetrics(cpuMetric)
	return autoscalingv2ac.HorizontalPodAutoscaler(w.name(), w.namespace).WithLabels(w.labels()).WithSpec(spec)
}

// transferReplicasOwnership makes handoverFieldOwner an owner of a replica count that fieldOwner set, so that the count
// persists until the autoscaler changes it. Otherwise the API server would reset it to 1 when fieldOwner stops applying
// it. A count of 0 is not transferred: an autoscaler is inactive at 0, so that count must be reset.
func (p *projectScope) transferReplicasOwnership(ctx context.Context, w workload) error {
	var deployment appsv1.Deployment
	if err := p.client.Get(ctx, client.ObjectKey{Namespace: w.namespace, Name: w.name()}, &deployment); err != nil {
		return client.IgnoreNotFound(err)
	}
	replicas, err := getOwnedReplicas(&deployment)
	if err != nil || ptr.Deref(replicas, 0) == 0 {
		return err
	}
	replicasOnly := appsv1ac.Deployment(w.name(), w.namespace).
		WithSpec(appsv1ac.DeploymentSpec().WithReplicas(*replicas))
	return p.client.Apply(ctx, replicasOnly, client.FieldOwner(handoverFieldOwner))
}

// getOwnedReplicas returns the replica count of deployment if fieldOwner manages that field, and otherwise nil.
func getOwnedReplicas(deployment *appsv1.Deployment) (*int32, error) {
	owned, err := appsv1ac.ExtractDeployment(deployment, fieldOwner)
	if err != nil || owned.Spec == nil {
		return nil, err
	}
	return owned.Spec.Replicas, nil
}
