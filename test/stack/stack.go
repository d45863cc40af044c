// Package stack drives a running Footfall installation for end-to-end tests, through the interfaces that users have:
// the Kubernetes API, the CLI, HTTP and SQL. The installation is usually a sandbox, which runs Kubernetes, Kafka,
// ClickHouse and the operator as local processes. The package also has fake webhook and SMTP servers.
package stack

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Stack is a Footfall installation under test: a sandbox in a temporary directory, or an existing cluster.
type Stack struct {
	// Dir is the sandbox's state directory. It is empty for an existing cluster.
	Dir string
	// binaryDirectory contains footfall and footfall-sandbox.
	binaryDirectory string
	// environment has the NAME=value entries of a shell that has sourced the sandbox's env file.
	environment []string
	kubernetes  kubernetesClientCache
}

// Start builds the binaries from this checkout, and runs `footfall-sandbox up` with flags. The caller must call Close,
// even after an error.
func Start(flags ...string) (*Stack, error) {
	root, err := os.MkdirTemp("", "footfall-")
	if err != nil {
		return &Stack{}, fmt.Errorf("creating the sandbox directory: %w", err)
	}
	s := &Stack{Dir: filepath.Join(root, "sandbox"), binaryDirectory: filepath.Join(root, "bin")}
	build := exec.Command("go", "build", "-o", s.binaryDirectory+"/", "footfall.dev/footfall/cmd/...")
	if _, err := captureOutput(build); err != nil {
		return s, err
	}
	return s, s.startSandbox(flags...)
}

// StartWithBinaries starts a sandbox with the binaries in binaryDirectory. The caller must call Close, even after an
// error.
func StartWithBinaries(binaryDirectory string) (*Stack, error) {
	root, err := os.MkdirTemp("", "footfall-")
	if err != nil {
		return &Stack{}, fmt.Errorf("creating the sandbox directory: %w", err)
	}
	s := &Stack{Dir: filepath.Join(root, "sandbox"), binaryDirectory: binaryDirectory}
	return s, s.startSandbox()
}

// NewForCluster returns the Stack of an existing cluster. environment must define the same variables as a sandbox's env
// file, and the cluster IPs of Services must be reachable from the test.
func NewForCluster(environment []string) *Stack {
	return &Stack{environment: environment}
}

// startSandbox runs `footfall-sandbox up` with flags, and loads the env file that it writes.
func (s *Stack) startSandbox(flags ...string) error {
	if _, err := s.RunSandboxCommand(append([]string{"up", "--detach"}, flags...)...); err != nil {
		return err
	}
	output, err := captureOutput(exec.Command("sh", "-c", `. "$0" && env -0`, filepath.Join(s.Dir, "env")))
	if err != nil {
		return err
	}
	s.environment = strings.Split(strings.TrimSuffix(output, "\x00"), "\x00")
	return nil
}

// Close stops the sandbox and deletes its directory. It does nothing for an existing cluster.
func (s *Stack) Close() error {
	if s.Dir == "" {
		return nil
	}
	_, err := s.RunSandboxCommand("down")
	return errors.Join(err, os.RemoveAll(filepath.Dir(s.Dir)))
}

// RunTests is the body of a TestMain. It starts a sandbox with two ClickHouse shards, stores it in *sandbox, runs the
// package's tests, and exits the process.
func RunTests(m *testing.M, sandbox **Stack) {
	exitCode := 1
	s, startErr := Start("--shards=2")
	if startErr == nil {
		*sandbox = s
		exitCode = m.Run()
	}
	if err := errors.Join(startErr, s.Close()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		exitCode = 1
	}
	os.Exit(exitCode)
}

// RunSandboxCommand runs footfall-sandbox with args on this sandbox, and returns its standard output. The working
// directory is outside the checkout.
func (s *Stack) RunSandboxCommand(args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(s.binaryDirectory, "footfall-sandbox"), append(args, "--dir", s.Dir)...)
	cmd.Dir = s.binaryDirectory
	return captureOutput(cmd)
}

// Env returns the value of the variable name in the sandbox's env file, or "" if it is unset.
func (s *Stack) Env(name string) string {
	for _, entry := range s.environment {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// NewCommand returns, without starting it, a command that runs the command line args with the environment, and so the
// PATH, of the sandbox's env file.
func (s *Stack) NewCommand(args ...string) *exec.Cmd {
	cmd := exec.Command("env", args...)
	cmd.Env = s.environment
	return cmd
}

// TryCommand runs the command line args with stdin as its input, and returns its trimmed standard output. The error
// includes both output streams.
func (s *Stack) TryCommand(stdin string, args ...string) (string, error) {
	cmd := s.NewCommand(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return captureOutput(cmd)
}

// captureOutput runs cmd and returns its trimmed standard output. The error includes both output streams.
func captureOutput(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(cmd.Args, " "), err, stdout, stderr.Bytes())
	}
	return strings.TrimSpace(string(stdout)), err
}
