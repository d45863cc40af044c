package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/sandbox/internal/fetch"
)

// supervisorLocks keeps the locks that Up has acquired from being garbage collected. They are released only when the
// process exits, which is how Down detects that.
var supervisorLocks []*flock.Flock

// newSupervisorLock returns, without acquiring it, the file lock that a running supervisor holds.
func (s *Sandbox) newSupervisorLock() *flock.Flock { return flock.New(s.joinPath("run", "lock")) }

// Up makes this process the supervisor, the parent of all the sandbox's servers and Pods. The Pods run footfallPath. Up
// blocks until ctx ends or Down is called, and the process should exit when it returns. If a supervisor is already
// running, the error wraps ErrAlreadyUp.
func (s *Sandbox) Up(ctx context.Context, footfallPath string) error {
	if err := s.createDirectories(); err != nil {
		return err
	}
	lock := s.newSupervisorLock()
	acquired, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	if !acquired {
		return fmt.Errorf("%w in %s", ErrAlreadyUp, s.directory)
	}
	supervisorLocks = append(supervisorLocks, lock)

	ctx, shutdown := context.WithCancel(ctx)
	defer shutdown()
	components := &supervisor{Sandbox: s, footfallPath: footfallPath, ready: make(chan struct{})}
	stopControlServer, err := components.startControlServer(ctx, shutdown)
	if err != nil {
		return err
	}
	defer components.stop()
	defer stopControlServer()
	if err := components.start(ctx); err != nil {
		if ctx.Err() != nil {
			return errors.New("the sandbox was stopped before it was up")
		}
		return err
	}
	s.printProgress("The sandbox is up. To use it: . %s", quoteForShell(s.joinPath("env")))
	close(components.ready)
	<-ctx.Done()
	s.printProgress("Stopping the sandbox")
	return nil
}

// UpDetached runs Up in a background process, and shows that process's output until the sandbox is up or has failed. If
// ctx ends first, it stops the process. If the sandbox is already up, the error wraps ErrAlreadyUp.
func (s *Sandbox) UpDetached(ctx context.Context, footfallPath string) error {
	if s.waitUntilUp(ctx) == nil {
		return fmt.Errorf("%w in %s", ErrAlreadyUp, s.directory)
	}
	// Fetching in this process reports a missing prerequisite as a single line.
	if _, err := fetchTools(ctx, s.progress); err != nil {
		return err
	}
	if err := s.createDirectories(); err != nil {
		return err
	}
	cmd, output, err := s.spawnSupervisor(footfallPath)
	if err != nil {
		return err
	}
	defer func() { _ = output.Close() }()
	stopAfterFunc := context.AfterFunc(ctx, func() { _ = cmd.Process.Signal(syscall.SIGTERM) })
	defer stopAfterFunc()

	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	ready := make(chan struct{})
	pollCtx, stopPolling := context.WithCancel(ctx)
	defer stopPolling()
	go func() {
		for ; pollCtx.Err() == nil; time.Sleep(pollInterval) {
			if s.waitUntilUp(pollCtx) == nil {
				close(ready)
				return
			}
		}
	}()
	return s.copyOutputUntilReady(output, ready, exited)
}

// spawnSupervisor starts this program's up command in a new session, and does not wait for it. The returned output
// reads what the command appends to logs/sandbox.log, and the caller must close it.
func (s *Sandbox) spawnSupervisor(footfallPath string) (cmd *exec.Cmd, output *os.File, err error) {
	executable, err := os.Executable()
	if err != nil {
		return nil, nil, fmt.Errorf("finding the current executable: %w", err)
	}
	logFile, err := os.OpenFile(s.joinPath("logs", "sandbox.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = logFile.Close() }()
	output, err = os.Open(logFile.Name())
	if err != nil {
		return nil, nil, err
	}
	if _, err := output.Seek(0, io.SeekEnd); err != nil {
		return nil, nil, errors.Join(err, output.Close())
	}

	cmd = exec.Command(executable,
		"up", "--dir", s.directory, "--footfall", footfallPath, "--shards", strconv.Itoa(s.ShardCount))
	cmd.Dir = s.directory
	cmd.Stdout = logFile
	cmd.Stderr = logFile
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, nil, errors.Join(fmt.Errorf("starting the supervisor: %w", err), output.Close())
	}
	return cmd, output, nil
}

// copyOutputUntilReady copies the supervisor's output to s.progress until ready is closed. It returns an error if the
// supervisor exits first, which it learns from exited.
func (s *Sandbox) copyOutputUntilReady(output io.Reader, ready <-chan struct{}, exited <-chan error) error {
	copyNewOutput := func() { _, _ = io.Copy(s.progress, output) }
	defer copyNewOutput()
	for {
		select {
		case <-ready:
			return nil
		case <-exited:
			return fmt.Errorf("the sandbox did not start; its logs are in %s", s.joinPath("logs"))
		case <-time.After(pollInterval):
			copyNewOutput()
		}
	}
}

// toolPaths locates the servers that package fetch has installed.
type toolPaths struct {
	kubernetesDirectory string
	clickHouseLibrary   string
	kafkaJVM            fetch.JVM
}

// fetchTools installs the servers, unless they are in the cache.
func fetchTools(ctx context.Context, progress io.Writer) (toolPaths, error) {
	// Kubernetes is first, so that nothing is downloaded on a machine without micromamba.
	kubernetesDirectory, err := fetch.Kubernetes(ctx, progress)
	if err != nil {
		return toolPaths{}, err
	}
	tools := toolPaths{kubernetesDirectory: kubernetesDirectory}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		var err error
		tools.kafkaJVM, err = fetch.Kafka(ctx, progress)
		return err
	})
	group.Go(func() error {
		var err error
		tools.clickHouseLibrary, err = fetch.ClickHouse(ctx, progress)
		return err
	})
	err = group.Wait()
	return tools, err
}
