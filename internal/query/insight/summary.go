package insight

import (
	"encoding/json"
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// maxStatusIntervals limits the size of an Insight's status. With daily intervals it covers two months.
const maxStatusIntervals = 62

// ToStats converts result to the form in an Insight's status, which keeps only the latest points and cohorts.
func ToStats(result wire.InsightResult) v1alpha1.InsightStats {
	stats := v1alpha1.InsightStats{
		Headline: result.Headline,
		Steps:    result.Steps,
		Groups:   result.Groups,
		Cohorts:  keepLatestIntervals(result.Cohorts),
		Paths:    result.Paths,
	}
	for _, series := range result.Series {
		seriesStats := v1alpha1.SeriesStats{BreakdownGroup: series.BreakdownGroup, Total: formatNumber(series.Total)}
		for _, point := range keepLatestIntervals(series.Points) {
			pointStats := v1alpha1.PointStats{Time: point.Time, Value: formatNumber(point.Value), Partial: point.Partial}
			seriesStats.Points = append(seriesStats.Points, pointStats)
		}
		stats.Series = append(stats.Series, seriesStats)
	}
	return stats
}

// keepLatestIntervals returns the last maxStatusIntervals elements of intervals.
func keepLatestIntervals[T any](intervals []T) []T {
	return intervals[max(0, len(intervals)-maxStatusIntervals):]
}

// formatNumber returns the digits of number, or the empty string if it is nil.
func formatNumber(number *json.Number) string {
	if number == nil {
		return ""
	}
	return number.String()
}

// roundDownCounts rounds each count in result to its precision, in place. A trend's values must be counts.
func roundDownCounts(result *wire.InsightResult) {
	roundDownSteps := func(steps []v1alpha1.StepStats) {
		for i := range steps {
			steps[i].People = result.RoundCount(steps[i].People)
		}
	}
	roundDownNumber := func(number *json.Number) {
		// A count is an integer.
		count, _ := number.Int64()
		*number = json.Number(fmt.Sprint(result.RoundCount(count)))
	}

	roundDownSteps(result.Steps)
	for _, group := range result.Groups {
		roundDownSteps(group.Steps)
	}
	for _, cohort := range result.Cohorts {
		for i, count := range cohort.People {
			cohort.People[i] = result.RoundCount(count)
		}
	}
	for i, path := range result.Paths {
		result.Paths[i].People = result.RoundCount(path.People)
	}
	for _, series := range result.Series {
		roundDownNumber(series.Total)
		for _, point := range series.Points {
			roundDownNumber(point.Value)
		}
	}
}

// formatHeadline summarizes result, whose counts must not have been rounded yet, in one line. It reads
// result.Percentages. trendTotal is a trend's measure over all groups.
func formatHeadline(query *plan.InsightQuery, result wire.InsightResult, trendTotal *json.Number) string {
	switch {
	case query.Trend != nil:
		return formatTrendHeadline(query, trendTotal, result.Precision)
	case query.Funnel != nil:
		step := query.Funnel.ConversionIndex()
		percent := result.Percentages.Steps[step].OfFirst
		return formatRatio(result.Steps[step].People, result.Steps[0].People, percent, result.Precision) + " convert"
	case query.Retention != nil:
		return formatRetentionHeadline(query, result)
	}
	return formatPathsHeadline(query, result)
}

// formatTrendHeadline returns, for example, "15 events" or "sum of 12.8".
func formatTrendHeadline(query *plan.InsightQuery, total *json.Number, precision wire.Precision) string {
	measure := strings.ToLower(string(query.Trend.Measure))
	switch {
	case total == nil:
		return "no events"
	case query.Trend.Of != nil:
		return measure + " of " + total.String()
	}
	// A count is an integer.
	count, _ := total.Int64()
	return precision.FormatCount(count) + " " + measure
}

// formatRetentionHeadline describes the return in the interval after the first, over the whole intervals only.
func formatRetentionHeadline(query *plan.InsightQuery, result wire.InsightResult) string {
	interval := strings.ToLower(string(query.Interval))
	total := sumRetention(result.Cohorts, 1)
	if len(result.Cohorts) > 0 && len(total.cohortIndexes) == 0 {
		return "no two whole " + interval + "s to compare"
	}
	var percent *float64
	if len(result.Cohorts) > 0 {
		percent = result.Percentages.Retention[1]
	}
	return formatRatio(total.returned, total.started, percent, result.Precision) + " back the next " + interval
}

// formatPathsHeadline describes the most frequent first step. The first path is the empty one, which counts all people.
func formatPathsHeadline(query *plan.InsightQuery, result wire.InsightResult) string {
	paths := result.Paths
	if len(paths) == 1 {
		return result.FormatCount(paths[0].People) + " people, and no common step"
	}
	verb := " go on to "
	if query.Paths.Backward {
		verb = " come from "
	}
	ratio := formatRatio(paths[1].People, paths[0].People, result.Percentages.Paths[1], result.Precision)
	return ratio + verb + paths[1].Steps[0]
}

// formatRatio returns, for example, "2 of 3 (66.7%)" or, if percent is nil, "under 10 of 80".
func formatRatio(count, total int64, percent *float64, precision wire.Precision) string {
	ratio := precision.FormatCount(count) + " of " + precision.FormatCount(total)
	if percent != nil {
		return fmt.Sprintf("%s (%.1f%%)", ratio, *percent)
	}
	return ratio
}
