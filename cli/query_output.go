package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/httpapi/wire"
)

const (
	// funnelBarWidth is the length, in characters, of the bar of a funnel's first step.
	funnelBarWidth = 30
	// funnelSeparatorRow is a blank row. Its empty cells keep the funnels above and below it in the same columns.
	funnelSeparatorRow = "\t\t\t\t\t"
	// partialMark follows the time or a count of a partial interval.
	partialMark = "*"
)

// formatInsightResult returns the tab-separated lines of result, which is a trend, a funnel, a retention table or
// paths.
func formatInsightResult(result wire.InsightResult) []string {
	lines := slices.Concat(
		formatTrend(result),
		formatFunnel("STEP", result.Steps, result.Percentages.Steps, result.Precision),
		formatCohorts(result.Cohorts, result.Precision),
		formatPaths(result),
	)
	for i, group := range result.Groups {
		title := formatGroupName(group.BreakdownGroup)
		lines = append(lines, funnelSeparatorRow)
		percentages := getOrZero(result.Percentages.Groups, i)
		lines = append(lines, formatFunnel(title, group.Steps, percentages, result.Precision)...)
	}
	lines = append(lines, "", escapeForTerminal(result.Headline))
	if hasPartialInterval(result) {
		lines = append(lines, partialMark+" Partial: the range covers only some of the interval, or it has not ended.")
	}
	return appendRoundingNote(lines, result.Precision)
}

// getOrZero returns items[index], or the zero value if items is too short, as in a response of an older api worker.
func getOrZero[T any](items []T, index int) T {
	if index < len(items) {
		return items[index]
	}
	var zero T
	return zero
}

// hasPartialInterval reports whether a point or a cohort of result is partial.
func hasPartialInterval(result wire.InsightResult) bool {
	points := getOrZero(result.Series, 0).Points
	return slices.ContainsFunc(points, func(point wire.TrendPoint) bool { return point.Partial }) ||
		slices.ContainsFunc(result.Cohorts, func(cohort v1alpha1.Cohort) bool { return cohort.Partial })
}

// markIfPartial appends partialMark to cell if isPartial is true.
func markIfPartial(cell string, isPartial bool) string {
	if isPartial {
		return cell + partialMark
	}
	return cell
}

// formatGroupName returns the column title of a breakdown group, which is one group of a GROUP BY. A trend without a
// breakdown has one group, the zero value, whose title is VALUE.
func formatGroupName(group v1alpha1.BreakdownGroup) string {
	switch {
	case group.Value != nil:
		return escapeForTerminal(*group.Value)
	case group.Missing:
		return "(no value)"
	case group.Other:
		return "(other)"
	}
	return "VALUE"
}

// formatTrend returns a table with a column for each series, a row for each time, and a last row of totals.
func formatTrend(result wire.InsightResult) []string {
	allSeries := result.Series
	if len(allSeries) == 0 {
		return nil
	}
	header := "TIME"
	totals := "whole range"
	var rows []string
	for _, point := range allSeries[0].Points {
		rows = append(rows, markIfPartial(point.Time, point.Partial))
	}
	for _, series := range allSeries {
		header += "\t" + formatGroupName(series.BreakdownGroup)
		for i, point := range series.Points {
			rows[i] += "\t" + formatTrendValue(point.Value, result.Precision)
		}
		totals += "\t" + formatTrendValue(series.Total, result.Precision)
	}
	return slices.Concat([]string{header}, rows, []string{totals})
}

// formatTrendValue formats a trend's value, which is nil for the average of no events.
func formatTrendValue(value *json.Number, precision wire.Precision) string {
	if value == nil {
		return ""
	}
	if count, err := value.Int64(); err == nil {
		return precision.FormatCount(count)
	}
	return value.String()
}

// formatFunnel returns a table with a row and a bar for each step. title heads the first column.
func formatFunnel(
	title string, steps []v1alpha1.StepStats, percentages []wire.StepPercentages, precision wire.Precision,
) []string {
	if len(steps) == 0 {
		return nil
	}
	firstStepPeople := steps[0].People
	lines := []string{title + "\tPEOPLE\tOF FIRST\tMEDIAN TIME\tAVERAGE TIME\t"}
	for i, step := range steps {
		name := fmt.Sprintf("%d. %s", i+1, escapeForTerminal(step.Name))
		if step.Optional {
			name += " (optional)"
		}
		var medianTime, averageTime string
		if step.TimeToConvert != nil {
			medianTime = formatMilliseconds(step.TimeToConvert.MedianMs)
			averageTime = formatMilliseconds(step.TimeToConvert.AverageMs)
		}
		bar := strings.Repeat("█", int(funnelBarWidth*step.People/max(firstStepPeople, 1)))
		ofFirst := formatOptionalPercent(getOrZero(percentages, i).OfFirst)
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\t%s",
			name, precision.FormatCount(step.People), ofFirst, medianTime, averageTime, bar))
	}
	return lines
}

// formatMilliseconds formats a duration, rounded to seconds if it is at least a minute.
func formatMilliseconds(milliseconds int64) string {
	duration := time.Duration(milliseconds) * time.Millisecond
	if duration >= time.Minute {
		duration = duration.Round(time.Second)
	}
	return duration.String()
}

// formatCohorts returns a retention table with a row for each cohort. The first cohort has the most periods.
func formatCohorts(cohorts []v1alpha1.Cohort, precision wire.Precision) []string {
	if len(cohorts) == 0 {
		return nil
	}
	header := "COHORT\tPEOPLE"
	for period := 1; period < len(cohorts[0].People); period++ {
		header += fmt.Sprintf("\t+%d", period)
	}
	lines := []string{header}
	for i, cohort := range cohorts {
		line := markIfPartial(string(cohort.Start), cohort.Partial)
		for period, peopleCount := range cohort.People {
			line += "\t" + markIfPartial(precision.FormatCount(peopleCount), getOrZero(cohorts, i+period).Partial)
		}
		lines = append(lines, line+"\t")
	}
	return lines
}

// formatPaths returns the paths (sequences of events) of result as an indented tree. They must be sorted by descending
// people count, so that the first is the root and each node's children are printed largest first.
func formatPaths(result wire.InsightResult) []string {
	paths := result.Paths
	if len(paths) == 0 {
		return nil
	}
	lines := []string{"PATH\tPEOPLE\tOF ALL"}
	var appendSubtree func(parentIndex int, label string)
	appendSubtree = func(parentIndex int, label string) {
		parent := paths[parentIndex]
		depth := len(parent.Steps)
		ofAll := formatOptionalPercent(getOrZero(result.Percentages.Paths, parentIndex))
		lines = append(lines, fmt.Sprintf("%s%s\t%s\t%s",
			strings.Repeat("  ", depth), label, result.FormatCount(parent.People), ofAll))
		for i, path := range paths {
			isChild := len(path.Steps) == depth+1 && slices.Equal(path.Steps[:depth], parent.Steps)
			if isChild {
				appendSubtree(i, escapeForTerminal(path.Steps[depth]))
			}
		}
	}
	appendSubtree(0, "all")
	return lines
}
