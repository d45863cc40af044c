package window

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Workers of two versions can replay the same batch, and must use the same sequence of insert tokens, the keys by which
// ClickHouse drops a repeated insert.
func TestGolden_AttemptTokens(t *testing.T) {
	for attempt, expected := range []string{"7 map[0:[5 2]]", "7 map[0:[5 2]]+", "7 map[0:[5 2]]++"} {
		assert.Equal(t, "token", formatAttemptToken("7 map[0:[5 2]]", attempt), expected)
	}
}
