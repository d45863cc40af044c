package experiment

import (
	"math"
	"strconv"

	"gonum.org/v1/gonum/mathext"

	"footfall.dev/footfall/api/v1alpha1"
)

// Moments are the sufficient statistics of a per-person value: the sample size, the sum and the sum of squares.
type Moments struct {
	People       float64
	Sum          float64
	SumOfSquares float64
}

// add returns the moments of the union of two disjoint samples.
func (m Moments) add(other Moments) Moments {
	return Moments{
		People:       m.People + other.People,
		Sum:          m.Sum + other.Sum,
		SumOfSquares: m.SumOfSquares + other.SumOfSquares,
	}
}

// subtract returns the moments of the people in m who are not in subset.
func (m Moments) subtract(subset Moments) Moments {
	return Moments{
		People:       m.People - subset.People,
		Sum:          m.Sum - subset.Sum,
		SumOfSquares: m.SumOfSquares - subset.SumOfSquares,
	}
}

func (m Moments) mean() float64 { return m.Sum / m.People }

// variance returns the unbiased sample variance. Rounding errors cannot make it negative.
func (m Moments) variance() float64 { return max(0, m.SumOfSquares-m.Sum*m.mean()) / (m.People - 1) }

// estimate is a point estimate with its sampling variance, and the degrees of freedom of that variance.
type estimate struct {
	value            float64
	variance         float64
	degreesOfFreedom float64
}

// estimateMean returns the estimate of the population mean.
func (m Moments) estimateMean() estimate {
	return estimate{value: m.mean(), variance: m.variance() / m.People, degreesOfFreedom: m.People - 1}
}

// estimateMeans estimates the means of two samples that are to be compared.
//
// If the value is skewed or mostly zero, a sample that misses the large values has both a low mean and a low variance,
// which would make the difference look significant. So the variance of the union is used as a lower bound for the
// variance of each sample.
func estimateMeans(a, b Moments) (estimate, estimate) {
	unionVariance := a.add(b).variance()
	estimateConservatively := func(m Moments) estimate {
		mean := m.estimateMean()
		mean.variance = max(mean.variance, unionVariance/m.People)
		return mean
	}
	return estimateConservatively(a), estimateConservatively(b)
}

// estimateDifference estimates the mean of a minus the mean of b.
func estimateDifference(a, b Moments) estimate {
	meanA, meanB := estimateMeans(a, b)
	return meanA.subtract(meanB)
}

// subtract returns the difference of two independent estimates.
func (e estimate) subtract(other estimate) estimate {
	return combineVariances(e.value-other.value, e, other)
}

// multiply returns the product of two independent estimates.
func (e estimate) multiply(other estimate) estimate {
	// Var(XY) = Var(X)(E[Y]² + Var(Y)) + Var(Y)E[X]². Each term keeps the degrees of freedom of its factor.
	firstTerm := e
	firstTerm.variance = e.variance * (other.value*other.value + other.variance)
	secondTerm := other
	secondTerm.variance = other.variance * e.value * e.value
	return combineVariances(e.value*other.value, firstTerm, secondTerm)
}

// combineVariances returns an estimate of value whose variance is the sum of those of a and b. The degrees of freedom
// follow the Welch-Satterthwaite equation.
func combineVariances(value float64, a, b estimate) estimate {
	variance := a.variance + b.variance
	if variance == 0 {
		return estimate{value: value, degreesOfFreedom: a.degreesOfFreedom + b.degreesOfFreedom}
	}
	weightA := a.variance / variance
	weightB := 1 - weightA
	return estimate{
		value:            value,
		variance:         variance,
		degreesOfFreedom: 1 / (weightA*weightA/a.degreesOfFreedom + weightB*weightB/b.degreesOfFreedom),
	}
}

// pValue returns the two-sided p-value of Student's t-test of the hypothesis that the true value is zero. It returns 1
// if the variance is zero, because any nonzero value is then a rounding error.
func (e estimate) pValue() float64 {
	if e.variance == 0 {
		return 1
	}
	tSquared := e.value * e.value / e.variance
	return mathext.RegIncBeta(e.degreesOfFreedom/2, 0.5, e.degreesOfFreedom/(e.degreesOfFreedom+tSquared))
}

// confidenceInterval returns the value and its two-sided interval at SignificanceLevel, formatted for a status.
func (e estimate) confidenceInterval() v1alpha1.Estimate {
	const digits = 6
	// This inverts pValue: x is degreesOfFreedom / (degreesOfFreedom + t²) at the critical value of t.
	x := mathext.InvRegIncBeta(e.degreesOfFreedom/2, 0.5, SignificanceLevel)
	margin := math.Sqrt(e.variance * e.degreesOfFreedom * (1 - x) / x)
	return v1alpha1.Estimate{
		Value: FormatSignificant(e.value, digits),
		Low:   FormatSignificant(e.value-margin, digits),
		High:  FormatSignificant(e.value+margin, digits),
	}
}

// FormatSignificant rounds value to the given number of significant digits, and formats it without an exponent.
func FormatSignificant(value float64, digits int) string {
	// ParseFloat accepts all output of FormatFloat.
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// formatSigned formats a difference for a message, with three significant digits and a plus sign if it is positive.
func formatSigned(difference float64) string {
	formatted := FormatSignificant(difference, 3)
	if difference > 0 {
		return "+" + formatted
	}
	return formatted
}
