//go:build integration

package fetch

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// newShellInstaller returns an installer that runs script with the directory as $0, and increments callCount.
func newShellInstaller(script string, callCount *atomic.Int32) installer {
	return func(directory string) (*exec.Cmd, error) {
		callCount.Add(1)
		return exec.Command("/bin/sh", "-c", script, directory), nil
	}
}

func TestEnsureInstalled_ConcurrentCallsInstallOnce(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var callCount atomic.Int32
	install := newShellInstaller(`mkdir "$0" && sleep 0.1 && touch "$0/program"`, &callCount)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			directory, err := ensureInstalled(t.Context(), io.Discard, "tool", install)
			if err == nil {
				_, err = os.Stat(filepath.Join(directory, "program"))
			}
			assert.Equal(t, "error", err, nil)
		})
	}
	callers.Wait()
	assert.Equal(t, "installations", callCount.Load(), 1)
}

func TestEnsureInstalled_RestartsInterruptedInstallation(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	var callCount atomic.Int32
	interrupted := newShellInstaller(`mkdir "$0"; echo connection lost; kill -9 $$`, &callCount)
	_, err := ensureInstalled(t.Context(), io.Discard, "tool", interrupted)
	assert.Contains(t, err, "connection lost")

	// mkdir fails if the first attempt's directory still exists.
	_, err = ensureInstalled(t.Context(), io.Discard, "tool", newShellInstaller(`mkdir "$0"`, &callCount))
	assert.NoError(t, err)
	assert.Equal(t, "installations", callCount.Load(), 2)
}

func TestFindJavaHome_RequiresMinimumVersion(t *testing.T) {
	for version, expected := range map[string]bool{"1.8": false, "11": false, "17": true, "25": true} {
		binDirectory := t.TempDir()
		t.Setenv("PATH", binDirectory)
		script := "#!/bin/sh\necho '  java.home = /opt/my jdk' >&2\n" +
			"echo '  java.specification.version = " + version + "' >&2\n"
		assert.NoError(t, os.WriteFile(filepath.Join(binDirectory, "java"), []byte(script), 0o700))
		home, isSupported := findJavaHome(t.Context())
		assert.Equal(t, "home of Java "+version, home, "/opt/my jdk")
		assert.Equal(t, "support for Java "+version, isSupported, expected)
	}
}
