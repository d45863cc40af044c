// Package assert holds the assertions that tests share. It imports no other package of this module.
package assert

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// Equal reports an error unless actual equals expected.
func Equal[T comparable](t testing.TB, description string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s: expected %v, got %v", description, expected, actual)
	}
}

// DeepEqual reports the difference between actual and expected, as go-cmp computes it with options.
func DeepEqual[T any](t testing.TB, description string, actual, expected T, options ...gocmp.Option) {
	t.Helper()
	if diff := gocmp.Diff(expected, actual, options...); diff != "" {
		t.Errorf("%s (-expected +actual):\n%s", description, diff)
	}
}

// Less reports an error unless actual is less than limit.
func Less[T cmp.Ordered](t testing.TB, description string, actual, limit T) {
	t.Helper()
	if actual >= limit {
		t.Errorf("%s: expected less than %v, got %v", description, limit, actual)
	}
}

// Greater reports an error unless actual is greater than limit.
func Greater[T cmp.Ordered](t testing.TB, description string, actual, limit T) {
	t.Helper()
	if actual <= limit {
		t.Errorf("%s: expected more than %v, got %v", description, limit, actual)
	}
}

// AtMost reports an error if actual is greater than maximum.
func AtMost[T cmp.Ordered](t testing.TB, description string, actual, maximum T) {
	t.Helper()
	if actual > maximum {
		t.Errorf("%s: expected at most %v, got %v", description, maximum, actual)
	}
}

// AtLeast reports an error if actual is less than minimum.
func AtLeast[T cmp.Ordered](t testing.TB, description string, actual, minimum T) {
	t.Helper()
	if actual < minimum {
		t.Errorf("%s: expected at least %v, got %v", description, minimum, actual)
	}
}

// Contains formats actual with fmt.Sprint, and reports an error for each substring that the result lacks.
func Contains(t testing.TB, actual any, substrings ...string) {
	t.Helper()
	formatted := fmt.Sprint(actual)
	for _, substring := range substrings {
		if !strings.Contains(formatted, substring) {
			t.Errorf("expected %q in: %s", substring, formatted)
		}
	}
}

// NoError stops the test if err is not nil.
func NoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
