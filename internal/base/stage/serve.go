package stage

import (
	"encoding/json"
	"net/http"
)

// FailuresPath is the path, on a worker's metrics port, of ServeFailures.
const FailuresPath = "/stages"

// ServeFailures responds with ListFailures as JSON. It redacts the messages, because the metrics port needs no
// authentication.
func ServeFailures(w http.ResponseWriter, _ *http.Request) {
	redacted := ListFailures()
	for name, failure := range redacted {
		failure.Message = RedactError(failure.Message)
		redacted[name] = failure
	}
	w.Header().Set("Content-Type", "application/json")
	// A write fails only if the client has disconnected.
	_ = json.NewEncoder(w).Encode(redacted)
}
