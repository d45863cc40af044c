//go:build integration

package rules

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

const skuRule = purchaseRule + "payload: {sku: cart.properties.sku}\n"

// insertCarts stores count events named Added directly in ClickHouse, under one commit timestamp that the session has
// not reached. senderSQL and propertiesSQL can read the event's index, number.
func (f *fixture) insertCarts(count int, senderSQL, propertiesSQL string) {
	f.t.Helper()
	q := f.worker.db.NewQuery()
	q.SetSetting("max_block_size", 32)
	assert.NoError(f.t, q.Exec(f.t.Context(), fmt.Sprintf(`
		INSERT INTO events (sender, message_id, fingerprint, type, event, properties, timestamp, received_at, stored_at)
		SELECT %s, toString(number), generateUUIDv4(), 'track', 'Added', %s,
			now64(3), addNanoseconds(now64(9), number), %s
		FROM numbers(%d)`,
		senderSQL, propertiesSQL, q.BindTime(f.session.cursor.CommitTimestamp.Add(time.Microsecond)), count)))
}

// assertSetAside checks the ids that the table refusals lists as set aside (skipped because they exceeded a limit).
func (f *fixture) assertSetAside(expected ...string) {
	f.t.Helper()
	actual := f.queryStrings("SELECT sender FROM refusals WHERE reason = 'set_aside' ORDER BY sender")
	assert.DeepEqual(f.t, "people who are set aside", actual, expected)
}

// measureHeapMiB returns the size of the reachable heap. A test that calls it must not be parallel.
func measureHeapMiB() int {
	// The second collection empties sync.Pools.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc >> 20)
}

func TestSession_KeepsOnlyFieldsThatRulesRead(t *testing.T) {
	f := newFixture(t, skuRule)
	f.catchUp()
	heapBefore := measureHeapMiB()
	f.insertCarts(600, "concat('user:', number)",
		`concat('{"note":"', repeat('x', 250000), '","sku":"s', number, '"}')`)
	f.sendEvents("user:7", "Ordered")
	f.catchUp()

	// The events have 143 MiB. The driver keeps the buffers of the blocks that it has read.
	assert.Less(t, "heap growth in MiB", measureHeapMiB()-heapBefore, 100)
	f.assertMessages(`crm user:7 {"sku":"s7"}`)
	f.assertSetAside()
}

// Each late event makes the session read all of its person's events again.
func TestSession_SetsAsidePersonWhoseReloadsAreExpensive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, purchaseRule)
	f.catchUp()
	f.worker.limits.maxReloadBytes = 1 << 20
	f.insertCarts(400, "'user:heavy'", "'{}'")
	f.catchUp()
	for range 3 {
		f.sendEventsAt(time.Now().Add(-20*time.Minute), "user:heavy", "Ordered")
		f.catchUp()
	}
	f.assertSetAside("user:heavy")

	f.sendEvents("user:heavy", "Ordered")
	f.sendEvents("user:other", "Added", "Ordered")
	f.catchUp()
	f.assertMessages("crm user:other {}")

	// The reload at the person's release finds the match that was due in the meantime.
	entry := f.session.setAside.people["user:heavy"]
	entry.releaseAt = time.Now()
	f.session.setAside.people["user:heavy"] = entry
	f.catchUp()
	assert.Equal(t, "is set aside", f.session.setAside.contains("user:heavy"), false)
	assert.DeepEqual(t, "people with matches",
		f.queryStrings("SELECT DISTINCT person FROM firings ORDER BY person"), []string{"user:heavy", "user:other"})
}

// One cart of 250 KB is in the payload of every match.
func TestSession_BoundsPayloadsOfOnePerson(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `
steps: [{name: cart, event: Added}, {name: order, event: Ordered, follows: FollowedByAny}]
afterMatch: NoSkip
within: 1h
payload: {sku: cart.properties.sku}`)
	f.catchUp()
	f.insertCarts(1, "'user:heavy'", `concat('{"sku":"', repeat('x', 250000), '"}')`)
	f.sendEvents("user:heavy", slices.Repeat([]string{"Ordered"}, 400)...)
	f.sendEvents("user:other", "Added", "Ordered")
	f.catchUp()

	assert.DeepEqual(t, "payloads of the other person",
		f.queryStrings("SELECT payload FROM firings FINAL WHERE person = 'user:other'"), []string{`{"sku":"tea"}`})
	assert.DeepEqual(t, "whether the payloads have less than 32 MB",
		f.queryStrings("SELECT toString(sum(length(payload)) < 32e6) FROM firings"), []string{"1"})
	assert.DeepEqual(t, "dropped partial matches",
		f.queryStrings("SELECT toString(sum(starts)) FROM dropped_partial_matches"), []string{"1"})
}

// Events that exceed maxBatchBytes are processed in ranges of commit timestamps, with a checkpoint between them.
func TestSession_SplitsLargeBacklog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, purchaseRule)
	f.worker.limits.maxBatchBytes = 1
	assert.NoError(t, f.worker.db.NewQuery().Exec(t.Context(), "SYSTEM STOP MERGES rule_checkpoints"))
	for _, name := range []string{"Added", "Ordered"} {
		f.sendEvents("user:1", name)
		_, err := f.worker.topic.WaitUntilStored(t.Context())
		assert.NoError(t, err)
	}
	f.processUntil(func() bool { return f.session.engine.BufferCount() > 0 })

	// Only the first range is certain to be followed by a checkpoint.
	assert.DeepEqual(t, "events up to the first checkpoint", f.queryStrings(`
		SELECT toString(event) FROM events WHERE stored_at <= (SELECT min(stored) FROM rule_checkpoints)`),
		[]string{"Added"})
	f.catchUp()
	f.assertMessages("crm user:1 {}")
}
