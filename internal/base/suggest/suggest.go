// Package suggest finds the likely correction of a misspelled name, for the "did you mean" hints in error messages.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// GetMaxDistance returns the greatest edit distance at which a candidate is close to input: 2, or a third of input's
// length if that is greater.
func GetMaxDistance(input string) int { return max(2, utf8.RuneCountInString(input)/3) }

// FindClosest returns the candidate with the least case-insensitive edit distance from input, other than input itself.
// It returns false unless that distance is at most GetMaxDistance(input). It ignores a candidate whose distance is at
// least the candidate's own length.
func FindClosest(input string, candidates []string) (string, bool) {
	closest := ""
	maxDistance := GetMaxDistance(input)
	for _, candidate := range candidates {
		distance := levenshtein.ComputeDistance(strings.ToLower(input), strings.ToLower(candidate))
		isUnrelated := distance >= utf8.RuneCountInString(candidate)
		if candidate == input || isUnrelated || distance > maxDistance {
			continue
		}
		// A tie goes to the first in alphabetical order, so the result does not depend on the order of candidates.
		if closest == "" || distance < maxDistance || candidate < closest {
			closest = candidate
			maxDistance = distance
		}
	}
	return closest, closest != ""
}

// FormatHint returns `; did you mean "name"?` for the result of FindClosest, to append to an error message. It returns
// "" if no candidate is close.
func FormatHint(input string, candidates []string) string {
	closest, found := FindClosest(input, candidates)
	if !found {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", closest)
}
