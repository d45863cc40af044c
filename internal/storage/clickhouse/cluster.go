package clickhouse

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"

	"footfall.dev/footfall/internal/base/suggest"
)

const (
	// topologyTTL is how long a discovered topology is cached, and so how long a new shard can go unnoticed.
	topologyTTL = 10 * time.Second
	// localTableSuffix ends the name of the per-shard table behind each of shardedTables.
	localTableSuffix = "_local"
	// syncAllReplicas is the value of alter_sync and mutations_sync that waits for every replica.
	syncAllReplicas = 2
)

// shardedTables are spread over all shards of a cluster. Each is a Distributed table over a local table on every shard.
// All other tables exist only on the first shard.
var shardedTables = []string{"events", "refusals"}

// topology lists the servers of a cluster: topology[shard][replica] is a host:port address. Every shard has the same
// number of replicas.
type topology [][]string

// replicaCount returns the number of replicas in each shard.
func (t topology) replicaCount() int { return len(t[0]) }

func (t topology) allServers() []string { return slices.Concat(t...) }

// connectionSettings returns the settings with which a cluster gives the same results as a single server.
func (t topology) connectionSettings() Settings {
	return Settings{
		// An insert is on every replica of its shards when it returns, so any replica may be read.
		"distributed_foreground_insert": 1,
		"insert_quorum":                 t.replicaCount(),
		"insert_quorum_parallel":        1,
		"alter_sync":                    syncAllReplicas,

		// A query fails rather than read a stale replica or omit a shard.
		"load_balancing": "in_order",
		"fallback_to_stale_replicas_for_distributed_queries": 0,
		"skip_unavailable_shards":                            0,

		// Only the first shard has the tables that events are joined to.
		"prefer_global_in_and_join": 1,
		// The first shard executes its part of a distributed query in the same way as the other shards.
		"prefer_localhost_replica": 0,
	}
}

// cluster caches the topology of the cluster that config names.
type cluster struct {
	config Config

	mu sync.Mutex
	// cachedTopology is nil until the first successful discovery.
	cachedTopology topology
	refreshedAt    time.Time
}

// dialFirstShard is the driver's dial strategy. It connects to the first replica of the first shard that responds. It
// adds the topology's connectionSettings to the connection.
func (c *cluster) dialFirstShard(
	ctx context.Context, connectionID int, options *driver.Options, dial driver.Dial,
) (driver.DialResult, error) {
	shards, err := c.getTopology(ctx)
	if err != nil {
		return driver.DialResult{}, err
	}
	shardOptions := *options
	shardOptions.Addr = shards[0]
	shardOptions.Settings = shards.connectionSettings()
	maps.Copy(shardOptions.Settings, options.Settings)
	return driver.DefaultDialStrategy(ctx, connectionID, &shardOptions, dial)
}

// getTopology returns the cached topology, and refreshes it first if it is older than topologyTTL. If the refresh
// fails, it returns the stale topology with a nil error, and does not try again for topologyTTL. It returns the
// refresh's error only if nothing is cached yet, or if the error is ErrUnusable.
func (c *cluster) getTopology(ctx context.Context) (topology, error) {
	c.mu.Lock()
	defer c.mu.Unlock()

	if time.Since(c.refreshedAt) <= topologyTTL {
		return c.cachedTopology, nil
	}
	shards, err := discoverTopology(ctx, c.config)
	if err == nil {
		c.cachedTopology = shards
	} else if c.cachedTopology == nil || errors.Is(err, ErrUnusable) {
		return nil, err
	}
	// After any other error the cache stays in use: its servers may be up while those at config.Addresses are down.
	c.refreshedAt = time.Now()
	return c.cachedTopology, nil
}

// discoverTopology reads the servers of config.Cluster from system.clusters. It asks any of config.Addresses, which may
// be those of a load balancer. It returns ErrUnusable if the shards have different numbers of replicas, or if a shard
// has several replicas without internal_replication.
func discoverTopology(ctx context.Context, config Config) (topology, error) {
	seed, err := Open(config.forServers("", config.Addresses...))
	if err != nil {
		return nil, err
	}
	defer seed.Close()

	var (
		shards              topology
		shardNumber         uint32 // starts at 1
		host                string
		port                uint16
		internalReplication bool
	)
	q := seed.NewQuery()
	sql := `SELECT shard_num, host_name, port, toBool(internal_replication) FROM system.clusters
		WHERE cluster = ` + q.Bind(config.Cluster) + " ORDER BY shard_num, replica_num"
	err = q.ForEachRow(ctx, sql, func() error {
		// The rows are sorted by shard, so a row either starts a new shard or is a further replica of the current one.
		// Only a shard with further replicas needs internal_replication: without it, a Distributed table would insert
		// each row into every replica, although the replicated tables already copy it.
		if int(shardNumber) > len(shards) {
			shards = append(shards, nil)
		} else if !internalReplication {
			return fmt.Errorf("%w: shard %d of the cluster %s has replicas, and so needs internal_replication",
				ErrUnusable, shardNumber, config.Cluster)
		}
		address := net.JoinHostPort(qualifyHost(host, config.Addresses[0]), strconv.Itoa(int(port)))
		shards[shardNumber-1] = append(shards[shardNumber-1], address)
		return nil
	}, &shardNumber, &host, &port, &internalReplication)
	if err != nil {
		return nil, err
	}

	if len(shards) == 0 {
		// The names serve only as a hint, so an error in reading them is ignored.
		names, _ := ScanColumn[string](ctx, seed.NewQuery(), "SELECT DISTINCT cluster FROM system.clusters")
		return nil, fmt.Errorf("the server has no cluster named %q in remote_servers%s",
			config.Cluster, suggest.FormatHint(config.Cluster, names))
	}
	for _, replicas := range shards {
		if len(replicas) != shards.replicaCount() {
			return nil, fmt.Errorf("%w: the shards of the cluster %s must all have the same number of replicas",
				ErrUnusable, config.Cluster)
		}
	}
	return shards, nil
}

// loggedDomains is the set of domains that qualifyHost has logged. Discovery repeats, and each is logged only once.
var loggedDomains sync.Map

// qualifyHost appends the DNS domain of seedAddress to host, if host has none. Servers in another Kubernetes namespace
// list each other by short names that do not resolve in this one. It returns host unchanged if seedAddress has no
// domain either, and logs each domain the first time that it appends it.
func qualifyHost(host, seedAddress string) string {
	if host == "localhost" || strings.ContainsAny(host, ".:") {
		return host
	}
	seedHost, _, _ := net.SplitHostPort(seedAddress)
	_, domain, hasDomain := strings.Cut(seedHost, ".")
	if !hasDomain || net.ParseIP(seedHost) != nil {
		return host
	}
	if _, logged := loggedDomains.LoadOrStore(domain, true); !logged {
		slog.Info("system.clusters lists a host without a domain; assuming the domain of the configured address",
			"host", host, "domain", domain)
	}
	return host + "." + domain
}
