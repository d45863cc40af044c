package window

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/internal/storage/promoted"
)

// maxInsertAttempts is the number of insert tokens that one batch may use. ClickHouse drops an insert whose token it
// has seen. A token is wasted only by a crash at one precise moment of an insert, so few are needed.
const maxInsertAttempts = 8

// recordBytesPerBlock is how many bytes of a batch's records make one block of its insert. A block of this size stays
// in the CPU cache. Workers of different versions must agree on it, so it must not change.
const recordBytesPerBlock = 512 << 10

// insertTarget is a table that deduplicates inserts by token.
type insertTarget struct {
	table     string
	toColumns func(kafka.Batch, []row) []clickhouse.Column
	// findMissing returns the rows that are not in table.
	findMissing func(context.Context, []row) ([]row, error)
}

// insertEvents inserts rows, which are the new events of batch, and records how far the batch reached in each
// partition.
func (s *sink) insertEvents(ctx context.Context, batch kafka.Batch, rows []row) error {
	fields, err := s.promotedFields.Get(ctx, s.db)
	if err != nil {
		return err
	}
	getJSON := func(r *row) (properties, context string) { return r.Properties, r.Context }
	toColumns := func(batch kafka.Batch, block []row) []clickhouse.Column {
		return append(newEventColumns(batch, block), promoted.ComputeColumns(fields, block, getJSON)...)
	}
	target := insertTarget{table: "events", toColumns: toColumns, findMissing: s.deduplicator.findMissingRows}
	if err := s.insertAndVerify(ctx, target, batch, rows); err != nil {
		return err
	}
	storedEvents.Add(float64(len(rows)))
	return s.recordSkippedOffsets(ctx, batch, rows)
}

// insertAndVerify inserts rows into target and, if batch is a replay, verifies that they are there.
//
// ClickHouse silently drops an insert whose token it knows, even if the insert that used the token had fewer rows, or
// died before its part was committed. The missing rows are then inserted with the next token. All workers use the same
// sequence of tokens, so two that replay the batch concurrently still store each row once.
//
// rows must not be divided among several inserts: ClickHouse compares a token only among inserts with the same number
// of blocks, so it would not drop a concurrent insert of all of them.
func (s *sink) insertAndVerify(ctx context.Context, target insertTarget, batch kafka.Batch, rows []row) error {
	toColumns := func(block []row) []clickhouse.Column { return target.toColumns(batch, block) }
	db := s.db.WithMaterializedInserts()
	for attempt := 0; len(rows) > 0; attempt++ {
		if attempt == maxInsertAttempts {
			return fmt.Errorf("ClickHouse acknowledged %d inserts of a batch, and %d of its %s are still missing",
				attempt, len(rows), target.table)
		}
		token := formatAttemptToken(batch.InsertToken, attempt)
		blocks := slices.Values(splitIntoBlocks(batch, rows))
		if err := clickhouse.InsertRowBlocks(ctx, db, target.table, token, blocks, toColumns); err != nil {
			return err
		}
		if !batch.IsReplay {
			return nil
		}
		missing, err := target.findMissing(ctx, rows)
		if err != nil {
			return err
		}
		rows = missing
	}
	return nil
}

// splitIntoBlocks divides rows, which belong to batch, into the blocks of one insert. ClickHouse compares a token only
// among inserts with the same number of blocks, and an erasure can leave two attempts at a batch with different rows.
// So that number is derived from the records of batch. Only if there are fewer rows than blocks is it 1 instead.
func splitIntoBlocks(batch kafka.Batch, rows []row) [][]row {
	recordBytes := 0
	for _, record := range batch.Records {
		recordBytes += len(record.Value)
	}
	blockCount := 1 + recordBytes/recordBytesPerBlock
	if len(rows) < blockCount {
		return [][]row{rows}
	}
	blocks := make([][]row, blockCount)
	for i := range blocks {
		blocks[i] = rows[i*len(rows)/blockCount : (i+1)*len(rows)/blockCount]
	}
	return blocks
}

// WaitForInserts implements kafka.Sink. The deadline alone proves nothing: ClickHouse checks it before it writes a
// part, and can finish that write later.
func (s *sink) WaitForInserts(ctx context.Context, batch kafka.Batch) error {
	// Each result of formatAttemptToken starts with the batch's token.
	return s.db.WaitForInserts(ctx, batch.InsertToken, batch.Deadline)
}

// formatAttemptToken returns the insert token for an attempt, counted from 0, to insert the batch with batchToken.
// Workers of different versions must agree on it, so it must not change.
func formatAttemptToken(batchToken string, attempt int) string {
	return batchToken + strings.Repeat("+", attempt)
}

// newEventColumns returns the columns of the events table for rows, which belong to batch.
func newEventColumns(batch kafka.Batch, rows []row) []clickhouse.Column {
	return []clickhouse.Column{
		clickhouse.NewColumn("timestamp", rows, func(r *row) time.Time { return r.Timestamp }),
		clickhouse.NewColumn("received_at", rows, func(r *row) time.Time { return r.ReceivedAt }),
		clickhouse.NewColumn("message_id", rows, func(r *row) string { return r.MessageID }),
		clickhouse.NewColumn("source", rows, func(r *row) string { return r.Source }),
		clickhouse.NewColumn("trusted", rows, func(r *row) bool { return r.Trusted }),
		clickhouse.NewColumn("bot", rows, func(r *row) bool { return r.Bot }),
		clickhouse.NewColumn("warning", rows, func(r *row) string { return r.Warning }),
		clickhouse.NewColumn("type", rows, func(r *row) string { return r.Type }),
		clickhouse.NewColumn("event", rows, func(r *row) string { return r.Name }),
		clickhouse.NewColumn("sender", rows, func(r *row) string { return r.Sender }),
		clickhouse.NewColumn("user_id", rows, func(r *row) string { return r.UserID }),
		clickhouse.NewColumn("anonymous_id", rows, func(r *row) string { return r.AnonymousID }),
		clickhouse.NewColumn("session_id", rows, func(r *row) string { return r.SessionID }),
		clickhouse.NewColumn("page", rows, func(r *row) string { return r.Page }),
		clickhouse.NewColumn("properties", rows, func(r *row) string { return r.Properties }),
		clickhouse.NewColumn("context", rows, func(r *row) string { return r.Context }),
		clickhouse.NewColumn("traits", rows, func(r *row) string { return r.Traits }),
		clickhouse.NewColumn("import_id", rows, func(r *row) string { return r.ImportID }),
		clickhouse.NewColumn("fingerprint", rows, func(r *row) uuid.UUID { return r.fingerprint }),
		clickhouse.NewColumn("kafka_partition", rows, func(r *row) uint8 { return r.partition }),
		clickhouse.NewColumn("kafka_offset", rows, func(r *row) int64 { return r.offset }),
		newConstantTimeColumn("stored_at", batch.CommitTimestamp, len(rows)),
		// A constraint of the table rejects the insert after this time.
		newConstantTimeColumn("store_by", batch.Deadline, len(rows)),
	}
}

// newConstantTimeColumn returns a column that has value in each of rowCount rows.
func newConstantTimeColumn(name string, value time.Time, rowCount int) clickhouse.Column {
	return clickhouse.Column{Name: name, Values: slices.Repeat([]time.Time{value}, rowCount)}
}
