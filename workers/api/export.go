package api

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"time"
)

const (
	// maxConcurrentExports limits the member lists, datasets and personal data that a Pod streams at a time.
	maxConcurrentExports = 8
	// exportTimeout limits one export. A build's rows are kept this long after a newer build replaces them.
	exportTimeout = time.Hour
	// exportWriteTimeout is how long one write may wait for the caller to read.
	exportWriteTimeout = 10 * time.Minute
	// streamBufferBytes is the size of the write buffer of a streamed response.
	streamBufferBytes = 64 << 10
)

// The media types of streamed responses.
const (
	contentTypeCSV       = "text/csv; charset=utf-8"
	contentTypeJSONLines = "application/x-ndjson"
	contentTypeParquet   = "application/vnd.apache.parquet"
)

// exportWriter writes the body of a streamed response. It holds back the headers until the first write, so that an
// error before that can still be sent as a normal error response.
type exportWriter struct {
	response http.ResponseWriter
	// header is copied to response at the first write.
	header http.Header
	// started is true after the first write.
	started bool
}

// Write implements io.Writer. The first call also sends w.header, and each call extends the connection's write deadline
// by exportWriteTimeout.
func (w *exportWriter) Write(data []byte) (int, error) {
	if !w.started {
		maps.Copy(w.response.Header(), w.header)
		w.started = true
	}
	deadline := time.Now().Add(exportWriteTimeout)
	if err := http.NewResponseController(w.response).SetWriteDeadline(deadline); err != nil {
		return 0, fmt.Errorf("setting the write deadline: %w", err)
	}
	return w.response.Write(data)
}

// streamExport responds to r with what writeBody writes, subject to maxConcurrentExports and exportTimeout.
//
// If writeBody fails before its first write, streamExport returns the error. If it fails later, streamExport aborts the
// connection, so that the caller cannot mistake a truncated file for a complete one.
func (s *server) streamExport(
	w http.ResponseWriter, r *http.Request, writeBody func(context.Context, *exportWriter) error,
) error {
	activeCount := s.activeExports.Add(1)
	defer s.activeExports.Add(-1)
	if activeCount > maxConcurrentExports {
		return newHTTPError(http.StatusTooManyRequests, "too_many_exports",
			"this Pod serves %d exports already", maxConcurrentExports)
	}
	ctx, cancel := context.WithTimeout(r.Context(), exportTimeout)
	defer cancel()

	output := &exportWriter{response: w, header: http.Header{"X-Content-Type-Options": {"nosniff"}}}
	err := writeBody(ctx, output)
	if err == nil {
		// This sends the headers even if the body is empty.
		_, err = output.Write(nil)
	}
	if err != nil && output.started {
		slog.Warn("aborting an export", "route", r.Pattern, "name", r.PathValue("name"), "error", err)
		panic(http.ErrAbortHandler)
	}
	return err
}
