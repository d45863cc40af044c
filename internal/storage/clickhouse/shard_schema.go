package clickhouse

import (
	"context"
	"fmt"
	"strings"
)

// EnsureShardSchema checks that the existing tables suit the current topology, and returns ErrUnusable if they do not.
// In a cluster, it then creates the database and the sharded tables on each server that lacks them, such as a new
// shard. It does nothing before the first migration.
func (db *DB) EnsureShardSchema(ctx context.Context) error {
	definitions, err := db.readTableDefinitions(ctx)
	if err != nil {
		return err
	}
	if _, hasSchema := definitions["events"]; !hasSchema {
		return nil
	}
	localDefinition, isSharded := definitions["events"+localTableSuffix]
	if db.cluster == nil {
		if isSharded {
			return fmt.Errorf("%w: it was made for a cluster; name that in clickhouse.cluster", ErrUnusable)
		}
		return nil
	}
	if !isSharded {
		return fmt.Errorf("%w: it was made for one server; leave clickhouse.cluster out, or name a new database",
			ErrUnusable)
	}

	shards, err := db.cluster.getTopology(ctx)
	if err != nil {
		return err
	}
	if shards.replicaCount() > 1 && !strings.Contains(localDefinition, "ENGINE = Replicated") {
		return fmt.Errorf("%w: its tables were made when the cluster had no replicas; convert them to replicated ones",
			ErrUnusable)
	}
	config := db.cluster.config
	err = config.withoutDatabase().runOnServers(shards.allServers(), func(server *DB) error {
		return server.ensureDatabase(ctx, config.Database)
	})
	if err != nil {
		return err
	}
	return config.runOnServers(shards.allServers(), func(server *DB) error {
		return server.createMissingShardedTables(ctx, definitions)
	})
}

// createMissingShardedTables creates those of the sharded tables, local and Distributed, that the server lacks. It runs
// the first shard's current CREATE statements, which definitions holds by table name, instead of replaying the
// migrations, because a replica cannot join a replicated table with an older structure.
func (db *DB) createMissingShardedTables(ctx context.Context, definitions map[string]string) error {
	existing, err := db.readTableDefinitions(ctx)
	if err != nil {
		return err
	}
	var statements []string
	for _, table := range shardedTables {
		for _, name := range []string{table + localTableSuffix, table} {
			if existing[name] == "" && definitions[name] != "" {
				statements = append(statements, definitions[name])
			}
		}
	}
	return db.execSynchronously(ctx, statements...)
}

// readTableDefinitions returns the CREATE statement of each table and view in the database, by name.
func (db *DB) readTableDefinitions(ctx context.Context) (map[string]string, error) {
	const sql = "SELECT name, create_table_query FROM system.tables WHERE database = currentDatabase()"
	definitions := map[string]string{}
	var name, statement string
	err := db.NewQuery().ForEachRow(ctx, sql, func() error {
		definitions[name] = statement
		return nil
	}, &name, &statement)
	if err != nil {
		return nil, fmt.Errorf("reading table definitions: %w", err)
	}
	return definitions, nil
}
