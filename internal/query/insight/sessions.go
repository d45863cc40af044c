package insight

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// This file assigns events to sessions as the view session_events does. A client session is the events of one person
// that have the same session id. A gap session is made of events that have no session id and join no client session.

const (
	// sessionTimeout is the idle time that ends a session.
	sessionTimeout = 30 * time.Minute
	// sessionScanMargin is how far beyond each end of the range events are read, to find the whole of a client session
	// that crosses that end.
	sessionScanMargin = 24 * time.Hour
)

// countSessions fills grid for a trend that measures sessions. In each group, a session counts in the interval of its
// first event that matches the trend's selection (its event name and filter). If e.cell is set, as by FindPeople, it
// also stores in e.cellPeople the people who have a session in requestedCell.
func (e *queryExecution) countSessions(
	ctx context.Context, intervals calendar, grid trendGrid, requestedCell gridCell,
) error {
	// The scan reads all activity, because any of it can keep a session open.
	newSpec := func(q *clickhouse.Query) scanSpec {
		isSelectedSQL := "(" + buildSelectionSQL(q, e.Trend.Selection) + " AND " + e.buildInRangeSQL(q) + ")"
		return scanSpec{where: "activity OR " + isSelectedSQL, conditions: []string{isSelectedSQL}, label: "session_id"}
	}
	widened := *e
	widened.from = e.from.Add(-sessionScanMargin)
	widened.until = e.until.Add(sessionScanMargin)

	totalColumn := len(intervals.starts)
	sessionCounts := map[gridCell]int64{}
	err := widened.scanSequences(ctx, newSpec, func(sequences iter.Seq[eventSequence]) func() {
		partitionCounts := map[gridCell]int64{}
		var cellDenseIDs []uint64
		finder := sessionFinder{endMillis: map[string]int64{}, countedGroups: map[string]uint16{}}
		for sequence := range sequences {
			for groupIndex, startMillis := range finder.iterateStarts(sequence) {
				for _, column := range [...]int{intervals.getIntervalIndex(startMillis), totalColumn} {
					cell := gridCell{groupIndex: groupIndex, column: column}
					partitionCounts[cell]++
					if e.cell != nil && cell == requestedCell {
						cellDenseIDs = append(cellDenseIDs, sequence.denseID)
					}
				}
			}
		}
		return func() {
			for cell, count := range partitionCounts {
				sessionCounts[cell] += count
			}
			e.cellPeople.Add(cellDenseIDs...)
		}
	})
	if err != nil {
		return err
	}
	for cell, count := range sessionCounts {
		grid[cell.groupIndex][cell.column] = json.Number(strconv.FormatInt(count, 10))
	}
	return nil
}

// sessionFinder finds the sessions of one person at a time, in a sequence whose labels are session ids. Its maps are
// reused between people.
type sessionFinder struct {
	// endMillis maps the id of each client session to the timestamp of its last event.
	endMillis map[string]int64
	// countedGroups maps a session id to the mask of the groups that have been yielded for it. The empty id stands for
	// the current gap session.
	countedGroups map[string]uint16
}

// iterateStarts yields, for each session of sequence and each group in which the session has an event that matches the
// trend's selection, the group's index and the timestamp of the first such event.
func (f sessionFinder) iterateStarts(sequence eventSequence) iter.Seq2[int, int64] {
	return func(yield func(groupIndex int, timestampMillis int64) bool) {
		clear(f.countedGroups)
		// previousMillis is the timestamp of the last event that was in no client session.
		var previousMillis int64
		for event, sessionID := range f.iterateClientSessions(sequence) {
			if sessionID == "" {
				if event.timestampMillis-previousMillis >= sessionTimeout.Milliseconds() {
					// A new gap session starts, so each group can be counted again.
					delete(f.countedGroups, sessionID)
				}
				previousMillis = event.timestampMillis
			}
			newGroups := sequence.groupMask(event) &^ f.countedGroups[sessionID]
			if event.conditionMask == 0 || newGroups == 0 {
				continue
			}
			f.countedGroups[sessionID] |= newGroups
			for groupIndex := range iterateSetBits(uint32(newGroups)) {
				if !yield(groupIndex, event.timestampMillis) {
					return
				}
			}
		}
	}
}

// iterateClientSessions yields each event of sequence with the id of its client session, or the empty string. An event
// with no session id joins the client session that ends last among those that have started, unless that one ended at
// least sessionTimeout earlier.
func (f sessionFinder) iterateClientSessions(sequence eventSequence) iter.Seq2[sequenceEvent, string] {
	return func(yield func(sequenceEvent, string) bool) {
		events := sequence.events
		clear(f.endMillis)
		for _, event := range events {
			if sessionID := sequence.label(event); sessionID != "" {
				f.endMillis[sessionID] = event.timestampMillis
			}
		}
		// latestID is the client session that ends last among those of events[:startedCount].
		latestID := ""
		startedCount := 0
		for _, event := range events {
			sessionID := sequence.label(event)
			if sessionID == "" && len(f.endMillis) > 0 {
				for startedCount < len(events) && events[startedCount].timestampMillis <= event.timestampMillis {
					latestID = f.chooseLaterSession(latestID, sequence.label(events[startedCount]))
					startedCount++
				}
				if event.timestampMillis < f.endMillis[latestID]+sessionTimeout.Milliseconds() {
					sessionID = latestID
				}
			}
			if !yield(event, sessionID) {
				return
			}
		}
	}
}

// chooseLaterSession returns the session id, a or b, that ends later or, if they end together, is greater. It returns
// an empty id only if both are empty.
func (f sessionFinder) chooseLaterSession(a, b string) string {
	if a == "" || b == "" {
		return cmp.Or(a, b)
	}
	if cmp.Or(cmp.Compare(f.endMillis[a], f.endMillis[b]), cmp.Compare(a, b)) > 0 {
		return a
	}
	return b
}
