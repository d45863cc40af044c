package dictionary

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A dense id is the consecutive integer that stands for a typed id, such as "user:42", in bitmaps. In the table people,
// the column person is the typed id, number is its dense id, and attempt is the id of the run (a build or an ad-hoc
// snapshot) that assigned it.

// assignBatchSize is how many dense ids one insert assigns. It bounds the memory that the ids take.
const assignBatchSize = 500_000

// errRangeTaken means that a concurrent run took the same range of dense ids first.
var errRangeTaken = errors.New("another run assigned the same dense ids first")

// assignDenseIDs gives the next free dense ids to the typed ids that have none. buildIDsSQL returns a query for the
// candidates, with distinct values in the column id.
//
// The deduplication token of each insert is its lowest dense id. So if two runs compete for a range, the table keeps
// the rows of only one, and the other starts again.
func assignDenseIDs(
	ctx context.Context, db *clickhouse.DB, runID uint64, buildIDsSQL func(*clickhouse.Query) string,
) error {
	for {
		err := tryAssignDenseIDs(ctx, db, runID, buildIDsSQL)
		if !errors.Is(err, errRangeTaken) {
			return err
		}
	}
}

// tryAssignDenseIDs is one iteration of assignDenseIDs. It returns errRangeTaken if it loses a race.
func tryAssignDenseIDs(
	ctx context.Context, db *clickhouse.DB, runID uint64, buildIDsSQL func(*clickhouse.Query) string,
) error {
	var nextDenseID uint64
	if err := db.NewQuery().ScanRow(ctx, "SELECT count() FROM people", &nextDenseID); err != nil {
		return err
	}
	q := db.NewQuery()
	// The inner IN keeps the server's set as small as the candidates, however many people there are. ClickHouse sends
	// a condition on a subquery to the shards as it is written, so this one must say GLOBAL itself.
	sql := fmt.Sprintf(
		"SELECT id FROM (%[1]s) WHERE id GLOBAL NOT IN (SELECT person FROM people WHERE person IN (%[1]s))",
		buildIDsSQL(q))

	var id string
	var batch []string
	addToBatch := func() error {
		batch = append(batch, id)
		if len(batch) < assignBatchSize {
			return nil
		}
		err := insertDenseIDs(ctx, db, runID, batch, nextDenseID)
		nextDenseID += assignBatchSize
		batch = batch[:0]
		return err
	}
	if err := q.ForEachRow(ctx, sql, addToBatch, &id); err != nil {
		return err
	}
	if len(batch) == 0 {
		return nil
	}
	return insertDenseIDs(ctx, db, runID, batch, nextDenseID)
}

// insertDenseIDs assigns typedIDs the consecutive dense ids from first. It returns errRangeTaken if the table kept the
// insert of another run instead.
func insertDenseIDs(ctx context.Context, db *clickhouse.DB, runID uint64, typedIDs []string, first uint64) error {
	denseIDs := make([]uint64, len(typedIDs))
	for i := range denseIDs {
		denseIDs[i] = first + uint64(i)
	}
	err := db.Insert(ctx, "people", formatInsertToken(first),
		clickhouse.Column{Name: "number", Values: denseIDs},
		clickhouse.Column{Name: "person", Values: typedIDs},
		clickhouse.Column{Name: "attempt", Values: slices.Repeat([]uint64{runID}, len(typedIDs))})
	if err != nil {
		return err
	}
	var winningRunID uint64
	q := db.NewQuery()
	if err := q.ScanRow(ctx, "SELECT attempt FROM people WHERE number = "+q.Bind(first), &winningRunID); err != nil {
		return fmt.Errorf("reading the owner of dense id %d: %w", first, err)
	}
	if winningRunID != runID {
		return errRangeTaken
	}
	return nil
}

// formatInsertToken returns the deduplication token of the insert whose lowest dense id is first. Processes of
// different versions may compete for the same ids, so the format must not change.
func formatInsertToken(first uint64) string { return fmt.Sprint("from ", first) }
