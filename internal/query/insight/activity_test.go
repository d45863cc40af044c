//go:build integration

package insight

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/sandbox/sandboxtest"
	"footfall.dev/footfall/test/assert"
)

const (
	oneDay = 24 * time.Hour
	// fourDayRange begins a spec with the day of baseTime and the next three days.
	fourDayRange = `{range: {from: "2025-12-20", to: "2025-12-23"}, `
)

// newSessionEvent is newEvent for an event that has the client session id s1.
func newSessionEvent(sender string, offset time.Duration) testEvent {
	event := newEvent(sender, "view", offset)
	event.sessionID = "s1"
	return event
}

// assertHeadlines checks the headline of each query, which is the rest of a spec that starts with fourDayRange. It runs
// them on the table events, and then on the event index.
func (f *fixture) assertHeadlines(expectedByQuery map[string]string) {
	f.t.Helper()
	for _, table := range []string{"events", "event_index"} {
		for query, expected := range expectedByQuery {
			assert.Equal(f.t, query+" from "+table, f.executeYAML(fourDayRange+query+"}").Headline, expected)
		}
		f.updateEventIndex()
	}
}

// countViewSessions returns the number of rows of the view sessions.
func (f *fixture) countViewSessions() uint64 {
	var sessionCount uint64
	assert.NoError(f.t, f.view.DB.NewQuery().ScanRow(f.t.Context(), "SELECT count() FROM sessions", &sessionCount))
	return sessionCount
}

// Identify calls and the events of rules make nobody active, unless a query asks for them.
func TestActivity_ExcludesIdentifyCallsAndRuleEvents(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	events := []testEvent{
		newEvent("visitor", "view", 0),
		{sender: "visitor", name: "nudge", source: "ceprule/r", timestamp: baseTime.Add(time.Minute)},
		newEvent("visitor", "buy", 2*time.Minute),
		{sender: "server-match", name: "nudge", source: "ceprule/r", timestamp: baseTime},
		{sender: "device-match", name: "Rule Matched", messageID: "ceprule/r/1.1", timestamp: baseTime},
	}
	for i := range 2000 {
		events = append(events, newEvent(fmt.Sprint("imported-", i), "", 0))
	}
	f.insertEvents(nil, events...)

	assert.Equal(t, "rows of sessions", f.countViewSessions(), 1)
	f.assertHeadlines(map[string]string{
		"trend: {measure: People}":   "1 people",
		"trend: {measure: Sessions}": "1 sessions",
		"trend: {}":                  "2 events",
		`trend: {measure: People, where: "event != 'buy'"}`:             "1 people",
		`trend: {measure: People, where: "type == 'identify'"}`:         "2000 people",
		`trend: {measure: People, where: "source == 'ceprule/r'"}`:      "2 people",
		`trend: {measure: People, where: "event == 'nudge'"}`:           "2 people",
		`trend: {measure: People, where: "event in ['', 'view']"}`:      "1 people",
		"trend: {measure: People, event: nudge}":                        "2 people",
		"funnel: {steps: [{}, {event: buy}]}":                           "1 of 1 (100.0%) convert",
		"funnel: {order: Strict, steps: [{event: view}, {event: buy}]}": "1 of 1 (100.0%) convert",
		"paths: {after: {}}": "1 of 1 (100.0%) go on to buy",
		"retention: {}":      "0 of 1 (0.0%) back the next day",
	})
}

func TestActivity_NightlyIdentifyIsNoReturn(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(nil, newSessionEvent("a", 0),
		newEvent("a", "", oneDay), newEvent("a", "", 2*oneDay), newEvent("a", "", 3*oneDay))

	assert.Equal(t, "rows of sessions", f.countViewSessions(), 1)
	const spec = fourDayRange + "retention: {}}"
	f.assertEqual("cohort from events", f.executeYAML(spec).Cohorts[0].People, []int64{1, 0, 0, 0})
	f.assertHeadlines(map[string]string{"trend: {measure: Sessions}": "1 sessions"})
	f.assertEqual("cohort from active_days", f.executeYAML(spec).Cohorts[0].People, []int64{1, 0, 0, 0})
}

// Events and an event index that were stored without the column activity give the same results after the migration.
func TestActivity_MigratesStoredEventsAndIndex(t *testing.T) {
	t.Parallel()
	if sandboxtest.IsSharded() {
		t.Skip("the schema can be reverted only on a single server")
	}
	f := newFixture(t, "UTC")
	f.insertEvents(nil, newEvent("a", "view", 0), newEvent("a", "", oneDay), newEvent("b", "", 0))
	f.updateEventIndex()
	for _, statement := range []string{
		"ALTER TABLE events DROP COLUMN activity",
		"ALTER TABLE event_index DROP COLUMN activity",
		"ALTER TABLE active_days DROP COLUMN activity",
		"ALTER TABLE aggregate_manifests DROP COLUMN reads_activity",
		"TRUNCATE TABLE migrations",
		"INSERT INTO migrations (version, zone) VALUES (17, 'UTC')",
	} {
		assert.NoError(t, f.view.DB.NewQuery().Exec(t.Context(), statement))
	}
	assert.NoError(t, f.view.DB.Migrate(t.Context(), f.view.Zone))

	f.insertEvents(nil, newEvent("c", "view", 0))
	f.assertHeadlines(map[string]string{
		"trend: {measure: People}": "2 people",
		"retention: {}":            "0 of 2 (0.0%) back the next day",
	})
}

// An event with no session id joins its person's client session, up to 30 minutes after that session's last event.
func TestSessions_ServerEventJoinsClientSession(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	// midnight is the offset of the start of fourDayRange.
	const midnight = -9 * time.Hour
	f.insertEvents(map[string]string{"browser": "within"},
		newSessionEvent("browser", 0), newEvent("within", "within", 5*time.Minute),
		newSessionEvent("browser", 6*time.Minute),
		newSessionEvent("after", 0), newEvent("after", "after", 30*time.Minute-time.Millisecond),
		newSessionEvent("late", 0),
		newEvent("late", "late", 20*time.Minute), newEvent("late", "late", 30*time.Minute),
		newEvent("before", "before", -time.Millisecond), newSessionEvent("before", 0),
		newEvent("tie", "tie", 0), newSessionEvent("tie", 0),
		newSessionEvent("edge", midnight-time.Minute), newEvent("edge", "edge", midnight+time.Minute),
		newSessionEvent("edge", midnight+2*time.Minute))

	// late and before have two sessions each, and the other four people have one.
	assert.Equal(t, "rows of sessions", f.countViewSessions(), 8)
	f.assertHeadlines(map[string]string{
		"trend: {measure: Sessions}":              "8 sessions",
		"trend: {measure: Sessions, event: late}": "2 sessions",
	})
}
