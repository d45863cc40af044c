//go:build integration

package controllers

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
)

// migrationFixture is a Project whose workers run oldImage on a database that has a pending offline migration: a schema
// change for which every worker but ingest must be stopped.
type migrationFixture struct {
	*fixture
	shop       *v1alpha1.Project
	dependents []v1alpha1.Object
	db         *clickhouse.DB
}

const (
	oldImage = "footfall:v1"
	newImage = "footfall:v2"
)

// newMigrationFixture starts a Project that has every worker and a running build Job, and calls revertSchema. configure
// edits the Project's spec before it is created. The test is skipped on a ClickHouse cluster.
func newMigrationFixture(t *testing.T, configure func(*v1alpha1.ProjectSpec)) *migrationFixture {
	t.Helper()
	f := &migrationFixture{fixture: newFixture(t)}
	if f.dbConfig.Cluster != "" {
		t.Skip("the schema can be reverted only on a single server")
	}
	f.shop = f.newProject()
	configure(&f.shop.Spec)
	f.dependents = []v1alpha1.Object{f.newDestination(), f.newRule("crm"), f.newTag("tier")}
	f.startProject(f.shop, f.dependents...)

	f.db = f.openDB()
	f.revertSchema()
	return f
}

// revertSchema makes 015_rename_private_tables.offline.sql pending again, and undoes some of its renames.
func (f *migrationFixture) revertSchema() {
	f.t.Helper()
	for _, statement := range []string{
		"TRUNCATE TABLE migrations",
		"INSERT INTO migrations (version, zone) VALUES (14, 'UTC')",
		// The Project, CEPRule and Destination reconcilers query these tables by their new names.
		"RENAME TABLE retention_policies TO retentions",
		"RENAME TABLE dropped_partial_matches TO cuts",
		"RENAME TABLE destination_halts TO halts",
	} {
		assert.NoError(f.t, f.db.NewQuery().Exec(f.t.Context(), statement))
	}
}

func (f *migrationFixture) isMigrationPending() bool {
	f.t.Helper()
	isPending, err := f.db.NeedsOfflineMigration(f.t.Context())
	assert.NoError(f.t, err)
	return isPending
}

// createPod creates a Pod of role that is in phase.
func (f *migrationFixture) createPod(name, role string, phase corev1.PodPhase) *corev1.Pod {
	f.t.Helper()
	pod := &corev1.Pod{
		ObjectMeta: f.newObjectMeta(name),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: role, Image: oldImage}}},
	}
	pod.Labels = newWorkerLabels(role)
	f.create(pod)
	pod.Status.Phase = phase
	assert.NoError(f.t, f.client.Status().Update(f.t.Context(), pod))
	return pod
}

// reconcileWithCrashes reconciles the Project until a reconcile writes nothing. It kills the operator after every write
// to the API server, calls checkInvariants, and continues with a new operator.
func (f *migrationFixture) reconcileWithCrashes() {
	f.t.Helper()
	const maxRestarts = 30
	defer func() { f.afterWrite = nil }()
	for range maxRestarts {
		f.restartOperator(newImage)
		ctx, kill := context.WithCancel(f.t.Context())
		f.afterWrite = kill
		_, err := f.operator.newProjectReconciler().Reconcile(ctx, reconcile.Request{NamespacedName: f.projectKey()})
		wasKilled := ctx.Err() != nil
		kill()
		f.checkInvariants()
		if !wasKilled {
			assert.NoError(f.t, err)
			return
		}
	}
	f.t.Fatalf("the operator is still writing after %d restarts: %v", maxRestarts, f.writes)
}

// checkInvariants checks that ingest can run, and that any other worker that can run has the image that matches the
// schema: oldImage before the migration, and newImage after it.
func (f *migrationFixture) checkInvariants() {
	f.t.Helper()
	imageForSchema := newImage
	if f.isMigrationPending() {
		imageForSchema = oldImage
	}
	for role, deployment := range f.listDeployments() {
		podSpec := deployment.Spec.Template.Spec
		canRun := *deployment.Spec.Replicas > 0 && len(podSpec.SchedulingGates) == 0
		if role == roleIngest {
			assert.Equal(f.t, "ingest can run", canRun, true)
		} else if canRun {
			assert.Equal(f.t, "image of "+role, podSpec.Containers[0].Image, imageForSchema)
		}
	}
}

// TestOfflineMigration_CrashAfterEveryWrite checks that a migration completes and restores the workers, and that
// checkInvariants always holds, even if the operator is killed after each write. Its subtests run in order.
func TestOfflineMigration_CrashAfterEveryWrite(t *testing.T) {
	t.Parallel()
	f := newMigrationFixture(t, func(spec *v1alpha1.ProjectSpec) {
		spec.Window.Replicas = new(int32(2))
		spec.API.Autoscaling = &v1alpha1.Autoscaling{MaxReplicas: 5}
	})
	f.scaleDeployment(roleAPI, 4)
	f.scaleDeployment(roleRules, 3)
	originalReplicas := map[string]int32{"ingest": 1, "window": 2, "api": 4, "rules": 3, "dispatch": 1}
	stoppedReplicas := map[string]int32{"ingest": 1, "window": 0, "api": 0, "rules": 0, "dispatch": 0}
	interruptedJob := f.getOnlyJob()
	windowPod := f.createPod("window", roleWindow, corev1.PodRunning)
	buildPod := f.createPod("build", roleBuild, corev1.PodRunning)
	f.createPod("finished-build", roleBuild, corev1.PodSucceeded)
	f.createPod("ingest", roleIngest, corev1.PodRunning)

	f.run("stops all but ingest", func(t *testing.T) {
		f.reconcileWithCrashes()
		f.assertReadiness(f.shop, "Reconciling/Migrating", "Deployment footfall-window")
		assert.DeepEqual(t, "replicas", f.listReplicas(), stoppedReplicas)
		assert.Equal(t, "Jobs", len(f.listJobs()), 0)
	})

	f.run("stops a worker that an autoscaler scales up", func(t *testing.T) {
		f.scaleDeployment(roleRules, 1)
		f.checkInvariants()
		f.reconcileWithCrashes()
		assert.DeepEqual(t, "replicas", f.listReplicas(), stoppedReplicas)
	})

	f.run("waits for the Pods", func(t *testing.T) {
		f.syncDeploymentStatuses()
		f.reconcileWithCrashes()
		f.assertReadiness(f.shop, "Reconciling/Migrating", "waiting for Pod build, Pod window to stop")
		assert.NoError(t, f.client.Delete(t.Context(), windowPod))
		f.reconcileWithCrashes()
		f.assertReadiness(f.shop, "Reconciling/Migrating", "waiting for Pod build to stop")
		assert.Equal(t, "migration is pending", f.isMigrationPending(), true)
	})

	f.run("other kinds wait without querying the old schema", func(t *testing.T) {
		assert.Equal(t, "stores available to other controllers", f.operator.storePool.getPrepared(f.shop), nil)
		f.reconcile(f.dependents...)
		for _, dependent := range f.dependents {
			f.assertReadiness(dependent, "Reconciling/ProjectNotReady", "before migrating the database")
		}
		assert.Equal(t, "Jobs", len(f.listJobs()), 0)
	})

	f.run("migrates and restores the workers and the build", func(t *testing.T) {
		assert.NoError(t, f.client.Delete(t.Context(), buildPod))
		f.reconcileWithCrashes()
		assert.Equal(t, "migration is pending", f.isMigrationPending(), false)
		assert.DeepEqual(t, "replicas", f.listReplicas(), originalReplicas)
		for role, deployment := range f.listDeployments() {
			assert.Equal(t, "scheduling gates of "+role, len(deployment.Spec.Template.Spec.SchedulingGates), 0)
			assert.Equal(t, "annotations of "+role, len(deployment.Annotations), 0)
		}
		job := f.getOnlyJob()
		assert.Equal(t, "Job name", job.Name, interruptedJob.Name)
		assert.Equal(t, "Job image", job.Spec.Template.Spec.Containers[0].Image, newImage)

		f.assertReadiness(f.shop, "Reconciling/WorkersNotReady")
		f.syncDeploymentStatuses()
		f.reconcile(f.shop)
		f.assertReadiness(f.shop, "Ready")
	})
}

// TestOfflineMigration_SuspendChangesMeanwhile checks that the window worker resumes with the replica count of the
// current spec, not the one that it had when it was stopped.
func TestOfflineMigration_SuspendChangesMeanwhile(t *testing.T) {
	t.Parallel()
	f := newMigrationFixture(t, func(spec *v1alpha1.ProjectSpec) { spec.Suspend = true })
	migrateAndSetSuspend := func(suspend bool) {
		f.restartOperator(newImage)
		f.reconcile(f.shop)
		f.assertReadiness(f.shop, "Reconciling/Migrating")
		f.update(f.shop, func() { f.shop.Spec.Suspend = suspend })
		f.syncDeploymentStatuses()
		f.reconcile(f.shop)
		assert.Equal(t, "migration is pending", f.isMigrationPending(), false)
	}

	migrateAndSetSuspend(false)
	assert.Equal(t, "window replicas after the suspension ended", f.listReplicas()[roleWindow], 1)
	f.revertSchema()
	migrateAndSetSuspend(true)
	assert.Equal(t, "window replicas after a suspension began", f.listReplicas()[roleWindow], 0)
}

// TestOfflineMigration_RollbackResumesWorkers checks that an operator that has no code for offline migrations, and only
// applies its Deployments, resumes the stopped workers. A later upgrade must restore the replica counts of that time.
func TestOfflineMigration_RollbackResumesWorkers(t *testing.T) {
	t.Parallel()
	f := newMigrationFixture(t, func(spec *v1alpha1.ProjectSpec) { spec.Window.Replicas = new(int32(2)) })
	f.scaleDeployment(roleRules, 3)
	var previousConfigurations []*appsv1ac.DeploymentApplyConfiguration
	for _, deployment := range f.listDeployments() {
		configuration, err := appsv1ac.ExtractDeployment(deployment, fieldOwner)
		assert.NoError(t, err)
		previousConfigurations = append(previousConfigurations, configuration)
	}
	f.restartOperator(newImage)
	f.reconcile(f.shop)
	f.assertReadiness(f.shop, "Reconciling/Migrating")

	for _, configuration := range previousConfigurations {
		err := f.client.Apply(t.Context(), configuration, client.FieldOwner(fieldOwner), client.ForceOwnership)
		assert.NoError(t, err)
	}
	expectedReplicas := map[string]int32{"ingest": 1, "window": 2, "api": 1, "rules": 1, "dispatch": 1}
	assert.DeepEqual(t, "replicas after the rollback", f.listReplicas(), expectedReplicas)
	for role, deployment := range f.listDeployments() {
		assert.Equal(t, "scheduling gates of "+role, len(deployment.Spec.Template.Spec.SchedulingGates), 0)
	}

	f.scaleDeployment(roleRules, 2)
	expectedReplicas[roleRules] = 2
	f.reconcile(f.shop)
	f.syncDeploymentStatuses()
	f.reconcile(f.shop)
	assert.DeepEqual(t, "replicas after the second upgrade", f.listReplicas(), expectedReplicas)
}

// TestMigration_SlowOneIsReportedAndEndsReconcile makes a migration appear slow, and meanwhile cancels the reconcile's
// context as reconcileTimeout would. The status must show the migration, and no later step may use that context.
func TestMigration_SlowOneIsReportedAndEndsReconcile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	shop := f.newProject()
	f.create(shop)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f.operator.slowMigrationThreshold = 0
	f.afterWrite = cancel
	p := &projectScope{operator: f.operator, object: shop.DeepCopy(), result: &reconcileResult{}}

	err := p.runSteps(ctx)
	f.assertReadiness(shop, "Reconciling/Migrating", "migrating the database")
	assert.Contains(t, err, "the database is migrated")
	assert.Equal(t, "error is transient", isTransientError(err), false)
	assert.Equal(t, "requeue delay", p.result.requeueAfter, dependencyPollInterval)
	assert.Equal(t, "resource version for the final status update", p.object.ResourceVersion, shop.ResourceVersion)

	f.reconcile(shop)
	f.assertReadiness(shop, "Reconciling/WorkersNotReady")
}
