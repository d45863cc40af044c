// Package sandboxtest starts a real ClickHouse or Kafka for a test, in a temporary directory, and stops it when the
// test ends. The first use on a machine downloads the server.
package sandboxtest

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/fetch"
	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/test/assert"
)

// ClickHouse runs in a child process of the test binary. In that process, this init runs the server and never returns,
// so test packages need no TestMain to do so.
func init() { clickhouse.RunIfRequested() }

// ClickHouseServer holds the addresses and the controls of a running ClickHouse. A native login with a wrong password
// or database crashes and restarts the server, so test those cases over HTTP.
type ClickHouseServer struct {
	// Addr is the host and port of the native protocol.
	Addr string
	// HTTPURL is the URL of the HTTP interface.
	HTTPURL string
	// Cluster is the name of the cluster of which this server is the first shard. It is empty for a single server.
	Cluster string
	// User has all privileges.
	User, Password string
	// DropConnections drops every open connection.
	DropConnections func()
	// Kill stops the server with SIGKILL.
	Kill func()
	// Start undoes Kill, and waits until the server is ready.
	Start func(context.Context) error
	// SetPasswords restarts the server, after which User can log in with any of passwords and with no other.
	SetPasswords func(passwords ...string) error
}

// StartClickHouse starts an empty ClickHouse.
func StartClickHouse(t testing.TB) ClickHouseServer {
	t.Helper()
	return startClickHouse(t, 1)
}

// StartClickHouseCluster starts two empty shards, and returns the first.
func StartClickHouseCluster(t testing.TB) ClickHouseServer {
	t.Helper()
	return startClickHouse(t, 2)
}

// IsSharded reports whether FOOTFALL_SHARDED is set, which makes tests use a cluster instead of a single server.
func IsSharded() bool { return os.Getenv("FOOTFALL_SHARDED") != "" }

// startClickHouse starts shardCount servers that stop when the test ends, and returns the first.
func startClickHouse(t testing.TB, shardCount int) ClickHouseServer {
	t.Helper()
	server, stop, err := RunClickHouse(t.Context(), t.TempDir(), shardCount)
	assert.NoError(t, err)
	t.Cleanup(stop)
	return server
}

// RunClickHouse starts shardCount empty servers with their data in directory, for a caller that is not a test. It
// returns the first shard, and a function that stops them all.
func RunClickHouse(ctx context.Context, directory string, shardCount int) (ClickHouseServer, func(), error) {
	libraryPath, err := fetch.ClickHouse(ctx, os.Stderr)
	if err != nil {
		return ClickHouseServer{}, nil, err
	}
	shards := slices.Repeat([]clickhouse.Settings{{Password: rand.Text()}}, shardCount)
	var addresses []*string
	for i := range shards {
		addresses = append(addresses, shards[i].Addresses()...)
	}
	if err := ports.Allocate(addresses...); err != nil {
		return ClickHouseServer{}, nil, err
	}
	cluster, err := clickhouse.StartCluster(ctx, libraryPath, directory, directory, shards)
	if err != nil {
		cluster.Stop()
		return ClickHouseServer{}, nil, err
	}
	first := cluster[0]
	settings := shards[0]
	server := ClickHouseServer{
		Addr:            settings.Native,
		HTTPURL:         "http://" + settings.HTTP,
		User:            clickhouse.User,
		Password:        settings.Password,
		DropConnections: first.DropConnections,
		Kill:            first.Kill,
		Start:           first.Start,
		SetPasswords:    func(passwords ...string) error { return first.SetPasswords(ctx, settings, passwords...) },
	}
	if shardCount > 1 {
		server.Cluster = clickhouse.ClusterName
	}
	return server, cluster.Stop, nil
}

// KafkaBroker is a running Kafka broker. It does not create topics automatically.
type KafkaBroker struct {
	// Addr is the host and port to bootstrap from.
	Addr string
	// Kill stops the broker with SIGKILL.
	Kill func()
}

// StartKafka starts an empty Apache Kafka broker. That takes seconds, so share one among subtests.
func StartKafka(t testing.TB) KafkaBroker {
	t.Helper()
	var settings kafka.Settings
	assert.NoError(t, ports.Allocate(settings.Addresses()...))
	return startKafka(t, settings)
}

// startKafka starts a broker on the addresses in settings, and kills it when the test ends.
func startKafka(t testing.TB, settings kafka.Settings) KafkaBroker {
	t.Helper()
	jvm, err := fetch.Kafka(t.Context(), os.Stderr)
	assert.NoError(t, err)
	directory := t.TempDir()
	server, err := kafka.Start(t.Context(), jvm, directory, filepath.Join(directory, "kafka.log"), settings)
	assert.NoError(t, err)
	t.Cleanup(server.Kill)
	return KafkaBroker{Addr: settings.Broker, Kill: server.Kill}
}
