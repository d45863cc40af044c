//go:build slow

package bench

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/stack"
)

const (
	eventsPerVisit = 15
	// On each generated day, one person in peoplePerDailyVisit makes a visit.
	peoplePerDailyVisit = 20
	// eventNameSQL chooses the name of a generated event from the hash h.
	eventNameSQL = `multiIf(h % 100 < 70, 'Product Viewed', h % 100 < 82, 'Searched', h % 100 < 92, 'Product Added',
		h % 100 < 98, 'Order Line', 'Reviewed')`
	revenueAggregate = "function: Sum, of: properties.price * properties.quantity"
)

// fixture is a Project into which a benchmark inserts the generated history of a shop.
type fixture struct {
	*stack.Project
	b           *testing.B
	personCount int
	// generatedDays is the number of days that insertDays has inserted.
	generatedDays int
	// daysAhead is how many days after the real date insertDays dates its last day.
	daysAhead int
}

// newFixture creates a Project with no events. personCount is the number of people whose events are generated later.
// Each patch is YAML to merge into the Project's spec.
func newFixture(b *testing.B, personCount int, patches ...string) *fixture {
	return &fixture{Project: sandbox.CreateProject(b, patches...), b: b, personCount: personCount}
}

// getEventsPerDay returns the number of events to generate for each day.
func (f *fixture) getEventsPerDay() int { return f.personCount / peoplePerDailyVisit * eventsPerVisit }

func (f *fixture) countEvents() string { return f.RunSQL("SELECT count() FROM events") }

func (f *fixture) waitForEventCount(expected int) {
	f.WaitForSQL("SELECT count() FROM events", fmt.Sprint(expected))
}

// insertDays inserts the events of dayCount more days straight into ClickHouse. The last day is dated today plus
// daysAhead. It also sends one event through ingest, and waits for ClickHouse's background merges.
func (f *fixture) insertDays(dayCount int) {
	eventsPerDay := f.getEventsPerDay()
	for day := range dayCount {
		daysAgo := dayCount - 1 - day - f.daysAhead
		f.RunSQL(fmt.Sprintf(`
			INSERT INTO events (timestamp, received_at, stored_at, message_id, fingerprint, source, type, event,
				sender, user_id, properties, context, traits)
			WITH cityHash64(number) AS h, toString(cityHash64(intDiv(number, %d)) %% %d) AS id
			SELECT toDateTime(today() - (%d)) + h %% 86400, now64(9), now64(6), toString(number),
				generateUUIDv4(number), 'web', 'track', %s, 'user:' || id, id,
				format('{{"sku":"S{}","category":"c{}","brand":"b{}","price":{}.{},"quantity":{},"order":"o{}"}}',
					intHash32(h) %% 50000, intHash32(h + 1) %% 10, intHash32(h + 2) %% 200, intHash32(h + 3) %% 300,
					1 + h %% 9, 1 + h %% 3, intDiv(number, 5)),
				'{}', '{}'
			FROM numbers(%d, %d)`,
			eventsPerVisit, f.personCount, daysAgo, eventNameSQL, f.generatedDays*eventsPerDay, eventsPerDay))
		f.generatedDays++
	}
	// A build waits for the events that came through Kafka, so this one makes it include every row inserted above.
	f.SendBatch("web", `{"type":"track","userId":"0","event":"Day Ended"}`)
	f.waitForMerges()
}

// waitForMerges waits until ClickHouse has no background merge, which would otherwise be part of the next measurement.
func (f *fixture) waitForMerges() {
	pollUntil(f.b, "merges to finish", 200*time.Millisecond, time.Hour, func() bool {
		return f.RunSQL("SELECT count() FROM system.merges") == "0"
	})
}

// measureBuild waits for ClickHouse's background merges, and then returns the duration of `footfall build` with flags.
func (f *fixture) measureBuild(flags ...string) time.Duration {
	f.waitForMerges()
	return measureDuration(func() { f.Footfall(append([]string{"build"}, flags...)...) })
}

// measureFullBuild returns the duration of a build that reuses neither aggregates nor the identity snapshot, the stored
// mapping from ids to people. It deletes that snapshot.
func (f *fixture) measureFullBuild() time.Duration {
	f.RunSQL("TRUNCATE TABLE identity_snapshots")
	return f.measureBuild("--full")
}

// replaceDefinitions replaces every tag and segment by manifests, and waits until they are built. The Project is
// suspended in the meantime, so that one Job builds them all.
func (f *fixture) replaceDefinitions(manifests ...string) {
	f.Patch("project/shop", "suspend: true")
	f.Kubectl("delete", "tags,segments", "--all", "--wait=false")
	f.Apply(manifests...)
	f.Patch("project/shop", "suspend: false")
	f.Footfall("build")
}

// formatAggregateTag returns the manifest of a TagDefinition. aggregateFields is the content of spec.aggregate, as a
// YAML flow mapping without its braces.
func formatAggregateTag(name, aggregateFields string) string {
	return stack.FormatManifest("TagDefinition", name, "aggregate: {"+aggregateFields+"}")
}

// formatTierTag returns a tag that is "high" if the tag spendTag is above threshold, and "low" if it is above 0.
func formatTierTag(name, spendTag string, threshold int) string {
	const format = `groups: [{value: high, when: "tag('%s') > %d"}, {value: low, when: "tag('%[1]s') > 0"}]`
	return stack.FormatManifest("TagDefinition", name, fmt.Sprintf(format, spendTag, threshold))
}

// formatSegment returns the manifest of a Segment whose members satisfy the expression match.
func formatSegment(name, match string) string {
	return stack.FormatManifest("Segment", name, fmt.Sprintf("match: %q", match))
}

// formatDryRunDestination returns a Destination that records its messages and sends none.
func formatDryRunDestination(name, extraSpec string) string {
	return stack.FormatManifest("Destination", name, "webhook: {url: 'https://crm.example'}\ndryRun: true\n"+extraSpec)
}

// typicalDefinitions is nine tags and a segment over the generated events.
var typicalDefinitions = []string{
	formatAggregateTag("spend", "event: Order Line, last: 365d, "+revenueAggregate),
	formatAggregateTag("orders", "event: Order Line, last: 365d, function: CountDistinct, of: properties.order"),
	formatAggregateTag("recency", "event: Order Line, function: DaysSinceLast"),
	formatAggregateTag("views", "event: Product Viewed, last: 30d, function: Count"),
	formatAggregateTag("premium-views",
		"event: Product Viewed, last: 90d, function: Count, where: properties.price > 200"),
	formatAggregateTag("mean-price", "event: Product Viewed, function: Average, of: properties.price"),
	formatAggregateTag("favourite", "event: Product Viewed, function: MostFrequent, of: properties.category"),
	formatAggregateTag("last-brand", "event: Product Added, function: Last, of: properties.brand"),
	formatTierTag("tier", "spend", 2000),
	formatSegment("lapsed", "tag('tier') == 'high' && !did('Order Line', '30d')"),
}

// promoteWebFields stores enough web events for their fields to be promoted to columns, and waits until they are, so that
// a benchmark measures the steady state. It returns the number of those events.
func (f *fixture) promoteWebFields() int {
	const requestCount = 1200
	load := loadSpec{url: getIngestPodURL(f.Project), eventsPerRequest: eventsPerBatch, requestCount: requestCount}
	load.run(f.b)
	f.waitForEventCount(requestCount * eventsPerBatch)
	f.waitForPromotedFields()
	return requestCount * eventsPerBatch
}
