package clickhouse

import (
	"context"
	"fmt"
)

// forServers returns a Config that connects directly to addresses, without cluster routing. If database is empty, the
// connection selects none.
func (c Config) forServers(database string, addresses ...string) Config {
	c.Database = database
	c.Addresses = addresses
	c.Cluster = ""
	return c
}

// withoutDatabase returns a Config that selects no database, for statements that run when it may not exist.
func (c Config) withoutDatabase() Config {
	c.Database = ""
	return c
}

// runWithPool opens a pool, calls operation with it, and closes it.
func (c Config) runWithPool(operation func(*DB) error) error {
	db, err := Open(c)
	if err != nil {
		return err
	}
	defer db.Close()
	return operation(db)
}

// runOnServers calls operation with a direct connection to each address in turn, and stops at the first error. Unlike
// ON CLUSTER, this needs no Keeper.
func (c Config) runOnServers(addresses []string, operation func(server *DB) error) error {
	for _, address := range addresses {
		if err := c.forServers(c.Database, address).runWithPool(operation); err != nil {
			return fmt.Errorf("on %s: %w", address, err)
		}
	}
	return nil
}

// runOnAllServers calls operation for the single server, or for each server of the cluster, with no database selected.
func (c Config) runOnAllServers(ctx context.Context, operation func(server *DB) error) error {
	if c.Cluster == "" {
		return c.withoutDatabase().runWithPool(operation)
	}
	shards, err := discoverTopology(ctx, c)
	if err != nil {
		return err
	}
	return c.withoutDatabase().runOnServers(shards.allServers(), operation)
}
