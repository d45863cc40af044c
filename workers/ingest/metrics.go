package ingest

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"footfall.dev/footfall/internal/httpapi/wire"
)

// Every label value is the name of a TrackingConfig or a constant. None comes from a client, so their number is
// bounded.
var (
	trackingRequests = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_ingest_requests_total",
		Help: "Requests with messages, by source, if it is known, and by the response's code.",
	}, []string{"source", "code"})
	acceptedEvents = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_ingest_accepted_total",
		Help: "Events that Kafka has acknowledged, including duplicates.",
	}, []string{"source"})
	refusedEvents = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_ingest_refused_total",
		Help: "Refusals that Kafka has acknowledged.",
	}, []string{"source", "reason"})
	eventWarnings = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_ingest_warnings_total",
		Help: "Accepted events that have a warning.",
	}, []string{"source", "warning"})
	requestDuration = promauto.NewHistogram(prometheus.HistogramOpts{
		Name:    "footfall_ingest_request_duration_seconds",
		Help:    "Time from a request's headers to its response.",
		Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
	})
	bytesInFlight = promauto.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_ingest_in_flight_bytes",
		Help: "Memory held by requests that are uploading or waiting for Kafka.",
	})
)

// recordMetrics records a finished request. err is the result of produceMessages. It counts events, refusals (messages
// rejected as invalid) and warnings only if the request succeeded.
func (t *trackingRequest) recordMetrics(err error) {
	requestDuration.Observe(time.Since(t.startedAt).Seconds())
	sourceName := ""
	if t.source != nil {
		sourceName = t.source.Name
	}
	if httpErr, ok := errors.AsType[*wire.Error](err); ok {
		trackingRequests.WithLabelValues(sourceName, httpErr.Code).Inc()
		return
	}
	trackingRequests.WithLabelValues(sourceName, "ok").Inc()
	t.source.acceptedEvents.Add(float64(t.response.Accepted))
	for _, reason := range t.refusalReasons {
		refusedEvents.WithLabelValues(sourceName, reason).Inc()
	}
	for _, warning := range t.warnings {
		eventWarnings.WithLabelValues(sourceName, warning).Inc()
	}
}
