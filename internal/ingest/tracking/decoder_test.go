package tracking

import (
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Parse rejects a body that is malformed or exceeds a limit, with an error that says why.
func TestParse_InvalidRequest(t *testing.T) {
	repeatEmptyMessage := func(count int) string { return strings.Repeat("{},", count-1) + "{}" }
	largeContext := `{"a":"` + strings.Repeat("x", 1000) + `"}`
	tests := []struct{ name, body, expected string }{
		{name: "empty body", body: "", expected: "the body is not JSON"},
		{name: "syntax", body: `{"batch":[{"a" 1}]}`, expected: "the body is not JSON: missing ':' after object key"},
		{name: "array", body: "[]", expected: "not a JSON object"},
		{name: "batch is an object", body: `{"batch":{}}`, expected: `no list named "batch"`},
		{name: "truncated gzip", body: "\x1f\x8b", expected: "the gzip data is truncated"},
		{name: "too many values", body: formatBatch(repeatEmptyMessage(1_000_000)), expected: "commas and brackets"},
		{name: "too many messages", body: formatBatch(repeatEmptyMessage(20_001)), expected: "has 20001 messages"},
		{
			name:     "shared context too large",
			body:     `{"context":` + largeContext + `,"batch":[` + repeatEmptyMessage(10_000) + `]}`,
			expected: "copied to each message",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Contains(t, newTestDecoder(t).Parse([]byte(test.body), ""), test.expected)
		})
	}
}

// A message from a file gets a default type and message id, and its sentAt does not shift its timestamp.
func TestDecodeRecorded_DefaultsAndNoClockCorrection(t *testing.T) {
	decoder := newTestDecoder(t)
	source := newTestRequest(t, "{}").Source
	message := `{"userId":"u","event":"Paid","timestamp":"2020-01-02T03:04:05Z","sentAt":"2030-01-01T00:00:00Z"}`
	actual, err := decoder.DecodeRecorded([]byte(message), source, "line-1")
	assert.NoError(t, err)

	// The next call reuses the decoder's memory, which must not affect the first result.
	_, err = decoder.DecodeRecorded([]byte(`{"userId":"x","event":"Lost"}`), source, "line-2")
	assert.Contains(t, err, "it has no timestamp")
	assert.Equal(t, "type", actual.Type, "track")
	assert.Equal(t, "name", actual.Name, "Paid")
	assert.Equal(t, "message id", actual.MessageID, "line-1")
	assert.Equal(t, "year", actual.Timestamp.Year(), 2020)
}

func BenchmarkDecoder(b *testing.B) {
	const messageCount = 100
	body := []byte(formatBatch(slices.Repeat([]string{typicalMessage}, messageCount)...))
	decoder := newTestDecoder(b)
	request := newTestRequest(b, "{}")
	var record []byte
	b.ReportAllocs()
	for b.Loop() {
		if err := decoder.Parse(body, ""); err != nil {
			b.Fatal(err)
		}
		for _, e := range decoder.Events(request) {
			record = e.AppendEncoded(record[:0])
		}
		decoder.ReleaseMemory()
	}
	b.ReportMetric(float64(b.N*messageCount)/b.Elapsed().Seconds(), "events/s")
}
