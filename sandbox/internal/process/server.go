package process

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"sync"
	"time"
)

const (
	startTimeout           = 3 * time.Minute
	readinessCheckTimeout  = 2 * time.Second
	readinessCheckInterval = 100 * time.Millisecond
	minRestartDelay        = 250 * time.Millisecond
	maxRestartDelay        = 5 * time.Second
)

// Server is a long-running program that is restarted whenever it exits without Stop or Kill.
type Server struct {
	// Name identifies the server in errors and logs.
	Name string
	// Command is the program and its arguments.
	Command []string
	// Env is the program's whole environment. Nothing is inherited.
	Env []string
	// Dir is the working directory.
	Dir string
	// LogPath is the file to which the output is appended.
	LogPath string
	// CheckReady returns nil once the server can handle requests.
	CheckReady func(context.Context) error
	// GracePeriod is how long Stop waits between SIGTERM and SIGKILL.
	GracePeriod time.Duration

	mu sync.Mutex
	// current is nil while the server is stopped.
	current *Process
}

// Start starts the server, unless it is running, and waits until it is ready. If the server does not become ready,
// Start kills it, and the error ends with the last lines of its log.
func (s *Server) Start(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == nil || s.current.hasExited() {
		if err := s.startLocked(); err != nil {
			return err
		}
	}
	if err := s.waitUntilReadyLocked(ctx); err != nil {
		s.stopLocked(0)
		return WithLogTail(fmt.Errorf("%s did not start: %w", s.Name, err), s.LogPath)
	}
	return nil
}

// Stop stops the server, allowing it GracePeriod to exit.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(s.GracePeriod)
}

// Kill stops the server with SIGKILL. It stays stopped until the next Start.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopLocked(0)
}

// stopLocked stops the current process, if any, and clears s.current, which prevents a restart. The caller must hold
// s.mu.
func (s *Server) stopLocked(gracePeriod time.Duration) {
	if s.current != nil {
		s.current.Stop(gracePeriod)
		s.current = nil
	}
}

// startLocked starts a process, makes it s.current, and arranges its restart. The caller must hold s.mu.
func (s *Server) startLocked() error {
	cmd := exec.Command(s.Command[0], s.Command[1:]...)
	cmd.Dir = s.Dir
	cmd.Env = append([]string{}, s.Env...) // With a nil Env, the child would inherit this process's environment.
	p, err := Start(cmd, s.LogPath)
	if err != nil {
		return fmt.Errorf("starting %s: %w", s.Name, err)
	}
	s.current = p
	go s.restartAfterExit(p)
	return nil
}

// restartAfterExit waits for p to exit, and starts a new process. It retries a failed start with exponential backoff,
// until one succeeds or p is stopped or replaced.
func (s *Server) restartAfterExit(p *Process) {
	<-p.done
	for delay := minRestartDelay; ; delay = min(2*delay, maxRestartDelay) {
		time.Sleep(delay)
		err := s.restartIfCurrent(p)
		if err == nil {
			return
		}
		slog.Error("cannot restart a server", "error", err)
	}
}

// restartIfCurrent starts a new process if exited is still s.current, and otherwise does nothing.
func (s *Server) restartIfCurrent(exited *Process) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != exited {
		return nil
	}
	slog.Warn("restarting a server that exited", "server", s.Name, "code", exited.ExitCode(), "log", s.LogPath)
	return s.startLocked()
}

// waitUntilReadyLocked polls CheckReady. It fails as soon as the process exits, and after startTimeout. The caller must
// hold s.mu.
func (s *Server) waitUntilReadyLocked(ctx context.Context) error {
	deadline := time.After(startTimeout)
	for {
		checkCtx, cancel := context.WithTimeout(ctx, readinessCheckTimeout)
		err := s.CheckReady(checkCtx)
		cancel()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-deadline:
			return fmt.Errorf("not ready after %s: %w", startTimeout, err)
		case <-s.current.done:
			return fmt.Errorf("it exited with code %d", s.current.ExitCode())
		case <-time.After(readinessCheckInterval):
		}
	}
}

// NewHTTPCheck returns a readiness check that passes if a GET of url has a status below 400.
func NewHTTPCheck(client *http.Client, url string) func(context.Context) error {
	return func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
		if err != nil {
			return err
		}
		request.Close = true
		response, err := client.Do(request)
		if err != nil {
			return err
		}
		defer func() { _ = response.Body.Close() }()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		if response.StatusCode >= http.StatusBadRequest {
			return fmt.Errorf("%s: %s", response.Status, body)
		}
		return nil
	}
}
