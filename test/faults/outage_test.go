//go:build slow

package faults

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

func TestAPIServerOutage_EventsAndRulesContinue(t *testing.T) {
	f := newFixture(t, stack.AllowLoopbackPatch)
	receiver := stack.NewWebhookReceiver(t)
	f.Apply(receiver.FormatDestinationManifest("crm", ""), abandonedCartRule)
	f.WaitUntilReady("destination/crm", "rule/abandoned", "project/shop")
	// Looking up a URL or a token needs the API server, so both are fetched before the outage.
	f.WorkerURL("ingest")
	api := f.NewAPIClient("footfall-analyst")
	const restartCounts = "{range .items[*]}{.metadata.name}:{.status.containerStatuses[0].restartCount} {end}"
	podsBefore := f.GetJSONPath("pods", restartCounts)

	restartAPIServer := f.stopServer("kubernetes")
	_, err := f.TryCommand("", "kubectl", "get", "--raw", "/readyz")
	assert.Contains(t, err, "refused")
	// Each round waits for an absence, and together they outlast the workers' first attempts to restart their watches.
	const roundCount = 4
	for round := range roundCount {
		userID := fmt.Sprint("u", round+1)
		f.SendBatch("web", fmt.Sprintf(`{"type":"track","event":"Cart","userId":%q}`, userID))
		assert.Equal(t, "user id of the match", receiver.WaitForMessages(round + 1)[round].UserID, userID)
	}
	assert.Equal(t, "event count in events and in windows",
		f.RunSQL("SELECT (SELECT count() FROM events), sum(events) FROM windows"),
		fmt.Sprint(roundCount, "\t", roundCount))
	statusCode, _ := api.Call(http.MethodGet, "/v1/profiles/u1", "")
	assert.Equal(t, "status while the api worker cannot verify tokens", statusCode, http.StatusServiceUnavailable)

	restartAPIServer()
	f.Apply(stack.FormatManifest("TrackingConfig", "app", "writeKey: app"))
	f.WaitForStatus(status.CurrentStatus, "footfall")
	f.SendBatch("app", `{"type":"track","event":"Cart","userId":"later"}`)
	receiver.WaitForMessages(roundCount + 1)
	assert.Equal(t, "Pods and their restart counts", f.GetJSONPath("pods", restartCounts), podsBefore)
}

func TestClickHouseOutage_IngestAcceptsWithBoundedMemory(t *testing.T) {
	const (
		paddingBytes       = 4 << 10
		warmUpEventCount   = 10_000
		measuredEventCount = 30_000
		// A worker that buffered the events would grow by four times this. Normal heap variation is well below it.
		maxGrowthBytes = measuredEventCount * paddingBytes / 4
	)
	f := newFixture(t)
	f.waitUntilStored()
	pods := slices.Concat(f.listRunningPods("ingest"), f.listRunningPods("window"), f.listRunningPods("api"))
	assert.AtLeast(t, "number of measured Pods", len(pods), 3)
	restartClickHouse := f.stopServer("clickhouse")
	load := f.startLoad(3000, paddingBytes)

	f.waitForAcknowledged(load, warmUpEventCount)
	residentBefore := map[string]int{}
	for _, pod := range pods {
		residentBefore[pod.Name] = f.readResidentBytes(pod)
	}
	f.waitForAcknowledged(load, warmUpEventCount+measuredEventCount)
	for _, pod := range pods {
		resident := f.readResidentBytes(pod)
		t.Logf("%s: from %d to %d MiB", pod.Name, residentBefore[pod.Name]>>20, resident>>20)
		assert.AtMost(t, "growth in bytes of "+pod.Name, resident-residentBefore[pod.Name], maxGrowthBytes)
	}
	assert.Equal(t, "failed requests", load.retryCount.Load(), 0)
	worker := f.waitForRunningPod("window")
	stack.WaitUntilGreater(t, 0, func() float64 { return scrapeMetrics(worker)["footfall_window_lag_records"] })

	restartClickHouse()
	f.assertStoredOnce(load)
}
