//go:build slow

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/spec/project"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// ingestFixture is a subtest with a source (a TrackingConfig) of its own, whose name and public write key are writeKey.
type ingestFixture struct {
	fixture
	writeKey string
}

// TestIngest_Requests sends valid and invalid requests to ingest, and checks the responses and the stored rows.
// Accepted messages are in the table events, and rejected ones in the table refusals. Each subtest has its own source.
func TestIngest_Requests(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	for _, c := range []struct {
		source, spec string
		check        func(ingestFixture)
	}{
		{source: "duplicate", check: ingestFixture.checkDuplicate},
		{source: "fast-clock", check: ingestFixture.checkFastClock},
		{source: "slow-network", check: ingestFixture.checkSlowNetwork},
		{source: "stale-sent-at", check: ingestFixture.checkStaleSentAt},
		{source: "large-numbers", check: ingestFixture.checkLargeNumbers},
		{source: "invalid-unicode", check: ingestFixture.checkInvalidUnicode},
		{source: "no-id", check: ingestFixture.checkMissingID},
		{source: "invalid-bodies", check: ingestFixture.checkInvalidBodies},
		{source: "many-months", check: ingestFixture.checkManyMonths},
		{source: "bots", check: ingestFixture.checkBotDetection},
		{source: "forwarded", spec: "keepIPAddresses: true", check: ingestFixture.checkUntrustedForwardedFor},
		{source: "routes", check: ingestFixture.checkRoutes},
		{source: "origins", spec: `origins: ["https://shop.example"]`, check: ingestFixture.checkOrigins},
		{source: "rate", spec: "maxEventsPerSecond: 1", check: ingestFixture.checkRateLimit},
		{
			source: "plan",
			spec:   "schemas: [{event: Sold, schema: {required: [sku]}}]",
			check:  ingestFixture.checkSchemas,
		},
		{source: "trusted-only", spec: "userIdType: seller", check: ingestFixture.checkTrustedOnly},
	} {
		t.Run(c.source, func(t *testing.T) {
			f := ingestFixture{fixture: newFixture(t, p), writeKey: c.source}
			addPublicSource(t, f.Project, c.source, c.spec)
			c.check(f)
		})
	}
}

// sendWithSentAt posts comma-separated messages in a batch whose sentAt field, the client's clock, is sentAt.
func (f ingestFixture) sendWithSentAt(sentAt time.Time, messages string, headers ...string) {
	f.t.Helper()
	batch := fmt.Sprintf(`{"batch":[%s],"sentAt":%q,"writeKey":%q}`, messages, formatISOTime(sentAt), f.writeKey)
	status, body := postToIngest(f.Project, "batch", batch, headers...)
	assert.Equal(f.t, "status of response "+body, status, http.StatusOK)
}

// waitForRows waits until columns of the source's rows in table, in order of receipt, equal expectedRows.
func (f ingestFixture) waitForRows(columns, table string, expectedRows ...string) {
	f.t.Helper()
	const format = "SELECT %s FROM (SELECT * FROM %s WHERE source = '%s' ORDER BY received_at)"
	f.WaitForSQL(fmt.Sprintf(format, columns, table, f.writeKey), strings.Join(expectedRows, "\n"))
}

// getMetric returns the sum of a Prometheus series over the ingest Pods, or 0 if none has it.
func (f ingestFixture) getMetric(series string) (sum float64) {
	for _, pod := range f.ListPods("ingest") {
		_, metrics := f.SendRequest(http.MethodGet, fmt.Sprintf("http://%s:%d/metrics", pod.IP, project.MetricsPort),
			"")
		_, rest, _ := strings.Cut(metrics, "\n"+series+" ")
		sample, _, _ := strings.Cut(rest, "\n")
		value, _ := strconv.ParseFloat(sample, 64)
		sum += value
	}
	return sum
}

func compressGzip(t *testing.T, content string) string {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(content))
	assert.NoError(t, err)
	assert.NoError(t, writer.Close())
	return compressed.String()
}

// formatTrackAt returns a track message from the user u, for an event that happened at timestamp.
func formatTrackAt(event string, timestamp time.Time) string {
	return fmt.Sprintf(`{"type":"track","userId":"u","event":%q,"timestamp":%q}`, event, formatISOTime(timestamp))
}

// checkDuplicate checks that a message that is sent twice with one message id is stored once, and counts once in a tag.
func (f ingestFixture) checkDuplicate() {
	const purchase = `{"type":"track","messageId":"m1","userId":"u","event":"Paid","properties":{"total":10}}`
	f.sendWithSentAt(time.Now(), purchase)
	f.sendWithSentAt(time.Now().Add(5*time.Minute), purchase+","+formatTrack("u", "Left", "{}"))
	f.waitForRows("event, properties", "events", "Paid\t{\"total\":10}", "Left\t{}")
	f.Apply(formatTag("spend", spendSpec), formatSegment("ten", "tag('spend') == 10"))
	f.WaitUntilReady("segment/ten")
	assert.Equal(f.t, "people who spent 10", getMemberCount(f.Project, "ten"), "1")
}

// checkFastClock checks that the timestamp from a clock that is a day ahead is corrected by sentAt.
func (f ingestFixture) checkFastClock() {
	tomorrow := time.Now().Add(24 * time.Hour)
	f.sendWithSentAt(tomorrow.Add(5*time.Second), formatTrackAt("A", tomorrow))
	f.waitForRows(`toUnixTimestamp64Milli(received_at) - toUnixTimestamp64Milli(timestamp),
		JSONExtractString(context, 'originalTimestamp')`, "events", "5000\t"+formatISOTime(tomorrow))
}

// checkSlowNetwork checks that a request that took 15 s to arrive keeps its timestamp.
func (f ingestFixture) checkSlowNetwork() {
	later := time.Now()
	earlier := later.Add(-15 * time.Second)
	f.sendWithSentAt(later, formatTrackAt("B", later))
	f.sendWithSentAt(earlier, formatTrackAt("A", earlier))
	f.waitForRows("event, toUnixTimestamp64Milli(timestamp)", "events",
		fmt.Sprint("B\t", later.UnixMilli()), fmt.Sprint("A\t", earlier.UnixMilli()))
}

// checkStaleSentAt checks that a batch that is retried two days later with its first sentAt keeps its timestamp.
func (f ingestFixture) checkStaleSentAt() {
	twoDaysAgo := time.Now().Add(-48 * time.Hour)
	f.sendWithSentAt(twoDaysAgo.Add(time.Minute), formatTrackAt("A", twoDaysAgo))
	f.waitForRows("toUnixTimestamp64Milli(timestamp)", "events", fmt.Sprint(twoDaysAgo.UnixMilli()))
}

// checkLargeNumbers checks that properties are stored unchanged, including integers that a float64 cannot represent.
func (f ingestFixture) checkLargeNumbers() {
	const properties = `{"a":2147483647,"b":9007199254740993,"c":18446744073709551616,"d":"00123"}`
	f.SendBatch(f.writeKey, formatTrack("u", "A", properties))
	f.waitForRows("properties", "events", properties)
}

// checkInvalidUnicode sends a message with an unpaired surrogate and a NUL between two valid messages. All three must
// be stored as valid UTF-8.
func (f ingestFixture) checkInvalidUnicode() {
	f.SendBatch(f.writeKey,
		formatTrack("u", "A", "{}"),
		`{"type":"track","userId":"u","event":"B\ud83d","properties":{"a":"x\u0000y"}}`,
		formatTrack("u", "C", "{}"))
	f.waitForRows("left(event, 1), isValidUTF8(event), hex(JSONExtractString(properties, 'a'))", "events",
		"A\t1\t", "B\t1\t780079", "C\t1")
}

// checkMissingID checks that only the message without an id is refused, and is recorded without its write key or IP
// address.
func (f ingestFixture) checkMissingID() {
	body := f.SendBatch(f.writeKey,
		formatTrack("u", "A", "{}"),
		`{"type":"track","event":"B","writeKey":"no-id","context":{"ip":"192.0.2.1"}}`,
		formatTrack("u", "C", "{}"))
	assert.Contains(f.t, body, `"accepted":2,"refused":1,"refusals":[{"index":1,"reason":"no_id"`)
	f.waitForRows("event", "events", "A", "C")
	f.waitForRows("reason, body", "refusals", "no_id\t"+`{"type":"track","event":"B","context":{}}`)
}

// checkInvalidBodies checks that a body over any limit is rejected whole, and costs bounded memory.
func (f ingestFixture) checkInvalidBodies() {
	prefix := `{"writeKey":"` + f.writeKey + `","batch":[` + formatTrack("u", "Invalid", "{}")
	complete := compressGzip(f.t, prefix+"]}")
	twoGiBOfSpaces := strings.Repeat(compressGzip(f.t, strings.Repeat(" ", 16<<20)), 128)
	for expected, request := range map[string]string{
		"the gzip data is truncated": complete[:len(complete)-4],
		"unpacks to more than":       compressGzip(f.t, prefix) + twoGiBOfSpaces,
		"nested more than":           prefix + "," + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "]}",
		"more than 400000 commas":    compressGzip(f.t, prefix+strings.Repeat(",{}", 1_000_000)+"]}"),
		"the batch has 30001 mess":   prefix + strings.Repeat(",{}", 30_000) + "]}",
	} {
		status, body := postToIngest(f.Project, "batch", request, "Content-Encoding", "gzip")
		assert.Equal(f.t, "status for "+expected, status, http.StatusBadRequest)
		assert.Contains(f.t, body, expected)
	}
	f.SendBatch(f.writeKey, formatTrack("u", "Valid", "{}"))
	f.waitForRows("event", "events", "Valid")
	residentBytes := f.getMetric("process_resident_memory_bytes")
	assert.Greater(f.t, "resident bytes of ingest", residentBytes, 0)
	assert.AtMost(f.t, "resident bytes of ingest", residentBytes, 512<<20)
}

// checkManyMonths checks that one batch that spans 150 monthly partitions is stored, except for two events whose
// timestamps are out of range.
func (f ingestFixture) checkManyMonths() {
	messages := []string{
		formatTrackAt("First", time.Time{}),
		formatTrackAt("Last", time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)),
	}
	for i := range 150 {
		messages = append(messages, formatTrackAt("A", time.Date(2010, time.Month(1+i), 15, 0, 0, 0, 0, time.UTC)))
	}
	f.sendWithSentAt(time.Now(), strings.Join(messages, ","))
	f.waitForRows("count(), uniqExact(toYYYYMM(timestamp))", "events", "150\t150")
	f.waitForRows("event, reason", "refusals", "First\tbad_time", "Last\tbad_time")
}

// checkBotDetection sends four user agents that resemble bots, and then one that is a bot. Only the last may be marked.
func (f ingestFixture) checkBotDetection() {
	for _, userAgent := range []string{
		"Mozilla/5.0 (Linux; Android 10; CUBOT X30) AppleWebKit/537.36 (KHTML, like Gecko) " +
			"Chrome/120.0.0.0 Mobile Safari/537.36",
		"Mozilla/5.0 (iPhone; CPU iPhone OS 17_2 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) " +
			"Mobile/15E148 Instagram 312.0.1.19.124",
		"analytics-node-next/latest",
		"python-requests/2.32.0",
		"Mozilla/5.0 (compatible; Googlebot/2.1)",
	} {
		f.sendWithSentAt(time.Now(), formatTrack("u", "A", "{}"), "User-Agent", userAgent)
	}
	f.waitForRows("bot", "events", "false", "false", "false", "false", "true")
}

// checkUntrustedForwardedFor checks that X-Forwarded-For is ignored when the peer is not a trusted proxy.
func (f ingestFixture) checkUntrustedForwardedFor() {
	f.sendWithSentAt(time.Now(), formatTrack("u", "A", "{}"), "X-Forwarded-For", "203.0.113.9")
	f.waitForRows("JSONExtractString(context, 'ip') LIKE '127.%'", "events", "1")
}

func TestDeduplicationWindow_ChangeReachesWorker(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	const payment = `{"type":"track","event":"Paid","userId":"ann","messageId":"m1"}`
	p.SendBatch("web", payment)
	// The duplicate is later than the short window below, but within the default one.
	time.Sleep(time.Second)
	p.SendBatch("web", payment, formatTrack("ann", "Left", "{}"))
	p.WaitForSQL("SELECT event FROM events ORDER BY received_at", "Paid\nLeft")

	p.Patch("project/shop", "deduplicationWindow: 1s")
	stack.WaitUntilGreater(t, 1, func() int {
		p.SendBatch("web", payment)
		return decodeJSON[int](t, p.RunSQL("SELECT count() FROM events WHERE event = 'Paid'"))
	})
}
