//go:build integration

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

// erasureFixture is a Project with two people. Ursula, who will be erased, is in every table that stores people.
// Victor, who must remain, is in most.
type erasureFixture struct {
	fixture
	admin *stack.APIClient
	// ordersPath is an imported CSV file with one order by each person.
	ordersPath string
	// denseIDPattern is a regular expression for Ursula's dense ids, the integers that stand for her in bitmaps.
	denseIDPattern string
}

// personalDataTables are the tables in which Ursula must be found before the erasure, in alphabetical order.
var personalDataTables = []string{
	"active_days", "change_bitmaps", "delivery_person_index", "delivery_queue", "delivery_state", "event_index",
	"events", "experiment_facts", "experiment_rows", "firings", "identities", "identity_snapshot_delta",
	"identity_snapshot_map", "links",
	"live_values", "partial_aggregates", "people", "profile_index", "profile_index_changelog", "profile_tags",
	"refusals", "rejected_links", "segment_bitmaps", "tag_bitmaps", "tag_values", "traits", "value_lists",
}

// TestJourney_Erasure erases a person, and then searches every column of every table for her. A journey is an
// end-to-end test of one main use case, which `make test` runs.
func TestJourney_Erasure(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t, stack.AllowLoopbackPatch, "kafka: {partitions: 2}")
	f := erasureFixture{fixture: newFixture(t, p), admin: p.NewAPIClient("footfall-admin")}
	f.populateTables()
	assert.DeepEqual(t, "tables that contain Ursula", f.findTablesWithUrsula(), personalDataTables)
	t.Run("export", func(t *testing.T) { f.withTest(t).checkExport() })
	t.Run("rejected requests and a dry run", func(t *testing.T) { f.withTest(t).checkRejectedRequests() })

	otherDeliveryCount := p.RunSQL("SELECT count() FROM deliveries WHERE person NOT LIKE '%ursula%'")
	runStep(t, "erase during a build", func(t *testing.T) { f.withTest(t).checkErasureDuringBuild() })
	runStep(t, "replay and import", func(t *testing.T) { f.withTest(t).checkErasureSurvivesReplay() })
	assert.Equal(t, "delivery count", p.RunSQL("SELECT count() FROM deliveries"), otherDeliveryCount)
	t.Run("a later event starts a new person", func(t *testing.T) { f.withTest(t).checkLaterEvent() })
}

func (f erasureFixture) withTest(t *testing.T) erasureFixture {
	f.fixture = newFixture(t, f.Project)
	f.admin = f.admin.WithTest(t)
	return f
}

// populateTables uses every feature that stores personal data, and sets ordersPath and denseIDPattern.
func (f *erasureFixture) populateTables() {
	// These placeholder rows make the real dense ids large enough to differ from every other number in the database.
	f.RunSQL("INSERT INTO people SELECT number, '', 1 FROM numbers(23456)")
	f.ordersPath = f.WriteTempFile("orders.csv", "user,time,total\nursula,2024-02-01,10\nvictor,2024-02-01,20\n")
	f.Footfall(buildImportArgs(f.ordersPath)...)

	receiver := stack.NewWebhookReceiver(f.t)
	f.Apply(
		formatSource("web", lotterySourceSpec),
		receiver.FormatDestinationManifest("crm", ""),
		receiver.FormatDestinationManifest("held", "suspend: true"),
		formatTag("spend", "refresh: Live\n"+spendSpec),
		formatTag("plan", "trait: plan"),
		formatTag("beta", "upload: {}"),
		formatSegment("gold", "tag('plan') == 'gold-ursula'"),
		formatLiveSegment("buyers", "did('Paid', '7d')",
			"onEnter: [{destination: crm}, {destination: held}]\nonExit: [{destination: crm}]"),
		formatPaidRule(),
		formatInsight("daily", "range: {last: 7d}\ntrend: {measure: People}"),
		stack.FormatManifest("Dataset", "lottery", lotteryDatasetSpec))
	f.WaitUntilReady("trackingconfig/web", "segment/buyers", "rule/paid")

	formatPageReport := func(userID string) string {
		return formatMessage("track", formatUserID(userID)+`,"event":"Page Report",`+
			`"context":{"page":{"path":"/lottery"}},"properties":{"bucket":"A","indexes":{"won":1}}`)
	}
	f.SendBatch("web",
		formatMessage("page", `"anonymousId":"ursula-phone"`),
		formatMessage("identify", `"userId":"ursula","anonymousId":"ursula-phone","traits":{"plan":"gold-ursula"}`),
		formatIdentify("victor", `{"plan":"free"}`),
		// A track message without an event name is refused.
		formatMessage("track", formatUserID("ursula")))
	f.SendBatch("web",
		formatTrack("ursula", "Paid", `{"total":5}`),
		formatTrack("victor", "Paid", `{"total":7}`),
		formatPageReport("ursula"),
		formatPageReport("victor"),
		// Victor's login on her phone merges nobody, but is recorded as a rejected link.
		formatMessage("identify", `"userId":"victor","anonymousId":"ursula-phone"`))
	receiver.WaitForMessages(4)
	f.admin.MustCall(http.MethodPut, "/v1/tags/beta/upload", `{"id":"user:ursula"}`+"\n"+`{"id":"user:victor"}`)
	f.Footfall("build")
	f.denseIDPattern = f.RunSQL(
		"SELECT arrayStringConcat(groupArray(number), '|') FROM people WHERE person LIKE '%ursula%'")
}

// findTablesWithUrsula returns, sorted, the tables in which any column contains her name or one of her dense ids. It
// reads the columns from system.columns, so a new table is searched too. It skips people.number, the column that
// allocates dense ids, and columns whose type can hold neither value.
func (f erasureFixture) findTablesWithUrsula() []string {
	columns := f.RunSQL(`
		SELECT table, name, type FROM system.columns
		WHERE database = currentDatabase()
			AND table IN (
				SELECT name FROM system.tables
				WHERE database = currentDatabase() AND engine NOT LIKE '%View' AND name NOT LIKE '%_local')
			AND (table, name) != ('people', 'number')
			AND NOT match(type, '^(Date|Bool|UUID|U?Int8|UInt128)')`)
	var searches []string
	for line := range strings.Lines(columns) {
		fields := strings.Split(line, "\t")
		table, column, columnType := fields[0], fields[1], fields[2]
		value := "`" + column + "`"
		if strings.Contains(columnType, "groupBitmap") {
			value = "bitmapToArray(" + value + ")"
		}
		searches = append(searches, fmt.Sprintf(
			`SELECT '%s' AS name FROM %[1]s WHERE match(toString(%s), 'ursula|(^|[^\\w:])(%s)\\b')`,
			table, value, f.denseIDPattern))
	}
	union := strings.Join(searches, " UNION ALL ")
	return strings.Fields(f.RunSQL("SELECT DISTINCT name FROM (" + union + ") ORDER BY name"))
}

func (f erasureFixture) assertUrsulaInNoTable() {
	f.t.Helper()
	assert.Equal(f.t, "tables that contain Ursula", strings.Join(f.findTablesWithUrsula(), " "), "")
}

// checkExport checks that the export of Ursula's data is the same from the CLI and the API, has every kind of record
// about her, and has nothing about Victor.
func (f erasureFixture) checkExport() {
	export := f.Footfall("export", "--anonymous-id", "ursula-phone")
	assert.Equal(f.t, "export from the API", f.admin.MustCall(http.MethodGet, "/v1/exports/user:ursula", ""), export)
	listLengths := map[string]int{}
	for name, value := range decodeJSON[map[string]json.RawMessage](f.t, export) {
		if value[0] == '[' {
			listLengths[name] = len(decodeJSON[[]any](f.t, string(value)))
		}
	}
	assert.DeepEqual(f.t, "lengths of the export's lists", listLengths, map[string]int{
		"datasets": 1, "events": 5, "firings": 3, "ids": 2, "links": 1, "messages": 3, "refusals": 1,
		"segmentHistory": 2, "segments": 2, "tagHistory": 3, "uploads": 1,
	})
	assert.Contains(f.t, export,
		`"timestamp":"2024-02-01T00:00:00.000Z"`, `"properties":{"total":10}`, `"tag":"spend","value":15`)
	assertNotContains(f.t, export, "victor")
}

// checkRejectedRequests checks that unauthorized requests, malformed requests and a dry run start no erasure.
func (f erasureFixture) checkRejectedRequests() {
	analyst := f.admin.WithToken(f.CreateToken("footfall-analyst"))
	const eraseUrsula = `{"ids":["user:ursula"]}`
	for _, c := range []struct {
		client                       *stack.APIClient
		method, path, body, expected string
	}{
		{analyst, http.MethodPost, "/v1/erasures", eraseUrsula, "forbidden"},
		{analyst, http.MethodPost, "/v1/imports/x/undo", "", "forbidden"},
		{analyst, http.MethodGet, "/v1/exports/user:ursula", "", "forbidden"},
		{f.admin, http.MethodGet, "/v1/exports/user:nobody", "", "unknown_id"},
		{f.admin, http.MethodPost, "/v1/erasures", `{"ids":["ursula"]}`, "not an id with its type"},
		{f.admin, http.MethodPost, "/v1/erasures?dryRun=yes", eraseUrsula, "the only parameter is dryRun"},
	} {
		_, body := c.client.Call(c.method, c.path, c.body)
		assert.Contains(f.t, body, c.expected)
	}
	idsPath := f.WriteTempFile("ids.csv", "\ufeffUser ID;Asked\r\nursula;today\r\nnobody;today\r\n")
	assert.Equal(f.t, "dry run", f.Footfall("erase", "-f", idsPath, "--dry-run", "-o", "json"),
		`{"people":1,"events":5,"unknown":["user:nobody"]}`)
	assert.Equal(f.t, "removal count", f.RunSQL("SELECT count() FROM removals"), "0")
}

// checkErasureDuringBuild erases Ursula while a build has her in the result of a slow TagTemplate query. Before the
// erasure finishes, it deletes the Pod of the window worker, which stores events and runs erasures. She must end up in
// no table.
func (f erasureFixture) checkErasureDuringBuild() {
	const slowSQL = "SELECT person, 1 + sleep(3) + sleep(2.9) AS value FROM (SELECT DISTINCT person FROM person_events)"
	f.Apply(formatTagTemplate("slow", slowSQL), formatTag("slow", "template: {name: slow}"))
	// The pattern is split in two so that this query does not match itself.
	f.WaitForSQL(`SELECT count() > 0 FROM system.processes
		WHERE current_database = currentDatabase() AND query LIKE '%sleep(3' || ')%'`, "1")
	response := f.admin.MustCall(http.MethodPost, "/v1/erasures", `{"ids":["anonymous:ursula-phone"]}`)
	removalID := decodeJSON[wire.RemovalResponse](f.t, response).Removal
	f.WaitForSQL("SELECT count() FROM events WHERE sender = 'user:ursula'", "0")
	assert.Equal(f.t, "builds of the slow tag", f.RunSQL("SELECT count() FROM current_builds WHERE name = 'slow'"), "1")
	f.Kubectl("delete", "pod", "-l", stack.FormatRoleSelector("window"), "--wait=false")
	f.Kubectl("delete", "tag/slow")
	assert.WaitUntilEqual(f.t, `{"done":true,"people":1,"events":5}`, func() string {
		return f.admin.MustCall(http.MethodGet, "/v1/removals/"+removalID, "")
	})

	f.assertUrsulaInNoTable()
	status, _ := f.admin.Call(http.MethodGet, "/v1/profiles/anonymous:ursula-phone", "")
	assert.Equal(f.t, "status of her profile", status, http.StatusNotFound)
	assert.Equal(f.t, "members of buyers", f.Footfall("members", "buyers"), "victor")
	assert.Equal(f.t, "members of gold", f.Footfall("members", "gold"), "")
	preview := f.admin.MustCall(http.MethodPost, "/v1/preview", formatPreviewRequest("tag('plan') == 'gold-ursula'"))
	assert.Contains(f.t, preview, `{"members":0,`)
}

// checkErasureSurvivesReplay checks that a replay of the Kafka topic, a repeated import and a build restore neither
// Ursula nor an import that was undone.
func (f erasureFixture) checkErasureSurvivesReplay() {
	undonePath := f.WriteTempFile("undone.csv", "user,time,total\nvictor,2024-02-02,100\n")
	f.Footfall(buildImportArgs(undonePath)...)
	f.Footfall("import", "--undo", undonePath)

	// Without its consumer group, the window worker reads the topic from the start.
	f.Patch("project/shop", "suspend: true")
	f.DeleteWindowConsumerGroup()
	_, body := f.admin.Call(http.MethodPost, "/v1/erasures", `{"ids":["user:victor"]}`)
	assert.Contains(f.t, body, "resume it first")
	f.Patch("project/shop", "suspend: false")
	f.WaitUntilReady("project/shop")
	stack.WaitUntilContains(f.t, `footfall_window_removed_total{kind="erasure"} 6`, func() string {
		_, metrics := getFromMetricsPort(f.Project, "window", "/metrics")
		return metrics
	})

	assert.Contains(f.t, f.Footfall(buildImportArgs(f.ordersPath)...),
		"0 imported, 1 already there, 1 skipped", "the person was erased")
	f.Footfall("build")
	f.assertUrsulaInNoTable()
	assert.Equal(f.t, "values of spend", getTagValues(f.Project, "spend"), "user:victor=27")
	assert.Equal(f.t, "event count", f.RunSQL("SELECT count() FROM events"), "5")
}

// checkLaterEvent checks that an event with Ursula's ids after the erasure creates a person with none of her old data.
func (f erasureFixture) checkLaterEvent() {
	f.SendBatch("web", formatMessage("track",
		`"userId":"ursula","anonymousId":"ursula-phone","event":"Paid","properties":{"total":1}`))
	f.Footfall("build")
	assert.Equal(f.t, "her event count", f.RunSQL("SELECT count() FROM person_events WHERE person = 'user:ursula'"),
		"1")
	assert.Equal(f.t, "her profile", f.admin.MustCall(http.MethodGet, "/v1/profiles/user:ursula", ""),
		`{"person":"user:ursula","ids":["user:ursula","anonymous:ursula-phone"],"traits":{},"tags":{"spend":1},`+
			`"tagNames":{},"segments":["buyers"]}`)
}
