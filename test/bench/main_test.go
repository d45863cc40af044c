//go:build slow

// Package bench has the benchmarks that `make bench` runs on one sandbox. Most measure Footfall next to a baseline, the
// conventional way to do the same work. They check that the results agree and print the times; none fails for being
// slow. Each runs once, with -benchtime 1x, and prints its own table.
package bench

import (
	"flag"
	"os"
	"strings"
	"testing"

	"footfall.dev/footfall/test/stack"
)

var (
	sandbox *stack.Stack
	scale   = flag.Float64("scale", 1, "fraction of each benchmark's full size to use")
)

// TestMain has three modes. If baselineIngestVariable is set, the process is a child that startBaselineIngest started:
// it serves the baseline ingest handler until it is killed, and runs no test. Otherwise, with -bench, it runs the
// benchmarks on a new sandbox (Kubernetes, Kafka, ClickHouse and the operator as local processes). Without -bench, it
// starts no sandbox.
func TestMain(m *testing.M) {
	if broker, topic, ok := strings.Cut(os.Getenv(baselineIngestVariable), " "); ok {
		serveBaselineIngest(broker, topic)
	}
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		// A run without benchmarks needs no sandbox.
		os.Exit(m.Run())
	}
	stack.RunTests(m, &sandbox)
}

// applyScale multiplies fullSize by the -scale flag. The result is at least 1.
func applyScale(fullSize int) int { return max(1, int(float64(fullSize)*(*scale))) }
