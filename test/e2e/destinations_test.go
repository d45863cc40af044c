//go:build slow

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"syscall"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// destinationsFixture is a Project with a webhook, a Kafka and an email Destination.
type destinationsFixture struct {
	fixture
	// crm and late receive the webhook Destinations of those names. The signing Secret of late is created late.
	crm, late  *stack.WebhookReceiver
	smtpServer *stack.SMTPServer
}

// Destinations deliver a rule's messages, can be halted and suspended, and survive a rebalance and a killed worker.
func TestDestinations_DeliveryHaltAndSuspension(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateNamespace(t)
	f := destinationsFixture{
		fixture:    newFixture(t, p),
		crm:        stack.NewWebhookReceiver(t),
		late:       stack.NewWebhookReceiver(t),
		smtpServer: stack.NewSMTPServer(t, "StartTLS"),
	}
	p.SetSecret("keys", "server=server", "secret="+signingSecret, "ca="+f.smtpServer.CA,
		"username="+stack.SMTPCredential, "password="+stack.SMTPCredential)
	p.Apply(
		p.FormatProjectManifest(stack.AllowLoopbackPatch),
		formatSource("web", "writeKey: web"),
		formatSource("server", "writeKeySecretRef: {name: keys, key: server}"),
		formatSignedWebhook("crm", f.crm.URL, "keys")+"  audience: traits.unsubscribed != true\n",
		formatSignedWebhook("late", f.late.URL, "late"),
		stack.FormatManifest("Destination", "topic", "kafka: {topic: "+p.Namespace+".messages}"),
		stack.FormatManifest("Destination", "mail", fmt.Sprintf(`email:
  server: %q
  caSecretRef: {name: keys, key: ca}
  secretRef: {name: keys}
  from: hello@shop.example
  subject: "Thanks for {{.payload.sku}}"
  html: "<b>{{.traits.name}}</b>"`, f.smtpServer.Address)),
		formatRule("paid", `steps: [{name: paid, event: Paid}]
within: 1m
payload: {sku: paid.properties.sku}
outputs: [{destination: crm}, {destination: mail}]`))
	p.WaitUntilReady("project/shop", "source/web", "source/server",
		"destination/crm", "destination/topic", "destination/mail", "rule/paid")

	t.Run("rule to webhook and email", func(t *testing.T) { f.withTest(t).checkRuleDelivery() })
	t.Run("halt and release", func(t *testing.T) { f.withTest(t).checkHaltAndRelease() })
	t.Run("suspension", func(t *testing.T) { f.withTest(t).checkSuspension() })
	t.Run("rebalance and kill", func(t *testing.T) { f.withTest(t).checkRebalanceAndKill() })
	t.Run("suspension of other kinds", func(t *testing.T) { f.withTest(t).checkSuspensionOfOtherKinds() })
}

func (f destinationsFixture) withTest(t *testing.T) destinationsFixture {
	f.fixture = newFixture(t, f.Project)
	f.crm = f.crm.WithTest(t)
	f.late = f.late.WithTest(t)
	return f
}

// enqueueMessages inserts one message for each of count people straight into the delivery queue of destination, as if
// `footfall send` had sent to a segment named cause.
func (f destinationsFixture) enqueueMessages(destination, cause string, count int) {
	f.RunSQL(fmt.Sprintf(`
		INSERT INTO delivery_queue (destination, id, type, cause, person, at, payload)
		SELECT '%s', concat('%s', number), 'segment.sent', '%[2]s', concat('user:', number), now64(3), '{}'
		FROM numbers(%d)`, destination, cause, count))
}

// waitForMessageCounts waits until the status of a Destination has these numbers of delivered, pending and dead
// (permanently failed) messages.
func (f destinationsFixture) waitForMessageCounts(destination string, delivered, pending, dead int) {
	f.t.Helper()
	f.WaitForJSONPath("destination/"+destination, "{.status.delivered} {.status.pending} {.status.dead}",
		fmt.Sprint(delivered, pending, dead))
}

// checkRuleDelivery fires the rule for three people. Ada gets both messages. Bo has unsubscribed, and has no email
// address from a trusted source (one with a secret write key). The SMTP server rejects Cy's first address, and a retry
// uses the corrected one. It also checks the errors of `footfall deliveries`.
func (f destinationsFixture) checkRuleDelivery() {
	f.SendBatch("server",
		formatIdentify("ada", `{"email":"ada@example.com"}`),
		formatIdentify("cy", `{"email":"gone@example.com","name":"Cy"}`))
	f.SendBatch("web",
		formatIdentify("ada", `{"email":"eve@example.com","name":"<Ada>"}`),
		formatIdentify("bo", `{"email":"eve@example.com","unsubscribed":true}`))
	f.SendBatch("web",
		formatTrack("ada", "Paid", `{"sku":"tea"}`),
		formatTrack("bo", "Paid", `{"sku":"jam"}`),
		formatTrack("cy", "Paid", `{"sku":"jam"}`))

	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	assert.NoError(f.t, err)
	payloads := map[string]string{}
	for _, request := range f.crm.WaitForMessages(2) {
		assert.Equal(f.t, "signature error", verifier.Verify(request.Body, request.Header), nil)
		assert.Equal(f.t, "webhook-id header", request.Header.Get("webhook-id"), request.ID)
		payloads[request.UserID] = string(request.Payload)
	}
	assert.DeepEqual(f.t, "payloads", payloads, map[string]string{"ada": `{"sku":"tea"}`, "cy": `{"sku":"jam"}`})
	f.waitForMessageCounts("mail", 1, 0, 1)
	assert.Equal(f.t, "excluded and lastError",
		f.GetJSONPath("destination/mail", "{.status.excluded} {.status.lastError}"),
		"1 the server refused the recipient with 550")
	assert.Equal(f.t, "email count", len(f.smtpServer.Emails()), 1)
	assert.Contains(f.t, f.smtpServer.Emails(), "[ada@example.com]", "Subject: Thanks for tea", "<b>&lt;Ada&gt;</b>")
	assert.Equal(f.t, "people excluded from crm", f.RunSQL(
		"SELECT groupArray(person) FROM deliveries WHERE destination = 'crm' AND state = 'excluded'"), "['user:bo']")

	dead := decodeJSON[wire.Delivery](f.t, f.Footfall("deliveries", "list", "mail", "--state=dead", "-o", "json"))
	assert.Equal(f.t, "user id of the dead message", dead.UserID, "cy")
	f.SendBatch("server", formatIdentify("cy", `{"email":"cy@example.com"}`))
	f.WaitForSQL(`SELECT value FROM person_traits WHERE person = 'user:cy' AND trait = 'email'`, `"cy@example.com"`)
	assert.Equal(f.t, "retry", f.Footfall("deliveries", "retry", "mail", "--id", dead.ID), "messages retried: 1")
	assert.WaitUntilEqual(f.t, 2, func() int { return len(f.smtpServer.Emails()) })

	analyst := f.NewAPIClient("footfall-analyst")
	assert.Contains(f.t, analyst.MustCall(http.MethodGet, "/v1/destinations/crm/deliveries?cause=paid", ""),
		"outside the audience")
	status, _ := analyst.Call(http.MethodPost, "/v1/destinations/crm/drop?state=pending", "")
	assert.Equal(f.t, "status of an analyst's drop", status, http.StatusForbidden)
	f.assertFootfallFails(`did you mean "mail"?`, "deliveries", "list", "mial")
	f.assertFootfallFails("must be one of", "deliveries", "retry", "crm", "--state=delivered")
	f.assertFootfallFails("cause is empty", "deliveries", "drop", "crm", "--state=pending", "--cause=")
	f.assertFootfallFails("is not halted", "deliveries", "release", "crm")
}

// checkHaltAndRelease queues five times the default haltAbove, the hourly limit on queued messages, for the Kafka
// Destination. The Destination must halt without sending any message, and deliver them all after a release.
func (f destinationsFixture) checkHaltAndRelease() {
	const messageCount = 50000
	topic := f.Namespace + ".messages"
	f.CreateTopic(topic, 1)
	f.enqueueMessages("topic", "win-back", messageCount)
	f.waitForMessageCounts("topic", 0, messageCount, 0)
	assert.Contains(f.t, f.WaitForCondition("destination/topic", "Stalled", "True/Halted"),
		"50000 messages were queued within an hour, and haltAbove is 10000", "footfall deliveries release topic")
	f.enqueueMessages("topic", "accidental", 7)
	assert.Equal(f.t, "drop",
		f.Footfall("deliveries", "drop", "topic", "--state=pending", "--cause=accidental"), "messages dropped: 7")
	admin := f.NewAPIClient("footfall-admin")
	assert.Equal(f.t, "release",
		admin.MustCall(http.MethodPost, "/v1/destinations/topic/release", ""), `{"messages":50000}`)

	reader := kafkago.NewReader(kafkago.ReaderConfig{
		Brokers: []string{f.Env("FOOTFALL_KAFKA")}, Topic: topic,
		MinBytes: 256 << 10, MaxBytes: 8 << 20, MaxWait: time.Second,
	})
	defer func() { _ = reader.Close() }()
	seenIDs := map[string]bool{}
	for len(seenIDs) < messageCount {
		ctx, cancel := context.WithTimeout(f.t.Context(), assert.DefaultTimeout)
		record, err := reader.ReadMessage(ctx)
		cancel()
		if err != nil {
			f.t.Fatalf("reading the topic after %d messages: %v", len(seenIDs), err)
		}
		envelope := decodeJSON[wire.Envelope](f.t, string(record.Value))
		if envelope.Cause != "win-back" || envelope.Person != string(record.Key) {
			f.t.Fatalf("expected cause win-back and the person as the key, got key %q: %s", record.Key, record.Value)
		}
		seenIDs[envelope.ID] = true
	}
	f.waitForMessageCounts("topic", messageCount, 0, 0)
	f.WaitUntilReady("destination/topic")
}

// checkSuspension checks that the Destination "paused" sends nothing while it is suspended or waits for a missing
// segment, that a GitOps sync does not undo `footfall suspend`, and that the held messages are delivered afterwards. It
// also checks that ingest rejects a suspended source (a TrackingConfig), and that `footfall suspend` rejects
// unsupported kinds.
func (f destinationsFixture) checkSuspension() {
	receiver := stack.NewWebhookReceiver(f.t)
	controlReceiver := stack.NewWebhookReceiver(f.t)
	gitManifest := receiver.FormatDestinationManifest("paused", "suspend: false")
	f.Apply(gitManifest, controlReceiver.FormatDestinationManifest("control", ""))
	f.WaitUntilReady("destination/paused", "destination/control")

	// assertMessageIsHeld queues a message for "paused". Two messages to "control", one after the other, show that the
	// dispatch worker has polled the queue since then.
	assertMessageIsHeld := func(cause string) {
		f.t.Helper()
		// Status does not show when the worker has seen a change, so allow it time to.
		time.Sleep(time.Second)
		requestCount := len(receiver.Requests())
		f.enqueueMessages("paused", cause, 1)
		for i := range 2 {
			controlCount := len(controlReceiver.DistinctRequests())
			f.enqueueMessages("control", fmt.Sprint(cause, "-control-", i), 1)
			controlReceiver.WaitForMessages(controlCount + 1)
		}
		assert.Equal(f.t, "state of the message "+cause,
			f.RunSQL("SELECT state FROM deliveries WHERE destination = 'paused' AND cause = '"+cause+"'"), "pending")
		assert.Equal(f.t, "request count while paused", len(receiver.Requests()), requestCount)
	}
	assert.Equal(f.t, "suspend", f.Footfall("suspend", "destination/paused"), "destination/paused suspended")
	f.Apply(gitManifest)
	assert.NoError(f.t,
		f.TryApply(gitManifest, "--server-side", "--force-conflicts", "--field-manager=kustomize-controller"))
	assertMessageIsHeld("synced")
	f.Footfall("resume", "destination/paused")
	receiver.WaitForMessages(1)

	// Suspension works on an invalid spec, and despite another argument that does not exist.
	f.Patch("destination/paused", "audience: traits.")
	f.WaitForCondition("destination/paused", "Stalled", "True/InvalidSpec")
	f.assertFootfallFails("not found", "suspend", "rule/nothing", "destinations/paused")
	assertMessageIsHeld("invalid")
	f.Patch("destination/paused", "audience: segment('nobody')\nsuspend: true")
	f.assertFootfallFails("its spec says suspend: true", "resume", "destination/paused")
	f.Patch("destination/paused", "suspend: false")
	assert.Contains(f.t, f.WaitForCondition("destination/paused", "Ready", "False/MissingReference"),
		`no segment named "nobody"`)
	assertMessageIsHeld("waiting")
	f.Patch("destination/paused", "audience: null")
	receiver.WaitForMessages(3)

	f.Apply(formatSource("app", "writeKey: app"))
	f.Footfall("suspend", "source/app")
	stack.WaitUntilContains(f.t, "suspended", func() string {
		_, body := postToIngest(f.Project, "batch", `{"writeKey":"app","batch":[]}`)
		return body
	})
	f.assertFootfallFails("a TagTemplate cannot be suspended", "suspend", "tagtemplate/any")
	f.assertFootfallFails("not one of Footfall's kinds", "suspend", "pod/any")
}

// checkRebalanceAndKill queues messages while the Destination "late" still lacks its Secret. During their delivery it
// adds a dispatch Pod, and then kills both. Every message must arrive, signed.
func (f destinationsFixture) checkRebalanceAndKill() {
	const messageCount = 3000
	assert.Contains(f.t, f.WaitForCondition("destination/late", "Ready", "False/MissingSecret"),
		`no Secret named "late"`)
	f.enqueueMessages("late", "held", messageCount)
	f.late.SetHandler(func(http.ResponseWriter, stack.WebhookRequest) { time.Sleep(time.Second) })
	f.SetSecret("late", "secret="+signingSecret)
	countRequests := func() int { return len(f.late.Requests()) }
	stack.WaitUntilGreater(f.t, 0, countRequests)
	f.Patch("project/shop", "dispatch: {replicas: 2}")
	f.WaitForJSONPath("project/shop", "{.status.workers.dispatch}", "2/2")
	stack.WaitUntilGreater(f.t, countRequests()+150, countRequests)
	for _, pod := range f.ListPods("dispatch") {
		if pod.PID > 0 {
			assert.Equal(f.t, "error from killing "+pod.Name, syscall.Kill(pod.PID, syscall.SIGKILL), nil)
		}
	}
	assert.Less(f.t, "messages delivered before the kill", len(f.late.DistinctRequests()), messageCount)

	f.late.SetHandler(nil)
	for _, request := range f.late.WaitForMessages(messageCount) {
		if request.Header.Get("webhook-signature") == "" {
			f.t.Fatalf("message %s has no webhook-signature header", request.ID)
		}
	}
	f.WaitForSQL("SELECT countIf(state = 'delivered'), count() FROM deliveries WHERE destination = 'late'",
		fmt.Sprint(messageCount, "\t", messageCount))
	f.t.Logf("%d of %d messages were sent twice", countRequests()-messageCount, messageCount)
}

// checkSuspensionOfOtherKinds runs `footfall suspend` on a tag, a rule and the Project. It leaves the Project
// suspended.
func (f destinationsFixture) checkSuspensionOfOtherKinds() {
	f.Apply(formatTag("name", "trait: name"))
	f.WaitUntilReady("tag/name")
	f.Footfall("suspend", "tag/name", "rule/paid")
	assert.Contains(f.t, f.Footfall("build", "tag/name"), "suspended")
	assert.Equal(f.t, "spec.suspend and status.since of the suspended rule",
		f.GetJSONPath("rule/paid", "{.spec.suspend}{.status.since}"), "")
	f.Footfall("resume", "rule/paid")
	assert.Contains(f.t, f.GetJSONPath("rule/paid", "{.status.since}"), "Z")
	f.Footfall("suspend", "project/shop")
	f.WaitForJSONPath("project/shop", "{.status.workers.window}", "0/0")
}
