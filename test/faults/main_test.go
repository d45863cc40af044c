//go:build slow

// Package faults injects faults into the sandbox: it kills and freezes workers, stops the stores, and breaks
// connections. It checks that every acknowledged event is stored exactly once, and that a loss is always reported. The
// tests stop shared components, so they run one at a time.
package faults

import (
	"context"
	"flag"
	"os"
	"strconv"
	"testing"

	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

var (
	long = flag.Bool("long", false, "send a million events through several rounds of faults, and more at the limits")
	seed = flag.Uint64("seed", 1, "seed for the events and for the order of the faults")

	sandbox *stack.Stack
)

// partitionCount is the default number of partitions of a Project's topic.
const partitionCount = 12

// clickHouseMaxBytes is the memory limit of the sandbox's ClickHouse servers.
const clickHouseMaxBytes = 4 << 30

func TestMain(m *testing.M) {
	if err := os.Setenv("FOOTFALL_SANDBOX_CLICKHOUSE_MAX_BYTES", strconv.Itoa(clickHouseMaxBytes)); err != nil {
		panic(err)
	}
	stack.RunTests(m, &sandbox)
}

// fixture is a Project under test, with a client for its Kafka topic.
type fixture struct {
	*stack.Project
	t     *testing.T
	topic *kafka.Client
}

// newFixture creates a Project and waits until it is Ready. Each patch is YAML to merge into its spec.
func newFixture(t *testing.T, patches ...string) *fixture {
	p := sandbox.CreateProject(t, patches...)
	topic := kafka.NewClient(kafka.Config{
		Brokers:    []string{p.Env("FOOTFALL_KAFKA")},
		Prefix:     "footfall." + p.Namespace,
		Partitions: partitionCount,
	})
	t.Cleanup(topic.Close)
	return &fixture{Project: p, t: t, topic: topic}
}

// withTest returns a fixture for the same Project whose failures go to the subtest t.
func (f *fixture) withTest(t *testing.T) *fixture {
	return &fixture{Project: f.WithTest(t), t: t, topic: f.topic}
}

// stopServer kills one of the sandbox's servers. name is kafka, clickhouse or kubernetes. It returns a function that
// starts the server again, which also runs when the test ends if it has not been called.
func (f *fixture) stopServer(name string) (restart func()) {
	f.ControlSandbox("stop", name)
	isStopped := true
	restart = func() {
		if isStopped {
			isStopped = false
			f.ControlSandbox("start", name)
		}
	}
	f.t.Cleanup(restart)
	return restart
}

// waitUntilStored waits until the window workers, which copy events from Kafka to ClickHouse, have committed every
// record that the topic has at the time of the call.
func (f *fixture) waitUntilStored() {
	f.t.Helper()
	ctx, cancel := context.WithTimeout(f.t.Context(), 3*assert.DefaultTimeout)
	defer cancel()
	assert.WaitUntilEqual(f.t, nil, func() error {
		_, err := f.topic.WaitUntilStored(ctx)
		return err
	})
}
