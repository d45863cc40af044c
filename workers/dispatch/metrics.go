package dispatch

import "github.com/prometheus/client_golang/prometheus"

var (
	resultCounter = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_dispatch_outcomes_total",
		Help: "Messages processed, by destination and resulting state.",
	}, []string{"destination", "state"})
	attemptDuration = prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "footfall_dispatch_try_duration_seconds",
		Help: "Duration of each delivery attempt, by destination.",
	}, []string{"destination"})
	haltedGauge = prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "footfall_dispatch_halted",
		Help: "1 while a destination is halted, and otherwise 0.",
	}, []string{"destination"})
	storeFailureCounter = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_dispatch_failures_total",
		Help: "ClickHouse operations that failed and were retried.",
	})
)

func registerMetrics() {
	prometheus.MustRegister(resultCounter, attemptDuration, haltedGauge, storeFailureCounter)
}
