//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
	"footfall.dev/footfall/test/stack"
)

// indexedSourceSpec is the spec of a source (a TrackingConfig) that defines indexes: counters that the SDK computes in
// the page, and sends in one Page Report.
const indexedSourceSpec = `writeKey: shop-web
pages:
  - {name: item_detail, path: /item/*}
  - {name: basket, path: /basket}
  - {name: lottery, path: /promo/lottery, countVisit: true}
collect:
  - {actions: [Request, Storage], pages: [basket]}
  - {actions: [Leave, Request], pages: [lottery], send: false}
indexes:
  - {name: ipv, action: Navigate, where: "navigation.to.startsWith('/item/')", value: Count}
  - name: gold_copper
    page: lottery
    action: Request
    where: "request.path == '/api/lottery/draw' && response.data.status == 5"
    value: Once
  - {name: draws, page: lottery, action: Request}
  - {name: prizes, page: lottery, action: Request, value: Sum, of: response.data.prize}
  - name: stakes
    page: lottery
    action: Request
    where: "request.method == 'POST'"
    value: Sum
    of: request.data.stake
  - {name: spins, page: lottery, action: Click, where: "click.value == 'Spin'"}
  - {name: writes, page: lottery, action: Storage}
  - {name: saved, page: lottery, action: Storage, where: "storage.key == 'basket'", value: Sum, of: storage.value.items}
  - {name: shares, page: lottery, action: Track, where: "event == 'Shared' && properties.to == 'friend'"}`

// pageReportsSQL returns a row for each Page Report: its scenario's name, its page, and its nonzero indexes.
const pageReportsSQL = `
	SELECT JSONExtractString(properties, 'case') AS name, page,
		arrayStringConcat(arraySort(arrayMap(p -> p.1 || '=' || p.2,
			arrayFilter(p -> p.1 != 'case' AND p.2 != '0', JSONExtractKeysAndValuesRaw(properties)))), ' ') AS indexes
	FROM events WHERE event = 'Page Report' ORDER BY name, indexes`

// expectedPageReports is the result of pageReportsSQL after testdata/indexes/scenarios.js.
const expectedPageReports = `cached	lottery	ipv=1
cached	lottery	ipv=3 visit=1
eager	lottery	draws=1 gold_copper=1 prizes=0.1 visit=1
failures	lottery	draws=7 visit=1
full	lottery	visit=1
hidden14	lottery	ipv=3 visit=1
hidden16	lottery	draws=1 gold_copper=1 ipv=2 prizes=0.1 visit=1
hidden16	lottery	draws=1 ipv=1 prizes=0.1
hooks	lottery	draws=4 gold_copper=1 ipv=4 prizes=0.7 saved=2 shares=1 stakes="9007199254740993" visit=1 writes=1
killed	lottery	ipv=2 visit=1
light	lottery	spins=100 visit=1
lost	lottery	draws=1 prizes=0.1 visit=1
won	lottery	draws=1 gold_copper=1 ipv=10 prizes=0.1 visit=1`

func TestIndexes_CountInBrowser(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, "ingest: {replicas: 2}")
	p.Apply(formatSource("site", indexedSourceSpec), formatSource("full", `writeKey: full
autocapture: {clicks: true}
pages: [{name: lottery, path: /promo/lottery, countVisit: true}]`))
	p.WaitForJSONPath("trackingconfig/site", "{.status.servedBy}", "2/2")
	p.WaitUntilReady("trackingconfig/site", "trackingconfig/full")
	t.Run("config access", func(t *testing.T) { checkSDKConfigAccess(t, p.WithTest(t)) })
	t.Run("config edits", func(t *testing.T) { checkSDKConfigEdits(t, p.WithTest(t)) })

	t.Log(browser.RunScript(t, "testdata/indexes/scenarios.js", p.WorkerURL("ingest")))
	p.WaitForSQL(pageReportsSQL, expectedPageReports)
	p.WaitForSQL(`SELECT event, page, replaceRegexpOne(properties, 'http://[^/]*', '') FROM events
		WHERE source = 'site' AND event NOT IN ('Page Report', 'Shared') ORDER BY event`,
		`Request Made	basket	{"case":"collected","method":"POST","url":"/api/stock?token=","status":200}`+"\n"+
			`Storage Changed	basket	{"case":"collected","area":"local","operation":"set","key":"note"}`)

	p.Apply(formatTag("item-views", `aggregate:
  event: Page Report
  where: "page == 'lottery' && properties.gold_copper == 1"
  function: Sum
  of: properties.ipv`))
	p.WaitUntilReady("tagdefinition/item-views")
	assert.Equal(t, "winners and their item views",
		p.RunSQL("SELECT count(), sum(amount) FROM person_tags WHERE tag = 'item-views'"), "4\t16")
}

// checkSDKConfigAccess checks that ingest serves a configuration only for a public key, and only to its origins.
func checkSDKConfigAccess(t *testing.T, p *stack.Project) {
	addTrustedSource(p)
	p.Apply(formatSource("strict", `{writeKey: strict, origins: ["https://shop.example"]}`))
	p.WaitUntilReady("trackingconfig/strict")
	for _, c := range []struct {
		writeKey, origin string
		expected         int
	}{
		{"strict", "https://shop.example", http.StatusOK},
		{"strict", "https://other.example", http.StatusForbidden},
		{"server", "", http.StatusForbidden},
		{"unknown", "", http.StatusUnauthorized},
	} {
		status, _ := p.SendRequest(http.MethodGet, getSDKConfigURL(p, c.writeKey), "", "Origin", c.origin)
		assert.Equal(t, fmt.Sprintf("status for key %q from origin %q", c.writeKey, c.origin), status, c.expected)
	}
}

// checkSDKConfigEdits checks that a valid edit is served without a restart, and that an invalid one changes nothing.
// BenchmarkConfigLatency reports how long an edit takes.
func checkSDKConfigEdits(t *testing.T, p *stack.Project) {
	url := getSDKConfigURL(p, "web")
	etag := fetchETag(t, url)
	fetchConfig := func() string {
		status, body := p.SendRequest(http.MethodGet, url, "", "If-None-Match", etag)
		return strings.TrimSpace(fmt.Sprintf("%d %s", status, body))
	}
	const podIdentity = "{.items[*].metadata.uid} {.items[*].status.containerStatuses[*].restartCount}"
	podsBefore := p.GetPodsJSONPath("ingest", podIdentity)
	assert.Equal(t, "unchanged config", fetchConfig(), "304")

	const editedConfig = `200 {"revision":2,"autocapture":{"clicks":true}}`
	p.Patch("trackingconfig/web", "autocapture: {clicks: true}")
	assert.WaitUntilEqual(t, editedConfig, fetchConfig)
	assert.WaitUntilEqual(t, "revision 2 is served by 2 of 2 pods", func() string {
		return p.WaitForCondition("trackingconfig/web", "Ready", "True/Ready")
	})

	p.Patch("trackingconfig/web", `indexes: [{name: ipv, action: Navigate, where: "navigation.too == '/'"}]`)
	assert.Contains(t, p.WaitForCondition("trackingconfig/web", "Stalled", "True/InvalidSpec"),
		"spec.indexes[0].where: column 1", `did you mean "navigation.to"?`)
	assert.Equal(t, "revision and servedBy after an invalid edit",
		p.GetJSONPath("trackingconfig/web", "{.status.revision} {.status.servedBy}"), "2 2/2")
	assert.Equal(t, "config after an invalid edit", fetchConfig(), editedConfig)
	assert.Equal(t, "Pod UIDs and restart counts", p.GetPodsJSONPath("ingest", podIdentity), podsBefore)
}
