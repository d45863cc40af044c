package firing

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/test/assert"
)

// These strings are stored in ClickHouse, so they must not change.
func TestGolden_StoredValues(t *testing.T) {
	assert.DeepEqual(t, "firings.outcome",
		[]Outcome{Fired, Excluded, Capped, HeldOut},
		[]Outcome{"fired", "excluded", "capped", "held_out"})
	assert.Equal(t, "event name of a device match", deviceMatchEvent, "Rule Matched")
}

// A holdout group must keep its members across an upgrade.
func TestGolden_Holdout(t *testing.T) {
	holdout := Holdout{Segment: buildstore.Ref{Name: "vip"}, Percent: 25}
	var heldOut []int
	for i := range 30 {
		if holdout.containsID(fmt.Sprint("user:", i)) {
			heldOut = append(heldOut, i)
		}
	}
	assert.Equal(t, "held out", fmt.Sprint(heldOut), "[0 8 18]")
}
