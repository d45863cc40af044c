package firing

import (
	"testing"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/test/assert"
)

// A person with two ids is in the holdout (control group) or is treated (gets messages) according to the id of their
// first firing, which is a recorded entry into or exit from the segment. A holdout under either id prevails.
func TestHoldout_AssignsByFiringHistory(t *testing.T) {
	// TestGolden_Holdout pins the hashes of these ids.
	const heldID, treatedID = "user:0", "user:1"
	earlier := time.Unix(1, 0)
	later := time.Unix(2, 0)
	for _, test := range []struct {
		name        string
		canonicalID string
		percent     int32
		history     map[string]firingHistory
		expected    bool
	}{
		{"no firing, canonical id in the group", heldID, 25, nil, true},
		{"no firing, other id in the group", treatedID, 25, nil, false},
		{"held out before a login", treatedID, 25, map[string]firingHistory{heldID: {earlier, true}}, true},
		{"treated before and after a login", heldID, 25,
			map[string]firingHistory{treatedID: {earlier, false}, heldID: {later, false}}, false},
		{"treated under one id, then held out under another", treatedID, 25,
			map[string]firingHistory{treatedID: {earlier, false}, heldID: {later, true}}, true},
		{"released by a lower percent", treatedID, 25, map[string]firingHistory{treatedID: {earlier, true}}, false},
		{"added by a higher percent", treatedID, 100, map[string]firingHistory{treatedID: {earlier, false}}, true},
	} {
		holdout := Holdout{Segment: buildstore.Ref{Name: "vip"}, Percent: test.percent}
		person := profile.Person{CanonicalID: test.canonicalID, IDs: []string{heldID, treatedID}}
		assert.Equal(t, test.name, holdout.containsPerson(person, test.history), test.expected)
	}
}
