//go:build integration

package e2e

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// TestJourney_IngestToSegment follows an event from curl to SQL, and on to a tag and a segment. A journey is an
// end-to-end test of one main use case, which `make test` runs.
func TestJourney_IngestToSegment(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatTag("spend", spendSpec), formatSegment("payers", "tag('spend') >= 0.8"))
	p.WaitUntilReady("segment/payers")
	assert.Equal(t, "members before any event", getMemberCount(p, "payers"), "0")

	// The batch is sent twice, and must be stored once.
	const batch = `{"batch":[{"type":"track","messageId":"m1","userId":"zoë","event":"Paid",` +
		`"properties":{"total":0.7}}]}`
	for range 2 {
		url := p.WorkerURL("ingest") + "/v1/batch"
		_, err := p.TryCommand("", "curl", "-sS", "--fail-with-body", "-u", "web:", "-d", batch, url)
		assert.NoError(t, err)
	}
	p.WaitForSQL("SELECT source, user_id, properties FROM events", "web\tzoë\t{\"total\":0.7}")

	// Arithmetic is decimal, so 0.7 + 0.1 reaches 0.8.
	p.SendBatch("web", formatTrack("zoë", "Paid", `{"total":0.1}`))
	assert.Contains(t, p.Footfall("build", "segment/payers"), "segment/payers  built  1 person")
	assert.Equal(t, "members", p.Footfall("members", "payers"), "zoë")
	assert.Equal(t, "event count", p.RunSQL("SELECT count() FROM events"), "2")

	// A suspended tag keeps its last build.
	p.Patch("tag/spend", "suspend: true")
	p.SendBatch("web", formatTrack("yan", "Paid", `{"total":5}`))
	assert.Contains(t, p.Footfall("build"), "segment/payers  built  1 person", "suspended")
	p.Patch("tag/spend", "suspend: false")
	assert.Contains(t, p.Footfall("build"), "segment/payers  built  2 people")

	// A full rebuild gives the same values as the incremental builds.
	incrementalValues := getTagValues(p, "spend")
	assert.Equal(t, "values of spend", incrementalValues, "user:yan=5 user:zoë=0.8")
	assert.Contains(t, p.Footfall("build", "--full"), "segment/payers  built  2 people")
	assert.Equal(t, "values of spend after a full rebuild", getTagValues(p, "spend"), incrementalValues)

	for pod := range strings.FieldsSeq(p.GetJSONPath("pods", "{.items[*].metadata.name}")) {
		assert.Contains(t, p.Kubectl("logs", pod), "starting")
	}
	assert.Contains(t, p.Kubectl("logs", "-n", "footfall-system", "deployment/footfall-operator"), "Starting")
	assert.Contains(t, p.Kubectl("get", "footfall"), "project.footfall.dev/shop", "trackingconfig.footfall.dev/web",
		"tagdefinition.footfall.dev/spend", "segment.footfall.dev/payers", "MEMBERS", "PEOPLE")
}
