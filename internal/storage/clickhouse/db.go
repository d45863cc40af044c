// Package clickhouse is the client of a Project's ClickHouse database, and owns its schema.
//
// A [DB] is a connection pool, and a [Query] is one statement with its bound parameters and settings. The operator
// creates the database and applies the migrations in the migrations directory. The workers read and write through a DB.
//
// The database is on a single server or on a cluster. In a cluster, the tables events and refusals are sharded. All
// other tables are on the first shard, which receives every statement, so callers write the same SQL in both cases.
//
// The minimum server version is 26.1, which introduced the setting use_statistics.
package clickhouse

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"
)

// Config holds the connection settings of a Project's database.
type Config struct {
	// Addresses are host:port pairs of the native protocol. For a cluster they are used only to discover its servers.
	Addresses []string
	Database  string
	Username  string
	Password  string
	// Cluster is the name of the cluster in system.clusters, or empty for a single server.
	Cluster string
	// TLS is nil for unencrypted connections.
	TLS *tls.Config
}

// DB is a pool of connections to one database. It is safe for concurrent use.
type DB struct {
	conn driver.Conn
	// cluster is nil for a single server.
	cluster *cluster
	// settings are the initial settings of each statement.
	settings Settings
	// fieldColumns is the initial expr.SQLBuilder.FieldColumns of each statement.
	fieldColumns map[string]bool
}

// Open returns a pool that connects on first use. The caller must close it.
func Open(config Config) (*DB, error) {
	options := &driver.Options{
		Addr:        config.Addresses,
		Auth:        driver.Auth{Database: config.Database, Username: config.Username, Password: config.Password},
		TLS:         config.TLS,
		DialTimeout: 5 * time.Second,
		// A statement's context sets its timeout. The driver's default of five minutes would abort a large build.
		ReadTimeout:  24 * time.Hour,
		MaxOpenConns: 32,
		MaxIdleConns: 8,
		Settings: Settings{
			// An insert must be stored when it returns.
			"async_insert": 0,
			// A generated statement may contain a hundred long conditions.
			"max_query_size":            64 << 20,
			"max_ast_elements":          5_000_000,
			"max_expanded_ast_elements": 50_000_000,
		},
	}
	db := &DB{}
	if config.Cluster != "" {
		db.cluster = &cluster{config: config}
		options.DialStrategy = db.cluster.dialFirstShard
	}
	conn, err := driver.Open(options)
	if err != nil {
		return nil, fmt.Errorf("opening a ClickHouse connection pool: %w", err)
	}
	db.conn = conn
	return db, nil
}

// Close closes the pool. It returns no error, because a caller cannot act on a connection that fails to close.
func (db *DB) Close() { _ = db.conn.Close() }

// Ping returns an error unless the server responds.
func (db *DB) Ping(ctx context.Context) error { return db.conn.Ping(ctx) }

// Now returns the current time by the server's clock, to the microsecond.
func (db *DB) Now(ctx context.Context) (time.Time, error) {
	var now time.Time
	if err := db.NewQuery().ScanRow(ctx, "SELECT now64(6)", &now); err != nil {
		return time.Time{}, fmt.Errorf("reading the ClickHouse clock: %w", err)
	}
	return now, nil
}
