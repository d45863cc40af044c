// Package experiment analyzes an A/B test. It compares each bucket (variant) with the control bucket, and searches for
// tag groups in which a bucket's effect differs from its effect on everyone else.
//
// The package is pure. Package dataset computes its input, which consists of sums over people, so the cost does not
// grow with the number of people. An index is a per-person metric that the Dataset defines, and the goal is the index
// that the headline and the findings are about.
package experiment

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
)

const (
	// SignificanceLevel is the probability that a confidence interval misses the true value. It is also the
	// family-wise error rate of the subgroup search.
	SignificanceLevel = 0.05
	// minBucketSize is the minimum number of people in a bucket for its statistics to be reported.
	minBucketSize = 10
)

// Sample is the input of Analyze. Its Buckets and Groups include only people who were seen in exactly one bucket.
type Sample struct {
	// Indexes are the names of the metrics, in the order of Bucket.Indexes.
	Indexes []string
	// People counts everyone in the dataset, including InTwoBuckets.
	People int64
	// InTwoBuckets counts the people who were seen in more than one bucket.
	InTwoBuckets int64
	Buckets      []Bucket
	Groups       []Group
}

// Bucket is one variant of the experiment.
type Bucket struct {
	Name   string
	People int64
	// Indexes holds the moments of each of Sample.Indexes.
	Indexes []Moments
}

// Group is the set of people who share a value, or a range of values, of one tag.
type Group struct {
	v1alpha1.TagGroup
	// Goal maps a bucket's name to the moments of the goal among the group's people in that bucket.
	Goal map[string]Moments
}

// Analyze sets the Goal, Warnings, Buckets, Comparisons, Findings and Headline of stats from sample.
func Analyze(spec *v1alpha1.Analysis, sample Sample, stats *v1alpha1.DatasetStats) {
	buckets := selectReportedBuckets(spec, sample.Buckets)
	control := buckets[0]
	goalIndex := slices.Index(sample.Indexes, spec.Goal)
	stats.Goal = spec.Goal
	stats.Warnings = collectWarnings(spec, sample, buckets)

	// treatments are the buckets that are compared with the control.
	var treatments []Bucket
	for i, bucket := range buckets {
		bucketStats := v1alpha1.BucketStats{Name: bucket.Name, People: bucket.People, Control: i == 0}
		switch {
		case bucket.People < minBucketSize:
			// Only the size is reported.
		case bucketStats.Control || control.People < minBucketSize:
			bucketStats.Indexes = computeIndexStats(sample.Indexes, bucket.Indexes, nil)
		default:
			bucketStats.Indexes = computeIndexStats(sample.Indexes, bucket.Indexes, control.Indexes)
			treatments = append(treatments, bucket)
		}
		stats.Buckets = append(stats.Buckets, bucketStats)
	}
	comparisons := compareGroups(sample.Groups, treatments, control, goalIndex)
	stats.Comparisons = int32(len(comparisons))
	stats.Findings = selectFindings(comparisons, spec.Goal)
	stats.Headline = formatHeadline(stats, treatments, control, goalIndex)
}

// selectReportedBuckets returns the control bucket, followed in name order by each other bucket that spec.Split names
// or that has at least minBucketSize people. A bucket that spec names is included even if it was not observed.
func selectReportedBuckets(spec *v1alpha1.Analysis, observed []Bucket) []Bucket {
	byName := map[string]Bucket{spec.Control: {Name: spec.Control}}
	for name := range spec.Split {
		byName[name] = Bucket{Name: name}
	}
	for _, bucket := range observed {
		_, isInSpec := byName[bucket.Name]
		if isInSpec || bucket.People >= minBucketSize {
			byName[bucket.Name] = bucket
		}
	}
	control := byName[spec.Control]
	delete(byName, spec.Control)
	others := slices.SortedFunc(maps.Values(byName), func(a, b Bucket) int { return cmp.Compare(a.Name, b.Name) })
	return append([]Bucket{control}, others...)
}

// computeIndexStats returns the mean of each named index and, unless control is nil, its difference from the
// control's mean.
func computeIndexStats(names []string, indexes, control []Moments) []v1alpha1.IndexStats {
	var stats []v1alpha1.IndexStats
	for i, name := range names {
		index := v1alpha1.IndexStats{Name: name, Mean: indexes[i].estimateMean().confidenceInterval()}
		if control != nil {
			index.Difference = new(estimateDifference(indexes[i], control[i]).confidenceInterval())
		}
		stats = append(stats, index)
	}
	return stats
}

// formatHeadline returns the most important conclusion in stats. In order of priority, that is a reason to distrust
// the results, the first subgroup finding, or the overall effect of the most significant treatment.
func formatHeadline(stats *v1alpha1.DatasetStats, treatments []Bucket, control Bucket, goalIndex int) string {
	switch {
	case len(treatments) == 0:
		return "too few people to compare"
	case len(stats.Warnings) > 0 && stats.Warnings[0].Reason == v1alpha1.WarningSplit:
		return "the split departs from the plan"
	case len(stats.Findings) > 0:
		finding := stats.Findings[0]
		return fmt.Sprintf("%s works differently where %s", finding.Bucket, describeGroup(finding.TagGroup))
	}
	estimateEffect := func(bucket Bucket) estimate {
		return estimateDifference(bucket.Indexes[goalIndex], control.Indexes[goalIndex])
	}
	mostSignificant := slices.MinFunc(treatments, func(a, b Bucket) int {
		return cmp.Compare(estimateEffect(a).pValue(), estimateEffect(b).pValue())
	})
	effect := estimateEffect(mostSignificant)
	// The product is the Bonferroni correction for the number of treatments.
	if effect.pValue()*float64(len(treatments)) > SignificanceLevel {
		return "no clear difference in " + stats.Goal
	}
	return fmt.Sprintf("%s changes %s by %s a person", mostSignificant.Name, stats.Goal, formatSigned(effect.value))
}
