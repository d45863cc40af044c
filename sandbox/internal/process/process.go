// Package process runs the sandbox's child processes, which cannot outlive their parent. A Process runs once, and a
// Server is restarted when it exits.
package process

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// errorLogLineCount is the number of log lines that WithLogTail adds to an error.
const errorLogLineCount = 20

// Process is a child process that has been started.
type Process struct {
	cmd *exec.Cmd
	// done is closed when the process has exited, after waitErr is set.
	done    chan struct{}
	waitErr error
}

// Start starts cmd, with its output appended to the file at logPath. The kernel kills the child if this process dies
// for any reason.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	logFile, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = logFile.Close() }() // The child has its own descriptor.
	cmd.Stdout = logFile
	cmd.Stderr = logFile
	cmd.SysProcAttr = newChildAttributes()

	p := &Process{cmd: cmd, done: make(chan struct{})}
	startErr := make(chan error)
	go func() {
		// The kernel sends Pdeathsig when the forking thread exits, so keep that thread until the child has exited.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		startErr <- err
		if err == nil {
			p.waitErr = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-startErr; err != nil {
		return nil, err
	}
	return p, nil
}

// Run is Start followed by a wait for the exit. If cmd fails, the error ends with the last lines of its log.
func Run(cmd *exec.Cmd, logPath string) error {
	p, err := Start(cmd, logPath)
	if err != nil {
		return err
	}
	<-p.done
	if p.waitErr != nil {
		return WithLogTail(p.waitErr, logPath)
	}
	return nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Done returns a channel that is closed once the process has exited.
func (p *Process) Done() <-chan struct{} { return p.done }

func (p *Process) hasExited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// ExitCode waits for the exit and returns its code. As in a shell, that is 128 plus the number of a fatal signal.
func (p *Process) ExitCode() int {
	<-p.done
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Signal sends sig, unless the process has exited. A failure is only logged.
func (p *Process) Signal(sig os.Signal) {
	if err := p.cmd.Process.Signal(sig); err != nil && !errors.Is(err, os.ErrProcessDone) {
		slog.Warn("cannot signal a process", "pid", p.PID(), "error", err)
	}
}

// Stop sends SIGTERM, sends SIGKILL after gracePeriod, and returns once the process has exited. If gracePeriod is 0, it
// sends only SIGKILL.
func (p *Process) Stop(gracePeriod time.Duration) {
	if gracePeriod > 0 {
		p.Signal(syscall.SIGTERM)
	}
	select {
	case <-p.done:
	case <-time.After(gracePeriod):
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
}

// WithLogTail wraps err with the last lines of the file at logPath, where a child reports why it failed.
func WithLogTail(err error, logPath string) error {
	content, readErr := os.ReadFile(logPath)
	if readErr != nil {
		return errors.Join(err, readErr)
	}
	tail := strings.TrimRight(string(GetLastLines(content, errorLogLineCount)), "\n")
	return fmt.Errorf("%w; %s ends:\n%s", err, logPath, tail)
}

// GetLastLines returns the last lineCount lines of content.
func GetLastLines(content []byte, lineCount int) []byte {
	start := len(content)
	for ; lineCount > 0 && start > 0; lineCount-- {
		// This moves start back by one line. It skips the byte before start, which may be that line's own newline.
		start = bytes.LastIndexByte(content[:start-1], '\n') + 1
	}
	return content[start:]
}
