package dictionary

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Processes of different versions must use the same deduplication token, or both could assign the same dense ids.
func TestFormatInsertToken_GoldenValue(t *testing.T) {
	assert.Equal(t, "token", formatInsertToken(500_000), "from 500000")
}
