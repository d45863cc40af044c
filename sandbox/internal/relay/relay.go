// Package relay is a TCP proxy. The sandbox puts one in front of ClickHouse, and one in front of each Service.
//
// It never resets a connection to a server: whatever the client does, the server sees an orderly shutdown.
package relay

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"
)

const (
	// drainTimeout is how long one side of a connection may keep sending after the other has finished.
	drainTimeout = 2 * time.Minute
	// acceptRetryDelay follows an Accept error, which usually means that the process is out of file descriptors.
	acceptRetryDelay = 50 * time.Millisecond
)

// Relay is a TCP proxy that forwards the connections of one listener.
type Relay struct {
	listener   net.Listener
	getTargets func() []string

	mu sync.Mutex
	// clients is the set of open client connections.
	clients map[net.Conn]struct{}
}

// Listen starts a Relay on addr. For each connection it calls getTargets, and chooses among those addresses by round
// robin, skipping any that refuses the connection.
func Listen(addr string, getTargets func() []string) (*Relay, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	return Serve(listener, getTargets), nil
}

// Serve starts a Relay on an existing TCP or TLS listener, which the Relay then owns. It forwards each connection to
// one of the addresses from getTargets.
func Serve(listener net.Listener, getTargets func() []string) *Relay {
	r := &Relay{listener: listener, getTargets: getTargets, clients: map[net.Conn]struct{}{}}
	go r.runAcceptLoop()
	return r
}

// Addr returns the address that the relay listens on.
func (r *Relay) Addr() string { return r.listener.Addr().String() }

// DropConnections closes every open client connection. The relay still accepts new ones.
func (r *Relay) DropConnections() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for client := range r.clients {
		_ = client.Close() // It fails only if the connection is closed already.
	}
}

// Close stops listening and drops every open connection.
func (r *Relay) Close() {
	_ = r.listener.Close() // It fails only if the listener is closed already.
	r.DropConnections()
}

// runAcceptLoop accepts connections until the listener is closed.
func (r *Relay) runAcceptLoop() {
	for sequence := 0; ; sequence++ {
		client, err := r.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(acceptRetryDelay)
			continue
		}
		r.mu.Lock()
		r.clients[client] = struct{}{}
		r.mu.Unlock()
		go r.forwardConnection(client, sequence)
	}
}

// forwardConnection connects client to a target, and copies data both ways until both have finished. sequence is the
// connection's number, which selects the first target to try. If no target accepts the connection, it only closes
// client.
func (r *Relay) forwardConnection(client net.Conn, sequence int) {
	defer r.closeClient(client)
	targets := r.getTargets()
	for i := range targets {
		server, err := net.Dial("tcp", targets[(sequence+i)%len(targets)])
		if err != nil {
			continue
		}
		var copies sync.WaitGroup
		copies.Go(func() { copyAndDrain(server.(halfCloser), client) })
		copies.Go(func() { copyAndDrain(client.(halfCloser), server) })
		copies.Wait()
		_ = server.Close()
		return
	}
}

// closeClient closes client, and removes it from r.clients.
func (r *Relay) closeClient(client net.Conn) {
	_ = client.Close()
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.clients, client)
}

// halfCloser is a TCP or TLS connection.
type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// copyAndDrain copies src to dst until src ends or either fails. It then closes dst for writing, and gives the opposite
// direction drainTimeout to finish. Finally it discards the rest of src, because closing a socket with unread data
// sends a reset. Errors are ignored: they only mean that a peer has disconnected.
func copyAndDrain(dst halfCloser, src net.Conn) {
	_, _ = io.Copy(dst, src)
	_ = dst.CloseWrite()
	_ = dst.SetDeadline(time.Now().Add(drainTimeout))
	_, _ = io.Copy(io.Discard, src)
}
