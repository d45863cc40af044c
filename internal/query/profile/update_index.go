package profile

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A dense id is the integer that stands for an id in bitmaps, and a run is one execution of the build Job. In SQL they
// are the columns number and attempt.

// tagInsertBatchSize is the maximum number of tag values per insert into profile_tags. It bounds the memory that
// ClickHouse needs to sort them by person.
const tagInsertBatchSize = 4 << 20

// UpdateIndex writes what lookups need from a build, and must finish before the build is recorded. It adds to
// profile_index the new dense ids, and the identity merges found after the run sinceRunID. It copies to profile_tags
// the values of tagsByRun, which maps a run id to the names of the tags whose rows have that id.
func UpdateIndex(ctx context.Context, db *clickhouse.DB, sinceRunID uint64, tagsByRun map[uint64][]string) error {
	var denseIDCount uint64
	if err := db.NewQuery().ScanRow(ctx, "SELECT count() FROM people", &denseIDCount); err != nil {
		return fmt.Errorf("counting dense ids: %w", err)
	}
	if err := indexDenseIDs(ctx, db, sinceRunID, denseIDCount); err != nil {
		return err
	}
	for runID, tagNames := range tagsByRun {
		// Each range of people becomes one part, so a lookup reads a single part even before ClickHouse merges them.
		peoplePerBatch := max(1, tagInsertBatchSize/uint64(len(tagNames)))
		for start := uint64(0); start < denseIDCount; start += peoplePerBatch {
			if err := copyTagValues(ctx, db, runID, tagNames, start, start+peoplePerBatch); err != nil {
				return fmt.Errorf("copying the tags of run %d to profile_tags: %w", runID, err)
			}
		}
	}
	return nil
}

// copyTagValues copies from tag_values to profile_tags the values that the run runID built for tagNames, for the dense
// ids in [start, end).
func copyTagValues(ctx context.Context, db *clickhouse.DB, runID uint64, tagNames []string, start, end uint64) error {
	q := &lookupQuery{Query: db.NewQuery()}
	q.Settings = clickhouse.Settings{
		"min_insert_block_size_rows":  tagInsertBatchSize,
		"min_insert_block_size_bytes": 256 << 20,
		"max_insert_threads":          1,
	}
	sql := fmt.Sprintf(`
		INSERT INTO profile_tags (attempt, number, tag, value)
		SELECT attempt, number, tag, value FROM tag_values WHERE attempt = %s AND %s AND number >= %s AND number < %s`,
		q.Bind(runID), buildInListSQL(q, "tag", tagNames), q.Bind(start), q.Bind(end))
	if q.bindErr != nil {
		return q.bindErr
	}
	return q.Exec(ctx, sql)
}

// indexDenseIDs adds to profile_index the dense ids below denseIDCount that it lacks, and a hint
// (attributePersonDenseID) for each id that was merged after the run sinceRunID. It records denseIDCount last, so that
// an interrupted call is repeated.
func indexDenseIDs(ctx context.Context, db *clickhouse.DB, sinceRunID, denseIDCount uint64) error {
	q := db.NewQuery()
	sql := fmt.Sprintf(`
		INSERT INTO profile_index (id, fact, values, version)
		SELECT person, '%s', [toString(number), toString(attempt)], 0 FROM people
		WHERE number >= (SELECT toUInt64(max(version)) FROM profile_index WHERE id = '')
			AND number < %s AND person != ''
		UNION ALL
		SELECT id, '%s', [toString(number)], merged_in_run FROM people
		JOIN (
			SELECT id, person AS canonical_id, attempt AS merged_in_run FROM identity_snapshot_delta
			WHERE attempt > %s AND id != canonical_id
		) AS merges ON canonical_id = person`,
		attributeDenseID, q.Bind(denseIDCount), attributePersonDenseID, q.Bind(sinceRunID))
	if err := q.Exec(ctx, sql); err != nil {
		return fmt.Errorf("adding dense ids to profile_index: %w", err)
	}
	q = db.NewQuery()
	sql = fmt.Sprintf("INSERT INTO profile_index (fact, version) SELECT '%s', %s",
		attributeIndexedCount, q.Bind(denseIDCount))
	if err := q.Exec(ctx, sql); err != nil {
		return fmt.Errorf("recording %d dense ids in profile_index: %w", denseIDCount, err)
	}
	return nil
}
