package cli_test

import (
	"errors"
	"io"
	"net/http"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestTail_FormatsLinesAndFailsIfStreamIsTruncated(t *testing.T) {
	const common = `"receivedAt":"2026-11-01T10:00:00Z","source":"web"`
	server := newFakeServer(joinLines(
		`{"kind":"event",`+common+`,"event":"Paid","sender":"user:1","bot":true,"properties":{"s":"`+"\u009b"+`"}}`,
		`{"kind":"refusal",`+common+`,"reason":"invalid","detail":"a\nb"}`,
		`{"kind":"gap","skipped":7}`,
		`{"kind":"notice","detail":"slow"}`,
	))
	result := server.runCommand(t, "", "tail")
	if !errors.Is(result.err, io.EOF) {
		t.Errorf("expected an error that wraps io.EOF, got %v", result.err)
	}
	assert.DeepEqual(t, "output", result.stdout, joinLines(
		`10:00:00.000  web  Paid  user:1  BOT  {"s":"\u009b"}`,
		`10:00:00.000  web  -  -  REFUSED invalid: "a\nb"`,
		`... 7 left out; narrow the tail with --source, --event or --refused`,
	))
	assert.Equal(t, "standard error", result.stderr, "footfall: slow\n")
}

func TestTail_ResumesAfterStreamEnds(t *testing.T) {
	t.Parallel()
	server := &fakeServer{responses: []fakeResponse{
		{body: `{"kind":"end","detail":"the Pod is stopping","after":"123"}`},
		{status: http.StatusForbidden, body: `{"message":"access revoked"}`},
	}}
	result := server.runCommand(t, "", "tail", "--event=Paid")
	assert.Contains(t, result.err, "access revoked")
	assert.DeepEqual(t, "requests", server.getTargets(), []string{
		"GET /v1/tail?event=Paid&refused=false&since=5m&source=",
		"GET /v1/tail?after=123&event=Paid&refused=false&since=5m&source=",
	})
}
