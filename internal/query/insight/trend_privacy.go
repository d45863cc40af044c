package insight

import (
	"slices"
)

// hiddenValue is the cell of a trendGrid for a sum or an average that the PrivacyPolicy hides.
const hiddenValue = "hidden"

// peopleByCell holds the dense ids of at most minGroupSize people for each cell of a trendGrid that has events.
type peopleByCell map[gridCell][]uint64

// hideRareValues sets each cell of grid that has fewer than minGroupSize people to hiddenValue. It hides further cells
// where subtracting the visible cells from a total would give the sum of so few people (complementary suppression).
func (e *queryExecution) hideRareValues(grid trendGrid, people peopleByCell) {
	totalColumn := len(grid[totalGroup]) - 1
	var hiddenSeriesPeople []uint64
	for groupIndex, row := range grid {
		var hiddenPointPeople []uint64
		oldestVisibleColumn := -1
		for column := range totalColumn {
			pointPeople := people[gridCell{groupIndex: groupIndex, column: column}]
			if e.isSmallGroup(pointPeople) {
				row[column] = hiddenValue
				hiddenPointPeople = append(hiddenPointPeople, pointPeople...)
			} else if len(pointPeople) > 0 && oldestVisibleColumn < 0 {
				oldestVisibleColumn = column
			}
		}
		if !e.isSmallGroup(hiddenPointPeople) {
			continue
		}
		if oldestVisibleColumn >= 0 {
			row[oldestVisibleColumn] = hiddenValue
			continue
		}
		// No point is visible, so hiddenPointPeople are all the people of the series.
		row[totalColumn] = hiddenValue
		hiddenSeriesPeople = append(hiddenSeriesPeople, hiddenPointPeople...)
	}
	if e.isSmallGroup(hiddenSeriesPeople) {
		grid[totalGroup][totalColumn] = hiddenValue
	}
}

// isSmallGroup reports whether denseIDs has at least one and fewer than minGroupSize distinct values.
func (e *queryExecution) isSmallGroup(denseIDs []uint64) bool {
	distinctCount := len(slices.Compact(slices.Sorted(slices.Values(denseIDs))))
	return distinctCount > 0 && distinctCount < e.minGroupSize
}
