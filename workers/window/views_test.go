//go:build integration

package window

import (
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

// The view windows counts each event in the five-minute window of its timestamp, even if it arrives late, and excludes
// bots. Its column senders counts distinct user ids or anonymous ids.
func TestWindowsView_BoundariesAndLateEvents(t *testing.T) {
	const selectWindows = `SELECT start, events, page_views, senders FROM windows
		WHERE start >= '2026-03-01' ORDER BY start`
	f := newFixture(t)
	f.storeRecords(
		encodeEvent("a", 0, asPageView),
		encodeEvent("b", 5*time.Minute-time.Millisecond),
		encodeEvent("c", 5*time.Minute),
		encodeEvent("bot", 0, fromBob, func(e *event.Event) { e.Bot = true }))
	f.assertRows(selectWindows, "2026-03-01 12:00:00 2 1 1", "2026-03-01 12:05:00 1 0 1")

	f.storeRecords(
		encodeEvent("late", 72*time.Hour, fromBob, withTimestamp(noon), func(e *event.Event) { e.Type = "screen" }),
		encodeEvent("before 1970", 0, withTimestamp(time.UnixMilli(-1))))
	assertProjection := func() {
		t.Helper()
		const forceProjection = " SETTINGS force_optimize_projection = 1, force_optimize_projection_name = 'by_window'"
		f.assertRows(selectWindows+forceProjection, "2026-03-01 12:00:00 3 2 2", "2026-03-01 12:05:00 1 0 1")
		f.assertRows(`SELECT sum(events), sum(senders), uniqExactArray(sender_ids) FROM windows
			WHERE start BETWEEN '2026-03-01' AND now()`+forceProjection, "4 3 2")
		f.assertRows("SELECT start FROM windows WHERE start < '2000-01-01' AND event = 'Paid'"+forceProjection,
			"1969-12-31 23:55:00")
	}
	assertProjection()

	// The results must be the same after the parts have merged.
	table := "events"
	if sandboxtest.IsSharded() {
		table = "events_local"
	}
	assert.NoError(t, f.db.NewQuery().Exec(t.Context(), "OPTIMIZE TABLE "+table+" FINAL"))
	assertProjection()
}

// The view sessions groups events by the client's session id. An event that has none, and is not near a client session,
// starts a new session after a gap of 30 minutes.
func TestSessionsView_GapsAndClientSessions(t *testing.T) {
	const gap = 30 * time.Minute
	f := newFixture(t)
	inClientSession := func(e *event.Event) { e.SessionID = "s1" }
	f.storeRecords(
		encodeEvent("a", 0, asPageView),
		encodeEvent("b", gap-time.Millisecond),
		encodeEvent("d", 2*gap-time.Millisecond),
		encodeEvent("e", 2*gap-time.Millisecond),
		encodeEvent("f", 2*time.Hour, inClientSession),
		encodeEvent("g", 5*time.Hour, inClientSession, asPageView),
		encodeEvent("h", gap-time.Second, fromBob),
		encodeEvent("i", gap, fromBob, inClientSession))
	f.assertRows(`SELECT session, formatDateTime(start, '%T'), formatDateTime(end, '%T'), events, page_views
		FROM sessions ORDER BY start, session`,
		"gap:1772366400000 12:00:00 12:29:59 2 1",
		"gap:1772368199000 12:29:59 12:29:59 1 0",
		"s1 12:30:00 12:30:00 1 0",
		"gap:1772369999999 12:59:59 12:59:59 2 0",
		"s1 14:00:00 17:00:00 2 1")

	// A late event that falls in the gap joins two sessions.
	f.storeRecords(encodeEvent("c", 45*time.Minute))
	f.assertRows("SELECT message_id FROM session_events WHERE session = 'gap:1772366400000' ORDER BY message_id",
		"a", "b", "c", "d", "e")
}
