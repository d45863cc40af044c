package controllers

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// An offline migration is a schema change that running workers would not survive. To apply such a migration, the
// operator stops every worker that uses ClickHouse, waits for their Pods to exit, migrates, and resumes them. Ingest
// uses only Kafka, and keeps running.
//
// The operator keeps no state for this in memory, so it can be killed at any point. The database records whether the
// migration is pending, and each Deployment records whether it is stopped and how many replicas it had.
//
// A Deployment is stopped under fieldOwner, so that the next server-side apply by any release resumes it. A rollback to
// a release that has no offline migrations therefore needs no manual step.
const (
	reasonMigrating = "Migrating"
	// migrationFieldOwner is the field manager of annotationReplicasBeforeMigration and of the replica count that is
	// restored from it. It differs from fieldOwner so that both remain when the operator applies the Deployment.
	migrationFieldOwner = fieldOwner + "-migration"
	// migrationGate is the scheduling gate in the Pod template of a stopped Deployment. A HorizontalPodAutoscaler
	// ignores a Deployment that has zero replicas, but other autoscalers, such as KEDA, scale it up again. The gate
	// prevents the Pods that they create from running.
	migrationGate = "footfall.dev/migration"
	// annotationReplicasBeforeMigration holds the replica count to restore. It is not written if the Project's spec
	// sets the count, since the spec then determines it again.
	annotationReplicasBeforeMigration = "footfall.dev/replicas-before-migration"
)

const (
	// migrationTimeout replaces reconcileTimeout for the migrations. One that reads the events can take longer than a
	// reconcile, and would start again from its beginning after each timeout.
	migrationTimeout = time.Hour
	// defaultSlowMigrationThreshold is operator.slowMigrationThreshold outside tests.
	defaultSlowMigrationThreshold = 10 * time.Second
)

// databaseWorkerRoles are the roles of the Deployments that connect to ClickHouse. The window worker is the one that
// copies events from Kafka.
var databaseWorkerRoles = []string{roleWindow, roleAPI, roleRules, roleDispatch}

// migrateSchema applies the pending migrations. If one is offline, it first stops the workers and the build Jobs, and
// returns a waiting error (see conditionError) with reasonMigrating until all their Pods have exited. applyDeployment
// resumes the workers.
func (p *projectScope) migrateSchema(ctx context.Context) error {
	offline, err := p.stores.db.NeedsOfflineMigration(ctx)
	if err != nil {
		return wrapClickHouseError(err)
	}
	if offline {
		running, err := p.stopDatabaseClients(ctx)
		if err != nil {
			return err
		}
		if len(running) > 0 {
			p.result.requeueAfter = dependencyPollInterval
			if err := p.reconcileIngestOnly(ctx); err != nil {
				return err
			}
			return newWaitingError(reasonMigrating,
				"waiting for %s to stop before migrating the database; ingest keeps accepting events",
				strings.Join(running, ", "))
		}
	}
	return wrapClickHouseError(p.runMigrations(ctx))
}

// runMigrations applies the pending migrations within migrationTimeout, even if ctx ends earlier. If they take longer
// than p.slowMigrationThreshold, it writes the Project's status while they run, and sets p.isMigrationSlow.
func (p *projectScope) runMigrations(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), migrationTimeout)
	defer cancel()
	migrateErr := make(chan error, 1)
	go func() { migrateErr <- p.stores.db.Migrate(ctx, p.settings.Zone) }()

	select {
	case err := <-migrateErr:
		return err
	case <-time.After(p.slowMigrationThreshold):
	}
	p.isMigrationSlow = true
	p.writeMigratingStatus(ctx)
	return <-migrateErr
}

// writeMigratingStatus updates the Project's status to reasonMigrating before the reconcile ends. An error is only
// logged.
func (p *projectScope) writeMigratingStatus(ctx context.Context) {
	p.summarizeConditions(p.object, "", newWaitingError(reasonMigrating, "migrating the database"))
	// The response would overwrite spec.suspend, which an annotation may have set in p.object.
	updated := p.object.DeepCopy()
	if err := p.client.Status().Update(ctx, updated); err != nil {
		log.FromContext(ctx).Error(err, "cannot report a migration in the status")
		return
	}
	p.object.ResourceVersion = updated.ResourceVersion
}

// requeueAfterSlowMigration ends the reconcile with a waiting error if p.isMigrationSlow, because its context may have
// expired. The next reconcile runs the remaining steps.
func (p *projectScope) requeueAfterSlowMigration(context.Context) error {
	if !p.isMigrationSlow {
		return nil
	}
	p.result.requeueAfter = dependencyPollInterval
	return newWaitingError(reasonMigrating, "the database is migrated; starting the workers")
}

// stopDatabaseClients stops the Deployments of databaseWorkerRoles and deletes the running build Jobs, whose work stays
// due. It returns the objects that can still use the database, as "Kind name". It reads from the API server, because a
// stale cache could miss one.
func (p *projectScope) stopDatabaseClients(ctx context.Context) ([]string, error) {
	var running []string
	for _, role := range databaseWorkerRoles {
		name := getWorkerName(role)
		stopped, err := p.stopDeployment(ctx, role)
		if err != nil {
			return nil, fmt.Errorf("stopping Deployment %s for a migration: %w", name, err)
		}
		if !stopped {
			running = append(running, "Deployment "+name)
		}
	}

	jobs, err := p.listJobs(ctx, p.apiReader)
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if !isJobRunning(job) {
			continue
		}
		if err := p.deleteJobs(ctx, job); err != nil {
			return nil, err
		}
		running = append(running, "Job "+job.Name)
	}
	if len(running) > 0 {
		return running, nil
	}
	// Pods are listed last, when nothing can create more. A terminating Pod outlives its Job, and is not counted in
	// its Deployment's status.
	return p.listDatabasePods(ctx)
}

// stopDeployment scales the Deployment of role to zero and adds migrationGate to it. It reports whether the Deployment
// controller has completed that, or the Deployment does not exist.
func (p *projectScope) stopDeployment(ctx context.Context, role string) (bool, error) {
	var deployment appsv1.Deployment
	key := client.ObjectKey{Namespace: p.object.Namespace, Name: getWorkerName(role)}
	if err := p.apiReader.Get(ctx, key, &deployment); err != nil {
		return true, client.IgnoreNotFound(err)
	}
	if p.object.Status.Workers != nil {
		p.object.Status.Workers[role] = fmt.Sprintf("%d/0", deployment.Status.ReadyReplicas)
	}
	replicas := ptr.Deref(deployment.Spec.Replicas, 1)
	if hasMigrationGate(&deployment) && replicas == 0 {
		status := deployment.Status
		return status.ObservedGeneration >= deployment.Generation && status.Replicas == 0, nil
	}

	stop, err := appsv1ac.ExtractDeployment(&deployment, fieldOwner)
	if err != nil {
		return false, err
	}
	if stop.Spec == nil || stop.Spec.Template == nil || stop.Spec.Template.Spec == nil {
		// The managed fields are lost, as after a restore of the cluster.
		stop.WithSpec(appsv1ac.DeploymentSpec().WithTemplate(corev1ac.PodTemplateSpec().WithSpec(corev1ac.PodSpec())))
	}
	// If an autoscaler has scaled up a stopped Deployment, the count that was saved first remains valid.
	isCountFromSpec := stop.Spec.Replicas != nil
	if !hasMigrationGate(&deployment) && !isCountFromSpec {
		if err := p.saveReplicas(ctx, &deployment); err != nil {
			return false, err
		}
	}

	stop.WithUID(deployment.UID)
	stop.Spec.WithReplicas(0)
	stop.Spec.Template.Spec.SchedulingGates = []corev1ac.PodSchedulingGateApplyConfiguration{{Name: new(migrationGate)}}
	return false, p.client.Apply(ctx, stop, client.FieldOwner(fieldOwner), client.ForceOwnership)
}

// saveReplicas writes the replica count of deployment to annotationReplicasBeforeMigration, unless it is already there.
func (p *projectScope) saveReplicas(ctx context.Context, deployment *appsv1.Deployment) error {
	replicas := ptr.Deref(deployment.Spec.Replicas, 1)
	annotation := strconv.Itoa(int(replicas))
	if deployment.Annotations[annotationReplicasBeforeMigration] == annotation {
		return nil
	}
	// migrationFieldOwner may own the count since an earlier migration, and to omit it would then reset it to 1.
	save := appsv1ac.Deployment(deployment.Name, deployment.Namespace).
		WithUID(deployment.UID).
		WithAnnotations(map[string]string{annotationReplicasBeforeMigration: annotation}).
		WithSpec(appsv1ac.DeploymentSpec().WithReplicas(replicas))
	return p.client.Apply(ctx, save, client.FieldOwner(migrationFieldOwner), client.ForceOwnership)
}

// listDatabasePods returns the worker and build Pods that can still use the database, as "Pod name".
func (p *projectScope) listDatabasePods(ctx context.Context) ([]string, error) {
	pods, err := p.listPods(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, pod := range pods {
		role := pod.Labels[labelComponent]
		usesDatabase := role == roleBuild || slices.Contains(databaseWorkerRoles, role)
		hasExited := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if usesDatabase && !hasExited {
			names = append(names, "Pod "+pod.Name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// restoreReplicas sets the replica count of the Deployment of w from annotationReplicasBeforeMigration, unless the spec
// sets it. It removes that annotation, and returns the result. The caller must already have applied the new Pod
// template, so that no Pod of the previous release starts.
func (p *projectScope) restoreReplicas(ctx context.Context, w workload) (*appsv1.Deployment, error) {
	// A cached copy could predate an earlier call, and restore a count that an autoscaler has since changed.
	deployment := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: w.namespace, Name: w.name()}
	if err := p.apiReader.Get(ctx, key, deployment); err != nil {
		return nil, err
	}
	if !hasSavedReplicas(deployment) {
		return deployment, nil
	}

	// Server-side apply removes the fields that this configuration omits, such as the annotation. Without a count here,
	// the one that fieldOwner applied remains, or else the API server defaults it to 1.
	resume := appsv1ac.Deployment(key.Name, key.Namespace).WithUID(deployment.UID)
	replicas, err := strconv.ParseInt(deployment.Annotations[annotationReplicasBeforeMigration], 10, 32)
	if err == nil && w.Replicas == nil {
		resume.WithSpec(appsv1ac.DeploymentSpec().WithReplicas(int32(replicas)))
	}
	if err := p.client.Apply(ctx, resume, client.FieldOwner(migrationFieldOwner), client.ForceOwnership); err != nil {
		return nil, err
	}
	resumed := &appsv1.Deployment{}
	if err := p.apiReader.Get(ctx, key, resumed); err != nil {
		return nil, err
	}
	return resumed, nil
}

// hasSavedReplicas reports whether deployment has a replica count to restore after an offline migration.
func hasSavedReplicas(deployment *appsv1.Deployment) bool {
	return deployment.Annotations[annotationReplicasBeforeMigration] != ""
}

// hasMigrationGate reports whether deployment is stopped for an offline migration.
func hasMigrationGate(deployment *appsv1.Deployment) bool {
	return slices.Contains(deployment.Spec.Template.Spec.SchedulingGates, corev1.PodSchedulingGate{Name: migrationGate})
}
