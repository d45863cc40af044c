//go:build integration

// Package e2e tests Footfall end to end on one shared sandbox, with a namespace for each test.
//
// The sandbox runs Kubernetes, Kafka, ClickHouse and the operator as local processes; see package stack.
//
// A journey is a test that follows one main use case from start to end. The journey_*_test.go files have the
// integration build tag, and run in `make test`. The other tests have the slow tag. A test that does not call
// t.Parallel stops a shared component, so it runs before the parallel tests resume. A subtest never calls t.Parallel: it
// would be queued behind every other test, while its parent's workers kept using CPU.
package e2e

import (
	"testing"

	"footfall.dev/footfall/test/stack"
)

var sandbox *stack.Stack

func TestMain(m *testing.M) { stack.RunTests(m, &sandbox) }
