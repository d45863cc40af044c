// Package dictionary encodes typed ids as dense ids, the consecutive integers that bitmaps need, and takes snapshots
// of which dense ids belong to one person. Builds and ad-hoc queries start with such a snapshot.
//
// The table people assigns each typed id a dense id (the column number), once and permanently. A person's dense id is
// that of their canonical id: see package identity. A merge therefore changes no dense id, and data that is stored by
// sender stays valid. Only the map from each sender's dense id to its person's is written again.
package dictionary

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Snapshot is a fixed view of the events and of their people. It is a row of the table identity_snapshots, whose
// columns cutoff, joins and resolved_to hold the fields below, in order. The column attempt is the id of the run that
// created it.
type Snapshot struct {
	// StoredWatermark is the commit timestamp up to which every sender has a dense id. Queries hide the events that
	// were stored after it, so that all of them see the same events.
	StoredWatermark time.Time
	// mapRunID selects the rows of identity_snapshot_map, which map each dense id that is not canonical to that of
	// its person. It is 0 if no link has been resolved.
	mapRunID uint64
	// identityWatermark is the commit timestamp up to which the map reflects every link.
	identityWatermark time.Time
}

// IdentityWatermark returns the commit timestamp up to which the snapshot reflects every link. It may reflect some
// later links too.
func (s Snapshot) IdentityWatermark() time.Time { return s.identityWatermark }

// ReadLatestSnapshot returns the snapshot with the latest StoredWatermark, or an empty one if none has been created.
func ReadLatestSnapshot(ctx context.Context, db *clickhouse.DB) (Snapshot, error) {
	s := Snapshot{StoredWatermark: time.Unix(0, 0), identityWatermark: time.Unix(0, 0)}
	err := db.NewQuery().ScanRow(ctx,
		"SELECT cutoff, joins, resolved_to FROM identity_snapshots ORDER BY cutoff DESC, resolved_to DESC LIMIT 1",
		&s.StoredWatermark, &s.mapRunID, &s.identityWatermark)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return Snapshot{}, fmt.Errorf("reading the latest identity snapshot: %w", err)
	}
	return s, nil
}

// CreateSnapshot advances the latest snapshot to storedWatermark and to the links that are resolved by now, and stores
// the result under runID. It assigns a dense id to each new typed id. It reads only the new events and links, and is
// safe to run in several processes at once.
func CreateSnapshot(ctx context.Context, db *clickhouse.DB, runID uint64, storedWatermark time.Time) (Snapshot, error) {
	previous, err := ReadLatestSnapshot(ctx, db)
	if err != nil {
		return Snapshot{}, err
	}
	next := previous
	if storedWatermark.After(previous.StoredWatermark) {
		next.StoredWatermark = storedWatermark
	}
	next.identityWatermark, err = identity.ReadWatermark(ctx, db)
	if err != nil {
		return Snapshot{}, err
	}
	hasNewLinks := next.identityWatermark.After(previous.identityWatermark)
	if hasNewLinks {
		if err := writeDelta(ctx, db, runID, previous.identityWatermark); err != nil {
			return Snapshot{}, err
		}
	}
	buildNewIDsSQL := func(q *clickhouse.Query) string {
		return fmt.Sprintf(`
			SELECT sender AS id FROM events WHERE stored_at > %s AND stored_at <= %s AND NOT bot GROUP BY id
			UNION DISTINCT SELECT arrayJoin([id, person]) FROM identity_snapshot_delta WHERE attempt = %s`,
			q.BindTime(previous.StoredWatermark), q.BindTime(next.StoredWatermark), q.Bind(runID))
	}
	if err := assignDenseIDs(ctx, db, runID, buildNewIDsSQL); err != nil {
		return Snapshot{}, fmt.Errorf("assigning dense ids: %w", err)
	}
	if hasNewLinks {
		if err := writeMap(ctx, db, previous.mapRunID, runID); err != nil {
			return Snapshot{}, err
		}
		next.mapRunID = runID
	}
	return next, db.Insert(ctx, "identity_snapshots", "",
		clickhouse.Column{Name: "attempt", Values: []uint64{runID}},
		clickhouse.Column{Name: "cutoff", Values: []time.Time{next.StoredWatermark}},
		clickhouse.Column{Name: "joins", Values: []uint64{next.mapRunID}},
		clickhouse.Column{Name: "resolved_to", Values: []time.Time{next.identityWatermark}})
}

// writeDelta copies the rows of identities that changed after since to identity_snapshot_delta, under runID. The
// identity resolver keeps writing meanwhile, so the later steps read this copy, which one statement makes.
func writeDelta(ctx context.Context, db *clickhouse.DB, runID uint64, since time.Time) error {
	q := db.NewQuery()
	err := q.Exec(ctx, fmt.Sprintf(
		"INSERT INTO identity_snapshot_delta SELECT %s, id, person FROM identities FINAL WHERE resolved_to > %s",
		q.Bind(runID), q.BindTime(since)))
	if err != nil {
		return fmt.Errorf("copying the changed identities: %w", err)
	}
	return nil
}

// writeMap writes the rows of identity_snapshot_map for runID: those of previousRunID, with runID's delta applied.
func writeMap(ctx context.Context, db *clickhouse.DB, previousRunID, runID uint64) error {
	q := db.NewQuery()
	err := q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO identity_snapshot_map (attempt, number, joined_to)
		WITH changes AS (SELECT id, person AS canonical_id FROM identity_snapshot_delta WHERE attempt = %[2]s),
			encoded AS (
				SELECT number, person FROM people WHERE person IN (SELECT arrayJoin([id, canonical_id]) FROM changes))
		SELECT %[2]s, number, joined_to FROM identity_snapshot_map
		WHERE attempt = %[1]s AND number NOT IN (SELECT number FROM people WHERE person IN (SELECT id FROM changes))
		UNION ALL
		SELECT %[2]s, member.number, canonical.number FROM changes
		JOIN encoded AS member ON member.person = id JOIN encoded AS canonical ON canonical.person = canonical_id
		WHERE id != canonical_id`, q.Bind(previousRunID), q.Bind(runID)))
	if err != nil {
		return fmt.Errorf("writing the map from dense ids to people: %w", err)
	}
	return nil
}
