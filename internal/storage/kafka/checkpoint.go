package kafka

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"time"

	kafkago "github.com/segmentio/kafka-go"
)

// checkpoint is the state of one partition that the window workers' consumer group commits. (A window worker stores the
// topic's events in ClickHouse.) Offset is the committed offset, and the other fields are its metadata, as JSON. The
// JSON keys must not change.
type checkpoint struct {
	// Offset is the offset of the first record that may not be stored yet.
	Offset int64 `json:"-"`
	// CommitTimestamp is the time assigned to the latest batch, in Unix microseconds. Every later batch has a greater
	// one.
	CommitTimestamp int64 `json:"stamp"`
	// Pending is not nil while it is unknown whether the latest batch is stored.
	Pending pendingBatch `json:"pending,omitempty"`
	Loss    DataLoss     `json:"loss,omitzero"`
	// LastRecordTime is the timestamp of the record before Offset, in Unix milliseconds, or 0 if it is unknown. The
	// records from Offset on were accepted after it.
	LastRecordTime int64 `json:"reached,omitempty"`
	// StoreID is the Sink.StoreID of the store that holds the records before Offset, or 0 if it is unknown.
	StoreID uint32 `json:"store,omitempty"`
}

// pendingBatch maps each partition of a batch to its first offset and its number of offsets. Each of those partitions'
// checkpoints holds the whole map, so a worker that is assigned any one of them can replay the whole batch.
type pendingBatch map[int][2]int64

// getRange returns the offsets of the batch in partition.
func (b pendingBatch) getRange(partition int) OffsetRange {
	start, length := b[partition][0], b[partition][1]
	return OffsetRange{Start: start, End: start + length}
}

// DataLoss counts the records that Kafka deleted before they were stored.
type DataLoss struct {
	RecordCount int64 `json:"records"`
	// DetectedAt is the time at which the most recent loss was detected.
	DetectedAt time.Time `json:"at"`
}

// committedTimestamp returns the commit timestamp up to which the partition's batches are certainly stored. That
// excludes the latest batch while it is pending.
func (c checkpoint) committedTimestamp() int64 {
	if c.Pending != nil {
		return c.CommitTimestamp - 1
	}
	return c.CommitTimestamp
}

// isPendingInBatchOf reports whether c is pending in the same batch as origin, which must have a pending batch.
func (c checkpoint) isPendingInBatchOf(origin checkpoint) bool {
	return c.CommitTimestamp == origin.CommitTimestamp && maps.Equal(c.Pending, origin.Pending)
}

// formatInsertToken returns the insert token (the deduplication key) of the pending batch, such as "1700000000000001
// map[0:[5 2] 2:[0 3]]". The format must not change, because a batch that one version left pending is replayed by the
// next.
func (c checkpoint) formatInsertToken() string {
	return fmt.Sprintf("%d %v", c.CommitTimestamp, map[int][2]int64(c.Pending))
}

// skipLostRecords advances Offset to logStart, the first offset that Kafka retains, and adds the records in between to
// Loss. It does nothing if Offset is not before logStart.
func (c *checkpoint) skipLostRecords(logStart int64, now time.Time) {
	if logStart <= c.Offset {
		return
	}
	c.Loss.RecordCount += logStart - c.Offset
	c.Loss.DetectedAt = now.Truncate(time.Second)
	c.Offset = logStart
}

// windowGroupID returns the id of the window workers' consumer group.
func (c *Client) windowGroupID() string { return c.config.Prefix + ".window" }

// readCheckpoints returns the committed checkpoint of each given partition that has one.
func (c *Client) readCheckpoints(ctx context.Context, partitions []int) (map[int]checkpoint, error) {
	offsets, err := c.readCommittedOffsets(ctx, c.windowGroupID(), partitions)
	if err != nil {
		return nil, err
	}
	checkpoints := map[int]checkpoint{}
	for partition, committed := range offsets {
		point := checkpoint{Offset: committed.CommittedOffset}
		// An offset that an administrator has reset has no metadata.
		if committed.Metadata != "" {
			if err := json.Unmarshal([]byte(committed.Metadata), &point); err != nil {
				return nil, fmt.Errorf("decoding the offset metadata of group %s for partition %d: %w",
					c.windowGroupID(), partition, err)
			}
		}
		checkpoints[partition] = point
	}
	return checkpoints, nil
}

// commitCheckpoints commits checkpoints atomically. It fails if member's generation has ended.
func (c *Client) commitCheckpoints(ctx context.Context, member groupMember, checkpoints map[int]checkpoint) error {
	var commits []kafkago.OffsetCommit
	for partition, point := range checkpoints {
		metadata, err := json.Marshal(point)
		if err != nil {
			return fmt.Errorf("encoding the checkpoint of partition %d: %w", partition, err)
		}
		commit := kafkago.OffsetCommit{Partition: partition, Offset: point.Offset, Metadata: string(metadata)}
		commits = append(commits, commit)
	}
	return c.commitOffsets(ctx, member, commits)
}
