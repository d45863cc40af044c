package cli

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestReconnectingTransport_ReplacesExpiredTokenAndDeletedPod(t *testing.T) {
	var validToken atomic.Int32
	// The handler echoes the Cookie header, which the proxy must remove, and then the body.
	echoHandler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != fmt.Sprint("Bearer ", validToken.Load()) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_, _ = io.Copy(w, io.MultiReader(strings.NewReader(r.Header.Get("Cookie")), r.Body))
	})
	pod := httptest.NewServer(echoHandler)
	defer func() { pod.Close() }()
	connectionCount := 0
	transport := &reconnectingTransport{
		ctx: t.Context(),
		connect: func(context.Context) (*apiClient, error) {
			connectionCount++
			return &apiClient{baseURL: pod.URL, token: fmt.Sprint(validToken.Load())}, nil
		},
	}
	proxy := transport.newProxy()
	checkRequest := func(description string, expectedConnectionCount int) {
		t.Helper()
		request := httptest.NewRequest(http.MethodPost, "/v1/query", strings.NewReader("body"))
		request.Header.Set("Cookie", "session=another-site")
		recorder := httptest.NewRecorder()
		proxy.ServeHTTP(recorder, request)
		assert.Equal(t, description+": response", recorder.Body.String(), "body")
		assert.Equal(t, description+": connections", connectionCount, expectedConnectionCount)
	}

	checkRequest("first request", 1)
	checkRequest("second request", 1)

	validToken.Add(1)
	checkRequest("after the token expires", 2)

	deletedPod := pod
	pod = httptest.NewServer(echoHandler)
	deletedPod.Close()
	checkRequest("after the Pod is deleted", 3)
}
