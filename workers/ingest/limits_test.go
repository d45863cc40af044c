package ingest

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/test/assert"
)

func TestRateLimiter_LargeBatchDelaysLaterRequests(t *testing.T) {
	limiter := &rateLimiter{eventsPerSecond: 10}
	now := time.Now()
	assert.Equal(t, "delay of a large batch", limiter.tryAcquire(now, 50), 0)
	assert.Equal(t, "delay of the next request", limiter.tryAcquire(now, 1), 4*time.Second)
	assert.Equal(t, "delay of its retry", limiter.tryAcquire(now.Add(4*time.Second), 1), 0)

	// Idle time earns no credit.
	later := now.Add(time.Hour)
	assert.Equal(t, "delay of a large batch after an hour", limiter.tryAcquire(later, 50), 0)
	assert.Equal(t, "delay of the request after it", limiter.tryAcquire(later, 1), 4*time.Second)
}

func TestMemoryLimiter_EvictsOnlySlowUploads(t *testing.T) {
	limiter := newMemoryLimiter(100)
	var aborted []string
	reserve := func(name string, age time.Duration, sizeBytes int) *reservation {
		r := limiter.newReservation(time.Now().Add(-age), func() { aborted = append(aborted, name) })
		assert.Equal(t, "resize of "+name, r.resize(sizeBytes), true)
		return r
	}
	uploaded := reserve("uploaded", time.Hour, 50)
	uploaded.finishUpload()
	slowLarge := reserve("slow and large", time.Hour, 40)
	slowSmall := reserve("slow and small", time.Hour, 10)

	recent := reserve("recent", -time.Hour, 30)
	assert.DeepEqual(t, "aborted uploads", aborted, []string{"slow and large"})
	assert.Equal(t, "resize after eviction", slowLarge.resize(1), false)
	assert.Equal(t, "resize beyond what can be freed", recent.resize(51), false)

	for _, r := range []*reservation{uploaded, slowLarge, slowSmall, recent} {
		r.release()
	}
	assert.Equal(t, "free bytes after all are released", limiter.freeBytes, 100)
}

// readBody returns a body of up to tracking.MaxBodyBytes intact, and rejects a longer one.
func TestReadBody_SizesAroundTheLimits(t *testing.T) {
	const maxBytes = tracking.MaxBodyBytes
	for _, size := range []int{0, initialBufferBytes, initialBufferBytes + 1, maxBytes, maxBytes + 1} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			expected := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
			// MultiReader hides the length, as chunked encoding does.
			request := httptest.NewRequest(http.MethodPost, "/", io.MultiReader(bytes.NewReader(expected)))
			body, err := readBody(request, newMemoryLimiter(maxBytesInFlight).newReservation(time.Now(), nil))
			if size > maxBytes {
				assert.Contains(t, err, "more than 4194304 bytes")
				return
			}
			assert.NoError(t, err)
			if !bytes.Equal(body.data, expected) {
				t.Errorf("the body differs: expected %d bytes, got %d", size, len(body.data))
			}
		})
	}
}

// A request that stops sending its body loses its memory to a new request, and gets a 503.
func TestServer_EvictsStalledUpload(t *testing.T) {
	// There is memory for exactly one request.
	limiter := newMemoryLimiter(requestOverheadBytes + initialBufferBytes)
	s := &server{memoryLimiter: limiter, decoderPool: make(chan *tracking.Decoder, 1)}
	s.decoderPool <- tracking.NewDecoder(nil, nil)
	httpServer := httptest.NewServer(s.newHandler())
	defer httpServer.Close()

	stalled, err := net.Dial("tcp", httpServer.Listener.Addr().String())
	assert.NoError(t, err)
	defer func() { _ = stalled.Close() }()
	_, err = io.WriteString(stalled, "POST /v1/batch HTTP/1.1\r\nHost: ingest\r\nContent-Length: 1000000\r\n\r\n{")
	assert.NoError(t, err)
	assert.WaitUntilEqual(t, 0, func() int {
		limiter.mu.Lock()
		defer limiter.mu.Unlock()
		return limiter.freeBytes
	})

	// Backdate the upload instead of waiting for slowUploadTimeout.
	limiter.mu.Lock()
	for upload := range limiter.uploading {
		upload.startedAt = upload.startedAt.Add(-slowUploadTimeout)
	}
	limiter.mu.Unlock()

	// This request has no write key. It gets 401 instead of 503 only if it obtained the memory to read its body.
	recorder := httptest.NewRecorder()
	request := httptest.NewRequest(http.MethodPost, "/v1/batch", strings.NewReader(`{"batch":[]}`))
	s.newHandler().ServeHTTP(recorder, request)
	assert.Equal(t, "status of the second request", recorder.Code, http.StatusUnauthorized)

	response, err := io.ReadAll(stalled)
	assert.NoError(t, err)
	assert.Contains(t, string(response), "503", "Retry-After: 1", `"code":"slow"`)
}
