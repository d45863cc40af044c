package live

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// rowKey is the primary key of live_values: a tag or a segment, and one id of a person, such as user:42.
type rowKey struct {
	ref buildstore.Ref
	id  string
}

// valueRow is a row of live_values: the value of one tag or segment for one id, computed after a build. It supersedes
// the value in a build if the build is not newer than the row and is of the same epoch. An epoch is a series of builds
// with no edit between them.
type valueRow struct {
	rowKey
	epoch uint64
	// runID identifies the build that was current when the row was written. Its column is attempt.
	runID           uint64
	timestampMicros int64
	// value is JSON, or "" for no value. A member of a segment has profile.MemberValue.
	value string
	// memberDelta is what the row adds to the member count of the build runID: -1, 0 or 1. Its column is gain.
	memberDelta int8
	// change and firingID are set only if triggers must fire for the row.
	change   plan.MembershipChange
	firingID string
	// person is the person who has the id. It is not stored.
	person *profile.EvalSubject
}

// listPeople returns each row's person, in the same order.
func listPeople(rows []*valueRow) []*profile.EvalSubject {
	people := make([]*profile.EvalSubject, len(rows))
	for i, row := range rows {
		people[i] = row.person
	}
	return people
}

// buildRefFilterSQL returns the condition on live_values for the rows of ref.
func buildRefFilterSQL(q *clickhouse.Query, ref buildstore.Ref) string {
	return "kind = " + q.Bind(ref.Kind) + " AND name = " + q.Bind(ref.Name)
}

// addIDTable adds all ids of people to q as an external table, and returns its name.
func addIDTable(q *clickhouse.Query, people []*profile.EvalSubject) (string, error) {
	var ids []string
	for _, person := range people {
		ids = append(ids, person.IDs...)
	}
	return clickhouse.AddExternalList(q, "own_id String", ids)
}

// readRows returns, for each key, the latest row that meets the SQL condition filter. It does not read memberDelta.
func readRows(ctx context.Context, q *clickhouse.Query, filter string) (map[rowKey]valueRow, error) {
	statement := "SELECT kind, name, id, epoch, attempt, at, value, change, firing FROM live_values WHERE " + filter
	rows := map[rowKey]valueRow{}
	var row valueRow
	var kind, change string
	err := q.ForEachRow(ctx, statement, func() error {
		row.ref.Kind = expr.InputKind(kind)
		row.change = plan.MembershipChange(change)
		if row.timestampMicros > rows[row.rowKey].timestampMicros {
			rows[row.rowKey] = row
		}
		return nil
	}, &kind, &row.ref.Name, &row.id, &row.epoch, &row.runID, &row.timestampMicros, &row.value, &change, &row.firingID)
	if err != nil {
		return nil, fmt.Errorf("reading live_values: %w", err)
	}
	return rows, nil
}

// readRowsForPeople returns the latest stored row for each combination of a definition and an id of one of the people.
func readRowsForPeople(
	ctx context.Context, db *clickhouse.DB, definitions []*liveDefinition, people []*profile.EvalSubject,
) (map[rowKey]valueRow, error) {
	q := db.NewQuery()
	idTable, err := addIDTable(q, people)
	if err != nil {
		return nil, err
	}
	var refFilters []string
	for _, definition := range definitions {
		refFilters = append(refFilters, buildRefFilterSQL(q, definition.Ref))
	}
	return readRows(ctx, q, fmt.Sprintf("(%s) AND id IN %s", strings.Join(refFilters, " OR "), idTable))
}

// insertRows stores rows atomically.
func insertRows(ctx context.Context, db *clickhouse.DB, rows []valueRow) error {
	return db.Insert(ctx, "live_values", "",
		clickhouse.NewColumn("kind", rows, func(r *valueRow) string { return string(r.ref.Kind) }),
		clickhouse.NewColumn("name", rows, func(r *valueRow) string { return r.ref.Name }),
		clickhouse.NewColumn("id", rows, func(r *valueRow) string { return r.id }),
		clickhouse.NewColumn("epoch", rows, func(r *valueRow) uint64 { return r.epoch }),
		clickhouse.NewColumn("at", rows, func(r *valueRow) int64 { return r.timestampMicros }),
		clickhouse.NewColumn("value", rows, func(r *valueRow) string { return r.value }),
		clickhouse.NewColumn("attempt", rows, func(r *valueRow) uint64 { return r.runID }),
		clickhouse.NewColumn("gain", rows, func(r *valueRow) int8 { return r.memberDelta }),
		clickhouse.NewColumn("change", rows, func(r *valueRow) string { return string(r.change) }),
		clickhouse.NewColumn("firing", rows, func(r *valueRow) string { return r.firingID }))
}
