package stack

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// WaitUntilContains calls getActual until its result contains substring, and returns that result. On a timeout it stops
// the test, and prints the end of the last result.
func WaitUntilContains(t testing.TB, substring string, getActual func() string) (actual string) {
	t.Helper()
	const maxPrintedBytes = 2000
	expected := fmt.Sprintf("a string that contains %q", substring)
	assert.WaitUntilEqual(t, expected, func() string {
		actual = getActual()
		if strings.Contains(actual, substring) {
			return expected
		}
		return fmt.Sprintf("%q", actual[max(0, len(actual)-maxPrintedBytes):])
	})
	return actual
}

// WaitUntilGreater calls getActual until its result is greater than limit. On a timeout it stops the test, and prints
// the last result.
func WaitUntilGreater[T cmp.Ordered](t testing.TB, limit T, getActual func() T) {
	t.Helper()
	expected := fmt.Sprint("more than ", limit)
	assert.WaitUntilEqual(t, expected, func() string {
		actual := getActual()
		if actual > limit {
			return expected
		}
		return fmt.Sprint(actual)
	})
}
