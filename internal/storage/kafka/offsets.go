package kafka

import (
	"context"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
)

// OffsetRange is the offsets of one partition from Start, inclusive, to End, exclusive.
type OffsetRange struct {
	Start int64
	End   int64
}

// listOffsetRanges returns the offsets that Kafka retains in each partition: from the log start to the log end.
func (c *Client) listOffsetRanges(ctx context.Context) (map[int]OffsetRange, error) {
	var requests []kafkago.OffsetRequest
	for _, partition := range c.listPartitions() {
		requests = append(requests, kafkago.FirstOffsetOf(partition), kafkago.LastOffsetOf(partition))
	}
	response, err := c.api.ListOffsets(ctx, &kafkago.ListOffsetsRequest{
		Topics: map[string][]kafkago.OffsetRequest{c.topic: requests},
	})
	if err != nil {
		return nil, fmt.Errorf("listing the offsets of topic %s: %w", c.topic, err)
	}
	ranges := map[int]OffsetRange{}
	for _, result := range response.Topics[c.topic] {
		if result.Error != nil {
			return nil, fmt.Errorf("listing the offsets of partition %d: %w", result.Partition, result.Error)
		}
		ranges[result.Partition] = OffsetRange{Start: result.FirstOffset, End: result.LastOffset}
	}
	return ranges, nil
}

// readCommittedOffsets returns the offset and metadata that groupID has committed, for each given partition that has
// one.
func (c *Client) readCommittedOffsets(
	ctx context.Context, groupID string, partitions []int,
) (map[int]kafkago.OffsetFetchPartition, error) {
	response, err := c.api.OffsetFetch(ctx, &kafkago.OffsetFetchRequest{
		GroupID: groupID,
		Topics:  map[string][]int{c.topic: partitions},
	})
	if err == nil {
		err = response.Error
	}
	if err != nil {
		return nil, fmt.Errorf("reading the offsets of group %s: %w", groupID, err)
	}
	offsets := map[int]kafkago.OffsetFetchPartition{}
	for _, result := range response.Topics[c.topic] {
		if result.Error != nil {
			return nil, fmt.Errorf("reading the offsets of group %s: %w", groupID, result.Error)
		}
		if result.CommittedOffset >= 0 {
			offsets[result.Partition] = result
		}
	}
	return offsets, nil
}

// commitOffsets commits as member. It is atomic, because a broker appends the offsets of one request to its log as one
// batch.
func (c *Client) commitOffsets(ctx context.Context, member groupMember, commits []kafkago.OffsetCommit) error {
	response, err := c.api.OffsetCommit(ctx, &kafkago.OffsetCommitRequest{
		GroupID:      member.groupID,
		MemberID:     member.memberID,
		GenerationID: member.generationID,
		Topics:       map[string][]kafkago.OffsetCommit{c.topic: commits},
	})
	if err != nil {
		return fmt.Errorf("committing as group %s: %w", member.groupID, err)
	}
	for _, result := range response.Topics[c.topic] {
		if result.Error != nil {
			return fmt.Errorf("committing as group %s: %w", member.groupID, result.Error)
		}
	}
	return nil
}
