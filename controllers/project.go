package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/internal/storage/kafka"
)

// listProjectChildKinds returns an empty object of each kind that a Project owns, apart from its ConfigMap.
func listProjectChildKinds() []client.Object {
	return []client.Object{
		&appsv1.Deployment{},
		&autoscalingv2.HorizontalPodAutoscaler{},
		&batchv1.Job{},
		&corev1.Service{},
		&corev1.ServiceAccount{},
		&networkingv1.Ingress{},
		&policyv1.PodDisruptionBudget{},
		&rbacv1.Role{},
		&rbacv1.RoleBinding{},
	}
}

func (o *operator) setUpProjectController(mgr manager.Manager) error {
	// Any spec that is written to a ConfigMap can change which builds are due and which workers are needed.
	controllerBuilder := o.newControllerBuilder(mgr, &v1alpha1.Project{}).Watches(
		&corev1.ConfigMap{},
		o.enqueueAllDebounced(&v1alpha1.ProjectList{}),
		builder.WithPredicates(o.newChangeRecorder()),
	)
	for _, childKind := range listProjectChildKinds() {
		controllerBuilder.Owns(childKind)
	}
	return controllerBuilder.Complete(o.newProjectReconciler())
}

// newProjectReconciler returns the reconciler of Projects, which also implements spec.deletionPolicy.
func (o *operator) newProjectReconciler() reconcile.Reconciler {
	return finalizingReconciler{
		reconciler: reconciler[*v1alpha1.Project]{
			operator:        o,
			reconcileObject: o.reconcileProject,
			onDeleted:       o.releaseProjectState,
		},
	}
}

// releaseProjectState closes the Kafka and ClickHouse connections of the named Project and clears its namespace's
// caches, so that a later Project in the namespace does not report results from this one's database. It does nothing
// for a Project that has no connections, such as a second Project in a namespace.
func (o *operator) releaseProjectState(name types.NamespacedName) {
	hadStores := o.storePool.remove(name)
	if !hadStores {
		return
	}
	o.debouncer.deleteNamespace(name.Namespace)
	o.buildStatuses.deleteNamespace(name.Namespace)
	o.traffic.deleteNamespace(name.Namespace)
	o.stageMonitors.Delete(name.Namespace)
}

// projectScope holds the state of one reconcile of a Project. Each step of runSteps sets the fields that later
// steps read.
type projectScope struct {
	*operator
	object *v1alpha1.Project
	result *reconcileResult

	// settings and secrets are set by resolveSettings.
	settings *project.Settings
	secrets  secretValues
	// stores holds the Kafka and ClickHouse clients. It is set by connectStores.
	stores *projectStores
	// isMigrationSlow is set by connectStores if the migrations took longer than slowMigrationThreshold.
	isMigrationSlow bool
	// workersErr is set by applyWorkers if a worker is not ready. It does not stop the later steps.
	workersErr error
	// storedWatermark is set by reportLag. It is the commit time up to which the window workers, which copy events from
	// Kafka to ClickHouse, have stored every partition.
	storedWatermark time.Time

	// The remaining fields are the inputs of reportStages. Each is zero unless the step that sets it has succeeded.

	// topicProgress is set by reportLag.
	topicProgress *kafka.Progress
	// isDatabaseUsable is set by monitorStores.
	isDatabaseUsable bool
	// rulesPosition is set by reportRulesLag. It is the commit time up to which the rules have processed events.
	rulesPosition *time.Time
	// resolvedTo is set by measureResolver. It is the commit time up to which identity links are resolved.
	resolvedTo *time.Time
	// planned and latestJob are set by reconcileBuilds. latestJob stays nil if there is no build Job.
	planned   *buildPlan
	latestJob *batchv1.Job
}

// reconcileProject calls runSteps, and then reports on the processing stages. The Project is Ready only if every step
// succeeds, no stage is stuck, and its workers are ready. A stuck stage prevents no step.
func (o *operator) reconcileProject(ctx context.Context, object *v1alpha1.Project, result *reconcileResult) error {
	result.requeueAfter = pollInterval
	if object.Spec.Suspend {
		result.readyMessage = "suspended; events wait in Kafka"
	}
	p := &projectScope{operator: o, object: object, result: result}
	stepErr := p.runSteps(ctx)
	p.reportStages(ctx)

	// A worker that keeps crashing is also unready, but its stuck stage has the cause.
	workErr := p.workersErr
	if stuck := listStuckStages(object); len(stuck) > 0 {
		workErr = newStageStuckError(stuck[0])
	}
	// Other objects ignore an unacknowledged retention, so it must not hide an error that they wait for.
	conditionErr, isConditionError := errors.AsType[*conditionError](stepErr)
	if isConditionError && conditionErr.reason == reasonRetentionNotAcknowledged {
		return cmp.Or(workErr, stepErr)
	}
	return cmp.Or(stepErr, workErr)
}

// runSteps runs the steps of a Project's reconcile in order, and stops at the first that returns an error.
func (p *projectScope) runSteps(ctx context.Context) error {
	steps := []func(context.Context) error{
		p.checkSingleProject,
		p.resolveSettings,
		p.pauseForRestore,
		p.connectStores,
		p.requeueAfterSlowMigration,
		p.haltDestinationsAfterRestore,
		p.publishProjectSpec,
		p.applyRBAC,
		p.applyWorkers,
		p.monitorStores,
		p.applyOptOutTraits,
		p.reconcileBuilds,
		p.tryUpdateTraffic,
		p.applyRetention,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// checkSingleProject returns a stalled error, one that only the user can resolve, if the namespace has an older
// Project.
func (p *projectScope) checkSingleProject(ctx context.Context) error {
	oldest, err := p.getProject(ctx, p.object.Namespace)
	if err != nil {
		return err
	}
	if oldest.Name != p.object.Name {
		return newStalledError("SecondProject",
			fmt.Errorf("a namespace has one Project, and this one has %q", oldest.Name))
	}
	return nil
}

// resolveSettings validates the spec, reads the Secrets that it refers to, and sets p.settings, p.secrets and
// status.database. If only a Secret is unusable, it returns an error but still sets p.settings.
func (p *projectScope) resolveSettings(ctx context.Context) error {
	settings, err := project.Resolve(p.object.Namespace, p.object.Spec)
	if err != nil {
		return newInvalidSpecError(err)
	}
	p.settings = settings
	p.object.Status.Database = settings.Database()

	refs := p.listStoreSecretRefs()
	maps.Copy(refs, settings.ListGeoIPSecretRefs())
	p.secrets, err = p.readEnvSecrets(ctx, p.object.Namespace, refs)
	return err
}

// applyOptOutTraits stores spec.optOutTraits in the database, where the view person_traits reads it.
func (p *projectScope) applyOptOutTraits(ctx context.Context) error {
	if err := identity.SaveOptOutTraits(ctx, p.stores.db, p.object.Spec.GetOptOutTraits()); err != nil {
		return wrapClickHouseError(err)
	}
	return nil
}

// publishProjectSpec writes the Project's spec to its ConfigMap, from which the workers and build Jobs read their
// settings.
func (p *projectScope) publishProjectSpec(ctx context.Context) error {
	return publishEntry(ctx, p.operator, p.object, configstore.NewEntry(p.object, p.object.Spec))
}
