package aggregate

import (
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// The event index saves insights from looking up the dense id of each event's sender. The sender is the event's user id
// or anonymous id, and its dense id (the column number) is the integer that stands for it in bitmaps. The index
// consists of two tables: event_index has eventIndexColumns and the sender's dense id for each event, and active_days
// has a bitmap of the senders of each event name on each day. Each build run appends the new events under its run id
// (the column attempt). The manifest with the key eventIndexKey lists those runs.
const (
	eventIndexKey     = 1
	eventIndexColumns = "timestamp, received_at, type, event, activity"
)

// EventScan describes a query on events: which events to read, and which expressions to return for each.
type EventScan struct {
	// Columns is a SQL list of expressions, and Where is a SQL condition.
	Columns, Where string
	// Indexable is true if Columns and Where read only eventIndexColumns, so that the event index can serve the scan.
	Indexable bool
}

// BuildEventsSQL returns a query with scan.Columns and number, the dense id of the sender, for each event of scan.
func (s *Store) BuildEventsSQL(q *clickhouse.Query, scan EventScan) string {
	indexFilterSQL, unindexedSQL := s.splitScan(q, scan, "")
	if indexFilterSQL == "" {
		return unindexedSQL
	}
	return fmt.Sprintf("SELECT %s, number FROM event_index WHERE %s UNION ALL %s",
		scan.Columns, indexFilterSQL, unindexedSQL)
}

// BuildSenderBitmapsSQL returns a query with the columns label, bucket and bitmap, which has the senders of scan's
// events for each label. A bucket is a range of dense ids that share one bitmap. scan.Columns must be one expression,
// named label. If scan is Indexable, it may depend only on an event's name, day and column activity.
func (s *Store) BuildSenderBitmapsSQL(q *clickhouse.Query, scan EventScan) string {
	indexFilterSQL, unindexedSQL := s.splitScan(q, scan, "GROUP BY label, id")
	unindexedBitmapsSQL := bitmap.GroupByLabelSQL(unindexedSQL)
	if indexFilterSQL == "" {
		return unindexedBitmapsSQL
	}
	return fmt.Sprintf(`
		SELECT label, bucket, groupBitmapMergeState(part) AS bitmap
		FROM (SELECT %s, bucket, bitmap AS part FROM active_days WHERE %s) GROUP BY label, bucket
		UNION ALL %s`, scan.Columns, indexFilterSQL, unindexedBitmapsSQL)
}

// BuildVisibilityFilter returns the condition that a row of events is not a bot's, and is covered by s.Snapshot.
func (s *Store) BuildVisibilityFilter(q *clickhouse.Query) string {
	return "NOT bot AND stored_at <= " + q.BindTime(s.Snapshot.StoredWatermark)
}

// getEventIndex returns the manifest of the event index. It returns an empty one if the index's rows were written
// without the column activity, which marks the track, page and screen calls that no rule generated.
func (s *Store) getEventIndex() manifest {
	if index := s.manifests[eventIndexKey]; index.readsActivity {
		return index
	}
	return manifest{}
}

// splitScan divides scan between the event index and the table events. indexFilterSQL is the condition for the rows of
// the index, or empty if the index cannot be used. unindexedSQL is a query with scan.Columns and number for the other
// events. groupBySQL, which may be empty, groups those before their dense ids are looked up.
func (s *Store) splitScan(
	q *clickhouse.Query, scan EventScan, groupBySQL string,
) (indexFilterSQL, unindexedSQL string) {
	fromSQL := fmt.Sprintf("FROM events WHERE %s AND %s", s.BuildVisibilityFilter(q), scan.Where)
	index := s.getEventIndex()
	if !scan.Indexable || len(index.runIDs) == 0 {
		return "", dictionary.JoinDenseIDsSQL(fmt.Sprintf("SELECT %s, sender AS id %s %s", scan.Columns, fromSQL, groupBySQL))
	}
	fromSQL += " AND stored_at > " + q.BindTime(index.storedWatermark)
	indexFilterSQL = fmt.Sprintf("attempt IN (%s) AND %s", formatList(index.runIDs), scan.Where)
	// The unindexed events are few, so the join reads only their senders' rows of people.
	unindexedSQL = fmt.Sprintf(`
		SELECT typed.* EXCEPT id, number FROM (SELECT %[1]s, sender AS id %[2]s %[3]s) AS typed
		JOIN (SELECT number, person FROM people WHERE person IN (SELECT sender %[2]s)) AS recent ON person = id`,
		scan.Columns, fromSQL, groupBySQL)
	return indexFilterSQL, unindexedSQL
}

// UpdateEventIndex adds the new events to the event index, under runID, and saves the index's new manifest. If the
// index already has maxManifestRuns runs, it writes all events again under runID instead. It changes no query's result.
func (s *Store) UpdateEventIndex(ctx context.Context, runID uint64) error {
	q := s.db.NewQuery()
	scan := EventScan{Columns: eventIndexColumns, Where: "1", Indexable: true}
	runIDs := s.getEventIndex().runIDs
	_, rowsSQL := s.splitScan(q, scan, "")
	if len(runIDs) >= maxManifestRuns {
		// Compact the index: the new rows replace those of all the earlier runs.
		rowsSQL = s.BuildEventsSQL(q, scan)
		runIDs = nil
	}
	err := q.Exec(ctx, fmt.Sprintf("INSERT INTO event_index (attempt, %s, number) SELECT %s, * FROM (%s)",
		eventIndexColumns, q.Bind(runID), rowsSQL))
	if err != nil {
		return fmt.Errorf("writing event_index: %w", err)
	}
	err = q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO active_days (attempt, event, activity, timestamp, bucket, bitmap)
		SELECT attempt, event, activity, min(timestamp), %s AS bucket, groupBitmapState(%s)
		FROM event_index WHERE attempt = %s GROUP BY attempt, event, activity, toDate32(timestamp), bucket`,
		bitmap.BucketSQL, bitmap.OffsetSQL, q.Bind(runID)))
	if err != nil {
		return fmt.Errorf("writing active_days: %w", err)
	}
	var hasNewRows bool
	err = q.ScanRow(ctx, "SELECT toBool(count()) FROM active_days WHERE attempt = "+q.Bind(runID), &hasNewRows)
	if err != nil {
		return fmt.Errorf("counting the new rows of active_days: %w", err)
	}
	if hasNewRows {
		runIDs = append(slices.Clip(runIDs), runID)
	}
	return s.saveManifests(ctx, runID, map[uint64]manifest{
		eventIndexKey: {
			runIDs:          runIDs,
			storedWatermark: s.Snapshot.StoredWatermark,
			firstDay:        allDays,
			readsActivity:   true,
		},
	})
}
