package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

const projectResponse = `{"timeZone":"UTC"}`

// runImport runs `footfall import` against server, on a file that has content and the columns user and time.
func runImport(t *testing.T, server *fakeServer, content string, flags ...string) commandResult {
	t.Helper()
	args := []string{"import", writeTempFile(t, content), "--user-id=user", "--time=time", "--event-name=Paid"}
	return server.runCommand(t, "", append(args, flags...)...)
}

func TestImport_ReportsSkippedRowsByReason(t *testing.T) {
	content := "user,time\n,2024-02-01\n" + strings.Repeat("a,2024-02-01\n", 6)
	responses := []string{
		projectResponse,
		`{"accepted":3,"refused":{"too large":1},"dropped":{"erased":2}}`,
		`{"imported":2}`,
	}

	result := runImport(t, newFakeServer(responses...), content)
	assert.NoError(t, result.err)
	assert.DeepEqual(t, "text output", result.stdout, joinLines(
		"2 imported, 1 already there, 4 skipped",
		"  1 skipped: no user id (first on line 2)",
		"  1 skipped: too large (kept in the refusals table)",
		"  2 skipped: erased",
	))

	result = runImport(t, newFakeServer(responses...), content, "-o=json")
	assert.NoError(t, result.err)
	assert.Contains(t, result.stdout,
		`{"imported":2,"duplicates":1,"skipped":4,"skippedByReason":{"erased":2,"no user id":1,"too large":1},"id":"`)
}

func TestImport_SendsBatchesInFileOrder(t *testing.T) {
	largeValue := strings.Repeat("x", 1<<20)
	content := "user,time,v\na,2024-02-01," + largeValue + "\nb,2024-02-01," + largeValue + "\nc,2024-02-01,x\n"
	server := newFakeServer(projectResponse, `{"accepted":2}`, `{"accepted":1}`, `{"imported":3}`)
	result := runImport(t, server, content)
	assert.NoError(t, result.err)
	assert.Equal(t, "output", result.stdout, "3 imported, 0 already there, 0 skipped\n")
	assert.Equal(t, "rows in the first batch", strings.Count(server.requests[1].body, "\n"), 2)
	assert.Contains(t, server.requests[2].body, `"userId":"c"`)
}

func TestImport_AmbiguousFileSendsNoRows(t *testing.T) {
	server := newFakeServer(projectResponse)
	result := runImport(t, server, "user,time\na,01/02/2024\n")
	assert.Contains(t, result.err, "--date-order")
	assert.DeepEqual(t, "requests", server.getTargets(), []string{"GET /v1/project"})
}

func TestImport_FailedRequestAdvisesRetry(t *testing.T) {
	server := &fakeServer{responses: []fakeResponse{
		{body: projectResponse},
		{status: http.StatusInternalServerError, body: `{"message":"broken"}`},
	}}
	result := runImport(t, server, "user,time\na,2024-02-01\n")
	assert.Contains(t, result.err, "broken; run the same command again, and no row will be counted twice")
}

func TestImportUndo_AcceptsFileOrID(t *testing.T) {
	const importID = "e1e06d059478e8d7"
	for _, pathOrID := range []string{importID, writeTempFile(t, "user,time\na,2024-02-01\na,2024-02-01\n")} {
		server := newFakeServer(`{"events":2,"people":1}`)
		result := server.runCommand(t, "", "import", "--undo", "--dry-run", pathOrID)
		assert.NoError(t, result.err)
		assert.Equal(t, "output", result.stdout, "would be removed: 2 events of 1 person\n")
		expectedTarget := "POST /v1/imports/" + importID + "/undo?dryRun=true"
		assert.DeepEqual(t, "requests", server.getTargets(), []string{expectedTarget})
	}
}

// The api worker accepts three rows. An erasure then deletes two of them, which must not be reported as duplicates.
func TestImport_RecountsRowsAfterConcurrentErasure(t *testing.T) {
	const status = `{"imported":1,"deletionVersion":2}`
	server := newFakeServer(projectResponse, `{"accepted":3}`, status,
		`{"accepted":1,"dropped":{"the person was erased":2},"deletionVersion":2}`, status)
	result := runImport(t, server, "user,time\na,2024-02-01\na,2024-02-02\nb,2024-02-01\n,2024-02-01\n")
	assert.NoError(t, result.err)
	assert.DeepEqual(t, "output", result.stdout, joinLines(
		"1 imported, 0 already there, 3 skipped",
		"  1 skipped: no user id (first on line 5)",
		"  2 skipped: the person was erased",
	))
	assert.Contains(t, server.getTargets()[3], "?dryRun=true")
}
