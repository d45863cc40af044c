package fileimport

import (
	"strings"
	"time"
)

// splitDateTime splits cell into its date and its time of day, which is empty if cell has none.
func splitDateTime(cell string) (datePart, timePart string) {
	cell = foldFullWidth(cell)
	colonIndex := strings.IndexByte(cell, ':')
	if colonIndex < 0 {
		// For example 20240201150405 or 20240201T150405Z.
		if digits, rest := cutDigits(cell); isCompactDateTime(digits) {
			return digits[:8], digits[8:] + strings.TrimLeft(rest, "T ")
		}
		return cell, ""
	}

	beforeHour := strings.TrimRight(cell[:colonIndex], "0123456789")
	// In a web server's log the first colon follows the year: 01/Feb/2024:15:04:05.
	if colonIndex-len(beforeHour) == len("2006") {
		return cell[:colonIndex], cell[colonIndex+1:]
	}
	datePart = strings.TrimRight(beforeHour, "Tt")
	timePart = cell[len(beforeHour):]

	// The Unix date command puts the year last: Thu Feb 1 15:04:05 2024.
	yearIndex := len(timePart) - len(" 2006")
	if yearIndex > 0 && timePart[yearIndex] == ' ' && isPlainInteger(timePart[yearIndex+1:]) {
		return datePart + timePart[yearIndex:], timePart[:yearIndex]
	}
	return datePart, timePart
}

// timeOfDayLayouts are the layouts of a normalized time of day. Package time accepts a fraction after any seconds
// field.
var timeOfDayLayouts = listTimeOfDayLayouts()

func listTimeOfDayLayouts() []string {
	var layouts []string
	for _, clock := range []string{"15:04:05", "15:04", "3:04:05PM", "3:04PM", "150405", "1504"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			layouts = append(layouts, clock+offset)
		}
	}
	return layouts
}

// timeOfDayNormalizer converts an upper-case time of day to one of timeOfDayLayouts. Zone abbreviations other than UTC
// and GMT are left to fail parsing, because CST and IST each name several zones.
var timeOfDayNormalizer = strings.NewReplacer(
	" ", "", "\u00a0", "", "\u202f", "", "A.M.", "AM", "P.M.", "PM",
	"+0000 UTC", "Z", "UTC+", "+", "UTC-", "-", "GMT+", "+", "GMT-", "-", "UTC", "Z", "GMT", "Z",
)

// needsNormalizing reports whether r is a space or a letter other than Z.
func needsNormalizing(r rune) bool { return r == ' ' || (r > '9' && r != ':' && r != 'Z') }

// parseTimeOfDay parses input, which is midnight if it is empty. The returned location is the UTC offset in input, or
// else p.location. Only the clock fields of timeOfDay are meaningful.
func (p *timeParser) parseTimeOfDay(input string) (timeOfDay time.Time, location *time.Location, ok bool) {
	if input == "" {
		return time.Time{}, p.location, true
	}
	if strings.ContainsFunc(input, needsNormalizing) {
		// JavaScript appends the zone's name in parentheses.
		input, _, _ = strings.Cut(input, " (")
		input = timeOfDayNormalizer.Replace(strings.ToUpper(input))
	}
	timeOfDay, ok = p.parseWithAnyLayout(input)
	// p.lastLayout is now the layout that matched. A Z in it means that input has a UTC offset.
	if strings.Contains(p.lastLayout, "Z") {
		return timeOfDay, timeOfDay.Location(), ok
	}
	return timeOfDay, p.location, ok
}

// parseWithAnyLayout parses input with p.lastLayout, or else with the first of timeOfDayLayouts that matches, which
// becomes p.lastLayout.
func (p *timeParser) parseWithAnyLayout(input string) (time.Time, bool) {
	if parsed, err := time.ParseInLocation(p.lastLayout, input, time.UTC); err == nil {
		return parsed, true
	}
	for _, layout := range timeOfDayLayouts {
		if parsed, err := time.ParseInLocation(layout, input, time.UTC); err == nil {
			p.lastLayout = layout
			return parsed, true
		}
	}
	return time.Time{}, false
}
