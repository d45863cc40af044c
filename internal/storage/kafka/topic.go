package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

var (
	// ErrPartitionCount means that the topic's partition count differs from the Project's. Writing to it would move
	// each user's events to other partitions, where their duplicates would not be detected.
	ErrPartitionCount = errors.New("wrong number of partitions")
	// ErrTopicNotFound means that a topic that the operator does not manage has not been created yet.
	ErrTopicNotFound = errors.New("waiting for the topic")
)

// maxDefaultReplicationFactor is the replication factor of a new topic if none is given and there are enough brokers.
const maxDefaultReplicationFactor = 3

// CreateTopic creates the topic unless it exists. If replicationFactor is 0, it uses one replica per broker, up to
// three.
func (c *Client) CreateTopic(ctx context.Context, replicationFactor int, retention time.Duration) error {
	return c.createTopic(ctx, replicationFactor,
		kafkago.ConfigEntry{ConfigName: "cleanup.policy", ConfigValue: "delete"},
		kafkago.ConfigEntry{ConfigName: "retention.ms", ConfigValue: formatMilliseconds(retention)})
}

// createTopic creates the topic unless it exists. cleanupSettings say whether old records are deleted or compacted.
func (c *Client) createTopic(ctx context.Context, replicationFactor int, cleanupSettings ...kafkago.ConfigEntry) error {
	if _, err := c.getTopicMetadata(ctx); !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return err
	}
	if replicationFactor == 0 {
		cluster, err := c.api.Metadata(ctx, &kafkago.MetadataRequest{})
		if err != nil {
			return fmt.Errorf("listing brokers: %w", err)
		}
		replicationFactor = min(maxDefaultReplicationFactor, len(cluster.Brokers))
	}
	// With three or more replicas, an acknowledged event survives the loss of a broker.
	minInSyncReplicas := min(2, max(1, replicationFactor-1))
	response, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{{
		Topic:             c.topic,
		NumPartitions:     c.config.Partitions,
		ReplicationFactor: replicationFactor,
		ConfigEntries: append([]kafkago.ConfigEntry{
			{ConfigName: "max.message.bytes", ConfigValue: strconv.Itoa(2 * maxRecordBytes)},
			{ConfigName: "min.insync.replicas", ConfigValue: strconv.Itoa(minInSyncReplicas)},
		}, cleanupSettings...),
	}}})
	if err == nil {
		err = response.Errors[c.topic]
	}
	if err != nil && !errors.Is(err, kafkago.TopicAlreadyExists) {
		return fmt.Errorf("creating topic %s: %w", c.topic, err)
	}
	return nil
}

// DeleteTopic deletes the topic if it exists. Kafka also deletes every group's offsets for it, and with them the value
// that SetOwnerUID recorded.
func (c *Client) DeleteTopic(ctx context.Context) error {
	response, err := c.api.DeleteTopics(ctx, &kafkago.DeleteTopicsRequest{Topics: []string{c.topic}})
	if err == nil {
		err = response.Errors[c.topic]
	}
	if err != nil && !errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return fmt.Errorf("deleting topic %s: %w", c.topic, err)
	}
	return nil
}

// CheckTopicExists replaces CreateTopic for a topic that the operator does not manage. If the topic is missing, the
// error wraps ErrTopicNotFound and lists the settings to create it with.
func (c *Client) CheckTopicExists(ctx context.Context) error {
	_, err := c.getTopicMetadata(ctx)
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		return fmt.Errorf(
			"%w: create %s with %d partitions, cleanup.policy=delete and max.message.bytes of at least %d",
			ErrTopicNotFound, c.topic, c.config.Partitions, 1<<20)
	}
	return err
}

// CheckTopic returns an error unless the topic exists with the configured number of partitions. It reads cached
// metadata, so it can succeed while Kafka is down.
func (c *Client) CheckTopic(ctx context.Context) error {
	topic, err := c.getTopicMetadata(ctx)
	if err != nil {
		return err
	}
	if len(topic.Partitions) != c.config.Partitions {
		return fmt.Errorf("%w: topic %s has %d, and kafka.partitions is %d",
			ErrPartitionCount, c.topic, len(topic.Partitions), c.config.Partitions)
	}
	return nil
}

// Ping returns an error unless CheckTopic succeeds and the leader of every partition responds.
func (c *Client) Ping(ctx context.Context) error {
	if err := c.CheckTopic(ctx); err != nil {
		return err
	}
	_, err := c.listOffsetRanges(ctx)
	return err
}

// SetRetention sets the topic's retention.ms.
func (c *Client) SetRetention(ctx context.Context, retention time.Duration) error {
	response, err := c.api.IncrementalAlterConfigs(ctx, &kafkago.IncrementalAlterConfigsRequest{
		Resources: []kafkago.IncrementalAlterConfigsRequestResource{{
			ResourceType: kafkago.ResourceTypeTopic,
			ResourceName: c.topic,
			Configs: []kafkago.IncrementalAlterConfigsRequestConfig{
				{Name: "retention.ms", Value: formatMilliseconds(retention)},
			},
		}},
	})
	if err == nil {
		err = response.Resources[0].Error
	}
	if err != nil {
		return fmt.Errorf("setting the retention of topic %s: %w", c.topic, err)
	}
	return nil
}

func formatMilliseconds(duration time.Duration) string {
	return strconv.FormatInt(duration.Milliseconds(), 10)
}

// ownerGroupID returns the id of the consumer group, without members, whose offset metadata holds the owner UID.
// The owner of the event topic also owns the RemovalTopic.
func (c *Client) ownerGroupID() string { return c.config.Prefix + ".owner" }

// GetOwnerUID returns the UID of the Kubernetes namespace whose Project owns the topic, or "" if none is recorded.
func (c *Client) GetOwnerUID(ctx context.Context) (string, error) {
	offsets, err := c.readCommittedOffsets(ctx, c.ownerGroupID(), []int{0})
	if err != nil {
		return "", err
	}
	return offsets[0].Metadata, nil
}

// SetOwnerUID records ownerUID as the owner of the topic. Kafka expires it with the group's offsets after several days,
// and it must then be set again.
func (c *Client) SetOwnerUID(ctx context.Context, ownerUID string) error {
	// Generation -1 commits without joining the group.
	member := groupMember{groupID: c.ownerGroupID(), generationID: -1}
	return c.commitOffsets(ctx, member, []kafkago.OffsetCommit{{Metadata: ownerUID}})
}
