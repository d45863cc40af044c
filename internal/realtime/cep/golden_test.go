package cep_test

import (
	"encoding/hex"
	"encoding/json"
	"testing"

	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

const goldenRule = `
steps:
- {name: view, event: Viewed, repeat: {min: 1, max: 2}}
- {name: cart, event: Added, where: properties.sku == view.properties.sku}
within: 1h
payload: {views: view, sku: cart.properties.sku}`

// The revision hash must not change, because a worker does not run a rule whose revision differs from the one that the
// operator computed. The cause is stored with each firing. A firing is the record of one match of a rule.
func TestGolden_RuleRevision(t *testing.T) {
	rule := mustCompileRule(t, goldenRule)
	assert.Equal(t, "revision", rule.Revision, "585f58d3ae373813284306a7ab575c2e")
	assert.Equal(t, "cause", rule.Cause(), "ceprule/rule")
}

// The match id is stored in firings.id, and receivers deduplicate messages by it.
func TestGolden_Match(t *testing.T) {
	matches := runAsOneBatch(mustCompileRule(t, goldenRule), []*cep.Event{
		newEvent(0, 10, "Viewed", `{"sku":"a"}`),
		newEvent(1, 20, "Viewed", `{"sku":"b"}`),
		newEvent(2, 30, "Added", `{"sku":"b"}`),
	})
	if len(matches) != 1 {
		t.Fatalf("expected 1 match, got %d", len(matches))
	}
	assert.Equal(t, "id", hex.EncodeToString(matches[0].ID[:]), "d8e8b421234161e576a4329198d8eaa0")
	assert.Equal(t, "payload", new(cep.PayloadEvaluator).Evaluate(matches[0], nil),
		`{"sku":"b","views":[{"event":"Viewed","trusted":false,`+
			`"timestamp":"1970-01-01T00:00:10.000Z","properties":{"sku":"a"}},{"event":"Viewed","trusted":false,`+
			`"timestamp":"1970-01-01T00:00:20.000Z","properties":{"sku":"b"}}]}`)
}

// Positions are stored in firings.detail.
func TestGolden_PositionJSON(t *testing.T) {
	const stored = `{"Time":1700000000123,"Received":1700000000456789012}`
	position := cep.Position{TimestampMillis: 1700000000123, ReceivedAtNanos: 1700000000456789012}

	encoded, err := json.Marshal(position)
	assert.NoError(t, err)
	assert.Equal(t, "encoded", string(encoded), stored)

	var decoded cep.Position
	assert.NoError(t, json.Unmarshal([]byte(stored), &decoded))
	assert.Equal(t, "decoded", decoded, position)
}
