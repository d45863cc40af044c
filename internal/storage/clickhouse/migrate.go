package clickhouse

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// migrationFiles holds one file per schema version, numbered from 001. Each statement is a template (see ddlRenderer),
// and ends with a semicolon at the end of a line. An interrupted migration runs again from its start, so each statement
// must be idempotent. A released migration must never change.
//
//go:embed migrations/*.sql
var migrationFiles embed.FS

// offlineSuffix ends the file name of a migration that must not run while a worker uses the database.
const offlineSuffix = ".offline.sql"

// createMigrationsTable defines the table with one row for each migration that has been applied.
const createMigrationsTable = `
	CREATE TABLE IF NOT EXISTS migrations (version UInt32, zone String, applied_at DateTime DEFAULT now())
	ENGINE = {{engine "MergeTree"}} ORDER BY version {{settings}}`

// listMigrations returns the paths of the migration files in order. The file at index i produces schema version i+1.
func listMigrations() []string {
	// Glob fails only for a malformed pattern.
	paths, _ := fs.Glob(migrationFiles, "migrations/*.sql")
	return paths
}

// NeedsOfflineMigration reports whether the database has a schema, and a migration is pending that must not run while
// a worker uses the database. It writes nothing.
func (db *DB) NeedsOfflineMigration(ctx context.Context) (bool, error) {
	var exists bool
	err := db.NewQuery().ScanRow(ctx, `SELECT toBool(count()) FROM system.tables
		WHERE database = currentDatabase() AND name = 'migrations'`, &exists)
	if err != nil {
		return false, fmt.Errorf("looking for the migrations table: %w", err)
	}
	if !exists {
		return false, nil
	}
	version, _, err := db.readSchemaVersion(ctx)
	if err != nil {
		return false, err
	}
	paths := listMigrations()
	if version == 0 || int(version) >= len(paths) {
		return false, nil
	}
	isOffline := func(path string) bool { return strings.HasSuffix(path, offlineSuffix) }
	return slices.ContainsFunc(paths[version:], isOffline), nil
}

// Migrate calls EnsureShardSchema, and then applies the pending migrations. zone is the Project's time zone, which
// becomes part of the column types. It returns ErrUnusable if the schema is newer than this binary, or was created for
// another zone or topology.
func (db *DB) Migrate(ctx context.Context, zone *time.Location) error {
	if err := db.EnsureShardSchema(ctx); err != nil {
		return err
	}
	if err := db.execDDLTemplate(ctx, createMigrationsTable, zone); err != nil {
		return fmt.Errorf("creating table migrations: %w", err)
	}
	version, schemaZone, err := db.readSchemaVersion(ctx)
	if err != nil {
		return err
	}
	paths := listMigrations()
	if int(version) > len(paths) {
		return fmt.Errorf("%w: its schema is at version %d, and this operator knows %d; upgrade the operator",
			ErrUnusable, version, len(paths))
	}
	if version > 0 && schemaZone != zone.String() {
		return fmt.Errorf("%w: it was made for the time zone %s, and timeZone is %s", ErrUnusable, schemaZone, zone)
	}
	for _, path := range paths[version:] {
		version++
		if err := db.applyMigration(ctx, path, version, zone); err != nil {
			return fmt.Errorf("applying %s: %w", path, err)
		}
	}
	return nil
}

// readSchemaVersion returns the last applied migration, which is 0 if there is none, and the time zone of the schema.
func (db *DB) readSchemaVersion(ctx context.Context) (version uint32, zone string, err error) {
	err = db.NewQuery().ScanRow(ctx, "SELECT max(version), any(zone) FROM migrations", &version, &zone)
	if err != nil {
		return 0, "", fmt.Errorf("reading the schema version: %w", err)
	}
	return version, zone, nil
}

// applyMigration runs the statements of the migration at path, and then records version as applied.
func (db *DB) applyMigration(ctx context.Context, path string, version uint32, zone *time.Location) error {
	statements, err := readMigration(path)
	if err != nil {
		return err
	}
	for _, statement := range statements {
		if err := db.execDDLTemplate(ctx, statement, zone); err != nil {
			return err
		}
	}
	return db.Insert(ctx, "migrations", "",
		Column{Name: "version", Values: []uint32{version}},
		Column{Name: "zone", Values: []string{zone.String()}})
}

// readMigration returns the statement templates of the migration at path, without comment lines.
func readMigration(path string) ([]string, error) {
	source, err := migrationFiles.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var statements []string
	var pending strings.Builder
	for line := range strings.Lines(string(source)) {
		trimmed := strings.TrimSpace(line)
		if trimmed == "" || strings.HasPrefix(trimmed, "--") {
			continue
		}
		pending.WriteString(line)
		if strings.HasSuffix(trimmed, ";") {
			statements = append(statements, strings.TrimSuffix(strings.TrimSpace(pending.String()), ";"))
			pending.Reset()
		}
	}
	if pending.Len() > 0 {
		return nil, errors.New("the last statement does not end with a semicolon")
	}
	return statements, nil
}
