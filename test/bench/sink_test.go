//go:build slow

package bench

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// baselineColumns are the columns that ClickHouse's Kafka engine reads as JSON. They are already enriched, as the
// window worker's input is.
const baselineColumns = `timestamp, received_at, message_id, source, trusted, bot, type, event, sender, user_id,
	anonymous_id, session_id, page, properties, context, traits`

// sinkMeasurements is the CPU use of one way to copy events from Kafka to ClickHouse.
type sinkMeasurements struct {
	name               string
	cpuSecondsPerEvent []float64
	// lastCPUSeconds is the CPU time of each component in the last run.
	lastCPUSeconds map[string]float64
}

// BenchmarkSink compares the window worker, which stores Footfall's events, with ClickHouse's Kafka engine. Each copies
// the same backlog from Kafka into a table of the same definition, promoted fields included.
func BenchmarkSink(b *testing.B) {
	const runCount = 3
	f := newFixture(b, 0)
	load := loadSpec{
		url:              getIngestPodURL(f.Project),
		eventsPerRequest: eventsPerBatch,
		requestCount:     applyScale(10_000),
	}
	eventCount := load.requestCount * eventsPerBatch
	topic := f.Namespace + ".json"
	f.CreateTopic(topic, partitionCount)
	warmUpCount := f.promoteWebFields()
	benchmarkStart := f.RunSQL("SELECT now64(9)")
	f.RunSQL("CREATE TABLE baseline_events AS events")
	f.RunSQL(fmt.Sprintf(`
		CREATE TABLE topic ENGINE = Kafka('%s', '%s', 'baseline', 'JSONEachRow')
		SETTINGS kafka_compression_codec = 'snappy'
		EMPTY AS SELECT %s FROM events`, f.Env("FOOTFALL_KAFKA"), topic, baselineColumns))

	baseline := &sinkMeasurements{name: "ClickHouse's Kafka engine"}
	footfall := &sinkMeasurements{name: "Footfall"}
	for run := 1; run <= runCount; run++ {
		measureSink := func(table string, initialCount int, startSink func()) map[string]float64 {
			return measureCPUSeconds(f.Namespace, func() {
				startSink()
				f.WaitForSQL("SELECT count() FROM "+table, fmt.Sprint(initialCount+run*eventCount))
				f.waitForMerges()
			})
		}
		f.Patch("project/shop", "suspend: true")
		f.WaitForPodCount("window", 0)
		runStart := f.RunSQL("SELECT now64(9)")
		load.run(b)
		cpuSeconds := measureSink("events", warmUpCount, func() { f.Patch("project/shop", "suspend: false") })
		footfall.lastCPUSeconds = cpuSeconds
		footfall.cpuSecondsPerEvent = append(footfall.cpuSecondsPerEvent,
			(cpuSeconds["clickhouse"]+cpuSeconds["window"])/float64(eventCount))

		f.RunSQL(fmt.Sprintf("INSERT INTO topic SELECT %s FROM events WHERE received_at >= '%s' ORDER BY received_at",
			baselineColumns, runStart))
		cpuSeconds = measureSink("baseline_events", 0, func() {
			f.RunSQL(fmt.Sprintf(`
				CREATE MATERIALIZED VIEW baseline_sink TO baseline_events AS
				SELECT %s, now64(6) AS stored_at,
					reinterpretAsUUID(sipHash128(source, sender, message_id)) AS fingerprint,
					_partition AS kafka_partition, _offset AS kafka_offset
				FROM topic`, baselineColumns))
		})
		f.RunSQL("DROP VIEW baseline_sink")
		baseline.lastCPUSeconds = cpuSeconds
		baseline.cpuSecondsPerEvent = append(baseline.cpuSecondsPerEvent, cpuSeconds["clickhouse"]/float64(eventCount))
	}
	readChecksum := func(table string) string {
		return f.RunSQL(fmt.Sprintf("SELECT sum(cityHash64(%s)) FROM %s WHERE received_at >= '%s'",
			baselineColumns, table, benchmarkStart))
	}
	assert.Equal(b, "checksum of the rows", readChecksum("events"), readChecksum("baseline_events"))

	fmt.Printf("\nFrom Kafka into ClickHouse, merges included, %d events (median of %d)\n", eventCount, runCount)
	for _, m := range []*sinkMeasurements{baseline, footfall} {
		cost := computeMedian(m.cpuSecondsPerEvent)
		fmt.Printf("  %-28s %8.0f events/CPU-second %5.2f x", m.name, 1/cost,
			computeMedian(baseline.cpuSecondsPerEvent)/cost)
		fmt.Printf("   in the last run: server %.1f s, worker %.1f s, broker %.1f s\n",
			m.lastCPUSeconds["clickhouse"], m.lastCPUSeconds["window"], m.lastCPUSeconds["kafka"])
	}
}

// BenchmarkQueryVisibility measures the time from ingest's 200 until a query finds the event, at half the rate that the
// machine can store.
func BenchmarkQueryVisibility(b *testing.B) {
	f := newFixture(b, 0)
	load := loadSpec{
		url:              getIngestPodURL(f.Project),
		eventsPerRequest: eventsPerBatch,
		requestCount:     applyScale(20_000),
	}
	eventCount := load.requestCount * eventsPerBatch
	warmUpCount := f.promoteWebFields()
	saturatedDuration := measureDuration(func() {
		load.run(b)
		f.waitForEventCount(warmUpCount + eventCount)
		f.waitForMerges()
	})
	load.eventsPerSecond = int(float64(eventCount) / saturatedDuration.Seconds() / 2)
	loadDone := load.startInBackground(b)

	// All probe events have one anonymous id, so they share a Kafka partition and are stored in order. The settings
	// keep this query cheap.
	const countProbesSQL = `SELECT count() FROM events WHERE event = 'Probe'
		SETTINGS max_threads = 1, optimize_use_projections = 0, use_statistics = 0, use_query_condition_cache = 0`
	var acceptTimes []time.Time
	var latencies []time.Duration
	// Each tick sends a probe and looks for the earlier ones, so a latency may be too long by one tick.
	ticks := time.Tick(100 * time.Millisecond)
	for len(loadDone) == 0 || len(latencies) < len(acceptTimes) {
		<-ticks
		if len(loadDone) == 0 {
			f.SendBatch("web", `{"type":"track","event":"Probe","anonymousId":"probe"}`)
			acceptTimes = append(acceptTimes, time.Now())
		}
		storedCount := parseInt(f.RunSQL(countProbesSQL))
		// The probes from index len(latencies) up to storedCount have become visible since the previous tick.
		for _, acceptedAt := range acceptTimes[len(latencies):storedCount] {
			latencies = append(latencies, time.Since(acceptedAt))
		}
	}
	fmt.Println()
	printLatencySummary(fmt.Sprintf("From ingest's 200 to a query, %d times, at %d events a second",
		len(latencies), load.eventsPerSecond), latencies)
}
