package controllers

import (
	"context"
	"sync"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

const (
	// Each change in a burst adds debounceDelayPerChange to the debounce delay, up to maxDebounceDelay.
	debounceDelayPerChange = 10 * time.Millisecond
	maxDebounceDelay       = 2 * time.Second
	// maxBurstDuration bounds how long continuous changes can postpone builds.
	maxBurstDuration = 2 * time.Minute
)

// changeBurst is a series of closely spaced changes to the ConfigMaps that hold a namespace's specs, as when a
// directory of manifests is applied. The debounce delay grows with the number of changes. A single edit therefore takes
// effect almost immediately, but a thousand edits do not cause a thousand build Jobs, or reconciles that read every
// object.
type changeBurst struct {
	firstChangeAt time.Time
	lastChangeAt  time.Time
	changeCount   int
}

// debounceDelay returns how long after its last change the burst ends.
func (b changeBurst) debounceDelay() time.Duration {
	return min(time.Duration(b.changeCount)*debounceDelayPerChange, maxDebounceDelay)
}

// timeRemaining returns the time from now until the burst ends. It is zero or negative if the burst has ended.
func (b changeBurst) timeRemaining(now time.Time) time.Duration {
	untilIdle := b.lastChangeAt.Add(b.debounceDelay()).Sub(now)
	untilMaxDuration := b.firstChangeAt.Add(maxBurstDuration).Sub(now)
	return min(untilIdle, untilMaxDuration)
}

// withChange returns b extended by a change at changedAt, or a new burst if b has ended. A burst that reached
// maxBurstDuration is replaced only after a further 2*maxDebounceDelay, so that a debounced reconcile runs before the
// next burst starts.
func (b changeBurst) withChange(changedAt time.Time) changeBurst {
	wasIdle := changedAt.Sub(b.lastChangeAt) > maxDebounceDelay
	hasExpired := changedAt.Sub(b.firstChangeAt) > maxBurstDuration+2*maxDebounceDelay
	if wasIdle || hasExpired {
		b = changeBurst{firstChangeAt: changedAt}
	}
	b.lastChangeAt = changedAt
	b.changeCount++
	return b
}

// debouncer tracks the latest changeBurst of each namespace. The zero value is ready to use.
type debouncer struct {
	// bursts maps a namespace to its changeBurst.
	bursts sync.Map
}

// getBurst returns the latest burst in namespace, or the zero value if there has been none.
func (d *debouncer) getBurst(namespace string) changeBurst {
	value, _ := d.bursts.Load(namespace)
	burst, _ := value.(changeBurst)
	return burst
}

// recordChange adds a change at changedAt to the burst in namespace. Only one goroutine may call it.
func (d *debouncer) recordChange(namespace string, changedAt time.Time) {
	d.bursts.Store(namespace, d.getBurst(namespace).withChange(changedAt))
}

func (d *debouncer) deleteNamespace(namespace string) {
	d.bursts.Delete(namespace)
}

// newChangeRecorder returns a predicate that accepts every event, and records it in o.debouncer. Only one watch may
// use it, since a watch calls its predicates from a single goroutine.
func (o *operator) newChangeRecorder() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(changed client.Object) bool {
		o.debouncer.recordChange(changed.GetNamespace(), o.Clock.Now())
		return true
	})
}

// enqueueAllDebounced returns a handler that enqueues every object of emptyList's kind in the namespace of a changed
// object, after the namespace's debounce delay. The queue merges the duplicate requests that arrive during the delay.
func (o *operator) enqueueAllDebounced(emptyList client.ObjectList) handler.EventHandler {
	enqueue := func(ctx context.Context, changed client.Object, queue requestQueue) {
		delay := o.debouncer.getBurst(changed.GetNamespace()).debounceDelay()
		for _, request := range o.listRequests(ctx, emptyList, changed.GetNamespace()) {
			queue.AddAfter(request, delay)
		}
	}
	return handler.Funcs{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q requestQueue) { enqueue(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q requestQueue) { enqueue(ctx, e.ObjectNew, q) },
		DeleteFunc: func(ctx context.Context, e event.DeleteEvent, q requestQueue) { enqueue(ctx, e.Object, q) },
	}
}
