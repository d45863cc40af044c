package kafka

import (
	"context"
	"log/slog"
	"math"
	"time"
)

// recoverFromCheckpoints reads the committed checkpoints, and makes them consistent with Kafka and the store: it skips
// records that Kafka has deleted, rewinds after a restore, and replays pending batches. It sets s.checkpoints,
// synchronizes the sink's clock, and ends by committing a new commit timestamp.
func (s *session) recoverFromCheckpoints(ctx context.Context) error {
	// This comes first so that nothing is fetched while the store is unreachable, and an outage costs no memory. Also,
	// if the last batch missed its deadline, the clocks may have drifted apart.
	if err := s.sink.SyncClock(ctx); err != nil {
		return err
	}
	checkpoints, err := s.client.readCheckpoints(ctx, s.partitions)
	if err != nil {
		return err
	}
	s.checkpoints = checkpoints
	retained, err := s.client.listOffsetRanges(ctx)
	if err != nil {
		return err
	}

	for _, partition := range s.partitions {
		if err := s.resetInvalidOffset(ctx, partition, retained[partition]); err != nil {
			return err
		}
	}
	if err := s.rewindIfStoreReplaced(ctx, retained); err != nil {
		return err
	}
	for _, partition := range s.partitions {
		point := s.checkpoints[partition]
		if point.Pending == nil {
			continue
		}
		if err := s.replayBatch(ctx, point, retained); err != nil {
			return err
		}
	}
	return s.commitNewTimestamp(ctx, nil)
}

// resetInvalidOffset moves the checkpoint of partition to retained.Start if it is missing or outside retained. Reading
// all that Kafka retains is safe, because the sink drops duplicates. Deleted records that the sink does not hold are
// counted as lost.
func (s *session) resetInvalidOffset(ctx context.Context, partition int, retained OffsetRange) error {
	point, hasCheckpoint := s.checkpoints[partition]
	if hasCheckpoint && retained.Start <= point.Offset && point.Offset <= retained.End {
		return nil
	}
	if point.Offset > retained.End {
		// The log was truncated, so the batch's offsets will be assigned to other records.
		point.Pending = nil
	}
	limit := int64(math.MaxInt64)
	if point.Pending != nil {
		// Another worker may have replayed the retained part of the batch. That does not show that the deleted part was
		// stored.
		limit = retained.Start
	}
	storedUpTo, err := s.sink.NextOffset(ctx, partition, limit)
	if err != nil {
		return err
	}
	// The checkpoint advances over the records that the sink holds, but not past retained.Start. Any gap that remains
	// is lost.
	point.Offset = min(max(point.Offset, storedUpTo), retained.Start)
	if point.Offset < retained.Start {
		slog.Error("Kafka dropped records before they were stored",
			"partition", partition, "from", point.Offset, "to", retained.Start)
	}
	point.skipLostRecords(retained.Start, s.sink.Now())
	s.checkpoints[partition] = point
	return nil
}

// rewindIfStoreReplaced moves each checkpoint back to the last record that the sink holds, if the store may have been
// replaced since the checkpoint. So after a restore, the records since the backup are stored again.
func (s *session) rewindIfStoreReplaced(ctx context.Context, retained map[int]OffsetRange) error {
	storeID, err := s.sink.StoreID(ctx)
	if err != nil {
		return err
	}
	for partition, point := range s.checkpoints {
		isReplaced := point.StoreID != 0 && point.StoreID != storeID
		if !isReplaced {
			// A restore from a volume snapshot keeps the id.
			isReplaced, err = s.isStoreBehind(ctx, partition, point, retained[partition])
			if err != nil {
				return err
			}
		}
		if isReplaced {
			storedUpTo, err := s.sink.NextOffset(ctx, partition, point.Offset)
			if err != nil {
				return err
			}
			// Another replica of the same table also has a different id, but lacks no records.
			if storedUpTo < point.Offset {
				slog.Warn("the database has been replaced; reading again what it lacks",
					"partition", partition, "from", storedUpTo)
				point.Offset = storedUpTo
				point.Pending = nil
				point.LastRecordTime = 0
				point.skipLostRecords(retained[partition].Start, s.sink.Now())
			}
		}
		point.StoreID = storeID
		s.checkpoints[partition] = point
	}
	return nil
}

// isStoreBehind reports whether the sink lacks the record before point.Offset in partition. It reports false if the
// time of that record is unknown, or if Kafka has deleted the record, which may then have been counted as lost.
func (s *session) isStoreBehind(
	ctx context.Context, partition int, point checkpoint, retained OffsetRange,
) (bool, error) {
	if point.LastRecordTime == 0 || point.Offset <= retained.Start {
		return false, nil
	}
	hasReached, err := s.sink.HasReachedOffset(ctx, partition, point.Offset-1, time.UnixMilli(point.LastRecordTime))
	return !hasReached, err
}

// replayBatch stores the batch that is pending in origin, as far as Kafka retains it. That includes the batch's records
// in partitions that are not assigned to this session, so that the insert token always stands for the same rows.
func (s *session) replayBatch(ctx context.Context, origin checkpoint, retained map[int]OffsetRange) error {
	ranges := map[int]OffsetRange{}
	for partition := range origin.Pending {
		pending := origin.Pending.getRange(partition)
		ranges[partition] = OffsetRange{
			Start: max(pending.Start, retained[partition].Start),
			End:   min(pending.End, retained[partition].End),
		}
	}
	records, err := s.client.fetchRanges(ctx, ranges)
	if err != nil {
		return err
	}
	batch := Batch{Records: records, Deadline: s.sink.Now().Add(storeTimeout), IsReplay: true}
	// This commit proves that the session owned its partitions when the deadline was set.
	if err := s.client.commitCheckpoints(ctx, s.member, s.checkpoints); err != nil {
		return err
	}
	replayedBatches.Inc()
	return s.storeAndCommit(ctx, batch, origin)
}
