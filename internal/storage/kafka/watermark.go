package kafka

import (
	"context"
	"fmt"
	"math"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/timespan"
)

// storedPollInterval is how often WaitUntilStored reads the checkpoints.
const storedPollInterval = 50 * time.Millisecond

// GetStoredWatermark returns the current stored watermark: every row whose commit timestamp (the time assigned to its
// batch) is at or before it has been stored. It returns the zero time until the window workers, which store events,
// have committed a checkpoint for every partition.
func (c *Client) GetStoredWatermark(ctx context.Context) (time.Time, error) {
	partitions := c.listPartitions()
	checkpoints, err := c.readCheckpoints(ctx, partitions)
	if err != nil {
		return time.Time{}, err
	}
	watermark := int64(math.MaxInt64)
	for _, partition := range partitions {
		watermark = min(watermark, checkpoints[partition].committedTimestamp())
	}
	if watermark <= 0 {
		return time.Time{}, nil
	}
	return time.UnixMicro(watermark), nil
}

// GetIngestWatermark returns how far storage has progressed in terms of arrival time. Every record that Kafka
// acknowledged before ingestWatermark is stored, with a commit timestamp of at most maxCommitTimestamp. ingestWatermark
// is the Unix epoch if a partition has records to store and its LastRecordTime is unknown.
func (c *Client) GetIngestWatermark(ctx context.Context) (ingestWatermark, maxCommitTimestamp time.Time, err error) {
	// The clock is read before the log ends, so every record that was acknowledged by then is before them.
	ingestWatermark = time.Now()
	retained, err := c.listOffsetRanges(ctx)
	if err != nil {
		return time.Time{}, time.Time{}, err
	}
	checkpoints, err := c.readCheckpoints(ctx, c.listPartitions())
	if err != nil {
		return time.Time{}, time.Time{}, err
	}
	for partition, offsets := range retained {
		point := checkpoints[partition]
		maxCommitTimestamp = timespan.Later(maxCommitTimestamp, time.UnixMicro(point.committedTimestamp()))
		if point.Offset < offsets.End {
			ingestWatermark = timespan.Earlier(ingestWatermark, time.UnixMilli(point.LastRecordTime))
		}
	}
	return ingestWatermark, maxCommitTimestamp, nil
}

// WaitUntilStored waits until every record that Kafka has acknowledged so far is stored. It returns a stored watermark
// that is at or after the commit timestamps of all those records.
func (c *Client) WaitUntilStored(ctx context.Context) (time.Time, error) {
	retained, err := c.listOffsetRanges(ctx)
	if err != nil {
		return time.Time{}, err
	}
	tracker := catchUpTracker{targets: retained, caughtUpAt: map[int]int64{}}
	var watermark time.Time
	// The interval starts after each read. With a fixed rate, a read could start at the instant at which the timeout of
	// ctx expires, and fail with an I/O error instead of the error of ctx.
	const immediate, sliding = true, true
	poll := wait.Backoff{Duration: storedPollInterval}.DelayFunc()
	err = poll.Until(ctx, immediate, sliding, func(ctx context.Context) (bool, error) {
		checkpoints, err := c.readCheckpoints(ctx, c.listPartitions())
		if err != nil {
			return false, err
		}
		var done bool
		watermark, done = tracker.update(checkpoints)
		return done, nil
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("waiting for the window worker to store %d partitions: %w",
			tracker.countLaggingPartitions(), err)
	}
	return watermark, nil
}

// catchUpTracker detects when every partition is stored up to a target offset.
type catchUpTracker struct {
	// targets holds, as End, the offset that each partition's checkpoint must reach.
	targets map[int]OffsetRange
	// caughtUpAt holds each partition's committed timestamp when it was first seen at its target, or 0 before that.
	caughtUpAt map[int]int64
}

// update records in caughtUpAt which partitions have reached their target in checkpoints, and returns the stored
// watermark of checkpoints. done is true if every partition has reached its target, and the watermark is at or after
// every timestamp in caughtUpAt.
func (t catchUpTracker) update(checkpoints map[int]checkpoint) (watermark time.Time, done bool) {
	required := int64(0)
	minCommitted := int64(math.MaxInt64)
	for partition, point := range checkpoints {
		if t.caughtUpAt[partition] == 0 && point.Offset >= t.targets[partition].End {
			t.caughtUpAt[partition] = point.committedTimestamp()
		}
		required = max(required, t.caughtUpAt[partition])
		minCommitted = min(minCommitted, point.committedTimestamp())
	}
	return time.UnixMicro(minCommitted), t.countLaggingPartitions() == 0 && minCommitted >= required
}

// countLaggingPartitions returns the number of partitions that have not reached their target.
func (t catchUpTracker) countLaggingPartitions() int {
	count := 0
	for partition := range t.targets {
		if t.caughtUpAt[partition] == 0 {
			count++
		}
	}
	return count
}
