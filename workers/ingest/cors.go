package ingest

import "net/http"

// addCORSHeaders lets a page of any origin read every response, errors above all: an error that the page could not read
// would look like a network failure, and be retried. Responses hold nothing private, and a TrackingConfig's origins are
// enforced on the request itself.
func addCORSHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); origin != "" {
			header := w.Header()
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "Retry-After")
			header.Set("Vary", "Origin")
		}
		next.ServeHTTP(w, r)
	})
}

// servePreflight allows a CORS preflight from every origin, because a preflight has no write key to identify the
// TrackingConfig.
func servePreflight(w http.ResponseWriter, _ *http.Request) {
	header := w.Header()
	header.Set("Access-Control-Allow-Methods", "GET, POST")
	header.Set("Access-Control-Allow-Headers",
		"Authorization, Content-Type, Content-Encoding, X-Retry-Count, AnonymousId")
	header.Set("Access-Control-Max-Age", "86400")
	w.WriteHeader(http.StatusNoContent)
}
