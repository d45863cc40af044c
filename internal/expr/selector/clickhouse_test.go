//go:build integration

package selector_test

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// Compiled site and app selectors match exactly the expected clicks when they are evaluated as SQL.
func TestCompile_InClickHouse(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	evalInSQL := func(t *testing.T, condition *expr.Node, eventName, properties string) bool {
		t.Helper()
		q := db.NewQuery()
		// materialize prevents constant folding, so that the condition runs as it does on a table's columns.
		sql := fmt.Sprintf("SELECT toBool(%s) FROM (SELECT materialize(%s) AS event, materialize(%s) AS properties)",
			q.ConditionSQL(condition, nil), q.Bind(eventName), q.Bind(properties))
		var matches bool
		assert.NoError(t, q.ScanRow(t.Context(), sql, &matches))
		return matches
	}
	t.Run("web", func(t *testing.T) { testWebVectors(t, evalInSQL) })
	t.Run("app", func(t *testing.T) { testAppSelectors(t, evalInSQL) })
}
