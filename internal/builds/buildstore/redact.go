package buildstore

import (
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
)

// MinGroupSize is the k-anonymity threshold: a value is shown only if at least this many people have it.
const MinGroupSize = 10

// redactRareValues clears the figures in stats that are not known to describe MinGroupSize people. It is for a Result
// without HidesRareValues, whose minimum and maximum can each be one person's value.
func redactRareValues(stats *v1alpha1.TagStats) {
	// Such a result has a minimum if, and only if, MinGroupSize people have a numeric value.
	if stats.Min == "" || hasFewOtherPeople(stats) {
		stats.Sum = ""
	}
	isCommon := func(value string) bool {
		return slices.ContainsFunc(stats.TopValues, func(top v1alpha1.ValueCount) bool { return top.Value == value })
	}
	if !isCommon(stats.Min) {
		stats.Min = ""
	}
	if !isCommon(stats.Max) {
		stats.Max = ""
	}
}

// hasFewOtherPeople reports whether some people, but fewer than MinGroupSize, have none of stats.TopValues. Subtracting
// the common values from the sum could then leave one person's value.
func hasFewOtherPeople(stats *v1alpha1.TagStats) bool {
	if stats.People == nil {
		return false
	}
	otherCount := *stats.People
	for _, top := range stats.TopValues {
		otherCount -= top.People
	}
	return otherCount > 0 && otherCount < MinGroupSize
}
