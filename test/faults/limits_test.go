//go:build slow

package faults

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// maxWorkRatio is how much more work ten times the input may cost.
const maxWorkRatio = 12

var (
	workerRoles = []string{"ingest", "window", "rules", "dispatch", "api"}

	peakResidentKiBPattern = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)
	jobPeakMiBPattern      = regexp.MustCompile(`peakMiB\W+(\d+)`)
)

// workCounters holds cumulative measures of work, by name.
type workCounters map[string]float64

// Senders at the documented limits, in seeded combinations, hurt nobody else: another person's login, match and message
// arrive, every worker stays within its default memory limit, and the work grows in proportion to the input.
func TestLimits_OtherPeopleAreUnaffected(t *testing.T) {
	senderCount := 8
	if *long {
		senderCount = 48
	}
	shapes := drawSenderShapes(rand.New(rand.NewPCG(*seed, 0)), senderCount)
	t.Logf("senders: %+v", shapes)

	workByScale := map[int]workCounters{}
	for _, scale := range []int{1, 10} {
		hasPassed := t.Run(fmt.Sprintf("scale %d", scale), func(t *testing.T) {
			workByScale[scale] = runLimitWorkload(t, shapes, scale)
		})
		if !hasPassed {
			return
		}
	}
	for name, baseWork := range workByScale[1] {
		ratio := workByScale[10][name] / baseWork
		t.Logf("%s: %.4g, then %.1f times that", name, baseWork, ratio)
		// The bytes selected depend on how often the workers poll during the run, which only a long run averages out.
		if name != "bytes selected" || *long {
			assert.AtMost(t, "ratio of "+name, ratio, maxWorkRatio)
		}
	}
}

// runLimitWorkload sends the messages of shapes at scale to a new Project, and then those of an ordinary person. It
// checks that all are processed, and returns the work that this took.
func runLimitWorkload(t *testing.T, shapes []senderShape, scale int) workCounters {
	f := newFixture(t, stack.AllowLoopbackPatch)
	assert.Equal(t, "ClickHouse's memory limit",
		f.readNumber("SELECT value FROM system.server_settings WHERE name = 'max_server_memory_usage'"),
		clickHouseMaxBytes)
	receiver := stack.NewWebhookReceiver(t)
	f.applyLimitObjects(receiver)
	pods := map[string]stack.Pod{}
	for _, role := range workerRoles {
		pods[role] = f.waitForRunningPod(role)
	}
	workBefore := f.readWorkCounters(pods)

	messageCount := 0
	for _, shape := range shapes {
		for _, batch := range shape.buildBatches(scale) {
			f.SendBatch("web", batch...)
			messageCount += len(batch)
		}
	}
	f.checkOrdinaryPerson(receiver)

	f.waitUntilStored()
	assert.Equal(t, "stored events", f.RunSQL("SELECT count() FROM events WHERE NOT startsWith(message_id, 'ada')"),
		strconv.Itoa(messageCount))
	f.Footfall("build")
	f.WaitUntilReady("project/shop", "tag/skus", "tag/plan", "segment/shoppers", "rule/added", "destination/crm")
	assert.Contains(t, f.Footfall("profile", "--user-id", "ada", "-o", "json"), "skus", "shoppers")

	work := f.readWorkCounters(pods)
	for name := range work {
		work[name] -= workBefore[name]
	}
	f.checkPeakMemory(pods)
	return work
}

// applyLimitObjects applies two tags, a live segment, a rule and a Destination, and waits until they are Ready.
func (f *fixture) applyLimitObjects(receiver *stack.WebhookReceiver) {
	f.Apply(
		receiver.FormatDestinationManifest("crm", "audience: traits.plan != 'closed'"),
		stack.FormatManifest("TagDefinition", "skus",
			"aggregate: {event: Added, function: CountDistinct, of: properties.sku, last: 30d}"),
		stack.FormatManifest("TagDefinition", "plan", "trait: plan"),
		stack.FormatManifest("Segment", "shoppers", `match: did('Added', '7d', properties.sku != 'gift')
refresh: Live
onEnter: [{destination: crm}]`),
		stack.FormatManifest("CEPRule", "added", `within: 1h
steps:
- {name: view, event: Viewed}
- {name: cart, event: Added, where: properties.sku == view.properties.sku}
outputs: [{destination: crm}]`))
	f.WaitUntilReady("project/shop", "tag/skus", "tag/plan", "segment/shoppers", "rule/added", "destination/crm")
}

// checkOrdinaryPerson sends a visit and a login, and waits for the messages of the rule and of the segment. The rule
// matches only if the two ids are joined.
func (f *fixture) checkOrdinaryPerson(receiver *stack.WebhookReceiver) {
	const track = `{"type":"track","anonymousId":"phone","properties":{"sku":"tea"},%s}`
	sentAt := time.Now()
	f.SendBatch("web",
		fmt.Sprintf(track, `"messageId":"ada-1","event":"Viewed"`),
		fmt.Sprintf(track, `"messageId":"ada-2","event":"Added","userId":"ada"`))
	assert.WaitUntilEqual(f.t, "[rule.matched segment.entered]", func() string {
		var messageTypes []string
		for _, request := range receiver.DistinctRequests() {
			if request.UserID == "ada" {
				messageTypes = append(messageTypes, request.Type)
			}
		}
		slices.Sort(messageTypes)
		return fmt.Sprint(messageTypes)
	})
	f.t.Logf("the ordinary person's messages took %v", time.Since(sentAt).Round(time.Millisecond))
}

// readWorkCounters returns the bytes that ClickHouse has read and written, and the CPU time of its statements and of
// pods.
func (f *fixture) readWorkCounters(pods map[string]stack.Pod) workCounters {
	readEvents := func(names string) float64 {
		return f.readNumber("SELECT sum(value) FROM system.events WHERE event IN (" + names + ")")
	}
	work := workCounters{
		"bytes inserted":         readEvents("'InsertedBytes'"),
		"bytes selected":         readEvents("'SelectedBytes'"),
		"ClickHouse CPU seconds": readEvents("'UserTimeMicroseconds', 'SystemTimeMicroseconds'") / 1e6,
	}
	for _, pod := range pods {
		work["worker CPU seconds"] += scrapeMetrics(pod)["process_cpu_seconds_total"]
	}
	return work
}

// readNumber returns the single value that statement selects.
func (f *fixture) readNumber(statement string) float64 {
	number, err := strconv.ParseFloat(f.RunSQL(statement), 64)
	assert.NoError(f.t, err)
	return number
}

// checkPeakMemory checks that each of pods is still running, and that neither it nor a build Job has exceeded its
// memory limit. The sandbox does not enforce limits.
func (f *fixture) checkPeakMemory(pods map[string]stack.Pod) {
	for role, pod := range pods {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pod.PID))
		assert.NoError(f.t, err)
		f.checkPeakMiB(role, pod, f.findLargestNumber(peakResidentKiBPattern, string(status))>>10)
	}
	for _, pod := range f.ListPods("build") {
		if pod.Phase == "Succeeded" {
			f.checkPeakMiB("build", pod, f.findLargestNumber(jobPeakMiBPattern, f.Kubectl("logs", pod.Name)))
		}
	}
}

// checkPeakMiB checks that peakMiB is below the memory limit in the spec of pod.
func (f *fixture) checkPeakMiB(role string, pod stack.Pod, peakMiB int) {
	limit := resource.MustParse(f.GetJSONPath("pod/"+pod.Name, "{.spec.containers[0].resources.limits.memory}"))
	f.t.Logf("%s: peak of %d MiB", role, peakMiB)
	assert.Less(f.t, "peak MiB of "+role, peakMiB, int(limit.Value()>>20))
}

// findLargestNumber returns the largest integer that the group of pattern matches in content.
func (f *fixture) findLargestNumber(pattern *regexp.Regexp, content string) int {
	var numbers []int
	for _, match := range pattern.FindAllStringSubmatch(content, -1) {
		number, err := strconv.Atoi(match[1])
		assert.NoError(f.t, err)
		numbers = append(numbers, number)
	}
	assert.Greater(f.t, "matches of "+pattern.String(), len(numbers), 0)
	return slices.Max(numbers)
}
