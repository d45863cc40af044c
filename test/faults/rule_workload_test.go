//go:build slow

package faults

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/cli"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/internal/validation"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

var (
	signingSecret = "whsec_" + base64.StdEncoding.EncodeToString([]byte("a secret of 32 bytes, for a test"))

	abandonedCartRule = stack.FormatManifest("CEPRule", "abandoned", `within: 2s
grace: 1s
steps: [{name: cart, event: Cart}, {name: order, event: Order, follows: NotFollowedBy}]
outputs: [{destination: crm}]`)
	returnVisitRule = stack.FormatManifest("CEPRule", "returned", `within: 1h
steps: [{name: cart, event: Cart}, {name: back, event: Back}]
cap: {times: 1, per: 1d}
outputs: [{destination: crm}]`)
)

// ruleWorkload sends events that match abandonedCartRule and returnVisitRule, while faults are injected. Each simulated
// shopper logs in, adds to a cart under their anonymous id, orders or abandons it, and later returns.
type ruleWorkload struct {
	*fixture
	receiver *stack.WebhookReceiver
	poster   *loadGenerator
	stopping atomic.Bool
	running  sync.WaitGroup
	// The sending goroutine writes sentMessages and expectedMatchCount, so they are read only after it has stopped.
	sentMessages       []string
	expectedMatchCount int
	// faultCount is the number of calls to injectNextFault.
	faultCount int
}

// startRuleWorkload applies the two rules, a TrackingConfig and a webhook Destination. It then sends one shopper's
// events every 200 ms in the background, until assertMatchesDelivered is called.
func (f *fixture) startRuleWorkload() *ruleWorkload {
	w := &ruleWorkload{
		fixture:  f,
		receiver: stack.NewWebhookReceiver(f.t),
		poster:   &loadGenerator{url: f.WorkerURL("ingest") + "/v1/batch"},
	}
	f.SetSecret("crm", "secret="+signingSecret)
	f.Apply(abandonedCartRule, returnVisitRule,
		stack.FormatManifest("TrackingConfig", "app", "writeKey: app"),
		stack.FormatManifest("Destination", "crm",
			"haltAbove: 1000000\nwebhook: {url: "+w.receiver.URL+", signingSecretRef: {name: crm, key: secret}}"))
	f.WaitUntilReady("source/app", "destination/crm", "rule/abandoned", "rule/returned")
	w.running.Go(func() {
		for shopper := 0; f.t.Context().Err() == nil && !w.stopping.Load(); shopper++ {
			w.sendShopperEvents(shopper)
			time.Sleep(200 * time.Millisecond)
		}
	})
	return w
}

// sendShopperEvents sends the login, the order if shopper is even, and the cart. It also sends the return of an earlier
// shopper. It adds the matches that these events must cause to expectedMatchCount.
func (w *ruleWorkload) sendShopperEvents(shopper int) {
	const returnAfterShoppers = 10
	now := time.Now()
	// Each message of a call has its own offset from now, which also makes its id unique.
	formatMessage := func(offset time.Duration, fieldsFormat string, person int) string {
		return fmt.Sprintf(`{"messageId":"%d-%d","timestamp":%q,%s}`,
			shopper, offset, now.Add(offset).Format(time.RFC3339Nano), fmt.Sprintf(fieldsFormat, person))
	}
	// The order is sent before the cart, with a later timestamp, so that no delay in sending can make the rule fire.
	firstBatch := []string{formatMessage(0, `"type":"identify","userId":"u%[1]d","anonymousId":"a%[1]d"`, shopper)}
	if shopper%2 == 0 {
		firstBatch = append(firstBatch,
			formatMessage(time.Second, `"type":"track","event":"Order","userId":"u%d"`, shopper))
	} else {
		w.expectedMatchCount++
	}
	w.sendMessages(firstBatch...)
	w.sendMessages(formatMessage(time.Nanosecond, `"type":"track","event":"Cart","anonymousId":"a%d"`, shopper))
	if shopper >= returnAfterShoppers {
		returning := shopper - returnAfterShoppers
		w.sendMessages(formatMessage(2*time.Nanosecond, `"type":"track","event":"Back","userId":"u%d"`, returning))
		w.expectedMatchCount++
	}
}

// sendMessages appends messages to sentMessages, and posts them as one batch until ingest accepts it.
func (w *ruleWorkload) sendMessages(messages ...string) {
	w.sentMessages = append(w.sentMessages, messages...)
	w.poster.postUntilAccepted(w.t.Context(), []byte(`{"writeKey":"app","batch":[`+strings.Join(messages, ",")+"]}"))
}

// injectNextFault injects the next of a cycle of faults into the rules and dispatch workers. It does not wait for them
// to recover.
func (w *ruleWorkload) injectNextFault() {
	w.faultCount++
	switch w.faultCount % 7 {
	case 1, 5:
		w.sendSignal(syscall.SIGKILL, w.waitForRunningPod("rules"))
	case 2:
		w.Patch("project/shop", "rules: {replicas: 2}\ndispatch: {replicas: 2}")
	case 3:
		// The Pod stays frozen until the broker has removed it from its consumer group.
		frozen := w.waitForRunningPod("rules")
		w.sendSignal(syscall.SIGSTOP, frozen)
		resumeTimer := time.AfterFunc(kafka.SessionTimeout+3*time.Second, func() {
			_ = syscall.Kill(frozen.PID, syscall.SIGCONT)
		})
		w.t.Cleanup(func() { resumeTimer.Reset(0) })
	case 4:
		w.sendSignal(syscall.SIGKILL, w.waitForRunningPod("dispatch"))
	case 6:
		w.Patch("project/shop", "rules: {replicas: 1}\ndispatch: {replicas: 1}")
	}
}

// assertMatchesDelivered stops the workload. It checks that the receiver got a signed message for each match that the
// rules have offline, and no other message.
func (w *ruleWorkload) assertMatchesDelivered() {
	w.stopping.Store(true)
	w.running.Wait()
	expectedIDs := w.computeOfflineMatchIDs()
	assert.Greater(w.t, "offline matches", len(expectedIDs), 0)
	assert.Equal(w.t, "offline matches", len(expectedIDs), w.expectedMatchCount)
	// The column complete is the rules worker's watermark: it has processed every event accepted before that time. Once
	// that is past the last deadline and its grace, no further match can appear.
	w.WaitForSQL(`
		SELECT min(complete) > (SELECT max(timestamp) + 3 FROM events WHERE source = 'app')
		FROM rule_checkpoints FINAL WHERE reader = 'rules'`, "1")
	assert.Equal(w.t, "recorded matches, and those that did not fire",
		w.RunSQL("SELECT uniqExact(id), countIf(outcome != 'fired') FROM firings"), fmt.Sprint(len(expectedIDs), "\t0"))

	var actualIDs []string
	for _, request := range w.receiver.WaitForMessages(len(expectedIDs)) {
		actualIDs = append(actualIDs, request.ID)
	}
	slices.Sort(actualIDs)
	assert.DeepEqual(w.t, "message ids", actualIDs, expectedIDs)
	verifier, err := standardwebhooks.NewWebhook(signingSecret)
	assert.NoError(w.t, err)
	requests := w.receiver.Requests()
	for _, request := range requests {
		assert.NoError(w.t, verifier.VerifyIgnoringTimestamp(request.Body, request.Header))
	}
	w.t.Logf("%d matches reached the receiver, in %d requests", len(actualIDs), len(requests))
}

// computeOfflineMatchIDs returns the sorted ids of the matches that `footfall rule test` would find in sentMessages.
func (w *ruleWorkload) computeOfflineMatchIDs() (ids []string) {
	ruleConfig, err := validation.ReadConfig(w.t.Context(), "-",
		strings.NewReader(abandonedCartRule+"---\n"+returnVisitRule))
	assert.NoError(w.t, err)
	source, err := tracking.Compile("app", v1alpha1.TrackingConfigSpec{})
	assert.NoError(w.t, err)
	file, err := tabular.Open(w.WriteTempFile("sent.jsonl", strings.Join(w.sentMessages, "\n")), "")
	assert.NoError(w.t, err)
	defer func() { assert.NoError(w.t, file.Close()) }()

	collectIDs := func(matches []cep.Match) {
		for _, match := range matches {
			ids = append(ids, hex.EncodeToString(match.ID[:]))
		}
	}
	for _, entry := range ruleConfig.Rules {
		rule, err := cep.Compile(entry, nil, time.UTC)
		assert.NoError(w.t, err)
		runner := cep.BatchRunner{Rule: rule, End: cep.EndOfTime, OnMatches: collectIDs}
		lines, err := file.NewLineReader(nil)
		assert.NoError(w.t, err)
		assert.NoError(w.t, cli.ReplayEventFile(lines, source, runner.Add))
		runner.Flush()
	}
	slices.Sort(ids)
	return ids
}
