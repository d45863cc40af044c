//go:build integration

package api

import "testing"

// The overview counts activity, from both the five-minute windows and the events.
func TestGetActivity_ExcludesIdentifyCallsAndRuleEvents(t *testing.T) {
	t.Parallel()
	api := newTestAPI(t)
	execTestSQL(t, api.server.db, `
		INSERT INTO events (sender, type, event, source, message_id, timestamp, received_at, stored_at)
		SELECT *, now() - 600, now() - 600, now() FROM (
			SELECT concat('user:imported-', toString(number)), 'identify', '', 'crm', 'm' FROM numbers(2000)
			UNION ALL SELECT 'user:server-match', 'track', 'Nudged', 'ceprule/nudge', 'm'
			UNION ALL SELECT 'user:device-match', 'track', 'Paid', 'web', 'ceprule/nudge/1.1')`)
	expected := []string{
		`"total":{"people":25,"events":39,`, `{"name":"Paid","people":13,"events":13,`,
		`"sources":[{"name":"web","people":25,"events":39,"pageViews":0}]`, `"partial":true}],"events"`,
	}
	api.runResponseTests(t, adminToken, []responseTest{
		{request: "GET /v1/activity?last=1h", expected: expected},
		{request: "GET /v1/activity?last=2d", expected: expected},
	})
}
