//go:build slow

package e2e

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// This file has the subtests of TestIngest_Requests that cover routes and the settings of a source (a TrackingConfig).

// checkRoutes posts to every route twice: gzipped with basic authentication, and plain with the key in the body.
func (f ingestFixture) checkRoutes() {
	authorization := "Basic " + base64.StdEncoding.EncodeToString([]byte(f.writeKey+":"))
	var expectedRows []string
	postTwice := func(route, expectedType, request string) {
		status, body := postToIngest(f.Project, route, compressGzip(f.t, request),
			"Authorization", authorization, "Content-Type", "application/x-www-form-urlencoded")
		assert.Equal(f.t, "status of "+route+": "+body, status, http.StatusOK)
		requestWithKey := strings.TrimSuffix(request, "}") + `,"writeKey":"` + f.writeKey + `"}`
		status, body = postToIngest(f.Project, route, requestWithKey, "Content-Type", "text/plain")
		assert.Equal(f.t, "status of "+route+": "+body, status, http.StatusOK)
		expectedRows = append(expectedRows, expectedType+"\tuser:42", expectedType+"\tuser:42")
	}
	for _, messageType := range []string{"track", "identify", "page", "screen", "group", "alias"} {
		postTwice(messageType, messageType, `{"userId":42,"anonymousId":null,"event":"A"}`)
		postTwice(messageType[:1], messageType, `{"userId":"42","event":"A"}`)
	}
	for _, route := range []string{"batch", "b", "import"} {
		postTwice(route, "track", `{"messageId":"the envelope's","batch":[`+formatTrack("42", "A", "{}")+`]}`)
	}
	f.waitForRows("type, sender", "events", expectedRows...)
	assert.Equal(f.t, "accepted counter",
		f.getMetric(`footfall_ingest_accepted_total{source="routes"}`), float64(len(expectedRows)))
}

// checkOrigins checks that a source accepts requests only from the origins that it lists, and that an unknown write key
// cannot read the SDK's settings.
func (f ingestFixture) checkOrigins() {
	assert.Equal(f.t, "status for a listed origin",
		postEmptyBatch(f.Project, f.writeKey, "Origin", "https://shop.example"), http.StatusOK)
	assert.Equal(f.t, "status for another origin",
		postEmptyBatch(f.Project, f.writeKey, "Origin", "https://other.example"), http.StatusForbidden)
	assert.Equal(f.t, "rejection counter",
		f.getMetric(`footfall_ingest_requests_total{code="origin",source="origins"}`), 1)
	status, _ := f.SendRequest(http.MethodGet, f.WorkerURL("ingest")+"/v1/projects/guess/settings", "")
	assert.Equal(f.t, "status of the settings of an unknown key", status, http.StatusUnauthorized)
}

// checkRateLimit sends 1000 events in one request, under a limit of one a second. The next request must get a 429, with
// a Retry-After of about the time that those events take at that rate. Other sources must be unaffected.
func (f ingestFixture) checkRateLimit() {
	f.SendBatch(f.writeKey, slices.Repeat([]string{formatTrack("u", "A", "{}")}, 1000)...)
	request := strings.NewReader(`{"writeKey":"rate","userId":"u","event":"B"}`)
	response, err := http.Post(f.WorkerURL("ingest")+"/v1/track", "", request)
	assert.NoError(f.t, err)
	assert.NoError(f.t, response.Body.Close())
	assert.Equal(f.t, "status", response.StatusCode, http.StatusTooManyRequests)
	retryAfterSeconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	assert.AtLeast(f.t, "Retry-After", retryAfterSeconds, 500)
	assert.AtMost(f.t, "Retry-After", retryAfterSeconds, 1000)
	assert.Equal(f.t, "status for another source", postEmptyBatch(f.Project, "web"), http.StatusOK)
}

// checkSchemas checks that an invalid edit of a schema is reported, and leaves the last valid schema in force. An event
// that violates the schema must be stored as a refusal, the record of a rejected message.
func (f ingestFixture) checkSchemas() {
	invalid := formatSource(f.writeKey, "writeKey: plan\nschemas: [{event: Sold, schema: {required: price}}]")
	_, err := f.TryFootfall("validate", "--partial", f.WriteTempFile("source.yaml", invalid))
	assert.Contains(f.t, err, "spec.schemas[0].schema", "want array")
	f.Apply(invalid)
	assert.Contains(f.t, f.WaitForCondition("source/plan", "Stalled", "True/InvalidSpec"),
		"spec.schemas[0].schema", "want array")

	f.SendBatch(f.writeKey,
		formatTrack("u", "Sold", `{"sku":"a"}`),
		formatTrack("u", "Sold", `{"price":1}`),
		formatTrack("u", "Unplanned", "{}"))
	f.waitForRows("event", "events", "Sold", "Unplanned")
	f.waitForRows("reason, detail", "refusals", "schema\tmissing property 'sku'")
	assert.Equal(f.t, "refusal counter", f.getMetric(`footfall_ingest_refused_total{reason="schema",source="plan"}`), 1)
}

// checkTrustedOnly checks the Project's trustedOnly setting, which lists the events and traits that only a source with
// a secret write key may send. It must apply without a restart, and strip only those events and traits.
func (f ingestFixture) checkTrustedOnly() {
	addTrustedSource(f.Project)
	startTime := f.getMetric("process_start_time_seconds")
	f.Patch("project/shop", "trustedOnly: {events: [Refunded], traits: [email]}")
	refund := formatTrack("u", "Refunded", "{}")
	stack.WaitUntilContains(f.t, "trusted_only", func() string { return f.SendBatch("web", refund) })
	assert.WaitUntilEqual(f.t, http.StatusOK, func() int { return postEmptyBatch(f.Project, "server") })

	const login = `{"type":"identify","userId":"u","anonymousId":"a","traits":{"email":"u@shop.example","plan":"pro"}}`
	assert.Contains(f.t, f.SendBatch("server", refund, login), `"accepted":2,"refused":0`)
	f.SendBatch(f.writeKey, refund, login, `{"type":"identify","userId":"","anonymousId":"b"}`)
	f.waitForRows("sender, anonymous_id, traits, warning", "events",
		"seller:u\ta\t{\"plan\":\"pro\"}\t", "anonymous:b\tb\t{}\tjunk_id")
	f.waitForRows("reason, position(body || detail, '@')", "refusals", "trusted_only\t0", "trusted_only\t0")

	// A login that loses a trait still links its ids.
	f.SendBatch(f.writeKey,
		`{"type":"track","anonymousId":"c","event":"Browsed"}`, strings.Replace(login, `"a"`, `"c"`, 1))
	f.WaitForSQL("SELECT count(), uniqExact(person) FROM person_events WHERE anonymous_id = 'c'", "2\t1")
	assert.Equal(f.t, "start time of ingest", f.getMetric("process_start_time_seconds"), startTime)
	assert.Equal(f.t, "warning counter",
		f.getMetric(`footfall_ingest_warnings_total{source="trusted-only",warning="junk_id"}`), 1)
}
