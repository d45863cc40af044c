package build

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// readerGracePeriod is how long a build is kept after another has replaced it, for the requests that are still reading
// it.
const readerGracePeriod = time.Hour

// collectGarbage drops the data of old runs (executions of the build Job), each of which has its own partition in a
// table. It keeps a run that may still be in progress or be read, and any that the table's inventory.RunRetention
// keeps. It also drops the unused value lists (the rows of tag uploads and templates).
func (r *buildRun) collectGarbage(ctx context.Context) error {
	// A run id is the run's start time in nanoseconds, and a run publishes its results at most RunTimeout later.
	oldestRecentID := int64(r.id) - int64(RunTimeout+readerGracePeriod)
	for _, table := range inventory.Tables() {
		if table.RunRetention == inventory.NotCollected {
			continue
		}
		keptRunsSQL := r.buildKeptRunsSQL(table, oldestRecentID)
		runIDs, err := clickhouse.ScanColumn[uint64](ctx, r.DB.NewQuery(), fmt.Sprintf(
			"SELECT id FROM (%s) WHERE id < %d AND id NOT IN (%s)", buildPartitionsSQL(table), oldestRecentID, keptRunsSQL))
		if err != nil {
			return fmt.Errorf("finding the unused partitions of %s: %w", table.Name, err)
		}
		for _, runID := range runIDs {
			sql := fmt.Sprintf("ALTER TABLE %s DROP PARTITION %d", table.Name, runID)
			if err := r.DB.NewQuery().Exec(ctx, sql); err != nil {
				return fmt.Errorf("dropping partition %d of %s: %w", runID, table.Name, err)
			}
		}
	}
	return external.DropUnusedLists(ctx, r.DB, time.Unix(0, oldestRecentID))
}

// buildPartitionsSQL returns a query whose column id has each partition of table. A partition is a run id or, for
// aggregate_manifests, the start of one day of run ids.
func buildPartitionsSQL(table inventory.Table) string {
	return fmt.Sprintf(`
		SELECT DISTINCT toUInt64(partition) AS id FROM system.parts
		WHERE active AND database = currentDatabase() AND table = '%s'`, table.Name)
}

// buildKeptRunsSQL returns a query for the partitions of table that must be kept although they are below
// oldestRecentID. Whatever was current when the run oldestRecentID started may still be in use. The SQL column attempt
// is a run id.
func (r *buildRun) buildKeptRunsSQL(table inventory.Table, oldestRecentID int64) string {
	currentBuildsSQL := fmt.Sprintf(`
		SELECT max(attempt) FROM builds WHERE error = '' AND attempt < %d
		GROUP BY kind, name HAVING argMax(result, attempt) != ''`, oldestRecentID)
	firstSnapshotDate := r.Now.In(r.Zone).AddDate(0, 0, -r.options.SnapshotDays).Format(time.DateOnly)
	dailySnapshotsSQL := fmt.Sprintf("%s UNION ALL SELECT attempt FROM daily_builds WHERE date >= '%s'",
		currentBuildsSQL, firstSnapshotDate)

	switch table.RunRetention {
	case inventory.KeepRecentRuns:
		// No partition has the id 0, so this keeps no old run.
		return "SELECT 0"
	case inventory.KeepCurrentBuilds:
		return currentBuildsSQL
	case inventory.KeepCurrentDatasets:
		return "SELECT attempt FROM builds WHERE kind = 'dataset' AND attempt IN (" + currentBuildsSQL + ")"
	case inventory.KeepDailySnapshots:
		return dailySnapshotsSQL
	case inventory.KeepLiveCheckpoints:
		// However long the rules worker is down, it needs the members that it last saw, to tell who has changed.
		return dailySnapshotsSQL + `
			UNION ALL SELECT attempt FROM live_checkpoints FINAL
			WHERE epoch IN (SELECT JSONExtractUInt(result, 'follow', 'epoch') FROM current_builds)`
	case inventory.KeepManifestRuns:
		// The column links of a manifest lists the runs whose partial aggregates (summaries of events) are in use.
		return fmt.Sprintf(`
			SELECT arrayJoin(links) FROM aggregate_manifests WHERE attempt >= %[1]d
			UNION ALL SELECT arrayJoin(argMax(links, attempt)) FROM aggregate_manifests
			WHERE attempt BETWEEN %[2]d AND %[1]d GROUP BY measure`,
			oldestRecentID, oldestRecentID-int64(aggregate.StateTTL))
	case inventory.KeepUnexpiredManifests:
		return fmt.Sprintf("SELECT id FROM (%s) WHERE id > %d",
			buildPartitionsSQL(table), oldestRecentID-int64(2*aggregate.StateTTL))
	case inventory.KeepIdentitySnapshots:
		// The column joins is the run that wrote the snapshot's map from ids to people. cutoff and resolved_to are the
		// times up to which the snapshot covers events and identity links.
		return fmt.Sprintf(`
			SELECT joins FROM identity_snapshots WHERE attempt >= %[1]d
			UNION ALL SELECT argMax(joins, (cutoff, resolved_to)) FROM identity_snapshots WHERE attempt < %[1]d`,
			oldestRecentID)
	}
	// It is safest to keep every partition of a table whose retention is unknown.
	return buildPartitionsSQL(table)
}
