//go:build slow

package e2e

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"footfall.dev/footfall/controllers"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// writeInterceptor counts an operator's writes to one namespace, and can make its status writes fail.
type writeInterceptor struct {
	t         *testing.T
	namespace string
	// jobWritten is set by the operator's first write to a Job. While it and failStatusWrites are both set, every
	// status write fails.
	failStatusWrites, jobWritten atomic.Bool
	writeCount, failedWriteCount atomic.Int64
}

// interceptRequest counts and logs r if it is a write to the namespace. It returns the error with which r must fail, or
// nil to let it through.
func (w *writeInterceptor) interceptRequest(r *http.Request) error {
	if r.Method == http.MethodGet || !strings.Contains(r.URL.Path, w.namespace) {
		return nil
	}
	w.t.Log(r.Method, r.URL.Path)
	w.writeCount.Add(1)
	if strings.Contains(r.URL.Path, "/jobs/") {
		w.jobWritten.Store(true)
		return nil
	}
	if strings.HasSuffix(r.URL.Path, "/status") && w.failStatusWrites.Load() && w.jobWritten.Load() {
		w.failedWriteCount.Add(1)
		return errors.New("injected connection failure")
	}
	return nil
}

// interceptingTransport passes each request to interceptor before it goes to the API server.
type interceptingTransport struct {
	next        http.RoundTripper
	interceptor *writeInterceptor
}

func (t interceptingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := t.interceptor.interceptRequest(r); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(r)
}

// stopSandboxOperator stops the sandbox's operator until the test ends.
func stopSandboxOperator(t *testing.T, p *stack.Project) {
	system := p.WithNamespace("footfall-system")
	system.Kubectl("scale", "deployment/footfall-operator", "--replicas=0")
	t.Cleanup(func() { system.Kubectl("scale", "deployment/footfall-operator", "--replicas=1") })
	system.WaitForPodCount("operator", 0)
}

// startInProcessOperator runs an operator with clock until the test ends, and returns the interceptor of its writes.
func startInProcessOperator(t *testing.T, p *stack.Project, clock *clocktesting.FakeClock) *writeInterceptor {
	t.Helper()
	restConfig, err := clientcmd.BuildConfigFromFlags("", p.Env("KUBECONFIG"))
	assert.NoError(t, err)
	interceptor := &writeInterceptor{t: t, namespace: p.Namespace}
	restConfig.QPS = -1
	restConfig.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return interceptingTransport{next: next, interceptor: interceptor}
	})
	ctrllog.SetLogger(logr.Discard())
	options := controllers.Options{Image: "footfall:dev", MetricsAddress: "0", Clock: clock}
	operator, err := controllers.New(restConfig, options)
	assert.NoError(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error)
	go func() { result <- operator.Start(ctx) }()
	t.Cleanup(func() {
		cancel()
		assert.Equal(t, "error from the operator", <-result, nil)
	})
	return interceptor
}

// checkUnreconciledObjects creates objects of every kind while no operator runs. kstatus, the library that Flux uses
// for health checks, must report each as InProgress.
func checkUnreconciledObjects(t *testing.T) {
	p := sandbox.CreateNamespace(t)
	p.Apply(loadShuffledSamples(t, p, p.Env("FOOTFALL_CLICKHOUSE"))...)
	statuses := p.GetStatuses("footfall")
	kinds := map[string]bool{}
	for _, object := range statuses {
		kinds[object.Kind] = true
	}
	resources := strings.Fields(p.Kubectl("api-resources", "--api-group=footfall.dev", "-o", "name"))
	assert.Equal(t, "number of kinds", len(kinds), len(resources))
	assert.Equal(t, "objects not in progress", statuses.DescribeExcept(status.InProgressStatus), "")
	p.Kubectl("delete", "footfall", "--all", "--wait=false")
}

// TestOperator_RestartAndDailyBuilds checks that a restarted operator writes nothing when nothing has changed, and that
// each daily build gets one Job, even if status writes fail. It stops the shared operator, and so cannot run in
// parallel.
func TestOperator_RestartAndDailyBuilds(t *testing.T) {
	// The daily build is due in twelve hours, whenever the test runs.
	dueAt := time.Now().UTC().Add(12 * time.Hour).Truncate(time.Minute)
	p := sandbox.CreateProject(t, podSettingsPatch, `builds: {at: "`+dueAt.Format("15:04")+`"}`)
	p.Apply(formatSegment("payers", "did('Paid')"))
	p.WaitUntilReady("segment/payers")
	p.WaitForJSONPath("jobs", `{.items[*].status.conditions[?(@.type=="Complete")].type}`, "Complete")
	getGenerations := func() string { return p.GetJSONPath("deployments", "{.items[*].metadata.generation}") }
	generationsBefore := getGenerations()
	stopSandboxOperator(t, p)
	t.Run("new objects are in progress", checkUnreconciledObjects)

	clock := clocktesting.NewFakeClock(dueAt.Add(-5 * time.Minute))
	interceptor := startInProcessOperator(t, p, clock)
	// runRequeues advances the clock past ten of the operator's periodic reconciles.
	runRequeues := func() {
		for range 10 {
			time.Sleep(200 * time.Millisecond)
			clock.Step(11 * time.Second)
		}
	}
	// triggerDailyBuild adds a payer, and sets the clock to the time of that day's build.
	triggerDailyBuild := func(day time.Time) {
		p.SendBatch("web", formatTrack(day.Format(time.DateOnly), "Paid", "{}"))
		clock.SetTime(day)
	}
	// assertDailyBuild checks that the day had one Job, and that the only other Jobs are those of earlier builds.
	assertDailyBuild := func(day time.Time, expectedMembers string, expectedJobCount int) {
		t.Helper()
		assert.WaitUntilEqual(t, expectedMembers, func() string {
			clock.Step(time.Second)
			return getMemberCount(p, "payers")
		})
		runRequeues()
		jobNames := p.GetJSONPath("jobs", "{.items[*].metadata.name}")
		assert.Equal(t, "Jobs of the day in "+jobNames, strings.Count(jobNames, day.Format(time.DateOnly)), 1)
		assert.Equal(t, "Jobs in "+jobNames, len(strings.Fields(jobNames)), expectedJobCount)
		p.WaitForStatus(status.CurrentStatus, "footfall")
	}

	// The builds below show that this operator is running, so the absence of writes does not mean that it has hung.
	runRequeues()
	assert.Equal(t, "writes by a restarted operator with nothing to do", interceptor.writeCount.Load(), 0)
	assert.Equal(t, "generations of the Deployments", getGenerations(), generationsBefore)
	p.WaitForStatus(status.CurrentStatus, "footfall")

	// Status writes fail from the creation of the Job until well after it has run.
	interceptor.failStatusWrites.Store(true)
	triggerDailyBuild(dueAt)
	p.WaitForSQL("SELECT count() FROM segment_members", "1")
	stack.WaitUntilGreater(t, 2, func() int64 {
		runRequeues()
		return interceptor.failedWriteCount.Load()
	})
	assert.Equal(t, "member count while status writes fail", getMemberCount(p, "payers"), "0")
	interceptor.failStatusWrites.Store(false)
	assertDailyBuild(dueAt, "1", 2)

	triggerDailyBuild(dueAt.AddDate(0, 0, 1))
	assertDailyBuild(dueAt.AddDate(0, 0, 1), "2", 3)

	// After two weeks without a reconcile, one build catches up.
	triggerDailyBuild(dueAt.AddDate(0, 0, 15))
	assertDailyBuild(dueAt.AddDate(0, 0, 15), "3", 4)
}
