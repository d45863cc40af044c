//go:build slow

package bench

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

func measureDuration(work func()) time.Duration {
	start := time.Now()
	work()
	return time.Since(start)
}

// computeQuantile returns the q-quantile of samples, for q from 0 to 1.
func computeQuantile[T cmp.Ordered](samples []T, q float64) T {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[min(len(sorted)-1, int(q*float64(len(sorted))))]
}

func computeMedian[T cmp.Ordered](samples []T) T { return computeQuantile(samples, 0.5) }

// variant is one way to do the work that a benchmark compares.
type variant struct {
	name string
	// run does the work once, and returns its duration without any setup.
	run func() time.Duration
}

// compareVariants runs the variants in turn, runCount times. It prints the median duration of each, and its ratio to
// that of the first.
func compareVariants(title string, runCount int, variants ...variant) {
	durations := make([][]time.Duration, len(variants))
	for range runCount {
		for i, v := range variants {
			durations[i] = append(durations[i], v.run())
		}
	}
	fmt.Printf("\n%s (median of %d)\n", title, runCount)
	baseline := computeMedian(durations[0])
	for i, v := range variants {
		median := computeMedian(durations[i])
		fmt.Printf("  %-52s %12v  %6.3f x\n", v.name, median.Round(10*time.Microsecond),
			float64(median)/float64(baseline))
	}
}

// printLatencySummary prints the median and the 99th percentile of latencies in a sentence.
func printLatencySummary(description string, latencies []time.Duration) {
	const precision = 100 * time.Microsecond
	fmt.Printf("  %s: median %v, p99 %v\n",
		description, computeMedian(latencies).Round(precision), computeQuantile(latencies, 0.99).Round(precision))
}

// printPercentileHeader starts a table whose rows printPercentileRow prints.
func printPercentileHeader(title string) {
	fmt.Printf("\n%s\n  %-44s %10s %10s %10s\n", title, "", "median", "p90", "p99")
}

// printPercentileRow prints the median, p90 and p99 of latencies, each rounded to a multiple of precision.
func printPercentileRow(name string, latencies []time.Duration, precision time.Duration) {
	fmt.Printf("  %-44s", name)
	for _, q := range []float64{0.5, 0.9, 0.99} {
		fmt.Printf(" %10v", computeQuantile(latencies, q).Round(precision))
	}
	fmt.Println()
}

// pollUntil calls isDone every interval until it returns true, and stops the benchmark after timeout.
func pollUntil(b *testing.B, description string, interval, timeout time.Duration, isDone func() bool) {
	b.Helper()
	err := wait.PollUntilContextTimeout(b.Context(), interval, timeout, true, func(context.Context) (bool, error) {
		return isDone(), nil
	})
	if err != nil {
		b.Fatalf("waiting up to %v for %s: %v", timeout, description, err)
	}
}
