//go:build integration

package process

import (
	"context"
	"errors"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// newShellServer returns a Server that runs script, and whose readiness check always returns readinessErr.
func newShellServer(t *testing.T, script string, readinessErr error) *Server {
	directory := t.TempDir()
	server := &Server{
		Name:       "script",
		Command:    []string{"/bin/sh", "-c", script},
		Dir:        directory,
		LogPath:    filepath.Join(directory, "log"),
		CheckReady: func(context.Context) error { return readinessErr },
	}
	t.Cleanup(server.Kill)
	return server
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	assert.NoError(t, err)
	return string(content)
}

func TestServer_StartErrorIncludesExitCodeAndLog(t *testing.T) {
	server := newShellServer(t, "echo the disk is full >&2; exit 7", errors.New("not ready"))
	assert.Contains(t, server.Start(t.Context()), "code 7", "the disk is full")
}

func TestServer_RestartsAfterExit(t *testing.T) {
	server := newShellServer(t, "echo run", nil)
	assert.NoError(t, server.Start(t.Context()))
	assert.WaitUntilEqual(t, "run\nrun\n", func() string {
		return string(GetLastLines([]byte(readFile(t, server.LogPath)), 2))
	})
}

// The script deletes its working directory, so restarts fail until the test creates that directory again.
func TestServer_RetriesFailedRestart(t *testing.T) {
	server := newShellServer(t, `echo run; /bin/rmdir "$PWD"`, nil)
	server.Dir = t.TempDir()
	parentLog, err := os.Create(filepath.Join(t.TempDir(), "parent.log"))
	assert.NoError(t, err)
	log.SetOutput(parentLog)
	t.Cleanup(func() {
		log.SetOutput(os.Stderr)
		assert.NoError(t, parentLog.Close())
	})

	assert.NoError(t, server.Start(t.Context()))
	assert.WaitUntilEqual(t, true, func() bool {
		return strings.Contains(readFile(t, parentLog.Name()), "cannot restart a server")
	})
	assert.NoError(t, os.Mkdir(server.Dir, 0o700))
	assert.WaitUntilEqual(t, "run\nrun\n", func() string { return readFile(t, server.LogPath) })
}

func TestServer_DoesNotRestartAfterKill(t *testing.T) {
	server := newShellServer(t, "exec /bin/sleep 60", nil)
	assert.NoError(t, server.Start(t.Context()))
	killed := server.current
	server.Kill()

	// Calling the restart handler synchronously shows its decision without a wait for its goroutine.
	server.restartAfterExit(killed)
	server.mu.Lock()
	defer server.mu.Unlock()
	assert.Equal(t, "process after Kill", server.current, nil)
}
