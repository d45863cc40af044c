package kafka

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"
)

// maxBatchCost bounds the sum of Sink.EstimateCost over a batch. Ordinary events reach maxBatchBytes first.
var maxBatchCost = 4 * maxBatchBytes

const (
	// costLimitDivisor divides the cost of a batch that was too large, to give the limit for the next ones.
	costLimitDivisor = 4
	// costLimitGrowthDivisor is the inverse of the fraction by which that limit grows after each stored batch.
	costLimitGrowthDivisor = 8
)

// oversizedBatch describes consecutive attempts to store one batch that all failed with ErrBatchTooLarge.
type oversizedBatch struct {
	insertToken string
	// cancelableAt is the time, by Sink.Now, after which the store rejects every earlier attempt's insert.
	cancelableAt time.Time
}

// getCostLimit returns the limit on the cost of the session's next batches.
func (s *session) getCostLimit() int { return cmp.Or(s.reducedCostLimit, maxBatchCost) }

// raiseCostLimit moves a reduced limit one step back towards maxBatchCost.
func (s *session) raiseCostLimit() {
	limit := s.getCostLimit()
	s.reducedCostLimit = min(limit+limit/costLimitGrowthDivisor+1, maxBatchCost)
}

// cancelTimedOutBatch handles an attempt to store batch that failed with ErrStoreTimeout. It waits for up to
// storeTimeout until none of the batch's inserts can still succeed, and then calls cancelOversizedBatch. If the wait
// fails, the batch stays pending.
func (s *session) cancelTimedOutBatch(ctx context.Context, batch Batch, origin checkpoint) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if err := s.sink.WaitForInserts(ctx, batch); err != nil {
		return err
	}
	s.oversized = oversizedBatch{insertToken: batch.InsertToken}
	return s.cancelOversizedBatch(ctx, batch, origin)
}

// cancelOversizedBatch handles an attempt to store batch that failed for its size. If no worker can store the batch any
// more, it commits the batch as not pending, so that its records are fetched again for smaller batches. Otherwise the
// batch stays pending. origin is a checkpoint in which it is pending.
func (s *session) cancelOversizedBatch(ctx context.Context, batch Batch, origin checkpoint) error {
	if s.oversized.insertToken != batch.InsertToken {
		s.oversized = oversizedBatch{insertToken: batch.InsertToken}
		if batch.IsReplay {
			s.oversized.cancelableAt = batch.Deadline
		}
	}
	if !s.sink.Now().After(s.oversized.cancelableAt) {
		return nil
	}
	for partition := range origin.Pending {
		// The owner of another partition could replay the batch at any time.
		if !s.checkpoints[partition].isPendingInBatchOf(origin) {
			return nil
		}
	}

	cost := 0
	for _, record := range batch.Records {
		cost += s.sink.EstimateCost(record)
	}
	s.reducedCostLimit = max(1, min(cost/costLimitDivisor, maxBatchCost))
	for partition := range origin.Pending {
		point := s.checkpoints[partition]
		point.Pending = nil
		s.checkpoints[partition] = point
	}
	slog.Warn("dividing a batch that is too large", "cost", cost, "limit", s.reducedCostLimit)
	return s.client.commitCheckpoints(ctx, s.member, s.checkpoints)
}

// splitByCost divides records, which are sorted by partition and offset, into batches that are sorted likewise. Each
// batch costs at most maxCost or has one record. Older records go into earlier batches, and each partition's
// records stay in order.
func splitByCost(records []Record, maxCost int, estimateCost func(Record) int) [][]Record {
	type orderedRecord struct {
		Record
		// maxTimestamp is the latest timestamp in the partition up to this record. Unlike timestamp, it never decreases.
		maxTimestamp int64
	}
	ordered := make([]orderedRecord, len(records))
	for i, record := range records {
		ordered[i] = orderedRecord{Record: record, maxTimestamp: record.timestamp}
		if i > 0 && records[i-1].Partition == record.Partition {
			ordered[i].maxTimestamp = max(record.timestamp, ordered[i-1].maxTimestamp)
		}
	}
	slices.SortStableFunc(ordered, func(a, b orderedRecord) int { return cmp.Compare(a.maxTimestamp, b.maxTimestamp) })

	var batches [][]Record
	batchCost := 0
	for _, record := range ordered {
		cost := estimateCost(record.Record)
		if len(batches) == 0 || batchCost+cost > maxCost {
			batches = append(batches, nil)
			batchCost = 0
		}
		last := len(batches) - 1
		batches[last] = append(batches[last], record.Record)
		batchCost += cost
	}
	for _, batch := range batches {
		sortRecords(batch)
	}
	return batches
}
