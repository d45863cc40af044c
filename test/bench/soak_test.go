//go:build slow

package bench

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// BenchmarkSoak sends 20,000 events a second for twenty minutes, with a rule running, a build each minute, and queries
// in between. It prints one line a minute.
func BenchmarkSoak(b *testing.B) {
	const eventsPerSecond = 20_000
	f := newFixture(b, 0)
	f.Apply(
		formatAggregateTag("basket", "event: Product Added, function: Sum, of: properties.price, last: 7d"),
		formatSegment("engaged", "tag('basket') > 500 && did('Product Shared', '1d')"),
		stack.FormatManifest("Insight", "checkout",
			"range: {last: 1d}\nfunnel: {within: 1h, steps: [{event: Product Viewed}, {event: Product Added}]}"),
		stack.FormatManifest("CEPRule", "shared-then-added", `within: 10s
steps:
- {name: share, event: Product Shared}
- {name: cart, event: Product Added, where: properties.category == share.properties.category}
outputs: [{destination: crm}]`),
		formatDryRunDestination("crm", "haltAbove: 10000000"))
	f.WaitUntilReady("footfall")
	load := loadSpec{
		url:              getIngestPodURL(f.Project),
		eventsPerRequest: eventsPerBatch,
		eventsPerSecond:  eventsPerSecond,
		requestCount:     applyScale(20*60) * eventsPerSecond / eventsPerBatch,
	}
	loadDone := load.startInBackground(b)

	components := []string{"ingest", "window", "api", "rules", "dispatch", "operator", "clickhouse"}
	fmt.Printf("\nminute   events    parts: min, median,   max  build    queries, slowest  MiB resident in %v\n",
		components)
	start := time.Now()
	api := f.NewAPIClient("footfall-analyst")
	partCountSamples := f.samplePartCounts()
	for minute := 1; len(loadDone) == 0; minute++ {
		buildDuration := measureDuration(func() { f.Footfall("build") })
		var latencies []time.Duration
		minuteEnd := start.Add(time.Duration(minute) * time.Minute)
		for time.Now().Before(minuteEnd) && len(loadDone) == 0 {
			latencies = append(latencies, measureSoakQueries(api)...)
			time.Sleep(min(10*time.Second, time.Until(minuteEnd)))
		}
		// If the build took the whole minute, latencies is empty. The appended 0 keeps slices.Max from panicking.
		slowest := slices.Max(append(latencies, 0))
		partCounts := []int{<-partCountSamples}
		for len(partCountSamples) > 0 {
			partCounts = append(partCounts, <-partCountSamples)
		}
		fmt.Printf("%6d %8s %13d %7d %5d %6v %10d, %6v ", minute, f.countEvents(),
			slices.Min(partCounts), computeMedian(partCounts), slices.Max(partCounts),
			buildDuration.Round(time.Second), len(latencies), slowest.Round(10*time.Millisecond))
		usage := readResourceUsage(f.Namespace)
		for _, component := range components {
			fmt.Printf(" %5d", usage[component].residentMiB)
		}
		fmt.Println()
	}
	result := <-loadDone
	eventCount := load.requestCount * eventsPerBatch
	f.waitForEventCount(eventCount)
	assert.Equal(b, "distinct events", f.RunSQL("SELECT uniqExact(fingerprint) FROM events"), fmt.Sprint(eventCount))
	printLatencySummary(fmt.Sprintf("All %d events are stored once. They were sent in %v; ingest's latency",
		eventCount, result.duration.Round(time.Second)), result.latencies)
}

// measureSoakQueries returns the latencies of a preview, a trend and a profile lookup.
func measureSoakQueries(api *stack.APIClient) []time.Duration {
	const trend = `{"range":{"last":"1d"},"trend":{"event":"Product Added"}}`
	return []time.Duration{
		measureDuration(func() { api.MustCall(http.MethodPost, "/v1/preview", `{"match":"tag('basket') > 100"}`) }),
		measureDuration(func() { api.MustCall(http.MethodPost, "/v1/query", trend) }),
		measureDuration(func() { api.Call(http.MethodGet, "/v1/profiles/user:u1000003", "") }),
	}
}

// samplePartCounts returns a channel that receives the number of ClickHouse parts of the events table every two
// seconds, until the benchmark ends. One sample a minute would mislead, because each merge removes many parts at once.
func (f *fixture) samplePartCounts() <-chan int {
	const countPartsSQL = `SELECT count() FROM system.parts
		WHERE active AND database = currentDatabase() AND table = 'events'`
	samples := make(chan int, 1000)
	var sampler sync.WaitGroup
	sampler.Go(func() {
		wait.NonSlidingUntilWithContext(f.b.Context(), func(context.Context) {
			samples <- parseInt(f.RunSQL(countPartsSQL))
		}, 2*time.Second)
	})
	f.b.Cleanup(sampler.Wait)
	return samples
}
