// Package timespan parses the durations in specs, such as "30d", and does calendar arithmetic in a Project's time zone.
package timespan

import (
	"fmt"
	"regexp"
	"strconv"
	"time"
)

const (
	day = 24 * time.Hour
	// maxLength is a century, which exceeds any event history and fits easily in a time.Duration.
	maxLength = 36500 * day
)

var (
	spanPattern   = regexp.MustCompile(`^([0-9]+)([dhms])$`)
	unitsBySuffix = map[string]time.Duration{"d": day, "h": time.Hour, "m": time.Minute, "s": time.Second}
)

// Span is a number of calendar days, or an elapsed time. Spans with the same meaning are equal under ==, so 60m equals
// 1h, but 24h differs from 1d. The zero Span is unbounded: it stands for all time.
type Span struct {
	length time.Duration
	inDays bool
}

// Parse parses a positive integer followed by one unit: "30d", "12h", "90m" or "30s".
func Parse(input string) (Span, error) {
	match := spanPattern.FindStringSubmatch(input)
	if match == nil {
		return Span{}, fmt.Errorf(
			"%q is not a length of time; write a whole number and one unit, as in 30d, 12h, 90m or 30s", input)
	}
	digits, suffix := match[1], match[2]
	unit := unitsBySuffix[suffix]
	count, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || count > int64(maxLength/unit) {
		return Span{}, fmt.Errorf("%q is too long; the maximum is %dd", input, maxLength/day)
	}
	if count == 0 {
		return Span{}, fmt.Errorf("%q is zero; the minimum is 1%s", input, suffix)
	}
	return Span{length: time.Duration(count) * unit, inDays: unit == day}, nil
}

// IsZero reports whether s is unbounded.
func (s Span) IsZero() bool { return s.length == 0 }

// InDays reports whether s counts calendar days, so that a look-back of s starts at a midnight.
func (s Span) InDays() bool { return s.inDays }

// Duration returns s as elapsed time, counting a day as 24 hours.
func (s Span) Duration() time.Duration { return s.length }

// String returns the canonical form of s that Parse accepts, or "" for the zero Span. The result is hashed into stored
// keys, so it must not change.
func (s Span) String() string {
	switch {
	case s.IsZero():
		return ""
	case s.inDays:
		return fmt.Sprintf("%dd", s.length/day)
	case s.length%time.Hour == 0:
		return fmt.Sprintf("%dh", s.length/time.Hour)
	case s.length%time.Minute == 0:
		return fmt.Sprintf("%dm", s.length/time.Minute)
	default:
		return fmt.Sprintf("%ds", s.length/time.Second)
	}
}

// LookbackStart returns the first instant of the look-back window of length s that ends at now. For the zero Span it
// returns the zero time.
//
// A window in days covers that many whole days in zone before now's day, and that day up to now. Midnight belongs to
// the day that it begins, so from the midnight that ends 9 December, 2d covers the 8th and the 9th. Any other window is
// elapsed time.
func (s Span) LookbackStart(now time.Time, zone *time.Location) time.Time {
	switch {
	case s.IsZero():
		return time.Time{}
	case s.inDays:
		year, month, today := now.In(zone).Date()
		return StartOfDay(year, month, today-int(s.length/day), zone)
	default:
		return now.Add(-s.length)
	}
}

// StartOfDay returns the first instant of a date in zone, even where a clock change skips or repeats 00:00. As with
// time.Date, dayOfMonth may be outside the month, so dayOfMonth+1 gives the end of a day.
func StartOfDay(year int, month time.Month, dayOfMonth int, zone *time.Location) time.Time {
	midnightUTC := time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC)
	// time.Date may choose either side of a clock change. So this goes through the zone's periods of constant offset in
	// order, starting a day early, and finds the first that contains midnight or starts after it.
	periodStart := midnightUTC.Add(-day).In(zone)
	for {
		_, offsetSeconds := periodStart.Zone()
		midnight := midnightUTC.Add(-time.Duration(offsetSeconds) * time.Second).In(zone)
		if midnight.Before(periodStart) {
			// The clock change skipped midnight.
			return periodStart
		}
		_, periodEnd := periodStart.ZoneBounds()
		isLastPeriod := !periodEnd.After(periodStart)
		if isLastPeriod || midnight.Before(periodEnd) {
			return midnight
		}
		periodStart = periodEnd
	}
}
