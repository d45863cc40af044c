package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// A broker delays a fetch until it has fetchMinBytes or batchInterval has passed. So a topic with little traffic yields
// a few small batches per second, which ClickHouse merges easily, and a backlog yields large batches without a pause.
const (
	batchInterval = 250 * time.Millisecond
	fetchMinBytes = 3 << 20
	// fetchMaxBytes is divided among the brokers. It counts compressed bytes, which Snappy can expand twentyfold.
	fetchMaxBytes = 4 << 20
)

// maxBatchBytes is the uncompressed size at which a batch from a backlog is complete. It is large, because merging
// small parts costs ClickHouse more than inserting them. It depends on the Pod's memory limit, because the rows of very
// small events take five times their encoded size.
var maxBatchBytes = int(min(64<<20, debug.SetMemoryLimit(-1)/12))

// fetchPosition is the point in a partition from which to fetch.
type fetchPosition struct {
	offset int64
	// lastRecordTime is the timestamp of the record before offset, in Unix milliseconds, or 0 if it is unknown.
	lastRecordTime int64
}

// nextPosition returns the position just after r.
func (r Record) nextPosition() fetchPosition {
	return fetchPosition{offset: r.Offset + 1, lastRecordTime: r.timestamp}
}

// fetchBatch returns the records from each checkpoint's offset on, sorted by partition and offset. It waits for
// fetchMinBytes until deadline, and then fetches without waiting until it has maxBatchBytes or has reached the end of
// every partition. If Kafka does not retain one of the offsets, the error wraps kafkago.OffsetOutOfRange.
func (c *Client) fetchBatch(ctx context.Context, checkpoints map[int]checkpoint, deadline time.Time) ([]Record, error) {
	positions := make(map[int]fetchPosition, len(checkpoints))
	for partition, point := range checkpoints {
		positions[partition] = fetchPosition{offset: point.Offset, lastRecordTime: point.LastRecordTime}
	}
	var records []Record
	batchBytes := 0
	maxWait := time.Until(deadline)
	for len(positions) > 0 && batchBytes < maxBatchBytes {
		result, err := c.fetchOnce(ctx, positions, fetchMinBytes, maxWait)
		if err != nil {
			return nil, err
		}
		if len(result.records) == 0 {
			break
		}
		for _, record := range result.records {
			positions[record.Partition] = record.nextPosition()
			batchBytes += len(record.Value)
		}
		records = append(records, result.records...)
		maps.DeleteFunc(positions, func(partition int, position fetchPosition) bool {
			return position.offset >= result.endOffsets[partition]
		})
		maxWait = 0
	}
	sortRecords(records)
	return records, nil
}

// fetchRanges returns exactly the records in ranges, sorted by partition and offset.
func (c *Client) fetchRanges(ctx context.Context, ranges map[int]OffsetRange) ([]Record, error) {
	positions := map[int]fetchPosition{}
	for partition, offsets := range ranges {
		positions[partition] = fetchPosition{offset: offsets.Start}
	}
	isComplete := func(partition int, position fetchPosition) bool { return position.offset >= ranges[partition].End }
	maps.DeleteFunc(positions, isComplete)

	var records []Record
	for len(positions) > 0 {
		result, err := c.fetchOnce(ctx, positions, 1, batchInterval)
		if err != nil {
			return nil, err
		}
		for _, record := range result.records {
			positions[record.Partition] = record.nextPosition()
			if record.Offset < ranges[record.Partition].End {
				records = append(records, record)
			}
		}
		maps.DeleteFunc(positions, isComplete)
	}
	sortRecords(records)
	return records, nil
}

// sortRecords sorts records by partition and offset.
func sortRecords(records []Record) {
	slices.SortFunc(records, func(a, b Record) int {
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
}

// fetchResult combines the responses to one round of fetch requests.
type fetchResult struct {
	records []Record
	// endOffsets holds each partition's high watermark at the time of the response.
	endOffsets map[int]int64
}

// fetchOnce sends one fetch request to each leader of the partitions in positions. A leader responds when it has
// minBytes, or after maxWait.
func (c *Client) fetchOnce(
	ctx context.Context, positions map[int]fetchPosition, minBytes int32, maxWait time.Duration,
) (fetchResult, error) {
	// A broker fills its response in the order of the request. Asking first for the partitions that are furthest behind
	// makes a backlog arrive roughly in time order, which the rules worker needs.
	oldestFirst := slices.SortedFunc(maps.Keys(positions), func(a, b int) int {
		return cmp.Compare(positions[a].lastRecordTime, positions[b].lastRecordTime)
	})
	var mu sync.Mutex
	result := fetchResult{endOffsets: map[int]int64{}}
	err := c.forEachLeader(ctx, oldestFirst, func(ctx context.Context, partitions []int) error {
		topic := fetch.RequestTopic{Topic: c.topic}
		for _, partition := range partitions {
			topic.Partitions = append(topic.Partitions, fetch.RequestPartition{
				Partition:          int32(partition),
				FetchOffset:        positions[partition].offset,
				PartitionMaxBytes:  fetchMaxBytes,
				CurrentLeaderEpoch: -1,
				LogStartOffset:     -1,
			})
		}
		response, err := c.transport.RoundTrip(ctx, c.api.Addr, &fetch.Request{
			ReplicaID:    -1,
			SessionEpoch: -1,
			Topics:       []fetch.RequestTopic{topic},
			MaxWaitTime:  int32(max(0, maxWait.Milliseconds())),
			MinBytes:     minBytes,
			MaxBytes:     int32(fetchMaxBytes * len(partitions) / len(positions)),
		})
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		return result.addResponse(response.(*fetch.Response), positions)
	})
	if err != nil {
		return fetchResult{}, fmt.Errorf("reading from Kafka: %w", err)
	}
	return result, nil
}

// addResponse adds the end offsets and the records of response to r. It skips a record that is before its partition's
// entry in positions.
func (r *fetchResult) addResponse(response *fetch.Response, positions map[int]fetchPosition) error {
	if response.ErrorCode != 0 {
		return kafkago.Error(response.ErrorCode)
	}
	for _, topic := range response.Topics {
		for _, fetched := range topic.Partitions {
			partition := int(fetched.Partition)
			if fetched.ErrorCode != 0 {
				return fmt.Errorf("partition %d: %w", partition, kafkago.Error(fetched.ErrorCode))
			}
			r.endOffsets[partition] = fetched.HighWatermark
			if err := r.addRecords(fetched.RecordSet.Records, partition, positions[partition].offset); err != nil {
				return fmt.Errorf("decoding the records of partition %d: %w", partition, err)
			}
		}
	}
	return nil
}

// addRecords adds the records of reader from minOffset on. A broker sends whole record batches, which may start before
// the requested offset.
func (r *fetchResult) addRecords(reader protocol.RecordReader, partition int, minOffset int64) error {
	if reader == nil {
		return nil
	}
	for {
		record, err := reader.ReadRecord()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		value, err := readValue(record.Value)
		if err != nil {
			return err
		}
		if record.Offset >= minOffset {
			r.records = append(r.records, Record{
				Partition: partition,
				Offset:    record.Offset,
				Value:     value,
				timestamp: record.Time.UnixMilli(),
			})
		}
	}
}

// readValue copies a record's value out of kafka-go's buffer, and releases the buffer.
func readValue(value protocol.Bytes) (string, error) {
	if value == nil {
		return "", nil
	}
	var copied strings.Builder
	copied.Grow(value.Len())
	_, err := io.Copy(&copied, value)
	return copied.String(), errors.Join(err, value.Close())
}
