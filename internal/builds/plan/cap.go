package plan

import (
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/timespan"
)

// Cap is a frequency cap of a rule or a trigger: it allows one person at most Times firings (matches of the rule, or
// changes that the trigger reacts to) in any interval that is shorter than Per. The zero Cap allows all firings.
type Cap struct {
	Times int
	Per   time.Duration
}

// CompileCap compiles spec, which may be nil. field is the path of spec, for the error message.
func CompileCap(field string, spec *v1alpha1.Cap) (Cap, error) {
	if spec == nil {
		return Cap{}, nil
	}
	per, err := timespan.Parse(string(spec.Per))
	if err != nil {
		return Cap{}, fmt.Errorf("%s.per: %w", field, err)
	}
	return Cap{Times: int(spec.Times), Per: per.Duration()}, nil
}

// Admit reports whether the cap allows a firing at the time at, given the sorted times of the person's other firings.
// If it does, and the cap is not zero, the returned slice is times with at inserted. It may modify the array behind
// times, so the caller must use the returned slice. A late firing can precede others, so every interval that contains
// at is checked.
func (c Cap) Admit(times []time.Time, at time.Time) ([]time.Time, bool) {
	if c.Times == 0 {
		return times, true
	}
	index, _ := slices.BinarySearchFunc(times, at, time.Time.Compare)
	times = slices.Insert(times, index, at)
	// Check each sequence of Times+1 consecutive firings that includes the new one.
	for first := max(0, index-c.Times); first <= index && first+c.Times < len(times); first++ {
		if times[first+c.Times].Sub(times[first]) < c.Per {
			return slices.Delete(times, index, index+1), false
		}
	}
	return times, true
}
