package stack

import (
	"time"

	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/test/assert"
)

// NewKafkaClient returns a client for the sandbox's broker. Its connections are closed when the test ends.
func (p *Project) NewKafkaClient() *kafkago.Client {
	// The short TTL lets a test see at once that a topic was created or deleted.
	transport := &kafkago.Transport{MetadataTTL: 100 * time.Millisecond}
	p.t.Cleanup(transport.CloseIdleConnections)
	return &kafkago.Client{Addr: kafkago.TCP(p.Env("FOOTFALL_KAFKA")), Transport: transport, Timeout: time.Minute}
}

// CreateTopic creates an unreplicated topic on the sandbox's broker.
func (p *Project) CreateTopic(topic string, partitionCount int) {
	p.t.Helper()
	client := p.NewKafkaClient()
	defer client.Transport.(*kafkago.Transport).CloseIdleConnections()
	response, err := client.CreateTopics(p.t.Context(), &kafkago.CreateTopicsRequest{
		Topics: []kafkago.TopicConfig{{Topic: topic, NumPartitions: partitionCount, ReplicationFactor: 1}},
	})
	assert.NoError(p.t, err)
	assert.NoError(p.t, response.Errors[topic])
}

// DeleteWindowConsumerGroup deletes the consumer group, and so the offsets, of the window workers, which copy events
// from Kafka to ClickHouse. It retries until the group has no members, so the caller must have stopped them.
func (p *Project) DeleteWindowConsumerGroup() {
	p.t.Helper()
	client := p.NewKafkaClient()
	defer client.Transport.(*kafkago.Transport).CloseIdleConnections()
	group := "footfall." + p.Namespace + ".window"
	assert.WaitUntilEqual(p.t, nil, func() error {
		response, err := client.DeleteGroups(p.t.Context(), &kafkago.DeleteGroupsRequest{GroupIDs: []string{group}})
		if err != nil {
			return err
		}
		return response.Errors[group]
	})
}
