package insight

import (
	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// computePercentages returns the rates of result, whose counts must not have been rounded yet.
func computePercentages(query *plan.InsightQuery, result wire.InsightResult) wire.InsightPercentages {
	computeStepPercentages := func(steps []v1alpha1.StepStats) []wire.StepPercentages {
		var percentages []wire.StepPercentages
		for i, step := range steps {
			previous := steps[query.Funnel.Steps[i].PreviousRequired]
			percentages = append(percentages, wire.StepPercentages{
				OfFirst:    result.ComputePercent(step.People, steps[0].People),
				OfPrevious: result.ComputePercent(step.People, previous.People),
			})
		}
		return percentages
	}

	percentages := wire.InsightPercentages{Steps: computeStepPercentages(result.Steps)}
	for _, group := range result.Groups {
		percentages.Groups = append(percentages.Groups, computeStepPercentages(group.Steps))
	}
	for _, cohort := range result.Cohorts {
		var row []*float64
		for _, count := range cohort.People {
			row = append(row, result.ComputePercent(count, cohort.People[0]))
		}
		percentages.Cohorts = append(percentages.Cohorts, row)
	}
	for period := range result.Cohorts {
		total := sumRetention(result.Cohorts, period)
		percentages.Retention = append(percentages.Retention, result.ComputePercent(total.returned, total.started))
	}
	for _, path := range result.Paths {
		percentages.Paths = append(percentages.Paths, result.ComputePercent(path.People, result.Paths[0].People))
	}
	return percentages
}

// retentionTotal is the number of people who started in some cohorts, and of those who returned in one period.
type retentionTotal struct {
	// cohortIndexes lists those cohorts.
	cohortIndexes     []int
	started, returned int64
}

// sumRetention adds up the cohorts that have a count for period, which is a number of intervals after the cohort's own.
// It skips a cohort if its own interval or the interval of the return is partial.
func sumRetention(cohorts []v1alpha1.Cohort, period int) retentionTotal {
	var total retentionTotal
	for i, cohort := range cohorts {
		if period >= len(cohort.People) || cohort.Partial || cohorts[i+period].Partial {
			continue
		}
		total.cohortIndexes = append(total.cohortIndexes, i)
		total.started += cohort.People[0]
		total.returned += cohort.People[period]
	}
	return total
}
