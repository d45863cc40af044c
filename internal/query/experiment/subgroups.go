package experiment

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"footfall.dev/footfall/api/v1alpha1"
)

// A bucket is a variant of the experiment, and a treatment is any bucket that is compared with the control. A group is
// the people who share a value, or a range of values, of one tag. The goal is the metric that is compared.

const (
	// minCellSize is the minimum number of people in each of a comparison's four cells: inside and outside the group,
	// in the treatment bucket and in the control bucket.
	minCellSize = 30
	// maxFindings limits the size of a Dataset's status.
	maxFindings = 20
)

// samplePair holds the goal's moments for one set of people, in a treatment bucket and in the control bucket.
type samplePair struct {
	treatment Moments
	control   Moments
}

// estimateEffect estimates the treatment's mean minus the control's mean.
func (p samplePair) estimateEffect() estimate { return estimateDifference(p.treatment, p.control) }

// sampleSizes returns the number of people in the treatment and in the control.
func (p samplePair) sampleSizes() [2]float64 { return [2]float64{p.treatment.People, p.control.People} }

// comparison is the test of whether a bucket's effect inside a tag group differs from its effect outside that group.
type comparison struct {
	bucket  string
	group   v1alpha1.TagGroup
	inside  samplePair
	outside samplePair
	pValue  float64
}

// compareGroups tests each pair of a treatment bucket and a group whose cells all have minCellSize people. Of two
// complementary groups, it returns only the one with the larger effect.
func compareGroups(groups []Group, treatments []Bucket, control Bucket, goalIndex int) []comparison {
	var all []comparison
	for _, bucket := range treatments {
		var comparisons []comparison
		for _, group := range groups {
			inside := samplePair{treatment: group.Goal[bucket.Name], control: group.Goal[control.Name]}
			outside := samplePair{
				treatment: bucket.Indexes[goalIndex].subtract(inside.treatment),
				control:   control.Indexes[goalIndex].subtract(inside.control),
			}
			smallestCell := min(
				inside.treatment.People, inside.control.People, outside.treatment.People, outside.control.People)
			if smallestCell < minCellSize {
				continue
			}
			candidate := comparison{
				bucket:  bucket.Name,
				group:   group.TagGroup,
				inside:  inside,
				outside: outside,
				pValue:  computeInteractionPValue(inside, outside),
			}
			// Two complementary groups are the same test, so only the one with the larger effect is kept.
			complementIndex := slices.IndexFunc(comparisons, candidate.isComplement)
			if complementIndex < 0 {
				comparisons = append(comparisons, candidate)
			} else if compareByEffectSize(candidate, comparisons[complementIndex]) < 0 {
				comparisons[complementIndex] = candidate
			}
		}
		all = append(all, comparisons...)
	}
	return all
}

// isComplement reports whether c and other are about two groups of one tag that together contain everyone. It infers
// that from the sample sizes.
func (c comparison) isComplement(other comparison) bool {
	return c.group.Tag == other.group.Tag && c.inside.sampleSizes() == other.outside.sampleSizes()
}

// compareByEffectSize orders comparisons by descending absolute effect inside the group.
func compareByEffectSize(a, b comparison) int {
	return cmp.Compare(math.Abs(b.inside.estimateEffect().value), math.Abs(a.inside.estimateEffect().value))
}

// computeInteractionPValue returns the p-value of the hypothesis that a treatment has the same effect inside and
// outside a group.
//
// The same effect can mean an equal difference or an equal ratio. If the two baselines differ, either one looks like
// an interaction on the other's scale. So both hypotheses must be rejected, and in the same direction.
func computeInteractionPValue(inside, outside samplePair) float64 {
	additive := inside.estimateEffect().subtract(outside.estimateEffect())
	insideTreatment, insideControl := estimateMeans(inside.treatment, inside.control)
	outsideTreatment, outsideControl := estimateMeans(outside.treatment, outside.control)
	hasNegativeMean := min(insideTreatment.value, insideControl.value, outsideTreatment.value, outsideControl.value) < 0
	if hasNegativeMean || insideControl.value+outsideControl.value == 0 {
		// Ratios are meaningless for these means.
		return additive.pValue()
	}
	// The ratios are cross-multiplied, so that a mean of zero causes no division by zero.
	multiplicative := insideTreatment.multiply(outsideControl).subtract(outsideTreatment.multiply(insideControl))
	if additive.value*multiplicative.value <= 0 {
		return 1
	}
	return max(additive.pValue(), multiplicative.pValue())
}

// selectFindings returns up to maxFindings comparisons that are significant after the Holm-Bonferroni correction,
// largest effect first. That correction is valid however the groups overlap. It sorts the slice comparisons in place.
func selectFindings(comparisons []comparison, goal string) []v1alpha1.Finding {
	slices.SortStableFunc(comparisons, func(a, b comparison) int { return cmp.Compare(a.pValue, b.pValue) })
	var significant []comparison
	adjustedPValue := 0.0
	for rank, c := range comparisons {
		adjustedPValue = max(adjustedPValue, c.pValue*float64(len(comparisons)-rank))
		if adjustedPValue > SignificanceLevel {
			break
		}
		c.pValue = adjustedPValue
		significant = append(significant, c)
	}
	slices.SortStableFunc(significant, compareByEffectSize)
	var findings []v1alpha1.Finding
	for _, c := range significant[:min(len(significant), maxFindings)] {
		findings = append(findings, c.toFinding(goal))
	}
	return findings
}

// toFinding formats the comparison for a status. goal is the name of the compared metric.
func (c comparison) toFinding(goal string) v1alpha1.Finding {
	insideEffect := c.inside.estimateEffect()
	outsideEffect := c.outside.estimateEffect()
	message := fmt.Sprintf("where %s, %s changes %s by %s a person, against %s for everyone else",
		describeGroup(c.group), c.bucket, goal, formatSigned(insideEffect.value), formatSigned(outsideEffect.value))
	return v1alpha1.Finding{
		Message:  message,
		Bucket:   c.bucket,
		TagGroup: c.group,
		People:   int64(c.inside.treatment.People + c.inside.control.People),
		Effect:   insideEffect.confidenceInterval(),
		Others:   outsideEffect.confidenceInterval(),
		P:        strconv.FormatFloat(c.pValue, 'g', 2, 64),
	}
}

// describeGroup returns the group's membership condition in words, for example "plan is pro".
func describeGroup(group v1alpha1.TagGroup) string {
	switch {
	case group.Missing:
		return group.Tag + " had no value"
	case group.Value != nil:
		return group.Tag + " is " + *group.Value
	case group.From == "":
		return group.Tag + " is below " + group.Below
	case group.Below == "":
		return group.Tag + " is " + group.From + " or more"
	}
	return group.Tag + " is from " + group.From + " to below " + group.Below
}
