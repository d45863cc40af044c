package workers

import (
	"encoding/json"
	"errors"
	"net/http"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// WriteError responds with the wire.Error in err. Any other error is assumed to be a temporary failure of a store, and
// becomes a 503. Every 503 has a Retry-After header.
func WriteError(w http.ResponseWriter, err error) {
	httpErr, ok := errors.AsType[*wire.Error](err)
	if !ok {
		httpErr = &wire.Error{Status: http.StatusServiceUnavailable, Code: "unavailable", Message: err.Error()}
	}
	if httpErr.Status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	WriteJSON(w, httpErr.Status, httpErr)
}

// WriteJSON responds with status, and body encoded as JSON.
func WriteJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	// A write fails only if the client has disconnected, and then no error can be reported to it.
	_ = json.NewEncoder(w).Encode(body)
}
