//go:build slow

package faults

import (
	"bytes"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// insertPhase is a point during an insert into the events table at which an insertProxy can pause it.
type insertPhase string

const (
	// noPhase marks a fault that needs no paused insert.
	noPhase insertPhase = ""
	// phaseHalfSent is when ClickHouse has received only part of the rows' bytes.
	phaseHalfSent insertPhase = "half sent"
	// phaseUnacknowledged is when ClickHouse has all the rows, and its response has not reached the worker.
	phaseUnacknowledged insertPhase = "unacknowledged"
)

// insertProxy is a TCP proxy between a Project and ClickHouse. It can pause an insert, so that a fault happens in the
// middle of a batch deterministically.
type insertProxy struct {
	t       *testing.T
	address string
	// nextPause is the pause that the next insert must take, or nil.
	nextPause atomic.Pointer[pausedInsert]
}

// pausedInsert is one insert that an insertProxy pauses at phase.
type pausedInsert struct {
	phase insertPhase
	// paused is closed when the insert reaches phase, and released when the test lets the proxy continue.
	paused, released chan struct{}
	// dropConnection is written before released is closed.
	dropConnection bool
}

// resume lets the insert continue.
func (p *pausedInsert) resume() { close(p.released) }

// abort closes the connection, so that the withheld bytes never arrive.
func (p *pausedInsert) abort() {
	p.dropConnection = true
	close(p.released)
}

// startInsertProxy starts a proxy for the native protocol at clickHouseAddress, and stops it when the test ends.
func startInsertProxy(t *testing.T, clickHouseAddress string) *insertProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	proxy := &insertProxy{t: t, address: listener.Addr().String()}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go proxy.serveConnection(client, clickHouseAddress)
		}
	}()
	return proxy
}

// pauseNextInsert waits until the next insert reaches phase, and pauses it there.
func (p *insertProxy) pauseNextInsert(phase insertPhase) *pausedInsert {
	insert := &pausedInsert{phase: phase, paused: make(chan struct{}), released: make(chan struct{})}
	p.nextPause.Store(insert)
	select {
	case <-insert.paused:
	case <-time.After(assert.DefaultTimeout):
		p.t.Fatalf("no insert reached the phase %q within %v", phase, assert.DefaultTimeout)
	}
	return insert
}

// blockUntilReleased signals that insert is paused, and blocks until the test resumes it, aborts it, or ends. After an
// abort, it closes both connections.
func (p *insertProxy) blockUntilReleased(insert *pausedInsert, client, server net.Conn) {
	close(insert.paused)
	select {
	case <-insert.released:
		if insert.dropConnection {
			_ = client.Close()
			_ = server.Close()
		}
	case <-p.t.Context().Done():
	}
}

// serveConnection forwards one connection. It tracks the four steps of an insert in the native protocol: the client
// sends the statement, the server sends the table's columns, the client sends the rows, and the server responds.
func (p *insertProxy) serveConnection(client net.Conn, clickHouseAddress string) {
	defer func() { _ = client.Close() }()
	server, err := net.Dial("tcp", clickHouseAddress)
	if err != nil {
		return
	}
	var expectColumns, expectRows atomic.Bool
	var pauseBeforeResponse atomic.Pointer[pausedInsert]

	go copyWithFilter(client, server, func(data []byte) []byte {
		isColumns := expectColumns.Swap(false)
		if isColumns {
			expectRows.Store(true)
			return data
		}
		insert := pauseBeforeResponse.Swap(nil)
		if insert != nil {
			p.blockUntilReleased(insert, client, server)
		}
		return data
	})
	copyWithFilter(server, client, func(data []byte) []byte {
		if bytes.Contains(data, []byte("INSERT INTO events ")) {
			expectColumns.Store(true)
			return data
		}
		isRows := expectRows.Swap(false)
		if !isRows {
			return data
		}
		insert := p.nextPause.Swap(nil)
		if insert == nil {
			return data
		}
		if insert.phase == phaseUnacknowledged {
			pauseBeforeResponse.Store(insert)
			return data
		}
		// If this write fails, so does that of the second half.
		_, _ = server.Write(data[:len(data)/2])
		p.blockUntilReleased(insert, client, server)
		return data[len(data)/2:]
	})
}

// copyWithFilter writes to destination what filter returns for each read from source, until either fails. It then
// closes destination.
func copyWithFilter(destination, source net.Conn, filter func([]byte) []byte) {
	defer func() { _ = destination.Close() }()
	buffer := make([]byte, 64<<10)
	for {
		n, err := source.Read(buffer)
		if err != nil {
			return
		}
		if _, err := destination.Write(filter(buffer[:n])); err != nil {
			return
		}
	}
}
