package insight

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
)

// calendar divides the query's range into hours, days, weeks or months. The boundaries are computed in Go and passed to
// ClickHouse, so that both agree on a day with no midnight and on an hour that occurs twice.
type calendar struct {
	// starts holds the start of each interval that overlaps the range, in ascending order.
	starts   []time.Time
	interval v1alpha1.Interval
	// observedFrom and observedUntil bound the part of the range that has elapsed.
	observedFrom, observedUntil time.Time
}

// buildCalendar returns the calendar of the query, or an ErrTooLarge if it has too many intervals.
func (e *queryExecution) buildCalendar() (calendar, error) {
	c := calendar{interval: e.Interval, observedFrom: e.from, observedUntil: timespan.Earlier(e.until, e.Now)}
	for start := c.getIntervalStart(e.from, 0); start.Before(e.until); start = c.getIntervalStart(start, 1) {
		c.starts = append(c.starts, start)
		if len(c.starts) > e.MaxIntervals() {
			return c, fmt.Errorf(
				"%w: the range holds more than %d intervals; take a longer interval, or a shorter range",
				ErrTooLarge, e.MaxIntervals())
		}
	}
	return c, nil
}

// getIntervalStart returns the start of the interval that contains t if offset is 0, or of the next one if it is 1.
func (c calendar) getIntervalStart(t time.Time, offset int) time.Time {
	year, month, day := t.Date()
	switch c.interval {
	case v1alpha1.Hour:
		// Truncate would be wrong in a zone whose offset is not a whole number of hours.
		t = t.Add(time.Duration(offset) * time.Hour)
		sinceFullHour := time.Duration(t.Minute())*time.Minute + time.Duration(t.Second())*time.Second +
			time.Duration(t.Nanosecond())
		return t.Add(-sinceFullHour)
	case v1alpha1.Week:
		daysSinceMonday := (int(t.Weekday()) + 6) % 7
		return timespan.StartOfDay(year, month, day-daysSinceMonday+7*offset, t.Location())
	case v1alpha1.Month:
		return timespan.StartOfDay(year, month+time.Month(offset), 1, t.Location())
	}
	return timespan.StartOfDay(year, month, day+offset, t.Location())
}

// isPartial reports whether some of the interval at index is outside the range, or has not elapsed.
func (c calendar) isPartial(index int) bool {
	start := c.starts[index]
	return start.Before(c.observedFrom) || c.getIntervalStart(start, 1).After(c.observedUntil)
}

// formatStart returns the start of the interval at index as a result shows it: a timestamp for an hour, else a date.
func (c calendar) formatStart(index int) string {
	if c.interval == v1alpha1.Hour {
		return c.starts[index].Format(time.RFC3339)
	}
	return c.starts[index].Format(time.DateOnly)
}

// findCellInterval returns the index of the interval for which formatStart returns cellTime. If there is none, it
// returns an ErrNoSuchCell.
func (c calendar) findCellInterval(cellTime string) (int, error) {
	for i := range c.starts {
		if c.formatStart(i) == cellTime {
			return i, nil
		}
	}
	return 0, newCellError("time: %q is not the start of an interval of the answer", cellTime)
}

// getIntervalIndex returns the index of the interval that contains unixMillis, or -1 if that is before the first.
func (c calendar) getIntervalIndex(unixMillis int64) int {
	return sort.Search(len(c.starts), func(i int) bool { return c.starts[i].UnixMilli() > unixMillis }) - 1
}

// buildIntervalIndexSQL returns an expression for the index of the interval that contains an event in the range.
func (c calendar) buildIntervalIndexSQL() string {
	// A first entry far in the past keeps the lists from being empty.
	starts := []string{fmt.Sprint(time.Time{}.UnixMilli())}
	indexes := []string{"0"}
	for i, start := range c.starts {
		starts = append(starts, fmt.Sprint(start.UnixMilli()))
		indexes = append(indexes, fmt.Sprint(i))
	}
	// roundDown finds the start of the event's interval, and transform maps that start to its index.
	return fmt.Sprintf("toUInt16(transform(roundDown(%[1]s, [%[2]s]), [%[2]s], [%[3]s], 0))",
		timestampMillisSQL, strings.Join(starts, ", "), strings.Join(indexes, ", "))
}

// countVisibleIntervals returns the number of leading intervals that a result shows: all that have started by now, and
// any later ones up to the last for which hasData returns true.
func (c calendar) countVisibleIntervals(now time.Time, hasData func(index int) bool) int {
	for i, start := range slices.Backward(c.starts) {
		if !start.After(now) || hasData(i) {
			return i + 1
		}
	}
	return 0
}
