//go:build slow

package experiment

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/test/assert"
)

// runCount is the number of simulated experiments per scenario.
const runCount = 200

// tagValueProbabilities[t][v] is the probability that a person has value v of tag t. The rarest values make groups
// that barely reach minCellSize.
var tagValueProbabilities = [][]float64{
	{.5, .5},
	{.6, .3, .1},
	{.3, .2, .2, .1, .1, .05, .03, .02},
	{.2, .2, .2, .2, .2},
}

// The probabilities of buckets A, B and C.
var (
	evenSplit     = []float64{.5, .5}
	unevenSplit   = []float64{.9, .1}
	threeWaySplit = []float64{.4, .3, .3}
)

// subject is one simulated person.
type subject struct {
	*rand.Rand
	tagValues []int
	// treated is 0 in the control bucket and 1 in the others.
	treated float64
	// baseline is 1, 2 or 3, according to the value of tag 1.
	baseline float64
}

// drawBernoulli returns 1 with the given probability, and otherwise 0.
func (s subject) drawBernoulli(probability float64) float64 {
	// This is "1 if s.Float64() < probability, else 0". s.Float64() is uniform in [0, 1). If it is less than
	// probability, Ceil rounds the positive difference up to 1. Otherwise Ceil returns at most 0, and max returns 0.
	return max(0, math.Ceil(probability-s.Float64()))
}

// drawLogNormal returns a value from a strongly skewed distribution.
func (s subject) drawLogNormal() float64 { return math.Exp(1.5 * s.NormFloat64()) }

// drawCategory returns index i with probability probabilities[i].
func drawCategory(random *rand.Rand, probabilities []float64) int {
	remainder := random.Float64()
	index := 0
	for index < len(probabilities)-1 && remainder >= probabilities[index] {
		remainder -= probabilities[index]
		index++
	}
	return index
}

// scenario describes how to simulate an A/B experiment. split holds the probability of each bucket (variant). drawGoal
// returns a random value of one person's goal, which is the metric that the analysis compares.
type scenario struct {
	peopleCount int
	split       []float64
	drawGoal    func(subject) float64
}

// simulate generates one experiment from seed, and returns its analysis.
func (s scenario) simulate(seed uint64) v1alpha1.DatasetStats {
	// groupMoments is indexed by tag, tag value and bucket.
	var groupMoments [4][8][3]Moments
	bucketMoments := make([]Moments, len(s.split))
	person := subject{Rand: rand.New(rand.NewPCG(seed, 7)), tagValues: make([]int, len(tagValueProbabilities))}
	for range s.peopleCount {
		for tag, probabilities := range tagValueProbabilities {
			person.tagValues[tag] = drawCategory(person.Rand, probabilities)
		}
		bucket := drawCategory(person.Rand, s.split)
		person.treated = float64(min(bucket, 1))
		person.baseline = float64(1 + person.tagValues[1])
		goal := s.drawGoal(person)
		observation := Moments{People: 1, Sum: goal, SumOfSquares: goal * goal}
		bucketMoments[bucket] = bucketMoments[bucket].add(observation)
		for tag, value := range person.tagValues {
			groupMoments[tag][value][bucket] = groupMoments[tag][value][bucket].add(observation)
		}
	}

	spec := &v1alpha1.Analysis{Control: "A", Goal: "goal", Split: map[string]int32{}}
	sample := Sample{Indexes: []string{"goal"}, People: int64(s.peopleCount)}
	for i, moments := range bucketMoments {
		bucket := Bucket{Name: string(rune('A' + i)), People: int64(moments.People), Indexes: []Moments{moments}}
		spec.Split[bucket.Name] = int32(math.Round(100 * s.split[i]))
		sample.Buckets = append(sample.Buckets, bucket)
	}
	for tag, probabilities := range tagValueProbabilities {
		for value := range probabilities {
			group := Group{
				TagGroup: v1alpha1.TagGroup{Tag: fmt.Sprint("t", tag), Value: new(fmt.Sprint(value))},
				Goal:     map[string]Moments{},
			}
			for i, bucket := range sample.Buckets {
				group.Goal[bucket.Name] = groupMoments[tag][value][i]
			}
			sample.Groups = append(sample.Groups, group)
		}
	}
	var stats v1alpha1.DatasetStats
	Analyze(spec, sample, &stats)
	return stats
}

// countRuns returns the number of simulations, out of runCount, whose analysis satisfies condition.
func (s scenario) countRuns(condition func(v1alpha1.DatasetStats) bool) int {
	count := 0
	for seed := range uint64(runCount) {
		if condition(s.simulate(seed)) {
			count++
		}
	}
	return count
}

// In each scenario the treatment has the same additive or multiplicative effect on everyone, so any finding is false.
func TestAnalyze_FalsePositiveRate(t *testing.T) {
	tests := []struct {
		name     string
		split    []float64
		drawGoal func(subject) float64
	}{
		{"normal", evenSplit, func(s subject) float64 { return s.NormFloat64() }},
		{"binary, three buckets", threeWaySplit, func(s subject) float64 { return s.drawBernoulli(.1 * s.baseline) }},
		{"rare", evenSplit, func(s subject) float64 { return s.drawBernoulli(.005 * s.baseline) }},
		{"rare, uneven", unevenSplit, func(s subject) float64 { return s.drawBernoulli(.02) }},
		{"skewed", evenSplit, func(s subject) float64 { return s.baseline * s.drawLogNormal() }},
		{"skewed, uneven", unevenSplit, func(s subject) float64 { return s.drawLogNormal() }},
		{"rare and skewed, uneven", unevenSplit, func(s subject) float64 {
			return s.drawBernoulli(.05) * s.drawLogNormal()
		}},
		{"additive effect", evenSplit, func(s subject) float64 {
			return s.drawBernoulli(.1*s.baseline + .2*s.treated)
		}},
		{"doubled", evenSplit, func(s subject) float64 { return s.drawBernoulli(.15 * s.baseline * (1 + s.treated)) }},
		{"skewed, doubled", unevenSplit, func(s subject) float64 {
			return s.baseline * s.drawLogNormal() * (1 + s.treated)
		}},
		{"rare, tripled", unevenSplit, func(s subject) float64 {
			return s.drawBernoulli(.01 * s.baseline * (1 + 2*s.treated))
		}},
		{"constant", evenSplit, func(s subject) float64 { return .1 + .2*s.treated }},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			simulation := scenario{peopleCount: 4000, split: test.split, drawGoal: test.drawGoal}
			falsePositiveCount := simulation.countRuns(func(stats v1alpha1.DatasetStats) bool {
				assert.AtLeast(t, "comparisons", stats.Comparisons, 10)
				return len(stats.Findings) > 0
			})
			t.Logf("false finding in %d of %d runs", falsePositiveCount, runCount)
			assert.AtMost(t, "runs with a false finding", falsePositiveCount, SignificanceLevel*runCount)
		})
	}
}

// Analyze must detect an effect that is specific to one group of people. The simulated tags are named t0 to t3 (see
// tagValueProbabilities). In each scenario, the treatment has an extra effect on the people who have the value 1 for
// the tag t1. A simulation counts as a detection if its findings include the group "t1 is 1".
func TestAnalyze_StatisticalPower(t *testing.T) {
	// affected returns 1 for a treated person who has the value 1 for the tag t1, and 0 for anyone else. The values of
	// t1 are 0, 1 and 2, so the value modulo 2 is 1 only for the value 1.
	affected := func(s subject) float64 { return s.treated * float64(s.tagValues[1]%2) }
	tests := []struct {
		name        string
		peopleCount int
		drawGoal    func(subject) float64
	}{
		{"binary", 4000, func(s subject) float64 { return s.drawBernoulli(.2 + .25*affected(s)) }},
		{"with an overall effect", 4000, func(s subject) float64 {
			return s.drawBernoulli(.3 + .1*s.treated + .3*affected(s))
		}},
		{"negative effect", 4000, func(s subject) float64 { return s.drawBernoulli(.4 - .25*affected(s)) }},
		{"skewed", 10000, func(s subject) float64 { return s.drawLogNormal() * (1 + 2*affected(s)) }},
		{"zero in the control", 4000, func(s subject) float64 { return s.drawBernoulli(.1 * affected(s)) }},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			simulation := scenario{peopleCount: test.peopleCount, split: evenSplit, drawGoal: test.drawGoal}
			detectedCount := simulation.countRuns(func(stats v1alpha1.DatasetStats) bool {
				return slices.ContainsFunc(stats.Findings, func(finding v1alpha1.Finding) bool {
					return describeGroup(finding.TagGroup) == "t1 is 1"
				})
			})
			t.Logf("group found in %d of %d runs", detectedCount, runCount)
			assert.AtLeast(t, "runs that found the group", detectedCount, runCount*9/10)
		})
	}
}
