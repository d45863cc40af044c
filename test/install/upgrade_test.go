//go:build slow

package install

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// nextVersion is the version of the release to which the test upgrades.
const nextVersion = "999.0.0"

// upgradeUnderTraffic upgrades to a release with another image tag and a changed CRD, so that every Pod is replaced
// while events arrive. It checks that each acknowledged event is stored once, and adds those events to eventCount.
func (c *clusterFixture) upgradeUnderTraffic() {
	nextImage, nextChartPath := c.buildNextRelease()
	stopTraffic := c.startTraffic()
	c.runHelm("upgrade", "footfall", nextChartPath, "--reuse-values", "--set", "replicas=2,resources.limits.memory=1Gi")
	assert.WaitUntilEqual(c.t, nextImage, func() string {
		images := c.GetJSONPath("pods", `{.items[?(@.status.phase=="Running")].spec.containers[0].image}`)
		// Compact leaves a single image only if every running Pod has the same one.
		return strings.Join(slices.Compact(strings.Fields(images)), " ")
	})
	c.WaitUntilReady("project/shop")
	result := stopTraffic()

	c.t.Logf("%d events were acknowledged, and %d requests were retried", len(result.acknowledgedIDs),
		len(result.errors))
	for _, err := range result.errors[:min(5, len(result.errors))] {
		c.t.Log(err)
	}
	assert.Greater(c.t, "acknowledged events", len(result.acknowledgedIDs), 0)
	c.eventCount += len(result.acknowledgedIDs)
	c.WaitForSQL("SELECT count() FROM events", fmt.Sprint(c.eventCount))
	storedIDs := strings.Fields(c.RunSQL("SELECT message_id FROM events WHERE event = 'Browsed' ORDER BY message_id"))
	assert.DeepEqual(c.t, "stored message ids", storedIDs, slices.Sorted(slices.Values(result.acknowledgedIDs)))
	assert.Contains(c.t, c.Kubectl("get", "segments"), "UPGRADED")
	assert.Contains(c.t, c.Kubectl("-n", chartNamespace, "set", "env", "deployment/footfall-operator", "--list"),
		"GOMEMLIMIT=768MiB")
	c.assertNoRestarts()
}

// buildNextRelease tags the current image as nextVersion, and packages a chart of that version in which a printer
// column of the Segment CRD is renamed.
func (c *clusterFixture) buildNextRelease() (image, chartPath string) {
	replaceTag := func(reference string) string { return reference[:strings.LastIndex(reference, ":")+1] + nextVersion }
	currentImage := c.GetJSONPath("deployment/footfall-ingest", "{.spec.template.spec.containers[0].image}")
	// containerd lists images by their fully qualified names.
	loadedImages := strings.Fields(c.node.RunCtr("images", "list", "--quiet"))
	index := slices.IndexFunc(loadedImages, func(name string) bool { return strings.HasSuffix(name, currentImage) })
	c.node.RunCtr("images", "tag", loadedImages[index], replaceTag(loadedImages[index]))

	directory := c.t.TempDir()
	c.runCommand("tar", "-xf", c.getChartPath(), "-C", directory)
	crdPath := filepath.Join(directory, "footfall/base/crd/footfall.dev_segments.yaml")
	c.replaceInFile(crdPath, "name: Ready\n", "name: Upgraded\n")
	c.runCommand("helm", "package", filepath.Join(directory, "footfall"),
		"--version", nextVersion, "--app-version", nextVersion, "--destination", directory)
	return replaceTag(currentImage), filepath.Join(directory, "footfall-"+nextVersion+".tgz")
}

// trafficResult records the outcome of every request that startTraffic sends.
type trafficResult struct {
	mu              sync.Mutex
	acknowledgedIDs []string
	errors          []error
}

// recordAttempt records err or, if it is nil, records messageIDs as acknowledged.
func (r *trafficResult) recordAttempt(messageIDs []string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		r.errors = append(r.errors, err)
		return
	}
	r.acknowledgedIDs = append(r.acknowledgedIDs, messageIDs...)
}

// startTraffic sends batches to the ingest Service as client libraries do: on persistent connections, with retries
// until a batch is accepted. The returned function stops the clients once their current batches are accepted.
func (c *clusterFixture) startTraffic() (stop func() *trafficResult) {
	const (
		clientCount     = 4
		requestInterval = 50 * time.Millisecond
	)
	batchURL := c.WorkerURL("ingest") + "/v1/batch"
	result := &trafficResult{}
	ctx, cancel := context.WithCancel(c.t.Context())
	var clients sync.WaitGroup
	for clientIndex := range clientCount {
		client := &http.Client{Transport: &http.Transport{}, Timeout: 10 * time.Second}
		clients.Go(func() {
			for batchIndex := 0; ctx.Err() == nil; batchIndex++ {
				messageIDs, batch := generateBatch(fmt.Sprintf("%d-%d", clientIndex, batchIndex))
				for c.t.Context().Err() == nil {
					err := postBatch(client, batchURL, batch)
					result.recordAttempt(messageIDs, err)
					time.Sleep(requestInterval)
					if err == nil {
						break
					}
				}
			}
		})
	}
	return func() *trafficResult {
		cancel()
		clients.Wait()
		return result
	}
}

// generateBatch returns a request body with 20 events, and their message ids, which start with idPrefix.
func generateBatch(idPrefix string) (messageIDs []string, batch string) {
	var messages []string
	for i := range 20 {
		id := fmt.Sprintf("%s-%d", idPrefix, i)
		messageIDs = append(messageIDs, id)
		messages = append(messages,
			fmt.Sprintf(`{"type":"track","event":"Browsed","messageId":%q,"userId":"u%d"}`, id, i+1))
	}
	return messageIDs, `{"writeKey":"web","batch":[` + strings.Join(messages, ",") + `]}`
}

// postBatch posts batch once, and returns an error unless the response has status 200.
func postBatch(client *http.Client, batchURL, batch string) error {
	response, err := client.Post(batchURL, "application/json", strings.NewReader(batch))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %s: %s", response.Status, body)
	}
	return err
}

// checkLeaderFailover checks that only the leader reconciles, and that leadership resumes before the Lease expires, both
// when the leader's Pod is deleted and when its container is killed. The new leader must then run a build, which finds
// the 13 segment members that the earlier steps stored.
func (c *clusterFixture) checkLeaderFailover() {
	const maxFailoverTime = 20 * time.Second
	system := c.WithNamespace(chartNamespace)
	getLeader := func() string { return system.GetJSONPath("lease/footfall-operator", "{.spec.holderIdentity}") }
	getRenewTime := func() string { return system.GetJSONPath("lease/footfall-operator", "{.spec.renewTime}") }

	firstLeader := getLeader()
	for pod := range strings.FieldsSeq(system.GetJSONPath("pods", "{.items[*].metadata.name}")) {
		isReconciling := strings.Contains(system.Kubectl("logs", pod), "Starting workers")
		assert.Equal(c.t, "whether "+pod+" reconciles while "+firstLeader+" leads", isReconciling, pod == firstLeader)
	}
	deletedAt := time.Now()
	system.Kubectl("delete", "pod", firstLeader, "--wait=false")
	var secondLeader string
	assert.WaitUntilEqual(c.t, "another leader", func() string {
		secondLeader = getLeader()
		if secondLeader == "" || secondLeader == firstLeader {
			return fmt.Sprintf("leader %q", secondLeader)
		}
		return "another leader"
	})
	c.t.Logf("another Pod led %.1f s after the leader was deleted", time.Since(deletedAt).Seconds())
	assert.Less(c.t, "failover time after a deletion", time.Since(deletedAt), maxFailoverTime)

	system.WaitForJSONPath("pod/"+secondLeader, `{.status.conditions[?(@.type=="Ready")].status}`, "True")
	containerID := system.GetJSONPath("pod/"+secondLeader, "{.status.containerStatuses[0].containerID}")
	c.node.RunCtr("tasks", "kill", "--signal=SIGKILL", strings.TrimPrefix(containerID, "containerd://"))
	killedAt := time.Now()
	// Give a renewal that was in flight time to be stored, so that it is not taken for one by the new process.
	time.Sleep(100 * time.Millisecond)
	// These timestamps have a fixed width, so they compare as strings.
	stack.WaitUntilGreater(c.t, getRenewTime(), getRenewTime)
	c.t.Logf("a killed leader led again after %.1f s", time.Since(killedAt).Seconds())
	assert.Equal(c.t, "leader", getLeader(), secondLeader)
	assert.Less(c.t, "failover time after a kill", time.Since(killedAt), maxFailoverTime)
	c.assertMembersAfterBuild("13")
}
