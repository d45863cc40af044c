package purge

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data: see package deletionlog.

// errAlreadyClosed stops a Runner whose removal a second Runner has finished.
var errAlreadyClosed = errors.New("another worker has finished the removal")

// removalBatch holds removals that are executed together: one undo, one expiry, or any number of erasures.
type removalBatch struct {
	*Runner
	removals []deletionlog.Removal
}

// execute purges the rows that the removals cover, and then closes the removals.
func (b removalBatch) execute(ctx context.Context) error {
	if err := b.WaitForBarrier(ctx); err != nil {
		return err
	}
	if b.removals[0].Kind == deletionlog.Erasure {
		if err := b.addMergedIDs(ctx); err != nil {
			return err
		}
	}
	if err := b.recordCounts(ctx); err != nil {
		return err
	}
	if err := b.purgeUntilClean(ctx); err != nil {
		return err
	}
	return deletionlog.CloseRemovals(ctx, b.DB, b.removals...)
}

// purgeUntilClean deletes the rows that the removals cover.
//
// A build or an identity snapshot may copy rows before they are purged. Each holds a lease while it copies. So
// purgeUntilClean waits for the active leases before each purge, and repeats until a purge finds no rows.
func (b removalBatch) purgeUntilClean(ctx context.Context) error {
	purgeOnce := b.purgeEvents
	if b.removals[0].Kind == deletionlog.Erasure {
		eraser, err := b.newEraser(ctx)
		if err != nil {
			return err
		}
		purgeOnce = eraser.purgeTables
	}
	for {
		if err := deletionlog.WaitForLeases(ctx, b.DB); err != nil {
			return err
		}
		changed, err := purgeOnce(ctx)
		if err != nil || !changed {
			return err
		}
	}
}

// mutation is a change to the rows of table that match filterSQL.
type mutation struct {
	table     string
	filterSQL string
	// commandSQL is the clause of ALTER TABLE that makes the change.
	commandSQL string
}

// newDeletion returns the mutation that deletes the matching rows.
func newDeletion(table, filterSQL string) mutation {
	return mutation{table: table, filterSQL: filterSQL, commandSQL: "DELETE WHERE " + filterSQL}
}

// newUpdate returns the mutation that applies assignmentsSQL to the matching rows, which must then no longer match.
func newUpdate(table, assignmentsSQL, filterSQL string) mutation {
	return mutation{table: table, filterSQL: filterSQL, commandSQL: "UPDATE " + assignmentsSQL + " WHERE " + filterSQL}
}

// countRows returns how many rows the mutation would change. q holds the parameters that filterSQL refers to.
func (m mutation) countRows(ctx context.Context, q *clickhouse.Query) (uint64, error) {
	var rowCount uint64
	err := q.ScanRow(ctx, "SELECT count() FROM "+m.table+" WHERE "+m.filterSQL, &rowCount)
	return rowCount, err
}

// applyMutations runs, in order, each mutation that matches at least one row, and reports whether it ran any.
func (b removalBatch) applyMutations(ctx context.Context, q *clickhouse.Query, mutations []mutation) (bool, error) {
	changed := false
	for _, m := range mutations {
		rowCount, err := m.countRows(ctx, q)
		if err != nil {
			return false, fmt.Errorf("purging %s: %w", m.table, err)
		}
		if rowCount == 0 {
			continue
		}
		if err := b.applyMutation(ctx, q, m); err != nil {
			return false, fmt.Errorf("purging %s: %w", m.table, err)
		}
		changed = true
	}
	return changed, nil
}

// applyMutation runs m and waits for it. It returns errAlreadyClosed instead if the removals are closed. For the table
// events, it first saves the Kafka offsets of the matching rows.
func (b removalBatch) applyMutation(ctx context.Context, q *clickhouse.Query, m mutation) error {
	if m.table == "events" {
		if err := recordSkippedOffsets(ctx, q, m.filterSQL); err != nil {
			return err
		}
	}
	// If this process was paused while another Runner closed the removal, m would delete data that is newer than it.
	closedQuery := b.DB.NewQuery()
	closed, err := deletionlog.ListRemovals(ctx, closedQuery,
		"WHERE closed_at IS NOT NULL AND removal = "+closedQuery.Bind(b.removals[0].ID))
	if err != nil {
		return err
	}
	if len(closed) > 0 {
		return errAlreadyClosed
	}
	if err := q.AlterTable(ctx, m.table, m.commandSQL); err != nil {
		if killErr := b.DB.KillFailedMutations(ctx, m.table); killErr != nil {
			slog.Warn("cannot cancel a failed mutation", "table", m.table, "error", killErr)
		}
		return err
	}
	return nil
}

// recordSkippedOffsets saves each partition's latest Kafka offset among the events that match filterSQL. Otherwise,
// once those events are deleted, their records would be reported as lost if Kafka dropped both them and the consumer
// group's offsets.
func recordSkippedOffsets(ctx context.Context, q *clickhouse.Query, filterSQL string) error {
	err := q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO skipped_offsets
		SELECT kafka_partition, argMax(kafka_offset, (stored_at, kafka_offset)), max(stored_at) FROM (
			SELECT kafka_partition, kafka_offset, stored_at FROM events WHERE %s
			UNION ALL SELECT kafka_partition, kafka_offset, stored_at FROM skipped_offsets)
		GROUP BY kafka_partition`, filterSQL))
	if err != nil {
		return fmt.Errorf("recording the Kafka offsets of deleted events: %w", err)
	}
	return nil
}
