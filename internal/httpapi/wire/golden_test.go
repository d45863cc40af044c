package wire

import (
	"encoding/json"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// The JSON encoding of an Envelope, an outbound message, must not change, because users' webhook and Kafka receivers
// parse it. This test compares it with a fixed string, in both directions. The package's other types need no such test,
// because the api worker's tests check them against openapi.yaml.
func TestEnvelope_Golden(t *testing.T) {
	const encoded = `{"id":"m1","type":"segment.entered","timestamp":"2026-01-02T03:04:05.006Z","cause":"vip",` +
		`"destination":"crm","person":"user:42","userId":"42","anonymousId":"9f3c","payload":{"total":1.10}}`
	envelope := Envelope{
		ID:          "m1",
		Type:        "segment.entered",
		Timestamp:   time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC),
		Cause:       "vip",
		Destination: "crm",
		Person:      "user:42",
		UserID:      "42",
		AnonymousID: "9f3c",
		Payload:     json.RawMessage(`{"total":1.10}`),
	}
	actual, err := json.Marshal(envelope)
	assert.NoError(t, err)
	assert.Equal(t, "encoded envelope", string(actual), encoded)

	var decoded Envelope
	assert.NoError(t, json.Unmarshal([]byte(encoded), &decoded))
	assert.DeepEqual(t, "decoded envelope", decoded, envelope)
}

// The values of TailLine.Kind must not change, because clients of GET /v1/tail, the stream of newly stored events,
// compare each line with them.
func TestTailLineKinds_Golden(t *testing.T) {
	actual := []string{TailEvent, TailRefusal, TailGap, TailNotice, TailEnd}
	assert.DeepEqual(t, "kinds", actual, []string{"event", "refusal", "gap", "notice", "end"})
}
