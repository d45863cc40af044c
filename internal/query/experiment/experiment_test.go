package experiment

import (
	"strings"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

func TestConfidenceInterval_MatchesStudentTable(t *testing.T) {
	// The integers 1 to 10 have a standard error of 0.957427, and t is 2.262157 at nine degrees of freedom.
	actual := Moments{People: 10, Sum: 55, SumOfSquares: 385}.estimateMean().confidenceInterval()
	assert.Equal(t, "interval", actual, v1alpha1.Estimate{Value: "5.5", Low: "3.33415", High: "7.66585"})
}

// newBinaryBucket returns a bucket (variant) of peopleCount people. The goal metric is 1 for convertedCount of them,
// and 0 for the rest.
func newBinaryBucket(name string, peopleCount int64, convertedCount float64) Bucket {
	goal := Moments{People: float64(peopleCount), Sum: convertedCount, SumOfSquares: convertedCount}
	return Bucket{Name: name, People: peopleCount, Indexes: []Moments{goal}}
}

// Analyze warns if the buckets' sizes depart from the planned split, a bucket is too small, or there is no control.
func TestAnalyze_Warnings(t *testing.T) {
	equalWeights := map[string]int32{"A": 1, "B": 1}
	tests := map[string]struct {
		split   map[string]int32
		buckets []Bucket
		// expected lists the reported buckets, the warning reasons and the headline.
		expected string
	}{
		// The critical value of chi-squared is 10.83.
		"chi-squared of 10": {
			buckets:  []Bucket{newBinaryBucket("A", 2100, 3), newBinaryBucket("B", 1900, 3)},
			expected: "A B: no clear difference in goal",
		},
		"chi-squared of 12.1": {
			buckets:  []Bucket{newBinaryBucket("A", 2110, 3), newBinaryBucket("B", 1890, 3)},
			expected: "A B SplitDeparts: the split departs from the plan",
		},
		"planned uneven split": {
			split:    map[string]int32{"A": 9, "B": 1},
			buckets:  []Bucket{newBinaryBucket("A", 90, 3), newBinaryBucket("B", 10, 9)},
			expected: "A B: B changes goal by +0.867 a person",
		},
		"empty bucket": {
			split:    equalWeights,
			buckets:  []Bucket{newBinaryBucket("A", 90, 3)},
			expected: "A B SplitDeparts: too few people to compare",
		},
		"unplanned bucket": {
			split:    equalWeights,
			buckets:  []Bucket{newBinaryBucket("A", 90, 3), newBinaryBucket("B", 90, 3), newBinaryBucket("C", 10, 3)},
			expected: "A B C SplitDeparts: the split departs from the plan",
		},
		"bucket below the minimum size": {
			buckets:  []Bucket{newBinaryBucket("A", 90, 3), newBinaryBucket("B", 90, 3), newBinaryBucket("C", 9, 3)},
			expected: "A B SmallBuckets: no clear difference in goal",
		},
		"no people": {expected: "A NoControl: too few people to compare"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			sample := Sample{Indexes: []string{"goal"}, Buckets: test.buckets}
			for _, bucket := range test.buckets {
				sample.People += bucket.People
			}
			var stats v1alpha1.DatasetStats
			Analyze(&v1alpha1.Analysis{Control: "A", Goal: "goal", Split: test.split}, sample, &stats)

			var words []string
			for _, bucket := range stats.Buckets {
				words = append(words, bucket.Name)
			}
			for _, warning := range stats.Warnings {
				words = append(words, warning.Reason)
			}
			assert.Equal(t, "analysis", strings.Join(words, " ")+": "+stats.Headline, test.expected)
		})
	}
}
