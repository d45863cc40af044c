package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// ErrRecordTooLarge means that a record exceeds the size limit, so retrying cannot succeed.
var ErrRecordTooLarge = errors.New("the record is larger than the topic allows")

// TopicWriter writes ordinary key-value records to a topic of the user's, for a Destination. It is safe for concurrent
// use.
type TopicWriter struct {
	writer    *kafkago.Writer
	transport *kafkago.Transport
	// eventTopic is the Project's event topic. It holds only encoded events, so Write refuses it.
	eventTopic string
	// removalTopic is the name of the Project's RemovalTopic, which Write also refuses.
	removalTopic string
}

// NewTopicWriter returns a writer for topic, which is in the same cluster as the event topic. The caller must close it.
func (c *Client) NewTopicWriter(topic string) *TopicWriter {
	transport := c.config.newTransport(topic)
	writer := &kafkago.Writer{
		Addr:         c.api.Addr,
		Transport:    transport,
		Topic:        topic,
		RequiredAcks: kafkago.RequireAll,
		// Keys map to the same partitions as with Kafka's Java client.
		Balancer:     kafkago.Murmur2Balancer{},
		BatchSize:    256,
		BatchTimeout: 5 * time.Millisecond,
		// A broker rejects a whole batch that is too large, so batches stay below its default limit.
		BatchBytes: maxRecordBytes,
		// The caller retries.
		MaxAttempts: 1,
	}
	return &TopicWriter{
		writer:       writer,
		transport:    transport,
		eventTopic:   c.topic,
		removalTopic: c.config.Prefix + removalTopicSuffix,
	}
}

// Write returns when every in-sync replica has the record.
func (w *TopicWriter) Write(ctx context.Context, key string, value []byte) error {
	topic := w.writer.Topic
	if topic == w.eventTopic {
		return fmt.Errorf("topic %s holds the Project's own events; name another", topic)
	}
	if topic == w.removalTopic {
		return fmt.Errorf("topic %s holds the Project's erasures; name another", topic)
	}
	err := w.writer.WriteMessages(ctx, kafkago.Message{Key: []byte(key), Value: value})
	if messageErrors, ok := errors.AsType[kafkago.WriteErrors](err); ok {
		err = messageErrors[0]
	}
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[kafkago.MessageTooLargeError](err); ok {
		return ErrRecordTooLarge
	}
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return fmt.Errorf("there is no topic named %s", topic)
	}
	return fmt.Errorf("writing to topic %s: %w", topic, err)
}

// Close closes the writer's connections.
func (w *TopicWriter) Close() {
	// Each Write has already returned its own error.
	_ = w.writer.Close()
	w.transport.CloseIdleConnections()
}
