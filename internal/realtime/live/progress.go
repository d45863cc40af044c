package live

import (
	"context"
	"fmt"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Progress is what the status of a tag or a segment reports about its updates between builds: how far they have been
// processed (Checkpoint), and how they have changed the member count. A tag or a segment that gets such updates is
// called live.
type Progress struct {
	Checkpoint
	// MemberDelta is the current member count of a live segment minus the member count of its build.
	MemberDelta int64
}

// ReadProgress returns the progress of the tag or segment of each build, in the same order. The builds must be of
// distinct objects.
func ReadProgress(ctx context.Context, db *clickhouse.DB, builds ...buildstore.Result) ([]Progress, error) {
	checkpoints, err := readCheckpoints(ctx, db)
	if err != nil {
		return nil, err
	}
	var liveSegments []buildstore.Result
	for _, build := range builds {
		if build.Kind == expr.InputSegment && build.LiveState.Live {
			liveSegments = append(liveSegments, build)
		}
	}
	deltas := memberDeltas{}
	if len(liveSegments) > 0 {
		if err := deltas.addLiveRows(ctx, db, liveSegments); err != nil {
			return nil, fmt.Errorf("summing the live membership changes of %d segments: %w", len(liveSegments), err)
		}
		if err := deltas.subtractErased(ctx, db, liveSegments); err != nil {
			return nil, fmt.Errorf("counting the erased members of %d segments: %w", len(liveSegments), err)
		}
	}
	progress := make([]Progress, len(builds))
	for i, build := range builds {
		progress[i] = Progress{Checkpoint: checkpoints[build.Ref], MemberDelta: deltas[build.Ref]}
	}
	return progress, nil
}

// memberDeltas accumulates Progress.MemberDelta by segment.
type memberDeltas map[buildstore.Ref]int64

// addLiveRows adds to d, for each build in segments, the net change in the segment's member count since that build. It
// sums one delta per id: the column gain (-1, 0 or 1) of the id's latest row in the table live_values. The column
// attempt is the run id, which identifies the build.
func (d memberDeltas) addLiveRows(ctx context.Context, db *clickhouse.DB, segments []buildstore.Result) error {
	q := db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT name, sum(latest_delta) FROM (
			SELECT name, argMax(gain, at) AS latest_delta FROM live_values
			WHERE kind = %s AND (name, attempt) IN (%s) GROUP BY name, id
		) GROUP BY name`, q.Bind(expr.InputSegment), bindBuildKeys(q, segments))
	return d.addQueryResult(ctx, q, statement)
}

// subtractErased subtracts the members that were erased from the builds in segments. An erasure removes people from a
// build's bitmaps and writes no row, so the bitmaps of a build that is older than the last erasure are counted again.
func (d memberDeltas) subtractErased(ctx context.Context, db *clickhouse.DB, segments []buildstore.Result) error {
	var lastErasureAt time.Time
	statement := "SELECT maxOrDefault(" + deletionlog.PropagatedAtSQL + ") FROM removals WHERE kind = 'erasure'"
	if err := db.NewQuery().ScanRow(ctx, statement, &lastErasureAt); err != nil {
		return err
	}
	var affected []buildstore.Result
	for _, build := range segments {
		if build.Members != nil && lastErasureAt.After(build.BuiltAt) {
			affected = append(affected, build)
			// Subtract the count from the time of the build. The query below adds the current count of its bitmaps.
			d[build.Ref] -= *build.Members
		}
	}
	if len(affected) == 0 {
		return nil
	}
	q := db.NewQuery()
	statement = fmt.Sprintf(`
		SELECT segment, toInt64(sum(bitmapCardinality(bitmap))) FROM segment_bitmaps
		WHERE (segment, attempt) IN (%s) GROUP BY segment`, bindBuildKeys(q, affected))
	return d.addQueryResult(ctx, q, statement)
}

// addQueryResult runs statement, which selects a segment name and an Int64, and adds each number to its segment.
func (d memberDeltas) addQueryResult(ctx context.Context, q *clickhouse.Query, statement string) error {
	ref := buildstore.Ref{Kind: expr.InputSegment}
	var delta int64
	return q.ForEachRow(ctx, statement, func() error {
		d[ref] += delta
		return nil
	}, &ref.Name, &delta)
}

// bindBuildKeys returns a comma-separated SQL list with one tuple (name, run id) for each build.
func bindBuildKeys(q *clickhouse.Query, builds []buildstore.Result) string {
	tuples := make([]string, len(builds))
	for i, build := range builds {
		tuples[i] = "(" + q.Bind(build.Name) + ", " + q.Bind(build.RunID) + ")"
	}
	return strings.Join(tuples, ", ")
}
