package assert

import (
	"testing"
	"time"
)

// DefaultTimeout is how long a test waits for an operation that normally takes a few seconds. With several sandboxes on
// two cores, creating a Project can take over a minute.
const DefaultTimeout = 3 * time.Minute

const (
	minPollInterval = 100 * time.Millisecond
	maxPollInterval = time.Second
)

// WaitUntilEqual calls getActual until it returns expected, and stops the test after DefaultTimeout. The poll interval
// grows with the duration of getActual, so that an expensive poll leaves the CPU to the system under test.
func WaitUntilEqual[T comparable](t testing.TB, expected T, getActual func() T) {
	t.Helper()
	deadline := time.Now().Add(DefaultTimeout)
	for {
		start := time.Now()
		actual := getActual()
		if actual == expected {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("expected %v, got %v after %v", expected, actual, DefaultTimeout)
		}
		time.Sleep(min(minPollInterval+3*time.Since(start), maxPollInterval))
	}
}
