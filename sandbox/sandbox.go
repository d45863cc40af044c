// Package sandbox runs all of Footfall on one Linux machine, without Docker or root: a Kubernetes control plane, Kafka,
// ClickHouse, and a node whose Pods are local processes. cmd/footfall-sandbox is its command line.
//
// One process, the supervisor, is the parent of all the others. Other commands send it requests through a Unix socket
// in the sandbox's directory.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
)

// ErrAlreadyUp means that a supervisor is running in the sandbox's directory.
var ErrAlreadyUp = errors.New("the sandbox is already up")

// Sandbox is a directory with the data, settings and logs of one installation, which may or may not be running.
type Sandbox struct {
	// ShardCount is the number of ClickHouse servers in a new sandbox. Zero means one.
	ShardCount int

	directory string
	progress  io.Writer
}

// RunClickHouseIfRequested must be the first call in any program that calls Up. Up runs ClickHouse by executing that
// program again, and in that child process this function never returns.
func RunClickHouseIfRequested() { clickhouse.RunIfRequested() }

// New returns the sandbox in directory, which need not exist yet. Its methods write their messages to progress.
func New(directory string, progress io.Writer) (*Sandbox, error) {
	absolute, err := filepath.Abs(directory)
	if err != nil {
		return nil, fmt.Errorf("resolving directory %q: %w", directory, err)
	}
	return &Sandbox{directory: absolute, progress: progress}, nil
}

// joinPath returns the absolute path of a file in the sandbox's directory.
func (s *Sandbox) joinPath(elements ...string) string {
	return filepath.Join(append([]string{s.directory}, elements...)...)
}

// printProgress writes one line. It ignores errors, because the sandbox keeps running if its terminal closes.
func (s *Sandbox) printProgress(format string, args ...any) {
	fmt.Fprintf(s.progress, format+"\n", args...)
}

// createDirectories creates the sandbox's directory, and its subdirectories bin, logs and run.
func (s *Sandbox) createDirectories() error {
	for _, name := range []string{"bin", "logs", "run"} {
		if err := os.MkdirAll(s.joinPath(name), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// FindFootfall returns the absolute path of the binary that Pods run: override if it is not empty, or else the footfall
// in this program's directory, or else the one on PATH.
func FindFootfall(override string) (string, error) {
	if override != "" {
		path, err := exec.LookPath(override)
		if err != nil {
			return "", fmt.Errorf("--footfall: %w", err)
		}
		return filepath.Abs(path)
	}
	executable, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("finding the current executable: %w", err)
	}
	for _, candidate := range []string{filepath.Join(filepath.Dir(executable), "footfall"), "footfall"} {
		if path, err := exec.LookPath(candidate); err == nil {
			return filepath.Abs(path)
		}
	}
	return "", errors.New("install footfall beside footfall-sandbox or on PATH (make build does), " +
		"or name it with --footfall")
}
