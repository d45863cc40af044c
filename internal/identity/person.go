package identity

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A typed id is an id with its type as a prefix, such as "user:42". A link records that two ids arrived together. A
// person is a set of linked ids, and is identified by one of them, the canonical id.

// JoinPersonSQL returns the two parts of a query that maps the typed id in idColumn to the canonical id of its
// person: joinSQL follows the FROM clause, and personSQL is the canonical id. An id that is in no link is its own
// canonical id.
//
// If idsSQL is empty, the join reads every merged id. Otherwise idsSQL is a subquery that returns all the values of
// idColumn, and the join looks up only those, which is faster when they are few.
//
// The join adds the columns resolved_id and resolved_person. It is GLOBAL because only the first shard of a cluster
// has the identities table. The views person_events and person_traits contain the same join.
func JoinPersonSQL(idColumn, idsSQL string) (personSQL, joinSQL string) {
	mappingSQL := "SELECT id AS resolved_id, person AS resolved_person FROM person_ids WHERE id != person"
	if idsSQL != "" {
		mappingSQL = fmt.Sprintf(`
			SELECT id AS resolved_id, argMax(identities.person, resolved_to) AS resolved_person
			FROM identities WHERE id IN (%s) GROUP BY id`, idsSQL)
	}
	personSQL = fmt.Sprintf("if(resolved_person = '', %s, resolved_person)", idColumn)
	joinSQL = fmt.Sprintf("GLOBAL LEFT ANY JOIN (%s) AS resolved ON resolved_id = %s", mappingSQL, idColumn)
	return personSQL, joinSQL
}

// ToUserOrAnonymousID strips the type from typedID, such as "user:42", and returns the rest as userID or as
// anonymousID. Both are empty for any other type of id.
func ToUserOrAnonymousID(typedID string) (userID, anonymousID string) {
	idType, id := event.SplitTypedID(typedID)
	switch idType {
	case event.IDTypeUser:
		return id, ""
	case event.IDTypeAnonymous:
		return "", id
	}
	return "", ""
}

// LookUpPerson returns the canonical id of the person who has typedID.
func LookUpPerson(ctx context.Context, db *clickhouse.DB, typedID string) (string, error) {
	q := db.NewQuery()
	sql := fmt.Sprintf(
		"SELECT if(count() = 0, %[1]s, argMax(person, resolved_to)) FROM identities WHERE id = %[1]s", q.Bind(typedID))
	var canonicalID string
	if err := q.ScanRow(ctx, sql, &canonicalID); err != nil {
		return "", fmt.Errorf("looking up the person of an id: %w", err)
	}
	return canonicalID, nil
}

// ExpandIDs returns typedIDs together with every other id of the same people, sorted and without duplicates.
func ExpandIDs(ctx context.Context, db *clickhouse.DB, typedIDs []string) ([]string, error) {
	expanded := map[string]bool{}
	for _, id := range typedIDs {
		expanded[id] = true
	}
	addID := func(id string) error {
		expanded[id] = true
		return nil
	}
	if err := forEachMergedID(ctx, db, typedIDs, addID); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(expanded)), nil
}

// forEachMergedID calls visit for every id of each person who has an id in typedIDs. It skips an id that is in no link,
// and stops at the first error.
func forEachMergedID(ctx context.Context, db *clickhouse.DB, typedIDs []string, visit func(id string) error) error {
	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", typedIDs)
	if err != nil {
		return err
	}
	sql := fmt.Sprintf(`
		SELECT arrayJoin(ids) FROM identities FINAL
		WHERE id IN (SELECT person FROM identities FINAL WHERE id IN %s)`, idTable)
	var id string
	if err := q.ForEachRow(ctx, sql, func() error { return visit(id) }, &id); err != nil {
		return fmt.Errorf("reading the ids merged with %d ids: %w", len(typedIDs), err)
	}
	return nil
}
