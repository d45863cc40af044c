package deletionlog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// This file copies removals (erasures of people, and undos of imports) between the database and the Journal, their copy
// in Kafka. A tombstone holds the digest of an erased id. The file also detects that the database has been restored.

const (
	// removalsPerCopy is how many removals SaveToJournal reads the tombstones of with one query.
	removalsPerCopy = 1000
	// tombstonesPerInsert is how many tombstones RestoreTombstones buffers before it inserts them.
	tombstonesPerInsert = 100_000
)

// ErrRestored means that the database lacks an erasure or an import undo that the Journal has, and so may hold data
// that was deleted. No worker may read or store people until the purge has deleted that data again.
var ErrRestored = errors.New(
	"the database was restored, and the window worker has not yet repeated the later erasures and import undos")

// logPosition identifies one state of the Journal together with one version of the log in ClickHouse.
type logPosition struct {
	journal *journalState
	version uint64
}

// readVerifiedVersion returns the version of the log, which is the row count of removal_log. It returns ErrRestored if
// the database lacks a removal that is in the journal.
func (c *Cache) readVerifiedVersion(ctx context.Context) (uint64, error) {
	if c.journal == nil {
		return c.readVersion(ctx)
	}
	// The journal is read first, because a removal reaches it only after it has reached the database.
	journaled, err := c.journal.getState(ctx)
	if err != nil {
		return 0, err
	}
	startedAt := time.Now()
	version, err := c.readVersion(ctx)
	if err != nil {
		return 0, err
	}
	position := logPosition{journal: journaled, version: version}
	if verified := c.verifiedPosition.Load(); verified == nil || *verified != position {
		missingIDs, err := findMissingRemovals(ctx, c.db, journaled)
		if err != nil {
			return 0, err
		}
		if len(missingIDs) > 0 {
			c.verifiedAt.Store(nil)
			return 0, ErrRestored
		}
		c.verifiedPosition.Store(&position)
	}
	c.verifiedAt.Store(&startedAt)
	return version, nil
}

// CheckRestore returns the error of Refresh, which is ErrRestored after a restore. It runs no query if a Refresh has
// succeeded within MaxPropagationDelay, so it is cheap enough to call for each request.
func (c *Cache) CheckRestore(ctx context.Context) error {
	if verifiedAt := c.verifiedAt.Load(); verifiedAt != nil && time.Since(*verifiedAt) < MaxPropagationDelay {
		return nil
	}
	_, err := c.Refresh(ctx)
	return err
}

// findMissingRemovals returns the set of the IDs of the removals that journaled has and db lacks, or that are closed
// only in journaled.
func findMissingRemovals(ctx context.Context, db *clickhouse.DB, journaled *journalState) (map[uint64]bool, error) {
	if len(journaled.isClosed) == 0 {
		return nil, nil
	}
	missingIDs := make(map[uint64]bool, len(journaled.isClosed))
	for id := range journaled.isClosed {
		missingIDs[id] = true
	}
	var id uint64
	var isClosed bool
	markPresent := func() error {
		if isClosed || !journaled.isClosed[id] {
			delete(missingIDs, id)
		}
		return nil
	}
	const sql = "SELECT removal, toBool(closed_at IS NOT NULL) FROM removals"
	if err := db.NewQuery().ForEachRow(ctx, sql, markPresent, &id, &isClosed); err != nil {
		return nil, fmt.Errorf("comparing the removals with their journal: %w", err)
	}
	return missingIDs, nil
}

// SaveToJournal appends to the journal each erasure and import undo that it lacks, or that has closed since it was
// appended. That includes the removals of a version of Footfall that had no journal.
func (c *Cache) SaveToJournal(ctx context.Context) error {
	if c.journal == nil {
		return nil
	}
	journaled, err := c.journal.readNewRecords(ctx)
	if err != nil {
		return err
	}
	version, err := c.readVersion(ctx)
	if err != nil {
		return err
	}
	position := logPosition{journal: journaled, version: version}
	if saved := c.savedPosition.Load(); saved != nil && *saved == position {
		return nil
	}
	removals, err := ListRemovals(ctx, c.db.NewQuery(), "WHERE kind != 'expiry' ORDER BY opened_at")
	if err != nil {
		return err
	}
	unsaved := slices.DeleteFunc(removals, func(removal Removal) bool {
		isClosed, isSaved := journaled.isClosed[removal.ID]
		return isSaved && (isClosed || !removal.Closed)
	})
	for chunk := range slices.Chunk(unsaved, removalsPerCopy) {
		if err := c.appendToJournal(ctx, chunk); err != nil {
			return fmt.Errorf("saving %d removals in their journal: %w", len(chunk), err)
		}
	}
	c.savedPosition.Store(&position)
	return nil
}

// appendToJournal appends removals, with the digests of their tombstones.
func (c *Cache) appendToJournal(ctx context.Context, removals []Removal) error {
	digestsByRemoval, err := ReadDigests(ctx, c.db, removals)
	if err != nil {
		return err
	}
	var records []kafka.KeyedRecord
	for _, removal := range removals {
		encoded, err := encodeRemoval(removal, digestsByRemoval[removal.ID])
		if err != nil {
			return err
		}
		records = append(records, encoded...)
	}
	return c.journal.topic.Append(ctx, records)
}

// RestoreTombstones is the first step after ErrRestored. It returns the removals that the database lacks, and inserts
// their tombstones. The caller must purge what they cover, and then call RestoreRemovals.
func (c *Cache) RestoreTombstones(ctx context.Context) ([]Removal, error) {
	journaled, err := c.journal.readNewRecords(ctx)
	if err != nil {
		return nil, err
	}
	missingIDs, err := findMissingRemovals(ctx, c.db, journaled)
	if err != nil {
		return nil, err
	}
	offsets, err := c.journal.topic.GetOffsets(ctx)
	if err != nil {
		return nil, err
	}
	removalsByID := map[uint64]Removal{}
	var tombstones []tombstone
	err = c.journal.forEachRecord(ctx, offsets, func(record journalRecord) error {
		if !missingIDs[record.ID] {
			return nil
		}
		if record.Kind != "" && !removalsByID[record.ID].Closed {
			removalsByID[record.ID] = record.toRemoval()
		}
		tombstones = appendTombstones(tombstones, record.ID, record.Digests)
		if len(tombstones) < tombstonesPerInsert {
			return nil
		}
		buffered := tombstones
		tombstones = nil
		return insertTombstones(ctx, c.db, buffered)
	})
	if err != nil {
		return nil, err
	}
	if err := insertTombstones(ctx, c.db, tombstones); err != nil {
		return nil, err
	}
	return slices.Collect(maps.Values(removalsByID)), nil
}

// RestoreRemovals records removals, the result of RestoreTombstones, with one insert, which ends ErrRestored. They keep
// their original times, so the events that an erased person sent afterwards are stored again when Kafka is replayed.
func RestoreRemovals(ctx context.Context, db *clickhouse.DB, removals []Removal) error {
	type stepRow struct {
		Removal
		step string
		at   time.Time
	}
	var rows []stepRow
	for _, removal := range removals {
		rows = append(rows, stepRow{Removal: removal, step: stepOpened, at: removal.OpenedAt})
		if removal.Closed {
			rows = append(rows, stepRow{Removal: removal, step: stepClosed, at: removal.CoversUntil})
		}
	}
	return db.Insert(ctx, "removal_log", "",
		clickhouse.NewColumn("removal", rows, func(r *stepRow) uint64 { return r.ID }),
		clickhouse.NewColumn("step", rows, func(r *stepRow) string { return r.step }),
		clickhouse.NewColumn("kind", rows, func(r *stepRow) string { return string(r.Kind) }),
		clickhouse.NewColumn("subject", rows, func(r *stepRow) string { return r.Subject }),
		clickhouse.NewColumn("at", rows, func(r *stepRow) time.Time { return r.at }))
}
