//go:build integration

package build

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// oneRowSQL is a valid template that gives user:1 the value 1.
const oneRowSQL = "SELECT 1 AS user_id, 1 AS value"

// defineTemplateTag defines a tag whose template has sql, and the further fields in specYAML. sql bypasses the checks
// in package plan, so that the tests reach the checks that ClickHouse makes.
func (f *fixture) defineTemplateTag(name, sql string, asOf v1alpha1.Date, specYAML string) *plan.Definition {
	f.Helper()
	spec := v1alpha1.TagTemplateSpec{SQL: "SELECT 1"}
	assert.NoError(f, yaml.Unmarshal([]byte(specYAML), &spec))
	template, err := plan.CompileTemplate(spec)
	assert.NoError(f, err)
	template.SQL = sql
	tag := f.defineTag(name, v1alpha1.TagDefinitionSpec{AsOf: asOf, Template: &v1alpha1.TemplateRef{Name: "t"}})
	tag.ResolveTemplate(map[string]*plan.Template{"t": template})
	assert.NoError(f, tag.UnresolvedErr)
	return tag
}

// writeList writes a value list that gives every id in typedIDs the value valueJSON, as an upload does, and returns the
// list's id.
func (f *fixture) writeList(valueJSON string, typedIDs ...string) external.ListID {
	f.Helper()
	list := external.NewListWriter(f.db)
	for _, id := range typedIDs {
		assert.NoError(f, list.Add(f.Context(), id, valueJSON))
	}
	_, err := list.Finish(f.Context())
	assert.NoError(f, err)
	return list.ListID
}

func TestTemplate_ConvertsValuesAndMapsIDsToPeople(t *testing.T) {
	f := newFixture(t)
	for _, sender := range []string{"user:1", "user:2", "user:3"} {
		f.storeEvents(newEvent(sender, "Seen", "{}", f.now))
	}
	f.execSQL(`
		INSERT INTO identities (id, person, resolved_to)
		VALUES ('user:2', 'user:3', now()), ('user:3', 'user:3', now())`)
	f.execSQL("INSERT INTO identity_watermark (resolved_to) VALUES (now())")
	const typesSQL = `
		SELECT 1 AS user_id, (
			toUInt256('18446744073709551616'), toDecimal128('0.100000000000000000001', 30), true, 'a/é',
			[1.5, NULL], {asOf:Date}, {limit:Int64}, {label:String}) AS value -- a trailing comment`
	const parametersYAML = `
parameters: [{name: limit, type: Integer, default: "-7"}, {name: label, type: String, default: "x'); \\ \t--"}]`
	f.mustBuild(
		f.defineTemplateTag("types", typesSQL, "", parametersYAML),
		f.defineTemplateTag("nulls", "SELECT person, if(person = 'user:1', NULL, 5) AS value FROM person_events", "", ""),
		f.defineTemplateTag("merged", "SELECT number AS user_id, number AS value FROM numbers(300000)", "", ""))

	f.assertEqual("values of every type", f.readValues("types"), map[string]string{
		"user:1": `[18446744073709551616,0.100000000000000000001,true,"a/é",[1.5,null],"2025-04-01",-7,"x'); \\ \t--"]`,
	})
	f.assertEqual("values without the nulls", f.readValues("nulls"), map[string]string{"user:3": "5"})
	f.assertEqual("values of merged ids", f.readValues("merged"), map[string]string{"user:1": "1", "user:3": "2"})
	assert.Equal(t, "temporary rows left", f.queryCount("SELECT count() FROM value_lists"), 0)
}

func TestTemplate_SeesNoEventAfterTheWatermarkOrAsOf(t *testing.T) {
	f := newFixture(t)
	midnight := time.Date(2025, 3, 31, 0, 0, 0, 0, f.now.Location())
	f.storeEvents(
		newEvent("user:1", "Seen", "{}", midnight.Add(-time.Millisecond)),
		newEvent("user:1", "Seen", "{}", midnight))
	f.execSQL("INSERT INTO events (sender, timestamp, stored_at) VALUES ('user:1', '2025-01-01', '2025-04-02')")
	const sql = `
		SELECT person, [toString(count()), toString((SELECT count() FROM events AS e)), toString({asOf:Date})] AS value
		FROM person_events GROUP BY person`
	f.mustBuild(f.defineTemplateTag("current", sql, "", ""), f.defineTemplateTag("past", sql, "2025-03-30", ""))

	assert.Equal(t, "value as of now", f.readValues("current")["user:1"], `["2","2","2025-04-01"]`)
	assert.Equal(t, "value as of a date", f.readValues("past")["user:1"], `["1","1","2025-03-30"]`)
}

func TestTemplate_FailsAloneAndQuotesNoData(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(newEvent("user:1", "Seen", "{}", f.now))
	const timeLimit = "limits: {time: 1s}"
	const memoryLimit = "limits: {memory: 64Mi}"
	tests := []struct{ sql, limitsYAML, expected string }{
		{"DROP TABLE events", "", "must be one SELECT"},
		{"INSERT INTO events (sender) SELECT 'x'", "", "must be one SELECT"},
		{oneRowSQL + "; DROP TABLE events", "", "code 62"},
		{oneRowSQL + ") UNION ALL SELECT '', '' FROM (" + oneRowSQL, "", "code 62"},
		{oneRowSQL + " SETTINGS max_execution_time = 0", "", "readonly"},
		{"SELECT * FROM (" + oneRowSQL + " SETTINGS max_memory_usage = 0)", "", "SETTINGS"},
		{"SELECT * FROM view(" + oneRowSQL + " SETTINGS additional_table_filters = {})", "", "SETTINGS"},
		{oneRowSQL + " FROM file('none.csv', CSV, 'a String')", "", "readonly"},
		{"SELECT 1 AS user_id, sleepEachRow(0.6) AS value FROM numbers(4)", timeLimit, "longer than 1s"},
		{"SELECT 1 AS user_id, length(groupArray(number)) AS value FROM numbers(50000000)", memoryLimit, "more than 64 MiB"},
		{"SELECT 1 AS user_id, number AS value FROM numbers(2)", "", "more than one value to 1 of its ids"},
		{"SELECT 1 AS person, 1 AS value", "", "as user_id"},
		{"SELECT 1 AS user_id, 1 AS score", "", "returns user_id, score"},
		{"SELECT persn, 1 AS value FROM person_events", "", "persn"},
		{"SELECT 1 AS user_id, map('a', 1) AS value", "", "is a map"},
		{"SELECT 1 AS user_id, repeat('a', 70000) AS value", "", "more than 64 KiB"},
		{
			"SELECT 1 AS user_id, toInt8(assumeNotNull((SELECT any(sender) FROM events))) AS value", "",
			"may quote someone's data",
		},
	}
	definitions := []*plan.Definition{f.defineTemplateTag("valid", oneRowSQL, "", "")}
	for i, test := range tests {
		definitions = append(definitions, f.defineTemplateTag(fmt.Sprint("case-", i), test.sql, "", test.limitsYAML))
	}
	assert.NoError(t, f.tryBuild(t.Context(), definitions...))

	builds, err := buildstore.ReadIndex(t.Context(), f.db)
	assert.NoError(t, err)
	for i, test := range tests {
		actual := builds[buildstore.Ref{Kind: expr.InputTag, Name: fmt.Sprint("case-", i)}].Latest.Error
		if !strings.Contains(actual, test.expected) || strings.Contains(actual, "user:1") {
			t.Errorf("%s: expected an error with %q and no id, got %q", test.sql, test.expected, actual)
		}
	}
	f.assertEqual("values of the valid template", f.readValues("valid"), map[string]string{"user:1": "1"})
	assert.Equal(t, "event count", f.queryCount("SELECT count() FROM events"), 1)
}

func TestTemplate_WaitsForItsTable(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(newEvent("user:1", "Seen", "{}", f.now))
	f.execSQL("CREATE TABLE orders (at DateTime('Europe/London')) ENGINE = MergeTree ORDER BY at")
	f.execSQL("INSERT INTO orders VALUES ('2025-03-30 23:59:59')")
	// buildAfter advances the clock by delay, runs a build, and returns the number of runs that have recorded a result.
	buildAfter := func(delay time.Duration) int {
		f.advanceClock(delay)
		tag := f.defineTemplateTag("t", oneRowSQL, "", "waitFor: [{table: orders, column: at}]")
		assert.NoError(t, f.tryBuild(t.Context(), tag, f.defineSegment("s", "has(tag('t'))")))
		return f.queryCount("SELECT uniqExact(attempt) FROM builds")
	}

	assert.Equal(t, "runs at first", buildAfter(0), 1)
	assert.Equal(t, "error", f.readEntry(expr.InputTag, "t").Latest.Error,
		"waiting for the table orders to reach 2025-03-31 in its column at")
	assert.Equal(t, "runs while the data is missing", buildAfter(30*time.Minute), 1)

	f.execSQL("INSERT INTO orders VALUES ('2025-03-31 00:00:00')")
	assert.Equal(t, "runs after the data has arrived", buildAfter(time.Second), 2)
	f.assertEqual("members", f.readMembers("s"), []string{"user:1"})
}

func TestUpload_ReplacesTheValuesAndOldListsAreDropped(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(newEvent("user:1", "Seen", "{}", f.now))
	for _, value := range []string{"1", "2"} {
		assert.NoError(t, f.writeList(value, "user:1").RecordUpload(t.Context(), f.db, "listed"))
		f.mustBuild(f.defineTag("listed", v1alpha1.TagDefinitionSpec{Upload: &v1alpha1.Upload{}}))
		f.assertEqual("values", f.readValues("listed"), map[string]string{"user:1": value})
	}
	// This list is abandoned before its upload is recorded.
	f.writeList("3", "user:1")

	assert.NoError(t, external.DropUnusedLists(t.Context(), f.db, time.Now().Add(-time.Hour)))
	assert.Equal(t, "lists that may have readers", f.queryRows("value", "value_lists"), "1 2 3")
	assert.NoError(t, external.DropUnusedLists(t.Context(), f.db, time.Now().Add(time.Hour)))
	assert.Equal(t, "lists that are in use", f.queryRows("value", "value_lists"), "2")
}
