//go:build integration

package controllers

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/test/assert"
)

// listDeployments returns the namespace's Deployments, keyed by role.
func (f *fixture) listDeployments() map[string]*appsv1.Deployment {
	f.t.Helper()
	var deployments appsv1.DeploymentList
	assert.NoError(f.t, f.client.List(f.t.Context(), &deployments, client.InNamespace(f.namespace)))
	byRole := map[string]*appsv1.Deployment{}
	for _, deployment := range deployments.Items {
		byRole[deployment.Labels[labelComponent]] = &deployment
	}
	return byRole
}

// listReplicas returns spec.replicas of each Deployment, keyed by role.
func (f *fixture) listReplicas() map[string]int32 {
	f.t.Helper()
	replicas := map[string]int32{}
	for role, deployment := range f.listDeployments() {
		replicas[role] = *deployment.Spec.Replicas
	}
	return replicas
}

// syncDeploymentStatuses substitutes for the Deployment controller: it marks every Deployment as fully rolled out.
func (f *fixture) syncDeploymentStatuses() {
	f.t.Helper()
	for _, deployment := range f.listDeployments() {
		patch := client.MergeFrom(deployment.DeepCopy())
		replicas := *deployment.Spec.Replicas
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation,
			Replicas:           replicas,
			UpdatedReplicas:    replicas,
			ReadyReplicas:      replicas,
		}
		assert.NoError(f.t, f.client.Status().Patch(f.t.Context(), deployment, patch))
	}
}

// scaleDeployment sets the replica count of role through the scale subresource, as an autoscaler does.
func (f *fixture) scaleDeployment(role string, replicas int32) {
	f.t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: f.newObjectMeta(getWorkerName(role))}
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, replicas))
	err := f.client.SubResource("scale").Patch(f.t.Context(), deployment, patch,
		client.WithSubResourceBody(&autoscalingv1.Scale{}))
	assert.NoError(f.t, err)
}

func (f *fixture) listJobs() []batchv1.Job {
	f.t.Helper()
	var jobs batchv1.JobList
	assert.NoError(f.t, f.client.List(f.t.Context(), &jobs, client.InNamespace(f.namespace)))
	return jobs.Items
}

// getOnlyJob returns the namespace's build Job. It stops the test unless there is exactly one.
func (f *fixture) getOnlyJob() *batchv1.Job {
	f.t.Helper()
	jobs := f.listJobs()
	if len(jobs) != 1 {
		f.t.Fatalf("expected 1 Job, got %d", len(jobs))
	}
	return &jobs[0]
}
