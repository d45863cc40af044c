//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

// An EventDefinition from the picker (the overlay that selects an element) works, and edits apply to past clicks.
func TestEventDefinitions_PickAndEdit(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	t.Run("from the picker", func(t *testing.T) { checkPickedDefinitions(t, p.WithTest(t)) })
	t.Run("edits are retroactive", func(t *testing.T) { checkDefinitionEdits(t, p.WithTest(t)) })
}

// startPickerSite serves a page and returns the site's URL. The page has the strictest Content-Security-Policy that is
// documented to work with the picker, the tool that turns an element that a user selects into an EventDefinition.
func startPickerSite(t *testing.T, ingestURL string) string {
	page := strings.Replace(readFile(t, "testdata/picker/page.html"), "INGEST", ingestURL, 1)
	policy := fmt.Sprintf("default-src 'none'; require-trusted-types-for 'script'; script-src 'self' %[1]s; "+
		"connect-src http://127.0.0.1:* %[1]s", ingestURL)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/page.js" {
			http.ServeFile(w, r, "testdata/picker/page.js")
			return
		}
		w.Header().Set("Content-Security-Policy", policy)
		fmt.Fprint(w, page)
	}))
	t.Cleanup(site.Close)
	return site.URL
}

// checkPickedDefinitions picks elements in Chromium, and applies the EventDefinitions that the picker produced. They
// must match the clicks that were stored before.
func checkPickedDefinitions(t *testing.T, p *stack.Project) {
	t.Cleanup(func() { p.Kubectl("delete", "eventdefinitions,tags,segments", "--all") })
	p.Patch("source/web", "autocapture: {pageViews: true, clicks: true}")
	stack.WaitUntilContains(t, `"clicks":true`, func() string {
		_, body := p.SendRequest(http.MethodGet, getSDKConfigURL(p, "web"), "")
		return body
	})
	pageURL := startPickerSite(t, p.WorkerURL("ingest")) + "/item/1"
	expiredLink := p.Footfall("pick", pageURL, "--no-open", "--for", "1ms")
	port := regexp.MustCompile(`=(\d+)\.`).FindStringSubmatch(expiredLink)[1]
	link := p.StartFootfall("pick", pageURL, "--no-open", "--port", port)
	manifests := browser.RunScript(t, "testdata/picker/scenario.js", link, expiredLink)

	p.Footfall("validate", p.WriteTempFile("picked.yaml", manifests))
	p.Apply(manifests,
		formatTag("adds", "aggregate: {event: Add To Cart Clicked, function: Count}"),
		formatSegment("savers", "did('Save Clicked')"))
	p.WaitUntilReady("eventdefinition/odd-one")
	p.WaitForJSONPath("tag/adds", "{.status.dependsOn}", `["eventdefinition/add-to-cart-clicked"]`)
	p.WaitUntilReady("tag/adds", "segment/savers")
	// The visitor's anonymous id is random, so only the value is compared.
	values := getTagValues(p, "adds")
	assert.Equal(t, "last value in "+values, values[strings.LastIndex(values, "=")+1:], "4")
	assert.Equal(t, "member count of savers", getMemberCount(p, "savers"), "1")
	p.WaitForJSONPath("eventdefinition/add-to-cart-clicked", "{.status.matches}", "4")
}

// checkDefinitionEdits checks that creating, editing, suspending and deleting an EventDefinition changes a tag's values
// for clicks that are already stored. It also checks that previews and `footfall tail` know the defined event, and that
// a viewer cannot call /v1/clicks.
func checkDefinitionEdits(t *testing.T, p *stack.Project) {
	const event = "Add To Cart Clicked"
	formatClick := func(userID, path string) string {
		return formatTrack(userID, "Element Clicked",
			`{"domain":"shop.example","path":"`+path+`","xpath":"/html/body/main/div/button","value":"Add to cart"}`)
	}
	p.SendBatch("web",
		formatClick("1", "/item/1"),
		formatClick("1", "/item/2"),
		formatClick("2", "/sale"),
		formatTrack("3", event, "{}"),
		formatTrack("4", "Element Clicked", `{"appPage":"Item","elemPath":"/Window/Button[2]"}`))
	p.Apply(formatTag("carts", "aggregate: {event: "+event+", function: Count}"))
	waitForTag := func(expectedValues, expectedDependsOn string) {
		t.Helper()
		assert.WaitUntilEqual(t, expectedValues+" "+expectedDependsOn, func() string {
			return getTagValues(p, "carts") + " " + p.GetJSONPath("tag/carts", "{.status.dependsOn}")
		})
	}
	waitForTag("user:3=1", "")

	p.Apply(append(findReferenceManifests(t, "add-to-cart-button"),
		stack.FormatManifest("EventDefinition", "in-app", "event: "+event+"\napp: {appPage: Item, elemPath: //Button}"),
		stack.FormatManifest("EventDefinition", "broken", "event: Broken\nweb: {xpath: button}"))...)
	waitForTag("user:1=2 user:3=1 user:4=1", `["eventdefinition/add-to-cart-button","eventdefinition/in-app"]`)
	assert.Contains(t, p.WaitForCondition("eventdefinition/broken", "Stalled", "True/InvalidSpec"), "spec.web.xpath")
	p.WaitForJSONPath("eventdefinition/add-to-cart-button", "{.status.matches}", "2")
	assert.Contains(t, p.Kubectl("get", "footfall"), "eventdefinition.footfall.dev/in-app", event)
	match := fmt.Sprintf("count('%[1]s', '1d') >= 2 && did('Element Clicked', event in ['%[1]s'])", event)
	assert.Contains(t, p.Footfall("preview", match), "1 of ")
	assert.Contains(t, p.StartFootfall("tail", "--event", event), "Element Clicked", "user:1")

	const clicksRequest = `{"web":{"domain":"shop.example"}}`
	analyst := p.NewAPIClient("footfall-analyst")
	assert.Contains(t, analyst.MustCall(http.MethodPost, "/v1/clicks", clicksRequest), `"clicks":3,"senders":2`)
	status, _ := analyst.WithToken(p.CreateToken("footfall-viewer")).Call(http.MethodPost, "/v1/clicks", clicksRequest)
	assert.Equal(t, "status for a viewer", status, http.StatusForbidden)

	p.Patch("eventdefinition/add-to-cart-button", "web: {path: /sale}")
	p.Patch("eventdefinition/in-app", "suspend: true")
	waitForTag("user:2=1 user:3=1", `["eventdefinition/add-to-cart-button"]`)
	p.Kubectl("delete", "eventdefinition/add-to-cart-button")
	waitForTag("user:3=1", "")
}
