//go:build integration

package build

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp/cmpopts"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// testEvent is a row of the table events. One with no name is an identify call, whose traits are in properties.
type testEvent struct {
	sender     string
	name       string
	properties string
	timestamp  time.Time
	// receivedAt defaults to the fixture's time.
	receivedAt time.Time
	trusted    bool
	bot        bool
	importID   string
}

// newEvent returns an untrusted event from sender, which is a typed id such as "user:42". An empty name makes it an
// identify call.
func newEvent(sender, name, properties string, timestamp time.Time) testEvent {
	return testEvent{sender: sender, name: name, properties: properties, timestamp: timestamp}
}

// getType returns the value of the column type: "identify" if e has no name, and otherwise "track".
func (e *testEvent) getType() string {
	if e.name == "" {
		return "identify"
	}
	return "track"
}

// fixture is one test's Project: a database, a clock that the test advances, and the options of its build runs.
type fixture struct {
	*testing.T
	db  *clickhouse.DB
	now time.Time
	// storedWatermark is the commit timestamp up to which builds read events. storeEvents sets it to now.
	storedWatermark time.Time
	snapshotDays    int
	stepTimeout     time.Duration
	logger          *slog.Logger
	// config has the spec of each tag and segment that the test has defined.
	config configstore.Config
}

// newFixture marks the test as parallel, and creates its database. The clock starts two days after the start of summer
// time in the Project's zone, so look-back windows cross that change.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	zone, err := time.LoadLocation("Europe/London")
	assert.NoError(t, err)
	now := time.Date(2025, 4, 1, 15, 0, 0, 0, zone)
	return &fixture{
		T:               t,
		db:              clickhousetest.Open(t, zone),
		now:             now,
		storedWatermark: now,
		logger:          slog.New(slog.DiscardHandler),
	}
}

// assertEqual is assert.DeepEqual, with a nil slice or map equal to an empty one.
func (f *fixture) assertEqual(description string, actual, expected any) {
	f.Helper()
	assert.DeepEqual(f, description, actual, expected, cmpopts.EquateEmpty())
}

func (f *fixture) advanceClock(duration time.Duration) { f.now = f.now.Add(duration) }

func (f *fixture) advanceDays(dayCount int) { f.now = f.now.AddDate(0, 0, dayCount) }

// logHook is the output of a text logger. It calls callback for each line that contains substring.
type logHook struct {
	substring string
	callback  func()
}

func (h logHook) Write(line []byte) (int, error) {
	if strings.Contains(string(line), h.substring) {
		h.callback()
	}
	return len(line), nil
}

// setLogHook makes later runs call callback, synchronously, whenever they log a line that contains substring.
func (f *fixture) setLogHook(substring string, callback func()) {
	f.logger = slog.New(slog.NewTextHandler(logHook{substring: substring, callback: callback}, nil))
}

func (f *fixture) execSQL(sql string) {
	f.Helper()
	assert.NoError(f, f.db.NewQuery().Exec(f.Context(), sql))
}

// queryCount returns the one UInt64 that sql selects.
func (f *fixture) queryCount(sql string) int {
	f.Helper()
	var count uint64
	assert.NoError(f, f.db.NewQuery().ScanRow(f.Context(), sql, &count))
	return int(count)
}

// queryRows returns the rows of "SELECT columnsSQL FROM fromSQL", sorted, with slashes between the columns and spaces
// between the rows.
func (f *fixture) queryRows(columnsSQL, fromSQL string) string {
	f.Helper()
	sql := fmt.Sprintf("SELECT ifNull(concatWithSeparator('/', %s), 'NULL') FROM %s ORDER BY 1", columnsSQL, fromSQL)
	rows, err := clickhouse.ScanColumn[string](f.Context(), f.db.NewQuery(), sql)
	assert.NoError(f, err)
	return strings.Join(rows, " ")
}

// storeEvents inserts events with f.now as their commit timestamp (the column stored_at). It also advances
// f.storedWatermark to f.now, so that the next build reads them.
func (f *fixture) storeEvents(events ...testEvent) {
	f.Helper()
	f.storedWatermark = f.now
	getReceivedAt := func(e *testEvent) time.Time {
		if e.receivedAt.IsZero() {
			return f.now
		}
		return e.receivedAt
	}
	assert.NoError(f, f.db.Insert(f.Context(), "events", rand.Text(),
		clickhouse.NewColumn("sender", events, func(e *testEvent) string { return e.sender }),
		clickhouse.NewColumn("event", events, func(e *testEvent) string { return e.name }),
		clickhouse.NewColumn("type", events, (*testEvent).getType),
		clickhouse.NewColumn("properties", events, func(e *testEvent) string { return e.properties }),
		clickhouse.NewColumn("traits", events, func(e *testEvent) string { return e.properties }),
		clickhouse.NewColumn("timestamp", events, func(e *testEvent) time.Time { return e.timestamp }),
		clickhouse.NewColumn("received_at", events, getReceivedAt),
		clickhouse.NewColumn("stored_at", events, func(*testEvent) time.Time { return f.now }),
		clickhouse.NewColumn("trusted", events, func(e *testEvent) bool { return e.trusted }),
		clickhouse.NewColumn("bot", events, func(e *testEvent) bool { return e.bot }),
		clickhouse.NewColumn("import_id", events, func(e *testEvent) string { return e.importID })))
}

// storeViews stores a View event for each of the senders "0", "1" and so on, with the same number as its property n.
func (f *fixture) storeViews(senderCount int) {
	f.Helper()
	events := make([]testEvent, senderCount)
	for i := range events {
		events[i] = newEvent(fmt.Sprint(i), "View", fmt.Sprintf(`{"n":%d}`, i), f.now)
	}
	f.storeEvents(events...)
}

// storeLinks stores links with f.now as their commit timestamp, and resolves them, which merges or splits the people
// whose ids they link.
func (f *fixture) storeLinks(links ...identity.Link) {
	f.Helper()
	assert.NoError(f, identity.AppendLinks(f.Context(), f.db, links, f.now))
	_, err := identity.ResolveBatch(f.Context(), f.db, f.now)
	assert.NoError(f, err)
}

// newLogin returns the link that an event of sender, under a public write key, makes to the typed id other.
func (f *fixture) newLogin(sender, other string) identity.Link {
	return identity.Link{Sender: sender, Other: other, Kind: identity.LinkPublic, ReceivedAt: f.now}
}

// defineTag compiles a tag, and adds it to f.config.
func (f *fixture) defineTag(name string, spec v1alpha1.TagDefinitionSpec) *plan.Definition {
	f.Helper()
	entry := configstore.Entry[v1alpha1.TagDefinitionSpec]{Name: name, Spec: spec}
	f.config.Tags = append(f.config.Tags, entry)
	definition, err := plan.CompileTag(entry, f.now.Location())
	assert.NoError(f, err)
	return definition
}

// defineSumTag defines a tag that sums an expression, the parameter of, over all of a person's events.
func (f *fixture) defineSumTag(name string, of v1alpha1.Expression) *plan.Definition {
	f.Helper()
	return f.defineTag(name, v1alpha1.TagDefinitionSpec{Aggregate: &v1alpha1.Aggregate{Function: v1alpha1.Sum, Of: of}})
}

// defineQuantilesTag defines a tag that ranks people by an expression, the parameter of, and scores them from 1 to
// bucketCount.
func (f *fixture) defineQuantilesTag(name string, of v1alpha1.Expression, bucketCount int32) *plan.Definition {
	f.Helper()
	return f.defineTag(name, v1alpha1.TagDefinitionSpec{Quantiles: &v1alpha1.Quantiles{Of: of, Buckets: bucketCount}})
}

// defineSegment compiles a segment, and adds it to f.config.
func (f *fixture) defineSegment(name, match string) *plan.Definition {
	f.Helper()
	return f.defineSegmentAsOf(name, match, "")
}

// defineSegmentAsOf is defineSegment with spec.asOf set to asOf. An empty asOf means the time of the build.
func (f *fixture) defineSegmentAsOf(name, match string, asOf v1alpha1.Date) *plan.Definition {
	f.Helper()
	spec := v1alpha1.SegmentSpec{Match: v1alpha1.Expression(match), AsOf: asOf}
	entry := configstore.Entry[v1alpha1.SegmentSpec]{Name: name, Spec: spec}
	f.config.Segments = append(f.config.Segments, entry)
	definition, err := plan.CompileSegment(entry, f.now.Location())
	assert.NoError(f, err)
	return definition
}

// tryBuild runs RunDueSteps at f.now, with definitions as all of the Project's objects.
func (f *fixture) tryBuild(ctx context.Context, definitions ...*plan.Definition) error {
	return RunDueSteps(ctx, RunOptions{
		DB:              f.db,
		Zone:            f.now.Location(),
		Definitions:     definitions,
		Now:             f.now,
		StoredWatermark: f.storedWatermark,
		ScheduledDate:   f.now.Format(time.DateOnly),
		SnapshotDays:    f.snapshotDays,
		StepTimeout:     f.stepTimeout,
		RetryDelay:      time.Millisecond,
		Logger:          f.logger,
	})
}

// mustBuild is tryBuild, and checks that no object has ever failed to build.
func (f *fixture) mustBuild(definitions ...*plan.Definition) {
	f.Helper()
	assert.NoError(f, f.tryBuild(f.Context(), definitions...))
	assert.Equal(f, "failed builds", f.queryRows("name, error", "builds WHERE error != ''"), "")
}

// readEntry returns an object's latest build and last successful build, from the table builds.
func (f *fixture) readEntry(kind expr.InputKind, name string) buildstore.Entry {
	f.Helper()
	builds, err := buildstore.ReadIndex(f.Context(), f.db)
	assert.NoError(f, err)
	return builds[buildstore.Ref{Kind: kind, Name: name}]
}

// readMembers returns, sorted, the canonical ids of the members in a segment's current build.
func (f *fixture) readMembers(segmentName string) []string {
	f.Helper()
	q := f.db.NewQuery()
	members, err := clickhouse.ScanColumn[string](f.Context(), q, fmt.Sprintf(
		"SELECT person FROM people WHERE number IN (SELECT %s FROM segments WHERE segment = %s) ORDER BY person",
		bitmap.DenseIDSQL, q.Bind(segmentName)))
	assert.NoError(f, err)
	return members
}

// readValues returns the JSON of each person's value in a tag's current build, by canonical id. If a bug gives a person
// several values, they are concatenated.
func (f *fixture) readValues(tagName string) map[string]string {
	f.Helper()
	q := f.db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT person, value FROM tag_values JOIN people USING number
		WHERE (tag, tag_values.attempt) IN (SELECT name, attempt FROM current_builds WHERE kind = 'tag' AND name = %s)`,
		q.Bind(tagName))
	values := map[string]string{}
	var person, value string
	addValue := func() error {
		values[person] += value
		return nil
	}
	assert.NoError(f, q.ForEachRow(f.Context(), sql, addValue, &person, &value))
	return values
}
