// Package promoted gives the most used fields of events columns of their own in the table events, so that a query reads
// them without parsing JSON.
//
// Each such column is MATERIALIZED: SELECT * omits it, and ClickHouse computes it from the JSON for any row that was
// written without it. A query is therefore right at every moment of a promotion, and only becomes faster. The table's
// definition is the only state: each column's comment names its field. Package expr defines what a column holds, and
// generates the SQL that reads it.
package promoted

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// cacheTTL is how long a Cache reuses a Catalog.
const cacheTTL = 10 * time.Second

// Column describes the column of a promoted field. Its JSON is stored as the column's comment.
type Column struct {
	expr.Field
	// HasNumberColumn is true if the field also has a number column.
	HasNumberColumn bool `json:"hasNumberColumn,omitempty"`
	// IsBackfillStarted is true once a mutation has been started that writes the column for the older events.
	IsBackfillStarted bool `json:"isBackfillStarted,omitempty"`
	// RetiredAt, unless it is zero, is when queries stopped reading the column, so that it can be dropped.
	RetiredAt time.Time `json:"retiredAt,omitzero"`
}

// listNames returns the name of the column and, if the field has one, that of its number column.
func (c Column) listNames() []string {
	if c.HasNumberColumn {
		return []string{c.ColumnName(), c.NumberColumnName()}
	}
	return []string{c.ColumnName()}
}

// Catalog lists the promoted fields of a Project.
type Catalog []Column

// ReadCatalog returns the fields that have a column in the table events.
func ReadCatalog(ctx context.Context, db *clickhouse.DB) (Catalog, error) {
	q := db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT name, comment FROM system.columns
		WHERE database = currentDatabase() AND table = 'events' AND startsWith(name, %s) ORDER BY position`,
		q.Bind(expr.FieldColumnPrefix))
	var catalog Catalog
	var name, comment string
	addColumn := func() error {
		var column Column
		// A number column has no comment, and a column that a user added has none that names it.
		if json.NewDecoder(strings.NewReader(comment)).Decode(&column) == nil && column.ColumnName() == name {
			catalog = append(catalog, column)
		}
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addColumn, &name, &comment); err != nil {
		return nil, fmt.Errorf("listing the promoted fields: %w", err)
	}
	return catalog, nil
}

// ListReadableColumns returns the set of the names of the columns that are not retired, for DB.WithFieldColumns.
func (c Catalog) ListReadableColumns() map[string]bool {
	names := map[string]bool{}
	for _, column := range c {
		if !column.RetiredAt.IsZero() {
			continue
		}
		for _, name := range column.listNames() {
			names[name] = true
		}
	}
	return names
}

// Cache holds a Catalog for cacheTTL. The zero value is empty and ready to use. It is safe for concurrent use.
type Cache struct {
	mu      sync.Mutex
	catalog Catalog
	readAt  time.Time
}

// Get returns the cached Catalog, and first reads it from db if it has expired.
func (c *Cache) Get(ctx context.Context, db *clickhouse.DB) (Catalog, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) < cacheTTL {
		return c.catalog, nil
	}
	catalog, err := ReadCatalog(ctx, db)
	if err != nil {
		return nil, err
	}
	c.catalog = catalog
	c.readAt = time.Now()
	return catalog, nil
}
