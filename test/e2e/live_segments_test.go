//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// triggerFixture is a Project with live segments, which are updated as events arrive. Their triggers (onEnter and
// onExit) send messages to the Destination crm.
type triggerFixture struct {
	fixture
	api *stack.APIClient
	crm *stack.WebhookReceiver
	// expectedDeliveries is the sorted arguments of all calls to waitForDeliveries. Subtests share it.
	expectedDeliveries *[]string
}

// newTriggerFixture starts a webhook receiver, and creates an API client that authenticates as serviceAccount. The
// caller applies the Destination and the segments.
func newTriggerFixture(t *testing.T, p *stack.Project, serviceAccount string) triggerFixture {
	return triggerFixture{
		fixture:            newFixture(t, p),
		api:                p.NewAPIClient(serviceAccount),
		crm:                stack.NewWebhookReceiver(t),
		expectedDeliveries: new([]string),
	}
}

func (f triggerFixture) withTest(t *testing.T) triggerFixture {
	f.fixture = newFixture(t, f.Project)
	f.api = f.api.WithTest(t)
	f.crm = f.crm.WithTest(t)
	return f
}

// waitForMembers waits until the sorted, space-separated ids of a segment's members equal expected.
func (f triggerFixture) waitForMembers(segmentName, expected string) {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, expected, func() string { return listMembers(f.Project, segmentName) })
}

// waitForDeliveries adds messages, each "type cause person payload", to the expected ones. It waits until exactly those
// are delivered, and checks that no other message exists in any state.
func (f triggerFixture) waitForDeliveries(messages ...string) {
	f.t.Helper()
	expected := slices.Sorted(slices.Values(append(messages, *f.expectedDeliveries...)))
	*f.expectedDeliveries = expected
	f.WaitForSQL(`SELECT concat(type, ' ', cause, ' ', person, ' ', payload) AS line FROM deliveries
		WHERE state = 'delivered' ORDER BY line`, strings.Join(expected, "\n"))
	f.crm.WaitForMessages(len(expected))
	assert.Equal(f.t, "messages in any state", f.RunSQL("SELECT count() FROM deliveries"), fmt.Sprint(len(expected)))
}

const phoneShoppersSpec = `match: >-
  tag('gender') == 'male' && count('Product Viewed', '7d', properties.category == 'phones') >= 5
  && !did('Order Completed', '30d')
refresh: Live
onEnter:
  - destination: crm
    payload: {tier: "tag('tier')"}
    cap: {times: 1, per: 30d}
    holdoutPercent: 10`

// TestLiveSegments_MembershipAndTriggers checks outcomes and their order. BenchmarkLiveLatency reports the latencies.
func TestLiveSegments_MembershipAndTriggers(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, stack.AllowLoopbackPatch)
	f := newTriggerFixture(t, p, "footfall-analyst")
	const (
		triggers = "onEnter: [{destination: crm, payload: {spend: \"tag('spend')\"}}]\nonExit: [{destination: crm}]"
		notFive  = "tag('size') != 5 && count('Viewed') == 0"
	)
	p.SendBatch("web", formatTrack("early", "Paid", `{"total":1}`))
	p.Apply(
		formatTag("gender", "trait: gender"),
		formatTag("spend", "refresh: Live\n"+spendSpec),
		formatTag("size", "refresh: Live\ntrait: 'n'"),
		formatTag("tier", `groups: [{value: high, when: "tag('spend') >= 5000"}, {value: low, when: "true"}]`),
		stack.FormatManifest("Segment", "phone-shoppers", phoneShoppersSpec),
		formatLiveSegment("bought", "did('Paid', '7d')", triggers),
		formatLiveSegment("here", "did('Viewed', '1h')", ""),
		formatLiveSegment("five", "traits.n == 5", ""),
		formatLiveSegment("not-five", notFive, ""),
		formatSegment("daily-five", "traits.n == 5"),
		formatSegment("daily-not-five", notFive))
	assert.Contains(t, p.WaitForCondition("segment/bought", "Ready", "False/MissingReference"),
		`spec.onEnter[0].destination: there is no destination named "crm"`)
	p.Apply(f.crm.FormatDestinationManifest("crm", ""))
	p.WaitUntilReady("segments")

	t.Run("exit when the look-back expires", func(t *testing.T) { f.withTest(t).checkLookBackExpiry() })
	t.Run("live equals daily for mixed types", func(t *testing.T) { f.withTest(t).checkMixedTraitTypes() })
	t.Run("entry triggers", func(t *testing.T) { f.withTest(t).checkEntryTriggers() })
	t.Run("footfall send", func(t *testing.T) { f.withTest(t).checkManualSend() })
	t.Run("mass entry halts the destination", func(t *testing.T) { f.withTest(t).checkMassEntry() })
}

// checkLookBackExpiry checks that a person enters the segment "here" after an event, and exits it with no further event
// once that event is an hour old, and not before.
func (f triggerFixture) checkLookBackExpiry() {
	// The person must be seen as a member during this time, which is several times the promised latency.
	const membershipDuration = 30 * time.Second
	expiresAt := time.Now().Add(membershipDuration).Truncate(time.Millisecond)
	f.SendBatch("web", formatTimedTrack(formatUserID("viewer"), "Viewed", "view", expiresAt.Add(-time.Hour), ""))
	getMembership := func() string {
		_, body := f.api.Call(http.MethodGet, "/v1/segments/here/members/user:viewer", "")
		return body
	}
	stack.WaitUntilContains(f.t, `"member":true`, getMembership)
	stack.WaitUntilContains(f.t, `"member":false`, getMembership)
	assert.AtLeast(f.t, "time from the expiry to the exit", time.Since(expiresAt), 0)
}

// checkMixedTraitTypes compares a string, a number and a missing trait with a number, live and in a build.
func (f triggerFixture) checkMixedTraitTypes() {
	f.SendBatch("web",
		formatIdentify("a", `{"n":"5"}`), formatIdentify("b", `{"n":7}`), formatMessage("identify", `"userId":"c"`))
	f.waitForMembers("five", "a")
	f.waitForMembers("not-five", "b c early")
	assert.Equal(f.t, "members of daily-five before a build", listMembers(f.Project, "daily-five"), "")
	f.Footfall("build")
	for name, expected := range map[string]string{
		"five": "a", "daily-five": "a", "not-five": "b c early", "daily-not-five": "b c early",
	} {
		assert.Equal(f.t, "members of "+name, listMembers(f.Project, name), expected)
	}
}

// checkEntryTriggers checks that an entry into a segment sends one message, even during a restart of the rules worker.
// An event older than the segment's look-back period, a login and an import must send none.
func (f triggerFixture) checkEntryTriggers() {
	f.SendBatch("web",
		formatTimedTrack(formatUserID("late"), "Paid", "late", daysAgo(30), `"total":3`),
		formatMessage("track", `"event":"Paid","anonymousId":"x","properties":{"total":0.7}`))
	f.waitForDeliveries(`segment.entered bought anonymous:x {"spend":0.7}`)
	assert.Contains(f.t, f.api.MustCall(http.MethodGet, "/v1/profiles/user:late", ""),
		`"tags":{"spend":3}`, `"segments":["not-five"]`)

	// Neither the login of a member nor an import sends a message.
	f.SendBatch("web",
		formatMessage("identify", `"anonymousId":"x","userId":"u"`), formatTrack("u", "Paid", `{"total":0.1}`))
	orders := "user,time,total\nimported," + time.Now().UTC().Format(time.RFC3339) + ",9\n"
	f.Footfall(buildImportArgs(f.WriteTempFile("orders.csv", orders))...)
	f.waitForMembers("bought", "early imported u")
	f.WaitForJSONPath("segment/bought", "{.status.members}", "3")
	assert.Contains(f.t, f.Footfall("members", "bought", "--tags", "spend"), "u\t0.8")

	// The replacement of a deleted Pod sends the entry that happened during the restart.
	f.Kubectl("delete", "pod", "-l", stack.FormatRoleSelector("rules"), "--wait=false")
	views := slices.Repeat([]string{formatTrack("m", "Product Viewed", `{"category":"phones"}`)}, 5)
	f.SendBatch("web", append(views, formatIdentify("m", `{"gender":"male"}`))...)
	f.Footfall("build", "segment/bought", "segment/phone-shoppers")
	f.waitForDeliveries(`segment.entered phone-shoppers user:m {"tier":"low"}`)
}

// checkManualSend checks that `footfall send` queues one message for each member, only after a confirmation, and only
// once. It also checks the permission and the atMost limit of the API route.
func (f triggerFixture) checkManualSend() {
	sendWithConfirmation := func(stdin string) (string, error) {
		return f.TryCommand(stdin, "footfall", "-n", f.Namespace, "send", "bought", "--to", "crm")
	}
	_, err := sendWithConfirmation("")
	assert.Contains(f.t, err, "Send to the 3 members of bought, through crm?", "nothing was sent")
	f.assertFootfallFails(`did you mean "crm"`, "send", "bought", "--to", "cmr", "--yes")

	const path = "/v1/segments/bought/sends"
	status, _ := f.api.Call(http.MethodPost, path, `{"destination":"crm","atMost":3}`)
	assert.Equal(f.t, "status for an analyst", status, http.StatusForbidden)
	admin := f.NewAPIClient("footfall-admin")
	status, _ = admin.Call(http.MethodPost, path, `{"destination":"crm","atMost":2}`)
	assert.Equal(f.t, "status when the members exceed atMost", status, http.StatusConflict)
	assert.Equal(f.t, "response without atMost",
		admin.MustCall(http.MethodPost, path, `{"destination":"crm"}`), `{"members":3,"queued":0}`)
	f.waitForDeliveries()

	output, _ := sendWithConfirmation("y\n")
	assert.Equal(f.t, "confirmed send", output, "queued 3 messages for crm")
	assert.Equal(f.t, "repeated send",
		f.Footfall("send", "bought", "--to", "crm", "--yes", "-o", "json"), `{"members":3,"queued":0}`)
	f.waitForDeliveries(
		`segment.sent bought user:early {"spend":1}`,
		`segment.sent bought user:imported {"spend":9}`,
		`segment.sent bought user:u {"spend":0.8}`)
}

// checkMassEntry makes 50,000 people enter a segment at once, as an outage of order tracking would. The Destination
// must halt, because the messages exceed its hourly limit (haltAbove), and lose none. It first deletes the Project's
// other segments and tags.
func (f triggerFixture) checkMassEntry() {
	const haltAbove = 1000
	f.Kubectl("delete", "segment,tag", "--all")
	receiver := stack.NewWebhookReceiver(f.t)
	f.Apply(
		receiver.FormatDestinationManifest("mailer", fmt.Sprint("haltAbove: ", haltAbove)),
		formatLiveSegment("win-back", "did('Ordered') && !did('Ordered', '1h')", "onEnter: [{destination: mailer}]"))
	f.WaitUntilReady("segment/win-back", "destination/mailer")
	orderedAt := time.Now().Add(15*time.Second - time.Hour)
	for batch := range 25 {
		orders := make([]string, 2000)
		for i := range orders {
			id := fmt.Sprint(batch, "-", i)
			orders[i] = formatTimedTrack(formatUserID(id), "Ordered", id, orderedAt, "")
		}
		f.SendBatch("web", orders...)
	}
	assert.Contains(f.t, f.WaitForCondition("destination/mailer", "Stalled", "True/Halted"),
		"haltAbove is 1000", "footfall deliveries release mailer")
	f.WaitForSQL(`SELECT count(), uniqExact(person) FROM deliveries
		WHERE destination = 'mailer' AND state IN ('pending', 'delivered')`, "50000\t50000")
	f.WaitForJSONPath("segment/win-back", "{.status.members}", "50000")
	assert.AtMost(f.t, "messages delivered before the halt", len(receiver.DistinctRequests()), haltAbove)

	// Delivery after the release shows that the halt, and not a broken Destination, kept the count low.
	f.Footfall("deliveries", "release", "mailer")
	stack.WaitUntilGreater(f.t, haltAbove, func() int { return len(receiver.DistinctRequests()) })
	f.Kubectl("delete", "destination/mailer")
}
