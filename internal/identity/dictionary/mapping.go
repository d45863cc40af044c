package dictionary

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A dense id is the integer that stands for a typed id, such as "user:42", in bitmaps. A person may have several ids,
// and is represented by the dense id of one of them, the canonical id. identity_snapshot_map maps each other dense id
// (the column number) to that one (joined_to), for the snapshot whose run id is in the column attempt.

// JoinDenseIDsSQL wraps rowsSQL, a query whose column id holds a typed id, and replaces that column by number, the
// dense id. It drops a row whose id has no dense id.
func JoinDenseIDsSQL(rowsSQL string) string {
	return "SELECT typed.* EXCEPT id, number FROM (" + rowsSQL + ") AS typed JOIN people ON person = id"
}

// MapToPersonSQL wraps rowsSQL, a query whose column number holds any dense id, so that number holds the dense id of
// the person instead.
func (s Snapshot) MapToPersonSQL(q *clickhouse.Query, rowsSQL string) string {
	if s.mapRunID == 0 {
		return rowsSQL
	}
	return fmt.Sprintf(`
		SELECT unmapped.* EXCEPT number, ifNull(joined_to, unmapped.number) AS number FROM (%s) AS unmapped
		LEFT ANY JOIN (
			SELECT number AS merged_id, toNullable(joined_to) AS joined_to FROM identity_snapshot_map WHERE attempt = %s
		) AS map ON merged_id = unmapped.number`, rowsSQL, q.Bind(s.mapRunID))
}

// MapSetsToPeople calls readSets, which returns sets of any dense ids, and replaces each dense id in those sets by the
// dense id of its person.
func (s Snapshot) MapSetsToPeople(
	ctx context.Context, db *clickhouse.DB, readSets func() ([]bitmap.Set, error),
) ([]bitmap.Set, error) {
	if s.mapRunID == 0 {
		return readSets()
	}
	q := db.NewQuery()
	return bitmap.RemapIDs(ctx, q, readSets,
		"SELECT number, joined_to AS replacement FROM identity_snapshot_map WHERE attempt = "+q.Bind(s.mapRunID))
}

// BuildChangedPeopleSQL returns a query for all the dense ids, canonical or not, of the people who may have been merged
// or split by a link that was stored after the time since.
func (Snapshot) BuildChangedPeopleSQL(q *clickhouse.Query, since time.Time) string {
	return fmt.Sprintf(
		"SELECT number FROM people WHERE person IN (SELECT id FROM identities WHERE resolved_to > %s)", q.BindTime(since))
}
