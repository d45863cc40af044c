//go:build integration

package dispatch

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// TestDispatcher_Isolation checks that one person's messages delay nobody else's, and that nobody gets unwanted ones.
// It is not parallel, because its load would disturb the timing of TestDispatcher_Delivery.
func TestDispatcher_Isolation(t *testing.T) {
	runScenarios(t, map[string]func(*testing.T, *fixture){
		"DefaultCap":           testDefaultCap,
		"CapAcrossLogin":       testCapAcrossLogin,
		"CapCountsInFlight":    testCapCountsInFlight,
		"CapIgnoresUnsent":     testCapIgnoresUnsent,
		"NotFoundDelaysNobody": testNotFoundDelaysNobody,
		"NewBeforeRetries":     testNewBeforeRetries,
		"BatchBytes":           testBatchBytes,
		"LargeTraits":          testLargeTraits,
		"OptOut":               testOptOut,
		"HeldCauses":           testHeldCauses,
		"RecreatedDestination": testRecreatedDestination,
	})
}

// One person's excess over the default cap is capped, and neither it nor its retry counts towards haltAbove.
func testDefaultCap(t *testing.T, f *fixture) {
	f.enqueueFor("user:flood", "flood", 10100)
	f.enqueue("other", 3)
	// A retry of new messages must not bypass the cap.
	f.applyChange(f.selectMessages(outbox.Pending).Retry, 10103)
	f.applyConfig("")
	f.waitForStates(stateCounts{outbox.Delivered: 103, outbox.Capped: 10000})
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests", f.countRequests(), 103)

	f.applyChange(f.selectMessages(outbox.Capped, "flood9998", "flood9999").Retry, 2)
	f.waitForStates(stateCounts{outbox.Delivered: 105, outbox.Capped: 9998})
	f.stopDispatcher()
	f.applyConfig("haltAbove: 104")
	f.startDispatcher()
	f.enqueue("last", 1)
	f.waitForStates(stateCounts{outbox.Delivered: 106, outbox.Capped: 9998})
}

// spec.cap counts the messages of all causes under all of a person's ids, within a sliding period.
func testCapAcrossLogin(_ *testing.T, f *fixture) {
	f.execSQL(`
		INSERT INTO delivery_queue (destination, id, person, at, queued_at)
		SELECT %s, 'old', 'anonymous:capped', now(), now64(6) - INTERVAL 3 HOUR`)
	f.enqueueFor("anonymous:capped", "a", 1)
	f.applyConfig("cap: {times: 2, per: 2h}")
	f.waitForStates(stateCounts{outbox.Delivered: 2})

	f.linkIDs("user:capped", "anonymous:capped")
	f.enqueueFor("user:capped", "b", 2)
	f.waitForStates(stateCounts{outbox.Delivered: 3, outbox.Capped: 1})
}

// A message counts towards the cap while its attempt is in flight.
func testCapCountsInFlight(_ *testing.T, f *fixture) {
	unblock := make(chan struct{})
	defer close(unblock)
	f.receiver.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) { <-unblock })
	f.applyConfig("cap: {times: 1, per: 1h}")
	f.enqueueFor("user:slow", "a", 1)
	f.receiver.WaitForMessages(1)
	f.enqueueFor("user:slow", "b", 1)
	f.waitForStates(stateCounts{outbox.Pending: 1, outbox.Capped: 1})
}

// An excluded message counts towards neither the cap nor haltAbove, and a dry run does not use up the real cap.
func testCapIgnoresUnsent(_ *testing.T, f *fixture) {
	const limits = "cap: {times: 1, per: 1h}\nhaltAbove: 2\n"
	for i, spec := range []string{"audience: has(traits.missing)", "dryRun: true", ""} {
		f.applyConfig(limits + spec)
		if i > 0 {
			f.startDispatcher()
		}
		f.enqueueFor("user:unsent", fmt.Sprint("step", i), 1)
		f.waitUntilQueueEmpty()
		f.stopDispatcher()
	}
	f.waitForStates(stateCounts{outbox.Excluded: 1, outbox.DryRun: 1, outbox.Delivered: 1})
}

// A receiver that answers 404 for many people is not considered down.
func testNotFoundDelaysNobody(_ *testing.T, f *fixture) {
	f.dispatcher.options.probeInterval = time.Hour
	f.dispatcher.options.initialBackoff = maxBackoff
	f.receiver.SetHandler(func(w http.ResponseWriter, request stack.WebhookRequest) {
		if request.Cause == "unknown" {
			w.WriteHeader(http.StatusNotFound)
		}
	})
	f.enqueue("unknown", 600)
	f.enqueue("good", 1)
	f.applyConfig("")
	f.waitForStates(stateCounts{outbox.Pending: 600, outbox.Delivered: 1})
}

// A new message is sent first, however many retries are overdue.
func testNewBeforeRetries(t *testing.T, f *fixture) {
	// The limit admits one request, so the test does not depend on the order in which concurrent requests arrive.
	f.applyConfig("rateLimit: {times: 1, per: 1h}")
	f.stopDispatcher()
	f.execSQL(`
		INSERT INTO delivery_state (destination, id, queued_at, aged_from, tries, state)
		SELECT %s, concat('retried', number), now() - 60, now() - 60, 1, 'dead' FROM numbers(5000)`)
	f.applyChange(f.selectMessages(outbox.Dead).Retry, 5000)
	f.enqueue("new", 1)
	assert.NoError(t, f.processOneBatch())
	assert.Equal(t, "first message", f.receiver.Requests()[0].ID, "new0")
}

// A batch is bounded by the size of its payloads.
func testBatchBytes(t *testing.T, f *fixture) {
	f.execSQL(`
		INSERT INTO delivery_queue (destination, id, payload)
		SELECT %s, toString(number), repeat('x', 250000) FROM numbers(100)`)
	cursor := outbox.Cursor{Destination: f.name}
	batch, hasMore, err := cursor.ListDueAndRepair(t.Context(), f.db, 512, nil)
	assert.NoError(t, err)
	assert.Less(t, "messages in the batch", len(batch), 20)
	assert.Equal(t, "hasMore", hasMore, true)
}

// An email template that reads one trait loads no other. If a template reads all traits, the message of a person whose
// traits are too large becomes dead, and the other messages are delivered.
func testLargeTraits(t *testing.T, f *fixture) {
	f.execSQL(`
		INSERT INTO traits (sender, trait, value, timestamp, received_at)
		SELECT 'user:large', concat(%s, number), concat('"', repeat('x', 250000), '"'), now(), now()
		FROM numbers(100)`)
	server := stack.NewSMTPServer(t, "None")
	people := []string{"user:small1", "user:large", "user:small2"}
	for _, person := range people {
		f.setTrait(person, "email", `"ada@example.com"`, true)
	}
	sendToAll := func(idPrefix, text string, expected stateCounts) {
		for _, person := range people {
			f.enqueueFor(person, idPrefix+person, 1)
		}
		f.applyConfig(formatEmailSpec(server, text))
		if idPrefix != "one" {
			f.startDispatcher()
		}
		f.waitForStates(expected)
		f.stopDispatcher()
	}
	sendToAll("one", "{{.traits.email}}", stateCounts{outbox.Delivered: 3})
	sendToAll("all", "{{len .traits}}", stateCounts{outbox.Delivered: 5, outbox.Dead: 1})
	assert.Contains(t, f.readStats().LastError, "too large")
}

// formatEmailSpec returns the fields of an email Destination that sends the template text through server.
func formatEmailSpec(server *stack.SMTPServer, text string) string {
	const format = `
webhook: null
email: {server: %q, encryption: None, from: a@shop.example, toTrait: email, subject: Hi, text: %q}`
	return fmt.Sprintf(format, server.Address, text)
}

// An email Destination excludes a person who opted out under any id with a public write key, and has a lower default
// cap. A webhook honors an opt-out only with spec.honorOptOut.
func testOptOut(t *testing.T, f *fixture) {
	f.setTrait("user:out", "email", `"out@example.com"`, true)
	f.setTrait("user:in", "email", `"in@example.com"`, true)
	f.setTrait("user:out", "unsubscribed", "false", true)
	f.setTrait("anonymous:out", "unsubscribed", "true", false)
	f.linkIDs("user:out", "anonymous:out")

	server := stack.NewSMTPServer(t, "None")
	f.enqueueFor("user:out", "out", 1)
	f.enqueueFor("user:in", "in", 11)
	f.applyConfig(formatEmailSpec(server, "Hi"))
	f.waitForStates(stateCounts{outbox.Excluded: 1, outbox.Delivered: 10, outbox.Capped: 1})
	assert.Equal(t, "emailed after the opt-out", strings.Contains(fmt.Sprint(server.Emails()), "out@example"), false)

	for spec, expected := range map[string]outbox.State{
		"":                                      outbox.Delivered,
		"honorOptOut: true":                     outbox.Excluded,
		"audience: traits.unsubscribed != true": outbox.Excluded,
	} {
		webhook := f.newSibling(spec + "/webhook")
		webhook.enqueueFor("user:out", "m", 1)
		webhook.applyConfig(spec)
		webhook.waitForStates(stateCounts{expected: 1})
	}
}

// Messages are held (stay pending, with no attempt) while their rule or trigger is suspended or gone, and are
// delivered when it is back.
func testHeldCauses(t *testing.T, f *fixture) {
	rule := fmt.Sprintf("{name: cart, spec: {outputs: [{destination: %q}], suspend: %%t}}", f.name)
	segment := fmt.Sprintf("{name: vip, spec: {onExit: [{destination: %q}], suspend: %%t}}", f.name)
	applyCauses := func(rules, segments string) {
		f.causesYAML = fmt.Sprintf("{rules: [%s], segments: [%s]}", rules, segments)
		f.applyConfig("")
	}
	f.respondWith(http.StatusServiceUnavailable)
	applyCauses(fmt.Sprintf(rule, false), fmt.Sprintf(segment, false))
	f.messageType = outbox.RuleMatched
	f.enqueue("cart", 20)
	f.messageType = outbox.SegmentExited
	f.enqueue("vip", 2)
	f.receiver.WaitForMessages(22)

	applyCauses(fmt.Sprintf(rule, true), fmt.Sprintf(segment, true))
	assert.WaitUntilEqual(t, 22, func() (heldCount int) {
		countHeld := func(d outbox.Delivery) error {
			if d.Error == outbox.HeldError {
				heldCount++
			}
			return nil
		}
		assert.NoError(t, f.selectMessages(outbox.Pending).ForEach(t.Context(), f.db, 100, countHeld))
		return heldCount
	})
	f.respondWith(http.StatusOK)
	requestCount := f.countRequests()

	// The rule is deleted, and the segment is resumed. It has no onEnter trigger.
	f.messageType = outbox.SegmentEntered
	f.enqueue("vip", 3)
	applyCauses("", fmt.Sprintf(segment, false))
	f.waitForStates(stateCounts{outbox.Pending: 21, outbox.Delivered: 2})
	isFromRule := func(request stack.WebhookRequest) bool { return request.Cause == "cart" }
	assert.Equal(t, "held messages sent", slices.ContainsFunc(f.receiver.Requests()[requestCount:], isFromRule), false)
	assert.WaitUntilEqual(t, 0, func() int64 {
		dueCount, err := outbox.CountDue(t.Context(), f.db, f.name)
		assert.NoError(t, err)
		return dueCount
	})

	applyCauses(fmt.Sprintf(rule, false), fmt.Sprintf(segment, false))
	f.waitForStates(stateCounts{outbox.Pending: 1, outbox.Delivered: 22})
}

// A Destination that is recreated with the same spec makes its predecessor's pending messages dead, and sends them only
// after a user's retry. A message that is queued after its creation is sent, even if it is dated earlier.
func testRecreatedDestination(t *testing.T, f *fixture) {
	f.applyConfig("")
	f.enqueue("first", 1)
	f.waitForStates(stateCounts{outbox.Delivered: 1})

	// The sibling's delivery proves that the dispatcher has applied the configuration.
	control := f.newSibling("control")
	f.createdAt = time.Now().Add(-time.Minute)
	f.applyConfig("", control)
	control.enqueue("m", 1)
	control.waitForStates(stateCounts{outbox.Delivered: 1})
	f.execSQL(`
		INSERT INTO delivery_queue (destination, id, at, queued_at)
		SELECT %s, 'inherited', now(), now64(6) - INTERVAL 1 HOUR`)
	f.enqueueAt("late", 1, time.Now().Add(-time.Hour))
	f.waitUntilQueueEmpty()
	assert.Equal(t, "requests before the retry", f.countRequests(), 2)
	assert.Contains(t, f.readStats().LastError, "earlier Destination")

	f.applyChange(f.selectMessages(outbox.Dead).Retry, 1)
	f.waitForStates(stateCounts{outbox.Delivered: 3})
}
