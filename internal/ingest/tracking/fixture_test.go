package tracking

import (
	"bytes"
	"encoding/json"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/test/assert"
)

const firefoxUserAgent = "Mozilla/5.0 (X11; Linux x86_64; rv:130.0) Gecko/20100101 Firefox/130.0"

// typicalMessage is a track message as a browser library sends it.
const typicalMessage = `{"type":"track","messageId":"ajs-next-1772625600000-5f0c",` +
	`"anonymousId":"7c9e6679-7425-40de-944b-e07fc1f90ae7","userId":"u1842",` +
	`"event":"Product Viewed","timestamp":"2026-03-04T12:00:00.123Z",` +
	`"properties":{"sku":"G-32","name":"Monopoly","price":18.99,"category":"Games"},` +
	`"context":{"library":{"name":"analytics.js","version":"1.84.3"},"locale":"en-GB",` +
	`"userAgent":"` + firefoxUserAgent + `","page":{"path":"/item/32","url":"https://shop.example/item/32",` +
	`"referrer":"https://search.example/","title":"Monopoly"}}}`

var testReceivedAt = time.Date(2026, 3, 4, 12, 0, 5, 0, time.UTC)

// newTestDecoder returns a Decoder with no GeoIP database, so its events get no location.
func newTestDecoder(t testing.TB) *Decoder {
	t.Helper()
	userAgents, err := enrich.NewUserAgentParser()
	assert.NoError(t, err)
	return NewDecoder(userAgents, new(enrich.GeoIPResolver))
}

// compileSource compiles a TrackingConfig spec from YAML.
func compileSource(t testing.TB, specYAML string) (*Source, error) {
	t.Helper()
	var spec v1alpha1.TrackingConfigSpec
	assert.NoError(t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return Compile("web", spec)
}

// newTestRequest returns a request with no User-Agent, whose source is compiled from the TrackingConfig spec specYAML.
// In its Project, the event Refunded and the trait email are trustedOnly.
func newTestRequest(t testing.TB, specYAML string) *RequestInfo {
	t.Helper()
	source, err := compileSource(t, specYAML)
	assert.NoError(t, err)
	source = source.WithProject(v1alpha1.ProjectSpec{
		Identifiers: []v1alpha1.Identifier{{Type: "phone"}},
		TrustedOnly: v1alpha1.TrustedOnly{Events: []string{"Refunded"}, Traits: []string{"email"}},
	})
	return &RequestInfo{Source: source, ReceivedAt: testReceivedAt, ClientAddress: netip.MustParseAddr("192.0.2.1")}
}

// decodeBatch returns the events and refusals (rejected messages) of the batch request body.
func decodeBatch(t testing.TB, request *RequestInfo, body string) []event.Event {
	t.Helper()
	decoder := newTestDecoder(t)
	assert.NoError(t, decoder.Parse([]byte(body), ""))
	var events []event.Event
	for _, e := range decoder.Events(request) {
		events = append(events, *e)
	}
	return events
}

// formatBatch returns the body of a batch request with messages.
func formatBatch(messages ...string) string { return `{"batch":[` + strings.Join(messages, ",") + `]}` }

// formatTrack returns a track message with additional fields, which override its defaults.
func formatTrack(fields string) string {
	return `{"type":"track","userId":"u","event":"E",` + fields + `}`
}

func compressGzip(t testing.TB, content string) []byte {
	t.Helper()
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	_, err := writer.Write([]byte(content))
	assert.NoError(t, err)
	assert.NoError(t, writer.Close())
	return compressed.Bytes()
}

// parseFields returns the fields of a JSON object, or nil if encoded is not one.
func parseFields(encoded string) map[string]json.RawMessage {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(encoded), &fields)
	return fields
}
