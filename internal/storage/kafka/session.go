package kafka

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
)

const (
	// storeTimeout bounds storing one batch. It also sets Batch.Deadline.
	storeTimeout = time.Minute
	// drainTimeout is how long a session continues with the batch in flight after its partitions are revoked.
	drainTimeout = 5 * time.Second
	// idleCommitInterval is how often the commit timestamp advances when there are no records, so that an idle
	// partition does not hold back the stored watermark, which is the least commit timestamp of all partitions.
	idleCommitInterval = time.Second
	// sessionRetryInterval is the delay between a failed step and the recovery.
	sessionRetryInterval = time.Second
)

// session stores the partitions that are assigned to one worker, for one generation of the consumer group.
//
// It stores each batch exactly once, in three steps:
//
//  1. Commit the batch's offset ranges as pending. The broker rejects this if the generation has ended.
//  2. Store the batch, with an insert token that is derived from that commit.
//  3. Commit the batch as done.
//
// After any failure, the session that finds a pending batch replays exactly that batch with the same token. The
// exception is a batch that is too large or keeps timing out, whose records are read again in smaller batches.
type session struct {
	client     *Client
	member     groupMember
	partitions []int
	sink       Sink

	// checkpoints holds the state of each assigned partition. It is nil when it must be read from Kafka: at the start,
	// and after a failure.
	checkpoints map[int]checkpoint
	// queuedBatches holds the records that were fetched but did not fit in the last batch, in the order of storage.
	queuedBatches [][]Record
	// reducedCostLimit, if not 0, replaces maxBatchCost.
	reducedCostLimit int
	// oversized is zero unless the last attempt to store a batch failed with ErrBatchTooLarge.
	oversized oversizedBatch
	// nextBatchAt is the time at which the next batch is taken, however small it is.
	nextBatchAt time.Time
}

// run stores batches until assignmentCtx is canceled, and logs and retries after every error. It also runs the lag
// monitor.
func (s *session) run(assignmentCtx context.Context) {
	// ctx outlives the assignment by drainTimeout, so that the batch in flight usually needs no replay.
	ctx, cancel := context.WithCancel(context.WithoutCancel(assignmentCtx))
	defer cancel()
	context.AfterFunc(assignmentCtx, func() { time.AfterFunc(drainTimeout, cancel) })

	var lagMonitor sync.WaitGroup
	defer lagMonitor.Wait()
	lagMonitor.Go(func() { s.client.monitorLag(assignmentCtx, s.partitions) })

	for assignmentCtx.Err() == nil {
		err := s.runStep(ctx)
		if assignmentCtx.Err() != nil {
			break
		}
		stage.RecordResult(stage.Sink, err)
		if err != nil {
			slog.Warn("cannot store events; trying again", "error", err)
			sessionFailures.Inc()
			timespan.Sleep(assignmentCtx, sessionRetryInterval)
		}
	}
	// The partitions' next owner reports its own errors.
	stage.RecordResult(stage.Sink, nil)
}

// runStep stores the next batch or, at the start and after a failed step, recovers from the committed checkpoints.
func (s *session) runStep(ctx context.Context) error {
	var err error
	if s.checkpoints == nil {
		err = s.recoverFromCheckpoints(ctx)
	} else {
		err = s.storeNextBatch(ctx)
	}
	if err != nil {
		s.checkpoints = nil
		s.queuedBatches = nil
	}
	return err
}

// storeNextBatch fetches and stores one batch. If there are no records, it only keeps the commit timestamps advancing.
// If Kafka no longer retains an offset, it calls recoverFromCheckpoints instead.
func (s *session) storeNextBatch(ctx context.Context) error {
	records, err := s.takeNextBatch(ctx)
	if errors.Is(err, kafkago.OffsetOutOfRange) {
		return s.recoverFromCheckpoints(ctx)
	}
	if err != nil {
		return err
	}
	if len(records) == 0 {
		if s.sink.Now().Sub(time.UnixMicro(s.maxCommitTimestamp())) < idleCommitInterval {
			return nil
		}
		return s.commitNewTimestamp(ctx, nil)
	}

	pending := pendingBatch{}
	for _, record := range records {
		start := s.checkpoints[record.Partition].Offset
		pending[record.Partition] = [2]int64{start, record.Offset + 1 - start}
	}
	// The deadline is set before the commit, which proves that this session owned the partitions at that time.
	batch := Batch{Records: records, Deadline: s.sink.Now().Add(storeTimeout)}
	if err := s.commitNewTimestamp(ctx, pending); err != nil {
		return err
	}
	return s.storeAndCommit(ctx, batch, s.checkpoints[records[0].Partition])
}

// takeNextBatch removes the first batch from queuedBatches and returns it. If the queue is empty, it first fetches
// records into it. It returns no records if Kafka has none.
func (s *session) takeNextBatch(ctx context.Context) ([]Record, error) {
	if len(s.queuedBatches) == 0 {
		records, err := s.client.fetchBatch(ctx, s.checkpoints, s.nextBatchAt)
		s.nextBatchAt = time.Now().Add(batchInterval)
		if err != nil || len(records) == 0 {
			return nil, err
		}
		s.queuedBatches = splitByCost(records, s.getCostLimit(), s.sink.EstimateCost)
	}
	records := s.queuedBatches[0]
	s.queuedBatches = slices.Delete(s.queuedBatches, 0, 1)
	return records, nil
}

// commitNewTimestamp gives every partition a new commit timestamp (the storage time of its next batch), and commits it.
// If pending is not nil, the same commit marks that batch as pending in each of its partitions.
func (s *session) commitNewTimestamp(ctx context.Context, pending pendingBatch) error {
	timestamp := max(s.sink.Now().UnixMicro(), s.maxCommitTimestamp()+1)
	for partition, point := range s.checkpoints {
		point.CommitTimestamp = timestamp
		if _, inBatch := pending[partition]; inBatch {
			point.Pending = pending
		}
		s.checkpoints[partition] = point
	}
	return s.client.commitCheckpoints(ctx, s.member, s.checkpoints)
}

// storeAndCommit stores batch, and commits it as done. origin is a checkpoint in which the batch is pending, and
// provides its commit timestamp and insert token.
func (s *session) storeAndCommit(ctx context.Context, batch Batch, origin checkpoint) error {
	batch.CommitTimestamp = time.UnixMicro(origin.CommitTimestamp)
	batch.InsertToken = origin.formatInsertToken()

	storeCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	timer := prometheus.NewTimer(batchDuration)
	defer timer.ObserveDuration()
	err := s.sink.Store(storeCtx, batch)
	// A first timeout is usually an outage, after which the replay succeeds.
	if errors.Is(err, ErrStoreTimeout) && batch.IsReplay {
		return errors.Join(err, s.cancelTimedOutBatch(ctx, batch, origin))
	}
	if errors.Is(err, ErrBatchTooLarge) {
		return errors.Join(err, s.cancelOversizedBatch(storeCtx, batch, origin))
	}
	s.oversized = oversizedBatch{}
	if err != nil {
		return err
	}
	s.raiseCostLimit()

	lastRecordTimes := map[int]int64{}
	for _, record := range batch.Records {
		lastRecordTimes[record.Partition] = record.timestamp
	}
	for partition, point := range s.checkpoints {
		// After a rebalance, other partitions may be pending in a different batch.
		if !point.isPendingInBatchOf(origin) {
			continue
		}
		point.Offset = max(point.Offset, point.Pending.getRange(partition).End)
		point.Pending = nil
		point.LastRecordTime = lastRecordTimes[partition]
		s.checkpoints[partition] = point
	}
	return s.client.commitCheckpoints(storeCtx, s.member, s.checkpoints)
}

// maxCommitTimestamp returns the latest commit timestamp of the session's partitions, in Unix microseconds.
func (s *session) maxCommitTimestamp() int64 {
	var timestamp int64
	for _, point := range s.checkpoints {
		timestamp = max(timestamp, point.CommitTimestamp)
	}
	return timestamp
}
