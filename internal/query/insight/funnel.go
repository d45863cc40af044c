package insight

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// computeFunnel returns the statistics of each step for all people, and for each breakdown group in which someone
// reached the first step. It sets e.breakdownValues.
//
// If e.cell is set, as by FindPeople, it stores the people of that cell in e.cellPeople and returns no statistics.
func (e *queryExecution) computeFunnel(ctx context.Context) ([]v1alpha1.StepStats, []v1alpha1.FunnelGroup, error) {
	firstStep := e.Funnel.Steps[0].Selection
	newFirstStepScan := func(q *clickhouse.Query) aggregate.EventScan {
		// The ranking needs no column, but a scan must have one.
		return aggregate.EventScan{
			Columns:   "1 AS placeholder",
			Where:     buildSelectionSQL(q, firstStep),
			Indexable: firstStep.Where == nil,
		}
	}
	if err := e.selectBreakdownValues(ctx, newFirstStepScan, v1alpha1.MeasurePeople); err != nil {
		return nil, nil, err
	}
	if e.cell != nil {
		return nil, nil, e.collectFunnelCellPeople(ctx)
	}

	times, err := e.measureConversionTimes(ctx)
	if err != nil {
		return nil, nil, err
	}
	stepCount := len(e.Funnel.Steps)
	var groups []v1alpha1.FunnelGroup
	e.forEachBreakdownGroup(func(groupIndex int, group v1alpha1.BreakdownGroup) {
		steps := e.computeStepStats(times[groupIndex*stepCount:])
		if steps[0].People > 0 {
			groups = append(groups, v1alpha1.FunnelGroup{BreakdownGroup: group, Steps: steps})
		}
	})
	return e.computeStepStats(times[totalGroup*stepCount:]), groups, nil
}

// measureConversionTimes evaluates the funnel for every person. The result has an element for each group and step, at
// the index groupIndex*stepCount + step.
func (e *queryExecution) measureConversionTimes(ctx context.Context) ([]conversionTimes, error) {
	stepCount := len(e.Funnel.Steps)
	times := make([]conversionTimes, e.groupCount()*stepCount)
	err := e.scanSequences(ctx, e.newFunnelScanSpec, func(sequences iter.Seq[eventSequence]) func() {
		partitionTimes := make([][]int64, len(times))
		evaluator := newFunnelEvaluator(e.Funnel)
		for sequence := range sequences {
			groupMask := evaluator.loadSequence(sequence)
			for groupIndex := range iterateSetBits(groupMask) {
				for step, result := range evaluator.evaluateGroup(groupIndex) {
					if result.reached {
						i := groupIndex*stepCount + step
						partitionTimes[i] = append(partitionTimes[i], result.elapsedMillis)
					}
				}
			}
		}
		for _, run := range partitionTimes {
			slices.Sort(run)
		}
		return func() {
			for i, run := range partitionTimes {
				times[i] = append(times[i], run)
			}
		}
	})
	return times, err
}

// newFunnelScanSpec returns a scan whose conditions are the funnel's steps, followed by its exclusions.
func (e *queryExecution) newFunnelScanSpec(q *clickhouse.Query) scanSpec {
	spec := scanSpec{indexable: true}
	addCondition := func(selection *plan.Selection) {
		spec.conditions = append(spec.conditions, buildSelectionSQL(q, selection))
		if selection.Where != nil {
			spec.indexable = false
		}
	}
	for i, step := range e.Funnel.Steps {
		addCondition(step.Selection)
		if step.HoldConstant == nil {
			continue
		}
		// Each holdConstant value is a key, with the prefix "=". An event with no value gets the empty key, which no
		// later step can continue. The arrayMap over one element binds keysSQL to the name step_keys.
		keysSQL := fmt.Sprintf("arrayMap(key -> concat('=', key), %s)", q.StringArraySQL(step.HoldConstant, nil))
		spec.keyArrays = append(spec.keyArrays, fmt.Sprintf(
			"if(%s, arrayMap(step_keys -> if(empty(step_keys), [''], step_keys), [%s])[1], [])",
			spec.conditions[i], keysSQL))
		spec.indexable = false
	}
	for _, exclusion := range e.Funnel.Exclude {
		addCondition(exclusion.Selection)
	}
	spec.where = strings.Join(spec.conditions, " OR ")
	if e.Funnel.Order == v1alpha1.Strict {
		// Any other activity between two steps breaks a strict funnel, so it must be in the sequence.
		spec.where += " OR activity"
	}
	return spec
}

// collectFunnelCellPeople fills e.cellPeople with the people who reached e.cell.Step (counted from 1). If
// e.cell.Dropped is set, it selects the people who reached the previous required step but not that one.
func (e *queryExecution) collectFunnelCellPeople(ctx context.Context) error {
	groupIndex, err := e.findCellGroup()
	if err != nil {
		return err
	}
	step := e.cell.Step - 1
	dropped := e.cell.Dropped
	if step < 0 || step >= len(e.Funnel.Steps) || step == 0 && dropped {
		return newCellError("step: must be from 1 to %d, and at least 2 if dropped is true", len(e.Funnel.Steps))
	}
	previousStep := e.Funnel.Steps[step].PreviousRequired
	return e.scanSequences(ctx, e.newFunnelScanSpec, func(sequences iter.Seq[eventSequence]) func() {
		evaluator := newFunnelEvaluator(e.Funnel)
		var denseIDs []uint64
		for sequence := range sequences {
			evaluator.loadSequence(sequence)
			results := evaluator.evaluateGroup(groupIndex)
			if results[previousStep].reached && results[step].reached != dropped {
				denseIDs = append(denseIDs, sequence.denseID)
			}
		}
		return func() { e.cellPeople.Add(denseIDs...) }
	})
}

// computeStepStats returns the statistics of each step i from timesByStep[i]. It omits the conversion time of a step
// that fewer than e.minGroupSize people reached.
func (e *queryExecution) computeStepStats(timesByStep []conversionTimes) []v1alpha1.StepStats {
	stats := make([]v1alpha1.StepStats, len(e.Funnel.Steps))
	for i, step := range e.Funnel.Steps {
		times := timesByStep[i]
		stats[i] = v1alpha1.StepStats{
			Name:     cmp.Or(step.Name, "Any event"),
			People:   times.count(),
			Optional: step.Optional,
		}
		if e.Funnel.Order == v1alpha1.AnyOrder {
			stats[i].Name = fmt.Sprintf("%d of %d steps", i+1, len(stats))
		}
		if i > 0 && stats[i].People >= int64(max(e.minGroupSize, 1)) {
			stats[i].TimeToConvert = &v1alpha1.TimeToConvert{MedianMs: times.median(), AverageMs: times.mean()}
		}
	}
	return stats
}

// conversionTimes holds, for each person who reached one step, the milliseconds since their first step. It has one
// sorted slice, called a sorted run, for each partition of the people (see scan.go).
type conversionTimes [][]int64

// maxConversionMillis is an upper bound on any conversion time. It is about 8,900 years.
const maxConversionMillis = 1 << 48

// count returns the number of times in all runs.
func (t conversionTimes) count() int64 {
	var count int64
	for _, run := range t {
		count += int64(len(run))
	}
	return count
}

// countBelow returns the number of times that are less than limit.
func (t conversionTimes) countBelow(limit int64) int64 {
	var count int64
	for _, run := range t {
		index, _ := slices.BinarySearch(run, limit)
		count += int64(index)
	}
	return count
}

// findByRank returns the time that would be at index rank if the runs were merged. It avoids that merge by a binary
// search for the smallest time that more than rank times are at or below.
func (t conversionTimes) findByRank(rank int64) int64 {
	coversRank := func(millis int) bool { return t.countBelow(int64(millis)+1) > rank }
	return int64(sort.Search(maxConversionMillis, coversRank))
}

// median returns the median, rounded down. t must have at least one time.
func (t conversionTimes) median() int64 {
	count := t.count()
	return (t.findByRank((count-1)/2) + t.findByRank(count/2)) / 2
}

// mean returns the mean, rounded down. t must have at least one time. It divides before the sum can overflow.
func (t conversionTimes) mean() int64 {
	count := t.count()
	var quotient, remainder int64
	for _, run := range t {
		for _, millis := range run {
			remainder += millis
			if remainder > 1<<62 {
				quotient += remainder / count
				remainder %= count
			}
		}
	}
	return quotient + remainder/count
}
