package clickhouse

import (
	"context"
	"fmt"
	"slices"
)

// AlterTable runs "ALTER TABLE table action", where action changes rows, such as "DELETE WHERE ..." or
// "DROP PARTITION ...". It returns when every replica has applied the change. For a sharded table (events or refusals)
// the statement runs on each shard, so action must not refer to another table.
func (q *Query) AlterTable(ctx context.Context, table, action string) error {
	q.SetSetting("mutations_sync", syncAllReplicas)
	if q.db.cluster == nil || !slices.Contains(shardedTables, table) {
		return q.Exec(ctx, "ALTER TABLE "+QuoteIdentifier(table)+" "+action)
	}
	q.SetSetting("alter_sync", syncAllReplicas)
	return q.execOnShards(ctx, "ALTER TABLE "+table+localTableSuffix+" "+action)
}

// StartMutation is AlterTable for a sharded table, except that it returns without waiting for the change.
func (q *Query) StartMutation(ctx context.Context, table, action string) error {
	statement := "ALTER TABLE " + q.db.getLocalTableName(table) + " " + action
	if q.db.cluster == nil {
		return q.Exec(ctx, statement)
	}
	return q.execOnShards(ctx, statement)
}

// getLocalTableName returns the name of the table that holds the rows of the sharded table on each server.
func (db *DB) getLocalTableName(table string) string {
	if db.cluster == nil {
		return table
	}
	return table + localTableSuffix
}

// AddColumns runs "ALTER TABLE table actions" on a sharded table, where actions adds or modifies columns and is
// idempotent. In a cluster it changes the Distributed table last, so that no shard lacks a column that clients can see.
func (q *Query) AddColumns(ctx context.Context, table, actions string) error {
	return q.alterColumns(ctx, actions, q.db.getLocalTableName(table), table)
}

// DropColumns is AddColumns for actions that drop columns. In a cluster it changes the Distributed table first.
func (q *Query) DropColumns(ctx context.Context, table, actions string) error {
	return q.alterColumns(ctx, actions, table, q.db.getLocalTableName(table))
}

// alterColumns applies actions to firstTable on every server, and then to secondTable. Without a cluster, the two are
// the same table.
func (q *Query) alterColumns(ctx context.Context, actions, firstTable, secondTable string) error {
	if q.db.cluster == nil {
		return q.Exec(ctx, "ALTER TABLE "+firstTable+" "+actions)
	}
	shards, err := q.db.cluster.getTopology(ctx)
	if err != nil {
		return err
	}
	q.SetSetting("alter_sync", syncAllReplicas)
	for _, table := range []string{firstTable, secondTable} {
		err := q.db.cluster.config.runOnServers(shards.allServers(), func(server *DB) error {
			return server.conn.Exec(q.newDriverContext(ctx), "ALTER TABLE "+table+" "+actions)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// KillFailedMutations cancels the mutations of table that have failed. ClickHouse would retry them indefinitely, and
// run no later mutation of the same parts.
func (db *DB) KillFailedMutations(ctx context.Context, table string) error {
	const format = "KILL MUTATION WHERE database = currentDatabase() AND table = %s AND latest_fail_reason != ''"
	q := db.NewQuery()
	if db.cluster == nil || !slices.Contains(shardedTables, table) {
		return q.Exec(ctx, fmt.Sprintf(format, QuoteLiteral(table)))
	}
	return q.execOnShards(ctx, fmt.Sprintf(format, QuoteLiteral(table+localTableSuffix)))
}

// execOnShards runs sql on the first replica of each shard of the cluster. Replication carries its effect to the other
// replicas.
func (q *Query) execOnShards(ctx context.Context, sql string) error {
	shards, err := q.db.cluster.getTopology(ctx)
	if err != nil {
		return err
	}
	var firstReplicas []string
	for _, replicas := range shards {
		firstReplicas = append(firstReplicas, replicas[0])
	}
	return q.db.cluster.config.runOnServers(firstReplicas, func(server *DB) error {
		return server.conn.Exec(q.newDriverContext(ctx), sql)
	})
}
