package plan

import (
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
)

// Range is the compiled spec.range of an insight or a dataset. Either Last or From is set.
type Range struct {
	// Last is a look-back window that ends now.
	Last timespan.Span
	// From is the midnight that starts the range. Until is the midnight that ends it, or zero if it has no end.
	From, Until time.Time
}

// Bounds returns the range, at the time now, as the half-open interval [from, until). A range with no end ends with
// the current day in zone, so that it includes the events of a client whose clock is slightly fast.
func (r Range) Bounds(now time.Time, zone *time.Location) (from, until time.Time) {
	from = r.From.In(zone)
	if !r.Last.IsZero() {
		from = r.Last.LookbackStart(now, zone).In(zone).Truncate(time.Millisecond)
	}
	until = r.Until
	if until.IsZero() {
		year, month, day := now.In(zone).Date()
		until = timespan.StartOfDay(year, month, day+1, zone)
	}
	return from, timespan.Later(from, until).In(zone)
}

// compileRange compiles spec.range, and records an error unless it has either last, or from with an optional to. The
// date in to is inclusive.
func (c *compiler) compileRange(spec v1alpha1.Range) Range {
	r := Range{
		Last:  c.parseSpan("spec.range.last", spec.Last),
		From:  c.parseMidnight("spec.range.from", spec.From, 0),
		Until: c.parseMidnight("spec.range.to", spec.To, 1),
	}
	hasLast := spec.Last != ""
	hasFrom := spec.From != ""
	switch {
	case hasLast == hasFrom || hasLast && spec.To != "":
		c.addErrorf("spec.range", "must have either last, or from with an optional to")
	case !r.Until.IsZero() && !r.Until.After(r.From):
		c.addErrorf("spec.range.to", "%s is before from, %s", spec.To, spec.From)
	}
	return r
}

// parseMidnight returns the start of the day that is dayOffset days after date, in c.zone. It returns the zero time if
// date is empty or invalid, and records an error for an invalid one.
func (c *compiler) parseMidnight(field string, date v1alpha1.Date, dayOffset int) time.Time {
	if date == "" {
		return time.Time{}
	}
	// Some YAML tools write an unquoted date back as a timestamp.
	day, err := time.Parse(time.DateOnly, strings.TrimSuffix(string(date), "T00:00:00Z"))
	if err != nil || day.Year() < 1970 || day.Year() > 2200 {
		c.addErrorf(field, "%q is not a date from 1970 to 2200, written as 2026-12-31", date)
		return time.Time{}
	}
	return timespan.StartOfDay(day.Year(), day.Month(), day.Day()+dayOffset, c.zone)
}

// parseSpan parses a duration such as "30d". It returns the zero Span if duration is empty or invalid, and records an
// error for an invalid one.
func (c *compiler) parseSpan(field string, duration v1alpha1.Duration) timespan.Span {
	if duration == "" {
		return timespan.Span{}
	}
	span, err := timespan.Parse(string(duration))
	if err != nil {
		c.addErrorf(field, "%v", err)
	}
	return span
}
