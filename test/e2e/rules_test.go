//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

const (
	// abandonedCartSpec matches an absence: a cart with no order of its product within an hour.
	abandonedCartSpec = `steps:
- {name: cart, event: Product Added}
- name: order
  follows: NotFollowedBy
  event: Order Completed
  where: "properties.products.exists(p, p.sku == cart.properties.sku)"
within: 1h
grace: 6s
payload: {sku: cart.properties.sku}
outputs: [{event: Cart Abandoned}]`
	abandonedCartGrace = 6 * time.Second

	viewsThenLikeSpec = `steps:
- {name: view, event: Viewed, repeat: {min: 2}}
- {name: like, event: Liked, follows: Next}
within: 1m`
	thanksSpec = `steps: [{name: paid, event: Paid}]
within: 1h
cap: {times: 1, per: 1d}
audience: "!(tag('spend') > 100)"
payload: {spend: "tag('spend')"}`
)

// rulesFixture is a Project with CEPRules.
type rulesFixture struct{ fixture }

// runSubtest runs check with a fixture whose failures go to a subtest called name.
func (f rulesFixture) runSubtest(name string, check func(rulesFixture)) {
	f.t.Run(name, func(t *testing.T) { check(rulesFixture{fixture: newFixture(t, f.Project)}) })
}

// backdateRules sets status.since of each rule to two days ago, because a rule ignores events from before that time.
func (f rulesFixture) backdateRules(names ...string) {
	since := time.Now().Add(-48 * time.Hour).UTC()
	patch := fmt.Sprintf(`{"status":{"since":%q}}`, since.Format("2006-01-02T15:04:05.000000Z"))
	for _, name := range names {
		f.WaitUntilReady("rule/" + name)
		f.Kubectl("patch", "rule/"+name, "--subresource=status", "--type=merge", "-p", patch)
		// A change of status alone triggers no reconcile.
		f.Annotate("rule/"+name, "backdated", "true")
		stack.WaitUntilContains(f.t, since.Format("2006-01-02T15:04:05"), func() string {
			return f.GetJSONPath("configmap/footfall-ceprule-"+name, "{.data}")
		})
	}
}

// waitForFirings selects the SQL columns from the rule's firings (its recorded matches), and waits until the sorted
// rows equal expected.
func (f rulesFixture) waitForFirings(ruleName, columns, expected string) {
	f.t.Helper()
	f.WaitForSQL(fmt.Sprintf("SELECT %s FROM firings WHERE cause = 'ceprule/%s' ORDER BY ALL", columns, ruleName),
		expected)
}

// formatCart returns a Product Added event that is backdated so that the one-hour deadline of abandonedCartSpec is
// expiresIn from now. expiresIn may be negative. idFields is the JSON members that hold the user or anonymous id.
func formatCart(idFields, sku string, expiresIn time.Duration) string {
	return formatTimedTrack(idFields, "Product Added", sku, time.Now().Add(expiresIn-time.Hour), `"sku":"`+sku+`"`)
}

// formatOrder returns an Order Completed event that happened age ago.
func formatOrder(userID, sku string, age time.Duration) string {
	return formatTimedTrack(formatUserID(userID), "Order Completed", "order-"+sku, time.Now().Add(-age),
		`"products":[{"sku":"`+sku+`"}]`)
}

// assertAbandoned waits until the rule reports the cart lastSKU as abandoned. By then it has decided every earlier
// cart. assertAbandoned then compares the sorted, space-separated SKUs of all abandoned carts with expected.
func (f rulesFixture) assertAbandoned(lastSKU, expected string) {
	f.t.Helper()
	const abandonedSKUs = `SELECT JSONExtractString(properties, 'sku') AS sku
		FROM events WHERE event = 'Cart Abandoned'`
	f.WaitForSQL("SELECT countIf(sku = '"+lastSKU+"') > 0 FROM ("+abandonedSKUs+")", "1")
	actual := strings.ReplaceAll(f.RunSQL(abandonedSKUs+" ORDER BY sku"), "\n", " ")
	assert.Equal(f.t, "abandoned SKUs", actual, expected)
}

// TestRules_Absences tests a rule that matches when an event does not occur before a deadline. The rule's grace is how
// long it waits after the deadline for late events.
func TestRules_Absences(t *testing.T) {
	t.Parallel()
	f := rulesFixture{fixture: newFixture(t, sandbox.CreateProject(t))}
	addTrustedSource(f.Project)
	f.Apply(formatRule("abandoned", abandonedCartSpec), formatRule("twice",
		"steps: [{name: lost, event: Cart Abandoned, repeat: {min: 2}}]\nwithin: 1d\npayload: {carts: count(lost)}"))
	f.backdateRules("abandoned", "twice")
	f.runSubtest("idle topic, login and grace", rulesFixture.checkAbsenceGrace)
	f.runSubtest("late carts and chained rules", rulesFixture.checkLateCarts)
	f.runSubtest("worker outages", rulesFixture.checkAbsencesDuringOutages)
	f.runSubtest("backtest", rulesFixture.checkBacktest)
}

// checkAbsenceGrace sends three carts. One is ordered under a user id that is linked only after the deadline. The order
// of another arrives late, but within the grace. The third is abandoned, and fires although the topic is then idle.
func (f rulesFixture) checkAbsenceGrace() {
	const visitor = `"anonymousId":"x"`
	f.SendBatch("web",
		formatCart(visitor, "login", time.Second),
		formatCart(formatUserID("late"), "late", time.Second),
		formatCart(formatUserID("quiet"), "quiet", 1100*time.Millisecond))
	deadline := time.Now().Add(time.Second)
	f.SendBatch("server", formatOrder("u", "login", time.Minute))
	time.Sleep(time.Until(deadline))
	f.SendBatch("web", formatMessage("identify", visitor+`,"userId":"u"`), formatOrder("late", "late", 10*time.Second))
	f.assertAbandoned("quiet", "quiet")
	minDelayMs := decodeJSON[int64](f.t, f.RunSQL("SELECT min(dateDiff('millisecond', at, recorded_at)) FROM firings"))
	assert.AtLeast(f.t, "milliseconds from the deadline to the firing", minDelayMs, abandonedCartGrace.Milliseconds())
}

// checkLateCarts checks that carts that arrive a day late are matched against stored events, and that the output of one
// rule is the input of another.
func (f rulesFixture) checkLateCarts() {
	f.SendBatch("server", formatOrder("offline", "bought", 24*time.Hour))
	f.WaitForSQL("SELECT count() FROM events WHERE user_id = 'offline'", "1")
	f.SendBatch("web",
		formatCart(formatUserID("offline"), "bought", -23*time.Hour-10*time.Minute),
		formatCart(formatUserID("quiet"), "old", -20*time.Hour))
	f.assertAbandoned("old", "old quiet")
	f.waitForFirings("twice", "person, payload", "user:quiet\t"+`{"carts":2}`)
}

// checkAbsencesDuringOutages stops the window worker, which stores events, and then the rules worker. Each outage lasts
// from before an order until after its cart's deadline and grace. The ordered cart must not fire the rule.
func (f rulesFixture) checkAbsencesDuringOutages() {
	const expiresIn = 3 * time.Second
	for _, c := range []struct {
		role     string
		replicas int
		expected string
	}{
		{role: "window", replicas: 1, expected: "left-window old quiet"},
		{role: "rules", replicas: 2, expected: "left-rules left-window old quiet"},
	} {
		orderedSKU := c.role
		abandonedSKU := "left-" + c.role
		f.SendBatch("web",
			formatCart(formatUserID(orderedSKU), orderedSKU, expiresIn),
			formatCart(formatUserID(abandonedSKU), abandonedSKU, expiresIn))
		deadline := time.Now().Add(expiresIn)
		f.WaitForSQL("SELECT count() FROM events WHERE user_id = '"+orderedSKU+"'", "1")
		f.Kubectl("scale", "deployment/footfall-"+c.role, "--replicas=0")
		f.SendBatch("web", formatOrder(orderedSKU, orderedSKU, 50*time.Minute))
		time.Sleep(time.Until(deadline.Add(abandonedCartGrace + time.Second)))
		scaleWorker(f.Project, c.role, c.replicas)
		f.assertAbandoned(abandonedSKU, c.expected)
	}
	f.WaitForJSONPath("rule/abandoned", "{.status.matches} {.status.fired}", "4 4")
}

// checkBacktest runs the applied rule, and a draft with a cap and an audience, over the events that the earlier
// subtests stored. A rule's audience is the condition that a person must satisfy for a match to fire.
func (f rulesFixture) checkBacktest() {
	analyst := f.NewAPIClient("footfall-analyst")
	body := analyst.MustCall(http.MethodPost, "/v1/backtests", `{"name":"abandoned","limit":1}`)
	result := decodeJSON[wire.BacktestResult](f.t, body)
	assert.Equal(f.t, "fired", result.Fired, 4)
	assert.Equal(f.t, "people", result.People, 3)
	assert.Equal(f.t, "length of top", len(result.Top), 1)
	assert.Equal(f.t, "top person", result.Top[0].Person, "user:quiet")

	draft := formatRule("draft", abandonedCartSpec+`
cap: {times: 1, per: 2d}
audience: "!did('Product Added', properties.sku == 'left-rules')"`)
	assert.Contains(f.t, f.Footfall("rule", "backtest", "--last", "3d", "-f", f.WriteTempFile("rule.yaml", draft)),
		"Matches               4", "Outside the audience  1", "Capped                1", "Fired                 2")
}

// TestRules_Sequences tests rules that match consecutive steps. It also checks that rules that feed each other's input
// in a cycle are stalled, and that the rules worker exists only while there are rules.
func TestRules_Sequences(t *testing.T) {
	t.Parallel()
	f := rulesFixture{fixture: newFixture(t, sandbox.CreateProject(t))}
	assertNotContains(t, f.GetJSONPath("project/shop", "{.status.workers}"), "rules")
	f.SendBatch("web", formatTrack("early", "Paid", `{"total":1}`), formatTrack("rich", "Paid", `{"total":900}`))
	f.Apply(
		formatRule("thanks", thanksSpec),
		formatRule("pairs", viewsThenLikeSpec),
		formatRule("flood", "steps: [{name: a, event: Tapped}, {name: b, event: Never}]\nwithin: 1h"),
		formatRule("ping", "steps: [{name: a, event: Ping}]\nwithin: 1h\noutputs: [{event: Pong}]"),
		formatRule("pong", "steps: [{name: a, event: Pong}]\nwithin: 1h\noutputs: [{event: Ping}]"))
	assert.Contains(t, f.WaitForCondition("rule/ping", "Stalled", "True/Cycle"), "ping feeds pong, which feeds ping")
	f.WaitForCondition("rule/pong", "Stalled", "True/Cycle")
	assert.Contains(t, f.WaitForCondition("rule/thanks", "Ready", "False/MissingReference"),
		`there is no tag named "spend"`)
	f.Apply(formatTag("spend", spendSpec))
	f.Kubectl("delete", "rule/ping")
	f.WaitUntilReady("rule/thanks", "rule/flood", "rule/pong")
	f.backdateRules("pairs")

	f.runSubtest("audience, cap and edits", rulesFixture.checkCapAcrossEdits)
	f.runSubtest("out-of-order upload", rulesFixture.checkOutOfOrderUpload)
	f.runSubtest("merge and split", rulesFixture.checkMergeAndSplit)
	f.runSubtest("one sender floods", rulesFixture.checkPartialMatchLimit)
	f.runSubtest("suspension", rulesFixture.checkRuleSuspension)

	// A Project with no rules has no rules worker.
	f.Kubectl("delete", "rules", "--all")
	f.WaitForJSONPath("deployments", `{.items[?(@.metadata.name=="footfall-rules")].metadata.name}`, "")
}

// checkCapAcrossEdits checks that neither an import nor an event older than the rule fires it, and that a cap (the
// limit on firings for one person) and a partial match survive a login, an edit and a rebalance.
func (f rulesFixture) checkCapAcrossEdits() {
	imported := "user,time\nimported," + time.Now().UTC().Format(time.RFC3339Nano)
	f.Footfall(buildImportArgs(f.WriteTempFile("paid.csv", imported))...)
	f.SendBatch("web",
		formatTimedTrack(formatUserID("old"), "Paid", "old", time.Now().Add(-time.Hour), ""),
		formatTrack("rich", "Paid", "{}"),
		formatTrack("early", "Paid", "{}"),
		formatTimedTrack(`"anonymousId":"x"`, "Paid", "x", time.Now(), ""))
	const firstFirings = "anonymous:x\tfired\t{\"spend\":null}\n" +
		"user:early\tfired\t{\"spend\":1}\n" +
		"user:rich\texcluded\t{\"spend\":900}"
	f.waitForFirings("thanks", "person, outcome, payload", firstFirings)

	waiting := formatUserID("waiting")
	viewedAt := time.Now().Add(-30 * time.Second)
	f.SendBatch("web",
		formatTimedTrack(waiting, "Viewed", "w1", viewedAt, ""),
		formatTimedTrack(waiting, "Viewed", "w2", viewedAt, ""))
	f.Patch("rule/thanks", "within: 2h")
	f.Patch("rule/pairs", "payload: {views: count(view)}")
	f.WaitUntilReady("rule/thanks", "rule/pairs")
	scaleWorker(f.Project, "rules", 2)
	f.SendBatch("web",
		formatTimedTrack(`"anonymousId":"x","userId":"u"`, "Paid", "u", time.Now(), ""),
		formatTimedTrack(waiting, "Liked", "w3", time.Now(), ""))
	f.waitForFirings("thanks", "person, outcome, payload", firstFirings+"\nuser:u\tcapped\t{\"spend\":null}")
	f.waitForFirings("pairs", "person, payload", "user:waiting\t"+`{"views":2}`)
}

// checkOutOfOrderUpload sends twelve events in one batch, shuffled and spanning a login. The worker must find the same
// matches as `footfall rule test`.
func (f rulesFixture) checkOutOfOrderUpload() {
	start := time.Now().Add(-30 * time.Second)
	events := strings.Fields("Viewed Viewed Liked Viewed Viewed Other Viewed Liked Viewed Viewed Liked Liked")
	var messages []string
	for _, i := range []int{7, 2, 9, 0, 4, 11, 5, 1, 10, 8, 3, 6} {
		idFields := `"anonymousId":"phone"`
		if i >= 6 {
			idFields += `,"userId":"owner"`
		}
		timestamp := start.Add(time.Duration(i) * time.Second)
		messages = append(messages, formatTimedTrack(idFields, events[i], fmt.Sprint("p", i), timestamp, ""))
	}
	f.SendBatch("web", messages...)
	offlineMatches := f.Footfall("rule", "test", "-o", "json",
		"-f", f.WriteTempFile("pairs.yaml", formatRule("pairs", viewsThenLikeSpec)),
		f.WriteTempFile("upload.jsonl", strings.Join(messages, "\n")))
	assert.Equal(f.t, "offline matches", offlineMatches, `{"steps":{"like":["p2"],"view":["p0","p1"]}}
{"steps":{"like":["p7"],"view":["p3","p4","p6"]}}
{"steps":{"like":["p10"],"view":["p8","p9"]}}`)
	f.WaitForSQL(`SELECT concat('{"steps":', JSONExtractRaw(detail, 'steps'), '}') FROM firings
		WHERE person = 'user:owner' ORDER BY at`, offlineMatches)
}

// checkMergeAndSplit checks that a login merges two people's buffered events, and that a split separates them again.
func (f rulesFixture) checkMergeAndSplit() {
	const (
		tablet     = `"anonymousId":"tablet"`
		user       = `"userId":"first"`
		matchesSQL = `SELECT JSONExtractRaw(detail, 'steps') FROM firings
			WHERE person IN ('user:first', 'anonymous:tablet') ORDER BY at`
		mergedMatch = `{"like":["t3"],"view":["t1","t2"]}`
	)
	start := time.Now().Add(-30 * time.Second)
	f.SendBatch("web",
		formatTimedTrack(tablet, "Viewed", "t1", start, ""),
		formatTimedTrack(user, "Viewed", "t2", start, ""),
		formatTimedTrack(user, "Liked", "t3", start, ""))
	f.WaitForSQL("SELECT count() FROM events WHERE message_id LIKE 't_'", "3")
	f.SendBatch("web",
		formatTimedTrack(tablet, "Viewed", "t4", start.Add(time.Second), ""),
		formatTimedTrack(tablet+","+user, "Viewed", "t5", start.Add(time.Second), ""))
	f.WaitForSQL(matchesSQL, mergedMatch)

	admin := f.NewAPIClient("footfall-admin")
	admin.MustCall(http.MethodPost, "/v1/splits", `{"ids":["user:first","anonymous:tablet"]}`)
	f.SendBatch("web",
		formatTimedTrack(user, "Viewed", "t6", time.Now(), ""), formatTimedTrack(user, "Liked", "t7", time.Now(), ""))
	f.WaitForSQL(matchesSQL, mergedMatch+"\n"+`{"like":["t7"],"view":["t5","t6"]}`)
}

// checkPartialMatchLimit has one person send 100,000 events that each start a match. Another person's match must fire
// in the meantime, and all but the newest 10,000 partial matches are dropped.
func (f rulesFixture) checkPartialMatchLimit() {
	for i := range 10 {
		f.SendBatch("web", slices.Repeat([]string{formatTrack("flooder", "Tapped", "{}")}, 10_000)...)
		if i == 4 {
			f.SendBatch("web", formatTrack("other", "Tapped", "{}"), formatTrack("other", "Never", "{}"))
			f.waitForFirings("flood", "person", "user:other")
		}
	}
	f.WaitForJSONPath("rule/flood", "{.status.cut}", "90000")
}

// checkRuleSuspension checks that an event from while a rule was suspended does not fire it after it resumes.
func (f rulesFixture) checkRuleSuspension() {
	f.Patch("rule/pong", "suspend: true")
	f.WaitForCondition("rule/pong", "Suspended", "True/Suspended")
	f.SendBatch("web", formatTrack("during", "Pong", "{}"))
	f.Patch("rule/pong", "suspend: false")
	f.WaitUntilReady("rule/pong")
	f.SendBatch("web", formatTrack("after", "Pong", "{}"))
	f.WaitForSQL("SELECT user_id, source FROM person_events WHERE event = 'Ping'", "after\tceprule/pong")
}
