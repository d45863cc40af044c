package deletionlog

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Counts is a row of the table removal_counts: what the purge found for one erasure or import undo. It can exceed what
// was stored when the removal was requested, because events keep arriving until every worker has seen the removal.
type Counts struct {
	RemovalID uint64
	// PersonCount includes only the people who have events.
	PersonCount uint64
	EventCount  uint64
}

// SaveCounts stores counts.
func SaveCounts(ctx context.Context, db *clickhouse.DB, counts ...Counts) error {
	return db.Insert(ctx, "removal_counts", "",
		clickhouse.NewColumn("removal", counts, func(c *Counts) uint64 { return c.RemovalID }),
		clickhouse.NewColumn("person_count", counts, func(c *Counts) uint64 { return c.PersonCount }),
		clickhouse.NewColumn("event_count", counts, func(c *Counts) uint64 { return c.EventCount }))
}

// ReadCounts returns the counts of the removal removalID, which are zero until its purge has started. Of several
// attempts it returns the greatest counts, because a later attempt finds only what the earlier ones left.
func ReadCounts(ctx context.Context, db *clickhouse.DB, removalID uint64) (Counts, error) {
	counts := Counts{RemovalID: removalID}
	q := db.NewQuery()
	sql := "SELECT max(person_count), max(event_count) FROM removal_counts WHERE removal = " + q.Bind(removalID)
	if err := q.ScanRow(ctx, sql, &counts.PersonCount, &counts.EventCount); err != nil {
		return Counts{}, fmt.Errorf("reading the counts of removal %d: %w", removalID, err)
	}
	return counts, nil
}

// CountImport counts the stored events of all runs of the import importName, and their senders.
func CountImport(ctx context.Context, db *clickhouse.DB, importName string) (Counts, error) {
	q := db.NewQuery()
	sql := fmt.Sprintf("SELECT uniqExact(sender), count() FROM events WHERE import_id != '' AND %s = %s",
		ImportNameSQL, q.Bind(importName))
	var counts Counts
	if err := q.ScanRow(ctx, sql, &counts.PersonCount, &counts.EventCount); err != nil {
		return Counts{}, fmt.Errorf("counting the events of import %.80q: %w", importName, err)
	}
	return counts, nil
}
