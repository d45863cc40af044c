// Package ingest is the worker that receives events from clients over HTTP, and produces them to Kafka. It responds
// with 200 only after Kafka has acknowledged them, and never uses ClickHouse.
//
// It also serves the SDK's JavaScript bundles and the SDK configuration of each source (a TrackingConfig). It is the
// only worker that accepts anonymous requests.
package ingest

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/workers"
)

// maxBytesInFlight bounds the memory of all requests together, while they upload and while they wait for Kafka.
const maxBytesInFlight = 64 << 20

// server holds the state that all requests share.
type server struct {
	producer *kafka.Producer
	// receiveClock allocates each event's ReceivedAt.
	receiveClock  event.MonotonicClock
	sources       sourceRegistry
	memoryLimiter *memoryLimiter
	// bundles holds the SDK's bundles by file name.
	bundles map[string]bundle
	// decoderPool holds one decoder for each CPU. Decoding never blocks, so more would only use more memory.
	decoderPool chan *tracking.Decoder
}

// Run serves requests until ctx is canceled. It also raises the GOGC of the process, and watches the ConfigMaps in
// which the operator publishes the specs.
func Run(ctx context.Context, pod *workers.Pod) error {
	// The heap is small, so with the default GOGC the collector would run many times a second.
	debug.SetGCPercent(300)
	userAgents, err := enrich.NewUserAgentParser()
	if err != nil {
		return err
	}
	bundles, err := loadBundles()
	if err != nil {
		return err
	}
	geoIP := new(enrich.GeoIPResolver)
	geoIP.StartRefreshing(ctx, pod.Project.GeoIPSource(os.Getenv))
	kafkaClient := pod.NewKafkaClient()
	defer kafkaClient.Close()
	producer := kafkaClient.NewProducer()
	defer producer.Close()

	s := &server{
		producer:      producer,
		sources:       sourceRegistry{zone: pod.Project.Zone},
		memoryLimiter: newMemoryLimiter(maxBytesInFlight),
		bundles:       bundles,
		decoderPool:   make(chan *tracking.Decoder, runtime.GOMAXPROCS(0)),
	}
	for range cap(s.decoderPool) {
		s.decoderPool <- tracking.NewDecoder(userAgents, geoIP)
	}
	err = configwatch.Watch(ctx, pod.ConfigMaps, s.sources.applyConfig,
		v1alpha1.KindProject, v1alpha1.KindTrackingConfig, v1alpha1.KindEventDefinition, v1alpha1.KindCEPRule)
	if err != nil {
		return fmt.Errorf("watching the published configuration: %w", err)
	}

	internalMux := http.NewServeMux()
	internalMux.HandleFunc("GET "+configstore.VersionsPath, s.serveVersions)
	checkReady := workers.LatchReadiness(kafkaClient.Ping)
	return workers.RunWithRoutes(ctx, internalMux, checkReady, workers.NewServeTask(s.newHandler()))
}

// messageTypesByPath maps each path of the tracking protocol, under /v1/, to the type of its one message, or to "" if
// it takes a batch.
var messageTypesByPath = map[string]string{
	"batch": "", "b": "", "import": "",
	"track": "track", "t": "track",
	"identify": "identify", "i": "identify",
	"page": "page", "p": "page",
	"screen": "screen", "s": "screen",
	"group": "group", "g": "group",
	"alias": "alias", "a": "alias",
}

// newHandler returns the handler of all public routes.
func (s *server) newHandler() http.Handler {
	mux := http.NewServeMux()
	for path, messageType := range messageTypesByPath {
		handler := func(w http.ResponseWriter, r *http.Request) { s.serveMessages(w, r, messageType) }
		mux.HandleFunc("POST /v1/"+path, handler)
		mux.HandleFunc("POST /v1/"+path+"/{$}", handler)
	}
	for name, bundle := range s.bundles {
		mux.Handle("GET /v1/"+name, bundle)
	}
	mux.HandleFunc("GET /v1/projects/{key}/settings", s.serveSegmentSettings)
	mux.HandleFunc("GET /v1/projects/{key}/config", s.serveSDKConfig)
	mux.HandleFunc("OPTIONS /v1/", servePreflight)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		workers.WriteError(w, newHTTPError(http.StatusNotFound, "not_found", "send events with POST /v1/batch"))
	})
	return addCORSHeaders(mux)
}

// newHTTPError returns an error that workers.WriteError sends with status. code is also a metric label.
func newHTTPError(status int, code, message string) error {
	return &wire.Error{Status: status, Code: code, Message: message}
}
