// Package shared locates the data sets that tests read from outside the repository.
package shared

import (
	"os"
	"path/filepath"
	"testing"
)

// RequirePath returns the path of the file name in the directory that FOOTFALL_SHARED names. If that variable is unset,
// it skips the test, or fails it in CI, where a skip would look like a success.
func RequirePath(t testing.TB, name string) string {
	t.Helper()
	directory := os.Getenv("FOOTFALL_SHARED")
	if directory == "" {
		const format = "set FOOTFALL_SHARED to the directory that contains %s"
		if os.Getenv("CI") != "" {
			t.Fatalf(format, name)
		}
		t.Skipf(format, name)
	}
	path := filepath.Join(directory, name)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("finding %s in FOOTFALL_SHARED: %v", name, err)
	}
	return path
}
