//go:build integration

package promoted_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/promoted"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// hostileKey would break a statement or a template that did not treat it as text.
const hostileKey = `a'\"{{x}}{p1:String}?`

// fixture is a database with 100 events from as many senders. Each has hostileKey and the properties k0 to k69.
type fixture struct {
	t                *testing.T
	db               *clickhouse.DB
	now              time.Time
	definitionFields []expr.Field
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, db: clickhousetest.Open(t, time.UTC), now: time.Now()}
	q := f.db.NewQuery()
	assert.NoError(t, q.Exec(t.Context(), fmt.Sprintf(`
		INSERT INTO events (sender, stored_at, properties)
		SELECT toString(number), now64(6),
			'{' || toJSONString(%s) || ':2,' ||
				arrayStringConcat(arrayMap(i -> format('"k{0}":"{0}"', i), range(70)), ',') || '}'
		FROM numbers(100)`, q.Bind(hostileKey))))
	return f
}

// updateAfter advances the clock by delay, and runs a new Promoter once, as after a restart. It returns the Catalog.
func (f *fixture) updateAfter(delay time.Duration, minEventCount uint64) promoted.Catalog {
	f.t.Helper()
	f.now = f.now.Add(delay)
	promoter := &promoted.Promoter{
		DB:                   f.db,
		ListDefinitionFields: func(context.Context) ([]expr.Field, error) { return f.definitionFields, nil },
		MinEventCount:        minEventCount,
	}
	assert.NoError(f.t, promoter.UpdateIfDue(f.t.Context(), f.now))
	catalog, err := promoted.ReadCatalog(f.t.Context(), f.db)
	assert.NoError(f.t, err)
	return catalog
}

// selectCount returns the single count that sql selects.
func (f *fixture) selectCount(sql string) uint64 {
	f.t.Helper()
	var count uint64
	assert.NoError(f.t, f.db.NewQuery().ScanRow(f.t.Context(), sql, &count))
	return count
}

// newProperty returns the top-level property key.
func newProperty(key string) expr.Field {
	return expr.Field{Variable: "properties", Path: []string{key}}
}

// Fields get columns, which are backfilled once. When all slots are taken, a field that is no longer read gives up its
// slot, but only after the queries that may still read its column have ended.
func TestPromoter_AddsBackfillsAndReplacesColumns(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	assert.Equal(t, "columns of a small table", len(f.updateAfter(0, 101)), 0)

	for i := 69; i >= 0; i-- {
		f.definitionFields = append(f.definitionFields, newProperty(fmt.Sprint("k", i)))
	}
	catalog := f.updateAfter(0, 100)
	assert.Equal(t, "columns", len(catalog), 64)
	hostileColumn := newProperty(hostileKey).NumberColumnName()
	assert.Equal(t, "values of a number column", f.selectCount("SELECT countIf("+hostileColumn+" = 2) FROM events"), 100)
	assert.WaitUntilEqual(t, true, func() bool {
		return f.selectCount(fmt.Sprintf(`SELECT count() FROM system.parts_columns
			WHERE database = currentDatabase() AND active AND column = '%s'`, hostileColumn)) > 0
	})
	assert.DeepEqual(t, "catalog after a restart", f.updateAfter(time.Minute, 100), catalog)
	assert.Equal(t, "mutations", f.selectCount(`SELECT uniqExact(mutation_id) FROM system.mutations
		WHERE database = currentDatabase() AND startsWith(table, 'events')`), 1)

	// In the order of their names, hostileKey, k0 to k2 and k10 to k29 fill the slots for common fields. k3 has none.
	oldField := newProperty("k69")
	newField := newProperty("k3")
	assert.Equal(t, "k3 is readable at first", catalog.ListReadableColumns()[newField.ColumnName()], false)
	f.definitionFields = append([]expr.Field{newField}, f.definitionFields[1:]...)
	catalog = f.updateAfter(time.Minute, 100)
	assert.Equal(t, "k69 is readable once retired", catalog.ListReadableColumns()[oldField.ColumnName()], false)
	f.updateAfter(23*time.Hour, 100)
	assert.Equal(t, "values of the retired column",
		f.selectCount("SELECT countIf("+oldField.ColumnName()+" = '=69') FROM events"), 100)

	catalog = f.updateAfter(time.Hour, 100)
	assert.Equal(t, "columns at the end", len(catalog), 64)
	assert.Equal(t, "k3 is readable at the end", catalog.ListReadableColumns()[newField.ColumnName()], true)
	assert.Equal(t, "values of the new column",
		f.selectCount("SELECT countIf("+newField.ColumnName()+" = '=3') FROM events"), 100)
}
