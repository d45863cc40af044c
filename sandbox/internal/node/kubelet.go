package node

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"time"

	"k8s.io/cri-streaming/pkg/streaming/portforward"
)

// These are a kubelet's defaults.
const (
	streamIdleTimeout     = 4 * time.Hour
	streamCreationTimeout = 30 * time.Second
)

// startKubeletServer serves the part of the kubelet API that kubectl logs and kubectl port-forward need. Its client is
// the API server.
func (n *Node) startKubeletServer() error {
	listener, err := tls.Listen("tcp", n.Addr, n.TLSConfig)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("GET /containerLogs/{namespace}/{pod}/{container}", n.newPodHandler((*podRunner).serveLogs))
	mux.Handle("/portForward/{namespace}/{pod}", n.newPodHandler((*podRunner).servePortForward))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "the sandbox serves only logs and port-forwards", http.StatusNotImplemented)
	})
	n.kubeletServer = &http.Server{Handler: mux, ReadHeaderTimeout: 30 * time.Second}
	go func() {
		if err := n.kubeletServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			slog.Error("the node no longer serves logs and port-forwards", "error", err)
		}
	}()
	return nil
}

// newPodHandler returns a handler that calls serve with the podRunner of the Pod in the request's path, or responds
// with status 404 if there is none. An error from serve becomes status 400, so serve may return one only before it
// writes anything.
func (n *Node) newPodHandler(serve func(*podRunner, http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		var runner *podRunner
		if pod, err := n.pods.Pods(request.PathValue("namespace")).Get(request.PathValue("pod")); err == nil {
			runner = n.getRunner(pod.UID)
		}
		if runner == nil {
			http.Error(w, "the Pod is not on this node", http.StatusNotFound)
			return
		}
		if err := serve(runner, w, request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		}
	}
}

// servePortForward upgrades request to a port-forward session, which calls r.PortForward for each connection.
func (r *podRunner) servePortForward(w http.ResponseWriter, request *http.Request) error {
	options, err := portforward.NewV4Options(request)
	if err != nil {
		return err
	}
	portforward.ServePortForward(w, request, r, r.pod.Name, string(r.pod.UID), options,
		streamIdleTimeout, streamCreationTimeout, portforward.SupportedProtocols)
	return nil
}

// PortForward implements portforward.PortForwarder. It copies data between stream and port at the Pod's address.
func (r *podRunner) PortForward(ctx context.Context, _, _ string, port int32, stream io.ReadWriteCloser) error {
	state := r.copyState()
	if state.process == nil {
		return fmt.Errorf("pod %s is not running", r.pod.Name)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(state.podIP, strconv.Itoa(int(port))))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	// Copy errors mean that a peer disconnected. Returning one would make kubectl end the whole session.
	go func() {
		_, _ = io.Copy(conn, stream)
		_ = conn.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(stream, conn)
	return nil
}
