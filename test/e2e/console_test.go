//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

// markupEventName is an event name that would run a script if the console rendered it as HTML.
const markupEventName = "<img src=x onerror=alert(1)>"

// consoleResult is the output of testdata/console/scenario.js.
type consoleResult struct {
	// Funnel and Segment are the manifests that "Copy as YAML" produced.
	Funnel, Segment string
	// Steps and Members are the counts that the page showed for them.
	Steps, Members string
	// ViewerKey is the credential that the viewer's page stored.
	ViewerKey string
}

// TestConsole_AnalystAndViewer uses the web console in Chromium with two roles. The manifests that it exports must give
// the counts that it showed, and a viewer must not be able to read data about individual people.
func TestConsole_AnalystAndViewer(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	other := sandbox.CreateNamespace(t)
	sendFunnelEvents(p)
	p.Apply(
		stack.FormatManifest("Destination", "crm", "webhook: {url: 'https://crm.example/s3cret'}\ndryRun: true"),
		formatRule("on-device",
			"runOn: Device\nsteps: [{name: a, event: Paid}]\nwithin: 1h\noutputs: [{handler: thank}]"))
	allowGuestToken(p, "footfall-viewer")
	p.Kubectl("create", "role", "port-forward", "--verb=list,create", "--resource=pods,pods/portforward")
	p.Kubectl("create", "rolebinding", "port-forward", "--role=port-forward", "--user=guest")
	other.Kubectl("create", "serviceaccount", "footfall-viewer")
	p.WaitForSQL("SELECT (SELECT count() FROM events), (SELECT count() FROM refusals)", "71\t1")

	viewerLink := p.StartFootfall("console", "--no-open", "--as", "guest")
	scriptInput, err := json.Marshal(map[string]string{
		"analyst":      p.StartFootfall("console", "--no-open"),
		"viewer":       viewerLink,
		"direct":       p.WorkerURL("api"),
		"token":        p.CreateToken("footfall-viewer"),
		"foreignToken": other.CreateToken("footfall-viewer"),
	})
	assert.NoError(t, err)
	result := decodeJSON[consoleResult](t, browser.RunScript(t, "testdata/console/scenario.js", string(scriptInput)))

	p.Apply(result.Funnel, result.Segment)
	p.WaitUntilReady("insight/checkout", "segment/no")
	assert.Equal(t, "funnel in the page", result.Steps, "34 22 13")
	assert.Equal(t, "funnel in status", p.GetJSONPath("insight/checkout", "{.status.steps[*].people}"), result.Steps)
	assert.Equal(t, "members in the page", result.Members, "9")
	assert.Equal(t, "members in status", getMemberCount(p, "no"), result.Members)

	_, err = other.TryFootfall("console", "--no-open", "--as", "guest")
	assert.Contains(t, err, "needs the right to create a token")
	_, err = p.TryFootfall("console", "--no-open", "--as", "guest", "--role", "analyst")
	assert.Contains(t, err, "needs the right to create a token for ServiceAccount footfall-analyst")
	t.Run("routes hide rare values from a viewer", func(t *testing.T) { checkViewerRedaction(t, p.WithTest(t)) })

	viewerOrigin, _, _ := strings.Cut(viewerLink, "/#")
	getAsViewer := func(path string) int {
		status, _ := p.SendRequest(http.MethodGet, viewerOrigin+path, "", "Authorization", "Bearer "+result.ViewerKey)
		return status
	}
	assert.Equal(t, "status of a profile for the viewer", getAsViewer("/v1/profiles/user:1"), http.StatusForbidden)
	// `footfall console` reconnects to the replacement of a deleted Pod.
	p.Kubectl("delete", "pods", "-l", stack.FormatRoleSelector("api"))
	assert.WaitUntilEqual(t, http.StatusOK, func() int { return getAsViewer("/v1/caller") })
}

// sendFunnelEvents sends the events of a three-step funnel, whose steps 34, 22 and 13 people reach. User 1 also has an
// event, a property and a trait that nobody else has. One message has no id, and is refused.
func sendFunnelEvents(p *stack.Project) {
	messages := []string{`{"type":"track","event":"Nobody's"}`, formatIdentify("1", `{"card":9007199254740993}`)}
	for i := range 34 {
		userID := fmt.Sprint(i + 1)
		messages = append(messages, formatTrack(userID, "Viewed", `{"aisle":"top"}`))
		if i < 22 {
			messages = append(messages, formatTrack(userID, markupEventName, "{}"))
		}
		if i < 13 {
			messages = append(messages, formatTrack(userID, "Paid", "{}"))
		}
	}
	p.SendBatch("web", append(messages, formatTrack("1", "Rare", `{"scarcity":1}`))...)
}

// checkViewerRedaction calls the console's routes as an analyst and as a viewer. The viewer must get rounded counts, no
// name that few people have, and no refusals (the records of messages that ingest rejected).
func checkViewerRedaction(t *testing.T, p *stack.Project) {
	analyst := p.NewAPIClient("footfall-analyst")
	viewer := analyst.WithToken(p.CreateToken("footfall-viewer"))
	for path, c := range map[string]struct{ common, analystOnly []string }{
		"/v1/caller": {
			common:      []string{"get projects/counts", p.Namespace},
			analystOnly: []string{"get projects/people", "footfall-analyst"},
		},
		"/v1/activity?last=7d": {common: []string{"Viewed"}, analystOnly: []string{"Rare", `"people":34,"events":70`}},
		"/v1/names": {
			common:      []string{"Viewed", "aisle"},
			analystOnly: []string{"Rare", "scarcity", "card"},
		},
		"/v1/names?event=Rare":  {analystOnly: []string{`"properties":["scarcity"]`}},
		"/v1/refusals?last=24h": {analystOnly: []string{`{"source":"web","reason":"no_id","events":1}`}},
		"/v1/rules":             {common: []string{`"name":"on-device"`, `"matches":0`}},
		"/v1/destinations":      {common: []string{`"kind":"webhook","mode":"dry_run"`}},
	} {
		assert.Contains(t, analyst.MustCall(http.MethodGet, path, ""), slices.Concat(c.common, c.analystOnly)...)
		viewerBody := viewer.MustCall(http.MethodGet, path, "")
		assert.Contains(t, viewerBody, c.common...)
		assertNotContains(t, viewerBody, append(c.analystOnly, "s3cret")...)
	}
	activity := decodeJSON[wire.Activity](t, viewer.MustCall(http.MethodGet, "/v1/activity?last=1h", ""))
	assert.Equal(t, "rounded total for a viewer", activity.Total, wire.Traffic{People: 30, Events: 70})
	assert.Equal(t, "five-minute windows in an hour", len(activity.Points), 12)
}
