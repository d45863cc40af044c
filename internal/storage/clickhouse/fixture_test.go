//go:build integration

package clickhouse

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"testing"
	"time"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// newSharedServerConfig returns the Config of a randomly named database on the server in FOOTFALL_TEST_CLICKHOUSE or,
// if that is not set, on a server that it starts. It is equivalent to clickhousetest.Start(t).NewConfig(). Tests inside
// this package cannot import clickhousetest, because it imports this package.
func newSharedServerConfig(t *testing.T) Config {
	t.Helper()
	encoded := os.Getenv("FOOTFALL_TEST_CLICKHOUSE")
	if encoded == "" {
		return newTestConfig(sandboxtest.StartClickHouse(t))
	}
	var server struct{ Address, Cluster, Username, Password string }
	assert.NoError(t, json.Unmarshal([]byte(encoded), &server))
	return newTestConfig(sandboxtest.ClickHouseServer{
		Addr: server.Address, Cluster: server.Cluster, User: server.Username, Password: server.Password,
	})
}

// newTestConfig returns the Config of a database with a random name on server. It does not create the database.
func newTestConfig(server sandboxtest.ClickHouseServer) Config {
	return Config{
		Addresses: []string{server.Addr},
		Cluster:   server.Cluster,
		Database:  "d" + rand.Text(),
		Username:  server.User,
		Password:  server.Password,
	}
}

// openEmptyDatabase creates config.Database without a schema, and drops it when the test ends.
func openEmptyDatabase(t *testing.T, config Config) *DB {
	t.Helper()
	assert.NoError(t, CreateDatabase(t.Context(), config))
	db, err := Open(config)
	assert.NoError(t, err)
	t.Cleanup(func() {
		db.Close()
		assert.NoError(t, DropDatabase(context.Background(), config))
	})
	return db
}

// assertUnusable checks that err wraps ErrUnusable and that its message contains cause.
func assertUnusable(t *testing.T, err error, cause string) {
	t.Helper()
	if !errors.Is(err, ErrUnusable) {
		t.Errorf("expected ErrUnusable, got %v", err)
	}
	assert.Contains(t, err, cause)
}

// applyEachMigrationTwice runs each migration's statements twice, as after a migration that was interrupted before it
// was recorded, and checks NeedsOfflineMigration at each version.
func applyEachMigrationTwice(t *testing.T, db *DB) {
	t.Helper()
	const lastOfflineVersion = 18
	ctx := t.Context()
	checkNeedsOfflineMigration := func(version int) {
		actual, err := db.NeedsOfflineMigration(ctx)
		assert.NoError(t, err)
		expected := version > 0 && version < lastOfflineVersion
		assert.Equal(t, fmt.Sprint("NeedsOfflineMigration at version ", version), actual, expected)
	}

	assert.NoError(t, db.execDDLTemplate(ctx, createMigrationsTable, nil))
	paths := listMigrations()
	for version, path := range paths {
		checkNeedsOfflineMigration(version)
		statements, err := readMigration(path)
		assert.NoError(t, err)
		for _, statement := range statements {
			assert.NoError(t, db.execDDLTemplate(ctx, statement, time.UTC))
		}
		assert.NoError(t, db.applyMigration(ctx, path, uint32(version+1), time.UTC))
	}
	checkNeedsOfflineMigration(len(paths))
}
