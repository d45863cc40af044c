package rules

import (
	"context"
	"fmt"
	"time"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/realtime/cep"
)

// firingsByRule groups firings (the records of matches; see package firing) by the rule that caused them.
type firingsByRule map[*cep.Rule][]firing.Firing

// toBatches returns one batch for each rule, addressed to the rule's destination outputs. The batches share their
// Firings with f.
func (f firingsByRule) toBatches() []firing.Batch {
	var batches []firing.Batch
	for rule, firings := range f {
		batch := firing.Batch{Firings: firings, Cap: rule.Cap, MessageType: outbox.RuleMatched, MessageCause: rule.Name}
		for _, output := range rule.Outputs {
			if output.Destination != "" {
				batch.Destinations = append(batch.Destinations, output.Destination)
			}
		}
		batches = append(batches, batch)
	}
	return batches
}

// newPublisher returns a publisher that counts the recorded firings in matchCounter.
func (w *worker) newPublisher() firing.Publisher {
	countMatches := func(batch firing.Batch) {
		for _, f := range batch.Firings {
			matchCounter.WithLabelValues(batch.MessageCause, string(f.Outcome)).Inc()
		}
	}
	return firing.Publisher{DB: w.db.WithLowLatencySettings(), OnRecorded: countMatches}
}

// emitEvents writes to the topic one event for each event output of each firing with the outcome Fired. It is
// idempotent: an event's message id is derived from the firing's id, so the window worker, which stores events, drops a
// duplicate.
func (w *worker) emitEvents(ctx context.Context, firings firingsByRule) error {
	batch := w.producer.NewBatch()
	eventCount := 0
	for rule, ruleFirings := range firings {
		for _, f := range ruleFirings {
			if f.Outcome != firing.Fired {
				continue
			}
			for _, output := range rule.Outputs {
				if output.Event != "" {
					batch.Add(f.Person, w.newOutputEvent(f, output.Event).AppendEncoded)
					eventCount++
				}
			}
		}
	}
	if eventCount == 0 {
		return nil
	}
	if err := w.producer.Write(ctx, batch); err != nil {
		return fmt.Errorf("writing %d output events: %w", eventCount, err)
	}
	return nil
}

// newOutputEvent returns the event with the given name that f emits. It is trusted only if every event of the match
// was. An event that is invalid, for example too large, is replaced by a refusal: a record of why it was rejected.
func (w *worker) newOutputEvent(f firing.Firing, name string) *event.Event {
	userID, anonymousID := identity.ToUserOrAnonymousID(f.Person)
	e := &event.Event{
		Timestamp:   f.At,
		ReceivedAt:  w.receiveClock.Reserve(time.Now(), 1),
		MessageID:   f.ID + ":" + name,
		Source:      f.Cause,
		Trusted:     fastjson.GetBool([]byte(f.Detail), "trusted"),
		Type:        "track",
		Name:        name,
		Sender:      f.Person,
		UserID:      userID,
		AnonymousID: anonymousID,
		Properties:  f.Payload,
		Context:     "{}",
		Traits:      "{}",
	}
	if refusal := e.Validate(); refusal.Reason != "" {
		e.ConvertToRefusal(refusal, e.Properties)
	}
	return e
}
