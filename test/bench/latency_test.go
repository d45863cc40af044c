//go:build slow

package bench

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// latencyPollInterval is the period at which these benchmarks look for a change, and so their resolution.
const latencyPollInterval = 25 * time.Millisecond

// BenchmarkMatchLatency measures twenty matches a second from ingest's 200 to the webhook, among a thousand other
// events a second. Each match is checked against an audience and a cap. An audience is the condition that a person must
// satisfy to fire a rule or to get a message. A cap limits how often a rule fires for one person.
func BenchmarkMatchLatency(b *testing.B) {
	const warmUpCount = 40
	p := sandbox.CreateProject(b, stack.AllowLoopbackPatch)
	receiver := stack.NewWebhookReceiver(b)
	p.Apply(receiver.FormatDestinationManifest("crm", ""), stack.FormatManifest("CEPRule", "view-then-add", `within: 1h
steps: [{name: view, event: Viewed}, {name: cart, event: Added, where: properties.sku == view.properties.sku}]
audience: traits.unsubscribed != true
cap: {times: 1, per: 1d}
outputs: [{destination: crm}]`))
	p.WaitUntilReady("destination/crm", "rule/view-then-add")
	otherEvents := slices.Repeat([]string{`{"type":"track","event":"Scrolled","anonymousId":"other"}`}, 50)

	printPercentileHeader("From ingest's 200 to the webhook")
	person := 0
	matchCount := 0
	for _, c := range []struct{ name, viewIDFormat, addIDFormat string }{
		{"people who are logged in", `"userId":"%d"`, `"userId":"%d"`},
		{"people who log in with the last event", `"anonymousId":"%d"`, `"anonymousId":"%d","userId":"%[1]d"`},
	} {
		acceptTimes := map[string]time.Time{}
		ticks := time.Tick(50 * time.Millisecond)
		batchCount := warmUpCount + applyScale(1000)
		// Each batch has one person's view and the previous person's add, so every batch but the first completes a
		// match.
		for i := range batchCount {
			<-ticks
			person++
			p.SendBatch("web", append(otherEvents,
				fmt.Sprintf(`{"type":"track","event":"Viewed","properties":{"sku":1},`+c.viewIDFormat+"}", person+1),
				fmt.Sprintf(`{"type":"track","event":"Added","properties":{"sku":1},`+c.addIDFormat+"}", person))...)
			if i >= warmUpCount {
				acceptTimes[fmt.Sprint(person)] = time.Now()
			}
		}
		matchCount += batchCount - 1
		// Skip the person who has only a view.
		person++
		var latencies []time.Duration
		for _, request := range receiver.WaitForMessages(matchCount) {
			if acceptedAt, ok := acceptTimes[request.UserID]; ok {
				latencies = append(latencies, request.ReceivedAt.Sub(acceptedAt))
			}
		}
		printPercentileRow(c.name, latencies, time.Millisecond)
	}
}

// formatTrackAt returns a track message, as JSON, for an event that happened at timestamp.
func formatTrackAt(userID, event string, timestamp time.Time) string {
	return fmt.Sprintf(`{"type":"track","userId":%q,"event":%q,"timestamp":%q}`,
		userID, event, timestamp.Format(time.RFC3339Nano))
}

// BenchmarkLiveLatency measures how long a live segment takes to show an entry after an event, and an exit after that
// event leaves the segment's look-back period. The manual promises five seconds for each. A live segment is one that is
// updated between builds.
func BenchmarkLiveLatency(b *testing.B) {
	f := newFixture(b, 0)
	f.Apply(stack.FormatManifest("Segment", "here", "match: did('Viewed', '1h')\nrefresh: Live"))
	f.WaitUntilReady("segment/here")
	api := f.NewAPIClient("footfall-analyst")
	waitForMembership := func(userID string, expected bool) {
		pollUntil(b, "a change in the membership of "+userID, latencyPollInterval, assert.DefaultTimeout, func() bool {
			_, body := api.Call(http.MethodGet, "/v1/segments/here/members/user:"+userID, "")
			return strings.Contains(body, fmt.Sprintf(`"member":%t`, expected))
		})
	}
	sampleCount := max(5, applyScale(50))
	// The pauses between samples are random, so that the samples are not in phase with the workers' polling.
	const maxPause = time.Second

	var entryLatencies []time.Duration
	for i := range sampleCount {
		time.Sleep(rand.N(maxPause))
		userID := fmt.Sprint("entering-", i)
		f.SendBatch("web", formatTrackAt(userID, "Viewed", time.Now()))
		entryLatencies = append(entryLatencies, measureDuration(func() { waitForMembership(userID, true) }))
	}

	// All of these people enter first. Their look-backs then expire one after another.
	expiryTimes := make([]time.Time, sampleCount)
	messages := make([]string, sampleCount)
	expiresAt := time.Now().Add(20 * time.Second)
	for i := range sampleCount {
		expiresAt = expiresAt.Add(rand.N(maxPause))
		expiryTimes[i] = expiresAt
		messages[i] = formatTrackAt(fmt.Sprint("exiting-", i), "Viewed", expiresAt.Add(-time.Hour))
	}
	f.SendBatch("web", messages...)
	for i := range sampleCount {
		waitForMembership(fmt.Sprint("exiting-", i), true)
	}
	var exitLatencies []time.Duration
	for i, expiresAt := range expiryTimes {
		time.Sleep(time.Until(expiresAt))
		waitForMembership(fmt.Sprint("exiting-", i), false)
		exitLatencies = append(exitLatencies, time.Since(expiresAt))
	}

	printPercentileHeader(fmt.Sprintf("Until the API shows a change in a live segment, %d times", sampleCount))
	printPercentileRow("an entry, from ingest's 200", entryLatencies, time.Millisecond)
	printPercentileRow("an exit, from the expiry of the look-back", exitLatencies, time.Millisecond)
}

// BenchmarkLiveMassEntry measures how long it takes to queue the messages when 50,000 people enter a live segment at
// the same instant, because their last orders all become one hour old.
func BenchmarkLiveMassEntry(b *testing.B) {
	f := newFixture(b, 0)
	f.Apply(formatDryRunDestination("crm", "haltAbove: 1000"),
		stack.FormatManifest("Segment", "win-back", `refresh: Live
match: "did('Ordered') && !did('Ordered', '1h')"
onEnter: [{destination: crm}]`))
	f.WaitUntilReady("segment/win-back", "destination/crm")
	expiresAt := time.Now().Add(15 * time.Second)
	orders := make([]string, applyScale(50_000))
	for i := range orders {
		orders[i] = formatTrackAt(fmt.Sprint("u", i), "Ordered", expiresAt.Add(-time.Hour))
	}
	for batch := range slices.Chunk(orders, 2000) {
		f.SendBatch("web", batch...)
	}
	time.Sleep(time.Until(expiresAt))
	f.WaitForSQL("SELECT count() FROM deliveries", fmt.Sprint(len(orders)))
	fmt.Printf("\nThe messages for %d people were queued %v after their look-backs expired\n",
		len(orders), time.Since(expiresAt).Round(10*time.Millisecond))
}

// BenchmarkConfigLatency measures the time from a change through the Kubernetes API until ingest serves it to the SDK.
func BenchmarkConfigLatency(b *testing.B) {
	f := newFixture(b, 0)
	f.Apply(stack.FormatManifest("CEPRule", "on-device",
		"runOn: Device\nsteps: [{name: a, event: Paid}]\nwithin: 1h\noutputs: [{handler: thank}]"))
	f.WaitUntilReady("rule/on-device")
	configURL := f.WorkerURL("ingest") + "/v1/projects/web/config"
	// measurePatch returns the time until the presence of marker in the served configuration equals isPresent.
	measurePatch := func(object, patch, marker string, isPresent bool) time.Duration {
		time.Sleep(rand.N(time.Second))
		return measureDuration(func() {
			f.Patch(object, patch)
			pollUntil(b, "ingest to serve "+patch, latencyPollInterval, assert.DefaultTimeout, func() bool {
				_, body := f.SendRequest(http.MethodGet, configURL, "")
				return strings.Contains(body, marker) == isPresent
			})
		})
	}
	var editLatencies, withdrawalLatencies []time.Duration
	for i := range max(5, applyScale(30)) {
		enableClicks := i%2 == 0
		editPatch := fmt.Sprintf("autocapture: {clicks: %t}", enableClicks)
		editLatencies = append(editLatencies, measurePatch("source/web", editPatch, `"clicks":true`, enableClicks))
		measurePatch("rule/on-device", "suspend: false", "on-device", true)
		withdrawalLatencies = append(withdrawalLatencies,
			measurePatch("rule/on-device", "suspend: true", "on-device", false))
	}
	printPercentileHeader(fmt.Sprintf("Until ingest serves a change to the SDK, %d times", len(editLatencies)))
	printPercentileRow("an edit of a TrackingConfig", editLatencies, time.Millisecond)
	printPercentileRow("the suspension of a device rule", withdrawalLatencies, time.Millisecond)
}
