package deletionlog

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestRetention_CutoffIsAMidnightInTheZone(t *testing.T) {
	zone := time.FixedZone("UTC+9", 9*60*60)
	// It is already March 11 in the zone.
	now := time.Date(2026, 3, 10, 20, 0, 0, 0, time.UTC)
	assert.DeepEqual(t, "cutoff of 7 days", Retention{Days: 7}.Cutoff(now, zone), time.Date(2026, 3, 4, 0, 0, 0, 0, zone))
	assert.DeepEqual(t, "cutoff of no retention", Retention{}.Cutoff(now, zone), time.Time{})
}

func TestRetention_IsShorterThanTreatsZeroAsForever(t *testing.T) {
	tests := []struct {
		days, otherDays uint32
		expected        bool
	}{{7, 30, true}, {7, 7, false}, {30, 7, false}, {7, 0, true}, {0, 7, false}, {0, 0, false}}
	for _, test := range tests {
		actual := Retention{Days: test.days}.IsShorterThan(Retention{Days: test.otherDays})
		assert.Equal(t, fmt.Sprintf("%d days are shorter than %d", test.days, test.otherDays), actual, test.expected)
	}
}
