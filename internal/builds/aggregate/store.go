package aggregate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A state is what an aggregate keeps of its events, a partial aggregate is the state of some events of one sender, and
// a manifest lists the build runs that stored a state's partial aggregates. In SQL, the column measure is the state's
// key, attempt is a run id, and number is the sender's dense id, the integer that stands for it in bitmaps. A sender is
// a user id or an anonymous id.

// Store evaluates queries as of one identity snapshot. It merges the stored partial aggregates with those that it
// computes from the events that were stored later.
type Store struct {
	// Snapshot gives the events that are visible, and their people.
	Snapshot dictionary.Snapshot
	db       *clickhouse.DB
	zone     *time.Location
	// manifests holds the latest manifest of each state, by the state's key.
	manifests map[uint64]manifest
	// senders, if it is set, restricts scans to some senders, and numbers them instead of the table people.
	senders *senderTable
	// eventsSQL, if it is set, is a subquery that scans read instead of the table events.
	eventsSQL string
}

// OpenStore reads the manifests, and then creates an identity snapshot under runID, of the events that were stored up
// to storedWatermark. Creating the snapshot writes the new dense ids, and the map from senders to people, to
// ClickHouse. The order ensures that the snapshot includes every event that a manifest covers.
func OpenStore(
	ctx context.Context, db *clickhouse.DB, zone *time.Location, runID uint64, storedWatermark time.Time,
) (*Store, error) {
	manifests, err := readManifests(ctx, db, runID)
	if err != nil {
		return nil, err
	}
	snapshot, err := dictionary.CreateSnapshot(ctx, db, runID, storedWatermark)
	if err != nil {
		return nil, err
	}
	return &Store{Snapshot: snapshot, db: db, zone: zone, manifests: manifests}, nil
}

// deltaRange is the set of a state's events that no stored partial aggregate covers: those that were stored after
// storedAfter, and are dated on or after firstDay.
type deltaRange struct {
	stateSpec
	storedAfter time.Time
	firstDay    int32
}

// readPlan says how to get a whole state: merge the stored partial aggregates of runIDs with a scan of the deltaRange.
type readPlan struct {
	runIDs []uint64
	deltaRange
}

// planReads returns a plan for each distinct state of queries, sorted by key. Each covers the longest look-back window
// of the queries that share the state. A manifest is not used if it starts later than that window, or if it differs
// from the state in whether it covers only activity.
func (s *Store) planReads(queries []Query) []readPlan {
	deltasByKey := map[uint64]deltaRange{}
	for _, query := range queries {
		if delta, exists := deltasByKey[query.key]; exists && delta.firstDay <= query.firstDay {
			continue
		}
		deltasByKey[query.key] = deltaRange{
			stateSpec:   query.stateSpec,
			storedAfter: time.Unix(0, 0),
			firstDay:    query.firstDay,
		}
	}
	var plans []readPlan
	for _, key := range slices.Sorted(maps.Keys(deltasByKey)) {
		plan := readPlan{deltaRange: deltasByKey[key]}
		stored, exists := s.manifests[key]
		if exists && stored.firstDay <= plan.firstDay && stored.readsActivity == plan.activityOnly {
			plan.runIDs = stored.runIDs
			plan.storedAfter = stored.storedWatermark
		}
		plans = append(plans, plan)
	}
	return plans
}

// buildPartialsSQL returns a query, with partialColumns, for all the partial aggregates of plans, stored or scanned.
func (s *Store) buildPartialsSQL(q *clickhouse.Query, plans []readPlan) string {
	storedRows := partialFilter{}
	var deltas []deltaRange
	for _, plan := range plans {
		if len(plan.runIDs) > 0 {
			storedRows.add(plan.key, fmt.Sprintf("attempt IN (%s) AND day >= %d", formatList(plan.runIDs), plan.firstDay))
		}
		if plan.storedAfter.Before(s.Snapshot.StoredWatermark) {
			deltas = append(deltas, plan.deltaRange)
		}
	}
	sql := "SELECT " + partialColumns + " FROM partial_aggregates WHERE " + storedRows.toSQL()
	if len(deltas) > 0 {
		sql += " UNION ALL " + s.buildDeltasSQL(q, deltas)
	}
	return sql
}

// partialFilter selects rows of partial_aggregates. It maps a SQL condition to the keys of the states that it applies
// to, because most states share one condition, and ClickHouse is slow to plan hundreds.
type partialFilter map[string][]uint64

// add selects the rows of the state stateKey that match conditionSQL.
func (f partialFilter) add(stateKey uint64, conditionSQL string) {
	f[conditionSQL] = append(f[conditionSQL], stateKey)
}

// toSQL returns the condition that a row is selected.
func (f partialFilter) toSQL() string {
	alternatives := []string{"0"}
	for _, conditionSQL := range slices.Sorted(maps.Keys(f)) {
		alternatives = append(alternatives, "measure IN ("+formatList(f[conditionSQL])+") AND "+conditionSQL)
	}
	return strings.Join(alternatives, " OR ")
}

// formatList returns values in decimal, separated by commas.
func formatList(values []uint64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", ")
}

// UpdatePartials stores, under runID, the partial aggregates of the new events for every query, in shared scans, and
// saves new manifests. It compacts a state that already has maxManifestRuns runs into the rows of runID. It changes no
// query's result, but saves each query, and the next build, from scanning those events again.
func (s *Store) UpdatePartials(ctx context.Context, runID uint64, queries []Query) error {
	plans := s.planReads(queries)
	var plansToAppend, plansToCompact []readPlan
	for i, plan := range plans {
		if len(plan.runIDs) < maxManifestRuns {
			plansToAppend = append(plansToAppend, readPlan{deltaRange: plan.deltaRange})
			continue
		}
		// The new rows replace those of all the earlier runs.
		plansToCompact = append(plansToCompact, plan)
		plans[i].runIDs = nil
	}
	if err := s.insertPartials(ctx, runID, plansToAppend, "SELECT * FROM (%s)"); err != nil {
		return fmt.Errorf("storing partial aggregates: %w", err)
	}
	err := s.insertPartials(ctx, runID, plansToCompact, `
		SELECT measure, day, number, key, sum(events), sum(total), max(peak), argMax(value, peak)
		FROM (%s) GROUP BY measure, day, number, key`)
	if err != nil {
		return fmt.Errorf("compacting partial aggregates: %w", err)
	}

	q := s.db.NewQuery()
	keysWithNewRows, err := clickhouse.ScanColumn[uint64](ctx, q,
		"SELECT DISTINCT measure FROM partial_aggregates WHERE attempt = "+q.Bind(runID))
	if err != nil {
		return fmt.Errorf("listing the new partial aggregates: %w", err)
	}
	manifests := map[uint64]manifest{}
	for _, plan := range plans {
		runIDs := plan.runIDs
		if slices.Contains(keysWithNewRows, plan.key) {
			runIDs = append(slices.Clip(runIDs), runID)
		}
		manifests[plan.key] = manifest{
			runIDs:          runIDs,
			storedWatermark: s.Snapshot.StoredWatermark,
			firstDay:        plan.firstDay,
			readsActivity:   plan.activityOnly,
		}
	}
	return s.saveManifests(ctx, runID, manifests)
}

// insertPartials inserts the partial aggregates of plans under runID. wrapperFormat is a query that selects
// partialColumns from them, with %s as its subquery.
func (s *Store) insertPartials(ctx context.Context, runID uint64, plans []readPlan, wrapperFormat string) error {
	if len(plans) == 0 {
		return nil
	}
	q := s.db.NewQuery()
	return q.Exec(ctx, fmt.Sprintf("INSERT INTO partial_aggregates (attempt, %s) SELECT %s, * FROM (%s)",
		partialColumns, q.Bind(runID), fmt.Sprintf(wrapperFormat, s.buildPartialsSQL(q, plans))))
}
