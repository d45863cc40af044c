package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An erasure can shift other people's values of a quantiles or template tag, which must fire no trigger. A segment's
// processed build is the last one whose triggers have fired. A dense id is the integer for an id in bitmaps.

// suppressAfterErasure removes the trigger from the rows whose change may have been caused by the erasure of other
// people: the person's value of one of segment.shiftedTags differs between the processed and the current build, and the
// person has sent no event since the processed build.
func (m *Maintainer) suppressAfterErasure(
	ctx context.Context, segment *liveDefinition, rows []*valueRow, position Position,
) error {
	if len(segment.shiftedTags) == 0 {
		return nil
	}
	if !segment.Live {
		position = segment.currentBuild.position()
	}
	people := listPeople(rows)
	shiftedDenseIDs, err := m.findShiftedDenseIDs(ctx, segment, people)
	if err != nil {
		return err
	}
	after := segment.processedBuild.position().StoredWatermark
	activeIDs, err := m.findActiveSenders(ctx, people, after, position.StoredWatermark)
	if err != nil {
		return err
	}
	for _, row := range rows {
		isShifted := false
		for _, denseID := range row.person.DenseIDs {
			isShifted = isShifted || shiftedDenseIDs[denseID]
		}
		if isShifted && !row.hasIDIn(activeIDs) {
			row.suppressTrigger()
		}
	}
	return nil
}

// findShiftedDenseIDs returns the dense ids of people for which one of segment.shiftedTags has a different value in the
// tag builds that the segment's processed and current build read.
func (m *Maintainer) findShiftedDenseIDs(
	ctx context.Context, segment *liveDefinition, people []*profile.EvalSubject,
) (map[uint64]bool, error) {
	var denseIDs []uint64
	for _, person := range people {
		denseIDs = slices.AppendSeq(denseIDs, maps.Values(person.DenseIDs))
	}
	q := m.db.NewQuery()
	denseIDTable, err := clickhouse.AddExternalList(q, "dense_id UInt64", denseIDs)
	if err != nil {
		return nil, err
	}
	var placeholders []string
	for _, name := range segment.shiftedTags {
		placeholders = append(placeholders, q.Bind(name))
	}
	// The column attempt is a run id, and number is a dense id. A value that only one of the two runs has is a change.
	statement := fmt.Sprintf(`
		SELECT DISTINCT number FROM tag_values
		WHERE number IN %s AND (tag, attempt) IN (
			SELECT name, arrayJoin([processed_run, current_run]) FROM (
				SELECT name, maxIf(attempt, attempt <= %s) AS processed_run, max(attempt) AS current_run FROM builds
				WHERE kind = 'tag' AND name IN (%s) AND error = '' AND attempt <= %s
				GROUP BY name HAVING processed_run != current_run))
		GROUP BY tag, number, value HAVING min(attempt) = max(attempt)`,
		denseIDTable, q.Bind(segment.processedBuild.RunID), strings.Join(placeholders, ", "),
		q.Bind(segment.currentBuild.RunID))
	shiftedDenseIDs, err := scanSet[uint64](ctx, q, statement)
	if err != nil {
		return nil, fmt.Errorf("comparing the tag values that the builds of %s read: %w", segment.Ref, err)
	}
	return shiftedDenseIDs, nil
}

// findActiveSenders returns the ids of people that have an event with a commit timestamp in (after, until]. It ignores
// imported events and the events of bots.
func (m *Maintainer) findActiveSenders(
	ctx context.Context, people []*profile.EvalSubject, after, until time.Time,
) (map[string]bool, error) {
	q := m.db.NewQuery()
	idTable, err := addIDTable(q, people)
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(
		"SELECT DISTINCT sender FROM events WHERE %s AND import_id = '' AND NOT bot AND sender IN %s",
		q.StoredBetweenSQL(after, until), idTable)
	activeIDs, err := scanSet[string](ctx, q, statement)
	if err != nil {
		return nil, fmt.Errorf("finding the senders of events stored after %v: %w", after, err)
	}
	return activeIDs, nil
}

// scanSet runs statement, which must return one column, and returns the set of its values.
func scanSet[T comparable](ctx context.Context, q *clickhouse.Query, statement string) (map[T]bool, error) {
	set := map[T]bool{}
	var value T
	err := q.ForEachRow(ctx, statement, func() error {
		set[value] = true
		return nil
	}, &value)
	return set, err
}
