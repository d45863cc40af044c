package buildstore

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A run is one execution of the build Job. The column attempt holds its id.

// ReadIndex returns the latest result, and the latest successful one, of every object.
func ReadIndex(ctx context.Context, db *clickhouse.DB) (Index, error) {
	return readResults(ctx, db.NewQuery(),
		"(kind, name, attempt) IN (SELECT kind, name, max(attempt) FROM builds GROUP BY kind, name, error = '')")
}

// ReadResult returns the result of the run runID for the object ref, even if a later one has replaced it. It returns
// the zero Result if that run did not build the object successfully.
func ReadResult(ctx context.Context, db *clickhouse.DB, ref Ref, runID uint64) (Result, error) {
	q := db.NewQuery()
	index, err := readResults(ctx, q,
		fmt.Sprintf("kind = %s AND name = %s AND attempt = %s", q.Bind(ref.Kind), q.Bind(ref.Name), q.Bind(runID)))
	return index[ref].LastSuccess, err
}

// readResults returns an Index of the rows of builds that match filterSQL, applied in the order of their runs.
func readResults(ctx context.Context, q *clickhouse.Query, filterSQL string) (Index, error) {
	index := Index{}
	var columns Result
	var kind, resultJSON string
	recordRow := func() error {
		result := columns
		result.Kind = expr.InputKind(kind)
		if resultJSON == "" {
			// The object was deleted.
			delete(index, result.Ref)
			return nil
		}
		if err := json.Unmarshal([]byte(resultJSON), &result); err != nil {
			return fmt.Errorf("decoding the result of %s: %w", result.Ref, err)
		}
		if !result.HidesRareValues {
			redactRareValues(&result.TagStats)
		}
		index.Record(result)
		return nil
	}
	sql := "SELECT kind, name, attempt, built_at, error, result FROM builds WHERE " + filterSQL + " ORDER BY attempt"
	err := q.ForEachRow(ctx, sql, recordRow,
		&kind, &columns.Name, &columns.RunID, &columns.BuiltAt, &columns.Error, &resultJSON)
	if err != nil {
		return nil, fmt.Errorf("reading builds: %w", err)
	}
	return index, nil
}

// AppendResults stores results in one insert, so that readers see all of them or none. A result with an empty Version
// is stored as the deletion of its object.
func AppendResults(ctx context.Context, db *clickhouse.DB, results []Result) error {
	resultJSONs := make([]string, len(results))
	for i, result := range results {
		if result.Version == "" {
			// An empty string marks a deleted object.
			continue
		}
		encoded, err := json.Marshal(result)
		if err != nil {
			return fmt.Errorf("encoding the result of %s: %w", result.Ref, err)
		}
		resultJSONs[i] = string(encoded)
	}
	return db.Insert(ctx, "builds", "",
		clickhouse.NewColumn("kind", results, func(r *Result) string { return string(r.Kind) }),
		clickhouse.NewColumn("name", results, func(r *Result) string { return r.Name }),
		clickhouse.NewColumn("attempt", results, func(r *Result) uint64 { return r.RunID }),
		clickhouse.NewColumn("built_at", results, func(r *Result) time.Time { return r.BuiltAt }),
		clickhouse.NewColumn("error", results, func(r *Result) string { return r.Error }),
		clickhouse.Column{Name: "result", Values: resultJSONs})
}
