package catalog

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestFindRoundNumber_HasFewestDigits(t *testing.T) {
	tests := []struct {
		low, high float64
		expected  string
	}{
		{380, 1150, "1000"},
		{1000, 1900, "1500"},
		{1987, 1993, "1990"},
		{-3, 7, "0"},
		{-250, -120, "-200"},
		{0, 0.04, "0.02"},
		{0.3, 0.38, "0.34"},
		{4, 5, "5"},
		{1e20, 3e20, "200000000000000000000"},
	}
	for _, test := range tests {
		description := fmt.Sprintf("round number in (%v, %v]", test.low, test.high)
		assert.Equal(t, description, findRoundNumber(test.low, test.high), test.expected)
	}
}

func TestChooseBounds_UsesWiderRangesForFewPeople(t *testing.T) {
	decileMidpoints := []float64{5, 15, 25, 35, 45, 55, 65, 75, 85, 95}
	assert.DeepEqual(t, "bounds for 1000 people", chooseBounds(decileMidpoints, 1000),
		[]string{"10", "20", "30", "40", "50", "60", "70", "80", "90"})
	assert.DeepEqual(t, "bounds for 30 people", chooseBounds(decileMidpoints, 30), []string{"50"})
}
