//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
)

func TestIngest_EnrichesEvents(t *testing.T) {
	t.Parallel()
	databasePath := shared.RequirePath(t, "data/GeoLite2-City-Test.mmdb")
	var allowDownload atomic.Bool
	vendor := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if password != "licence" || !allowDownload.Load() {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		http.ServeFile(w, r, databasePath)
	}))
	defer vendor.Close()
	p := sandbox.CreateNamespace(t)
	p.SetSecret("geoip", "key=licence\n")
	p.Apply(p.FormatProjectManifest(fmt.Sprintf(`ingest:
  trustedProxies: [127.0.0.0/8]
  places: {url: %q, passwordSecretRef: {name: geoip, key: key}}`, vendor.URL)), formatSource("web", "writeKey: web"))
	p.WaitUntilReady("project/shop", "source/web")

	sendPageView := func(userID, forwardedFor, userAgent, context string) {
		batch := fmt.Sprintf(`{"writeKey":"web","batch":[{"type":"page","userId":%q,"context":%s}]}`, userID, context)
		status, body := postToIngest(p, "batch", batch, "X-Forwarded-For", forwardedFor, "User-Agent", userAgent)
		assert.Equal(t, "status of response "+body, status, http.StatusOK)
	}
	getLogs := func() string { return p.Kubectl("logs", "deployment/footfall-ingest") }
	// Ingest accepts events, without a location, while the GeoIP database is unavailable.
	sendPageView("u0", "81.2.69.142", "curl/8.5.0", "{}")
	assert.Contains(t, getLogs(), "cannot download the GeoIP database", "403 Forbidden")
	allowDownload.Store(true)
	stack.WaitUntilContains(t, "downloaded the GeoIP database", getLogs)

	const iPhone = "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
		"Version/17.5 Mobile/15E148 Safari/604.1"
	sendPageView("u1", "89.160.20.112, 81.2.69.142", iPhone,
		`{"page":{"url":"https://shop.example/item/7?utm_source=mail","referrer":"https://mail.example/x"}}`)
	sendPageView("u2", "89.160.20.112", iPhone, `{"os":{"name":"Own"}}`)
	sendPageView("u3", "2001:218::1", "Mozilla/5.0 (compatible; Googlebot/2.1)", "{}")
	sendPageView("u4", "8.8.8.8", "okhttp/4.12.0", "{}")
	p.WaitForSQL(`
		SELECT concatWithSeparator('|', user_id, toString(bot), JSONExtractString(context, 'location', 'city'),
			JSONExtractString(context, 'location', 'countryCode'), JSONExtractString(context, 'os', 'name'), page,
			JSONExtractString(context, 'campaign', 'source'), JSONExtractString(context, 'page', 'referrerHost'))
		FROM events ORDER BY user_id`, `u0|false||||||
u1|false|London|GB|iOS|/item/7|mail|mail.example
u2|false|Linköping|SE|Own|||
u3|true||JP||||
u4|false||||||`)
	assert.Equal(t, "events with an IP address", p.RunSQL("SELECT countIf(context LIKE '%81.2.69%') FROM events"), "0")
}
