package dispatch

import (
	"context"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/spec/configstore"
)

// A message is held while its origin, the rule or the segment's trigger that caused it, is suspended or gone. A held
// message stays pending, and is not due until it expires or its origin is active again.

// listActiveOrigins returns the rules and triggers in config that send to destination and are not suspended.
func listActiveOrigins(config *configstore.Config, destination string) []outbox.Origin {
	var origins []outbox.Origin
	isOutput := func(output v1alpha1.Output) bool { return output.Destination == destination }
	for _, rule := range config.Rules {
		if !rule.Spec.Suspend && slices.ContainsFunc(rule.Spec.Outputs, isOutput) {
			origins = append(origins, outbox.Origin{Type: outbox.RuleMatched, Cause: rule.Name})
		}
	}
	isTrigger := func(trigger v1alpha1.Trigger) bool { return trigger.Destination == destination }
	for _, segment := range config.Segments {
		if segment.Spec.Suspend {
			continue
		}
		if slices.ContainsFunc(segment.Spec.OnEnter, isTrigger) {
			origins = append(origins, outbox.Origin{Type: outbox.SegmentEntered, Cause: segment.Name})
		}
		if slices.ContainsFunc(segment.Spec.OnExit, isTrigger) {
			origins = append(origins, outbox.Origin{Type: outbox.SegmentExited, Cause: segment.Name})
		}
	}
	return origins
}

// updateActiveOrigins sets w.activeOrigins from the current configuration. If they have changed, it first resumes their
// held messages.
func (w *destinationWorker) updateActiveOrigins(ctx context.Context) error {
	origins := listActiveOrigins(w.config.Load(), w.destination.Name)
	if slices.Equal(origins, w.activeOrigins) {
		return nil
	}
	if err := outbox.ResumeHeld(ctx, w.db, w.destination.Name, origins); err != nil {
		return err
	}
	w.activeOrigins = origins
	return nil
}

// holdInactive holds each unexpired message of batch whose rule or trigger is not in w.activeOrigins, and returns the
// others. It stores the holds before it returns, so that the next updateActiveOrigins finds them.
func (w *destinationWorker) holdInactive(ctx context.Context, batch []outbox.Delivery) ([]outbox.Delivery, error) {
	var held, remaining []outbox.Delivery
	for _, delivery := range batch {
		origin := outbox.Origin{Type: delivery.Type, Cause: delivery.Cause}
		expiresAt := delivery.ExpiryStart.Add(w.destination.ExpireAfter)
		if !delivery.HasOrigin() || slices.Contains(w.activeOrigins, origin) || time.Now().After(expiresAt) {
			remaining = append(remaining, delivery)
			continue
		}
		delivery.Hold(expiresAt)
		held = append(held, delivery)
	}
	return remaining, w.results.storeResults(ctx, held)
}
