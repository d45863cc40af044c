package clickhouse

import (
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

var (
	shardedTopology    = topology{{"a"}, {"b"}}
	replicatedTopology = topology{{"a1", "a2"}, {"b1", "b2"}}
)

// renderAll renders each statement template in sources for the topology shards, which is nil for a single server.
func renderAll(t *testing.T, sources []string, shards topology) []renderedDDL {
	t.Helper()
	target := ddlTarget{shards: shards, cluster: "main", database: "shop", zone: time.FixedZone("Asia/Tokyo", 9*3600)}
	var rendered []renderedDDL
	for _, source := range sources {
		ddl, err := renderDDL(source, target)
		assert.NoError(t, err)
		rendered = append(rendered, ddl)
	}
	return rendered
}

// readAllMigrations returns the statement templates of every migration.
func readAllMigrations(t *testing.T) []string {
	t.Helper()
	var sources []string
	for _, path := range listMigrations() {
		statements, err := readMigration(path)
		assert.NoError(t, err)
		sources = append(sources, statements...)
	}
	return sources
}

func collapseWhitespace(statement string) string { return strings.Join(strings.Fields(statement), " ") }

// A DDL template renders to the expected statements and servers, for a single server and for replicated shards.
func TestRenderDDL_Topologies(t *testing.T) {
	const (
		plainTable   = `CREATE TABLE t ENGINE = {{engine "ReplacingMergeTree" "v"}} {{settings}}`
		shardedTable = `CREATE TABLE {{shardedTable "events"}} {{deduplicatingSettings 9 "a = 1"}}`
		distributed  = "CREATE OR REPLACE TABLE events AS events_local " +
			"ENGINE = Distributed('main', 'shop', 'events_local', cityHash64(sender))"
	)
	tests := []struct {
		name               string
		source             string
		shards             topology
		expectedServers    []string
		expectedStatements []string
	}{
		{
			name:               "table on a single server",
			source:             plainTable,
			expectedStatements: []string{"CREATE TABLE t ENGINE = ReplacingMergeTree(v) "},
		},
		{
			name:            "table with replicas",
			source:          plainTable,
			shards:          replicatedTopology,
			expectedServers: []string{"a1", "a2"},
			expectedStatements: []string{"CREATE TABLE t ENGINE = ReplicatedReplacingMergeTree(" +
				"'/clickhouse/footfall/main/{shard}/{database}/{table}', '{replica}', v) " +
				"SETTINGS replicated_deduplication_window = 0"},
		},
		{
			name:               "sharded table on a single server",
			source:             shardedTable,
			expectedStatements: []string{"CREATE TABLE events SETTINGS non_replicated_deduplication_window = 9, a = 1"},
		},
		{
			name:            "sharded table with replicas",
			source:          shardedTable,
			shards:          replicatedTopology,
			expectedServers: []string{"a1", "a2", "b1", "b2"},
			expectedStatements: []string{
				"CREATE TABLE events_local SETTINGS replicated_deduplication_window = 9, " +
					"replicated_deduplication_window_seconds = 604800, a = 1",
				distributed,
			},
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := renderAll(t, []string{test.source}, test.shards)[0]
			assert.DeepEqual(t, "servers", actual.servers, test.expectedServers)
			assert.DeepEqual(t, "statements", actual.statements, test.expectedStatements)
		})
	}
}

// renderDDL fails if a template calls shardedTable for a table that is not in shardedTables.
func TestRenderDDL_UnknownShardedTable(t *testing.T) {
	_, err := renderDDL(`ALTER TABLE {{shardedTable "links"}}`, ddlTarget{})
	assert.Contains(t, err, `table "links" is not in shardedTables`)
}

// Every migration must use ddlRenderer's template functions for engines, settings and sharded tables. One that omits
// them works on a single server, and is wrong only in a cluster.
func TestMigrations_UseTemplateFunctions(t *testing.T) {
	for _, ddl := range renderAll(t, readAllMigrations(t), replicatedTopology) {
		statement := collapseWhitespace(ddl.statements[0])
		if strings.Contains(statement, "MergeTree") {
			assert.Contains(t, statement, "ENGINE = Replicated", " replicated_deduplication_window = ")
		}
		for _, prefix := range []string{"CREATE TABLE IF NOT EXISTS ", "ALTER TABLE "} {
			rest, found := strings.CutPrefix(statement, prefix)
			if found && slices.Contains(shardedTables, strings.Fields(rest)[0]) {
				t.Errorf("expected {{shardedTable}} in: %s", statement)
			}
		}
	}
}
