package clickhouse

import (
	"context"
	"fmt"
	"slices"
)

// CreateDatabase creates config.Database on every server that lacks it.
func CreateDatabase(ctx context.Context, config Config) error {
	return config.runOnAllServers(ctx, func(server *DB) error {
		return server.ensureDatabase(ctx, config.Database)
	})
}

// ensureDatabase creates the database unless it exists. It checks first, so that a user who was given an existing
// database does not need the CREATE DATABASE privilege.
func (db *DB) ensureDatabase(ctx context.Context, name string) error {
	var exists bool
	q := db.NewQuery()
	err := q.ScanRow(ctx, "SELECT toBool(count()) FROM system.databases WHERE name = "+q.Bind(name), &exists)
	if err != nil {
		return fmt.Errorf("looking for database %q: %w", name, err)
	}
	if exists {
		return nil
	}
	if err := db.NewQuery().Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+QuoteIdentifier(name)); err != nil {
		return fmt.Errorf("creating database %q: %w", name, err)
	}
	return nil
}

// DropDatabase drops config.Database from every server, regardless of its size.
func DropDatabase(ctx context.Context, config Config) error {
	drop := func(server *DB) error {
		q := server.NewQuery()
		q.SetSetting("max_table_size_to_drop", 0)
		if err := q.Exec(ctx, "DROP DATABASE IF EXISTS "+QuoteIdentifier(config.Database)+" SYNC"); err != nil {
			return fmt.Errorf("dropping database %q: %w", config.Database, err)
		}
		return nil
	}
	if config.Cluster == "" {
		return config.withoutDatabase().runWithPool(drop)
	}
	shards, err := discoverTopology(ctx, config)
	if err != nil {
		return err
	}
	// The first shard is dropped last, because it holds the owner UID (see owner.go) that a retry must check.
	servers := shards.allServers()
	slices.Reverse(servers)
	return config.withoutDatabase().runOnServers(servers, drop)
}
