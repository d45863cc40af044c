package controllers

import (
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"footfall.dev/footfall/api/v1alpha1"
)

// requestQueue is the work queue of a controller.
type requestQueue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// newControllerBuilder returns the builder of a controller for the kind of object. The controller reconciles an object
// when its generation or its annotations change, and measures requeue delays by o.Clock.
func (o *operator) newControllerBuilder(mgr manager.Manager, object client.Object) *builder.Builder {
	specOrAnnotationChanged := predicate.Or[client.Object](
		predicate.GenerationChangedPredicate{},
		predicate.AnnotationChangedPredicate{},
	)
	newQueue := func(name string, limiter workqueue.TypedRateLimiter[reconcile.Request]) requestQueue {
		queueConfig := workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name, Clock: o.Clock}
		return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, queueConfig)
	}
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](minRetryDelay, maxRetryDelay)
	return builder.ControllerManagedBy(mgr).
		For(object, builder.WithPredicates(specOrAnnotationChanged)).
		WithOptions(controller.Options{RateLimiter: backoff, NewQueue: newQueue})
}

// newDependentControllerBuilder returns the builder of a controller for a kind that depends on its namespace's Project.
// The controller reconciles an object when its generation or its annotations change, and all the namespace's objects
// when the Project's Ready condition or its stuck stages change. emptyList is the kind's list type.
func (o *operator) newDependentControllerBuilder(
	mgr manager.Manager, object client.Object, emptyList client.ObjectList,
) *builder.Builder {
	readinessChanged := predicate.Funcs{
		UpdateFunc: func(e event.UpdateEvent) bool {
			previous, current := e.ObjectOld.(*v1alpha1.Project), e.ObjectNew.(*v1alpha1.Project)
			return getReadyCondition(previous) != getReadyCondition(current) ||
				!equality.Semantic.DeepEqual(listStuckStages(previous), listStuckStages(current))
		},
	}
	return o.newControllerBuilder(mgr, object).
		Watches(&v1alpha1.Project{}, o.enqueueAll(emptyList), builder.WithPredicates(readinessChanged))
}

// enqueueAll returns a handler that enqueues every object of emptyList's kind in the namespace of a changed object.
func (o *operator) enqueueAll(emptyList client.ObjectList) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []reconcile.Request {
		return o.listRequests(ctx, emptyList, changed.GetNamespace())
	})
}

// listRequests returns a request for every object of emptyList's kind in namespace. It returns none if listing fails.
func (o *operator) listRequests(
	ctx context.Context, emptyList client.ObjectList, namespace string,
) []reconcile.Request {
	list := emptyList.DeepCopyObject().(client.ObjectList)
	// A read from the cache fails only during shutdown.
	_ = o.client.List(ctx, list, client.InNamespace(namespace), client.UnsafeDisableDeepCopy)

	var requests []reconcile.Request
	_ = meta.EachListItem(list, func(item runtime.Object) error {
		requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(item.(client.Object))})
		return nil
	})
	return requests
}
