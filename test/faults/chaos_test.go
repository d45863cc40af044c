//go:build slow

package faults

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// These are Prometheus counters of the window worker, which copies events from Kafka to ClickHouse.
const (
	eventsCounter     = "footfall_window_events_total"
	replaysCounter    = "footfall_window_replays_total"
	duplicatesCounter = "footfall_window_repeats_total"
	failuresCounter   = "footfall_window_failures_total"
)

// chaosFixture is a Project under load, whose ClickHouse connections go through proxy.
type chaosFixture struct {
	*fixture
	proxy *insertProxy
	load  *loadGenerator
	// metricsByProcess has the last scrape of each window process, running or not, by Pod name and start time.
	metricsByProcess map[string]map[string]float64
}

// injectedFault is one fault, and the phase of an insert during which it happens.
type injectedFault struct {
	name   string
	phase  insertPhase
	inject func(insertPhase)
}

// TestChaos_AcknowledgedEventsAreStoredOnce injects faults in a random order under load. Each acknowledged event must
// be stored once, and each rule match delivered. To prove that a fault was effective, the test also requires a replayed
// batch or a retried request after it.
func TestChaos_AcknowledgedEventsAreStoredOnce(t *testing.T) {
	minRounds := 1
	eventsPerSecond := 1000
	var minEventCount int64
	if *long {
		minRounds = 2
		eventsPerSecond = 10_000
		minEventCount = 1_000_000
	}
	proxy := startInsertProxy(t, sandbox.Env("FOOTFALL_CLICKHOUSE"))
	f := &chaosFixture{
		fixture: newFixture(t, fmt.Sprintf("clickhouse: {addresses: [%q]}", proxy.address),
			stack.AllowLoopbackPatch),
		proxy:            proxy,
		metricsByProcess: map[string]map[string]float64{},
	}
	workload := f.startRuleWorkload()
	f.load = f.startLoad(eventsPerSecond, 0)

	random := rand.New(rand.NewPCG(*seed, 0))
	phases := []insertPhase{phaseHalfSent, phaseUnacknowledged}
	random.Shuffle(len(phases), reflect.Swapper(phases))
	for round := 0; round < minRounds || f.load.acknowledgedEvents.Load() < minEventCount; round++ {
		// The phases swap in each round, so two rounds inject each fault in both.
		phase, otherPhase := phases[round%2], phases[1-round%2]
		faults := []injectedFault{
			{name: "kill ingest", phase: noPhase, inject: f.killIngest},
			{name: "kill the window workers", phase: phase, inject: f.killWindowWorkers},
			{name: "freeze, and scale 1, 3, 2", phase: otherPhase, inject: f.freezeWindowWorker},
			{name: "restart Kafka", phase: phase, inject: f.restartKafka},
			{name: "restart ClickHouse", phase: otherPhase, inject: f.restartClickHouse},
			{name: "drop the connection", phase: phaseHalfSent, inject: f.dropConnection},
			{name: "drop the connection", phase: phaseUnacknowledged, inject: f.dropConnection},
		}
		for _, i := range random.Perm(len(faults)) {
			workload.injectNextFault()
			f.injectAndRecover(faults[i])
		}
	}
	f.load.stopping.Store(true)
	workload.assertMatchesDelivered()
	f.assertStoredOnce(f.load)
	t.Logf("seed %d: at least %d replays, %d duplicates dropped and %d failures",
		*seed, f.sumCounter(replaysCounter), f.sumCounter(duplicatesCounter), f.sumCounter(failuresCounter))
	for _, counter := range []string{eventsCounter, duplicatesCounter, failuresCounter} {
		assert.Greater(t, counter, f.sumCounter(counter), 0)
	}
}

// injectAndRecover injects fault, waits until the Project has caught up, and logs what the recovery took. For a fault
// during an insert, it stops the test unless a worker replays a batch.
func (f *chaosFixture) injectAndRecover(fault injectedFault) {
	start := time.Now()
	replaysBefore := f.sumCounter(replaysCounter)
	duplicatesBefore := f.sumCounter(duplicatesCounter)
	retriesBefore := f.load.retryCount.Load()
	fault.inject(fault.phase)
	if fault.phase != noPhase {
		stack.WaitUntilGreater(f.t, replaysBefore, func() int { return f.sumCounter(replaysCounter) })
	}
	// Without this wait, this fault's replays could be attributed to the next fault.
	f.waitUntilStored()
	f.t.Logf("%-25s %-14s %3.0f s, %d replays, %6d duplicates dropped, %3d requests retried",
		fault.name, fault.phase, time.Since(start).Seconds(), f.sumCounter(replaysCounter)-replaysBefore,
		f.sumCounter(duplicatesCounter)-duplicatesBefore, f.load.retryCount.Load()-retriesBefore)
}

// scrapeWindowWorkers updates metricsByProcess from the running window workers.
func (f *chaosFixture) scrapeWindowWorkers() {
	for _, pod := range f.listRunningPods("window") {
		if metrics := scrapeMetrics(pod); metrics != nil {
			f.metricsByProcess[fmt.Sprint(pod.Name, metrics["process_start_time_seconds"])] = metrics
		}
	}
}

// sumCounter scrapes the running window workers, and sums counter over every window process so far. It misses what a
// process counted after its last scrape.
func (f *chaosFixture) sumCounter(counter string) (sum int) {
	f.scrapeWindowWorkers()
	for _, metrics := range f.metricsByProcess {
		sum += int(metrics[counter])
	}
	return sum
}

// killIngest kills ingest while a request is in flight, and waits until it accepts a batch again.
func (f *chaosFixture) killIngest(insertPhase) {
	pods := f.listRunningPods("ingest")
	// A request is in flight for only milliseconds, so this loop spins.
	deadline := time.Now().Add(assert.DefaultTimeout)
	for f.load.inFlightRequests.Load() == 0 && time.Now().Before(deadline) {
		runtime.Gosched()
	}
	retriesBefore := f.load.retryCount.Load()
	f.sendSignal(syscall.SIGKILL, pods...)
	stack.WaitUntilGreater(f.t, retriesBefore, f.load.retryCount.Load)
	f.waitForAcknowledged(f.load, f.load.acknowledgedEvents.Load()+eventsPerBatch)
}

// killWindowWorkers kills every window worker while an insert is paused at phase, and then aborts that insert.
func (f *chaosFixture) killWindowWorkers(phase insertPhase) {
	pods := f.listRunningPods("window")
	insert := f.proxy.pauseNextInsert(phase)
	defer insert.abort()
	f.sendSignal(syscall.SIGKILL, pods...)
}

// freezeWindowWorker scales down to one worker, stops it with SIGSTOP during an insert, lets two new workers take over
// its partitions, and then lets the stale insert continue. It leaves two workers running.
func (f *chaosFixture) freezeWindowWorker(phase insertPhase) {
	f.scaleWindowWorkers(1)
	f.waitUntilStored()
	frozen := f.waitForRunningPod("window")
	insert := f.proxy.pauseNextInsert(phase)
	f.sendSignal(syscall.SIGSTOP, frozen)
	frozenAt := time.Now()
	f.t.Cleanup(func() { _ = syscall.Kill(frozen.PID, syscall.SIGCONT) })
	countGroupJoins := func() int { return strings.Count(f.Kubectl("logs", frozen.Name), "joined the consumer group") }
	joinsBefore := countGroupJoins()

	f.scaleWindowWorkers(3)
	// The others can commit every partition only after the broker has removed the frozen worker from the group.
	f.waitUntilStored()
	time.Sleep(time.Until(frozenAt.Add(kafka.SessionTimeout + time.Second)))
	insert.resume()
	f.sendSignal(syscall.SIGCONT, frozen)
	stack.WaitUntilGreater(f.t, joinsBefore, countGroupJoins)
	// The Pod that is about to be removed may be the one that counted the replay.
	f.scrapeWindowWorkers()
	f.scaleWindowWorkers(2)
}

// restartKafka kills Kafka while an insert is paused at phase. It lets the insert finish, so that its offsets cannot be
// committed, and starts Kafka again once a request to ingest has failed.
func (f *chaosFixture) restartKafka(phase insertPhase) {
	insert := f.proxy.pauseNextInsert(phase)
	retriesBefore := f.load.retryCount.Load()
	restart := f.stopServer("kafka")
	insert.resume()
	stack.WaitUntilGreater(f.t, retriesBefore, f.load.retryCount.Load)
	restart()
}

// restartClickHouse kills ClickHouse while an insert is paused at phase, aborts the insert, and starts ClickHouse
// again.
func (f *chaosFixture) restartClickHouse(phase insertPhase) {
	insert := f.proxy.pauseNextInsert(phase)
	restart := f.stopServer("clickhouse")
	insert.abort()
	restart()
}

// dropConnection closes a worker's connection to ClickHouse when the next insert reaches phase.
func (f *chaosFixture) dropConnection(phase insertPhase) {
	f.proxy.pauseNextInsert(phase).abort()
}
