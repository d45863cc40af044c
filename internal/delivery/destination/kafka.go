package destination

import (
	"context"
	"errors"

	"footfall.dev/footfall/internal/storage/kafka"
)

// maxConcurrentKafkaWrites is high because concurrent writes share one produce request.
const maxConcurrentKafkaWrites = 256

// kafkaSender is a Sender that writes each message as JSON (a wire.Envelope) to a Kafka topic, keyed by person.
type kafkaSender struct{ *kafka.TopicWriter }

func (kafkaSender) Compose(message OutboundMessage) ([]byte, error) { return message.encodeEnvelope() }

func (kafkaSender) MaxConcurrency() int { return maxConcurrentKafkaWrites }

// Send implements Sender. Only a record that is too large is a permanent failure.
func (s kafkaSender) Send(ctx context.Context, message OutboundMessage, body []byte) error {
	err := s.Write(ctx, message.Person, body)
	if errors.Is(err, kafka.ErrRecordTooLarge) {
		return &SendError{Reason: err.Error(), Permanent: true}
	}
	return err
}
