package cli

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"sync"

	"footfall.dev/footfall/workers"
)

// maxProxiedBodyBytes limits a request body, which is held in memory so that it can be sent twice.
const maxProxiedBodyBytes = 4 << 20

// reconnectingTransport is an http.RoundTripper to the api worker, for `footfall console`. It connects again when its
// token expires or its Pod is deleted.
type reconnectingTransport struct {
	// ctx is the parent of every connection's context.
	ctx context.Context
	// connect returns a client whose port-forward lasts until its argument ends.
	connect func(context.Context) (*apiClient, error)

	mu sync.Mutex
	// client is the current connection, or nil. cancel closes it.
	client *apiClient
	cancel context.CancelFunc
}

// newProxy returns a handler that forwards each request through t.
func (t *reconnectingTransport) newProxy() http.Handler {
	proxy := &httputil.ReverseProxy{
		Transport: t,
		// Cookies ignore ports, so a browser sends this server the cookies of every other local site.
		Rewrite:      func(request *httputil.ProxyRequest) { request.Out.Header.Del("Cookie") },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) { workers.WriteError(w, err) },
		ErrorLog:     log.New(io.Discard, "", 0),
	}
	return http.MaxBytesHandler(proxy, maxProxiedBodyBytes)
}

// RoundTrip sends request. After a network error or a 401 it reconnects and retries once, which is safe because the
// console only reads.
func (t *reconnectingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		var err error
		body, err = io.ReadAll(request.Body)
		if err != nil {
			return nil, err
		}
	}
	client, err := t.getOrConnectClient(nil)
	if err != nil {
		return nil, err
	}
	response, err := client.forwardRequest(request, body)
	needsReconnect := err != nil || response.StatusCode == http.StatusUnauthorized
	if !needsReconnect || request.Context().Err() != nil {
		return response, err
	}
	if err == nil {
		_ = response.Body.Close()
	}

	client, err = t.getOrConnectClient(client)
	if err != nil {
		return nil, err
	}
	return client.forwardRequest(request, body)
}

// getOrConnectClient returns the current client, and connects first if there is none or if it is failedClient.
// Concurrent requests that fail on the same client therefore share one new connection.
func (t *reconnectingTransport) getOrConnectClient(failedClient *apiClient) (*apiClient, error) {
	t.mu.Lock()
	defer t.mu.Unlock()

	if t.client != nil && t.client != failedClient {
		return t.client, nil
	}
	if t.client != nil {
		t.cancel()
		t.client = nil
	}
	ctx, cancel := context.WithCancel(t.ctx)
	client, err := t.connect(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	t.client = client
	t.cancel = cancel
	return client, nil
}

// forwardRequest sends a copy of original, with body and c's token, to the api worker.
func (c *apiClient) forwardRequest(original *http.Request, body []byte) (*http.Response, error) {
	target := c.baseURL + original.URL.RequestURI()
	request, err := http.NewRequestWithContext(original.Context(), original.Method, target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = original.Header.Clone()
	request.Header.Set("Authorization", "Bearer "+c.token)
	return http.DefaultTransport.RoundTrip(request)
}
