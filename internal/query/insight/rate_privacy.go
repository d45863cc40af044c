package insight

import (
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// A rate is a percentage in wire.InsightPercentages. It gives away the exact count behind a rounded one, so the
// difference of two counts that have rates is exact too. The functions in this file set rates to nil, in place, until
// no such difference is a count that the result's Precision hides. The result's counts must not have been rounded yet.

// hideRevealingRates removes the rates of result from which subtraction would give a hidden count.
func hideRevealingRates(query *plan.InsightQuery, result *wire.InsightResult) {
	switch {
	case query.Funnel != nil:
		hideRevealingFunnelRates(query, result)
	case query.Retention != nil:
		hideRevealingRetentionRates(result)
	case query.Paths != nil:
		hideRevealingPathRates(result)
	}
}

// hideRevealingFunnelRates protects the number of people who drop out between two steps, and the number who are in the
// breakdown groups that have no rate at a step.
func hideRevealingFunnelRates(query *plan.InsightQuery, result *wire.InsightResult) {
	groupRates := result.Percentages.Groups
	hideSmallDropOffs(result.Precision, result.Steps, result.Percentages.Steps)
	for i, group := range result.Groups {
		hideSmallDropOffs(result.Precision, group.Steps, groupRates[i])
	}
	for step, total := range result.Steps {
		counts := make([]int64, len(result.Groups))
		for i, group := range result.Groups {
			counts[i] = wire.KeepIfRated(group.Steps[step].People, groupRates[i][step].OfFirst)
		}
		for _, i := range result.FindRevealingCounts(total.People, counts) {
			groupRates[i][step] = wire.StepPercentages{}
			if step == 0 {
				// Each of a group's rates would give away its size.
				clear(groupRates[i])
			}
		}
	}
	for _, rates := range append([][]wire.StepPercentages{result.Percentages.Steps}, groupRates...) {
		for i := range rates {
			if rates[query.Funnel.Steps[i].PreviousRequired].OfFirst == nil {
				rates[i].OfPrevious = nil
			}
		}
	}
}

// hideSmallDropOffs removes the rates of each step whose count is close to that of an earlier step that has a rate.
func hideSmallDropOffs(precision wire.Precision, steps []v1alpha1.StepStats, rates []wire.StepPercentages) {
	for i, step := range steps {
		for j, earlier := range steps[:i] {
			if rates[j].OfFirst != nil && precision.HidesDifference(earlier.People, step.People) {
				rates[i] = wire.StepPercentages{}
			}
		}
	}
}

// hideRevealingRetentionRates protects the number of people who did not return, and the sizes and returns of the
// cohorts that have no rate. It removes a cohort's rate in preference to that of all cohorts.
func hideRevealingRetentionRates(result *wire.InsightResult) {
	cohortRates := result.Percentages.Cohorts
	for i, cohort := range result.Cohorts {
		for period, count := range cohort.People {
			if result.HidesDifference(cohort.People[0], count) {
				cohortRates[i][period] = nil
			}
		}
	}
	for period := 1; period < len(result.Cohorts); period++ {
		total := sumRetention(result.Cohorts, period)
		if result.HidesDifference(total.started, total.returned) {
			result.Percentages.Retention[period] = nil
		}
		if result.Percentages.Retention[period] == nil {
			continue
		}
		// findRevealing returns indexes into total.cohortIndexes, for one column of the table.
		findRevealing := func(column int, columnTotal int64) []int {
			var counts []int64
			for _, i := range total.cohortIndexes {
				counts = append(counts, wire.KeepIfRated(result.Cohorts[i].People[column], cohortRates[i][column]))
			}
			return result.FindRevealingCounts(columnTotal, counts)
		}
		for _, i := range findRevealing(0, total.started) {
			// Each of a cohort's rates would give away its size.
			clear(cohortRates[total.cohortIndexes[i]])
		}
		for _, i := range findRevealing(period, total.returned) {
			cohortRates[total.cohortIndexes[i]][period] = nil
		}
	}
}

// hideRevealingPathRates protects the number of people who follow a path but none of its listed branches. The branches
// of a path that has no rate get none either.
func hideRevealingPathRates(result *wire.InsightResult) {
	rates := result.Percentages.Paths
	// Each path comes after its prefixes, so its own rate is final when its branches are checked.
	for parentIndex, parent := range result.Paths {
		depth := len(parent.Steps)
		branchCounts := make([]int64, len(result.Paths))
		for i, path := range result.Paths {
			if len(path.Steps) != depth+1 || !slices.Equal(path.Steps[:depth], parent.Steps) {
				continue
			}
			branchCounts[i] = path.People
			if rates[parentIndex] == nil {
				rates[i] = nil
			}
		}
		for _, i := range result.FindRevealingCounts(parent.People, branchCounts) {
			rates[i] = nil
		}
	}
}
