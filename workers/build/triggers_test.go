//go:build slow

package build

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/test/assert"
)

func TestTriggers_SendEachChangeOnceAcrossFailuresAndRestarts(t *testing.T) {
	f := newLiveFixture(t)
	f.defineTriggeredSegments("did('Order', '1h')")
	f.publishConfig()
	f.storeOrder("user:old", 1)
	f.buildAll()
	f.storeOrder("anonymous:x", 1)
	f.buildAll()
	f.expectMessages("two builds before the first step", "entered daily anonymous:x", "entered live anonymous:x")

	// The step fails after it has stored the change, and before it has queued the message.
	f.advanceClock(time.Second)
	f.storeLinks(f.newLogin("user:x", "anonymous:x"))
	f.storeOrder("user:a", 1)
	f.execSQL("RENAME TABLE delivery_queue TO unavailable")
	assert.Contains(t, f.tryAdvanceMaintainer(), "delivery_queue")
	f.execSQL("RENAME TABLE unavailable TO delivery_queue")
	f.advanceClock(time.Second)
	f.storeLinks(f.newLogin("anonymous:a", "user:a"))
	f.restartMaintainer()
	f.expectMessages("a failed step", "entered live user:a")
	f.assertEqual("members", f.exportMembers("live"), []string{"user:a", "user:old", "user:x"})

	f.buildAll()
	f.execSQL("CREATE TABLE saved_checkpoints ENGINE = Memory AS SELECT * FROM live_checkpoints")
	f.expectMessages("the next build", "entered daily user:a")
	f.execSQL("TRUNCATE TABLE live_checkpoints")
	f.execSQL("INSERT INTO live_checkpoints SELECT * FROM saved_checkpoints")
	f.restartMaintainer()
	f.expectMessages("a crash before the checkpoint was saved")

	// The maintainer is down for longer than builds are kept.
	for range 3 {
		f.advanceDays(1)
		f.storeOrder("user:x", 1)
		f.buildAll()
	}
	f.restartMaintainer()
	f.expectMessages("days of downtime",
		"exited daily user:a", "exited daily user:old", "exited live user:a", "exited live user:old")
}

func TestTriggers_SendNothingForFirstBuildsImportsEditsAndSuspensions(t *testing.T) {
	f := newLiveFixture(t)
	f.defineSumTag("spend", "properties.n")
	spendSpec := &f.config.Tags[0].Spec
	f.defineTriggeredSegments("tag('spend') >= 10")
	f.publishConfig()
	f.storeOrder("user:a", 10)
	f.storeOrder("user:b", 5)
	f.buildAll()
	f.expectMessages("a first build")

	f.importOrder("user:imported", 10, "file")
	f.importOrder("user:both", 1, "file")
	f.storeOrder("user:both", 10)
	f.expectMessages("an import", "entered live user:both")
	f.assertEqual("members", f.exportMembers("live", "spend"), []string{"user:a 10", "user:both ", "user:imported "})
	f.buildAll()
	f.expectMessages("the build after an import", "entered daily user:both")

	spendSpec.Aggregate = &v1alpha1.Aggregate{Function: v1alpha1.Sum, Of: "properties.n * 2"}
	f.publishConfig()
	f.storeOrder("user:b", 0)
	f.expectMessages("an upstream edit")
	f.buildAll()
	f.expectMessages("the build after an edit")
	f.storeOrder("user:c", 5)
	f.expectMessages("a change caused by an event after an edit", "entered live user:c")

	spendSpec.Suspend = true
	f.publishConfig()
	f.storeOrder("user:c", 0)
	f.expectMessages("an upstream suspension")
	f.buildAll()
	f.expectMessages("the build after a suspension")
	f.assertEqual("members", f.exportMembers("live"), []string{"user:a", "user:b", "user:both", "user:imported"})
}

func TestTriggers_SendNothingWhenAnImportShiftsQuantiles(t *testing.T) {
	f := newLiveFixture(t)
	f.defineSumTag("spend", "properties.n")
	f.defineQuantilesTag("score", "tag('spend')", 2)
	f.defineTriggeredSegments("tag('score') == 2")
	f.publishConfig()
	for sender, amount := range map[string]int{"user:a": 10, "user:b": 5, "user:c": 5, "user:d": 10, "user:e": 11} {
		f.storeOrder(sender, amount)
	}
	f.buildAll()
	f.advanceMaintainer()

	f.importOrder("user:rich", 100, "file")
	f.importOrder("user:richer", 200, "file")
	f.importOrder("user:richest", 300, "file")
	f.importOrder("user:very-rich", 400, "file")
	f.buildAll()
	f.expectMessages("an import of other people that moves user:e out")
	f.assertEqual("members", f.exportMembers("live"),
		[]string{"user:rich", "user:richer", "user:richest", "user:very-rich"})

	f.storeOrder("user:a", 1000)
	f.expectMessages("an order between builds, which changes no score")
	f.buildAll()
	f.expectMessages("new scores",
		"entered daily user:a", "entered live user:a", "exited daily user:rich", "exited live user:rich")
}

// A membership change that an uploaded list causes sends no message. A later change that an event causes does.
func TestTriggers_SendNothingForUploads(t *testing.T) {
	f := newLiveFixture(t)
	f.defineTag("listed", v1alpha1.TagDefinitionSpec{Upload: &v1alpha1.Upload{}})
	f.defineTriggeredSegments("has(tag('listed')) && count('Order') >= 2")
	f.publishConfig()
	for _, sender := range []string{"user:a", "user:a", "user:b"} {
		f.storeOrder(sender, 1)
	}
	f.buildAll()
	f.advanceMaintainer()

	assert.NoError(t, f.writeList("true", "user:a", "user:b").RecordUpload(t.Context(), f.db, "listed"))
	f.advanceClock(time.Second)
	f.buildAll()
	f.expectMessages("an upload")
	f.storeOrder("user:b", 1)
	f.expectMessages("a change caused by an event after an upload", "entered live user:b")
	f.assertEqual("members", f.exportMembers("live"), []string{"user:a", "user:b"})
}

func TestTriggers_ApplyPayloadCapAndHoldout(t *testing.T) {
	const peopleCount = 400
	f := newLiveFixture(t)
	f.defineSumTag("spend", "properties.n")
	f.defineSegment("buying", "did('Order', '1h')")
	f.config.Tags[0].Spec.Refresh = v1alpha1.Live
	f.config.Segments[0].Spec.Refresh = v1alpha1.Live
	f.config.Segments[0].Spec.OnEnter = []v1alpha1.Trigger{{
		Destination:    "crm",
		Payload:        v1alpha1.Payload{"spend": "tag('spend')", "plan": "traits.plan"},
		Cap:            &v1alpha1.Cap{Times: 1, Per: "1d"},
		HoldoutPercent: 25,
	}}
	f.publishConfig()
	f.buildAll()

	type outcomeCounts struct{ fired, heldOut, capped int }
	countFirings := func(outcome string) int {
		return f.queryCount(
			"SELECT count() FROM firings FINAL WHERE cause = 'segment/buying/entered/crm' AND outcome = '" + outcome + "'")
	}
	// enterAllAfter advances the clock by delay, so that any members exit, and stores an order for everyone, so that
	// they enter. It returns the total number of firings (trigger activations) with each outcome so far.
	enterAllAfter := func(delay time.Duration) outcomeCounts {
		f.advanceClock(delay)
		f.advanceMaintainer()
		f.advanceClock(time.Second)
		var orders []testEvent
		for i := range peopleCount {
			orders = append(orders, newEvent(fmt.Sprint("user:", i), "Order", `{"n":2}`, f.now))
		}
		f.storeEvents(orders...)
		f.advanceMaintainer()
		return outcomeCounts{fired: countFirings("fired"), heldOut: countFirings("held_out"), capped: countFirings("capped")}
	}

	first := enterAllAfter(0)
	assert.Equal(t, "people fired for or held out", first.fired+first.heldOut, peopleCount)
	assert.Greater(t, "people held out", first.heldOut, 70)
	assert.Less(t, "people held out", first.heldOut, 130)
	assert.Equal(t, "totals within the cap's period", enterAllAfter(2*time.Hour),
		outcomeCounts{fired: first.fired, heldOut: first.heldOut, capped: peopleCount})
	assert.Equal(t, "totals after the cap's period", enterAllAfter(22*time.Hour),
		outcomeCounts{fired: 2 * first.fired, heldOut: 2 * first.heldOut, capped: peopleCount})
	assert.Equal(t, "distinct recipients", f.queryCount("SELECT uniqExact(person) FROM deliveries"), first.fired)
	assert.Equal(t, "messages with the expected payload",
		f.queryCount(`SELECT count() FROM deliveries
			WHERE payload IN ('{"plan":null,"spend":2}', '{"plan":null,"spend":6}')`),
		2*first.fired)

	f.buildAll()
	f.storeOrder("user:0", 1)
	f.advanceMaintainer()
	f.assertEqual("a live tag in an export", f.exportMembers("buying", "spend")[:2], []string{"user:0 7", "user:1 6"})
}

// A person stays on their side of the holdout after a login gives them another canonical id.
func TestTriggers_HoldoutHoldsAcrossLogins(t *testing.T) {
	const peopleCount = 200
	f := newLiveFixture(t)
	f.defineSegment("buying", "did('Order', '1h')")
	spec := &f.config.Segments[0].Spec
	spec.Refresh = v1alpha1.Live
	spec.OnEnter = crmTriggers
	// enterAll makes any members exit, and then everyone enter under an id of idType. It returns the sorted indexes of
	// the people who got a message.
	enterAll := func(idType string, holdoutPercent int32) []string {
		spec.OnEnter = []v1alpha1.Trigger{{Destination: "crm", HoldoutPercent: holdoutPercent}}
		f.publishConfig()
		f.advanceClock(2 * time.Hour)
		f.advanceMaintainer()
		f.advanceClock(time.Second)
		var orders []testEvent
		for i := range peopleCount {
			orders = append(orders, newEvent(fmt.Sprint(idType, ":", i), "Order", "{}", f.now))
		}
		f.storeEvents(orders...)
		f.advanceMaintainer()
		recipients := f.readNewMessages()
		for i, summary := range recipients {
			_, recipients[i], _ = strings.Cut(summary, ":")
		}
		return recipients
	}
	f.publishConfig()
	f.buildAll()

	visitors := enterAll("anonymous", 50)
	assert.Greater(t, "visitors who got a message", len(visitors), 80)
	assert.Less(t, "visitors who got a message", len(visitors), 120)
	var logins []identity.Link
	for i := range peopleCount {
		logins = append(logins, f.newLogin(fmt.Sprint("user:", i), fmt.Sprint("anonymous:", i)))
	}
	f.storeLinks(logins...)
	f.assertEqual("recipients after the logins", enterAll("user", 50), visitors)
	f.assertEqual("recipients of a third entry", enterAll("user", 50), visitors)
	assert.Equal(t, "recipients once the holdout is removed", len(enterAll("user", 0)), peopleCount)
}

// The stored value of one person exceeds the limit on a result, which must not stop anyone else's updates.
func TestTriggers_SetAsidePersonWhoExceedsLimit(t *testing.T) {
	f := newLiveFixture(t)
	f.defineSegment("live", "did('Order', '1h')")
	f.config.Segments[0].Spec.Refresh = v1alpha1.Live
	f.config.Segments[0].Spec.OnEnter = crmTriggers
	f.publishConfig()
	f.buildAll()
	f.advanceMaintainer()
	f.execSQL(`INSERT INTO live_values (kind, name, id, at, firing)
		SELECT 'segment', 'live', 'user:heavy', 1, repeat(repeat('x', 1000000), 68)`)

	f.storeOrder("user:heavy", 1)
	f.storeOrder("user:a", 1)
	f.expectMessages("a batch with the person", "entered live user:a")
	f.assertEqual("refusals", f.queryRows("reason, sender", "refusals"), "set_aside/user:heavy")

	f.execSQL("ALTER TABLE live_values DELETE WHERE id = 'user:heavy' SETTINGS mutations_sync = 2")
	f.storeOrder("user:heavy", 1)
	f.storeOrder("user:b", 1)
	f.expectMessages("a batch while the person is set aside", "entered live user:b")
	f.advanceClock(10 * time.Minute)
	f.expectMessages("the person's release", "entered live user:heavy")
}
