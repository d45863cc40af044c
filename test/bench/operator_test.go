//go:build slow

package bench

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// generateDefinitions returns count tags and segments, shuffled. Of each ten, four are aggregates, one groups people by
// an aggregate, and five are segments that use those tags, each other and events.
func generateDefinitions(count int) (manifests []string) {
	for i := range count / 10 {
		// addIndex replaces each # by the index of this group of ten.
		addIndex := strings.NewReplacer("#", fmt.Sprint(i)).Replace
		const brandFilter = `, where: "properties.brand == 'b#'"`
		for _, manifest := range []string{
			formatAggregateTag("spend-#", "event: Order Line, "+revenueAggregate+brandFilter),
			formatAggregateTag("views-#", "event: Product Viewed, last: 30d, function: Count"+brandFilter),
			formatAggregateTag("recency-#", "event: Product Added, function: DaysSinceLast"+brandFilter),
			formatAggregateTag("favourite-#",
				"event: Product Viewed, function: MostFrequent, of: properties.category"+brandFilter),
			formatTierTag("tier-#", "spend-#", 300),
			formatSegment("best-#", "tag('tier-#') == 'high'"),
			formatSegment("viewers-#", "tag('views-#') >= 1"),
			formatSegment("recent-#", "tag('recency-#') < 7 || tag('favourite-#') == 'c1'"),
			formatSegment("browsers-#", "segment('viewers-#') && !segment('best-#')"),
			formatSegment("lapsed-#", "has(tag('spend-#')) && !did('Order Line', '3d')"),
		} {
			manifests = append(manifests, addIndex(manifest))
		}
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(manifests), reflect.Swapper(manifests))
	return manifests
}

// writeRequestSeries captures the status code, the resource and the value of the API server's counters of writes.
var writeRequestSeries = regexp.MustCompile(`(?m)^apiserver_request_total\{code="(\d+)".*,resource="(\w+)"` +
	`.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\d+)$`)

// countAPIWrites returns the number of write requests to the API server from any client, without Lease renewals, and
// the number of Jobs created.
func countAPIWrites(p *stack.Project) (writeCount, jobCount int) {
	for _, match := range writeRequestSeries.FindAllStringSubmatch(p.Kubectl("get", "--raw", "/metrics"), -1) {
		code, resource, requestCount := match[1], match[2], parseInt(match[3])
		if resource != "leases" {
			writeCount += requestCount
		}
		if resource == "jobs" && code == "201" {
			jobCount += requestCount
		}
	}
	return writeCount, jobCount
}

// BenchmarkThousandObjects applies a thousand tags and segments at once. It checks that a few Jobs build them all, and
// that the operator writes nothing once they are Ready.
func BenchmarkThousandObjects(b *testing.B) {
	const idleDuration = 35 * time.Second
	f := newFixture(b, 10_000)
	f.insertDays(10)
	manifests := generateDefinitions(applyScale(1000))
	writesBefore, jobsBefore := countAPIWrites(f.Project)
	usageBefore := readResourceUsage(f.Namespace)
	start := time.Now()
	f.Apply(manifests...)
	applyDuration := time.Since(start)
	// The builds table is far cheaper to poll than a thousand objects.
	pollUntil(b, "every object to be built", time.Second, 15*time.Minute, func() bool {
		return f.RunSQL("SELECT uniqExact(kind, name) FROM builds") == fmt.Sprint(len(manifests))
	})
	f.WaitForStatus(status.CurrentStatus, "tags,segments")
	readyDuration := time.Since(start)
	_, jobsAfter := countAPIWrites(f.Project)
	jobCount := jobsAfter - jobsBefore
	fmt.Printf("\n%d tags and segments: applied in %.0f s, and all Ready after %.0f s, through %d Jobs\n",
		len(manifests), applyDuration.Seconds(), readyDuration.Seconds(), jobCount)
	printResourceUsage(f.Namespace, usageBefore, "CPU-seconds", 1)
	assert.AtLeast(b, "Job count", jobCount, 1)
	assert.AtMost(b, "Job count", jobCount, 6)
	assert.Equal(b, "member count", f.GetJSONPath("segment/viewers-0", "{.status.members}"), f.RunSQL(`
		SELECT uniqExact(person) FROM person_events
		WHERE event = 'Product Viewed' AND JSONExtractString(properties, 'brand') = 'b0'`))

	// Kubernetes Events are written shortly after the status changes that they describe.
	time.Sleep(5 * time.Second)
	writesWhenReady, _ := countAPIWrites(f.Project)
	idleCPUSeconds := measureCPUSeconds(f.Namespace, func() { time.Sleep(idleDuration) })
	writesAfterIdle, _ := countAPIWrites(f.Project)
	idleWriteCount := writesAfterIdle - writesWhenReady
	fmt.Printf("  %d writes until then, and %d in the next %v, in which the operator took %.2f CPU-seconds\n",
		writesWhenReady-writesBefore, idleWriteCount, idleDuration, idleCPUSeconds["operator"])
	assert.Equal(b, "writes after every object is Ready", idleWriteCount, 0)
}

// BenchmarkTwentyProjects creates twenty Projects at once, and then measures what they use while idle.
func BenchmarkTwentyProjects(b *testing.B) {
	const idleDuration = 20 * time.Second
	projects := make([]*stack.Project, applyScale(20))
	for i := range projects {
		projects[i] = sandbox.CreateNamespace(b)
	}
	readyDuration := measureDuration(func() {
		for _, p := range projects {
			p.Apply(p.FormatProjectManifest(), stack.FormatManifest("TrackingConfig", "web", "writeKey: web"),
				formatSegment("all", "true"))
		}
		for _, p := range projects {
			p.WaitUntilReady("footfall")
		}
	})
	const allNamespaces = ""
	usageBefore := readResourceUsage(allNamespaces)
	time.Sleep(idleDuration)
	fmt.Printf("\n%d Projects, each with a segment, were Ready in %v\n", len(projects),
		readyDuration.Round(time.Second))
	printResourceUsage(allNamespaces, usageBefore, "cores when idle, for them all", idleDuration.Seconds())
}
