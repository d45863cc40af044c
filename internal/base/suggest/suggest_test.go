package suggest

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

// FindClosest returns the most similar candidate, and nothing if none is similar or the input equals one.
func TestFindClosest(t *testing.T) {
	tests := []struct {
		name       string
		input      string
		candidates []string
		expected   string
	}{
		{name: "least distance", input: "lotery", candidates: []string{"battery", "lottery"}, expected: "lottery"},
		{name: "different case", input: "PAID", candidates: []string{"paid"}, expected: "paid"},
		{name: "tie", input: "cat", candidates: []string{"cut", "car", "cot"}, expected: "car"},
		{name: "too distant", input: "lottery", candidates: []string{"checkout"}},
		{name: "every character differs", input: "ab", candidates: []string{"xy"}},
		{name: "exact match", input: "paid", candidates: []string{"paid"}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual, found := FindClosest(test.input, test.candidates)
			assert.Equal(t, "closest", actual, test.expected)
			assert.Equal(t, "found", found, test.expected != "")
		})
	}
}
