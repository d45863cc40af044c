package insight

import (
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// computeRetention returns one cohort per interval: the people who did the start event in it, and how many of them did
// the return event in each later interval. Unless the retention is recurring, a person is only in the cohort of their
// first start event ever.
//
// If e.cell is set, as by FindPeople, it stores the people of that cell in e.cellPeople and returns no cohorts.
func (e *queryExecution) computeRetention(ctx context.Context) ([]v1alpha1.Cohort, error) {
	intervals, err := e.buildCalendar()
	if err != nil {
		return nil, err
	}
	firstTimeOnly := !e.Retention.Recurring
	cohortPeople, startedEarlier, err := e.readActivePeople(ctx, intervals, e.Retention.Start, firstTimeOnly)
	if err != nil {
		return nil, err
	}
	returningPeople := slices.Clone(cohortPeople)
	if e.Retention.Return != e.Retention.Start {
		returningPeople, _, err = e.readActivePeople(ctx, intervals, e.Retention.Return, false)
		if err != nil {
			return nil, err
		}
	}
	for i, people := range cohortPeople {
		if firstTimeOnly {
			cohortPeople[i] = people.AndNot(startedEarlier)
			startedEarlier = startedEarlier.Or(people)
		}
		if e.peopleFilter != nil {
			cohortPeople[i] = cohortPeople[i].And(e.peopleFilter)
		}
	}
	if e.cell != nil {
		return nil, e.collectRetentionCellPeople(intervals, cohortPeople, returningPeople)
	}

	hasData := func(i int) bool { return len(cohortPeople[i]) > 0 || len(returningPeople[i]) > 0 }
	cohortCount := intervals.countVisibleIntervals(e.Now, hasData)
	cohorts := make([]v1alpha1.Cohort, cohortCount)
	overlaps := bitmap.CountPairwiseOverlaps(cohortPeople[:cohortCount], returningPeople[:cohortCount])
	for i, returnCounts := range overlaps {
		cohorts[i] = v1alpha1.Cohort{
			Start:   v1alpha1.Date(intervals.formatStart(i)),
			People:  append([]int64{cohortPeople[i].Count()}, returnCounts...),
			Partial: intervals.isPartial(i),
		}
	}
	return cohorts, nil
}

// readActivePeople returns, for each interval, the people who have an event that matches selection (an event name and a
// filter). If includeEarlier is true, it also returns those who have such an event before the range. It does not apply
// e.peopleFilter.
func (e *queryExecution) readActivePeople(
	ctx context.Context, intervals calendar, selection *plan.Selection, includeEarlier bool,
) (byInterval []bitmap.Set, earlier bitmap.Set, err error) {
	q := e.DB.NewQuery()
	timeFilterSQL := e.buildInRangeSQL(q)
	if includeEarlier {
		timeFilterSQL = "timestamp < " + q.Bind(e.until)
	}
	// An event's label is the index of its interval, or earlierIndex if it is before the range.
	earlierIndex := len(intervals.starts)
	labelSQL := fmt.Sprintf("toUInt16(if(timestamp < %s, %d, %s)) AS label",
		q.Bind(e.from), earlierIndex, intervals.buildIntervalIndexSQL())
	// The bitmaps hold senders (each event's user id, or else its anonymous id), which are then mapped to people.
	sendersSQL := e.Aggregates.BuildSenderBitmapsSQL(q, aggregate.EventScan{
		Columns:   labelSQL,
		Where:     buildSelectionSQL(q, selection) + " AND " + timeFilterSQL,
		Indexable: selection.Where == nil && (e.Range.Last.IsZero() || e.Range.Last.InDays()),
	})
	readSenders := func() ([]bitmap.Set, error) { return bitmap.ReadByIndex(ctx, q, earlierIndex+1, sendersSQL) }
	people, err := e.Aggregates.Snapshot.MapSetsToPeople(ctx, e.DB, readSenders)
	if err != nil {
		return nil, nil, fmt.Errorf("reading the active people of %d intervals: %w", len(intervals.starts), err)
	}
	return people[:earlierIndex], people[earlierIndex], nil
}

// collectRetentionCellPeople sets e.cellPeople to the people of the cohort e.cell.Time who returned e.cell.Period
// intervals later. Period 0 is the whole cohort.
func (e *queryExecution) collectRetentionCellPeople(
	intervals calendar, cohortPeople, returningPeople []bitmap.Set,
) error {
	cohortIndex, err := intervals.findCellInterval(e.cell.Time)
	if err != nil {
		return err
	}
	period := e.cell.Period
	maxPeriod := len(returningPeople) - cohortIndex - 1
	if period < 0 || period > maxPeriod {
		return newCellError("period: must be from 0 to %d for this cohort", maxPeriod)
	}
	e.cellPeople = cohortPeople[cohortIndex]
	if period > 0 {
		e.cellPeople = e.cellPeople.And(returningPeople[cohortIndex+period])
	}
	return nil
}
