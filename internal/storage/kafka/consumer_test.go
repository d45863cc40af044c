//go:build slow

package kafka

import (
	"context"
	"crypto/rand"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// callbackSink is a Sink that passes each batch to a function, and stores nothing.
type callbackSink func(Batch)

func (s callbackSink) Store(_ context.Context, batch Batch) error {
	s(batch)
	return nil
}

func (callbackSink) SyncClock(context.Context) error                       { return nil }
func (callbackSink) EstimateCost(Record) int                               { return 0 }
func (callbackSink) Now() time.Time                                        { return time.Now() }
func (callbackSink) NextOffset(context.Context, int, int64) (int64, error) { return 0, nil }
func (callbackSink) StoreID(context.Context) (uint32, error)               { return 1, nil }

func (callbackSink) WaitForInserts(context.Context, Batch) error { return nil }

func (callbackSink) HasReachedOffset(context.Context, int, int64, time.Time) (bool, error) {
	return true, nil
}

// While a backlog is consumed, no partition gets far ahead of the others, and GetIngestWatermark never passes a record
// that is not stored yet. This test needs a real broker, because it depends on the order in which Kafka fills a fetch
// response.
func TestConsume_BacklogIsStoredInTimeOrder(t *testing.T) {
	const recordsPerPartition, partitionCount, recordsPerFetch = 40, 3, 8
	originalMaxBatchBytes := maxBatchBytes
	t.Cleanup(func() { maxBatchBytes = originalMaxBatchBytes })
	maxBatchBytes = 1 // Each batch is one fetch.

	broker := sandboxtest.StartKafka(t)
	client := NewClient(Config{Brokers: []string{broker.Addr}, Prefix: "backlog", Partitions: partitionCount})
	defer client.Close()
	assert.NoError(t, client.CreateTopic(t.Context(), 1, time.Hour))
	assert.NoError(t, client.CheckTopicExists(t.Context()))
	producer := client.NewProducer()
	defer producer.Close()
	var sentAt, acknowledgedAt []time.Time
	for range recordsPerPartition {
		incompressible := make([]byte, fetchMaxBytes/recordsPerFetch)
		rand.Read(incompressible)
		batch := &ProduceBatch{buffers: slices.Repeat([][]byte{incompressible}, partitionCount)}
		sentAt = append(sentAt, time.Now())
		assert.NoError(t, producer.Write(t.Context(), batch))
		acknowledgedAt = append(acknowledgedAt, time.Now())
	}

	ctx, cancel := context.WithTimeout(t.Context(), assert.DefaultTimeout)
	defer cancel()
	storedCounts := make([]int, partitionCount)
	var previousCommit time.Time
	sink := callbackSink(func(batch Batch) {
		watermark, maxCommit, err := client.GetIngestWatermark(ctx)
		assert.Equal(t, "error of GetIngestWatermark", err, nil)
		firstUnstored := slices.Min(storedCounts)
		assert.Less(t, "ingest watermark", watermark.UnixNano(), acknowledgedAt[firstUnstored].UnixNano())
		if firstUnstored > 0 {
			assert.AtLeast(t, "ingest watermark", watermark.UnixMilli(), sentAt[firstUnstored-1].UnixMilli())
		}
		assert.AtLeast(t, "maximum commit timestamp", maxCommit.UnixMicro(), previousCommit.UnixMicro())
		previousCommit = batch.CommitTimestamp

		for _, record := range batch.Records {
			storedCounts[record.Partition]++
		}
		skew := slices.Max(storedCounts) - slices.Min(storedCounts)
		assert.AtMost(t, "difference between the partitions' stored counts", skew, recordsPerFetch)
		if slices.Min(storedCounts) == recordsPerPartition {
			cancel()
		}
	})
	assert.NoError(t, client.Consume(ctx, func(context.Context, []int) Sink { return sink }))
	assert.Equal(t, "records stored in every partition", slices.Min(storedCounts), recordsPerPartition)
}
