package window

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// maxClockSkew is how far the clock that sets a Kafka record's timestamp may be ahead of ClickHouse's.
const maxClockSkew = time.Hour

// recordSkippedOffsets inserts into skipped_offsets the batch's last offset in each partition, unless a row in
// storedRows has that offset. No row has it if the record held only duplicates or invalid events. Without the insert,
// NextOffset would not know of that record, and it would count as lost if Kafka deleted both it and the group's
// offsets.
func (s *sink) recordSkippedOffsets(ctx context.Context, batch kafka.Batch, storedRows []row) error {
	lastOffsets := map[uint8]int64{}
	for _, record := range batch.Records {
		lastOffsets[uint8(record.Partition)] = record.Offset
	}
	for i := range storedRows {
		r := &storedRows[i]
		if lastOffsets[r.partition] == r.offset {
			delete(lastOffsets, r.partition)
		}
	}
	if len(lastOffsets) == 0 {
		return nil
	}
	partitions := slices.Collect(maps.Keys(lastOffsets))
	getOffset := func(partition *uint8) int64 { return lastOffsets[*partition] }
	return s.db.Insert(ctx, "skipped_offsets", "",
		clickhouse.Column{Name: "kafka_partition", Values: partitions},
		clickhouse.NewColumn("kafka_offset", partitions, getOffset),
		newConstantTimeColumn("stored_at", batch.CommitTimestamp, len(partitions)))
}

// NextOffset implements kafka.Sink: it returns the offset after the last stored record of partition that is below
// limit, or 0 if there is none. It uses the latest batch and not the greatest offset, because the offsets of a
// recreated topic start again at 0.
func (s *sink) NextOffset(ctx context.Context, partition int, limit int64) (int64, error) {
	q := s.db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT argMax(kafka_offset + 1, (stored_at, kafka_offset)) FROM (
			SELECT kafka_partition, kafka_offset, stored_at FROM events
			UNION ALL SELECT kafka_partition, kafka_offset, stored_at FROM skipped_offsets)
		WHERE kafka_partition = %s AND kafka_offset < %s`, q.Bind(partition), q.Bind(limit))
	var nextOffset int64
	if err := q.ScanRow(ctx, sql, &nextOffset); err != nil {
		return 0, fmt.Errorf("reading the last stored offset of partition %d: %w", partition, err)
	}
	return nextOffset, nil
}

// HasReachedOffset implements kafka.Sink. It reads only the events that were stored since about recordTime.
func (s *sink) HasReachedOffset(ctx context.Context, partition int, offset int64, recordTime time.Time) (bool, error) {
	q := s.db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT toBool(count()) FROM (
			SELECT kafka_partition, kafka_offset, stored_at FROM events
			UNION ALL SELECT kafka_partition, kafka_offset, stored_at FROM skipped_offsets)
		WHERE kafka_partition = %s AND kafka_offset >= %s AND stored_at >= %s`,
		q.Bind(partition), q.Bind(offset), q.Bind(recordTime.Add(-maxClockSkew)))
	var hasReached bool
	if err := q.ScanRow(ctx, sql, &hasReached); err != nil {
		return false, fmt.Errorf("looking up offset %d of partition %d: %w", offset, partition, err)
	}
	return hasReached, nil
}

// StoreID implements kafka.Sink. It hashes the UUID of the events table, which changes when the table is restored.
func (s *sink) StoreID(ctx context.Context) (uint32, error) {
	const sql = `SELECT xxHash32(toString(any(uuid))) FROM system.tables
		WHERE database = currentDatabase() AND name = 'events'`
	var storeID uint32
	if err := s.db.NewQuery().ScanRow(ctx, sql, &storeID); err != nil {
		return 0, fmt.Errorf("reading the UUID of the events table: %w", err)
	}
	return storeID, nil
}
