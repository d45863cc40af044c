//go:build slow

package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

const idleCartSpec = `runOn: Device
steps:
  - {name: cart, event: Product Added}
  - {name: order, follows: NotFollowedBy, event: Order Completed, where: properties.sku == cart.properties.sku}
within: 3s
cap: {times: 1, per: 1d}
payload: {sku: cart.properties.sku}
outputs: [{handler: remind}, {event: Cart Idle}]`

// TestDeviceRules_MatchInBrowser checks CEPRules with runOn: Device, which the SDK evaluates in the page. Their output
// events must be stored, and their matches counted in status.
func TestDeviceRules_MatchInBrowser(t *testing.T) {
	t.Parallel()
	manifests := slices.DeleteFunc(readReferenceManifests(t), func(manifest string) bool {
		return !strings.Contains(manifest, "{name: web}") && !strings.Contains(manifest, "{name: left-item-page}")
	})
	p := sandbox.CreateProject(t)
	p.Apply(append(manifests, formatSource("other", "writeKey: other"), formatRule("idle-cart", idleCartSpec))...)
	p.Patch("trackingconfig/web", "origins: null")
	p.WaitUntilReady("trackingconfig/web", "trackingconfig/other", "ceprule/left-item-page", "ceprule/idle-cart")
	runStep(t, "ingest serves the rules", func(t *testing.T) { checkServedRules(t, p.WithTest(t)) })

	t.Log(browser.RunScript(t, "testdata/device/scenarios.js", p.WorkerURL("ingest")))
	p.WaitForSQL("SELECT source, properties FROM events WHERE event = 'Cart Idle'",
		"web\t"+`{"case":"tabs","sku":"kettle"}`)
	for rule, expected := range map[string]string{"ceprule/left-item-page": "3 3", "ceprule/idle-cart": "2 1"} {
		p.WaitForJSONPath(rule, "{.status.matches} {.status.fired}", expected)
		lastMatchAt, err := time.Parse(time.RFC3339, p.GetJSONPath(rule, "{.status.lastMatchAt}"))
		assert.NoError(t, err)
		assert.Less(t, "age of lastMatchAt of "+rule, time.Since(lastMatchAt).Abs(), 10*time.Minute)
	}
}

// checkServedRules checks which rules the SDK configuration of each source (a TrackingConfig) contains, and that a
// suspended rule is withdrawn. BenchmarkConfigLatency reports how long that takes.
func checkServedRules(t *testing.T, p *stack.Project) {
	// expected is the status text, followed by the names of the rules in the response.
	waitForConfig := func(writeKey, etag, expected string) {
		t.Helper()
		assert.WaitUntilEqual(t, expected, func() string {
			status, body := p.SendRequest(http.MethodGet, getSDKConfigURL(p, writeKey), "", "If-None-Match", etag)
			actual := http.StatusText(status)
			for _, rule := range []string{"idle-cart", "left-item-page"} {
				if strings.Contains(body, rule) {
					actual += " " + rule
				}
			}
			return actual
		})
	}
	waitForConfig("other", "", "OK idle-cart")
	waitForConfig("shop-web", "", "OK idle-cart left-item-page")
	etag := fetchETag(t, getSDKConfigURL(p, "shop-web"))
	waitForConfig("shop-web", etag, "Not Modified")

	p.Patch("ceprule/idle-cart", "suspend: true")
	waitForConfig("shop-web", etag, "OK left-item-page")
	p.Patch("ceprule/idle-cart", "suspend: false")
	waitForConfig("shop-web", etag, "OK idle-cart left-item-page")
}
