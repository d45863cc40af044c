package relay

import (
	"io"
	"net"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// startServer listens on loopback. It calls handle with one connection at a time, and then closes that connection.
func startServer(t *testing.T, handle func(net.Conn)) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	assert.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			handle(conn)
			_ = conn.Close()
		}
	}()
	return listener
}

// startRelay starts a Relay on loopback whose targets are servers, and closes it when the test ends.
func startRelay(t *testing.T, servers ...net.Listener) *Relay {
	t.Helper()
	var targets []string
	for _, server := range servers {
		targets = append(targets, server.Addr().String())
	}
	r, err := Listen("127.0.0.1:0", func() []string { return targets })
	assert.NoError(t, err)
	t.Cleanup(r.Close)
	return r
}

func dialRelay(t *testing.T, r *Relay) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", r.Addr())
	assert.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

func readAll(t *testing.T, conn net.Conn) string {
	t.Helper()
	data, err := io.ReadAll(conn)
	assert.NoError(t, err)
	return string(data)
}

func TestRelay_ForwardsResponseAfterHalfClose(t *testing.T) {
	server := startServer(t, func(conn net.Conn) {
		request, _ := io.ReadAll(conn)
		_, _ = conn.Write(append(request, " pong"...))
	})
	client := dialRelay(t, startRelay(t, server))
	_, err := client.Write([]byte("ping"))
	assert.NoError(t, err)
	assert.NoError(t, client.CloseWrite())
	assert.Equal(t, "response", readAll(t, client), "ping pong")
}

func TestRelay_NeverResetsServer(t *testing.T) {
	for name, disconnect := range map[string]func(*Relay, *net.TCPConn){
		"client resets": func(_ *Relay, client *net.TCPConn) {
			_ = client.SetLinger(0)
			_ = client.Close()
		},
		"relay drops connections": func(r *Relay, _ *net.TCPConn) { r.DropConnections() },
	} {
		t.Run(name, func(t *testing.T) {
			serverErr := make(chan error, 1)
			r := startRelay(t, startServer(t, func(conn net.Conn) {
				// This is more than the socket buffers hold, so the write is in progress at the disconnection.
				_, err := conn.Write(make([]byte, 64<<20))
				if err == nil {
					_, err = io.ReadAll(conn)
				}
				serverErr <- err
			}))
			client := dialRelay(t, r)
			_, err := client.Read(make([]byte, 1))
			assert.NoError(t, err)
			disconnect(r, client)
			assert.NoError(t, <-serverErr)
		})
	}
}

func TestRelay_RoundRobinSkipsStoppedServer(t *testing.T) {
	startNamedServer := func(name string) net.Listener {
		return startServer(t, func(conn net.Conn) { _, _ = io.WriteString(conn, name) })
	}
	serverA := startNamedServer("a")
	r := startRelay(t, serverA, startNamedServer("b"))
	var actual []string
	for i := range 6 {
		if i == 4 {
			assert.NoError(t, serverA.Close())
		}
		actual = append(actual, readAll(t, dialRelay(t, r)))
	}
	assert.DeepEqual(t, "responding servers", actual, []string{"a", "b", "a", "b", "b", "b"})
}
