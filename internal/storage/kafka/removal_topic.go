package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
)

// removalTopicSuffix follows Config.Prefix in the name of the RemovalTopic.
const removalTopicSuffix = ".removals"

// maxAppendBytes limits the keys and values of one produce request to a RemovalTopic, so that the request stays below
// Kafka's default max.message.bytes.
const maxAppendBytes = 512 << 10

// RemovalTopic is a Project's second topic. It has one compacted partition, which keeps a record of each erasure and
// import undo for as long as the Project's data exists. Package deletionlog defines the records. It is safe for
// concurrent use.
type RemovalTopic struct {
	// client shares the connections of the event topic's Client.
	client *Client
}

// KeyedRecord is a record to append to a RemovalTopic. Compaction keeps the last record of each Key.
type KeyedRecord struct {
	Key   string
	Value []byte
}

// RemovalTopic returns the Project's RemovalTopic, which is usable until c is closed.
func (c *Client) RemovalTopic() RemovalTopic {
	client := *c
	client.topic = c.config.Prefix + removalTopicSuffix
	client.config.Partitions = 1
	return RemovalTopic{client: &client}
}

// Create creates the topic unless it exists. If replicationFactor is 0, it uses one replica per broker, up to three.
func (t RemovalTopic) Create(ctx context.Context, replicationFactor int) error {
	return t.client.createTopic(ctx, replicationFactor,
		kafkago.ConfigEntry{ConfigName: "cleanup.policy", ConfigValue: "compact"})
}

// CheckExists returns an error that wraps ErrTopicNotFound, and lists the required settings, if the topic is missing.
func (t RemovalTopic) CheckExists(ctx context.Context) error {
	_, err := t.client.getTopicMetadata(ctx)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return fmt.Errorf("%w: create %s with 1 partition and cleanup.policy=compact", ErrTopicNotFound, t.client.topic)
	}
	return err
}

// CheckWritePermission returns an error if the ACLs forbid writing to the topic, and nil after any other failure. It
// writes nothing.
func (t RemovalTopic) CheckWritePermission(ctx context.Context) error {
	return t.client.CheckWritePermission(ctx)
}

// Delete deletes the topic if it exists.
func (t RemovalTopic) Delete(ctx context.Context) error { return t.client.DeleteTopic(ctx) }

// Append writes records in order, and returns when every in-sync replica has them. After an error, only a prefix of
// records may have been written.
func (t RemovalTopic) Append(ctx context.Context, records []KeyedRecord) error {
	var batch []kafkago.Record
	batchBytes := 0
	for _, record := range records {
		recordBytes := len(record.Key) + len(record.Value)
		if batchBytes+recordBytes > maxAppendBytes {
			if err := t.produce(ctx, batch); err != nil {
				return err
			}
			batch = nil
			batchBytes = 0
		}
		batch = append(batch, kafkago.Record{
			Key:   kafkago.NewBytes([]byte(record.Key)),
			Value: kafkago.NewBytes(record.Value),
		})
		batchBytes += recordBytes
	}
	return t.produce(ctx, batch)
}

// produce writes batch with one request. It does nothing if batch is empty.
func (t RemovalTopic) produce(ctx context.Context, batch []kafkago.Record) error {
	if len(batch) == 0 {
		return nil
	}
	response, err := t.client.api.Produce(ctx, &kafkago.ProduceRequest{
		Topic:        t.client.topic,
		RequiredAcks: kafkago.RequireAll,
		Records:      kafkago.NewRecordReader(batch...),
	})
	if err == nil {
		err = response.Error
	}
	if err != nil {
		return fmt.Errorf("writing to topic %s: %w", t.client.topic, err)
	}
	return nil
}

// GetOffsets returns the range of offsets that Kafka retains.
func (t RemovalTopic) GetOffsets(ctx context.Context) (OffsetRange, error) {
	// A request for a missing topic would fail with a less specific error.
	if err := t.CheckExists(ctx); err != nil {
		return OffsetRange{}, err
	}
	ranges, err := t.client.listOffsetRanges(ctx)
	return ranges[0], err
}

// ForEachValue calls visit with the value of each record in offsets, in order. It may also visit later records.
func (t RemovalTopic) ForEachValue(ctx context.Context, offsets OffsetRange, visit func(value string) error) error {
	position := fetchPosition{offset: offsets.Start}
	for position.offset < offsets.End {
		result, err := t.client.fetchOnce(ctx, map[int]fetchPosition{0: position}, 1, batchInterval)
		if err != nil {
			return fmt.Errorf("topic %s: %w", t.client.topic, err)
		}
		// Compaction never deletes the last record, so a fetch before the end must return one.
		if len(result.records) == 0 {
			return fmt.Errorf("topic %s returned no record from offset %d on", t.client.topic, position.offset)
		}
		for _, record := range result.records {
			if err := visit(record.Value); err != nil {
				return fmt.Errorf("topic %s, offset %d: %w", t.client.topic, record.Offset, err)
			}
			position = record.nextPosition()
		}
	}
	return nil
}
