//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// formatISOTime formats t as JavaScript's toISOString does.
func formatISOTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// formatTimedTrack returns a track message with a message id and a timestamp. idFields and properties are both JSON
// members without braces, such as the result of formatUserID.
func formatTimedTrack(idFields, event, messageID string, timestamp time.Time, properties string) string {
	return formatMessage("track", fmt.Sprintf(`%s,"event":%q,"messageId":%q,"timestamp":%q,"properties":{%s}`,
		idFields, event, messageID, timestamp.Format(time.RFC3339Nano), properties))
}

// addTrustedSource applies a source (a TrackingConfig) named server, whose secret write key is "server", and waits
// until it is Ready.
func addTrustedSource(p *stack.Project) {
	p.SetSecret("keys", "server=server")
	p.Apply(formatSource("server", "writeKeySecretRef: {name: keys, key: server}"))
	p.WaitUntilReady("source/server")
}

// addPublicSource applies a source whose public write key is its name, and waits until ingest accepts that key.
func addPublicSource(t *testing.T, p *stack.Project, name, extraSpec string) {
	t.Helper()
	p.Apply(formatSource(name, "writeKey: "+name+"\n"+extraSpec))
	assert.WaitUntilEqual(t, http.StatusOK, func() int { return postEmptyBatch(p, name) })
}

// postEmptyBatch returns the status with which ingest responds to an empty batch under writeKey.
func postEmptyBatch(p *stack.Project, writeKey string, headers ...string) int {
	status, _ := postToIngest(p, "batch", `{"batch":[],"writeKey":"`+writeKey+`"}`, headers...)
	return status
}

// postToIngest posts body to /v1/<route>, and returns the status and the response body.
func postToIngest(p *stack.Project, route, body string, headers ...string) (int, string) {
	return p.SendRequest(http.MethodPost, p.WorkerURL("ingest")+"/v1/"+route, body, headers...)
}

// getSDKConfigURL returns the URL from which the browser SDK fetches the configuration of writeKey.
func getSDKConfigURL(p *stack.Project, writeKey string) string {
	return p.WorkerURL("ingest") + "/v1/projects/" + writeKey + "/config"
}

func fetchETag(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Head(url)
	assert.NoError(t, err)
	assert.NoError(t, response.Body.Close())
	return response.Header.Get("ETag")
}

// getProbeStatus returns the status of the health check at path, on the first Pod of role.
func getProbeStatus(p *stack.Project, role, path string) int {
	status, _ := getFromMetricsPort(p, role, path)
	return status
}

// allowGuestToken lets the Kubernetes user guest create tokens for serviceAccount.
func allowGuestToken(p *stack.Project, serviceAccount string) {
	name := "guest-as-" + serviceAccount
	p.Kubectl("create", "role", name,
		"--verb=create", "--resource=serviceaccounts/token", "--resource-name="+serviceAccount)
	p.Kubectl("create", "rolebinding", name, "--role="+name, "--user=guest")
}

// listMembers returns the ids of a segment's members, sorted and separated by spaces.
func listMembers(p *stack.Project, segmentName string) string {
	return strings.Join(slices.Sorted(strings.FieldsSeq(p.Footfall("members", segmentName))), " ")
}

// scaleWorker sets the replicas of role in the Project's spec, and waits until it has that many Pods.
func scaleWorker(p *stack.Project, role string, replicas int) {
	p.Patch("project/shop", fmt.Sprintf("%s: {replicas: %d}", role, replicas))
	p.WaitForPodCount(role, replicas)
}
