// Package dataexport serves data-subject requests for the api worker. FindPeople finds and counts what is stored about
// the people with given ids, before an erasure or an export. WritePerson exports all that is stored about one person.
package dataexport

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// LookupResult describes the people who have any of a list of typed ids, such as "user:42".
type LookupResult struct {
	// IDs holds the requested ids and all other ids of the same people.
	IDs []string
	// UnknownIDs holds the subset of IDs for which no data is stored.
	UnknownIDs  []string
	PersonCount uint64
	EventCount  uint64
}

// FindPeople looks up the people who have any of the typed ids. Unlike a profile lookup, it also finds an id that
// occurs only in bot events, refused events or uploads.
func FindPeople(ctx context.Context, db *clickhouse.DB, ids []string) (LookupResult, error) {
	allIDs, err := identity.ExpandIDs(ctx, db, ids)
	if err != nil {
		return LookupResult{}, err
	}
	q := db.NewQuery()
	idsTable, err := clickhouse.AddExternalList(q, idColumnDefinition, allIDs)
	if err != nil {
		return LookupResult{}, err
	}
	// The query returns one row per id that occurs in any table: the id, its person, and its event count. The column
	// sender is the typed id that sent an event, refusals has the messages that ingest rejected, and value_lists has
	// the rows of uploads.
	sql := fmt.Sprintf(`
		SELECT typed_id, if(max(canonical_id) = '', typed_id, max(canonical_id)), sum(event_count) FROM (
			SELECT id AS typed_id, person AS canonical_id, toUInt64(0) AS event_count FROM person_ids WHERE id IN %[1]s
			UNION ALL SELECT sender, '', count() FROM events WHERE sender IN %[1]s GROUP BY sender
			UNION ALL SELECT DISTINCT sender, '', 0 FROM refusals WHERE sender IN %[1]s
			UNION ALL SELECT DISTINCT id, '', 0 FROM value_lists WHERE id IN %[1]s
			UNION ALL SELECT person, '', 0 FROM people WHERE person IN %[1]s)
		GROUP BY typed_id`, idsTable)

	result := LookupResult{IDs: allIDs}
	knownIDs := map[string]bool{}
	people := map[string]bool{}
	var id, person string
	var eventCount uint64
	addID := func() error {
		knownIDs[id] = true
		people[person] = true
		result.EventCount += eventCount
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addID, &id, &person, &eventCount); err != nil {
		return LookupResult{}, fmt.Errorf("looking up the stored data of %d ids: %w", len(allIDs), err)
	}
	for _, id := range allIDs {
		if !knownIDs[id] {
			result.UnknownIDs = append(result.UnknownIDs, id)
		}
	}
	result.PersonCount = uint64(len(people))
	return result, nil
}
