package controllers

import (
	"context"
	"reflect"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// buildStatus is the Project controller's view of one published buildable object: a tag, segment, insight or dataset.
// An object is published when its valid spec is in the ConfigMap that the workers and build Jobs read.
type buildStatus struct {
	// Entry holds the object's latest build result and its last successful one.
	buildstore.Entry
	// specDigest identifies the published spec, which can be older than the object's current spec.
	specDigest string
	// version identifies the spec together with its dependencies. A build is up to date if it has this version.
	version string
	// blockReason is not empty if the object cannot be built. blockMessage explains it, and blockedBy is the cause.
	blockReason  plan.BlockReason
	blockMessage string
	blockedBy    buildstore.Ref
	// isDue is true if the object needs a build.
	isDue bool
	// jobFailure is an error message if a build of the object is due and its Job failed.
	jobFailure       string
	projectSuspended bool
	// dependsOn includes the EventDefinitions that the object uses, which cannot be derived from its spec alone.
	dependsOn []string
}

// buildStatusMap holds the buildStatus of each published buildable object in one namespace.
type buildStatusMap map[buildstore.Ref]buildStatus

// newBuildStatusMap returns the status of each step of graph; a step is one buildable object. It sets jobFailure only
// for dueSteps, the objects that need a build.
func newBuildStatusMap(
	graph *plan.Graph, dueSteps []*plan.Step, results buildstore.Index, jobFailure string, projectSuspended bool,
) buildStatusMap {
	statuses := buildStatusMap{}
	for ref, step := range graph.Steps {
		statuses[ref] = buildStatus{
			Entry:            results[ref],
			specDigest:       step.Digest,
			version:          step.Version,
			blockReason:      step.BlockReason,
			blockMessage:     step.BlockMessage,
			blockedBy:        step.BlockedBy,
			projectSuspended: projectSuspended,
			dependsOn:        step.DependencyNames(),
		}
	}
	for _, step := range dueSteps {
		status := statuses[step.Ref]
		status.isDue = true
		status.jobFailure = jobFailure
		statuses[step.Ref] = status
	}
	return statuses
}

// buildStatusCache passes build statuses from the Project controller, which reads the build results and plans all of
// a namespace's objects together, to the controllers of the buildable kinds. The zero value is ready to use.
type buildStatusCache struct {
	mu          sync.Mutex
	byNamespace map[string]buildStatusMap
	// queues holds the work queue of each buildable kind's controller, once that has started.
	queues map[expr.InputKind]requestQueue
}

// update replaces the statuses of namespace, and enqueues each object whose status changed.
func (c *buildStatusCache) update(namespace string, statuses buildStatusMap) {
	c.mu.Lock()
	defer c.mu.Unlock()

	for ref, status := range statuses {
		queue := c.queues[ref.Kind]
		if queue != nil && !reflect.DeepEqual(status, c.byNamespace[namespace][ref]) {
			queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: ref.Name}})
		}
	}
	if c.byNamespace == nil {
		c.byNamespace = map[string]buildStatusMap{}
	}
	c.byNamespace[namespace] = statuses
}

// hasUncachedBuild reports whether the last successful build of any object in statuses differs from the one that is
// cached for namespace.
func (c *buildStatusCache) hasUncachedBuild(namespace string, statuses buildStatusMap) bool {
	for ref, status := range statuses {
		cached, _ := c.get(namespace, ref)
		if status.LastSuccess.RunID != cached.LastSuccess.RunID {
			return true
		}
	}
	return false
}

// get returns the status of ref, which is zero if ref is not cached. isLoaded is false if update has not been called
// for namespace.
func (c *buildStatusCache) get(namespace string, ref buildstore.Ref) (status buildStatus, isLoaded bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	statuses, isLoaded := c.byNamespace[namespace]
	return statuses[ref], isLoaded
}

func (c *buildStatusCache) deleteNamespace(namespace string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.byNamespace, namespace)
}

// newWatchSource returns a controller-runtime watch source for the controller of kind. The source emits no events: it
// only saves that controller's work queue, so that update can enqueue objects.
func (c *buildStatusCache) newWatchSource(kind expr.InputKind) source.Source {
	return source.Func(func(_ context.Context, queue requestQueue) error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.queues == nil {
			c.queues = map[expr.InputKind]requestQueue{}
		}
		c.queues[kind] = queue
		return nil
	})
}
