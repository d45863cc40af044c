package insight

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// In this file, an interval is one hour, day, week or month of the query's calendar. Its index is both the SQL column
// period and the column of a trendGrid. The SQL column number is a person's dense id (see package dictionary).

// trendGrid holds the values of a trend. It has a row for each breakdown group (see totalGroup), a column for each
// interval, and a last column for the whole range. A cell with no events is the empty string.
type trendGrid [][]json.Number

// gridCell is a position in a trendGrid.
type gridCell struct {
	groupIndex int
	column     int
}

// computeTrend returns one series for each breakdown group that has events, or a single series if there is no
// breakdown. total is the measure over all groups. It sets e.breakdownValues.
//
// FindPeople uses a second mode by setting e.cell, which names one point or total of the result. computeTrend then
// stores the people of that cell in e.cellPeople, and the caller must ignore series and total.
func (e *queryExecution) computeTrend(ctx context.Context) (series []wire.TrendSeries, total *json.Number, err error) {
	intervals, err := e.buildCalendar()
	if err != nil {
		return nil, nil, err
	}
	var grid trendGrid
	if e.Trend.Measure == v1alpha1.MeasureSessions || e.cell != nil {
		grid, err = e.scanTrend(ctx, intervals)
	} else {
		grid, err = e.aggregateTrend(ctx, intervals)
	}
	if err != nil {
		return nil, nil, err
	}

	totalColumn := len(intervals.starts)
	e.isTotalHidden = grid[totalGroup][totalColumn] == hiddenValue
	pointCount := intervals.countVisibleIntervals(e.Now, func(i int) bool { return grid[totalGroup][i] != "" })
	totalSeries := e.buildSeries(intervals, grid[totalGroup], pointCount)
	if !e.hasBreakdown() {
		return []wire.TrendSeries{totalSeries}, totalSeries.Total, nil
	}
	series = []wire.TrendSeries{}
	e.forEachBreakdownGroup(func(groupIndex int, group v1alpha1.BreakdownGroup) {
		if grid[groupIndex][totalColumn] == "" {
			return
		}
		groupSeries := e.buildSeries(intervals, grid[groupIndex], pointCount)
		groupSeries.BreakdownGroup = group
		series = append(series, groupSeries)
	})
	return series, totalSeries.Total, nil
}

// newTrendGrid returns an empty grid with groupCount rows.
func newTrendGrid(groupCount int, intervals calendar) trendGrid {
	grid := make(trendGrid, groupCount)
	for groupIndex := range grid {
		grid[groupIndex] = make([]json.Number, len(intervals.starts)+1)
	}
	return grid
}

// scanTrend counts sessions or, if e.cell is set, collects the people of that cell. Both need the breakdown's values
// before they read the events, so it first sets e.breakdownValues.
func (e *queryExecution) scanTrend(ctx context.Context, intervals calendar) (trendGrid, error) {
	newScan := func(q *clickhouse.Query) aggregate.EventScan { return e.newTrendScan(q, intervals) }
	err := e.selectBreakdownValues(ctx, newScan, e.Trend.Measure)
	if err != nil {
		return nil, err
	}
	var requestedCell gridCell
	if e.cell != nil {
		requestedCell, err = e.findGridCell(intervals)
		if err != nil {
			return nil, err
		}
	}
	grid := newTrendGrid(e.groupCount(), intervals)
	if e.Trend.Measure == v1alpha1.MeasureSessions {
		return grid, e.countSessions(ctx, intervals, grid, requestedCell)
	}
	return grid, e.collectTrendCellPeople(ctx, intervals, requestedCell)
}

// newTrendScan returns a scan of the events that the trend's selection (an event name and a filter) matches, with the
// column period, the index of the event's interval. For a sum or an average it adds the column amount, and skips the
// events that have no such number.
func (e *queryExecution) newTrendScan(q *clickhouse.Query, intervals calendar) aggregate.EventScan {
	scan := aggregate.EventScan{
		Columns:   intervals.buildIntervalIndexSQL() + " AS period",
		Where:     buildSelectionSQL(q, e.Trend.Selection),
		Indexable: e.Trend.Where == nil,
	}
	if e.Trend.Of != nil {
		amountSQL := q.NumberSQL(e.Trend.Of, nil)
		scan.Columns += ", assumeNotNull(" + amountSQL + ") AS amount"
		scan.Where += " AND isNotNull(" + amountSQL + ")"
		scan.Indexable = false
	}
	return scan
}

// aggregateTrend computes the grid with one scan of the events, and sets e.breakdownValues.
func (e *queryExecution) aggregateTrend(ctx context.Context, intervals calendar) (trendGrid, error) {
	q := e.DB.NewQuery()
	subtotalsSQL, err := e.buildGroupedSubtotalsSQL(q, e.newTrendScan(q, intervals))
	if err != nil {
		return nil, err
	}
	peopleSQL := "emptyArrayUInt64()"
	if e.Trend.Of != nil && e.minGroupSize > 1 {
		peopleSQL = e.mergePeopleSamplesSQL()
	}
	// In the rows that ROLLUP adds for all intervals together, grouping(period) is 1. HAVING drops the row that it adds
	// for all groups together.
	sql := fmt.Sprintf(`
		SELECT group_index, any(group_value), toUInt16(if(grouping(period) = 1, %d, period)), toString(%s), %s
		FROM (%s) GROUP BY group_index, period WITH ROLLUP HAVING grouping(group_index) = 0 ORDER BY group_index`,
		len(intervals.starts), measureAggregates[e.Trend.Measure].valueSQL, peopleSQL, subtotalsSQL)

	grid := newTrendGrid(firstValueGroup+maxBreakdownValues, intervals)
	var groupIndex uint8
	var column uint16
	var groupValue, value string
	var denseIDs []uint64
	people := peopleByCell{}
	setCell := func() error {
		if int(groupIndex) == firstValueGroup+len(e.breakdownValues) {
			e.breakdownValues = append(e.breakdownValues, groupValue)
		}
		grid[groupIndex][column] = json.Number(value)
		if len(denseIDs) > 0 {
			people[gridCell{groupIndex: int(groupIndex), column: int(column)}] = slices.Clone(denseIDs)
		}
		return nil
	}
	if err := q.ForEachRow(ctx, sql, setCell, &groupIndex, &groupValue, &column, &value, &denseIDs); err != nil {
		return nil, fmt.Errorf("aggregating the trend: %w", err)
	}
	grid = grid[:e.groupCount()]
	e.hideRareValues(grid, people)
	return grid, nil
}

// buildSeries converts one row of a trendGrid to a series of pointCount points. An empty cell becomes 0, or nil for an
// average. A hiddenValue becomes nil.
func (e *queryExecution) buildSeries(intervals calendar, row []json.Number, pointCount int) wire.TrendSeries {
	getValue := func(column int) *json.Number {
		switch {
		case row[column] == hiddenValue:
			return nil
		case row[column] != "":
			return new(row[column])
		case e.Trend.Measure == v1alpha1.MeasureAverage:
			return nil
		}
		return new(json.Number("0"))
	}
	series := wire.TrendSeries{Total: getValue(len(intervals.starts)), Points: make([]wire.TrendPoint, pointCount)}
	for i := range series.Points {
		series.Points[i] = wire.TrendPoint{
			Time:    intervals.formatStart(i),
			Value:   getValue(i),
			Partial: intervals.isPartial(i),
		}
	}
	return series
}

// findGridCell returns the position of e.cell in a trendGrid. An empty e.cell.Time means the column for the whole
// range.
func (e *queryExecution) findGridCell(intervals calendar) (gridCell, error) {
	groupIndex, err := e.findCellGroup()
	if err != nil {
		return gridCell{}, err
	}
	if e.cell.Time == "" {
		return gridCell{groupIndex: groupIndex, column: len(intervals.starts)}, nil
	}
	column, err := intervals.findCellInterval(e.cell.Time)
	return gridCell{groupIndex: groupIndex, column: column}, err
}

// collectTrendCellPeople sets e.cellPeople to the people who have an event in cell.
func (e *queryExecution) collectTrendCellPeople(ctx context.Context, intervals calendar, cell gridCell) error {
	q := e.DB.NewQuery()
	eventsSQL, err := e.personEventsSQL(q, e.newTrendScan(q, intervals))
	if err != nil {
		return err
	}
	isWholeRange := cell.column == len(intervals.starts)
	sql := fmt.Sprintf("SELECT number FROM (%s) WHERE has(%s, %d) AND (period = %d OR %t)",
		eventsSQL, e.buildGroupIndexesSQL(q), cell.groupIndex, cell.column, isWholeRange)
	e.cellPeople, err = bitmap.CollectIDs(ctx, q, sql)
	if err != nil {
		return fmt.Errorf("reading the people of a trend's cell: %w", err)
	}
	return nil
}
