package project

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestScheduledDate_OneBuildPerDate(t *testing.T) {
	zoneNames := []string{
		"UTC", "Europe/London", "America/Santiago", "America/Nuuk", "Africa/Cairo", "Australia/Lord_Howe",
		"America/St_Johns",
	}
	schedules := []Schedule{{}, {Minute: 30}, {Hour: 1, Minute: 30}, {Hour: 2}, {Hour: 23, Minute: 30}}
	for _, zoneName := range zoneNames {
		t.Run(zoneName, func(t *testing.T) {
			zone, err := time.LoadLocation(zoneName)
			assert.NoError(t, err)
			for _, schedule := range schedules {
				schedule.Zone = zone
				// In 2010, St John's set its clocks back across midnight.
				assertOneBuildPerDate(t, schedule, 2010)
				assertOneBuildPerDate(t, schedule, 2025)
			}
		})
	}
}

// assertOneBuildPerDate checks, at every half hour of year, that the scheduled date changes exactly at the predicted
// time of the next build, and that it advances by one day.
func assertOneBuildPerDate(t *testing.T, schedule Schedule, year int) {
	t.Helper()
	now := time.Date(year, 1, 1, 12, 0, 0, 0, time.UTC)
	expectedDate, expectedNext := schedule.ScheduledDate(now)
	for ; now.Year() == year; now = now.Add(30 * time.Minute) {
		actualDate, actualNext := schedule.ScheduledDate(now)
		if !now.Before(expectedNext) {
			previousDate, err := time.Parse(time.DateOnly, expectedDate)
			assert.NoError(t, err)
			expectedDate = previousDate.AddDate(0, 0, 1).Format(time.DateOnly)
			expectedNext = actualNext
		}
		if actualDate != expectedDate || !actualNext.Equal(expectedNext) || !actualNext.After(now) {
			t.Fatalf("%v at %s: expected %s until %s, got %s until %s",
				schedule, now, expectedDate, expectedNext, actualDate, actualNext)
		}
	}
}
