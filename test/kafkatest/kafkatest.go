// Package kafkatest runs an in-process broker that speaks the Kafka protocol, for tests that need no JVM.
package kafkatest

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"footfall.dev/footfall/test/assert"
)

// StartCluster starts a cluster of one broker on loopback, and stops it when the test ends. Use the cluster to inject
// faults.
func StartCluster(t testing.TB, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	assert.NoError(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// Start starts a cluster as StartCluster does, and returns the address of its broker.
func Start(t testing.TB) string {
	t.Helper()
	return StartCluster(t).ListenAddrs()[0]
}
