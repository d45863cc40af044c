package process

import (
	"fmt"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// GetLastLines handles a missing final newline, empty lines, empty content, and a count of zero or too many lines.
func TestLastLines_Boundaries(t *testing.T) {
	for _, test := range []struct {
		content   string
		lineCount int
		expected  string
	}{
		{content: "a\nb\nc\n", lineCount: 2, expected: "b\nc\n"},
		{content: "a\nb", lineCount: 1, expected: "b"},
		{content: "a\n\n", lineCount: 1, expected: "\n"},
		{content: "a\n", lineCount: 5, expected: "a\n"},
		{content: "a\n", lineCount: 0, expected: ""},
		{content: "", lineCount: 1, expected: ""},
	} {
		actual := string(GetLastLines([]byte(test.content), test.lineCount))
		assert.Equal(t, fmt.Sprintf("last %d lines of %q", test.lineCount, test.content), actual, test.expected)
	}
}
