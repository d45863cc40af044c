package clickhouse

import (
	"context"
	"fmt"
	"slices"
)

// createOwnersTable defines the table of owner UIDs. The column mark holds the UID of the Kubernetes namespace whose
// Project owns the database, and the latest row is current. It keeps two Projects from sharing a database by accident.
const createOwnersTable = `
	CREATE TABLE IF NOT EXISTS owners (mark String, marked_at DateTime64(6) DEFAULT now64(6))
	ENGINE = {{engine "MergeTree"}} ORDER BY marked_at {{settings}}`

// GetOwnerUID returns the UID of the namespace that owns the database, or "" if the database is empty. It returns
// ErrUnusable if the database has tables but no owner. It writes nothing.
func (db *DB) GetOwnerUID(ctx context.Context) (string, error) {
	tables, err := ScanColumn[string](ctx, db.NewQuery(),
		"SELECT name FROM system.tables WHERE database = currentDatabase()")
	if err != nil {
		return "", fmt.Errorf("listing tables: %w", err)
	}
	if len(tables) == 0 {
		return "", nil
	}
	if !slices.Contains(tables, "owners") {
		return "", fmt.Errorf(
			"%w: it holds tables that Footfall did not make, such as %s; name another in clickhouse.database",
			ErrUnusable, tables[0])
	}
	var ownerUID string
	if err := db.NewQuery().ScanRow(ctx, "SELECT argMax(mark, marked_at) FROM owners", &ownerUID); err != nil {
		return "", fmt.Errorf("reading the owner UID: %w", err)
	}
	return ownerUID, nil
}

// SetOwnerUID records ownerUID as the owner of the database.
func (db *DB) SetOwnerUID(ctx context.Context, ownerUID string) error {
	if err := db.execDDLTemplate(ctx, createOwnersTable, nil); err != nil {
		return fmt.Errorf("creating table owners: %w", err)
	}
	return db.Insert(ctx, "owners", "", Column{Name: "mark", Values: []string{ownerUID}})
}

// LookupOwnerUID is GetOwnerUID for a database that may not exist, and opens its own connections. It returns the owner
// UID of config.Database, or "" if the database does not exist or has no owner.
func LookupOwnerUID(ctx context.Context, config Config) (string, error) {
	var hasOwnersTable bool
	err := config.withoutDatabase().runWithPool(func(server *DB) error {
		q := server.NewQuery()
		sql := "SELECT toBool(count()) FROM system.tables WHERE name = 'owners' AND database = " +
			q.Bind(config.Database)
		return q.ScanRow(ctx, sql, &hasOwnersTable)
	})
	if err != nil {
		return "", fmt.Errorf("looking for the owners table of database %q: %w", config.Database, err)
	}
	if !hasOwnersTable {
		return "", nil
	}
	db, err := Open(config)
	if err != nil {
		return "", err
	}
	defer db.Close()
	return db.GetOwnerUID(ctx)
}
