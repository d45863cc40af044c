package stack

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

// AllowLoopbackPatch is the patch of a Project's spec that lets its Destinations reach a WebhookReceiver.
const AllowLoopbackPatch = "dispatch: {allowPrivate: [127.0.0.1]}"

// WebhookRequest is one request to a WebhookReceiver. Envelope is Body, decoded.
type WebhookRequest struct {
	wire.Envelope
	Header     http.Header
	Body       []byte
	ReceivedAt time.Time
}

// WebhookReceiver is a webhook endpoint on loopback that records every request.
type WebhookReceiver struct {
	URL   string
	t     testing.TB
	state *receiverState
}

// receiverState is what a WebhookReceiver shares with the copies that WithTest returns.
type receiverState struct {
	mu       sync.Mutex
	requests []WebhookRequest
	handler  func(http.ResponseWriter, WebhookRequest)
}

// NewWebhookReceiver starts a receiver that responds with 200, and stops it when the test ends.
func NewWebhookReceiver(t testing.TB) *WebhookReceiver {
	r := &WebhookReceiver{t: t, state: &receiverState{}}
	server := httptest.NewServer(http.HandlerFunc(r.handleRequest))
	t.Cleanup(server.Close)
	r.URL = server.URL
	return r
}

// WithTest returns a view of the same receiver whose timeouts fail t, which is normally a subtest.
func (r *WebhookReceiver) WithTest(t testing.TB) *WebhookReceiver {
	return &WebhookReceiver{URL: r.URL, t: t, state: r.state}
}

// handleRequest records the request, and then passes it to the handler, if one is set. A body that cannot be decoded
// fails the test.
func (r *WebhookReceiver) handleRequest(w http.ResponseWriter, httpRequest *http.Request) {
	receivedAt := time.Now()
	body, err := io.ReadAll(httpRequest.Body)
	if err != nil {
		// The sending process was killed in the middle of the request.
		return
	}
	request := WebhookRequest{Header: httpRequest.Header, Body: body, ReceivedAt: receivedAt}
	if err := json.Unmarshal(body, &request.Envelope); err != nil {
		r.t.Errorf("decoding webhook body %q: %v", body, err)
	}

	r.state.mu.Lock()
	r.state.requests = append(r.state.requests, request)
	handler := r.state.handler
	r.state.mu.Unlock()
	if handler != nil {
		handler(w, request)
	}
}

// SetHandler sets the function that responds to later requests. With a nil handler, the response is 200.
func (r *WebhookReceiver) SetHandler(handler func(http.ResponseWriter, WebhookRequest)) {
	r.state.mu.Lock()
	defer r.state.mu.Unlock()
	r.state.handler = handler
}

// FormatDestinationManifest returns the manifest of a Destination that posts to the receiver. extraSpec is further
// YAML for its spec, and may be empty.
func (r *WebhookReceiver) FormatDestinationManifest(name, extraSpec string) string {
	return FormatManifest("Destination", name, "webhook: {url: "+r.URL+"}\n"+extraSpec)
}

// Requests returns every request so far in order of arrival, whatever the response was.
func (r *WebhookReceiver) Requests() []WebhookRequest {
	r.state.mu.Lock()
	defer r.state.mu.Unlock()
	return slices.Clone(r.state.requests)
}

// DistinctRequests returns the first request for each message id.
func (r *WebhookReceiver) DistinctRequests() []WebhookRequest {
	seenIDs := map[string]bool{}
	var distinct []WebhookRequest
	for _, request := range r.Requests() {
		if !seenIDs[request.ID] {
			seenIDs[request.ID] = true
			distinct = append(distinct, request)
		}
	}
	return distinct
}

// WaitForMessages waits until the receiver has exactly count distinct message ids, and returns DistinctRequests.
func (r *WebhookReceiver) WaitForMessages(count int) (requests []WebhookRequest) {
	r.t.Helper()
	assert.WaitUntilEqual(r.t, count, func() int {
		requests = r.DistinctRequests()
		return len(requests)
	})
	return requests
}
