// Package fetch installs pinned versions of the sandbox's servers and tools in the user's cache directory. Each is
// installed once, with a standard package manager: micromamba, npm or Maven.
package fetch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"

	"footfall.dev/footfall/sandbox/internal/process"
)

const (
	// markerFile is created in a directory when its installation is complete. Renaming a temporary directory is not an
	// option, because a conda environment cannot be moved.
	markerFile = ".finished"

	lockRetryInterval = 200 * time.Millisecond
	progressInterval  = 10 * time.Second
)

// installer is a function that returns the command that installs a package in directory, which does not exist yet.
type installer func(directory string) (*exec.Cmd, error)

// ensureInstalled returns the path of the cache directory called name. Unless an earlier installation in that directory
// succeeded, it first runs the command that newCommand returns. A file lock serializes concurrent processes.
func ensureInstalled(ctx context.Context, progress io.Writer, name string, newCommand installer) (string, error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		return "", errors.New("the sandbox needs Linux on x86-64")
	}
	cacheDirectory, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("finding the cache directory: %w", err)
	}
	directory := filepath.Join(cacheDirectory, "footfall", name)
	if isInstalled(directory) {
		return directory, nil
	}
	if err := os.MkdirAll(filepath.Dir(directory), 0o755); err != nil {
		return "", err
	}

	lock := flock.New(directory + ".lock")
	defer func() { _ = lock.Close() }()
	stopReports := startProgressReports(progress, name)
	defer stopReports()
	if _, err := lock.TryLockContext(ctx, lockRetryInterval); err != nil {
		return "", fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	if isInstalled(directory) {
		return directory, nil
	}
	return directory, runInstaller(progress, directory, newCommand)
}

// isInstalled reports whether directory has markerFile.
func isInstalled(directory string) bool {
	_, err := os.Stat(filepath.Join(directory, markerFile))
	return err == nil
}

// runInstaller deletes what an interrupted installation left in directory, installs, and creates markerFile.
func runInstaller(progress io.Writer, directory string, newCommand installer) error {
	name := filepath.Base(directory)
	logPath := directory + ".log"
	if err := errors.Join(os.RemoveAll(directory), os.RemoveAll(logPath)); err != nil {
		return err
	}
	cmd, err := newCommand(directory)
	if err != nil {
		return err
	}
	fmt.Fprintf(progress, "Fetching %s with %s, once, into %s\n",
		name, filepath.Base(cmd.Path), filepath.Dir(directory))
	if err := process.Run(cmd, logPath); err != nil {
		return fmt.Errorf("fetching %s: %w", name, err)
	}
	fmt.Fprintf(progress, "Fetched %s\n", name)
	return os.WriteFile(filepath.Join(directory, markerFile), nil, 0o644)
}

// startProgressReports writes a line to progress every progressInterval, while this process or another installs name.
// Nothing is written after stop returns.
func startProgressReports(progress io.Writer, name string) (stop func()) {
	start := time.Now()
	ticker := time.NewTicker(progressInterval)
	stopRequest := make(chan struct{})
	go func() {
		for {
			select {
			case <-ticker.C:
				fmt.Fprintf(progress, "  still fetching %s (%s)\n", name, time.Since(start).Round(time.Second))
			case <-stopRequest:
				return
			}
		}
	}()
	return func() {
		ticker.Stop()
		stopRequest <- struct{}{}
	}
}
