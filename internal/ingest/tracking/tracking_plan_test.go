package tracking

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// The stored record of a message that violates its JSON Schema holds none of the values that the schema rejected.
func TestEvents_RejectedValuesAreNeverStored(t *testing.T) {
	const address = `"properties":{"sku":"KEPT","buyer_email":"SECRET@example.com"}`
	const forbidsAddress = `{properties: {buyer_email: false}}`
	tests := []struct {
		name, schema, fields, reason, detail string
		keepsOtherValues                     bool
	}{
		{"false schema", forbidsAddress, address, "schema", "/buyer_email", true},
		{"additional", `{properties: {sku: {}}, additionalProperties: false}`, address, "schema", "buyer_email", true},
		{"unevaluated", `{properties: {sku: {}}, unevaluatedProperties: false}`, address, "schema", "buyer_email", true},
		{"pattern", `{properties: {buyer_email: {pattern: "^x"}}}`, address, "schema", "pattern", true},
		{"format", `{properties: {buyer_email: {format: uuid}}}`, address, "schema", "uuid", true},
		{"also missing", `{required: [a], properties: {buyer_email: false}}`, address, "schema", "'a'", true},
		{"not", `{not: {required: [buyer_email]}}`, address, "schema", "'not' failed", false},
		{"names", `{propertyNames: {not: {pattern: email}}}`, address, "schema", "", false},
		{
			"nested number", `{properties: {items: {items: {properties: {card: {maximum: 9}}}}}}`,
			`"properties":{"sku":"KEPT","items":[{"card":777}]}`, "schema", "/items/0/card", true,
		},
		{
			"beyond the reported violations", `{additionalProperties: {type: number}}`,
			`"properties":{"a":"SECRET","b":"SECRET","c":"SECRET","d":"SECRET","e":"SECRET","f":"SECRET","g":"SECRET"}`,
			"schema", "want number", false,
		},
		{"rejected before the schema", forbidsAddress, address + `,"timestamp":"never"`, "bad_time", "", false},
		{"unknown type", forbidsAddress, address + `,"type":"trak"`, "bad_type", "", false},
		{"encoded twice", forbidsAddress, `"properties":"{\"buyer_email\":\"SECRET\"}"`, "bad_field", "", false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			request := newTestRequest(t, formatSchemaSpec(test.schema))
			e := decodeBatch(t, request, formatBatch(formatTrack(`"messageId":"m",`+test.fields)))[0]
			assert.Equal(t, "reason", e.Refusal.Reason, test.reason)
			assert.Contains(t, e.Refusal.Detail, test.detail)
			assert.Contains(t, e.Refusal.Body, `"userId":"u"`)
			// This is what ingest writes to Kafka.
			record := string(e.AppendEncoded(nil))
			if strings.Contains(record, "SECRET") || strings.Contains(record, "777") {
				t.Errorf("a rejected value would be stored: %+v", e.Refusal)
			}
			if test.keepsOtherValues {
				assert.Contains(t, e.Refusal.Body, `"sku":"KEPT"`)
			}
		})
	}
}
