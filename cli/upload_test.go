package cli_test

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestUpload_SendsTypedIDsAndValues(t *testing.T) {
	server := newFakeServer(`{"matched":2}`)
	path := writeTempFile(t, "id,score\n1,2.50\n2,3\n")
	result := server.runCommand(t, "", "upload", "risk", path, "--id-type=phone")

	assert.DeepEqual(t, "requests", server.getTargets(), []string{"PUT /v1/tags/risk/upload"})
	expectedBody := joinLines(`{"id":"phone:1","value":2.5}`, `{"id":"phone:2","value":3}`)
	assert.Equal(t, "body", server.requests[0].body, expectedBody)
	assert.Contains(t, result.stderr, `the values are those of the column "score"`)
	// The fake server has no Kubernetes objects, so the build that follows the upload fails.
	assert.Contains(t, result.err, "the list is stored, but")
}

func TestUpload_InvalidFileSendsNothing(t *testing.T) {
	for content, expectedError := range map[string]string{
		"id\n":                 "pass --allow-empty",
		"id,value\n1,2\n3,x\n": "line 3: the values mix numbers",
	} {
		server := newFakeServer()
		assert.Contains(t, server.runCommand(t, "", "upload", "risk", writeTempFile(t, content)).err, expectedError)
		assert.DeepEqual(t, "requests", server.getTargets(), nil)
	}
}
