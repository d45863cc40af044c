package build

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// sizeOrder is the SQL direction in which people are sorted by the size of their event data.
type sizeOrder string

const (
	largestFirst  sizeOrder = "DESC"
	smallestFirst sizeOrder = "ASC"
)

// personIDs identifies one person's rows in the tables that a step reads. A sender is the user id or the anonymous id
// that an event was sent under.
type personIDs struct {
	canonicalID string
	// senderHashes holds the cityHash64 of each sender. A table filter takes no parameters, so it cannot hold the ids.
	senderHashes []uint64
	// denseIDs holds the dense id (the integer that stands for an id in bitmaps) of each sender and of the canonical id.
	denseIDs []uint64
}

// listPeopleByDataSize sorts everyone by the size of their event data, and returns up to limit people from offset. It
// ranks by the square of each event's size, because a loop over one list inside a loop over another costs that much.
func (r *buildRun) listPeopleByDataSize(ctx context.Context, order sizeOrder, offset, limit int) ([]personIDs, error) {
	q := r.DB.NewQuery()
	sendersSQL := fmt.Sprintf(`
		SELECT sender AS id, sum(pow(length(properties) + length(context) + length(traits), 2)) AS cost
		FROM events WHERE %s GROUP BY id`, r.Aggregates.BuildVisibilityFilter(q))
	denseIDsSQL := dictionary.JoinDenseIDsSQL("SELECT id, cityHash64(id) AS sender_hash, cost FROM (" + sendersSQL + ")")
	peopleSQL := r.Aggregates.Snapshot.MapToPersonSQL(q,
		"SELECT number, number AS sender_number, sender_hash, cost FROM ("+denseIDsSQL+")")
	sql := fmt.Sprintf(`
		SELECT person, sender_hashes, arrayPushBack(sender_numbers, number) FROM people
		JOIN (
			SELECT number, groupArray(sender_hash) AS sender_hashes, groupArray(sender_number) AS sender_numbers,
				sum(cost) AS total_cost
			FROM (%[1]s) GROUP BY number ORDER BY total_cost %[2]s, number LIMIT %[3]d OFFSET %[4]d
		) AS page USING number
		ORDER BY total_cost %[2]s, number`, peopleSQL, order, limit, offset)

	var people []personIDs
	var row personIDs
	addPerson := func() error {
		people = append(people, personIDs{
			canonicalID:  row.canonicalID,
			senderHashes: slices.Clone(row.senderHashes),
			denseIDs:     slices.Clone(row.denseIDs),
		})
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addPerson, &row.canonicalID, &row.senderHashes, &row.denseIDs); err != nil {
		return nil, fmt.Errorf("listing people by the size of their event data: %w", err)
	}
	return people, nil
}

// personFilter restricts every statement of a step to some people's events, partial aggregates and tag values.
type personFilter struct {
	people []personIDs
	// isExclusion selects everyone else instead.
	isExclusion bool
	// maxQueryMemoryBytes, unless it is zero, limits the memory of each statement.
	maxQueryMemoryBytes int64
}

// applyTo returns a DB that shares db's connections and settings, and applies f to each statement.
func (f personFilter) applyTo(db *clickhouse.DB) *clickhouse.DB {
	var senderHashes, denseIDs []uint64
	for _, person := range f.people {
		senderHashes = append(senderHashes, person.senderHashes...)
		denseIDs = append(denseIDs, person.denseIDs...)
	}
	denseIDFilterSQL := f.buildConditionSQL("number", denseIDs)
	db = db.WithTableFilters(map[string]string{
		"events":             f.buildConditionSQL("cityHash64(sender)", senderHashes),
		"partial_aggregates": denseIDFilterSQL,
		"tag_values":         denseIDFilterSQL,
	})
	if f.maxQueryMemoryBytes > 0 {
		db = db.WithMaxQueryMemory(f.maxQueryMemoryBytes)
	}
	return db
}

// buildConditionSQL returns the condition that keySQL is one of keys or, for an exclusion, is none of them.
func (f personFilter) buildConditionSQL(keySQL string, keys []uint64) string {
	literals := make([]string, len(keys))
	for i, key := range keys {
		literals[i] = strconv.FormatUint(key, 10)
	}
	conditionSQL := fmt.Sprintf("%s IN [%s]", keySQL, strings.Join(literals, ","))
	if f.isExclusion {
		return "NOT (" + conditionSQL + ")"
	}
	return conditionSQL
}
