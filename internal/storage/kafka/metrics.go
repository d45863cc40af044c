package kafka

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
)

// lagUpdateInterval is how often a window worker, which stores events in ClickHouse, measures its consumer lag.
const lagUpdateInterval = 5 * time.Second

var (
	batchDuration = prometheus.NewHistogram(prometheus.HistogramOpts{
		Name:    "footfall_window_batch_seconds",
		Help:    "Duration of each attempt to store a batch and commit it as done.",
		Buckets: prometheus.ExponentialBuckets(0.005, 2, 14),
	})
	replayedBatches = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_window_replays_total",
		Help: "Batches that were found pending and replayed.",
	})
	sessionFailures = prometheus.NewCounter(prometheus.CounterOpts{
		Name: "footfall_window_failures_total",
		Help: "Steps that failed in Kafka or ClickHouse and were retried.",
	})
	consumerLag = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "footfall_window_lag_records",
		Help: "Kafka records in this worker's partitions that are not stored yet.",
	})
)

// registerMetrics registers the metrics above, once. It is called by Consume and not at initialization, so that only
// the window worker exports the metrics.
var registerMetrics = sync.OnceFunc(func() {
	prometheus.MustRegister(batchDuration, replayedBatches, sessionFailures, consumerLag)
})

// monitorLag sets consumerLag to the lag of partitions until ctx is canceled. It runs concurrently with the session,
// because the lag matters most while the session is stuck.
func (c *Client) monitorLag(ctx context.Context, partitions []int) {
	defer consumerLag.Set(0)
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		// While Kafka is unreachable the gauge keeps its last value, and the session logs the failure.
		if progress, err := c.getPartitionProgress(ctx, partitions, time.Now()); err == nil {
			consumerLag.Set(float64(progress.Lag))
		}
	}, lagUpdateInterval)
}
