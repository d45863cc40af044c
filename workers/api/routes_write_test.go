//go:build integration

package api

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
)

// TestRoutes_Mutating checks the routes that change data. The subtests share one fixture, and change different parts of
// it. The last two stop it from serving normally.
func TestRoutes_Mutating(t *testing.T) {
	t.Parallel()
	api := newTestAPI(t)
	t.Run("send and deliveries", api.testSendAndDeliveries)
	t.Run("upload", api.testUpload)
	t.Run("split", api.testSplit)
	t.Run("import and undo", api.testImportAndUndo)
	t.Run("erasure", api.testErasure)
	t.Run("restore", api.testRestore)
	t.Run("suspended Project", api.testSuspendedProject)
	t.Run("tail", api.testTail)
}

// formatImportRow returns one line of an import, with an event from an hour ago.
func formatImportRow(messageID, userID, eventName string) string {
	timestamp := time.Now().Add(-time.Hour).Format(time.RFC3339)
	return fmt.Sprintf(`{"messageId":%q,"userId":%q,"event":%q,"timestamp":%q,"properties":{}}`+"\n",
		messageID, userID, eventName, timestamp)
}

// testSendAndDeliveries enqueues a message for each member of a segment, and then lists, drops and retries those
// messages. It also checks that a halted Destination can be released.
func (a *testAPI) testSendAndDeliveries(t *testing.T) {
	const send = "POST /v1/segments/buyers/sends"
	assertQueued := func(description, body string, expected int64) {
		t.Helper()
		actual := fetchJSON[wire.SendResponse](t, a, send, body)
		assert.Equal(t, description, actual, wire.SendResponse{Members: testBuyerCount, Queued: expected})
	}
	assertQueued("without atMost", `{"destination":"crm"}`, 0)
	status, _ := a.sendRequest(t, adminToken, send, `{"destination":"crm","atMost":12}`)
	assert.Equal(t, "status above atMost", status, http.StatusConflict)
	assertQueued("within atMost", `{"destination":"crm","atMost":13}`, testBuyerCount)

	const destination = "/v1/destinations/crm"
	listDeliveries := func(query string) []wire.Delivery {
		return fetchJSON[wire.DeliveryList](t, a, "GET "+destination+"/deliveries?"+query, "").Deliveries
	}
	changeDeliveries := func(action string) int64 {
		return fetchJSON[wire.DeliveryChangeResponse](t, a, "POST "+destination+action, "").Messages
	}
	pending := listDeliveries("state=pending&cause=buyers")
	assert.Equal(t, "pending messages", len(pending), testBuyerCount)
	assert.Equal(t, "messages with a limit", len(listDeliveries("limit=5")), 5)

	assert.Equal(t, "dropped by id", changeDeliveries("/drop?state=pending&id="+pending[0].ID), 1)
	assert.Equal(t, "id of the dropped message", listDeliveries("state=dropped")[0].ID, pending[0].ID)
	assert.Equal(t, "retried", changeDeliveries("/retry?state=pending"), testBuyerCount-1)

	getMode := func() string {
		return fetchJSON[wire.DestinationList](t, a, "GET /v1/destinations", "").Destinations[0].Mode
	}
	assert.NoError(t, outbox.RecordHalt(t.Context(), a.server.db, "crm", testBuyerCount))
	assert.Equal(t, "mode after a halt", getMode(), "halted")
	assert.Equal(t, "released", changeDeliveries("/release"), testBuyerCount-1)
	assert.Equal(t, "mode after the release", getMode(), "sending")
}

// testUpload checks that an upload with conflicting values is rejected and not recorded, and that a valid one reports
// how many of its ids belong to known people.
func (a *testAPI) testUpload(t *testing.T) {
	const upload = "PUT /v1/tags/invited/upload"
	countUploads := func() uint64 {
		var count uint64
		assert.NoError(t, a.server.db.NewQuery().ScanRow(t.Context(), "SELECT count() FROM uploads", &count))
		return count
	}
	status, body := a.sendRequest(t, adminToken, upload, `{"id":"user:1","value":1}`+"\n"+`{"id":"user:1","value":2}`)
	assert.Equal(t, "status for conflicting values", status, http.StatusBadRequest)
	assert.Contains(t, body, "is listed with different values")
	assert.Equal(t, "uploads after a failure", countUploads(), 0)

	// The two values of user 2 are the same string.
	rows := strings.Join([]string{
		`{"id":"user:1"}`, `{"id":"user:2","value":"a"}`, `{"id":"user:2","value":"\u0061"}`, `{"id":"user:unknown"}`,
	}, "\n")
	actual := fetchJSON[wire.UploadResponse](t, a, upload, rows)
	assert.Equal(t, "response", actual, wire.UploadResponse{Matched: 2, Unmatched: 1})
	assert.Equal(t, "uploads after a success", countUploads(), 1)
}

// testSplit checks that splitting two ids of one person makes them two people.
func (a *testAPI) testSplit(t *testing.T) {
	split := fetchJSON[wire.Split](t, a, "POST /v1/splits", `{"ids":["user:0","anonymous:phone"]}`)
	assert.Equal(t, "people after the split", split.People, [2]string{"user:0", "anonymous:phone"})
	person := fetchJSON[wire.Profile](t, a, "GET /v1/profiles/user:0", "")
	assert.DeepEqual(t, "ids after the split", person.IDs, []string{"user:0"})
}

// testImportAndUndo imports events and undoes the import, and checks that further rows of that import are dropped.
func (a *testAPI) testImportAndUndo(t *testing.T) {
	rows := formatImportRow("1", "new", "Paid") + formatImportRow("2", "new", "Paid") + formatImportRow("3", "", "Paid")
	assert.DeepEqual(t, "response", fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/file.1", rows),
		wire.ImportResponse{Accepted: 2, Refused: map[string]int{"no_id": 1}, Dropped: map[string]int{}})
	assert.Equal(t, "stored events", fetchJSON[wire.ImportStatus](t, a, "GET /v1/imports/file.1", "").Imported, 2)
	assert.Contains(t, a.fetchBody(t, adminToken, "GET /v1/imports", ""), `"id":"file"`, `"events":2`)

	dryRun := fetchJSON[wire.RemovalResponse](t, a, "POST /v1/imports/file/undo?dryRun=true", "")
	assert.DeepEqual(t, "dry run", dryRun, wire.RemovalResponse{People: 1, Events: 2})

	fetchJSON[wire.RemovalResponse](t, a, "POST /v1/imports/file/undo", "")
	retry := fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/file.2", formatImportRow("4", "new", "Paid"))
	assert.DeepEqual(t, "dropped during the undo", retry.Dropped, map[string]int{"the import is being undone": 1})
}

// testErasure checks the dry run and the status of an erasure, and that an import then drops the erased ids' events.
func (a *testAPI) testErasure(t *testing.T) {
	const body = `{"ids":["user:5","user:absent"]}`
	importEvents := func() wire.ImportResponse {
		rows := formatImportRow("1", "5", "Paid") + formatImportRow("2", "absent", "Paid")
		return fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/after-erasure", rows)
	}
	dryRun := fetchJSON[wire.RemovalResponse](t, a, "POST /v1/erasures?dryRun=true", body)
	assert.DeepEqual(t, "dry run", dryRun, wire.RemovalResponse{People: 1, Events: 2, Unknown: []string{"user:absent"}})

	// An import is in progress, and one of its two stored rows is about to be erased.
	earlierRows := formatImportRow("a", "5", "Paid") + formatImportRow("b", "other", "Paid")
	accepted := fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/running", earlierRows)
	erasure := fetchJSON[wire.RemovalResponse](t, a, "POST /v1/erasures", body)
	stored := fetchJSON[wire.ImportStatus](t, a, "GET /v1/imports/running", "")
	assert.Equal(t, "imported during the erasure", stored.Imported, 1)
	assert.Greater(t, "deletion version", stored.DeletionVersion, accepted.DeletionVersion)
	recounted := fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/running?dryRun=true", earlierRows)
	assert.Equal(t, "accepted by a dry run", recounted.Accepted, 1)
	assert.Equal(t, "status after a dry run", fetchJSON[wire.ImportStatus](t, a, "GET /v1/imports/running", ""), stored)

	status := fetchJSON[wire.RemovalStatus](t, a, "GET /v1/removals/"+erasure.Removal, "")
	assert.Equal(t, "status before the purge", status, wire.RemovalStatus{Done: false})
	// The shared deletion-log cache must notice the erasure at once, for the unknown id too.
	assert.DeepEqual(t, "dropped after the erasure", importEvents().Dropped, map[string]int{"the person was erased": 2})
}

// testRestore checks that no route is served from a database that lacks an erasure which the api worker acknowledged.
func (a *testAPI) testRestore(t *testing.T) {
	db := a.server.db
	getStatus := func() int {
		status, _ := a.sendRequest(t, adminToken, "GET /v1/profiles/user:5", "")
		return status
	}
	execTestSQL(t, db, "CREATE TABLE removal_log_backup ENGINE = MergeTree ORDER BY removal AS SELECT * FROM removal_log")
	execTestSQL(t, db, "TRUNCATE TABLE removal_log")
	assert.WaitUntilEqual(t, http.StatusServiceUnavailable, getStatus)
	_, body := a.sendRequest(t, adminToken, "GET /v1/segments/buyers/members", "")
	assert.Contains(t, body, "the database was restored")

	execTestSQL(t, db, "INSERT INTO removal_log SELECT * FROM removal_log_backup")
	assert.Equal(t, "status once the erasure is recorded", getStatus(), http.StatusOK)
}

// testSuspendedProject checks that an erasure gets status 409 while the Project is suspended. It leaves the Project
// suspended.
func (a *testAPI) testSuspendedProject(t *testing.T) {
	config := *a.server.currentConfig.Load()
	config.Projects = []configstore.Entry[v1alpha1.ProjectSpec]{{Spec: v1alpha1.ProjectSpec{Suspend: true}}}
	a.server.currentConfig.Store(&config)

	status, body := a.sendRequest(t, adminToken, "POST /v1/erasures", `{"ids":["user:6"]}`)
	assert.Equal(t, "status", status, http.StatusConflict)
	assert.Contains(t, body, `"code":"suspended"`)
}

// testTail checks that GET /v1/tail streams new events that match its filter, and ends with a resume position when the
// Pod shuts down. It leaves the server draining.
func (a *testAPI) testTail(t *testing.T) {
	importEvent := func(messageID, eventName string) {
		fetchJSON[wire.ImportResponse](t, a, "POST /v1/imports/tailed", formatImportRow(messageID, "7", eventName))
	}
	response := a.startRequest(t, adminToken, "GET /v1/tail?event=Tailed", "")
	defer func() { _ = response.Body.Close() }()
	scanner := bufio.NewScanner(response.Body)
	readLine := func() wire.TailLine {
		t.Helper()
		if !scanner.Scan() {
			t.Fatalf("expected another line, got the end of the stream (error %v)", scanner.Err())
		}
		assert.NoError(t, a.spec.ValidateResponse(response, scanner.Text()))
		var line wire.TailLine
		assert.NoError(t, json.Unmarshal(scanner.Bytes(), &line))
		return line
	}

	importEvent("filtered", "Other")
	for _, messageID := range []string{"first", "second"} {
		importEvent(messageID, "Tailed")
		line := readLine()
		assert.Equal(t, "line", line.Kind+" "+line.MessageID, "event "+messageID)
	}

	a.startDraining()
	end := readLine()
	assert.Equal(t, "kind of the last line", end.Kind, wire.TailEnd)
	// Clients hold "after" across a restart, so its unit, Unix microseconds, is fixed.
	afterMicros, err := strconv.ParseInt(end.After, 10, 64)
	assert.NoError(t, err)
	assert.Less(t, "age of the resume position", time.Since(time.UnixMicro(afterMicros)).Abs(), time.Hour)
}
