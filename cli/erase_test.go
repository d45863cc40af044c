package cli_test

import (
	"net/http"
	"testing"

	"footfall.dev/footfall/test/assert"
)

const erasureResponse = `{"removal":"r1","events":1,"people":2,"unknown":["phone:9"]}`

func TestErase_CombinesIDsAndWaitsUntilDone(t *testing.T) {
	t.Parallel()
	server := newFakeServer(erasureResponse, `{"error":"disk full"}`, `{"done":true}`)
	path := writeTempFile(t, "name,user_id\nAnn,7\nBob,\n")
	result := server.runCommand(t, "", "erase", "--user-id=1", "--anonymous-id=x", "--id=phone:9", "-f", path)
	assert.NoError(t, result.err)

	assert.Equal(t, "request body", server.requests[0].body, `{"ids":["phone:9","user:1","anonymous:x","user:7"]}`)
	assert.DeepEqual(t, "requests", server.getTargets(),
		[]string{"POST /v1/erasures?dryRun=false", "GET /v1/removals/r1", "GET /v1/removals/r1"})
	assert.Equal(t, "output", result.stdout, "erased: 1 event of 2 people\n")
	assert.Contains(t, result.stderr, "id: 1\n", "1 id, such as phone:9\n", "trying again: disk full\n")
}

// With --wait=false, the command sends one request and prints what is being erased.
func TestErase_WithoutWaiting(t *testing.T) {
	server := newFakeServer(erasureResponse)
	result := server.runCommand(t, "", "erase", "--user-id=1", "--wait=false")
	assert.NoError(t, result.err)
	assert.Equal(t, "output", result.stdout, "being erased: 1 event of 2 people\n")
	assert.Equal(t, "request count", len(server.requests), 1)
}

func TestErase_FailedWaitSaysTheRemovalIsRecorded(t *testing.T) {
	server := &fakeServer{responses: []fakeResponse{
		{body: erasureResponse},
		{status: http.StatusInternalServerError, body: `{"message":"broken"}`},
	}}
	assert.Contains(t, server.runCommand(t, "", "erase", "--user-id=1").err, "removal r1 is recorded", "broken")
}

// The command prints the final counts of the deletion (the purge), which are higher than those of the request if an
// import has stored more of the person's events in the meantime.
func TestErase_PrintsWhatThePurgeDeleted(t *testing.T) {
	server := newFakeServer(erasureResponse, `{"done":true,"events":500,"people":1}`)
	result := server.runCommand(t, "", "erase", "--user-id=1")
	assert.NoError(t, result.err)
	assert.Equal(t, "output", result.stdout, "erased: 500 events of 2 people\n")
}
