// Package kafka is the client of a Project's event topic, which lies between the ingest worker and ClickHouse.
//
// The operator creates and checks the topic with a [Client]. A [Producer] writes events to it, partitioned by sender
// (the user id, or else the anonymous id). In the window worker, [Client.Consume] delivers the records in batches to a
// [Sink], which stores each of them exactly once.
//
// Every batch has a commit timestamp, which its rows keep in the column stored_at and which only increases within a
// partition. The least of the partitions' commit timestamps is the stored watermark: no row at or before it is
// outstanding. Builds, identity resolution and rules read up to that watermark, so they never miss a row.
package kafka

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/sync/errgroup"
)

const (
	clientID       = "footfall"
	dialTimeout    = 5 * time.Second
	requestTimeout = 10 * time.Second
	// metadataTTL is short, because kafka-go learns of a new partition leader only when its metadata cache expires.
	metadataTTL = 2 * time.Second
)

// Config holds the connection settings of a Project's topic.
type Config struct {
	Brokers []string
	// Prefix starts the name of the topic and of each consumer group.
	Prefix string
	// Partitions is the number of partitions that the topic must have.
	Partitions int
	// TLS is nil for unencrypted connections.
	TLS *tls.Config
	// SASL is nil for connections without SASL authentication.
	SASL sasl.Mechanism
}

// newTransport returns a connection pool that caches the metadata of topics only.
func (c Config) newTransport(topics ...string) *kafkago.Transport {
	return &kafkago.Transport{
		ClientID:       clientID,
		DialTimeout:    dialTimeout,
		TLS:            c.TLS,
		SASL:           c.SASL,
		MetadataTTL:    metadataTTL,
		MetadataTopics: topics,
	}
}

// Client accesses one Project's topic and consumer groups. It is safe for concurrent use.
type Client struct {
	config Config
	// topic is the name of the event topic.
	topic     string
	transport *kafkago.Transport
	// api sends its requests through transport.
	api *kafkago.Client
}

// NewClient returns a client that connects on first use. The caller must close it.
func NewClient(config Config) *Client {
	topic := config.Prefix + ".events"
	transport := config.newTransport(topic, config.Prefix+removalTopicSuffix)
	return &Client{
		config:    config,
		topic:     topic,
		transport: transport,
		api:       &kafkago.Client{Addr: kafkago.TCP(config.Brokers...), Transport: transport, Timeout: requestTimeout},
	}
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// PartitionCount returns the configured number of partitions.
func (c *Client) PartitionCount() int { return c.config.Partitions }

// listPartitions returns the ids of all partitions.
func (c *Client) listPartitions() []int {
	partitions := make([]int, c.config.Partitions)
	for i := range partitions {
		partitions[i] = i
	}
	return partitions
}

// getTopicMetadata returns the topic's metadata from the transport's cache.
func (c *Client) getTopicMetadata(ctx context.Context) (kafkago.Topic, error) {
	metadata, err := c.api.Metadata(ctx, &kafkago.MetadataRequest{Topics: []string{c.topic}})
	if err == nil {
		err = metadata.Topics[0].Error
	}
	if err != nil {
		return kafkago.Topic{}, fmt.Errorf("reading the metadata of topic %s: %w", c.topic, err)
	}
	return metadata.Topics[0], nil
}

// forEachLeader groups partitions by their leader, keeping their order, and calls send concurrently for each group. It
// waits for all calls, which share one requestTimeout, and returns the first error. One request per broker costs far
// less than the one request per partition that kafka-go's own functions send.
func (c *Client) forEachLeader(
	ctx context.Context, partitions []int, send func(ctx context.Context, partitions []int) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topic, err := c.getTopicMetadata(ctx)
	if err != nil {
		return err
	}
	leaderByPartition := make(map[int]int, len(topic.Partitions))
	for _, partition := range topic.Partitions {
		leaderByPartition[partition.ID] = partition.Leader.ID
	}
	partitionsByLeader := map[int][]int{}
	for _, partition := range partitions {
		leader := leaderByPartition[partition]
		partitionsByLeader[leader] = append(partitionsByLeader[leader], partition)
	}
	var requests errgroup.Group
	for _, leaderPartitions := range partitionsByLeader {
		requests.Go(func() error { return send(ctx, leaderPartitions) })
	}
	return requests.Wait()
}
