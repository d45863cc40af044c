//go:build integration

package purge

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// fixture is a database, and a Runner that the test calls directly.
type fixture struct {
	*testing.T
	db     *clickhouse.DB
	runner *Runner
}

// newFixture marks the test as parallel, and creates its database.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	return &fixture{T: t, db: db, runner: &Runner{
		DB:             db,
		Zone:           time.UTC,
		Log:            deletionlog.NewCache(db),
		WaitForBarrier: func(context.Context) error { return nil },
		ResolverLock:   &sync.Mutex{},
	}}
}

// execSQL runs statements in order, and fails the test at the first error.
func (f *fixture) execSQL(statements ...string) {
	f.Helper()
	for _, sql := range statements {
		if err := f.db.NewQuery().Exec(f.Context(), sql); err != nil {
			f.Fatalf("%s: %v", sql, err)
		}
	}
}

// queryRows returns the rows of "SELECT columnsSQL FROM fromSQL", sorted, with slashes between the columns and spaces
// between the rows.
func (f *fixture) queryRows(columnsSQL, fromSQL string) string {
	f.Helper()
	sql := fmt.Sprintf("SELECT concatWithSeparator('/', %s) FROM %s ORDER BY 1", columnsSQL, fromSQL)
	rows, err := clickhouse.ScanColumn[string](f.Context(), f.db.NewQuery(), sql)
	assert.NoError(f, err)
	return strings.Join(rows, " ")
}

// assertRows checks that queryRows returns expected.
func (f *fixture) assertRows(columnsSQL, fromSQL, expected string) {
	f.Helper()
	assert.Equal(f, columnsSQL+" of "+fromSQL, f.queryRows(columnsSQL, fromSQL), expected)
}

// openRemoval records removal (an erasure, an undo or an expiry) as open, and returns it with its ID set. It does not
// execute it. A removal is open until its rows are purged, and then closed.
func (f *fixture) openRemoval(removal deletionlog.Removal, erasedIDs ...string) deletionlog.Removal {
	f.Helper()
	removal, err := deletionlog.OpenRemoval(f.Context(), f.db, removal, erasedIDs...)
	assert.NoError(f, err)
	return removal
}

// executeOpenRemovals runs the Runner once, and checks that no removal is left open.
func (f *fixture) executeOpenRemovals() {
	f.Helper()
	assert.NoError(f, f.runner.runOnce(f.Context()))
	f.assertRows("kind", "removals WHERE closed_at IS NULL", "")
}
