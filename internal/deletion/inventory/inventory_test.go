//go:build integration

package inventory

import (
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

func TestTables_MatchTheSchema(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	// This creates the one table that no migration does.
	assert.NoError(t, db.SetOwnerUID(t.Context(), "uid"))
	// selectTables returns the names of the tables that sql selects. On a cluster, it omits the per-shard copies.
	selectTables := func(t *testing.T, sql string) []string {
		names, err := clickhouse.ScanColumn[string](t.Context(), db.NewQuery(), sql+" ORDER BY 1")
		assert.NoError(t, err)
		return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_local") })
	}
	listTables := func(include func(Table) bool) []string {
		var names []string
		for _, table := range Tables() {
			if include(table) {
				names = append(names, table.Name)
			}
		}
		slices.Sort(names)
		return names
	}
	const tablesSQL = "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View'"

	t.Run("every table is listed", func(t *testing.T) {
		assert.DeepEqual(t, "tables", listTables(func(Table) bool { return true }), selectTables(t, tablesSQL))
	})
	// The column attempt holds the id of a build run.
	t.Run("every table that is partitioned by run is collected", func(t *testing.T) {
		assert.DeepEqual(t, "tables",
			listTables(func(table Table) bool { return table.RunRetention != NotCollected }),
			selectTables(t, tablesSQL+" AND partition_key LIKE '%attempt%'"))
	})
	t.Run("every table with a column about people is erased", func(t *testing.T) {
		isErased := func(table Table) bool {
			return table.Name == "people" ||
				table.IDColumn != "" || table.IDArraySQL != "" || table.DenseIDsSQL != nil || table.HasBitmap
		}
		// The column id of delivery_time_index is a message's.
		assert.DeepEqual(t, "tables", listTables(isErased), selectTables(t, tablesSQL+`
			AND name != 'delivery_time_index' AND name IN (
				SELECT table FROM system.columns
				WHERE database = currentDatabase() AND name IN ('id', 'person', 'sender', 'number', 'bitmap'))`))
	})
}
