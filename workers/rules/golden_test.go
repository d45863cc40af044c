package rules

import (
	"encoding/json"
	"testing"
	"time"

	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/test/assert"
)

const goldenDetail = `{"steps":{"cart":["m2"],"view":["m0","m1"]},` +
	`"first":{"Time":1000,"Received":11},"last":{"Time":3000,"Received":33},"trusted":true}`

// A restarted worker restores its matches from firings.detail. A firing is the record of one match of a rule.
func TestGolden_MatchDetailJSON(t *testing.T) {
	value := matchDetail{
		Steps:   map[string][]string{"view": {"m0", "m1"}, "cart": {"m2"}},
		First:   cep.Position{TimestampMillis: 1000, ReceivedAtNanos: 11},
		Last:    cep.Position{TimestampMillis: 3000, ReceivedAtNanos: 33},
		Trusted: true,
	}
	encoded, err := json.Marshal(value)
	assert.NoError(t, err)
	assert.Equal(t, "encoded", string(encoded), goldenDetail)

	var decoded matchDetail
	assert.NoError(t, json.Unmarshal([]byte(goldenDetail), &decoded))
	assert.DeepEqual(t, "decoded", decoded, value)
}

// An output event that is sent again is deduplicated by its source, message id and sender.
func TestGolden_OutputEvent(t *testing.T) {
	output := new(worker).newOutputEvent(firing.Firing{
		ID:      "abc",
		Cause:   "ceprule/cart",
		Person:  "user:42",
		At:      time.Now(),
		Payload: `{"sku":"a"}`,
		Detail:  goldenDetail,
	}, "Cart Abandoned")

	assert.Equal(t, "message id", output.MessageID, "abc:Cart Abandoned")
	assert.Equal(t, "source", output.Source, "ceprule/cart")
	assert.Equal(t, "sender", output.Sender, "user:42")
	assert.Equal(t, "user id", output.UserID, "42")
	assert.Equal(t, "properties", output.Properties, `{"sku":"a"}`)
	assert.Equal(t, "trusted", output.Trusted, true)
}
