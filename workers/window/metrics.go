package window

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

var (
	storedEvents = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_window_events_total",
		Help: "Events stored.",
	})
	droppedDuplicates = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_window_repeats_total",
		Help: "Events dropped as duplicates, including those of a replayed batch that was already stored.",
	})
	storedRefusals = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_window_refusals_total",
		Help: "Refusals stored.",
	})
	droppedByRemoval = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_window_removed_total",
		Help: "Events and refusals dropped because an erasure, an undo or an expiry covers them.",
	}, []string{"kind"})
)

// registerMetrics registers the metrics above, once. It is called by Run and not at initialization, so that only the
// window worker exports these metrics.
var registerMetrics = sync.OnceFunc(func() {
	prometheus.MustRegister(storedEvents, droppedDuplicates, storedRefusals, droppedByRemoval)
})
