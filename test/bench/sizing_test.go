//go:build slow

package bench

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// billionPerDayRate is a billion events a day, in events per second.
const billionPerDayRate = 11_574

// measureTopicBytes returns the size of the log segments of the Project's topic on the broker's disk.
func (f *fixture) measureTopicBytes() (size int64) {
	err := filepath.WalkDir(filepath.Join(sandbox.Dir, "kafka"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(path, f.Namespace+".events-") || filepath.Ext(path) != ".log" {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size += info.Size()
		return nil
	})
	assert.NoError(f.b, err)
	return size
}

// BenchmarkSizing measures the CPU time and disk space of each event on its way to ClickHouse, at a billion a day.
func BenchmarkSizing(b *testing.B) {
	f := newFixture(b, 0)
	load := loadSpec{
		url:              f.WorkerURL("ingest") + "/v1/batch",
		eventsPerRequest: eventsPerBatch,
		eventsPerSecond:  billionPerDayRate,
	}
	storedCount := f.promoteWebFields()
	storeBatches := func(batchCount int) loadResult {
		load.requestCount = batchCount
		result := load.run(b)
		storedCount += batchCount * eventsPerBatch
		f.waitForEventCount(storedCount)
		f.waitForMerges()
		return result
	}
	// This warms up the broker's JIT compiler.
	storeBatches(applyScale(2000))

	batchCount := applyScale(10_000)
	usageBefore := readResourceUsage(f.Namespace)
	result := storeBatches(batchCount)
	eventCount := float64(batchCount * eventsPerBatch)
	fmt.Printf("\n%.0f events of %.0f bytes, %d a request, at %.0f a second\n",
		eventCount, float64(result.sentBytes)/eventCount, eventsPerBatch, eventCount/result.duration.Seconds())
	printResourceUsage(f.Namespace, usageBefore, "CPU-seconds for a million events", eventCount/1e6)
	clickHouseBytes := parseInt(f.RunSQL(
		"SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = currentDatabase()"))
	fmt.Printf("  Bytes for each event: %d in Kafka, and %d in ClickHouse\n",
		f.measureTopicBytes()/int64(storedCount), clickHouseBytes/storedCount)
}
