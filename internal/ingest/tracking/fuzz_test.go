package tracking

import (
	"bytes"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
)

var seedMessages = []string{
	typicalMessage,
	formatTrack(`"event":"Paid",` +
		`"properties":{"total":1e400,"total":NaN,"\ud83d":"\u0000","é":[{"a":1,"\u0061":-0.10}]}`),
	formatTrack(`"event":"Refunded","writeKey":"k","request_ip":"::1",` +
		`"context":{"ip":"192.0.2.9","traits":{"email":"a"}}`),
	`{"type":"identify","userId":42,"anonymousId":null,"traits":{"email":"a","plan":"b"},` +
		`"context":{"traits":{"age":3},"externalIds":[{"type":"phone","id":1}]}}`,
	`{"type":"page","anonymousId":"a","name":"Home",` +
		`"properties":{"url":"https://a.example/p?utm_source=x%ff","referrer":"http://b.example:80"}}`,
	`{"type":"screen","anonymousId":"a","name":"Home",` +
		`"originalTimestamp":"2026-03-04 12:00:00+0100","sentAt":"2027-03-04T12:00:00Z"}`,
	`{"type":"group","userId":"u","groupId":7,"traits":{"size":3}},` +
		`{"type":"alias","userId":"u","previousId":"p"},[],"x",{}`,
}

// FuzzDecoder checks that any body gives either a short error, or one or two storable results for each message.
func FuzzDecoder(f *testing.F) {
	const batchPrefix = `{"context":{"traits":{"email":"b"},"page":{"url":"/x"}},` +
		`"sentAt":"1970-01-01T00:00:00Z","batch":[`
	for _, message := range seedMessages {
		f.Add([]byte(message), false)
		f.Add([]byte(batchPrefix+message+`]}`), true)
	}
	f.Add(compressGzip(f, formatBatch(typicalMessage)), true)

	request := newTestRequest(f, `schemas:
  - event: Paid
    schema:
      properties: {total: {type: integer, minimum: 0, multipleOf: 3}}
      additionalProperties: {uniqueItems: true}`)
	request.UserAgent = []byte(firefoxUserAgent)
	decoder := newTestDecoder(f)
	f.Fuzz(func(t *testing.T, body []byte, isBatch bool) {
		defer decoder.ReleaseMemory()
		messageType := "track"
		if isBatch {
			messageType = ""
		}
		original := bytes.Clone(body)
		if err := decoder.Parse(body, messageType); err != nil {
			assert.AtMost(t, "length of the error", len(err.Error()), 1000)
			return
		}
		resultCounts := make([]int, decoder.MessageCount())
		for i, e := range decoder.Events(request) {
			resultCounts[i]++
			assertEncodable(t, *e)
			if e.Refusal.Reason == "" {
				assertAcceptable(t, *e)
			}
		}
		for _, count := range resultCounts {
			assert.AtLeast(t, "results of a message", count, 1)
			assert.AtMost(t, "results of a message", count, 2)
		}
		assert.Equal(t, "body after decoding", string(body), string(original))
	})
}

// assertEncodable checks that an event or a refusal (a rejected message) is valid UTF-8 of bounded size, and survives
// its Kafka encoding.
func assertEncodable(t *testing.T, e event.Event) {
	t.Helper()
	record := string(e.AppendEncoded(nil))
	var decoded event.Event
	rest, err := decoded.Decode(record)
	assert.NoError(t, err)
	assert.Equal(t, "rest of the record", rest, "")
	assert.Equal(t, "record after a round trip", string(decoded.AppendEncoded(nil)), record)
	assert.AtMost(t, "record size", len(record), event.MaxBytes+16*event.MaxIDBytes)

	fields := []string{
		e.MessageID, e.Type, e.Name, e.Sender, e.UserID, e.AnonymousID, e.SessionID, e.Page, e.Links,
		e.Refusal.Detail, e.Refusal.Body,
	}
	if !utf8.ValidString(strings.Join(fields, " ")) {
		t.Errorf("invalid UTF-8 in %#v", e)
	}
}

// assertAcceptable checks that an event that was not refused is valid, and holds nothing that its source may not store.
// It expects the source of newTestRequest, which may not send the event Refunded or the trait email.
func assertAcceptable(t *testing.T, e event.Event) {
	t.Helper()
	if e.Sender == "" || e.MessageID == "" || e.Name == "Refunded" {
		t.Errorf("expected a refusal of %+v", e)
	}
	assert.AtLeast(t, "year", e.Timestamp.Year(), 1900)
	assert.AtMost(t, "time after receipt", e.Timestamp.Sub(testReceivedAt), 25*time.Hour)
	// Unlike encoding/json, jsontext rejects invalid UTF-8 and duplicate keys.
	for _, encoded := range []string{e.Properties, e.Context, e.Traits} {
		if value := jsontext.Value(encoded); !value.IsValid() || value.Kind() != '{' {
			t.Errorf("expected a valid JSON object, got %q", encoded)
		}
	}
	context := parseFields(e.Context)
	assert.Equal(t, "context.ip", string(context["ip"]), "")
	assert.Equal(t, "context.writeKey", string(context["writeKey"]), "")
	assert.Equal(t, "traits.email", string(parseFields(e.Traits)["email"]), "")
	assert.Equal(t, "context.traits.email", string(parseFields(string(context["traits"]))["email"]), "")
}
