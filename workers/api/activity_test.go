package api

import (
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/test/assert"
)

// The intervals and the previous period follow the local clock across a daylight saving change.
func TestNewActivityPeriod_AcrossDaylightSavingChange(t *testing.T) {
	london, err := time.LoadLocation("Europe/London")
	assert.NoError(t, err)
	// Daylight saving time started on the 29th.
	now := time.Date(2026, 3, 30, 12, 7, 0, 0, london)
	formatTimes := func(times ...time.Time) string {
		var formatted []string
		for _, instant := range times {
			formatted = append(formatted, instant.In(london).Format("02 15:04"))
		}
		return strings.Join(formatted, ", ")
	}
	tests := []struct{ lookBack, expectedStarts, expectedPrevious string }{
		{"2d", "28 00:00, 29 00:00, 30 00:00", "25 00:00, 27 12:10"},
		{"15m", "30 11:55, 30 12:00, 30 12:05", "30 11:40, 30 11:55"},
	}
	for _, test := range tests {
		t.Run(test.lookBack, func(t *testing.T) {
			lookBack, err := timespan.Parse(test.lookBack)
			assert.NoError(t, err)
			period := newActivityPeriod(lookBack, now, london)
			assert.Equal(t, "starts", formatTimes(period.starts...), test.expectedStarts)
			assert.Equal(t, "end", formatTimes(period.until), "30 12:10")
			previous := formatTimes(period.previousFrom, period.previousUntil)
			assert.Equal(t, "previous period", previous, test.expectedPrevious)
		})
	}
}
