package api

import (
	_ "embed"
	"net/http"
)

//go:embed openapi.yaml
var openAPIDocument []byte

// handleOpenAPI returns openapi.yaml.
func handleOpenAPI(w http.ResponseWriter, _ *http.Request) error {
	w.Header().Set("Content-Type", "application/yaml")
	// An error means that the caller has disconnected, so it cannot be reported.
	_, _ = w.Write(openAPIDocument)
	return nil
}
