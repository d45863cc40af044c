//go:build integration

package api

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

// testFunnelSpec is the body of a query for the people who viewed and then paid.
const testFunnelSpec = `{"range":{"last":"7d"},"funnel":{"steps":[{"event":"Viewed"},{"event":"Paid"}]}}`

// TestRoutes_ReadOnly checks the routes that change no data, so its subtests share one fixture.
func TestRoutes_ReadOnly(t *testing.T) {
	t.Parallel()
	api := newTestAPI(t)
	t.Run("exact responses", api.testExactResponses)
	t.Run("rounded responses", api.testRoundedResponses)
	t.Run("identifying queries", api.testIdentifyingQueries)
	t.Run("invalid requests", api.testInvalidRequests)
	t.Run("timeline pages", api.testTimelinePages)
	t.Run("member lists", api.testMemberLists)
	t.Run("dataset rows", api.testDatasetRows)
}

// responseTest is a request that must succeed, and fragments that its response must contain.
type responseTest struct {
	request  string
	body     string
	expected []string
}

// runResponseTests sends each test's request with token, in a subtest. It checks that the response has status 200,
// conforms to openapi.yaml, and contains the expected fragments.
func (a *testAPI) runResponseTests(t *testing.T, token string, tests []responseTest) {
	for _, test := range tests {
		t.Run(test.request, func(t *testing.T) {
			assert.Contains(t, a.fetchBody(t, token, test.request, test.body), test.expected...)
		})
	}
}

// testExactResponses checks the responses to a caller with every permission, whose counts are not rounded.
func (a *testAPI) testExactResponses(t *testing.T) {
	a.runResponseTests(t, adminToken, []responseTest{
		{request: "GET /v1/openapi.yaml", expected: []string{"openapi: 3.1.0"}},
		{request: "GET /v1/project", expected: []string{`"timeZone":"UTC"`, `"total"`}},
		{request: "GET /v1/caller", expected: []string{`"name":"footfall-admin"`, `"create projects/removals"`}},
		{
			// The bot is excluded, and the phone is counted as user 0.
			request: "GET /v1/activity",
			expected: []string{
				`"total":{"people":25,"events":39,"pageViews":0},"before":{"people":0,"events":0,`,
				`"events":[{"name":"Viewed","people":25,"events":26,"pageViews":0},{"name":"Paid","people":13,`,
			},
		},
		{request: "GET /v1/activity?last=2d", expected: []string{`"total":{"people":25,"events":39,`}},
		{request: "GET /v1/refusals", expected: []string{`[{"source":"web","reason":"no_id","events":3}]`}},
		{
			request:  "GET /v1/names?event=Paid",
			expected: []string{`{"events":["Viewed","Paid"],"properties":["total"],"traits":["name"]}`},
		},
		{request: "GET /v1/tags", expected: []string{`"name":"spend"`, `"people":13,"sum":"78"`}},
		{
			request:  "GET /v1/tags/tier",
			expected: []string{`{"value":"buyer","people":13}`, `{"value":"browser","people":12}`, `"ranges":false`},
		},
		{
			request:  "GET /v1/segments",
			expected: []string{`"match":"did('Paid')","members":13`, `{"name":"unbuilt","match":"true"}`},
		},
		{
			request: "GET /v1/segments/buyers/portrait?tag=tier",
			expected: []string{
				`"members":13,"everyone":25,"tags":[{"tag":"tier"`,
				`{"value":"buyer","people":13,"members":13,"memberPercent":100,"everyonePercent":52,"lift":1.92}`,
				`{"value":"browser","people":12,"members":0,"memberPercent":0,"everyonePercent":48,"lift":0}`,
			},
		},
		{
			request:  "GET /v1/segments/buyers/overlap/viewers",
			expected: []string{`"members":[13,25],"only":[0,12],"both":13,"either":25,"percents":[100,52],"rounded":false`},
		},
		{request: "GET /v1/segments/buyers/history", expected: []string{`"members":13`}},
		{
			request:  "GET /v1/segments/buyers/members/anonymous:phone",
			expected: []string{`{"person":"user:0","segment":"buyers","member":true}`},
		},
		{request: "GET /v1/segments/buyers/members/user:20", expected: []string{`"member":false`}},
		{
			request: "GET /v1/profiles/anonymous:phone",
			expected: []string{`{"person":"user:0","ids":["user:0","anonymous:phone"],"traits":{"name":"=Ada"},` +
				`"tags":{"spend":0,"tier":"buyer"},"tagNames":{"spend":["Business_Orders_Spend_0"]},` +
				`"segments":["buyers","viewers"]}`},
		},
		{
			request:  "POST /v1/profiles",
			body:     `{"ids":["user:unknown","user:20"]}`,
			expected: []string{`{"profiles":[null,{"person":"user:20"`, `"segments":["viewers"]`},
		},
		{
			request:  "POST /v1/preview",
			body:     `{"match":"tag('spend') >= 5 || did('Payd')"}`,
			expected: []string{`"members":8,"everyone":25`, `no event is named \"Payd\"; did you mean \"Paid\"?`},
		},
		{request: "POST /v1/query", body: testFunnelSpec, expected: []string{`"13 of 25 (52.0%) convert"`}},
		{request: "GET /v1/insights", expected: []string{`"name":"checkout"`, `"13 of 25 (52.0%) convert"`}},
		{request: "GET /v1/datasets", expected: []string{`"table":"dataset_layout"`}},
		{request: "GET /v1/datasets/layout", expected: []string{`"people":25`}},
		{request: "GET /v1/rules", expected: []string{`"name":"purchase"`, `"running":false,"matches":0`}},
		{request: "GET /v1/destinations", expected: []string{`"name":"crm","kind":"webhook","mode":"sending"`}},
		{
			request:  "POST /v1/backtests",
			body:     `{"name":"purchase","last":"7d"}`,
			expected: []string{`"people":13`},
		},
		{request: "POST /v1/clicks", body: `{"web":{"value":"Buy"}}`, expected: []string{`"clicks":0`}},
		{
			request: "GET /v1/exports/anonymous:phone",
			expected: []string{
				`{"person":"user:0"`, `"sender":"anonymous:phone"`, `"properties":{"total":0}`,
				`"other":"anonymous:phone"`, `"segment":"buyers"`, `"tag":"tier","value":"buyer"`, `"dataset":"layout"`,
			},
		},
	})
}

// testRoundedResponses checks that a caller without rbac.ReadPeople gets counts that are rounded down to tens, and
// nothing about small groups.
func (a *testAPI) testRoundedResponses(t *testing.T) {
	a.runResponseTests(t, viewerToken, []responseTest{
		{request: "GET /v1/caller", expected: []string{`"permissions":["get projects/counts"]`}},
		{request: "GET /v1/activity", expected: []string{`"total":{"people":20,"events":30,`, `"rounded":true`}},
		{request: "GET /v1/refusals", expected: []string{`"refusals":[]`}},
		{request: "GET /v1/names", expected: []string{`"traits":[]`}},
		{
			request:  "GET /v1/segments/buyers/overlap/viewers",
			expected: []string{`"members":[13,25],"only":[3,15],"both":10,"either":28,"percents":[100,52],"rounded":true`},
		},
		{
			request: "GET /v1/segments/buyers/portrait?tag=tier",
			expected: []string{
				`"everyone":20`,
				`{"value":"buyer","people":13,"members":10,"memberPercent":100,"everyonePercent":52,"lift":1.92}`,
				`{"value":"browser","people":12,"members":0,"everyonePercent":48}`,
			},
		},
		{
			request:  "POST /v1/preview",
			body:     `{"match":"tag('tier') == 'buyer'"}`,
			expected: []string{`"members":10,"everyone":20`},
		},
		{request: "POST /v1/query", body: testFunnelSpec, expected: []string{`"10 of 20 (52.0%) convert"`}},
	})

	var spend wire.Tag
	assert.NoError(t, json.Unmarshal([]byte(a.fetchBody(t, viewerToken, "GET /v1/tags/spend", "")), &spend))
	assert.Equal(t, "min, max and sum of a tag", spend.Min+spend.Max+spend.Sum, "")
}

// testIdentifyingQueries checks that an expression that can select one person is forbidden without rbac.ReadPeople.
func (a *testAPI) testIdentifyingQueries(t *testing.T) {
	tests := []struct{ request, body string }{
		{"POST /v1/preview", `{"match":"traits.name == 'Ada'"}`},
		{"POST /v1/preview", `{"match":"tag('spend') == 7"}`},
		{"POST /v1/preview", `{"match":"did('Paid', '7d', properties.total == 7)"}`},
		{"POST /v1/query", `{"range":{"last":"7d"},"trend":{"where":"properties.total == 7"}}`},
		{"POST /v1/query", `{"range":{"last":"7d"},"audience":"traits.name == 'Ada'","trend":{}}`},
	}
	for _, test := range tests {
		status, body := a.sendRequest(t, viewerToken, test.request, test.body)
		assert.Equal(t, "status of "+test.body, status, http.StatusForbidden)
		assert.Contains(t, body, "can single out a person")
	}
}

// testInvalidRequests checks the status and the error message of each invalid request.
func (a *testAPI) testInvalidRequests(t *testing.T) {
	const (
		badRequest = http.StatusBadRequest
		notFound   = http.StatusNotFound
	)
	tests := []struct {
		request, body   string
		expectedStatus  int
		expectedMessage string
	}{
		{"GET /v1/activity?last=25h", "", badRequest, "last must be a length of time of up to 24h"},
		{"GET /v1/refusals?last=367d", "", badRequest, "up to 366d"},
		{"GET /v1/tags/spent", "", notFound, `there is no tag named "spent"; did you mean "spend"?`},
		{"GET /v1/datasets/other", "", notFound, `there is no dataset named "other"`},
		{"GET /v1/datasets/layout/rows?format=xml", "", badRequest, "must be csv or parquet"},
		{"GET /v1/segments/unbuilt/members", "", notFound, "segment unbuilt has not been built"},
		{"GET /v1/segments/buyers/members?limit=0", "", badRequest, "limit must be a positive integer"},
		{"GET /v1/segments/buyers/members?format=xml", "", badRequest, "must be jsonl or csv"},
		{"GET /v1/segments/buyers/members?tag=other", "", notFound, `there is no tag named "other"`},
		{"GET /v1/segments/buyers/overlap/viewer", "", notFound, `did you mean "viewers"?`},
		{"GET /v1/profiles/42", "", badRequest, `"42" is not an id with its type`},
		{"GET /v1/profiles/user:unknown", "", notFound, `nobody has the id "user:unknown"`},
		{"GET /v1/profiles/anonymous:crawler", "", notFound, "nobody has the id"},
		{"GET /v1/profiles/user:0/events?limit=1001", "", badRequest, "limit must be from 1 to 1000"},
		{"GET /v1/profiles/user:0/events?cursor=abc", "", badRequest, "cursor must be"},
		{"POST /v1/profiles", `{"id":["user:0"]}`, badRequest, `the body must be {"ids": [...]}`},
		{"POST /v1/preview", `{"match":"segment('unbuilt')"}`, badRequest, "has not been built"},
		{"POST /v1/preview", `{"match":"did("}`, badRequest, "spec.match"},
		{"POST /v1/query", `{"range":{"last":"7d"},"trends":{}}`, badRequest, `"trends"`},
		{
			"POST /v1/query", `{"range":{"from":"2020-01-01"},"retention":{}}`,
			http.StatusUnprocessableEntity, "the range holds more than",
		},
		{
			"POST /v1/query/people", `{"spec":` + testFunnelSpec + `,"cell":{"step":3}}`,
			badRequest, "cell.step: must be from 1 to 2",
		},
		{"POST /v1/backtests", `{}`, badRequest, "give exactly one of name and manifest"},
		{"POST /v1/backtests", `{"name":"purchases"}`, notFound, `did you mean "purchase"?`},
		{"POST /v1/backtests", `{"name":"purchase","to":"2026-01-01"}`, badRequest, "give either last, or from"},
		{"GET /v1/tail?source=other", "", notFound, `there is no source named "other"`},
		{"GET /v1/tail?since=25h", "", badRequest, "since must be"},
		{"GET /v1/tail?after=1", "", badRequest, "after must come from the end of a recent tail"},
		{"GET /v1/destinations/other/deliveries", "", notFound, `there is no destination named "other"`},
		{"POST /v1/destinations/crm/drop", "", badRequest, `state is "", and must be one of`},
		{"POST /v1/destinations/crm/drop?state=dead&cause=", "", badRequest, "cause is empty"},
		{"POST /v1/destinations/crm/release", "", http.StatusConflict, "destination crm is not halted"},
		{"POST /v1/imports/file", `{"messageId":"m"}`, badRequest, "line 1: a row needs a messageId, a timestamp"},
		{"POST /v1/imports/file?dryRun=yes", "", badRequest, "the only parameter is dryRun"},
		{"POST /v1/imports/other/undo", "", notFound, `no stored event came from the import "other"`},
		{"PUT /v1/tags/invited/upload", "\n" + `{"id":"42"}`, badRequest, "row 2: id must be a type, a colon"},
		{"POST /v1/splits", `{"ids":["user:1","user:2"]}`, badRequest, "are not two ids of one person"},
		{"POST /v1/erasures", `{"ids":[]}`, badRequest, "an erasure takes from 1 to 100000 ids"},
		{"POST /v1/erasures?dryRun=yes", `{"ids":["user:1"]}`, badRequest, "the only parameter is dryRun"},
		{"GET /v1/removals/1", "", notFound, `there is no removal "1"`},
		{"GET /v1/exports/user:unknown", "", notFound, "nobody has the id"},
	}
	for _, test := range tests {
		t.Run(test.request, func(t *testing.T) {
			status, body := a.sendRequest(t, adminToken, test.request, test.body)
			assert.Equal(t, "status", status, test.expectedStatus)
			var response wire.Error
			assert.NoError(t, json.Unmarshal([]byte(body), &response))
			assert.Contains(t, response.Message, test.expectedMessage)
		})
	}
}

// testTimelinePages checks that a person's events are paginated newest first, across all of their ids.
func (a *testAPI) testTimelinePages(t *testing.T) {
	formatEvents := func(page wire.Timeline) []string {
		var events []string
		for _, e := range page.Events {
			events = append(events, e.Sender+" "+e.Event)
		}
		return events
	}
	const request = "GET /v1/profiles/user:0/events?limit=2"
	first := fetchJSON[wire.Timeline](t, a, request, "")
	assert.DeepEqual(t, "first page", formatEvents(first), []string{"user:0 Paid", "user:0 Viewed"})

	second := fetchJSON[wire.Timeline](t, a, request+"&cursor="+first.Next, "")
	assert.DeepEqual(t, "second page", formatEvents(second), []string{"anonymous:phone Viewed"})
	assert.Equal(t, "cursor of the last page", second.Next, "")
}

// testMemberLists checks the exports of a segment's members and of the people who dropped out of a funnel.
func (a *testAPI) testMemberLists(t *testing.T) {
	buyersCSV := a.fetchBody(t, adminToken, "GET /v1/segments/buyers/members?format=csv&tag=spend&trait=name", "")
	assert.Equal(t, "CSV line count", strings.Count(buyersCSV, "\n"), 1+testBuyerCount)
	assert.Contains(t, buyersCSV,
		"person,userId,anonymousId,tags.spend,traits.name\n", "\nuser:0,0,,0,'=Ada\n", "\nuser:12,12,,12,\n")

	limited := a.fetchBody(t, adminToken, "GET /v1/segments/buyers/members?limit=2", "")
	assert.Equal(t, "line count with a limit", strings.Count(limited, "\n"), 2)

	dropped := a.fetchBody(t, adminToken, "POST /v1/query/people?tag=tier",
		`{"spec":`+testFunnelSpec+`,"cell":{"step":2,"dropped":true}}`)
	const nonBuyerCount = testUserCount - testBuyerCount
	assert.Equal(t, "people who did not pay", strings.Count(dropped, "\n"), nonBuyerCount)
	assert.Equal(t, "browsers among them", strings.Count(dropped, `"tags":{"tier":"browser"}`), nonBuyerCount)
}

// testDatasetRows checks the export of a dataset as CSV and as Parquet. A person's events can fall on two days, so the
// assertions do not depend on a fixed number of rows.
func (a *testAPI) testDatasetRows(t *testing.T) {
	rowCount := *fetchJSON[wire.Dataset](t, a, "GET /v1/datasets/layout", "").Rows

	rowsCSV := a.fetchBody(t, adminToken, "GET /v1/datasets/layout/rows", "")
	assert.Equal(t, "CSV line count", int64(strings.Count(rowsCSV, "\n")), 1+rowCount)
	assert.Contains(t, rowsCSV, "date,user_id,bucket_id,revenue,person\n", ",12,A,12,user:12\n")

	encoded := a.fetchBody(t, adminToken, "GET /v1/datasets/layout/rows?format=parquet", "")
	file, err := parquet.OpenFile(strings.NewReader(encoded), int64(len(encoded)))
	assert.NoError(t, err)
	assert.Equal(t, "Parquet row count", file.NumRows(), rowCount)
	assert.DeepEqual(t, "Parquet columns", file.Schema().Columns(),
		[][]string{{"date"}, {"user_id"}, {"bucket_id"}, {"revenue"}, {"person"}})
}
