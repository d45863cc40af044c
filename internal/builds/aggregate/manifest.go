package aggregate

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A state is what is kept of a set of events in order to compute an aggregate, and a partial aggregate is the state of
// some events of one sender. A run is one execution of the build Job. In aggregate_manifests, the column measure is the
// state's key, attempt is the run that saved the row, and links, cutoff, since and reads_activity hold the fields of
// manifest, in order.

// StateTTL is how long the partial aggregates of a state stay usable after the last build that used them.
const StateTTL = 7 * 24 * time.Hour

// maxManifestRuns is how many runs a manifest may list before their rows are compacted into those of one run.
const maxManifestRuns = 30

// manifest is a row of aggregate_manifests. It says that the partial aggregates of runIDs, together, cover all of a
// state's events that were stored up to storedWatermark and are dated on or after firstDay.
//
// A manifest is immutable, and is saved only after the rows that it lists, so any manifest that is read is complete.
type manifest struct {
	runIDs          []uint64
	storedWatermark time.Time
	firstDay        int32
	// readsActivity is true if the rows were computed with the column activity of events, which marks the track, page and
	// screen calls that no rule generated. Rows without it cannot stand in for rows with it, even under the same key.
	readsActivity bool
}

// readManifests returns, by state key, each state's latest manifest that was saved within StateTTL before the start of
// the run runID.
func readManifests(ctx context.Context, db *clickhouse.DB, runID uint64) (map[uint64]manifest, error) {
	q := db.NewQuery()
	// A run id is a time in nanoseconds.
	sql := fmt.Sprintf(`
		SELECT measure, links, cutoff, since, reads_activity FROM aggregate_manifests
		WHERE attempt > %s ORDER BY attempt DESC LIMIT 1 BY measure`, q.Bind(runID-uint64(StateTTL)))
	manifests := map[uint64]manifest{}
	var stateKey uint64
	var row manifest
	addManifest := func() error {
		copied := row
		copied.runIDs = slices.Clone(row.runIDs)
		manifests[stateKey] = copied
		return nil
	}
	err := q.ForEachRow(ctx, sql, addManifest,
		&stateKey, &row.runIDs, &row.storedWatermark, &row.firstDay, &row.readsActivity)
	if err != nil {
		return nil, fmt.Errorf("reading aggregate manifests: %w", err)
	}
	return manifests, nil
}

// saveManifests stores manifests, which are keyed by state, under runID. The store uses them from then on.
func (s *Store) saveManifests(ctx context.Context, runID uint64, manifests map[uint64]manifest) error {
	keys := slices.Sorted(maps.Keys(manifests))
	err := s.db.Insert(ctx, "aggregate_manifests", "",
		clickhouse.NewColumn("measure", keys, func(key *uint64) uint64 { return *key }),
		clickhouse.NewColumn("attempt", keys, func(*uint64) uint64 { return runID }),
		clickhouse.NewColumn("links", keys, func(key *uint64) []uint64 { return manifests[*key].runIDs }),
		clickhouse.NewColumn("cutoff", keys, func(key *uint64) time.Time { return manifests[*key].storedWatermark }),
		clickhouse.NewColumn("since", keys, func(key *uint64) int32 { return manifests[*key].firstDay }),
		clickhouse.NewColumn("reads_activity", keys, func(key *uint64) bool { return manifests[*key].readsActivity }))
	if err != nil {
		return err
	}
	maps.Copy(s.manifests, manifests)
	return nil
}

// DiscardManifests makes the run runID, and all later ones, ignore every partial aggregate and every row of the event
// index that is stored so far, so that they read all events again. Call it before OpenStore.
//
// It deletes nothing, because concurrent readers may be using those rows. Instead it saves, for each state, a newer
// manifest that lists no run and covers no day. It saves those under runID-1, so that the manifests which runID saves
// later take precedence over them.
func DiscardManifests(ctx context.Context, db *clickhouse.DB, runID uint64) error {
	q := db.NewQuery()
	err := q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO aggregate_manifests (measure, attempt, since)
		SELECT DISTINCT measure, %s, %d FROM aggregate_manifests`, q.Bind(runID-1), math.MaxInt32))
	if err != nil {
		return fmt.Errorf("discarding aggregate manifests: %w", err)
	}
	return nil
}
