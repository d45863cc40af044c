package kafka

import (
	"context"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
)

// Progress compares what the window workers have stored in ClickHouse with what the topic holds.
type Progress struct {
	// Lag is the number of records that Kafka retains and that are not stored yet.
	Lag  int64
	Loss DataLoss
	// Partitions holds the progress of each partition, in ascending order.
	Partitions []PartitionProgress
}

// PartitionProgress is the position of the window workers in one partition.
type PartitionProgress struct {
	Partition int
	// Offset is the committed offset, and Lag is the number of retained records from it on.
	Offset int64
	Lag    int64
	// LastRecordTime is a time after which those records were accepted. It is the Unix epoch if it is unknown.
	LastRecordTime time.Time
	// StoredUntil is the commit timestamp up to which the partition's batches are stored.
	StoredUntil time.Time
}

// GetProgress returns the progress of all partitions. now becomes Loss.DetectedAt if there is a loss that no worker has
// recorded yet.
func (c *Client) GetProgress(ctx context.Context, now time.Time) (Progress, error) {
	return c.getPartitionProgress(ctx, c.listPartitions(), now)
}

// getPartitionProgress returns the lag and the lost records of partitions. now is the detection time of a loss that no
// worker has recorded yet.
func (c *Client) getPartitionProgress(ctx context.Context, partitions []int, now time.Time) (Progress, error) {
	// The offset ranges are read first. In the other order, a record that was stored and then deleted between the two
	// reads would appear lost.
	retained, err := c.listOffsetRanges(ctx)
	if err != nil {
		return Progress{}, err
	}
	checkpoints, err := c.readCheckpoints(ctx, partitions)
	if err != nil {
		return Progress{}, err
	}
	var progress Progress
	for _, partition := range partitions {
		offsets := retained[partition]
		point, hasCheckpoint := checkpoints[partition]
		lag := max(0, offsets.End-max(point.Offset, offsets.Start))
		progress.Lag += lag
		progress.Partitions = append(progress.Partitions, PartitionProgress{
			Partition:      partition,
			Offset:         point.Offset,
			Lag:            lag,
			LastRecordTime: time.UnixMilli(point.LastRecordTime),
			StoredUntil:    time.UnixMicro(point.committedTimestamp()),
		})
		if hasCheckpoint {
			point.skipLostRecords(offsets.Start, now)
		}
		progress.Loss.RecordCount += point.Loss.RecordCount
		progress.Loss.DetectedAt = timespan.Later(progress.Loss.DetectedAt, point.Loss.DetectedAt)
	}
	return progress, nil
}
