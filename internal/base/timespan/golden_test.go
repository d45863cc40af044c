package timespan

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// The canonical text of a Span is hashed into the versions of tags and the keys of aggregates.
func TestGolden_SpanString(t *testing.T) {
	for input, expected := range map[string]string{
		"30d": "30d", "24h": "24h", "120m": "2h", "90m": "90m", "120s": "2m", "90s": "90s",
	} {
		parsed, err := Parse(input)
		assert.NoError(t, err)
		assert.Equal(t, input, parsed.String(), expected)
	}
	assert.Equal(t, "zero value", Span{}.String(), "")
}
