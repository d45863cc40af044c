package sandbox

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/controlplane"
	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/sandbox/internal/ports"
)

const settingsFile = "settings.json"

// settings holds the addresses and the password that are chosen at the first start. They are stored in settingsFile,
// because Projects and scripts refer to them.
type settings struct {
	Kubernetes controlplane.Settings `json:"Kubernetes"`
	Kafka      kafka.Settings        `json:"Kafka"`
	// ClickHouse is the first shard, and ExtraShards are the others.
	ClickHouse  clickhouse.Settings   `json:"ClickHouse"`
	ExtraShards []clickhouse.Settings `json:"Shards"`
	// Node is the kubelet address.
	Node string `json:"Node"`
	// Services maps a Service's namespace/name to its local address.
	Services map[string]string `json:"Services"`
}

// listServerAddresses returns a pointer to every address field except those in Services.
func (s *settings) listServerAddresses() []*string {
	addresses := slices.Concat(s.Kubernetes.Addresses(), s.Kafka.Addresses(), s.ClickHouse.Addresses())
	addresses = append(addresses, &s.Node)
	for i := range s.ExtraShards {
		addresses = append(addresses, s.ExtraShards[i].Addresses()...)
	}
	return addresses
}

// checkPortsFree returns an error if another process listens on any address in s.
func (s *settings) checkPortsFree() error {
	addresses := slices.Collect(maps.Values(s.Services))
	for _, addr := range s.listServerAddresses() {
		addresses = append(addresses, *addr)
	}
	for _, addr := range addresses {
		if err := ports.CheckFree(addr); err != nil {
			return fmt.Errorf("port %s, which this sandbox needs, is in use: "+
				"stop what listens there, or use another --dir (%w)", ports.GetPort(addr), err)
		}
	}
	return nil
}

// loadOrCreateSettings returns the stored settings, or creates them if there are none. Stored settings are an error if
// one of their ports is in use, or if they conflict with s.ShardCount.
func (s *Sandbox) loadOrCreateSettings() (*settings, error) {
	stored, err := s.readSettings()
	if errors.Is(err, fs.ErrNotExist) {
		return s.createSettings()
	}
	if err != nil {
		return nil, err
	}
	storedShardCount := len(stored.ExtraShards) + 1
	if s.ShardCount > 0 && s.ShardCount != storedShardCount {
		return nil, fmt.Errorf("--shards: this sandbox was made with %d; use another --dir", storedShardCount)
	}
	if err := stored.checkPortsFree(); err != nil {
		return nil, err
	}
	return stored, nil
}

// createSettings allocates ports, generates one password for all shards, and writes settingsFile.
func (s *Sandbox) createSettings() (*settings, error) {
	shard := clickhouse.Settings{Password: rand.Text()}
	created := &settings{
		ClickHouse:  shard,
		ExtraShards: slices.Repeat([]clickhouse.Settings{shard}, max(s.ShardCount-1, 0)),
		Services:    map[string]string{},
	}
	if err := ports.Allocate(created.listServerAddresses()...); err != nil {
		return nil, err
	}
	return created, s.writeSettings(created)
}

// readSettings reads settingsFile. In a sandbox that has never been started, the error wraps fs.ErrNotExist.
func (s *Sandbox) readSettings() (*settings, error) {
	path := s.joinPath(settingsFile)
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	stored := &settings{Services: map[string]string{}}
	if err := json.Unmarshal(content, stored); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return stored, nil
}

func (s *Sandbox) writeSettings(value *settings) error {
	return writeFileAtomically(s.joinPath(settingsFile), func(out io.Writer) error {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(value)
	})
}

// writeFileAtomically calls write with a temporary file, and renames that to path. Only its owner can read the file.
func writeFileAtomically(path string, write func(io.Writer) error) error {
	file, err := os.OpenFile(path+".part", os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Close()); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return os.Rename(file.Name(), path)
}
