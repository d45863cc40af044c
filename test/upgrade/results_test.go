//go:build slow

package upgrade

import (
	"net/http"
	"slices"
	"strings"
)

// currentBuildsSQL lists the current build of each object. The column attempt identifies the run of the build Job that
// produced it, so it changes when the object is rebuilt.
const currentBuildsSQL = "SELECT kind, name, attempt FROM current_builds ORDER BY kind, name"

// resultStatements are the SQL queries whose results an upgrade must preserve. They read the documented tables and
// views, and leave out the background traffic, whose source (TrackingConfig), rule and Destination are named "load".
// The column bucket is the high bits of the integers that stand for people in a bitmap.
var resultStatements = []string{
	`SELECT timestamp, received_at, message_id, source, trusted, type, event, page, user_id, anonymous_id, session_id,
		sender, properties, context, traits, bot, warning FROM events WHERE source != 'load'`,
	"SELECT person, message_id FROM person_events WHERE source != 'load'",
	"SELECT start, source, event, page, events, page_views, senders FROM windows WHERE source != 'load'",
	// In commit 5fd1d57, an identify call can open a session, and counts among its events.
	"SELECT person, count(), max(end), sum(page_views) FROM sessions WHERE person NOT LIKE 'user:load-%' GROUP BY person",
	"SELECT person, message_id FROM session_events WHERE source != 'load' AND type != 'identify'",
	"SELECT received_at, source, reason, detail, message_id, event, sender, body FROM refusals",
	"SELECT * FROM person_ids",
	"SELECT * FROM person_traits",
	"SELECT * FROM identity_conflicts",
	"SELECT * FROM person_tags",
	"SELECT * FROM tag_snapshots",
	"SELECT * FROM segment_members",
	"SELECT * FROM segment_snapshots",
	"SELECT date, segment, members FROM segment_history",
	"SELECT segment, bucket, arraySort(bitmapToArray(bitmap)) FROM segments",
	"SELECT tag, value, bucket, arraySort(bitmapToArray(bitmap)) FROM tags",
	"SELECT * FROM dataset_lottery",
	"SELECT * FROM removals",
	"SELECT cause, id, person, at, outcome, payload, detail FROM firings FINAL WHERE cause != 'ceprule/load'",
	`SELECT destination, id, type, cause, person, at, payload, state, tries, queued_at
		FROM deliveries WHERE destination != 'load'`,
}

// resultRequests are requests to the api worker whose responses do not depend on the time or the background traffic.
var resultRequests = []struct{ method, path, body string }{
	{method: http.MethodGet, path: "/v1/profiles/user:ann"},
	{method: http.MethodGet, path: "/v1/profiles/anonymous:ann-phone"},
	{method: http.MethodGet, path: "/v1/profiles/user:bob"},
	{method: http.MethodGet, path: "/v1/profiles/user:ann/events"},
	{method: http.MethodGet, path: "/v1/segments/buyers/members"},
	{method: http.MethodGet, path: "/v1/segments/high-tier/members"},
	{method: http.MethodGet, path: "/v1/segments/buyers/members/user:ann"},
	{method: http.MethodGet, path: "/v1/datasets/lottery/rows?format=csv"},
	{method: http.MethodGet, path: "/v1/destinations/suspended/deliveries"},
	{method: http.MethodGet, path: "/v1/imports"},
}

// readQueryResults returns what users can read of the Project through SQL, the API, the CLI and object status. Each key
// is a statement, a request path or a label. SQL rows are sorted. An empty result fails the test, because comparing it
// would prove nothing.
func (s *scenario) readQueryResults() map[string]string {
	s.t.Helper()
	results := map[string]string{}
	for _, statement := range resultStatements {
		// RunSQL trims its result, which removes an empty column from whichever row is first or last.
		var rows []string
		for row := range strings.Lines(s.RunSQL(statement)) {
			rows = append(rows, strings.TrimSpace(row))
		}
		slices.Sort(rows)
		results[statement] = strings.Join(rows, "\n")
	}
	api := s.NewAPIClient("footfall-admin")
	for _, request := range resultRequests {
		results[request.path] = api.MustCall(request.method, request.path, request.body)
	}
	results["tags"] = s.GetJSONPath("tagdefinitions", `{range .items[*]}{.metadata.name} {.status.people};{end}`)
	results["rules"] = s.GetJSONPath("ceprules", `{range .items[*]}{.status.revision} {.status.since};{end}`)
	results["insight"] = s.GetJSONPath("insight/conversion", "{.status.headline}")
	results["funnel"] = s.Footfall("query", "conversion")

	for query, result := range results {
		if result == "" {
			s.t.Errorf("the result is empty, and so tests nothing: %s", query)
		}
	}
	return results
}
