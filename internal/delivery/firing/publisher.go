package firing

import (
	"context"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Batch is the new firings of one rule or trigger, and the settings that determine which messages they produce.
type Batch struct {
	// Firings must all have the same Cause. The cap admits them in slice order.
	Firings []Firing
	Cap     plan.Cap
	// Destinations are the names of the Destinations that get one message for each firing with the outcome Fired.
	Destinations []string
	// MessageType and MessageCause are the Type and the Cause of those messages.
	MessageType, MessageCause string
}

// Publisher records firings (rule matches and segment entries or exits) and enqueues their messages in the outbox.
type Publisher struct {
	DB *clickhouse.DB
	// OnRecorded, unless it is nil, is called for each batch once its firings are recorded.
	OnRecorded func(Batch)
}

// Publish applies each batch's cap, which modifies the Outcome of its Firings in place. It then records all firings,
// and then enqueues their messages. It is idempotent. If it fails or the process dies, firings may be recorded without
// their messages: the caller must repeat the call, or pass the recorded firings to EnqueueMessages.
func (p Publisher) Publish(ctx context.Context, batches ...Batch) error {
	var firings []Firing
	for _, batch := range batches {
		if err := applyCap(ctx, p.DB, batch.Cap, batch.Firings); err != nil {
			return err
		}
		firings = append(firings, batch.Firings...)
	}
	if err := insertFirings(ctx, p.DB, firings); err != nil {
		return err
	}
	if p.OnRecorded != nil {
		for _, batch := range batches {
			p.OnRecorded(batch)
		}
	}
	return p.EnqueueMessages(ctx, batches...)
}

// EnqueueMessages enqueues the messages of firings that are already recorded. A message has the id of its firing, so
// one that was enqueued before is not delivered again.
func (p Publisher) EnqueueMessages(ctx context.Context, batches ...Batch) error {
	var messages []outbox.Message
	for _, batch := range batches {
		for _, f := range batch.Firings {
			if f.Outcome != Fired {
				continue
			}
			for _, destination := range batch.Destinations {
				messages = append(messages, outbox.Message{
					ID:          f.ID,
					Destination: destination,
					Type:        batch.MessageType,
					Cause:       batch.MessageCause,
					Person:      f.Person,
					At:          f.At,
					Payload:     f.Payload,
				})
			}
		}
	}
	return outbox.Enqueue(ctx, p.DB, messages)
}
