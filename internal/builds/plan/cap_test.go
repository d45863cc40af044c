package plan_test

import (
	"testing"
	"time"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/test/assert"
)

// Each case offers firings to the cap at the times in seconds, in that order, and expects the listed ones to be
// admitted. A firing is one match of a rule, or one membership change that a trigger reacts to.
func TestCap_Admit(t *testing.T) {
	twicePerTenSeconds := plan.Cap{Times: 2, Per: 10 * time.Second}
	for _, test := range []struct {
		name              string
		cap               plan.Cap
		seconds, expected []int64
	}{
		{"zero cap", plan.Cap{}, []int64{1, 1, 1}, []int64{1, 1, 1}},
		{"Per is exclusive", twicePerTenSeconds, []int64{100, 101, 109, 110, 110, 111}, []int64{100, 101, 110, 111}},
		{"late firings", twicePerTenSeconds, []int64{100, 101, 95, 91, 92}, []int64{100, 101, 91}},
	} {
		t.Run(test.name, func(t *testing.T) {
			var times []time.Time
			var admitted []int64
			for _, second := range test.seconds {
				var isAdmitted bool
				times, isAdmitted = test.cap.Admit(times, time.Unix(second, 0))
				if isAdmitted {
					admitted = append(admitted, second)
				}
			}
			assert.DeepEqual(t, "admitted firings", admitted, test.expected)
		})
	}
}
