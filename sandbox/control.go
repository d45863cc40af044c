package sandbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
)

// controlRequest is a command for the supervisor, the process that runs all of a sandbox's servers. A connection to the
// supervisor's control socket carries one controlRequest and one controlResponse, as JSON.
type controlRequest struct {
	Verb string `json:"Verb"`
	// Namespace is used only with verbURL.
	Namespace string `json:"Namespace"`
	// Target names a server or, with verbURL, a Service.
	Target string `json:"Part"`
}

// controlResponse is the supervisor's reply to a controlRequest. Result is the URL that verbURL asks for, and Error is
// the reason for a failure.
type controlResponse struct {
	Result string `json:"Answer"`
	Error  string `json:"Error"`
}

// The values of controlRequest.Verb.
const (
	verbDown            = "down"
	verbReady           = "ready"
	verbURL             = "url"
	verbStop            = "stop"
	verbStart           = "start"
	verbDropConnections = "cut"
)

var errNotUp = errors.New("the sandbox is not up")

// Down stops the supervisor, and returns once it and its children have exited. It succeeds if none is running.
func (s *Sandbox) Down(ctx context.Context) error {
	_, err := s.sendControlRequest(ctx, controlRequest{Verb: verbDown})
	if errors.Is(err, errNotUp) {
		s.printProgress("The sandbox in %s is not up", s.directory)
	} else if err != nil {
		return err
	}
	lock := s.newSupervisorLock()
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("waiting for the supervisor to exit: %w", err)
	}
	return lock.Close()
}

// ServiceURL returns the local URL of service ("ingest", "api" or "site") in namespace. It stays the same across
// restarts.
func (s *Sandbox) ServiceURL(ctx context.Context, namespace, service string) (string, error) {
	return s.sendControlRequest(ctx, controlRequest{Verb: verbURL, Namespace: namespace, Target: service})
}

// StopServer kills server with SIGKILL, and leaves it stopped until StartServer is called. server is "kafka", a
// ClickHouse shard ("clickhouse", "clickhouse-2"), or "kubernetes" for the API server.
func (s *Sandbox) StopServer(ctx context.Context, server string) error {
	_, err := s.sendControlRequest(ctx, controlRequest{Verb: verbStop, Target: server})
	return err
}

// StartServer undoes StopServer, and returns when server is ready.
func (s *Sandbox) StartServer(ctx context.Context, server string) error {
	_, err := s.sendControlRequest(ctx, controlRequest{Verb: verbStart, Target: server})
	return err
}

// DropConnections closes every open connection to server, which must be "clickhouse". The server keeps running.
func (s *Sandbox) DropConnections(ctx context.Context, server string) error {
	_, err := s.sendControlRequest(ctx, controlRequest{Verb: verbDropConnections, Target: server})
	return err
}

// waitUntilUp returns nil once the running supervisor has started everything. It fails at once if none is running.
func (s *Sandbox) waitUntilUp(ctx context.Context) error {
	_, err := s.sendControlRequest(ctx, controlRequest{Verb: verbReady})
	return err
}

// sendControlRequest sends request to the supervisor, and returns its result. If no supervisor is running, the error
// wraps errNotUp.
func (s *Sandbox) sendControlRequest(ctx context.Context, request controlRequest) (string, error) {
	var conn net.Conn
	err := s.withSocketPath(func(path string) error {
		var err error
		conn, err = net.Dial("unix", path)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return "", fmt.Errorf("%w: start it with footfall-sandbox up --dir %s", errNotUp, quoteForShell(s.directory))
	}
	if err != nil {
		return "", fmt.Errorf("connecting to the supervisor: %w", err)
	}
	defer func() { _ = conn.Close() }()
	stopAfterFunc := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stopAfterFunc()

	var response controlResponse
	sendErr := json.NewEncoder(conn).Encode(request)
	receiveErr := json.NewDecoder(conn).Decode(&response)
	if err := errors.Join(sendErr, receiveErr); err != nil {
		return "", fmt.Errorf("the sandbox did not answer: %w", cmp.Or(ctx.Err(), err))
	}
	if response.Error != "" {
		return "", errors.New(response.Error)
	}
	return response.Result, nil
}

// withSocketPath calls use with a path of the control socket that is valid only during the call. The path goes through
// a file descriptor, because a socket's path is limited to 107 bytes.
func (s *Sandbox) withSocketPath(use func(path string) error) error {
	directory, err := os.Open(s.joinPath("run"))
	if err != nil {
		return err
	}
	defer func() { _ = directory.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/control", directory.Fd()))
}
