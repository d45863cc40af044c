//go:build slow

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/browser"
)

const capturePageViews = "autocapture: {pageViews: true}"

// captureCases has one source (a TrackingConfig) for each scenario of testdata/capture/scenarios.js. expectedRows is
// the selected columns of the events that the source must have stored, separated by "|".
var captureCases = []struct{ source, spec, columns, expectedRows string }{
	{
		source: "routes",
		spec:   capturePageViews + "\npages: [{name: second, path: /b}]",
		columns: `event, page, JSONExtractString(context, 'campaign', 'source'),
			queryString(JSONExtractString(context, 'page', 'referrer'))`,
		expectedRows: `
			Page Viewed|/a|mail|q=
			Page Viewed|second||`,
	},
	{
		source: "leaves",
		spec:   "collect: [{actions: [Leave]}]",
		columns: `event, page, JSONExtractFloat(properties, 'seconds') BETWEEN 0 AND 600,
			JSONHas(properties, 'seconds')`,
		expectedRows: `
			Page Left|/a|1|1
			Page Left|/a#/b|1|1`,
	},
	{
		source: "clicks",
		spec:   "autocapture: {clicks: true}\nallowedQuery: [size]",
		columns: `JSONExtractString(properties, 'xpath'), JSONExtractString(properties, 'value'),
			JSONExtractRaw(properties, 'index'), pathFull(JSONExtractString(properties, 'link'))`,
		expectedRows: `
			/html/body/main/ul/li/button|Tea pot|2|
			/html/body/main/a|Item||/item/1?token=&size=9#access_token=
			/html/body/main/section/a|||
			/html/body/main/article|Hello||
			/html/body/main/form|Details||
			/html/body/main/form/input|||
			/html/body/main/form/textarea|||
			/html/body/main/form/select|||
			/html/body/main/form/div/p|||
			/html/body/main/label/input|||
			/html/body/main/form/input|Save|2|
			/html/body/main/shop-card/#shadow-root/button|Buy||
			/html/body/main/shop-account/#shadow-root/button|||`,
	},
	{
		source:       "consent",
		spec:         "autocapture: {pageViews: true, clicks: true}\nconsent: Required",
		columns:      "event",
		expectedRows: "Page Viewed\nGranted\nPage Viewed\nRemembered",
	},
	{
		source:       "sampling",
		spec:         "sampling: {percent: 25}",
		columns:      "left(anonymous_id, 1), event",
		expectedRows: "1|One\n1|Two\n3|One\n3|Two",
	},
	{
		source:       "blocked",
		spec:         capturePageViews,
		columns:      "event, uniqExact(anonymous_id, session_id) OVER ()",
		expectedRows: "Page Viewed|1\nPaid|1",
	},
	{
		source:       "full",
		spec:         capturePageViews,
		columns:      "event, uniqExact(anonymous_id, session_id) OVER ()",
		expectedRows: "Page Viewed|1\nPaid|1",
	},
	{
		source:       "outage",
		spec:         capturePageViews,
		columns:      "event, page",
		expectedRows: "Page Viewed|/\nWhile Down|/\nPage Viewed|/\nLoaded While Down|/\nPage Viewed|/b",
	},
	{
		source:       "tabs",
		columns:      "event, count() OVER (PARTITION BY session_id), uniqExact(anonymous_id) OVER ()",
		expectedRows: "Before|2|1\nAfter 40 Active Minutes|2|1\nAfter 31 Idle Minutes|1|1",
	},
	{source: "beacons", columns: "DISTINCT count() OVER (), uniqExact(properties) OVER ()", expectedRows: "30|30"},
}

// TestSDK_CaptureInBrowser runs the browser SDK in Chromium, and checks the stored events for each of the captureCases.
func TestSDK_CaptureInBrowser(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	var sources []string
	for _, c := range captureCases {
		sources = append(sources, formatSource(c.source, "writeKey: "+c.source+"\n"+c.spec))
	}
	p.Apply(sources...)
	for _, c := range captureCases {
		assert.WaitUntilEqual(t, http.StatusOK, func() int {
			status, _ := p.SendRequest(http.MethodGet, getSDKConfigURL(p, c.source), "")
			return status
		})
	}
	proxy := startIngestProxy(t, p.WorkerURL("ingest"))
	browser.RunScript(t, "testdata/capture/scenarios.js", startCaptureSite(t, proxy))
	assert.Greater(t, "config requests answered with 304", proxy.notModifiedCount.Load(), 0)

	for _, c := range captureCases {
		t.Run(c.source, func(t *testing.T) {
			query := fmt.Sprintf(`SELECT %s FROM events WHERE source = '%s'
				ORDER BY timestamp, anonymous_id, kafka_offset
				FORMAT CustomSeparated
				SETTINGS format_custom_field_delimiter = '|', format_custom_escaping_rule = 'Raw'`, c.columns, c.source)
			p.WithTest(t).WaitForSQL(query, strings.ReplaceAll(strings.TrimSpace(c.expectedRows), "\t", ""))
		})
	}
	assert.Equal(t, "domain, path and query of the clicks", p.RunSQL(`
		SELECT DISTINCT JSONExtractString(properties, 'domain'), JSONExtractString(properties, 'path'),
			JSONExtractString(properties, 'query')
		FROM events WHERE source = 'clicks'`), "127.0.0.1\t/shop\tkey=&q=&utm_source=mail")
}

// ingestProxy is a reverse proxy in front of ingest. It fails the test if a request contains the word SECRET.
type ingestProxy struct {
	url string
	// isDown makes the proxy abort every request.
	isDown atomic.Bool
	// notModifiedCount counts the 304 responses to requests for the SDK's configuration.
	notModifiedCount atomic.Int64
	// writeKeysByMessageID has an entry for each forwarded message.
	writeKeysByMessageID sync.Map
}

func startIngestProxy(t *testing.T, ingestURL string) *ingestProxy {
	target, err := url.Parse(ingestURL)
	assert.NoError(t, err)
	proxy := &ingestProxy{}
	forwarder := httputil.NewSingleHostReverseProxy(target)
	forwarder.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusNotModified && strings.HasSuffix(response.Request.URL.Path, "/config") {
			proxy.notModifiedCount.Add(1)
		}
		return nil
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || proxy.isDown.Load() {
			panic(http.ErrAbortHandler)
		}
		assertNotContains(t, fmt.Sprint(r.URL, r.Header, string(body)), "SECRET")
		r.Body = io.NopCloser(bytes.NewReader(body))
		// The request of a closing page must reach ingest even if the browser does not wait for the response.
		forwarder.ServeHTTP(w, r.WithContext(t.Context()))
		proxy.recordBatch(body)
	}))
	t.Cleanup(server.Close)
	proxy.url = server.URL
	return proxy
}

// recordBatch records the message ids in a request body. It ignores a body that is not a batch.
func (p *ingestProxy) recordBatch(body []byte) {
	var request struct {
		WriteKey string
		Batch    []struct{ MessageID string }
	}
	if err := json.Unmarshal(body, &request); err != nil {
		return
	}
	for _, message := range request.Batch {
		p.writeKeysByMessageID.Store(message.MessageID, request.WriteKey)
	}
}

// countMessages returns the number of distinct messages forwarded under writeKey.
func (p *ingestProxy) countMessages(writeKey string) (count int) {
	for _, key := range p.writeKeysByMessageID.Range {
		if key == writeKey {
			count++
		}
	}
	return count
}

// startCaptureSite serves shop.html with a Content-Security-Policy that allows only the proxy, and returns its URL. The
// routes under /test/ let the browser script control the proxy.
func startCaptureSite(t *testing.T, proxy *ingestProxy) string {
	page := template.Must(template.ParseFiles("testdata/capture/shop.html"))
	policy := fmt.Sprintf("default-src 'none'; img-src 'self'; script-src %[1]s; connect-src %[1]s; "+
		"require-trusted-types-for 'script'", proxy.url)
	mux := http.NewServeMux()
	mux.HandleFunc("/test/down", func(http.ResponseWriter, *http.Request) { proxy.isDown.Store(true) })
	mux.HandleFunc("/test/up", func(http.ResponseWriter, *http.Request) { proxy.isDown.Store(false) })
	mux.HandleFunc("/test/received", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, proxy.countMessages(r.FormValue("key")))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		_ = page.Execute(w, map[string]string{"Ingest": proxy.url, "Key": r.FormValue("key")})
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}
