package workers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/spec/project"
)

const (
	// shutdownDelay is how long a terminating Pod still accepts requests, responding with "Connection: close". Closing
	// a keep-alive connection without notice would fail a request that is already in transit.
	shutdownDelay = time.Second
	// drainTimeout is how long the requests in flight may take after that.
	drainTimeout = 20 * time.Second
)

// Run runs task, and serves /metrics, /stages, /healthz and /readyz on the metrics port until task returns. The Pod is
// ready while checkReady returns nil and ctx is not canceled.
func Run(ctx context.Context, checkReady, task func(context.Context) error) error {
	return RunWithRoutes(ctx, http.NewServeMux(), checkReady, task)
}

// RunWithRoutes runs task, and serves the routes of mux, the metrics and the probes on the metrics port until task
// returns. No Service exposes that port.
func RunWithRoutes(ctx context.Context, mux *http.ServeMux, checkReady, task func(context.Context) error) error {
	mux.Handle("GET /metrics", promhttp.Handler())
	mux.HandleFunc("GET "+stage.FailuresPath, stage.ServeFailures)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		if err := errors.Join(ctx.Err(), checkReady(r.Context())); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		}
	})
	// The probes are served until task has drained, or the kubelet would consider a draining Pod dead.
	probeCtx, stopProbes := context.WithCancel(context.WithoutCancel(ctx))
	group, taskCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return listenAndServe(probeCtx, project.MetricsPort, mux) })
	group.Go(func() error {
		defer stopProbes()
		return task(taskCtx)
	})
	return group.Wait()
}

// LatchReadiness returns a readiness check that calls check until it first succeeds, and always succeeds after that.
//
// It is for a worker behind a Service. All of its Pods lose Kafka or ClickHouse at the same time, and if they all
// became unready, clients would get refused connections instead of 503 with Retry-After. But a new Pod that has never
// reached that store must not replace an old one that can.
func LatchReadiness(check func(context.Context) error) func(context.Context) error {
	var hasSucceeded atomic.Bool
	return func(ctx context.Context) error {
		if hasSucceeded.Load() {
			return nil
		}
		if err := check(ctx); err != nil {
			return err
		}
		hasSucceeded.Store(true)
		return nil
	}
}

// NewServeTask returns a task for Run that serves handler on the HTTP port. When the task's context is canceled, it
// keeps serving for shutdownDelay, and then drains the requests in flight.
func NewServeTask(handler http.Handler) func(context.Context) error {
	handler = instrumentHandler(handler)
	return func(ctx context.Context) error {
		serverCtx, stopServer := context.WithCancel(context.WithoutCancel(ctx))
		defer stopServer()
		context.AfterFunc(ctx, func() { time.AfterFunc(shutdownDelay, stopServer) })
		serveRequest := func(w http.ResponseWriter, r *http.Request) {
			if ctx.Err() != nil {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}
		return listenAndServe(serverCtx, project.HTTPPort, http.HandlerFunc(serveRequest))
	}
}

// listenAndServe serves handler on port until ctx is canceled, and then waits up to drainTimeout for the requests in
// flight.
func listenAndServe(ctx context.Context, port int, handler http.Handler) error {
	server := &http.Server{
		Addr:              project.ListenAddress(port),
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       15 * time.Minute,
		MaxHeaderBytes:    64 << 10,
	}
	serveErr := make(chan error, 1)
	go func() { serveErr <- server.ListenAndServe() }()
	slog.Info("listening", "address", server.Addr)
	select {
	case err := <-serveErr:
		return err
	case <-ctx.Done():
	}

	drainCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drainCtx); err != nil {
		return fmt.Errorf("requests were still in flight after %v: %w", drainTimeout, err)
	}
	return nil
}
