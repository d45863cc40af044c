//go:build slow

package bench

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/workers/build"
)

// BenchmarkDailyBuild compares an incremental build of one new day with a full rebuild, and checks that they agree.
func BenchmarkDailyBuild(b *testing.B) {
	f := newFixture(b, applyScale(400_000))
	f.insertDays(90)
	f.replaceDefinitions(typicalDefinitions...)
	var incrementalChecksum string
	title := fmt.Sprintf("footfall build: 9 tags and a segment, %d people, %s events in 90 days",
		f.personCount, f.countEvents())
	compareVariants(title, 3,
		variant{name: "a full rebuild", run: func() time.Duration {
			duration := f.measureFullBuild()
			if incrementalChecksum != "" {
				assert.Equal(b, "checksum of the full rebuild", f.computeResultChecksum(), incrementalChecksum)
			}
			return duration
		}},
		variant{name: "one new day", run: func() time.Duration {
			f.insertDays(1)
			duration := f.measureBuild()
			incrementalChecksum = f.computeResultChecksum()
			return duration
		}})

	// A Job's clock cannot be set, so no look-back window moves above. An in-process build can have a later date.
	measureBuildAhead := f.prepareInProcessBuild()
	f.daysAhead = 1
	f.RunSQL("TRUNCATE TABLE aggregate_manifests")
	fullDuration := measureBuildAhead(f.daysAhead)
	compareVariants("The same in process, with a clock that advances a day", 3,
		variant{name: "a full rebuild, timed once", run: func() time.Duration { return fullDuration }},
		variant{name: "one new day", run: func() time.Duration {
			f.daysAhead++
			f.insertDays(1)
			return measureBuildAhead(f.daysAhead)
		}})
}

// computeResultChecksum returns a hash of every tag value (the column json) and segment membership.
func (f *fixture) computeResultChecksum() string {
	return f.RunSQL(`SELECT (SELECT sum(cityHash64(tag, person, json)) FROM person_tags),
		(SELECT sum(cityHash64(segment, person)) FROM segment_members)`)
}

// prepareInProcessBuild suspends the Project, so that the operator starts no build Job, and silences the default
// logger. It returns a function that builds the Project's tags and segments in this process, as of daysAhead days from
// now, and returns the duration. Their specs come from the ConfigMaps in which the operator publishes them.
func (f *fixture) prepareInProcessBuild() func(daysAhead int) time.Duration {
	var configMaps corev1.ConfigMapList
	assert.NoError(f.b, json.Unmarshal([]byte(f.Kubectl("get", "configmaps", "-o", "json")), &configMaps))
	published, err := configstore.Parse(configMaps.Items)
	assert.NoError(f.b, err)
	db, err := clickhouse.Open(clickhouse.Config{
		Addresses: []string{f.Env("FOOTFALL_CLICKHOUSE")},
		Database:  "footfall_" + f.Namespace,
		Username:  f.Env("FOOTFALL_CLICKHOUSE_USER"),
		Password:  f.Env("FOOTFALL_CLICKHOUSE_PASSWORD"),
	})
	assert.NoError(f.b, err)
	f.b.Cleanup(db.Close)
	f.Patch("project/shop", "suspend: true")
	slog.SetDefault(slog.New(slog.DiscardHandler))
	return func(daysAhead int) time.Duration {
		now := time.Now().UTC().AddDate(0, 0, daysAhead)
		return measureDuration(func() {
			assert.NoError(f.b, build.RunDueSteps(f.b.Context(), build.RunOptions{
				DB:              db,
				Zone:            time.UTC,
				Definitions:     plan.CompileAll(published, time.UTC),
				Now:             now,
				StoredWatermark: time.Now(),
				ScheduledDate:   now.Format(time.DateOnly),
			}))
		})
	}
}

// BenchmarkBuildMemory prints the build Job's peak memory before and after the events grow tenfold.
func BenchmarkBuildMemory(b *testing.B) {
	f := newFixture(b, applyScale(100_000))
	f.replaceDefinitions(typicalDefinitions...)
	fmt.Printf("\nThe build Job's peak memory in a full rebuild, %d people\n", f.personCount)
	peakMemory := regexp.MustCompile(`peakMiB=(\d+)`)
	for _, dayCount := range []int{18, 162} {
		f.insertDays(dayCount)
		f.measureFullBuild()
		lastJob := f.Kubectl("get", "jobs", "--sort-by=.metadata.creationTimestamp",
			"-o", "jsonpath={.items[-1].metadata.name}")
		peakMiB := peakMemory.FindStringSubmatch(f.Kubectl("logs", "job/"+lastJob))[1]
		fmt.Printf("  %12s events  %s MiB\n", f.countEvents(), peakMiB)
	}
}

// BenchmarkHundredTags compares full builds of one tag and of a hundred, which share their scans of the events.
func BenchmarkHundredTags(b *testing.B) {
	f := newFixture(b, applyScale(200_000))
	f.insertDays(90)
	var tags []string
	for category := range 10 {
		for i, aggregate := range []string{
			"event: Product Viewed, last: 90d, function: Average, of: properties.price",
			"event: Product Viewed, last: 7d, function: Count",
			"event: Product Viewed, last: 30d, function: Count",
			"event: Product Viewed, function: DaysSinceLast",
			"event: Searched, last: 30d, function: Count",
			"event: Product Added, last: 30d, function: Count",
			"event: Order Line, last: 30d, " + revenueAggregate,
			"event: Order Line, " + revenueAggregate,
			"event: Order Line, function: CountDistinct, of: properties.order",
			"event: Order Line, function: Max, of: properties.price",
		} {
			fields := fmt.Sprintf(`%s, where: "properties.category == 'c%d'"`, aggregate, category)
			tags = append(tags, formatAggregateTag(fmt.Sprintf("c%d-%d", category, i), fields))
		}
	}
	newVariant := func(name string, manifests []string) variant {
		return variant{name: name, run: func() time.Duration {
			f.replaceDefinitions(manifests...)
			return f.measureFullBuild()
		}}
	}
	title := fmt.Sprintf("footfall build --full: %d people, %s events", f.personCount, f.countEvents())
	compareVariants(title, 3, newVariant("1 aggregate tag", tags[:1]), newVariant("100 aggregate tags", tags))
}
