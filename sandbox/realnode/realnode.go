// Package realnode runs a single-node Kubernetes cluster for the installation tests. Unlike the sandbox, it has a real
// kubelet, containerd and kube-proxy. It uses the sandbox's Kafka and ClickHouse. It needs root, but no image registry.
// It has no DNS, so Pods must be given IP addresses.
package realnode

import (
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/kafka"
	"footfall.dev/footfall/sandbox/internal/process"
	"footfall.dev/footfall/test/assert"
)

// The test has its own network namespace, so fixed addresses and ports cannot conflict.
const (
	bridgeName   = "pods"
	nodeIP       = "10.200.0.1"
	podCIDR      = "10.200.0.0/24"
	serviceCIDR  = "10.201.0.0/24"
	apiServiceIP = "10.201.0.1"
)

// Node is a running cluster.
type Node struct {
	// Env has the same variables as a sandbox's env file, with kubectl and helm on PATH.
	Env []string

	t *testing.T
	// directory is the working directory of every server, and holds their configuration and logs.
	directory string
}

// Start starts the cluster, and stops it when the test ends. binDirectory goes first on PATH. TestMain must have called
// EnterNamespaces.
func Start(t *testing.T, binDirectory string) *Node {
	if tools.kubernetesDirectory == "" {
		t.Fatal("TestMain must call EnterNamespaces first")
	}
	n := &Node{t: t, directory: t.TempDir()}
	searchPath := []string{binDirectory, tools.kubernetesDirectory, tools.helmDirectory, os.Getenv("PATH")}
	n.Env = []string{
		"HOME=" + n.directory,
		"KUBECONFIG=" + n.joinPath(kubeconfigFile),
		"PATH=" + strings.Join(searchPath, ":"),
	}
	n.startControlPlane()
	n.startNodeComponents()
	n.startStores()
	return n
}

// startStores starts Kafka and ClickHouse on nodeIP, where Pods can reach them, and adds their addresses to n.Env.
func (n *Node) startStores() {
	ctx := n.t.Context()
	kafkaSettings := kafka.Settings{Broker: nodeIP + ":9092", Controller: "127.0.0.1:9093"}
	broker, err := kafka.Start(ctx, tools.kafkaJVM, n.joinPath("kafka"), n.joinPath("kafka.log"), kafkaSettings)
	assert.NoError(n.t, err)
	n.t.Cleanup(broker.Kill)

	clickHouseSettings := clickhouse.Settings{
		Native:      nodeIP + ":9000",
		HTTP:        "127.0.0.1:8123",
		InnerNative: "127.0.0.1:19000",
		InnerHTTP:   "127.0.0.1:18123",
		Password:    rand.Text(),
	}
	server, err := clickhouse.Start(ctx,
		tools.clickHouseLibrary, n.joinPath("clickhouse"), n.joinPath("clickhouse.log"), clickHouseSettings)
	assert.NoError(n.t, err)
	n.t.Cleanup(server.Stop)

	n.Env = append(n.Env,
		"FOOTFALL_KAFKA="+kafkaSettings.Broker,
		"FOOTFALL_CLICKHOUSE="+clickHouseSettings.Native,
		"FOOTFALL_CLICKHOUSE_HTTP=http://"+clickHouseSettings.HTTP,
		"FOOTFALL_CLICKHOUSE_USER="+clickhouse.User,
		"FOOTFALL_CLICKHOUSE_PASSWORD="+clickHouseSettings.Password,
	)
}

// startServer runs argv until the test ends, and logs the end of its output if the test fails. If readinessArgv is not
// empty, it waits until that command succeeds.
func (n *Node) startServer(argv []string, readinessArgv ...string) {
	n.t.Helper()
	server := &process.Server{
		Name: argv[0],
		// The env program looks up argv[0] on the PATH in n.Env, and not on this process's PATH.
		Command: append([]string{"env"}, argv...),
		Env:     n.Env,
		Dir:     n.directory,
		LogPath: n.joinPath(argv[0] + ".log"),
		CheckReady: func(ctx context.Context) error {
			if len(readinessArgv) == 0 {
				return nil
			}
			return n.newCommand(ctx, readinessArgv...).Run()
		},
	}
	assert.NoError(n.t, server.Start(n.t.Context()))
	n.t.Cleanup(func() {
		server.Kill()
		if log, err := os.ReadFile(server.LogPath); err == nil && n.t.Failed() {
			n.t.Logf("%s ends:\n%s", server.Name, process.GetLastLines(log, 5))
		}
	})
}

// newCommand returns a command that runs argv through env, so that its program is found on the PATH in n.Env.
func (n *Node) newCommand(ctx context.Context, argv ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", argv...)
	cmd.Env = n.Env
	cmd.Dir = n.directory
	return cmd
}

// joinPath returns the path of the file called name in n.directory.
func (n *Node) joinPath(name string) string { return filepath.Join(n.directory, name) }

// writeFile writes the file called name in n.directory. An error fails the test.
func (n *Node) writeFile(name string, content []byte) {
	n.t.Helper()
	assert.NoError(n.t, os.WriteFile(n.joinPath(name), content, 0o600))
}
