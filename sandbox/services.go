package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"footfall.dev/footfall/sandbox/internal/ports"
	"footfall.dev/footfall/sandbox/internal/relay"
	"footfall.dev/footfall/sandbox/shop"
)

// siteServiceName is the sample shop's web site. Its URL is requested like a Service's, but the supervisor serves it.
const siteServiceName = "site"

// serviceListeners is the set of local listeners, one for each Service whose URL has ever been requested. A listener
// outlives its Service, so the URL stays valid when the Service is created again.
type serviceListeners struct {
	// mu also guards settings.Services.
	mu         sync.Mutex
	closeFuncs []func()
}

func (l *serviceListeners) closeAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, closeListener := range l.closeFuncs {
		closeListener()
	}
}

// restoreServiceListeners listens on the addresses that earlier starts of the sandbox gave to Services.
func (s *supervisor) restoreServiceListeners() error {
	for key, addr := range s.settings.Services {
		if err := s.listenForService(key, addr); err != nil {
			return err
		}
	}
	return nil
}

// listenForService forwards connections on addr to the ready Pods of the Service with key, which is namespace/name. If
// name is siteServiceName, it serves the sample shop on addr instead.
func (s *supervisor) listenForService(key, addr string) error {
	namespace, name, _ := strings.Cut(key, "/")
	if name == siteServiceName {
		return s.listenForSite(namespace, addr)
	}
	r, err := relay.Listen(addr, func() []string { return s.node.ListEndpoints(namespace, name, "http") })
	if err != nil {
		return fmt.Errorf("listening for Service %s: %w", key, err)
	}
	s.listeners.closeFuncs = append(s.listeners.closeFuncs, r.Close)
	return nil
}

// listenForSite serves the sample shop on addr. Its pages send their events to the ingest Service in namespace.
func (s *supervisor) listenForSite(namespace, addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return fmt.Errorf("listening for the sample shop: %w", err)
	}
	ingestURL := "http://" + s.settings.Services[namespace+"/footfall-ingest"]
	server := &http.Server{Handler: shop.NewSiteHandler(ingestURL), ReadHeaderTimeout: time.Minute}
	// Serve returns only when the server is closed.
	go func() { _ = server.Serve(listener) }()
	s.listeners.closeFuncs = append(s.listeners.closeFuncs, func() { _ = server.Close() })
	return nil
}

// getServiceURL returns the local URL of service ("ingest", "api" or "site") in namespace, for Sandbox.ServiceURL. The
// first request for a service starts its listener.
func (s *supervisor) getServiceURL(ctx context.Context, namespace, service string) (string, error) {
	if service == siteServiceName {
		// The site needs the address of ingest.
		if _, err := s.getServiceURL(ctx, namespace, "ingest"); err != nil {
			return "", err
		}
		return s.ensureServiceListener(namespace + "/" + siteServiceName)
	}
	if service != "ingest" && service != "api" {
		return "", fmt.Errorf("%q has no URL: name ingest, api or site", service)
	}
	name := "footfall-" + service
	if _, err := s.client.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{}); err != nil {
		return "", fmt.Errorf("%w: is there a Project in namespace %s, and is it Ready?", err, namespace)
	}
	return s.ensureServiceListener(namespace + "/" + name)
}

// ensureServiceListener returns the URL for key in settings.Services. For a new key it allocates an address, listens on
// it and saves the settings.
func (s *supervisor) ensureServiceListener(key string) (string, error) {
	s.listeners.mu.Lock()
	defer s.listeners.mu.Unlock()
	addr, exists := s.settings.Services[key]
	if exists {
		return "http://" + addr, nil
	}
	if err := ports.Allocate(&addr); err != nil {
		return "", err
	}
	if err := s.listenForService(key, addr); err != nil {
		return "", err
	}
	s.settings.Services[key] = addr
	return "http://" + addr, s.writeSettings(s.settings)
}
