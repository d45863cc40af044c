package fileimport

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// The orders of the day, month and year fields in a date such as 01/02/03.
const (
	orderDMY = iota
	orderMDY
	orderYMD
	dateOrderCount
)

var (
	// dateOrderNames holds the value of --date-order for each order.
	dateOrderNames = [dateOrderCount]string{"dmy", "mdy", "ymd"}
	// firstFieldNames holds the field that comes first in each order.
	firstFieldNames = [dateOrderCount]string{"day", "month", "year"}

	monthNames = []string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	}
	weekdayNames = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
	// ordinalSuffixes may follow a number, as in "February 1st".
	ordinalSuffixes = []string{"st", "nd", "rd", "th"}
)

// date is a calendar date. The zero value means that the input is not a valid date.
type date struct{ year, month, day int }

// datesByOrder holds the date that one string denotes in each order. For an unambiguous string all are equal.
type datesByOrder [dateOrderCount]date

// dateParser infers the one field order that fits all dates of a file, and then parses dates in that order.
type dateParser struct {
	// order is orderDMY, orderMDY or orderYMD, or -1 until finishInference if --date-order is not set.
	order       int
	currentYear int
	// counterexamples holds, for each order, the first date that is invalid in it.
	counterexamples [dateOrderCount]cellSample
	// disagreements[a][b], for a < b, is the first date that has different values in the orders a and b.
	disagreements [dateOrderCount][dateOrderCount]cellSample

	// lastInput and lastDates cache the latest result, because consecutive rows usually have the same date.
	lastInput string
	lastDates datesByOrder
}

// observeDate records the orders in which input, the date part of cell, is valid. It reports whether input is valid in
// at least one order.
func (p *dateParser) observeDate(input string, cell cellSample) bool {
	dates := p.parseCached(input)
	if dates == (datesByOrder{}) {
		return false
	}
	for order, parsed := range dates {
		if parsed == (date{}) {
			p.counterexamples[order].setIfUnset(cell)
		}
		for otherOrder := range order {
			if dates[otherOrder] != parsed {
				p.disagreements[otherOrder][order].setIfUnset(cell)
			}
		}
	}
	return true
}

// finishInference sets p.order, unless it is set. It fails if no order fits all observed dates, or if two orders do and
// give different results.
func (p *dateParser) finishInference() error {
	if p.order >= 0 {
		return nil
	}
	var candidates []int
	for order, counterexample := range p.counterexamples {
		if !counterexample.isSet() {
			candidates = append(candidates, order)
		}
	}
	if len(candidates) == 0 {
		return fmt.Errorf("no single order fits all dates: %s is not day first, and %s is not month first; "+
			"pass --date-order dmy, mdy or ymd, and dates that do not fit are skipped",
			p.counterexamples[orderDMY], p.counterexamples[orderMDY])
	}
	p.order = candidates[0]
	for _, other := range candidates[1:] {
		if cell := p.disagreements[p.order][other]; cell.isSet() {
			return fmt.Errorf("%s could be %s first or %s first, and no other date tells which; "+
				"pass --date-order %s or --date-order %s",
				cell, firstFieldNames[p.order], firstFieldNames[other], dateOrderNames[p.order], dateOrderNames[other])
		}
	}
	return nil
}

// parseDate parses input in the order that finishInference chose. It returns the zero date if input is invalid in that
// order.
func (p *dateParser) parseDate(input string) date { return p.parseCached(input)[p.order] }

// parseCached is parseInAllOrders with a cache of one entry.
func (p *dateParser) parseCached(input string) datesByOrder {
	if input != p.lastInput {
		p.lastInput = input
		p.lastDates = p.parseInAllOrders(input)
	}
	return p.lastDates
}

// parseInAllOrders returns the date that input denotes in each order. The dates differ only if input consists of three
// numbers and the first is not a four-digit year.
func (p *dateParser) parseInAllOrders(input string) datesByOrder {
	numbers, month, ok := splitDateFields(input)
	if !ok {
		return datesByOrder{}
	}
	var unambiguous date
	switch {
	case month != "":
		unambiguous = p.newDateWithMonth(month, numbers)
	case len(numbers) == 1 && len(numbers[0]) == len("20060102"):
		unambiguous = p.newDate(numbers[0][:4], numbers[0][4:6], numbers[0][6:])
	case len(numbers) == 3 && len(numbers[0]) == 4:
		unambiguous = p.newDate(numbers[0], numbers[1], numbers[2])
	case len(numbers) == 3:
		return datesByOrder{
			orderDMY: p.newDate(numbers[2], numbers[1], numbers[0]),
			orderMDY: p.newDate(numbers[2], numbers[0], numbers[1]),
			orderYMD: p.newDate(numbers[0], numbers[1], numbers[2]),
		}
	}
	return datesByOrder{orderDMY: unambiguous, orderMDY: unambiguous, orderYMD: unambiguous}
}

// newDateWithMonth returns a date whose month was written as a word. numbers must be the day and the year. The first
// number is the year if it has four digits, or if p.order is orderYMD and the second number has fewer than four.
func (p *dateParser) newDateWithMonth(month string, numbers []string) date {
	if len(numbers) != 2 {
		return date{}
	}
	if len(numbers[0]) == 4 || (p.order == orderYMD && len(numbers[1]) < 4) {
		return p.newDate(numbers[0], month, numbers[1])
	}
	return p.newDate(numbers[1], month, numbers[0])
}

// splitDateFields returns the numbers in input and, if input names a month, that month's number. It ignores weekdays,
// "at" and "of". ok is false if input has any other word.
func splitDateFields(input string) (numbers []string, month string, ok bool) {
	numbers = make([]string, 0, 3)
	isSeparator := func(r rune) bool {
		return (!unicode.IsLetter(r) && !unicode.IsDigit(r)) || strings.ContainsRune("年月日", r)
	}
	for word := range strings.FieldsFuncSeq(strings.ToLower(input), isSeparator) {
		digits, suffix := cutDigits(word)
		switch {
		case digits != "" && (suffix == "" || slices.Contains(ordinalSuffixes, suffix)):
			numbers = append(numbers, digits)
		case month == "" && findIndexByAbbreviation(monthNames, word) >= 0:
			month = strconv.Itoa(findIndexByAbbreviation(monthNames, word) + 1)
		case word != "at" && word != "of" && findIndexByAbbreviation(weekdayNames, word) < 0:
			return nil, "", false
		}
	}
	return numbers, month, true
}

// findIndexByAbbreviation returns the index of the first element of names that starts with word. It returns -1 if there
// is none, or if word has fewer than three letters.
func findIndexByAbbreviation(names []string, word string) int {
	return slices.IndexFunc(names, func(name string) bool { return len(word) >= 3 && strings.HasPrefix(name, word) })
}

// newDate returns the date with these digits, or the zero date if the calendar has no such day. A two-digit year is the
// latest matching year up to p.currentYear+1, and is invalid if that is before 1970.
func (p *dateParser) newDate(year, month, day string) date {
	if (len(year) != 2 && len(year) != 4) || len(month) > 2 || len(day) > 2 {
		return date{}
	}
	result := date{year: parseDigits(year), month: parseDigits(month), day: parseDigits(day)}
	if len(year) == 2 {
		result.year += 2000
		if result.year > p.currentYear+1 {
			result.year -= 100
		}
		if result.year < 1970 {
			return date{}
		}
	}
	// time.Date normalizes a day that does not exist, such as 30 February, into the next month.
	normalized := time.Date(result.year, time.Month(result.month), result.day, 0, 0, 0, 0, time.UTC)
	if int(normalized.Month()) != result.month || normalized.Day() != result.day {
		return date{}
	}
	return result
}
