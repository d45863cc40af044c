package ingest

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/project"
)

// defaultEventsPerSecond is the rate limit of a TrackingConfig without maxEventsPerSecond.
const defaultEventsPerSecond = 1_000_000

// source is a compiled TrackingConfig with the state that serving it needs. Its fields do not change once it is in a
// sourceRegistry.
type source struct {
	*tracking.Source
	// entry is the TrackingConfig that Source was compiled from, as the operator published it in a ConfigMap.
	entry          configstore.Entry[v1alpha1.TrackingConfigSpec]
	encodedConfig  encodedConfig
	rateLimiter    *rateLimiter
	trustedProxies enrich.TrustedProxies
	acceptedEvents prometheus.Counter
}

// checkAcceptsEvents returns an HTTP error if the source is suspended, or does not allow the origin of r.
func (s *source) checkAcceptsEvents(r *http.Request) error {
	if s.entry.Spec.Suspend {
		return newHTTPError(http.StatusBadRequest, "suspended", "this source is suspended")
	}
	return s.checkOrigin(r)
}

// checkOrigin returns an HTTP error if the source does not allow the Origin header of r.
func (s *source) checkOrigin(r *http.Request) error {
	origin := r.Header.Get("Origin")
	if !s.AllowsOrigin(origin) {
		message := fmt.Sprintf("%.300q is not among this source's origins", origin)
		return newHTTPError(http.StatusForbidden, "origin", message)
	}
	return nil
}

// sourceRegistry holds the sources that the operator has published. Any goroutine may look one up, and one goroutine
// calls applyConfig.
type sourceRegistry struct {
	// sourcesByKeyHash points to an immutable map whose keys are the hashes of write keys.
	sourcesByKeyHash atomic.Pointer[map[string]*source]

	// zone is the Project's time zone.
	zone *time.Location
	// project is the last spec that was published, so that trustedOnly still applies if its ConfigMap is missing.
	project v1alpha1.ProjectSpec
	// deviceRules are the CEPRules that run in the SDK.
	deviceRules []*cep.Rule
}

// getSources returns the current sources by the hash of their write key. The caller must not modify the map.
func (r *sourceRegistry) getSources() map[string]*source {
	if sources := r.sourcesByKeyHash.Load(); sources != nil {
		return *sources
	}
	return nil
}

// findByWriteKey returns the source of writeKey, or an HTTP error.
func (r *sourceRegistry) findByWriteKey(writeKey []byte) (*source, error) {
	if len(writeKey) == 0 {
		return nil, newHTTPError(http.StatusUnauthorized, "no_key",
			"give the write key as Basic auth, or as writeKey in the body")
	}
	found := r.getSources()[configstore.HashWriteKey(writeKey)]
	if found == nil {
		return nil, newHTTPError(http.StatusUnauthorized, "unknown_key", "no TrackingConfig has this write key")
	}
	return found, nil
}

// applyConfig atomically replaces the sources with those of config. Requests in flight finish with the old ones. It
// also updates r.project and r.deviceRules.
func (r *sourceRegistry) applyConfig(config *configstore.Config) {
	if len(config.Projects) > 0 {
		r.project = config.Projects[0].Spec
	}
	// The operator publishes no Project with an invalid CIDR. If it did, no proxy would be trusted.
	trustedProxies, _ := project.ParseTrustedProxies(r.project.Ingest.TrustedProxies)
	r.deviceRules = cep.CompileActiveRules(config, v1alpha1.OnDevice, r.zone, r.deviceRules)

	previous := r.getSources()
	sources := map[string]*source{}
	for keyHash, entry := range config.SourcesByKeyHash() {
		updated := compileOrCopySource(entry, previous[keyHash])
		if updated == nil {
			continue
		}
		// These depend on the Project and the rules, so they can change while entry does not.
		updated.Source = updated.WithProject(r.project)
		updated.trustedProxies = trustedProxies
		updated.encodedConfig = updated.encodeSDKConfig(r.deviceRules)
		sources[keyHash] = updated
	}
	r.sourcesByKeyHash.Store(&sources)
}

// compileOrCopySource returns a new source for entry. If entry is unchanged or does not compile, that is a copy of
// previous, which shares its rate limiter. It returns nil if entry does not compile and previous is nil. A compile
// error is only logged.
func compileOrCopySource(entry configstore.Entry[v1alpha1.TrackingConfigSpec], previous *source) *source {
	var copied *source
	if previous != nil {
		copied = new(*previous)
		// `footfall suspend` changes Suspend without changing the generation.
		isUnchanged := previous.entry.UID == entry.UID &&
			previous.entry.Generation == entry.Generation &&
			previous.entry.Spec.Suspend == entry.Spec.Suspend
		if isUnchanged {
			return copied
		}
	}
	compiled, err := tracking.Compile(entry.Name, entry.Spec)
	if err != nil {
		slog.Error("cannot compile a TrackingConfig; keeping its previous version", "source", entry.Name, "error", err)
		return copied
	}
	eventsPerSecond := cmp.Or(entry.Spec.MaxEventsPerSecond, defaultEventsPerSecond)
	return &source{
		Source:         compiled,
		entry:          entry,
		rateLimiter:    &rateLimiter{eventsPerSecond: int(eventsPerSecond)},
		acceptedEvents: acceptedEvents.WithLabelValues(entry.Name),
	}
}
