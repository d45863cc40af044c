package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"footfall.dev/footfall/sandbox/internal/clickhouse"
	"footfall.dev/footfall/sandbox/internal/process"
)

// startControlServer serves the control socket, the Unix socket on which other commands send a controlRequest, until
// stop is called. It calls shutdown for verbDown.
func (s *supervisor) startControlServer(ctx context.Context, shutdown func()) (stop func(), err error) {
	if err := os.RemoveAll(s.joinPath("run", "control")); err != nil {
		return nil, err
	}
	var listener *net.UnixListener
	err = s.withSocketPath(func(path string) error {
		var err error
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: path})
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("listening on the control socket: %w", err)
	}
	// The path that the listener was bound to is no longer valid.
	listener.SetUnlinkOnClose(false)
	go func() {
		for {
			conn, err := listener.Accept()
			switch {
			case err == nil:
				go s.serveControlConnection(ctx, conn, shutdown)
			case errors.Is(err, net.ErrClosed):
				return
			default:
				time.Sleep(pollInterval)
			}
		}
	}()
	return func() { _ = listener.Close() }, nil
}

// serveControlConnection reads one request from conn, and writes its response. For verbDown it responds at once, even
// if the sandbox is still starting, and then calls shutdown. An invalid request gets no response.
func (s *supervisor) serveControlConnection(ctx context.Context, conn net.Conn, shutdown func()) {
	defer func() { _ = conn.Close() }()
	var request controlRequest
	if err := json.NewDecoder(conn).Decode(&request); err != nil {
		return
	}
	// Errors from the encoder mean that the client has disconnected.
	encoder := json.NewEncoder(conn)
	if request.Verb == verbDown {
		_ = encoder.Encode(controlResponse{})
		shutdown()
		return
	}
	result, err := s.handleControlRequest(ctx, request)
	if err != nil {
		_ = encoder.Encode(controlResponse{Error: err.Error()})
		return
	}
	_ = encoder.Encode(controlResponse{Result: result})
}

// handleControlRequest waits until the sandbox is up, and then executes request. The result is a URL for verbURL, and
// empty for any other verb.
func (s *supervisor) handleControlRequest(ctx context.Context, request controlRequest) (string, error) {
	select {
	case <-s.ready:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return "", errors.New("the sandbox is stopping")
	}
	server := s.findServer(request.Target)
	switch {
	case request.Verb == verbReady:
		return "", nil
	case request.Verb == verbURL:
		return s.getServiceURL(ctx, request.Namespace, request.Target)
	case request.Verb == verbDropConnections && request.Target == "clickhouse":
		s.clickhouse[0].DropConnections()
		return "", nil
	case request.Verb == verbStop && server != nil:
		server.Kill()
		return "", nil
	case request.Verb == verbStart && server != nil:
		return "", server.Start(ctx)
	}
	return "", fmt.Errorf("the sandbox cannot %s %q", request.Verb, request.Target)
}

// findServer returns the server called name ("kafka", "kubernetes" or a ClickHouse shard's name), or nil.
func (s *supervisor) findServer(name string) *process.Server {
	switch name {
	case "kafka":
		return s.kafka
	case "kubernetes":
		return s.controlPlane.APIServerProcess()
	}
	for i, shard := range s.clickhouse {
		if name == clickhouse.ShardName(i) {
			return shard.Server
		}
	}
	return nil
}
