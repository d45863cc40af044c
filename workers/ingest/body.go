package ingest

import (
	"errors"
	"fmt"
	"io"
	"math/bits"
	"net/http"
	"os"
	"sync"

	"footfall.dev/footfall/internal/ingest/tracking"
)

const (
	// initialBufferBytes is the size of every request's first buffer. Content-Length is not trusted: the buffer grows
	// only as bytes arrive.
	initialBufferBytes = 4 << 10
	bufferGrowthFactor = 4
	// requestOverheadBytes estimates the memory of a request's goroutine, headers and connection buffers.
	requestOverheadBytes = 16 << 10
)

var (
	errOverloaded  = newHTTPError(http.StatusServiceUnavailable, "busy", "too much is in flight; send the events again")
	errBodyTimeout = newHTTPError(http.StatusServiceUnavailable, "slow",
		"the body took too long to arrive; send it again")

	errBodyTooLarge = fmt.Errorf("%w: the body has more than %d bytes", tracking.ErrTooLarge, tracking.MaxBodyBytes)
)

// bodyBuffer is a pooled buffer for a request body. Its capacity is a power of two.
type bodyBuffer struct{ data []byte }

// bufferPools has one pool for each capacity, indexed by its bit length, so a small request never holds a large buffer.
var bufferPools [bits.UintSize]sync.Pool

// acquireBuffer returns an empty buffer of the given capacity, which must be a power of two.
func acquireBuffer(capacity int) *bodyBuffer {
	if buffer, ok := bufferPools[bits.Len(uint(capacity))].Get().(*bodyBuffer); ok {
		return buffer
	}
	return &bodyBuffer{data: make([]byte, 0, capacity)}
}

// release returns the buffer to its pool.
func (b *bodyBuffer) release() {
	b.data = b.data[:0]
	bufferPools[bits.Len(uint(cap(b.data)))].Put(b)
}

// readBody reads the body of r into a pooled buffer, which the caller must release. The parameter memory is the
// request's reservation. readBody enlarges it before each allocation, and returns errOverloaded if that fails. When
// readBody stops reading, it marks the upload as finished, so that the reservation can no longer be evicted.
func readBody(r *http.Request, memory *reservation) (*bodyBuffer, error) {
	if r.ContentLength > tracking.MaxBodyBytes {
		return nil, newBadRequestError(errBodyTooLarge)
	}
	defer memory.finishUpload()

	var body *bodyBuffer
	for capacity := initialBufferBytes; ; capacity *= bufferGrowthFactor {
		if !memory.resize(requestOverheadBytes + capacity) {
			return nil, errOverloaded
		}
		body = growBuffer(body, capacity)
		reachedEOF, err := body.fillFrom(r.Body)
		if err != nil {
			return nil, err
		}
		if reachedEOF {
			return body, nil
		}
		if capacity >= tracking.MaxBodyBytes {
			if err := expectEOF(r.Body); err != nil {
				return nil, err
			}
			return body, nil
		}
	}
}

// growBuffer returns a buffer of the given capacity with the content of old, and releases old. old may be nil.
func growBuffer(old *bodyBuffer, capacity int) *bodyBuffer {
	grown := acquireBuffer(capacity)
	if old != nil {
		grown.data = append(grown.data, old.data...)
		old.release()
	}
	return grown
}

// fillFrom reads from body until the buffer is full or body ends. Its error is an HTTP error for the client.
func (b *bodyBuffer) fillFrom(body io.Reader) (reachedEOF bool, err error) {
	for len(b.data) < cap(b.data) {
		n, err := body.Read(b.data[len(b.data):cap(b.data)])
		b.data = b.data[:len(b.data)+n]
		switch {
		case errors.Is(err, io.EOF):
			return true, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return false, errBodyTimeout
		case err != nil:
			return false, newBadRequestError(fmt.Errorf("the body is truncated: %w", err))
		}
	}
	return false, nil
}

// expectEOF returns an error if body, which has been read up to the size limit, has another byte.
func expectEOF(body io.Reader) error {
	extra := bodyBuffer{data: make([]byte, 0, 1)}
	_, err := extra.fillFrom(body)
	if len(extra.data) > 0 {
		return newBadRequestError(errBodyTooLarge)
	}
	return err
}

// newBadRequestError returns the HTTP error for a body that can never be accepted. Its status is 400 even if the body
// is too large, because Segment's clients retry after any other status.
func newBadRequestError(cause error) error {
	code := "bad_request"
	if errors.Is(cause, tracking.ErrTooLarge) {
		code = "too_large"
	}
	return newHTTPError(http.StatusBadRequest, code, cause.Error())
}
