//go:build slow

package clickhouse

import (
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// On a real cluster of two shards, migrations, deduplicated inserts and deletions reach both shards, and a new shard
// gets the schema.
func TestCluster_TwoShards(t *testing.T) {
	ctx := t.Context()
	config := newTestConfig(sandboxtest.StartClickHouseCluster(t))
	misspelled := config
	misspelled.Cluster = "sandbx"
	assert.Contains(t, CreateDatabase(ctx, misspelled), `did you mean "sandbox"?`)

	shards, err := discoverTopology(ctx, config)
	assert.NoError(t, err)
	// Statements must reach the first shard even though the configured address is the second's.
	config.Addresses = shards[1]
	db := openEmptyDatabase(t, config)
	applyEachMigrationTwice(t, db)
	assert.NoError(t, db.Migrate(ctx, time.UTC))

	senders := strings.Split("abcdefghijklmnopqrst", "")
	insertEvents := func(token string, timeout time.Duration) error {
		deadlines := slices.Repeat([]time.Time{time.Now().Add(timeout)}, len(senders))
		return db.Insert(ctx, "events", token,
			Column{Name: "sender", Values: senders},
			Column{Name: "store_by", Values: deadlines})
	}
	assertEventsOnBothShards := func(description string, expectedCount uint64) {
		t.Helper()
		var eventCount, shardCount uint64
		err := db.NewQuery().ScanRow(ctx, "SELECT count(), uniqExact(_shard_num) FROM events", &eventCount, &shardCount)
		assert.NoError(t, err)
		assert.Equal(t, "events "+description, eventCount, expectedCount)
		assert.Equal(t, "shards with events "+description, shardCount, 2)
	}
	openShard := func(index int, database string) *DB {
		direct := config
		direct.Addresses = shards[index]
		direct.Cluster = ""
		direct.Database = database
		server, err := Open(direct)
		assert.NoError(t, err)
		t.Cleanup(server.Close)
		return server
	}

	assert.NoError(t, insertEvents("a", time.Hour))
	assert.NoError(t, insertEvents("a", time.Hour))
	// owner_is_current is the constraint that rejects a row after its deadline, store_by.
	assert.Contains(t, insertEvents("late", -time.Minute), "owner_is_current")
	assertEventsOnBothShards("after a duplicate and a late insert", 20)

	q := db.NewQuery()
	assert.NoError(t, q.AlterTable(ctx, "events", "DELETE WHERE sender > "+q.Bind("j")))
	assertEventsOnBothShards("after a deletion", 10)

	// A shard without the database looks like one that was just added.
	assert.NoError(t, openShard(1, "").NewQuery().Exec(ctx, "DROP DATABASE "+config.Database+" SYNC"))
	assert.NoError(t, db.EnsureShardSchema(ctx))
	assert.NoError(t, db.NewQuery().AlterTable(ctx, "events", "DELETE WHERE 1"))
	assert.NoError(t, insertEvents("b", time.Hour))
	assertEventsOnBothShards("with a new shard", 20)

	assertUnusable(t, openShard(0, config.Database).Migrate(ctx, time.UTC), "made for a cluster")
}
