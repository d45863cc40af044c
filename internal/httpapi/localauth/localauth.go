// Package localauth authenticates browsers to the loopback HTTP servers of `footfall console` and `footfall pick`.
//
// Both commands forward a browser's requests to the api worker with the user's Kubernetes credentials. The browser
// never sees those credentials: it gets a random secret that only the command accepts.
package localauth

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
)

// hasBearerToken reports whether the Authorization header of r carries token. It compares in constant time.
func hasBearerToken(r *http.Request, token string) bool {
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+token)) == 1
}

// writeJSON writes an uncacheable response with status and the JSON encoding of body.
func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	// An error means that the browser has disconnected, so it cannot be reported.
	_ = json.NewEncoder(w).Encode(body)
}
