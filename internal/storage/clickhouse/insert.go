package clickhouse

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"
)

// insertBlockRowCount is the number of rows that InsertRows converts and sends at a time. A block of this size stays
// in the CPU cache.
const insertBlockRowCount = 2048

// Column holds one column of the rows to insert.
type Column struct {
	Name string
	// Values is a slice with one element for each row.
	Values any
}

// NewColumn returns a Column whose value at index i is getValue(&rows[i]).
func NewColumn[Row, Value any](name string, rows []Row, getValue func(*Row) Value) Column {
	values := make([]Value, len(rows))
	for i := range rows {
		values[i] = getValue(&rows[i])
	}
	return Column{Name: name, Values: values}
}

// Insert inserts rows with one statement, which is atomic within a partition of table.
//
// token, if not empty, is the insert deduplication token. A table with a deduplication window silently drops an insert
// whose token it has seen recently with the same number of blocks, even if the rows differ. Insert sends one block.
func (db *DB) Insert(ctx context.Context, table, token string, columns ...Column) error {
	return db.insertBlocks(ctx, table, token, columns, slices.Values([][]Column{columns}))
}

// InsertRows inserts a large number of rows into table with one statement, deduplicated by token if that is not empty.
// It converts them with toColumns and sends them one block at a time, and the server merges the blocks into one insert.
// It also calls toColumns with nil, for the column names. It returns as soon as ctx ends, even if the insert is still
// running in the background.
func InsertRows[Row any](
	ctx context.Context, db *DB, table, token string, rows []Row, toColumns func([]Row) []Column,
) error {
	return InsertRowBlocks(ctx, db, table, token, slices.Chunk(rows, insertBlockRowCount), toColumns)
}

// InsertRowBlocks inserts rowBlocks, none of which may be empty, into table with one statement. It sends each as one
// block, converted with toColumns, and returns as soon as ctx ends.
func InsertRowBlocks[Row any](
	ctx context.Context, db *DB, table, token string, rowBlocks iter.Seq[[]Row], toColumns func([]Row) []Column,
) error {
	blocks := func(yield func([]Column) bool) {
		for block := range rowBlocks {
			if !yield(toColumns(block)) {
				return
			}
		}
	}
	// The driver ignores ctx while it sends any block but the last, so an unresponsive server would block the caller.
	result := make(chan error, 1)
	go func() { result <- db.insertBlocks(ctx, table, token, toColumns(nil), blocks) }()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return fmt.Errorf("inserting into %s: %w", table, ctx.Err())
	}
}

// insertBlocks sends blocks as one INSERT statement. Only the names of header are used.
func (db *DB) insertBlocks(ctx context.Context, table, token string, header []Column, blocks iter.Seq[[]Column]) error {
	names := make([]string, len(header))
	for i, column := range header {
		names[i] = column.Name
	}
	sql := fmt.Sprintf("INSERT INTO %s (%s)", table, strings.Join(names, ", "))
	batch, err := db.conn.PrepareBatch(driver.Context(ctx, driver.WithSettings(db.newInsertSettings(ctx, token))), sql)
	if err != nil {
		return fmt.Errorf("inserting into %s: %w", table, err)
	}
	// Abort has no effect after Send. Close would store the blocks that were sent before an error.
	defer func() { _ = batch.Abort() }()

	for columns := range blocks {
		// Flush sends the previous block.
		if err := cmp.Or(ctx.Err(), batch.Flush()); err != nil {
			return fmt.Errorf("inserting into %s: %w", table, err)
		}
		for i, column := range columns {
			if err := batch.Column(i).Append(column.Values); err != nil {
				return fmt.Errorf("inserting into %s.%s: %w", table, column.Name, err)
			}
		}
	}
	if err := batch.Send(); err != nil {
		return fmt.Errorf("inserting into %s: %w", table, err)
	}
	return nil
}

// newInsertSettings returns the settings with which the server writes all blocks of an insert as one part per table
// partition, deduplicated by token. If ctx has a deadline, the settings include a matching timeout for the server.
func (db *DB) newInsertSettings(ctx context.Context, token string) Settings {
	const unlimited = 1 << 40
	settings := Settings{
		"max_insert_block_size":       unlimited,
		"min_insert_block_size_rows":  unlimited,
		"min_insert_block_size_bytes": unlimited,
		"insert_deduplication_token":  token,
		"send_profile_events":         0,
	}
	if db.cluster == nil {
		// The server builds a LowCardinality dictionary many times faster than the driver. With this setting, a cluster
		// would log a warning for each block.
		settings["low_cardinality_allow_in_native_format"] = 0
	}
	maps.Copy(settings, db.settings)
	if deadline, ok := ctx.Deadline(); ok {
		// The server must time out too. Otherwise a process that was paused mid-insert could finish it at any time.
		settings["receive_timeout"] = int(time.Until(deadline).Seconds()) + 1
	}
	return settings
}
