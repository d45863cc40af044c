//go:build slow

package bench

import (
	"fmt"
	"testing"
)

// partitionCount is the default number of partitions of a Project's topic, which the baselines use too.
const partitionCount = 12

// ingestHandler is one of the handlers that BenchmarkIngest compares, with one sample of each measurement for each run.
type ingestHandler struct {
	name, component, url string

	eventsPerCPUSecond, brokerCPUSecondsPerMillion, eventsPerSecond []float64
}

// BenchmarkIngest saturates Footfall's ingest and a baseline handler in turn. The Project is suspended, so no window
// worker uses CPU to copy the events from Kafka to ClickHouse.
func BenchmarkIngest(b *testing.B) {
	p := sandbox.CreateProject(b, "suspend: true")
	baselineURL := startBaselineIngest(b, p)
	for _, load := range []loadSpec{
		{eventsPerRequest: eventsPerBatch, requestCount: applyScale(5000)},
		{eventsPerRequest: 1, requestCount: applyScale(50_000)},
	} {
		for range visitorCount / load.eventsPerRequest {
			load.bodies = append(load.bodies, generateWebBatch(load.eventsPerRequest))
		}
		baseline := &ingestHandler{name: "encoding/json and kafka-go's Writer", component: "baseline", url: baselineURL}
		footfall := &ingestHandler{name: "Footfall", component: "ingest", url: getIngestPodURL(p)}
		compareIngestHandlers(b, p.Namespace, load, baseline, footfall)

		load.url = footfall.url
		load.eventsPerSecond = int(computeMedian(footfall.eventsPerSecond) / 2)
		load.requestCount = applyScale(10) * load.eventsPerSecond / load.eventsPerRequest
		description := fmt.Sprintf("Footfall's latency at half of that, %d events a second", load.eventsPerSecond)
		printLatencySummary(description, load.run(b).latencies)
	}
}

// compareIngestHandlers sends load to each handler in turn, appends the samples to that handler's fields, and prints
// their medians. The ratios are relative to the first handler.
func compareIngestHandlers(b *testing.B, namespace string, load loadSpec, handlers ...*ingestHandler) {
	const warmUpRuns, measuredRuns = 1, 3
	eventCount := float64(load.eventsPerRequest * load.requestCount)
	for run := range warmUpRuns + measuredRuns {
		for _, h := range handlers {
			load.url = h.url
			var result loadResult
			cpuSeconds := measureCPUSeconds(namespace, func() { result = load.run(b) })
			if run < warmUpRuns {
				continue
			}
			h.eventsPerCPUSecond = append(h.eventsPerCPUSecond, eventCount/cpuSeconds[h.component])
			h.brokerCPUSecondsPerMillion = append(h.brokerCPUSecondsPerMillion, cpuSeconds["kafka"]/eventCount*1e6)
			h.eventsPerSecond = append(h.eventsPerSecond, eventCount/result.duration.Seconds())
		}
	}
	fmt.Printf("\nIngest, %d events a request (median of %d)\n", load.eventsPerRequest, measuredRuns)
	fmt.Printf("  %-38s %16s %7s %28s %14s\n",
		"", "events/CPU-second", "ratio", "broker's CPU-s for a million", "events/second")
	for _, h := range handlers {
		efficiency := computeMedian(h.eventsPerCPUSecond)
		fmt.Printf("  %-38s %17.0f %7.2f %28.2f %14.0f\n",
			h.name, efficiency, efficiency/computeMedian(handlers[0].eventsPerCPUSecond),
			computeMedian(h.brokerCPUSecondsPerMillion), computeMedian(h.eventsPerSecond))
	}
}
