//go:build integration

package insight

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"
	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// testEvent is a row of the events table. An event with no name is an identify call. sender is the event's typed user
// id or anonymous id.
type testEvent struct {
	sender     string
	name       string
	source     string
	messageID  string
	sessionID  string
	timestamp  time.Time
	properties string
	isBot      bool
}

// fixture is a Project's database, with a record in Go of what it holds for the reference implementations.
type fixture struct {
	t *testing.T
	// view is replaced by each call of insertEvents.
	view *predicate.View
	// events is in the order received.
	events []testEvent
	// canonicalIDs maps each sender that is merged into another person to that person's id.
	canonicalIDs map[string]string
	runID        uint64
}

// newFixture returns an empty database in the named time zone. Its clock is fixed at noon UTC on 2026-01-01.
func newFixture(t *testing.T, zoneName string) *fixture {
	zone, err := time.LoadLocation(zoneName)
	assert.NoError(t, err)
	now := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	return &fixture{
		t:            t,
		view:         &predicate.View{DB: clickhousetest.Open(t, zone), Zone: zone, Now: now},
		canonicalIDs: map[string]string{},
		runID:        uint64(time.Now().UnixNano()),
	}
}

// assertEqual compares two values deeply. It treats nil and empty slices as equal.
func (f *fixture) assertEqual(description string, actual, expected any) {
	f.t.Helper()
	assert.DeepEqual(f.t, description, actual, expected, cmpopts.EquateEmpty())
}

// insertEvents stores events, which are received in the order given, and merges, which maps an id to its person's
// canonical id. It then replaces f.view with one that has a new identity snapshot (the map from senders to people).
func (f *fixture) insertEvents(merges map[string]string, events ...testEvent) {
	f.t.Helper()
	ctx := f.t.Context()
	db := f.view.DB
	storedAt := time.Now()
	receiveTimes := make([]time.Time, len(events))
	for i := range events {
		receiveTimes[i] = f.view.Now.Add(time.Duration(len(f.events) + i))
	}
	f.events = append(f.events, events...)
	getType := func(event *testEvent) string {
		if event.name == "" {
			return "identify"
		}
		return "track"
	}
	assert.NoError(f.t, db.Insert(ctx, "events", "",
		clickhouse.NewColumn("sender", events, func(e *testEvent) string { return e.sender }),
		clickhouse.NewColumn("event", events, func(e *testEvent) string { return e.name }),
		clickhouse.NewColumn("type", events, getType),
		clickhouse.NewColumn("source", events, func(e *testEvent) string { return e.source }),
		clickhouse.NewColumn("message_id", events, func(e *testEvent) string { return e.messageID }),
		clickhouse.NewColumn("session_id", events, func(e *testEvent) string { return e.sessionID }),
		clickhouse.NewColumn("properties", events, func(e *testEvent) string { return e.properties }),
		clickhouse.NewColumn("bot", events, func(e *testEvent) bool { return e.isBot }),
		clickhouse.NewColumn("timestamp", events, func(e *testEvent) time.Time { return e.timestamp }),
		clickhouse.NewColumn("stored_at", events, func(*testEvent) time.Time { return storedAt }),
		clickhouse.Column{Name: "received_at", Values: receiveTimes}))
	for id, canonicalID := range merges {
		f.canonicalIDs[id] = canonicalID
		q := db.NewQuery()
		assert.NoError(f.t, q.Exec(ctx, fmt.Sprintf("INSERT INTO identities SELECT %s, %s, [], %s",
			q.Bind(id), q.Bind(canonicalID), q.BindTime(storedAt))))
	}
	q := db.NewQuery()
	assert.NoError(f.t, q.Exec(ctx, "INSERT INTO identity_watermark SELECT "+q.BindTime(storedAt)+", 1"))

	f.runID++
	store, err := aggregate.OpenStore(ctx, db, f.view.Zone, f.runID, storedAt)
	assert.NoError(f.t, err)
	f.view = &predicate.View{DB: db, Zone: f.view.Zone, Now: f.view.Now, Aggregates: store}
}

// updateEventIndex copies the stored events to event_index, as a build does first.
func (f *fixture) updateEventIndex() {
	f.t.Helper()
	assert.NoError(f.t, f.view.Aggregates.UpdateEventIndex(f.t.Context(), f.runID))
}

// parseSpec decodes specYAML, and fails the test if it has an unknown field.
func (f *fixture) parseSpec(specYAML string) v1alpha1.InsightSpec {
	f.t.Helper()
	var spec v1alpha1.InsightSpec
	assert.NoError(f.t, yaml.UnmarshalStrict([]byte(specYAML), &spec))
	return spec
}

// compileQuery compiles spec in the fixture's time zone, and fails the test if spec is invalid.
func (f *fixture) compileQuery(spec v1alpha1.InsightSpec) *plan.InsightQuery {
	f.t.Helper()
	definition, err := plan.CompileInsight(configstore.Entry[v1alpha1.InsightSpec]{Spec: spec}, f.view.Zone)
	assert.NoError(f.t, err)
	return definition.InsightQuery
}

// executeSpec returns the result of spec with no privacy policy.
func (f *fixture) executeSpec(spec v1alpha1.InsightSpec) wire.InsightResult {
	f.t.Helper()
	result, err := Execute(f.t.Context(), f.view, f.compileQuery(spec), PrivacyPolicy{})
	assert.NoError(f.t, err)
	return result
}

// executeYAML is executeSpec for a spec in YAML.
func (f *fixture) executeYAML(specYAML string) wire.InsightResult {
	f.t.Helper()
	return f.executeSpec(f.parseSpec(specYAML))
}

// findCellPeople returns the sorted canonical ids of the people in cell of spec's result.
func (f *fixture) findCellPeople(spec v1alpha1.InsightSpec, cell wire.InsightCell) []string {
	f.t.Helper()
	people, err := FindPeople(f.t.Context(), f.view, f.compileQuery(spec), cell)
	assert.NoError(f.t, err)
	q := f.view.DB.NewQuery()
	peopleSQL, err := people.BindRows(q)
	assert.NoError(f.t, err)
	ids, err := clickhouse.ScanColumn[string](f.t.Context(), q,
		fmt.Sprintf("SELECT person FROM people WHERE number IN (SELECT %s FROM (%s))", bitmap.DenseIDSQL, peopleSQL))
	assert.NoError(f.t, err)
	slices.Sort(ids)
	return ids
}

// listStepCounts returns the number of people who reached each of steps.
func listStepCounts(steps []v1alpha1.StepStats) []int64 {
	var counts []int64
	for _, step := range steps {
		counts = append(counts, step.People)
	}
	return counts
}

// formatPoints returns each point of series as "time=value".
func formatPoints(series wire.TrendSeries) []string {
	var points []string
	for _, point := range series.Points {
		points = append(points, point.Time+"="+formatNumber(point.Value))
	}
	return points
}
