package project

import (
	"time"

	"footfall.dev/footfall/internal/base/timespan"
)

// Schedule is the local time of day at which the daily build runs.
type Schedule struct {
	Hour   int
	Minute int
	Zone   *time.Location
}

// ScheduledDate returns the date, as YYYY-MM-DD, of the latest daily build whose time is not after now, and the time
// of the next build. Every date has exactly one build, even if a daylight saving change skips or repeats its time.
func (s Schedule) ScheduledDate(now time.Time) (date string, nextBuildAt time.Time) {
	year, month, day := now.In(s.Zone).Date()
	// A clock change near midnight can move a build into an adjacent day, so the search starts from tomorrow.
	day++
	for now.Before(s.getBuildTime(year, month, day)) {
		day--
	}
	date = time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	return date, s.getBuildTime(year, month, day+1)
}

// getBuildTime returns the time of the build of a date. It normalizes an out-of-range day as time.Date does.
func (s Schedule) getBuildTime(year int, month time.Month, day int) time.Time {
	buildTime := time.Date(year, month, day, s.Hour, s.Minute, 0, 0, s.Zone)
	// time.Date can resolve a local time that a clock change skips to the previous evening.
	return timespan.Later(buildTime, timespan.StartOfDay(year, month, day, s.Zone))
}
