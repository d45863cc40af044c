package clickhouse

import (
	"context"
	"fmt"
	"path/filepath"

	"footfall.dev/footfall/sandbox/internal/ports"
)

// ClusterName is the name of the ClickHouse cluster in which each server is one shard.
const ClusterName = "sandbox"

// Cluster holds the server of each shard, in order.
type Cluster []*Server

// StartCluster starts one server for each element of shards, in subdirectories of dataDirectory. After an error it
// returns the servers that did start, so the caller must always call Stop.
func StartCluster(
	ctx context.Context, libraryPath, dataDirectory, logDirectory string, shards []Settings,
) (Cluster, error) {
	var cluster Cluster
	for i, settings := range shards {
		settings.Shards = shards
		name := ShardName(i)
		logPath := filepath.Join(logDirectory, name+".log")
		server, err := Start(ctx, libraryPath, filepath.Join(dataDirectory, name), logPath, settings)
		if err != nil {
			return cluster, err
		}
		cluster = append(cluster, server)
	}
	return cluster, nil
}

// ShardName returns the name of the shard at index, in commands and file names: clickhouse, clickhouse-2, and so on.
func ShardName(index int) string {
	if index == 0 {
		return "clickhouse"
	}
	return fmt.Sprintf("clickhouse-%d", index+1)
}

// Stop stops every server.
func (c Cluster) Stop() {
	for _, server := range c {
		server.Stop()
	}
}

// formatRemoteServers returns the content of <remote_servers> for shards. It lists the addresses of their relays (see
// package relay), because one shard may reset its connection to another, which would crash that server.
func formatRemoteServers(shards []Settings) string {
	if len(shards) == 0 {
		return ""
	}
	const shardFormat = "<shard><replica><host>127.0.0.1</host><port>%s</port>" +
		"<user>%s</user><password>%s</password></replica></shard>"
	var shardsXML []byte
	for _, shard := range shards {
		shardsXML = fmt.Appendf(shardsXML, shardFormat, ports.GetPort(shard.Native), User, shard.Password)
	}
	return fmt.Sprintf("<%s>%s</%[1]s>", ClusterName, shardsXML)
}
