package aggregate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// PointQuery evaluates queries for a list of people, with the same SQL as a build. It reads those people's events
// directly, so it needs neither an identity snapshot nor stored partial aggregates.
type PointQuery struct {
	Zone *time.Location
	// IDsByPerson holds all the typed ids, such as "user:42", of each person.
	IDsByPerson [][]string
	// StoredWatermark hides the events that were stored after it, according to the column stored_at.
	StoredWatermark time.Time
	// ImportWatermark, unless it is zero, is an earlier watermark that applies to imported events.
	ImportWatermark time.Time
}

// Evaluate returns values[i][j], the value of queries[i] for the person p.IDsByPerson[j]. A value is JSON, or the empty
// string if it is missing.
func (p PointQuery) Evaluate(ctx context.Context, db *clickhouse.DB, queries []Query) ([][]string, error) {
	values := make([][]string, len(queries))
	indexesByFunction := map[v1alpha1.Function][]uint64{}
	for i, query := range queries {
		values[i] = make([]string, len(p.IDsByPerson))
		indexesByFunction[query.Function] = append(indexesByFunction[query.Function], uint64(i))
	}
	if len(queries) == 0 || len(p.IDsByPerson) == 0 {
		return values, nil
	}
	q := db.NewQuery()
	store, err := p.newStore(q)
	if err != nil {
		return nil, err
	}
	var selects []string
	for _, function := range slices.Sorted(maps.Keys(indexesByFunction)) {
		indexes := indexesByFunction[function]
		var group []Query
		for _, index := range indexes {
			group = append(group, queries[index])
		}
		selects = append(selects, fmt.Sprintf("SELECT toUInt64([%s][query_index]) AS result_index, number, value FROM (%s)",
			formatList(indexes), store.BuildValuesSQL(q, group...)))
	}

	var queryIndex, personIndex uint64
	var value string
	setValue := func() error {
		values[queryIndex][personIndex] = value
		return nil
	}
	err = q.ForEachRow(ctx, strings.Join(selects, " UNION ALL "), setValue, &queryIndex, &personIndex, &value)
	if err != nil {
		return nil, fmt.Errorf("evaluating %d aggregates for %d people: %w", len(queries), len(p.IDsByPerson), err)
	}
	return values, nil
}

// newStore returns a Store for the one statement q. It also attaches to q an external table of the people's ids. The
// Store uses no stored partial aggregates, and its column number holds each person's index in p.IDsByPerson instead of
// a dense id, the integer that stands for a person in bitmaps.
func (p PointQuery) newStore(q *clickhouse.Query) (*Store, error) {
	var rows [][]any
	for personIndex, ids := range p.IDsByPerson {
		for _, id := range ids {
			rows = append(rows, []any{id, uint64(personIndex)})
		}
	}
	tableName, err := q.AddExternalTable(rows, "typed_id String", "number UInt64")
	if err != nil {
		return nil, err
	}
	eventFilterSQL := "sender IN (SELECT typed_id FROM " + tableName + ")"
	if !p.ImportWatermark.IsZero() {
		eventFilterSQL += " AND (import_id = '' OR stored_at <= " + q.BindTime(p.ImportWatermark) + ")"
	}
	return &Store{
		Snapshot: dictionary.Snapshot{StoredWatermark: p.StoredWatermark},
		zone:     p.Zone,
		senders:  &senderTable{name: tableName, eventFilterSQL: eventFilterSQL},
	}, nil
}

// senderTable is an external table, sent with one statement, that maps typed ids to the indexes of their people.
type senderTable struct {
	name string
	// eventFilterSQL is the condition for the events to read.
	eventFilterSQL string
}
