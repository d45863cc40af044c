package stream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// RulesCheckpoint is the name under which the rules worker saves its cursor, in rule_checkpoints.reader.
const RulesCheckpoint = "rules"

// Shard is the subset of people that one worker processes. People are divided into partitions by a hash of their
// canonical id. The zero Shard contains everyone.
type Shard struct {
	// Partitions are the indexes of the partitions in the shard.
	Partitions []int
	// PartitionCount is the total number of partitions.
	PartitionCount int
}

// NewFullShard returns the shard that contains every partition, from 0 to partitionCount-1.
func NewFullShard(partitionCount int) Shard {
	s := Shard{PartitionCount: partitionCount}
	for partition := range partitionCount {
		s.Partitions = append(s.Partitions, partition)
	}
	return s
}

// BuildFilterSQL returns the SQL condition that the person id in column belongs to the shard.
func (s Shard) BuildFilterSQL(column string) string {
	if len(s.Partitions) == s.PartitionCount {
		return "1"
	}
	return fmt.Sprintf("cityHash64(%s) %% %d IN %s", column, s.PartitionCount, s.formatPartitionsSQL())
}

// formatPartitionsSQL returns Partitions as an array literal, such as [1, 3].
func (s Shard) formatPartitionsSQL() string {
	return strings.ReplaceAll(fmt.Sprint(s.Partitions), " ", ", ")
}

// LoadCheckpoint returns the earliest of the cursors that are saved under name for the shard's partitions. It returns
// the zero Cursor if any partition has none. IdentityWatermark is not saved. The column stored is CommitTimestamp, and
// the column complete is IngestWatermark.
func (s Shard) LoadCheckpoint(ctx context.Context, db *clickhouse.DB, name string) (Cursor, error) {
	var savedCount uint64
	var cursor Cursor
	q := db.NewQuery()
	statement := fmt.Sprintf(
		"SELECT count(), min(stored), min(complete) FROM rule_checkpoints FINAL WHERE reader = %s AND part IN %s",
		q.Bind(name), s.formatPartitionsSQL())
	if err := q.ScanRow(ctx, statement, &savedCount, &cursor.CommitTimestamp, &cursor.IngestWatermark); err != nil {
		return Cursor{}, fmt.Errorf("loading checkpoint %q of partitions %v: %w", name, s.Partitions, err)
	}
	if int(savedCount) < len(s.Partitions) {
		return Cursor{}, nil
	}
	return cursor, nil
}

// SaveCheckpoint saves cursor under name for each of the shard's partitions. Call it only when all effects of the
// events up to cursor are durable.
func (s Shard) SaveCheckpoint(ctx context.Context, db *clickhouse.DB, name string, cursor Cursor) error {
	rowCount := len(s.Partitions)
	// The zero time is outside the range of DateTime64.
	ingestWatermark := timespan.Later(cursor.IngestWatermark, time.Unix(0, 0))
	err := db.Insert(ctx, "rule_checkpoints", "",
		clickhouse.Column{Name: "reader", Values: slices.Repeat([]string{name}, rowCount)},
		clickhouse.NewColumn("part", s.Partitions, func(partition *int) uint8 { return uint8(*partition) }),
		clickhouse.Column{Name: "stored", Values: slices.Repeat([]time.Time{cursor.CommitTimestamp}, rowCount)},
		clickhouse.Column{Name: "complete", Values: slices.Repeat([]time.Time{ingestWatermark}, rowCount)})
	if err != nil {
		return fmt.Errorf("saving checkpoint %q of partitions %v: %w", name, s.Partitions, err)
	}
	return nil
}
