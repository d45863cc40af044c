package fileimport

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	// minYear and maxYear are the range of ClickHouse's DateTime64.
	minYear = 1900
	maxYear = 2299
	// maxFutureOffset is how far in the future an imported event may be.
	maxFutureOffset = 24 * time.Hour
)

var (
	// unitDurations maps each value of --time-unit except excel to its duration.
	unitDurations = map[string]time.Duration{
		"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond,
	}
	// unitsByDigitCount maps the number of digits in a Unix time to its unit. This is unambiguous for times from 1973
	// to 2286.
	unitsByDigitCount = map[int]string{9: "s", 10: "s", 12: "ms", 13: "ms", 15: "us", 16: "us", 18: "ns", 19: "ns"}
)

// timeParser parses the cells of an EventFile's time column: numeric timestamps, and dates with an optional time of
// day.
type timeParser struct {
	dateParser dateParser
	// location applies to times without a UTC offset.
	location *time.Location
	// unit is the value of --time-unit, or empty to infer the unit of each number.
	unit string
	// maxTime is the latest time that is accepted.
	maxTime time.Time
	// lastLayout is the layout of the latest time of day, which is tried first for the next.
	lastLayout string

	// These fields cache the latest result of parseCell. They start as the result for an empty cell.
	lastCell       string
	lastTime       time.Time
	lastSkipReason string
}

// newTimeParser returns a parser for options. now determines the latest accepted time, and the century of two-digit
// years.
func newTimeParser(options EventFileOptions, now time.Time) *timeParser {
	return &timeParser{
		dateParser:     dateParser{order: slices.Index(dateOrderNames[:], options.DateOrder), currentYear: now.Year()},
		location:       cmp.Or(options.TimeZone, time.UTC),
		unit:           options.TimeUnit,
		maxTime:        now.Add(maxFutureOffset),
		lastLayout:     time.TimeOnly,
		lastSkipReason: skipNoTime,
	}
}

// observeCell adds cell to the evidence for the date order. It reports whether cell is a number or has a valid date.
func (p *timeParser) observeCell(cell cellSample) bool {
	if _, _, ok := p.splitNumericTime(cell.value); ok {
		return true
	}
	datePart, _ := splitDateTime(cell.value)
	return p.dateParser.observeDate(datePart, cell)
}

// parseCell returns the time in cell, or the reason to skip its row: the time is missing, invalid or out of range.
func (p *timeParser) parseCell(cell string) (parsed time.Time, skipReason string) {
	if cell == p.lastCell {
		return p.lastTime, p.lastSkipReason
	}
	parsed, ok := p.parseTime(cell)
	year := parsed.UTC().Year()
	switch {
	case !ok && isPlaceholder(cell):
		skipReason = skipNoTime
	case !ok:
		skipReason = skipUnparsableTime
	case year < minYear || year > maxYear:
		skipReason = skipTimeOutOfRange
	case parsed.After(p.maxTime):
		skipReason = skipFutureTime
	}
	p.lastCell = cell
	p.lastTime = parsed
	p.lastSkipReason = skipReason
	return parsed, skipReason
}

// parseTime parses cell without checking the range of the result.
func (p *timeParser) parseTime(cell string) (time.Time, bool) {
	if integer, fraction, ok := p.splitNumericTime(cell); ok {
		return p.parseNumericTime(integer, fraction)
	}
	datePart, timePart := splitDateTime(cell)
	day := p.dateParser.parseDate(datePart)
	if day == (date{}) {
		return time.Time{}, false
	}
	timeOfDay, location, ok := p.parseTimeOfDay(timePart)
	hour, minute, second := timeOfDay.Clock()
	nanos := timeOfDay.Nanosecond()
	return time.Date(day.year, time.Month(day.month), day.day, hour, minute, second, nanos, location), ok
}

// splitNumericTime returns the integer and fractional digits of cell, if it is a count of time units (a Unix time or an
// Excel serial date). Unless p.unit is set, 20240201 and 20240201150405 are dates instead.
func (p *timeParser) splitNumericTime(cell string) (integer, fraction string, ok bool) {
	if p.unit == "" && isCompactDateTime(cell) {
		return "", "", false
	}
	if isPlainInteger(cell) {
		return cell, "", true
	}
	var buffer [32]byte
	number, ok := appendNumberWithEitherMark(buffer[:0], cell)
	// A timestamp with an exponent was rounded by a spreadsheet, and may be wrong by hours.
	if !ok || strings.ContainsAny(cell, "eE") {
		return "", "", false
	}
	integer, fraction, _ = strings.Cut(string(number), ".")
	return integer, fraction, true
}

// isCompactDateTime reports whether cell has the form YYYYMMDD, YYYYMMDDhhmm or YYYYMMDDhhmmss, in the years 19xx or
// 20xx.
func isCompactDateTime(cell string) bool {
	hasCompactLength := len(cell) == 8 || len(cell) == 12 || len(cell) == 14
	return hasCompactLength && isPlainInteger(cell) && (cell[:2] == "19" || cell[:2] == "20")
}

// parseNumericTime converts the result of splitNumericTime to a time. A negative number requires p.unit.
func (p *timeParser) parseNumericTime(integer, fraction string) (time.Time, bool) {
	count, err := strconv.ParseInt(integer, 10, 64)
	unit := cmp.Or(p.unit, unitsByDigitCount[len(integer)])
	if err != nil || unit == "" || (count < 0 && p.unit == "") {
		return time.Time{}, false
	}
	// billionths is the fraction, in billionths of the unit.
	// The digits are padded with zeros, or truncated, to nine.
	billionths := int64(parseDigits((fraction + "000000000")[:9]))
	if integer[0] == '-' {
		billionths = -billionths
	}
	if unit == "excel" {
		return p.convertExcelSerial(count, billionths)
	}
	unitNanos := int64(unitDurations[unit])
	unitsPerSecond := int64(time.Second) / unitNanos
	seconds := count / unitsPerSecond
	nanos := count%unitsPerSecond*unitNanos + billionths*unitNanos/1e9
	return time.Unix(seconds, nanos).In(p.location), true
}

// convertExcelSerial converts days, and billionths of a day, since 30 December 1899 in p.location. It rounds to
// milliseconds.
func (p *timeParser) convertExcelSerial(days, billionths int64) (time.Time, bool) {
	millis := int(math.Round(float64(billionths) * 86_400 / 1e6))
	converted := time.Date(1899, 12, 30+int(days), 0, 0, millis/1000, millis%1000*1e6, p.location)
	return converted, days > 0 && days < 1e7
}
