package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	batchv1ac "k8s.io/client-go/applyconfigurations/batch/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
)

const (
	// jobHistoryLimit is the number of build Jobs that are kept for their logs.
	jobHistoryLimit = 5
	// jobRetryDelay is how long a failed Job is kept before it is deleted and created again.
	jobRetryDelay = time.Minute
)

// buildPlan is the outcome of comparing a namespace's published definitions (the valid specs in its ConfigMaps) with
// its stored build results.
type buildPlan struct {
	graph   *plan.Graph
	results buildstore.Index
	// dueSteps are the objects that need a build.
	dueSteps []*plan.Step
	// scheduledDate is the date of the latest daily build whose time has passed.
	scheduledDate string
}

// hasWork reports whether a Job is needed, to build an object or to record that one was removed.
func (b buildPlan) hasWork() bool {
	return len(b.dueSteps) > 0 || len(b.graph.ListRemovedRefs(b.results)) > 0
}

// formatJobName returns the name of the Job that executes the plan. The same work gives the same name, so that repeated
// reconciles create one Job.
func (b buildPlan) formatJobName() string {
	work := []any{b.results.LastRunID()}
	for _, step := range b.dueSteps {
		work = append(work, step.Version, step.Requests)
	}
	return "footfall-build-" + b.scheduledDate + "-" + digest.HashJSON(work)[:8]
}

// reconcileBuilds updates the buildStatusCache, and starts a build Job if one is needed and none is running. It deletes
// a stuck Job, and a finished Job whose work is still due, so that a later reconcile replaces it. During a changeBurst
// it only requeues the Project.
func (p *projectScope) reconcileBuilds(ctx context.Context) error {
	// A plan of a partly applied directory would report missing references to objects that are about to be created.
	if remaining := p.debouncer.getBurst(p.object.Namespace).timeRemaining(p.Clock.Now()); remaining > 0 {
		p.result.requeueAfter = min(p.result.requeueAfter, remaining)
		return nil
	}
	// Jobs are listed before the results are read, so that the results include those of every finished Job.
	jobs, err := p.listJobs(ctx, p.client)
	if err != nil {
		return err
	}
	planned, err := p.planBuilds(ctx)
	if err != nil {
		return err
	}

	p.planned = &planned
	if len(jobs) > 0 {
		p.latestJob = &jobs[0]
	}

	jobName := planned.formatJobName()
	existingJob := findJob(jobs, jobName)
	hasFailed := existingJob != nil && getJobOutcome(*existingJob).Type == batchv1.JobFailed
	jobFailure := ""
	if hasFailed {
		jobFailure = fmt.Sprintf(
			"the build failed, and will be tried again; see kubectl logs -n %s job/%s", p.object.Namespace, jobName)
	}
	p.updateBuildStatuses(planned, jobFailure)

	if i := slices.IndexFunc(jobs, p.isJobStuck); i >= 0 {
		return p.deleteJobs(ctx, jobs[i])
	}
	if !planned.hasWork() || p.settings.Suspend || slices.ContainsFunc(jobs, isJobRunning) {
		return nil
	}
	if existingJob == nil {
		return p.startJob(ctx, jobName, planned.scheduledDate)
	}
	if hasFailed && p.Clock.Since(getJobOutcome(*existingJob).LastTransitionTime.Time) < jobRetryDelay {
		return nil
	}
	// The Job has finished and its work is still due. Its deletion triggers a reconcile that creates it again.
	return p.deleteJobs(ctx, *existingJob)
}

// planBuilds determines which objects are due, and requeues the Project no later than the next daily build.
func (p *projectScope) planBuilds(ctx context.Context) (buildPlan, error) {
	results, err := buildstore.ReadIndex(ctx, p.stores.db)
	if err != nil {
		return buildPlan{}, wrapClickHouseError(err)
	}
	published, err := p.readAllPublished(ctx, p.object.Namespace)
	if err != nil {
		return buildPlan{}, err
	}
	now := p.Clock.Now()
	scheduledDate, nextBuildAt := p.settings.Schedule.ScheduledDate(now)
	p.result.requeueAfter = min(p.result.requeueAfter, nextBuildAt.Sub(now))

	definitions := plan.CompileAll(published, p.settings.Zone)
	if err := external.ResolveInputs(ctx, p.stores.db, definitions, results, p.settings.Zone, now); err != nil {
		return buildPlan{}, wrapClickHouseError(err)
	}
	graph := plan.NewGraph(definitions, results)
	return buildPlan{
		graph:         graph,
		results:       results,
		dueSteps:      graph.ListDueSteps(results, scheduledDate, now),
		scheduledDate: scheduledDate,
	}, nil
}

// updateBuildStatuses stores the status of each planned object in the buildStatusCache. If there is a new successful
// build, it first sleeps for catalog.MaxStaleness.
func (p *projectScope) updateBuildStatuses(planned buildPlan, jobFailure string) {
	statuses := newBuildStatusMap(planned.graph, planned.dueSteps, planned.results, jobFailure, p.settings.Suspend)
	if p.buildStatuses.hasUncachedBuild(p.object.Namespace, statuses) {
		// The api worker caches build results. After this delay, it serves every build that appears in a status.
		time.Sleep(catalog.MaxStaleness)
	}
	p.buildStatuses.update(p.object.Namespace, statuses)
}

// newBuildWorkload returns the workload of the build Jobs. Its revision is a hash of the whole Pod template, for
// isJobStuck.
func (p *projectScope) newBuildWorkload() workload {
	w := p.newWorkload(roleBuild, p.listStoreSecretRefs())
	w.revision = digest.HashJSON(w.revision, w.PodSettings, w.image, w.imagePullSecrets)
	return w
}

// isJobStuck reports whether job is unfinished, has no ready Pod, and has an outdated Pod template. A Job's template is
// immutable, so an unschedulable Job would block all builds even after the Project's spec was corrected.
func (p *projectScope) isJobStuck(job batchv1.Job) bool {
	return isJobRunning(job) &&
		ptr.Deref(job.Status.Ready, 0) == 0 &&
		job.Spec.Template.Annotations[annotationRevision] != p.newBuildWorkload().revision
}

// startJob creates a build Job called name unless another is running, and deletes the Jobs beyond jobHistoryLimit.
func (p *projectScope) startJob(ctx context.Context, name, scheduledDate string) error {
	// The cache may not yet contain a Job that the previous reconcile created.
	jobs, err := p.listJobs(ctx, p.apiReader)
	if err != nil || slices.ContainsFunc(jobs, isJobRunning) {
		return err
	}
	job := p.newBuildWorkload().buildJob(name, scheduledDate)
	if _, err := applyChild(ctx, p.operator, p.object, job, batchv1ac.ExtractJob); err != nil {
		return err
	}
	p.recorder.Eventf(p.object, nil, corev1.EventTypeNormal, "BuildStarted", "Build", "started Job %s", name)

	keptCount := min(len(jobs), jobHistoryLimit-1)
	return p.deleteJobs(ctx, jobs[keptCount:]...)
}

// listJobs returns the namespace's build Jobs from reader, newest first.
func (p *projectScope) listJobs(ctx context.Context, reader client.Reader) ([]batchv1.Job, error) {
	var jobs batchv1.JobList
	isBuildJob := client.MatchingLabels{labelManagedBy: fieldOwner, labelComponent: roleBuild}
	if err := reader.List(ctx, &jobs, client.InNamespace(p.object.Namespace), isBuildJob); err != nil {
		return nil, fmt.Errorf("listing build Jobs: %w", err)
	}
	slices.SortFunc(jobs.Items, func(a, b batchv1.Job) int {
		return b.CreationTimestamp.Compare(a.CreationTimestamp.Time)
	})
	return jobs.Items, nil
}

// deleteJobs deletes jobs and, in the background, their Pods. It does not delete a newer Job that has the same name.
func (p *projectScope) deleteJobs(ctx context.Context, jobs ...batchv1.Job) error {
	for _, job := range jobs {
		err := p.client.Delete(ctx, &job,
			client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID})
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting Job %s: %w", job.Name, err)
		}
	}
	return nil
}

// findJob returns the element of jobs that is called name, or nil.
func findJob(jobs []batchv1.Job, name string) *batchv1.Job {
	for i := range jobs {
		if jobs[i].Name == name {
			return &jobs[i]
		}
	}
	return nil
}

// getJobOutcome returns the Complete or Failed condition of job, or the zero value if job has not finished.
func getJobOutcome(job batchv1.Job) batchv1.JobCondition {
	for _, condition := range job.Status.Conditions {
		isTerminal := condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed
		if isTerminal && condition.Status == corev1.ConditionTrue {
			return condition
		}
	}
	return batchv1.JobCondition{}
}

// isJobRunning reports whether job has neither completed nor failed.
func isJobRunning(job batchv1.Job) bool {
	return getJobOutcome(job).Type == ""
}
