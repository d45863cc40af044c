// Package clickhousetest gives each test a database of its own on a real ClickHouse.
//
// Under hack/testenv, which the Makefile uses, all test packages share one server. Otherwise each call of Start or Open
// starts a server of its own.
package clickhousetest

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"testing"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/promoted"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// ServerVariable is the environment variable that holds the shared Server, as JSON.
const ServerVariable = "FOOTFALL_TEST_CLICKHOUSE"

// Server holds the connection settings of a ClickHouse server or, if FOOTFALL_SHARDED is set, of a two-shard cluster.
type Server struct {
	// Address is the host and port of the native protocol.
	Address string
	// Cluster is the name of the cluster, or empty for a single server.
	Cluster  string
	Username string
	Password string
}

// NewServer returns the connection settings of a server that sandboxtest started.
func NewServer(server sandboxtest.ClickHouseServer) Server {
	return Server{Address: server.Addr, Cluster: server.Cluster, Username: server.User, Password: server.Password}
}

// Start returns the shared server or, if there is none, starts one that stops when the test ends.
func Start(t testing.TB) Server {
	t.Helper()
	if encoded := os.Getenv(ServerVariable); encoded != "" {
		var server Server
		assert.NoError(t, json.Unmarshal([]byte(encoded), &server))
		return server
	}
	if sandboxtest.IsSharded() {
		return NewServer(sandboxtest.StartClickHouseCluster(t))
	}
	return NewServer(sandboxtest.StartClickHouse(t))
}

// NewConfig returns the configuration of a database with a random name. It does not create the database.
func (s Server) NewConfig() clickhouse.Config {
	return clickhouse.Config{
		Addresses: []string{s.Address},
		Cluster:   s.Cluster,
		Database:  "d" + rand.Text(),
		Username:  s.Username,
		Password:  s.Password,
	}
}

// Open creates a database with the current schema, and drops it when the test ends.
func (s Server) Open(t testing.TB, zone *time.Location) *clickhouse.DB {
	t.Helper()
	config := s.NewConfig()
	assert.NoError(t, clickhouse.CreateDatabase(t.Context(), config))
	db, err := clickhouse.Open(config)
	assert.NoError(t, err)
	t.Cleanup(func() {
		db.Close()
		assert.NoError(t, clickhouse.DropDatabase(context.Background(), config))
	})
	assert.NoError(t, db.Migrate(t.Context(), zone))
	return db
}

// PromoteFields gives a column to each common field of db's events, however few the events are, and to each of the
// properties propertyKeys. now is the time of the test's clock. It returns a DB whose expressions read those columns.
func PromoteFields(t testing.TB, db *clickhouse.DB, now time.Time, propertyKeys ...string) *clickhouse.DB {
	t.Helper()
	var fields []expr.Field
	for _, key := range propertyKeys {
		fields = append(fields, expr.Field{Variable: "properties", Path: []string{key}})
	}
	promoter := &promoted.Promoter{
		DB:                   db,
		ListDefinitionFields: func(context.Context) ([]expr.Field, error) { return fields, nil },
		MinEventCount:        1,
	}
	assert.NoError(t, promoter.UpdateIfDue(t.Context(), now))
	catalog, err := promoted.ReadCatalog(t.Context(), db)
	assert.NoError(t, err)
	assert.Greater(t, "promoted fields", len(catalog), 0)
	return db.WithFieldColumns(catalog.ListReadableColumns())
}

// Open is short for Start(t).Open(t, zone).
func Open(t testing.TB, zone *time.Location) *clickhouse.DB {
	t.Helper()
	return Start(t).Open(t, zone)
}
