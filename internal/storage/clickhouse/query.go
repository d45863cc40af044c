package clickhouse

import (
	"context"
	"fmt"
	"maps"
	"strings"

	driver "github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/ext"
	"github.com/ClickHouse/clickhouse-go/v2/lib/column"

	"footfall.dev/footfall/internal/expr"
)

// Query holds the parameters, settings and external tables of a statement. Values must enter the SQL text only as the
// placeholders that Bind returns.
//
// Exec, ScanRow and ForEachRow return the driver's error unwrapped: the caller knows which operation to name.
type Query struct {
	// SQLBuilder provides Bind, and collects the bound parameters.
	expr.SQLBuilder
	Settings Settings

	db             *DB
	externalTables []*ext.Table
}

// NewQuery returns a Query with the pool's settings and field columns, and no parameters.
func (db *DB) NewQuery() *Query {
	return &Query{SQLBuilder: expr.SQLBuilder{FieldColumns: db.fieldColumns}, db: db, Settings: maps.Clone(db.settings)}
}

// SetSetting sets a ClickHouse setting for this query only.
func (q *Query) SetSetting(name string, value any) {
	if q.Settings == nil {
		q.Settings = Settings{}
	}
	q.Settings[name] = value
}

// newDriverContext returns a context that carries the query's parameters, settings and external tables to the driver.
func (q *Query) newDriverContext(ctx context.Context) context.Context {
	return driver.Context(ctx,
		driver.WithParameters(q.Parameters()),
		driver.WithSettings(maps.Clone(q.Settings)),
		driver.WithExternalTable(q.externalTables...))
}

// AddExternalTable sends rows with the query as a temporary table, and returns the table's name. Each element of
// columns is a name and a type, such as "bucket UInt32".
func (q *Query) AddExternalTable(rows [][]any, columns ...string) (string, error) {
	var definitions []func(*ext.Table) error
	for _, definition := range columns {
		name, columnType, _ := strings.Cut(definition, " ")
		definitions = append(definitions, ext.Column(name, column.Type(columnType)))
	}
	table, err := ext.NewTable(fmt.Sprint("attached_", len(q.externalTables)), definitions...)
	if err != nil {
		return "", fmt.Errorf("defining an external table with columns %q: %w", columns, err)
	}
	for _, row := range rows {
		if err := table.Append(row...); err != nil {
			return "", fmt.Errorf("filling an external table with columns %q: %w", columns, err)
		}
	}
	q.externalTables = append(q.externalTables, table)
	return table.Name(), nil
}

// AddExternalList sends values with q as a temporary table of one column, and returns the table's name. definition is
// the column's name and type, such as "id String".
func AddExternalList[T any](q *Query, definition string, values []T) (string, error) {
	name, err := q.AddExternalTable(nil, definition)
	if err != nil {
		return "", err
	}
	table := q.externalTables[len(q.externalTables)-1]
	if _, err := table.Block().Columns[0].Append(values); err != nil {
		return "", fmt.Errorf("filling an external table with column %q: %w", definition, err)
	}
	return name, nil
}

// Exec runs a statement that returns no rows.
func (q *Query) Exec(ctx context.Context, sql string) error {
	return q.db.conn.Exec(q.newDriverContext(ctx), sql)
}

// ScanRow runs sql and scans its first row into destinations.
func (q *Query) ScanRow(ctx context.Context, sql string, destinations ...any) error {
	return q.db.conn.QueryRow(q.newDriverContext(ctx), sql).Scan(destinations...)
}

// ForEachRow runs sql and, for each row, scans it into destinations and calls visit. It stops at the first error.
func (q *Query) ForEachRow(ctx context.Context, sql string, visit func() error, destinations ...any) error {
	ctx, cancel := context.WithCancel(ctx)
	rows, err := q.db.conn.Query(q.newDriverContext(ctx), sql)
	if err != nil {
		cancel()
		return err
	}
	defer func() {
		// Cancel first, because Close would otherwise read the remaining rows.
		cancel()
		_ = rows.Close()
	}()
	for rows.Next() {
		if err := rows.Scan(destinations...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// ScanColumn runs sql, which must select one column, and returns that column's values. With an error, it returns the
// values that it has read so far.
func ScanColumn[T any](ctx context.Context, q *Query, sql string) ([]T, error) {
	var values []T
	var value T
	err := q.ForEachRow(ctx, sql, func() error {
		values = append(values, value)
		return nil
	}, &value)
	return values, err
}
