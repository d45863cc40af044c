package ingest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/ingest/sdkconfig"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/workers"
)

// encodedConfig is the SDK configuration of a source (a TrackingConfig), ready to serve.
type encodedConfig struct {
	body []byte
	// etag depends only on the content, so every Pod returns the same one.
	etag string
}

// encodeSDKConfig returns the source's SDK configuration, including each rule in deviceRules (the CEPRules that run in
// the SDK) that applies to the source.
func (s *source) encodeSDKConfig(deviceRules []*cep.Rule) encodedConfig {
	config := s.SDKConfig
	config.Revision = s.entry.Generation
	config.Rules = sdkconfig.CompileRules(s.Name, deviceRules)
	// Marshal cannot fail: the configuration holds only strings, finite numbers, and containers of them.
	body, _ := json.Marshal(config)
	return encodedConfig{body: body, etag: `"` + digest.HashJSON(config) + `"`}
}

// serveSDKConfig responds with the SDK configuration of the write key in the path. A suspended source has one too: only
// its events are rejected. It responds with 403 for a secret key, or an origin that the source does not allow.
func (s *server) serveSDKConfig(w http.ResponseWriter, r *http.Request) {
	source, err := s.sources.findByWriteKey([]byte(r.PathValue("key")))
	if err != nil {
		workers.WriteError(w, err)
		return
	}
	if source.Trusted {
		workers.WriteError(w, newHTTPError(http.StatusForbidden, "secret_key",
			"this key is a secret, which no page may hold; use a source with a writeKey"))
		return
	}
	if err := source.checkOrigin(r); err != nil {
		workers.WriteError(w, err)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/json")
	header.Set("X-Content-Type-Options", "nosniff")
	// A browser may cache the response, but must revalidate it each time.
	header.Set("Cache-Control", "no-cache")
	header.Set("ETag", source.encodedConfig.etag)
	header.Set("Vary", "Origin")
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(source.encodedConfig.body))
}

// serveSegmentSettings responds with the settings that the browser and mobile libraries of Segment, the analytics
// vendor, fetch at startup. Without them, those libraries send events to Segment's own hosts.
func (s *server) serveSegmentSettings(w http.ResponseWriter, r *http.Request) {
	key := r.PathValue("key")
	// A suspended source, or a page of another origin, gets settings too. Only its events are rejected.
	if _, err := s.sources.findByWriteKey([]byte(key)); err != nil {
		workers.WriteError(w, err)
		return
	}
	// A forged header misleads only the client that sent it, because the response is private and no shared cache stores
	// it.
	apiHost := cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host) + "/v1"
	w.Header().Set("Cache-Control", "private, max-age=300")
	workers.WriteJSON(w, http.StatusOK, map[string]any{
		"integrations": map[string]any{
			"Segment.io": map[string]any{"apiKey": key, "apiHost": apiHost, "protocol": inferClientScheme(r)},
		},
		"metrics": map[string]any{"sampleRate": 0, "host": apiHost},
	})
}

// inferClientScheme returns the URL scheme by which the client reaches this worker. The worker itself has no TLS, so it
// assumes that a proxy provides https, unless that proxy or else the requesting page shows otherwise.
func inferClientScheme(r *http.Request) string {
	forwarded := r.Header.Get("X-Forwarded-Proto")
	if forwarded == "http" || (forwarded == "" && strings.HasPrefix(r.Header.Get("Origin"), "http://")) {
		return "http"
	}
	return "https"
}

// serveVersions responds with the version of each TrackingConfig that this Pod serves, by name. The operator reads it
// to decide whether an edit has taken effect.
func (s *server) serveVersions(w http.ResponseWriter, _ *http.Request) {
	versions := map[string]string{}
	for _, source := range s.sources.getSources() {
		versions[source.Name] = source.entry.Version()
	}
	workers.WriteJSON(w, http.StatusOK, versions)
}
