package profile

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// queryTimeout limits each query that lookupQuery.scanRows runs.
	queryTimeout = 30 * time.Second
	// maxInlineKeys is the largest number of keys that are bound one by one instead of sent as an external table. One
	// ClickHouse thread finds that many keys in less time than it takes to start several threads.
	maxInlineKeys = 32
)

// lookupQuery is a clickhouse.Query that defers errors from buildInListSQL, so that SQL can be built in one expression.
type lookupQuery struct {
	*clickhouse.Query
	// bindErr is the first error from buildInListSQL. scanRows returns it; other ways to run the query must check it.
	bindErr error
}

// newScanQuery returns a query with a memory limit, for a statement that may read many rows.
func newScanQuery(db *clickhouse.DB) *lookupQuery {
	return &lookupQuery{Query: db.WithMemoryLimit().NewQuery()}
}

// newKeyLookupQuery returns a query that is tuned to find keyCount keys through a table's primary index.
func newKeyLookupQuery(db *clickhouse.DB, keyCount int) *lookupQuery {
	q := newScanQuery(db)
	q.Settings["use_query_condition_cache"] = 0
	if keyCount <= maxInlineKeys {
		maps.Copy(q.Settings, clickhouse.LowLatencySettings)
		q.Settings["use_skip_indexes"] = 0
		q.Settings["optimize_move_to_prewhere"] = 0
	}
	return q
}

// scanRows is ForEachRow with queryTimeout, which the driver passes on to the server.
func (q *lookupQuery) scanRows(ctx context.Context, sql string, visit func() error, destinations ...any) error {
	if q.bindErr != nil {
		return q.bindErr
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	return q.ForEachRow(ctx, sql, visit, destinations...)
}

// scanStringSet returns the set of values in the only column of sql.
func (q *lookupQuery) scanStringSet(ctx context.Context, sql string) (map[string]bool, error) {
	set := map[string]bool{}
	var value string
	addValue := func() error {
		set[value] = true
		return nil
	}
	return set, q.scanRows(ctx, sql, addValue, &value)
}

// buildInListSQL returns the condition that column equals one of values, which must not be empty.
func buildInListSQL[T string | uint64](q *lookupQuery, column string, values []T) string {
	if len(values) == 1 {
		return column + " = " + q.Bind(values[0])
	}
	if len(values) <= maxInlineKeys {
		placeholders := make([]string, len(values))
		for i, value := range values {
			placeholders[i] = q.Bind(value)
		}
		return fmt.Sprintf("%s IN (%s)", column, strings.Join(placeholders, ", "))
	}
	columnDefinition := "item UInt64"
	if _, isStrings := any(values).([]string); isStrings {
		columnDefinition = "item String"
	}
	table, err := clickhouse.AddExternalList(q.Query, columnDefinition, values)
	if q.bindErr == nil {
		q.bindErr = err
	}
	return column + " IN " + table
}
