package cli_test

import (
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestTimeline_FollowsCursorUpToLimit(t *testing.T) {
	server := newFakeServer(
		`{"next":"a+b","events":[
			{"timestamp":"2026-11-01T10:00:01Z","source":"web","type":"track","event":"Paid","properties":{"n":1}}]}`,
		`{"next":"c","events":[
			{"timestamp":"2026-11-01T10:00:00Z","source":"web","type":"identify","traits":{"a":2}}]}`,
	)
	result := server.runCommand(t, "", "timeline", "--user-id=1", "--limit=1200")
	assert.NoError(t, result.err)
	assert.DeepEqual(t, "requests", server.getTargets(), []string{
		"GET /v1/profiles/user:1/events?limit=1000&cursor=",
		"GET /v1/profiles/user:1/events?limit=200&cursor=a%2Bb",
	})
	assert.DeepEqual(t, "output", result.stdout, joinLines(
		`2026-11-01 10:00:01.000  web         Paid                      {"n":1}`,
		`2026-11-01 10:00:00.000  web         identify                  {"a":2}`,
	))
	assert.Contains(t, result.stderr, "There are older events")
}
