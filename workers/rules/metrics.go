package rules

import "github.com/prometheus/client_golang/prometheus"

var (
	matchCounter = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_rule_matches_total",
		Help: "Matches recorded, by rule and outcome.",
	}, []string{"rule", "outcome"})
	droppedPartialCounter = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "footfall_rule_cut_total",
		Help: "Partial matches dropped because one person exceeded the event or search limit, by rule.",
	}, []string{"rule"})
	bufferGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_rules_people",
		Help: "People with state in memory, counted once for each rule.",
	})
	rulesWatermarkGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_rules_complete_timestamp_seconds",
		Help: "The rules have processed every event that was accepted before this time.",
	})
	restartCounter = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_rules_restarts_total",
		Help: "Failures after which the worker reloaded its state.",
	})
	liveWatermarkGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_live_complete_timestamp_seconds",
		Help: "Live tags and segments reflect every event that was accepted before this time.",
	})
	liveBacklogGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_live_backlog_people",
		Help: "People who await re-evaluation after a build, an import or the start of a day.",
	})
)

func registerMetrics() {
	prometheus.MustRegister(
		matchCounter, droppedPartialCounter, bufferGauge, rulesWatermarkGauge, restartCounter,
		liveWatermarkGauge, liveBacklogGauge)
}
