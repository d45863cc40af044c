package tracking

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// TestEvents_MessageTypes checks the event that each type of message becomes. sender is the event's typed user id or,
// without one, its typed anonymous id.
func TestEvents_MessageTypes(t *testing.T) {
	// An empty properties, context or traits stands for {}.
	tests := []struct{ name, body, eventName, sender, warning, page, properties, context, traits string }{
		{
			name:      "track with a numeric id, NaN and a duplicate key",
			body:      formatBatch(formatTrack(`"userId":42,"properties":{"a":1,"b":NaN,"a":1.50}`)),
			eventName: "E", sender: "user:42", properties: `{"a":1.50,"b":null}`,
		},
		{
			name:      "track with a null id and an empty array",
			body:      formatBatch(formatTrack(`"userId":null,"anonymousId":"a","properties":[],"traits":{"x":1}`)),
			eventName: "E", sender: "anonymous:a",
		},
		{
			name:      "track with an empty id",
			body:      formatBatch(formatTrack(`"userId":"","anonymousId":"a"`)),
			eventName: "E", sender: "anonymous:a",
		},
		{
			name:   "identify with an empty id",
			body:   formatBatch(`{"type":"identify","userId":"","anonymousId":"a"}`),
			sender: "anonymous:a", warning: "junk_id",
		},
		{
			name:   "identify merges context.traits",
			body:   formatBatch(`{"type":"identify","userId":"u","traits":{"a":1},"context":{"traits":{"a":0,"b":2}}}`),
			sender: "user:u", traits: `{"a":1,"b":2}`,
		},
		{
			name:   "group",
			body:   formatBatch(`{"type":"group","userId":"u","groupId":"g","traits":{"email":"g@a.example"}}`),
			sender: "user:u", properties: `{"email":"g@a.example","groupId":"g"}`,
		},
		{
			name:   "alias",
			body:   formatBatch(`{"type":"alias","userId":"u","previousId":"p"}`),
			sender: "user:u", properties: `{"previousId":"p"}`,
		},
		{
			name:      "screen",
			body:      formatBatch(`{"type":"screen","userId":"u","name":"Cart"}`),
			eventName: "Screen Viewed", sender: "user:u", page: "Cart", properties: `{"name":"Cart"}`,
		},
		{
			name: "the batch's context is merged",
			body: `{"messageId":"x","context":{"a":1,"b":1,"writeKey":"k"},` +
				`"batch":[` + formatTrack(`"context":{"b":2}`) + `]}`,
			eventName: "E", sender: "user:u", context: `{"a":1,"b":2}`,
		},
		{
			name: "page",
			body: formatBatch(
				`{"type":"page","userId":"u","properties":{"url":"/p?utm_source=s","referrer":"http://R.example"}}`),
			eventName: "Page Viewed", sender: "user:u", page: "/p",
			properties: `{"url":"/p?utm_source=s","referrer":"http://R.example"}`,
			context:    `{"page":{"path":"/p","referrerHost":"r.example"},"campaign":{"source":"s"}}`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := decodeBatch(t, newTestRequest(t, "{}"), test.body)[0]
			assert.Equal(t, "name", actual.Name, test.eventName)
			assert.Equal(t, "sender", actual.Sender, test.sender)
			assert.Equal(t, "warning", actual.Warning, test.warning)
			assert.Equal(t, "page", actual.Page, test.page)
			assert.Equal(t, "properties", actual.Properties, cmp.Or(test.properties, "{}"))
			assert.Equal(t, "context", actual.Context, cmp.Or(test.context, "{}"))
			assert.Equal(t, "traits", actual.Traits, cmp.Or(test.traits, "{}"))
		})
	}
}

// TestEvents_Refusals checks the reason and the detail for each kind of rejected message, and that messages at the
// limits are accepted.
func TestEvents_Refusals(t *testing.T) {
	var maxKeys strings.Builder
	for i := range maxProperties {
		fmt.Fprintf(&maxKeys, `"k%d":1,`, i)
	}
	nestArrays := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	request := newTestRequest(t, `schemas:
  - event: Paid
    schema: {required: [total], properties: {total: {type: number, maximum: 9007199254740992}}}`)

	// A case without a reason is accepted.
	tests := []struct{ name, fields, reason, detail string }{
		{
			name: "unknown type", fields: `"type":"trak"`,
			reason: "bad_type", detail: `type "trak" is not track, page, screen, identify, group or alias`,
		},
		{
			name: "placeholder id", fields: `"userId":"null"`,
			reason: "no_id", detail: "it has neither a userId nor an anonymousId",
		},
		{name: "no name", fields: `"event":""`, reason: "no_event", detail: "a track message needs an event name"},
		{
			name: "properties is a string", fields: `"properties":"a=1"`,
			reason: "bad_field", detail: "properties must be an object, and its type is string",
		},
		{
			name: "Unix timestamp", fields: `"timestamp":1772625600`,
			reason: "bad_time", detail: `timestamp "1772625600" is not written as 2026-12-31T23:59:59.999Z`,
		},
		{
			name: "trustedOnly event under an escaped key", fields: `"\u0065vent":"Refunded"`,
			reason: "trusted_only", detail: "only a source with a secret key may send this event",
		},
		{name: "missing property", fields: `"event":"Paid"`, reason: "schema", detail: "missing property 'total'"},
		{
			name: "last duplicate key is validated", fields: `"event":"Paid","properties":{"total":1,"total":"1"}`,
			reason: "schema", detail: "at '/total': got string, want number",
		},
		{name: "at the schema's maximum", fields: `"event":"Paid","properties":{"total":9007199254740992}`},
		{name: "huge exponent", fields: `"event":"Paid","properties":{"total":-1e99999999}`},
		{name: "at the property limit", fields: `"properties":{` + maxKeys.String() + `"k0":1}`},
		{
			name: "above the property limit", fields: `"properties":{` + maxKeys.String() + `"more":1}`,
			reason: "too_many_properties", detail: "an object has 2001 properties, and the limit is 2000",
		},
		{name: "at the depth limit", fields: `"properties":{"a":` + nestArrays(31) + `}`},
		{
			name: "above the depth limit", fields: `"properties":{"a":` + nestArrays(32) + `}`,
			reason: "too_deep", detail: "it is nested 33 deep, and the limit is 32",
		},
		{
			name: "above the size limit", fields: `"properties":{"a":"` + strings.Repeat("x", 300_000) + `"}`,
			reason: "too_large", detail: "it holds 300012 bytes, and the limit is 262144",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := decodeBatch(t, request, formatBatch(formatTrack(test.fields)))[0].Refusal
			assert.Equal(t, "reason", actual.Reason, test.reason)
			assert.Equal(t, "detail", actual.Detail, test.detail)
		})
	}
}

// No write key, IP address or trustedOnly trait reaches an event or a refusal (the record of a rejected message).
func TestEvents_SecretsAreNeverStored(t *testing.T) {
	const secrets = `"writeKey":"SECRET","request_ip":"SECRET",` +
		`"context":{"ip":"SECRET","traits":{"email":"SECRET","a":1}}`
	messages := []string{
		`{"type":"identify","userId":"u","anonymousId":"a","traits":{"\u0065mail":"SECRET","b":2},` + secrets + `}`,
		formatTrack(`"messageId":"1"`),
		formatTrack(`"messageId":"2"`),
		`{` + secrets + `}`,
		`"{\"writeKey\":\"SECRET\"}"`,
		formatTrack(`"context":"{\"ip\":\"SECRET\"}"`),
	}
	body := `{"context":{"ip":"SECRET","traits":{"email":"SECRET"}},"batch":[` + strings.Join(messages, ",") + `]}`
	events := decodeBatch(t, newTestRequest(t, "{}"), body)

	var reasons []string
	for _, e := range events {
		reasons = append(reasons, e.Refusal.Reason)
		if strings.Contains(fmt.Sprint(e), "SECRET") {
			t.Errorf("a secret would be stored: %+v", e)
		}
	}
	// Each of the first three messages yields an event, and a refusal for the trait email.
	expected := []string{
		"", "trusted_only", "", "trusted_only", "", "trusted_only", "bad_type", "bad_type", "bad_field",
	}
	assert.DeepEqual(t, "reasons", reasons, expected)
	assert.Equal(t, "traits of the identify", events[0].Traits, `{"a":1,"b":2}`)
	assert.Equal(t, "links of the identify", events[0].Links, "public  11 anonymous:a")
}

// A public key may set an opt-out trait to true, and to nothing else, even if the trait is trustedOnly.
func TestEvents_TrustedOnlyAllowsOptOut(t *testing.T) {
	request := newTestRequest(t, "{}")
	request.Source = request.Source.WithProject(v1alpha1.ProjectSpec{
		TrustedOnly: v1alpha1.TrustedOnly{Traits: []string{"unsubscribed", "admin"}},
	})
	for traits, isAllowed := range map[string]bool{
		`{"unsubscribed":true}`:   true,
		`{"unsubscribed":"true"}`: true,
		`{"unsubscribed":false}`:  false,
		`{"unsubscribed":null}`:   false,
		`{"admin":true}`:          false,
	} {
		events := decodeBatch(t, request, formatBatch(`{"type":"identify","userId":"u","traits":`+traits+`}`))
		expectedTraits, expectedReason := "{}", "trusted_only"
		if isAllowed {
			expectedTraits, expectedReason = traits, ""
		}
		assert.Equal(t, "stored traits of "+traits, events[0].Traits, expectedTraits)
		assert.Equal(t, "refusal of "+traits, events[len(events)-1].Refusal.Reason, expectedReason)
	}
}

// An event has a warning if the SDK reports in it that earlier events were dropped, unless those had been sent.
func TestEvents_WarnsOfDroppedEvents(t *testing.T) {
	for counts, expected := range map[string]string{
		`{"overflow":3}`:                 "events_dropped",
		`{"unconfirmed":1,"rejected":2}`: "events_dropped",
		`{"unconfirmed":1}`:              "",
		`"many"`:                         "",
	} {
		body := formatBatch(formatTrack(`"context":{"droppedEvents":` + counts + `}`))
		assert.Equal(t, counts, decodeBatch(t, newTestRequest(t, "{}"), body)[0].Warning, expected)
	}
}
