package controllers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

const (
	// dropDataFinalizer is on a Project whose deletion must drop its database and topic.
	dropDataFinalizer = "footfall.dev/drop-data"
	// dropDataTimeout is how long a Project that cannot reach its stores (the ClickHouse database and the Kafka topic)
	// may block the deletion of its namespace.
	dropDataTimeout = 5 * time.Minute
)

var errForeignStore = errors.New("a store belongs to another namespace")

// finalizingReconciler wraps the Project's reconciler to implement spec.deletionPolicy.
type finalizingReconciler struct {
	reconciler[*v1alpha1.Project]
}

// Reconcile implements reconcile.Reconciler. It adds or removes dropDataFinalizer, drops the data of a deleted Project
// that has it, and then calls the wrapped reconciler.
func (r finalizingReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	object := &v1alpha1.Project{}
	if err := r.client.Get(ctx, request.NamespacedName, object); err != nil {
		// The wrapped reconciler handles the error, and releases the state of a Project that no longer exists.
		return r.reconciler.Reconcile(ctx, request)
	}

	first, err := r.getProject(ctx, object.Namespace)
	if err != nil {
		return reconcile.Result{}, err
	}
	// A second Project in a namespace must not drop the first one's database.
	mayDropData := object.Spec.DeletionPolicy == v1alpha1.Delete && first.Name == object.Name
	hasFinalizer := controllerutil.ContainsFinalizer(object, dropDataFinalizer)
	dropsData := mayDropData && (hasFinalizer || hasReachedStores(object))
	isDeleted := object.DeletionTimestamp != nil
	if isDeleted && dropsData && hasFinalizer {
		isDone := r.finalizeProject(ctx, object)
		if !isDone {
			return reconcile.Result{RequeueAfter: dependencyPollInterval}, nil
		}
	}
	if err := r.setFinalizer(ctx, object, dropsData && !isDeleted); err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	return r.reconciler.Reconcile(ctx, request)
}

// hasReachedStores reports whether the status of the Project object shows that the operator may have created or claimed
// a store. status.endpoints is the evidence in a status that an earlier release wrote. dropDataFinalizer is no
// evidence, because an earlier release added it before connecting.
func hasReachedStores(object *v1alpha1.Project) bool {
	return object.Status.StoresReached || object.Status.Endpoints != v1alpha1.Endpoints{}
}

// mayHaveStoredData reports whether hasReachedStores is true or, for a Project that has lost its status, whether its
// ConfigMap may exist. The operator writes that ConfigMap after it has prepared the stores, and before any worker runs.
func (o *operator) mayHaveStoredData(ctx context.Context, object *v1alpha1.Project) bool {
	if hasReachedStores(object) {
		return true
	}
	key := client.ObjectKey{Namespace: object.Namespace, Name: getConfigMapName(object)}
	return !apierrors.IsNotFound(o.client.Get(ctx, key, &corev1.ConfigMap{}))
}

// recordStoresReached sets status.storesReached, and adds dropDataFinalizer for deletionPolicy Delete. If the Project
// has never reached its stores, it first returns an error unless both respond. It must precede the first write to
// either store, so that a Project without the finalizer has nothing to drop.
func (p *projectScope) recordStoresReached(ctx context.Context) error {
	if !hasReachedStores(p.object) {
		if _, err := clickhouse.LookupOwnerUID(ctx, p.stores.dbConfig); err != nil {
			return wrapClickHouseError(err)
		}
		err := p.stores.topic.CheckTopicExists(ctx)
		willCreateTopic := errors.Is(err, kafka.ErrTopicNotFound) && p.settings.ManagesTopics()
		if err != nil && !willCreateTopic {
			return p.wrapKafkaError(err)
		}
	}
	// The patch's response would overwrite the status that this reconcile has set so far.
	patched := p.object.DeepCopy()
	if err := p.setFinalizer(ctx, patched, p.object.Spec.DeletionPolicy == v1alpha1.Delete); err != nil {
		return err
	}
	p.object.ObjectMeta = patched.ObjectMeta
	p.object.Status.StoresReached = true
	return nil
}

// setFinalizer adds dropDataFinalizer to object if isPresent, and otherwise removes it.
func (o *operator) setFinalizer(ctx context.Context, object *v1alpha1.Project, isPresent bool) error {
	if controllerutil.ContainsFinalizer(object, dropDataFinalizer) == isPresent {
		return nil
	}
	patch := client.MergeFromWithOptions(object.DeepCopy(), client.MergeFromWithOptimisticLock{})
	if isPresent {
		controllerutil.AddFinalizer(object, dropDataFinalizer)
	} else {
		controllerutil.RemoveFinalizer(object, dropDataFinalizer)
	}
	if err := o.client.Patch(ctx, object, patch); err != nil {
		return fmt.Errorf("updating finalizer %s: %w", dropDataFinalizer, err)
	}
	return nil
}

// finalizeProject makes one attempt to drop the stores of a deleted Project. It reports whether the finalizer can be
// removed: the stores are dropped, one belongs to another namespace, the Project has stored no data, or dropDataTimeout
// has elapsed. It records a Kubernetes Event in those cases, and otherwise writes the error to the Project's status.
func (r finalizingReconciler) finalizeProject(ctx context.Context, object *v1alpha1.Project) bool {
	dropCtx, cancel := context.WithTimeout(ctx, reconcileTimeout)
	defer cancel()
	p := &projectScope{operator: r.operator, object: object, result: &reconcileResult{}}
	err := p.dropStores(dropCtx)
	if ctx.Err() != nil {
		return false
	}

	database := object.Status.Database
	if err == nil {
		r.recorder.Eventf(object, nil, corev1.EventTypeNormal, "DataDropped", "Delete", "dropped database %s", database)
		return true
	}
	hasTimedOut := r.Clock.Since(object.DeletionTimestamp.Time) > dropDataTimeout
	if errors.Is(err, errForeignStore) || hasTimedOut || !r.mayHaveStoredData(ctx, object) {
		// This is also logged, because a terminating namespace rejects new Events.
		slog.Warn("a deleted Project's data may remain",
			"namespace", object.Namespace, "database", database, "error", err)
		r.recorder.Eventf(object, nil, corev1.EventTypeWarning, "DataKept", "Delete",
			"database %s and the topic may remain: %.800s", database, err)
		return true
	}

	previousMessage := getReadyCondition(object).Message
	r.summarizeConditions(object, "", newWaitingError("Deleting", "dropping the data: %v", err))
	if getReadyCondition(object).Message != previousMessage {
		// The status is only informational, and the next attempt writes it again.
		_ = r.client.Status().Update(ctx, object)
	}
	return false
}

// dropStores stops all workers, connects to the stores, and drops those that this namespace owns. It returns a waiting
// error (see conditionError) while any worker's Pod still exists.
func (p *projectScope) dropStores(ctx context.Context) error {
	resolveErr := p.resolveSettings(ctx)
	p.stores = p.storePool.stopSharing(client.ObjectKeyFromObject(p.object))
	if p.settings == nil {
		return resolveErr
	}
	if err := p.stopWorkersAndWait(ctx); err != nil {
		return err
	}

	// In a terminating namespace, the Secrets may already be deleted. The pooled connections, if any, are used then.
	if resolveErr != nil && p.stores == nil {
		return resolveErr
	}
	if resolveErr == nil {
		stores, err := p.openStores(ctx)
		if err != nil {
			return err
		}
		defer stores.close()
		p.stores = stores
	}
	return p.dropOwnedStores(ctx)
}

// dropOwnedStores drops the database and the topics if this namespace owns them. It keeps topics that the operator
// does not manage. If another namespace owns either store, it drops neither and returns errForeignStore.
func (p *projectScope) dropOwnedStores(ctx context.Context) error {
	stores := p.stores
	databaseOwner, err := clickhouse.LookupOwnerUID(ctx, stores.dbConfig)
	if err != nil {
		return wrapClickHouseError(err)
	}
	topicOwner, err := stores.topic.GetOwnerUID(ctx)
	if err != nil {
		return p.wrapKafkaError(err)
	}
	if stores.isForeignOwner(databaseOwner) || stores.isForeignOwner(topicOwner) {
		return fmt.Errorf("%w, so neither was dropped", errForeignStore)
	}

	if databaseOwner == stores.namespaceUID {
		if err := clickhouse.DropDatabase(ctx, stores.dbConfig); err != nil {
			return wrapClickHouseError(err)
		}
	}
	if topicOwner == stores.namespaceUID && p.settings.ManagesTopics() {
		// The event topic is deleted last, because its offsets record the owner of both topics.
		if err := stores.topic.RemovalTopic().Delete(ctx); err != nil {
			return p.wrapKafkaError(err)
		}
		return p.wrapKafkaError(stores.topic.DeleteTopic(ctx))
	}
	return nil
}
