package outbox

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// These values and column names are stored in ClickHouse, so they must not change.
func TestGolden_StoredValues(t *testing.T) {
	assert.DeepEqual(t, "states", States[:6], []State{"pending", "delivered", "dead", "excluded", "dry_run", "dropped"})
	assert.DeepEqual(t, "states that were added later", States[6:], []State{"capped"})
	assert.Equal(t, "error of a held message", HeldError, "held: its rule or trigger is suspended or gone")
	assert.DeepEqual(t, "message types",
		[]string{RuleMatched, SegmentEntered, SegmentExited, SegmentSent},
		[]string{"rule.matched", "segment.entered", "segment.exited", "segment.sent"})
	assert.Equal(t, "columns", messageColumns, "destination, id, type, cause, person, at, payload")
}
