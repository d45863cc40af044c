package bitmap

import (
	"context"
	"fmt"
	"strconv"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ReadSet runs bitmapsSQL, a query with the columns bucket (the high bits of the members) and bitmap (their low bits),
// and returns the union of its rows.
func ReadSet(ctx context.Context, q *clickhouse.Query, bitmapsSQL string) (Set, error) {
	sets, err := ReadByLabel(ctx, q, []string{""}, "SELECT '' AS label, bucket, bitmap FROM ("+bitmapsSQL+")")
	return sets[0], err
}

// ReadByLabel runs bitmapsSQL, a query with the columns label, bucket and bitmap. Element i of the result is the union
// of the rows whose label is labels[i], and equal labels share one Set. It ignores rows with other labels. The result
// has the length of labels even if there is an error.
func ReadByLabel(ctx context.Context, q *clickhouse.Query, labels []string, bitmapsSQL string) ([]Set, error) {
	sets := make([]Set, len(labels))
	setsByLabel := map[string]Set{}
	for i, label := range labels {
		if setsByLabel[label] == nil {
			setsByLabel[label] = Set{}
		}
		sets[i] = setsByLabel[label]
	}

	var label, state string
	var bucket uint32
	err := q.ForEachRow(ctx, "SELECT label, bucket, CAST(bitmap AS String) FROM ("+bitmapsSQL+")", func() error {
		bitmap, err := DecodeState(state)
		if err != nil {
			return err
		}
		set := setsByLabel[label]
		if set == nil {
			return nil
		}
		if existing := set[bucket]; existing != nil {
			existing.Or(bitmap)
		} else {
			set[bucket] = bitmap
		}
		return nil
	}, &label, &bucket, &state)
	if err != nil {
		return sets, fmt.Errorf("reading bitmaps: %w", err)
	}
	return sets, nil
}

// ReadByIndex runs bitmapsSQL, a query with the columns label, bucket and bitmap. It returns count sets, of which
// element i is the union of the rows whose label is the integer i.
func ReadByIndex(ctx context.Context, q *clickhouse.Query, count int, bitmapsSQL string) ([]Set, error) {
	labels := make([]string, count)
	for i := range labels {
		labels[i] = strconv.Itoa(i)
	}
	sql := "SELECT toString(indexed.label) AS label, bucket, bitmap FROM (" + bitmapsSQL + ") AS indexed"
	return ReadByLabel(ctx, q, labels, sql)
}

// CollectIDs runs denseIDsSQL and returns its results as a set. The query must have the column number, which holds
// dense ids: the integers that stand for people.
func CollectIDs(ctx context.Context, q *clickhouse.Query, denseIDsSQL string) (Set, error) {
	sql := fmt.Sprintf("SELECT %s AS bucket, groupBitmapState(%s) AS bitmap FROM (%s) GROUP BY bucket",
		BucketSQL, OffsetSQL, denseIDsSQL)
	return ReadSet(ctx, q, sql)
}

// BindRows sends s with q as an external table, and returns a query for it with the columns bucket and bitmap.
func (s Set) BindRows(q *clickhouse.Query) (string, error) {
	var rows [][]any
	for bucket, bitmap := range s {
		// RunOptimize modifies its receiver, and s may be shared.
		optimized := bitmap.Clone()
		optimized.RunOptimize()
		state, err := EncodeState(optimized)
		if err != nil {
			return "", err
		}
		rows = append(rows, []any{bucket, state})
	}
	table, err := q.AddExternalTable(rows, "bucket UInt32", "state String")
	if err != nil {
		return "", err
	}
	return "SELECT bucket, CAST(state AS AggregateFunction(groupBitmap, UInt32)) AS bitmap FROM " + table, nil
}
