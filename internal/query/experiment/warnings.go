package experiment

import (
	"fmt"
	"strings"

	"gonum.org/v1/gonum/mathext"

	"footfall.dev/footfall/api/v1alpha1"
)

// sampleRatioSignificanceLevel is the significance level of the sample ratio mismatch test. It is strict because the
// test is repeated at every daily build, and a mismatch invalidates the experiment.
const sampleRatioSignificanceLevel = 0.001

// collectWarnings returns the reasons to distrust the analysis, most severe first. buckets holds the experiment's
// variants. It is the result of selectReportedBuckets, so its first element is the control.
func collectWarnings(spec *v1alpha1.Analysis, sample Sample, buckets []Bucket) []v1alpha1.DatasetWarning {
	var warnings []v1alpha1.DatasetWarning
	addWarning := func(reason string, excludedCount int64, format string, args ...any) {
		message := fmt.Sprintf(format, args...)
		warnings = append(warnings, v1alpha1.DatasetWarning{Reason: reason, People: excludedCount, Message: message})
	}
	var reportedCount int64
	var observedSizes, plannedWeights []string
	for _, bucket := range buckets {
		reportedCount += bucket.People
		observedSizes = append(observedSizes, fmt.Sprint(bucket.Name, " ", bucket.People))
		plannedWeights = append(plannedWeights, fmt.Sprint(getPlannedWeight(spec, bucket)))
	}
	if computeSampleRatioPValue(spec, buckets) < sampleRatioSignificanceLevel {
		addWarning(v1alpha1.WarningSplit, 0,
			"the buckets hold %s, which is too far from the planned %s to be chance; "+
				"find out why before trusting any difference",
			strings.Join(observedSizes, ", "), strings.Join(plannedWeights, ":"))
	}
	if buckets[0].People < minBucketSize {
		addWarning(v1alpha1.WarningNoControl, 0,
			"fewer than %d people are in the control, %s, so nothing is compared", minBucketSize, spec.Control)
	}
	if sample.InTwoBuckets > 0 {
		addWarning(v1alpha1.WarningTwoBuckets, sample.InTwoBuckets,
			"left out for being seen in more than one bucket: %d of %d people", sample.InTwoBuckets, sample.People)
	}
	unreportedCount := sample.People - sample.InTwoBuckets - reportedCount
	if unreportedCount > 0 {
		addWarning(v1alpha1.WarningSmallBuckets, unreportedCount,
			"left out for being in buckets too small to show: %d of %d people", unreportedCount, sample.People)
	}
	return warnings
}

// getPlannedWeight returns the weight of bucket in spec.Split. If spec has no split, all buckets have weight 1.
func getPlannedWeight(spec *v1alpha1.Analysis, bucket Bucket) float64 {
	if len(spec.Split) == 0 {
		return 1
	}
	return float64(spec.Split[bucket.Name])
}

// computeSampleRatioPValue returns the p-value of Pearson's chi-squared test of the hypothesis that people were
// assigned to buckets in the planned ratio. It returns 1 if there are too few buckets or people to test, and otherwise
// 0 if a bucket has no planned weight.
func computeSampleRatioPValue(spec *v1alpha1.Analysis, buckets []Bucket) float64 {
	var totalPeople, totalWeight float64
	for _, bucket := range buckets {
		totalPeople += float64(bucket.People)
		totalWeight += getPlannedWeight(spec, bucket)
	}
	if len(buckets) < 2 || totalPeople < minBucketSize {
		return 1
	}
	var chiSquared float64
	for _, bucket := range buckets {
		expected := totalPeople * getPlannedWeight(spec, bucket) / totalWeight
		if expected == 0 {
			return 0
		}
		deviation := float64(bucket.People) - expected
		chiSquared += deviation * deviation / expected
	}
	return mathext.GammaIncRegComp(float64(len(buckets)-1)/2, chiSquared/2)
}
