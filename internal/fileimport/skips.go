package fileimport

import (
	"errors"
	"fmt"
	"strings"
)

// The reasons to skip a row of an EventFile. `footfall import` prints them, also as JSON keys.
const (
	skipWrongFieldCount  = "wrong number of fields"
	skipNotAnObject      = "not a JSON object"
	skipNoUserID         = "no user id"
	skipRoundedUserID    = "user id rounded by a spreadsheet"
	skipNoMessageID      = "no message id"
	skipRoundedMessageID = "message id rounded by a spreadsheet"
	skipNoEventName      = "no event name"
	skipNoTime           = "no time"
	skipUnparsableTime   = "unreadable time"
	skipTimeOutOfRange   = "time outside 1900 to 2299"
	skipFutureTime       = "time more than a day in the future"
)

// SkipSummary counts the rows that were skipped for one reason.
type SkipSummary struct {
	Reason   string
	RowCount int
	// FirstLine is the line number of the first such row. FirstValue is its invalid cell, if one cell is the cause.
	FirstLine  int
	FirstValue string
}

// String formats the summary as `3 skipped: unreadable time (first on line 7: "soon")`.
func (s SkipSummary) String() string {
	first := cellSample{lineNumber: s.FirstLine, value: s.FirstValue}
	return fmt.Sprintf("%d skipped: %s (first on %s)", s.RowCount, s.Reason, first)
}

// SkipSummaries describes the rows that ForEachRow skipped, in the order in which each reason first occurred.
func (f *EventFile) SkipSummaries() []SkipSummary { return f.skips }

// SkipCounts returns the number of rows that ForEachRow skipped, by reason.
func (f *EventFile) SkipCounts() map[string]int {
	counts := make(map[string]int, len(f.skips))
	for _, summary := range f.skips {
		counts[summary.Reason] = summary.RowCount
	}
	return counts
}

// skipList holds one SkipSummary for each reason that has occurred.
type skipList []SkipSummary

// add counts one skipped row. It keeps sample if this is the first row with that reason.
func (l *skipList) add(reason string, sample cellSample) {
	for i := range *l {
		if summary := &(*l)[i]; summary.Reason == reason {
			summary.RowCount++
			return
		}
	}
	*l = append(*l, SkipSummary{Reason: reason, RowCount: 1, FirstLine: sample.lineNumber, FirstValue: sample.value})
}

// newNoEventsError returns the error for a file that has no valid event, with the reasons why its rows were skipped.
func (l skipList) newNoEventsError() error {
	if len(l) == 0 {
		return errors.New("the file has no rows below its header")
	}
	var causes []string
	advice := ""
	for _, summary := range l {
		causes = append(causes, summary.String())
		if summary.Reason == skipUnparsableTime {
			advice = "; write times as 2024-02-01 15:04:05 or, if they are numbers, give their unit with --time-unit"
		}
	}
	return fmt.Errorf("no row can be imported: %s%s", strings.Join(causes, ", "), advice)
}
