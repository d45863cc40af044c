package controllers

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/clickstats"
	"footfall.dev/footfall/internal/spec/configstore"
)

// eventDefinitionController reconciles EventDefinitions, and keeps their click counts between reconciles.
type eventDefinitionController struct {
	*operator
	// clickCounters maps the types.NamespacedName of each EventDefinition to its *clickCounter.
	clickCounters sync.Map
}

// clickCounter is an incremental count of clicks, with the connections (stores) and the element selector for which it
// is valid.
type clickCounter struct {
	clickstats.MatchCounter
	stores *projectStores
	// matchKey is the string form of the compiled selector.
	matchKey string
}

func (o *operator) setUpEventDefinitionController(mgr manager.Manager) error {
	c := &eventDefinitionController{operator: o}
	return o.newDependentControllerBuilder(mgr, &v1alpha1.EventDefinition{}, &v1alpha1.EventDefinitionList{}).
		Owns(&corev1.ConfigMap{}).
		Complete(reconciler[*v1alpha1.EventDefinition]{
			operator:        o,
			reconcileObject: c.reconcileEventDefinition,
			onDeleted:       func(name types.NamespacedName) { c.clickCounters.Delete(name) },
		})
}

// reconcileEventDefinition validates definition, writes it to the ConfigMap that the workers read, and counts the
// recent clicks that it matches. If counting fails and the status has an earlier count, the error is only logged.
func (c *eventDefinitionController) reconcileEventDefinition(
	ctx context.Context, definition *v1alpha1.EventDefinition, result *reconcileResult,
) error {
	status := &definition.Status
	if status.ObservedGeneration != definition.Generation {
		status.Matches = nil
		status.LastMatchAt = nil
	}
	match, err := plan.CompileEventDefinition(definition.Spec)
	if err != nil {
		return newInvalidSpecError(err)
	}
	if err := publishEntry(ctx, c.operator, definition, configstore.NewEntry(definition, definition.Spec)); err != nil {
		return err
	}
	parent, err := c.getProject(ctx, definition.Namespace)
	if err != nil {
		return err
	}
	if definition.Suspended() {
		result.readyMessage = "suspended; matches nothing"
		return nil
	}

	result.readyMessage = "in use"
	result.requeueAfter = pollInterval
	err = c.updateClickCount(ctx, definition, parent, match)
	if err != nil && status.Matches != nil {
		// The event name works regardless, so the definition stays Ready with its previous count.
		log.FromContext(ctx).V(1).Info("cannot count the matches", "error", err)
		return nil
	}
	return err
}

// updateClickCount sets the matches and lastMatchAt fields in the status of definition, whose selector is match. It
// counts up to the stored watermark, the time up to which every event is in ClickHouse.
func (c *eventDefinitionController) updateClickCount(
	ctx context.Context, definition *v1alpha1.EventDefinition, parent *v1alpha1.Project, match *expr.Node,
) error {
	if err := c.checkProjectReady(ctx, definition.Namespace); err != nil {
		return err
	}
	stores := c.storePool.getPrepared(parent)
	if stores == nil {
		return errStatusUnavailable
	}
	storedWatermark, err := stores.topic.GetStoredWatermark(ctx)
	if err != nil {
		return err
	}
	counter := c.getOrCreateClickCounter(client.ObjectKeyFromObject(definition), stores, match.String())
	if err := counter.Advance(ctx, stores.db.WithMemoryLimit(), match, storedWatermark, c.Clock.Now()); err != nil {
		return wrapClickHouseError(err)
	}

	clickCount, latestClickAt := counter.Total()
	definition.Status.Matches = &clickCount
	definition.Status.LastMatchAt = nil
	if clickCount > 0 {
		definition.Status.LastMatchAt = newStatusTime(latestClickAt)
	}
	return nil
}

// getOrCreateClickCounter returns the counter of the EventDefinition name. It starts a new one if stores or matchKey
// changed.
func (c *eventDefinitionController) getOrCreateClickCounter(
	name types.NamespacedName, stores *projectStores, matchKey string,
) *clickCounter {
	value, _ := c.clickCounters.Load(name)
	counter, ok := value.(*clickCounter)
	if !ok || counter.stores != stores || counter.matchKey != matchKey {
		counter = &clickCounter{stores: stores, matchKey: matchKey}
		c.clickCounters.Store(name, counter)
	}
	return counter
}
