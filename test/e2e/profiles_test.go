//go:build slow

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/stack"
)

const (
	// specialCharactersID is a user id with characters that are special in a URL path and in SQL.
	specialCharactersID = "a/../b?c %d'"
	// expectedProfile is the profile of user:u, whose numbers do not fit in a float64.
	expectedProfile = `{"person":"user:u","ids":["user:u","anonymous:x"],` +
		`"traits":{"card":18446744073709551616,"plan":"pro"},` +
		`"tags":{"kinds":["jam","tea"],"spend":9007199254740993.5},` +
		`"tagNames":{"kinds":["A_B_C_jam","A_B_C_tea"],"spend":["Business_Orders_Spend_9007199254740993.5"]},` +
		`"segments":["payers"]}`
)

// profilesFixture is a Project whose tags and segments are built for a few people, and an API client with the analyst
// role.
type profilesFixture struct {
	fixture
	api *stack.APIClient
}

// The API returns the expected profiles, segment members and timelines, and rejects invalid requests.
func TestProfiles_LookupsExportsAndTimelines(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	addTrustedSource(p)
	p.Apply(formatSource("mini", "writeKey: mini\nuserIdType: mini-program"))
	p.WaitUntilReady("source/mini")
	p.SendBatch("web",
		formatMessage("track", `"event":"Paid","anonymousId":"x","properties":{"total":9007199254740993,"kind":"tea"}`),
		formatMessage("identify", `"anonymousId":"x","traits":{"plan":"free","gone":1,"card":18446744073709551616}`),
		formatMessage("identify", `"anonymousId":"x","userId":"u","traits":{"plan":"pro","gone":null}`),
		formatTrack("u", "Paid", `{"total":0.5,"kind":"jam"}`),
		formatTrack("=1+1", "Paid", `{"total":-2.5}`),
		formatIdentify("=1+1", `{"plan":"-2,\"x\""}`),
		formatMessage("track", `"event":"Paid","anonymousId":"visitor","properties":{"total":7}`),
		formatMessage("track", `"event":"Viewed","anonymousId":"tablet"`),
		formatTrack(specialCharactersID, "Viewed", "{}"))
	p.SendBatch("mini", formatTrack("m", "Paid", `{"total":1}`))
	p.Apply(
		formatTag("spend", "path: [Business, Orders, Spend]\n"+spendSpec),
		formatTag("kinds",
			"path: [A, B, C]\naggregate: {event: Paid, function: MostFrequent, of: properties.kind, top: 2}"),
		formatSegment("payers", "did('Paid')"),
		formatSegment("others", "!did('Paid')"),
		formatSegment("nobody", "false"))
	p.Footfall("build")

	api := p.NewAPIClient("footfall-analyst")
	for _, c := range []struct {
		name  string
		check func(profilesFixture)
	}{
		{"lookups", profilesFixture.checkLookups},
		{"invalid requests", profilesFixture.checkInvalidRequests},
		{"member export", profilesFixture.checkMemberExport},
		{"merges after the build", profilesFixture.checkMergesAfterBuild},
		{"timeline pages", profilesFixture.checkTimelinePages},
		{"deleted objects", profilesFixture.checkDeletedObjects},
		{"other routes conform to the OpenAPI file", profilesFixture.checkProjectImportSplitAndTail},
	} {
		t.Run(c.name, func(t *testing.T) { c.check(profilesFixture{fixture: newFixture(t, p), api: api.WithTest(t)}) })
	}
}

// waitForProfile waits until the JSON profile of id, such as "user:u", equals expected.
func (f profilesFixture) waitForProfile(id, expected string) {
	f.t.Helper()
	assert.WaitUntilEqual(f.t, expected, func() string {
		_, body := f.api.Call(http.MethodGet, "/v1/profiles/"+id, "")
		return body
	})
}

// checkLookups reads profiles and segment memberships by user id and by anonymous id, through the CLI and the API.
func (f profilesFixture) checkLookups() {
	assert.Equal(f.t, "profile by user id", f.Footfall("profile", "--user-id", "u", "-o", "json"), expectedProfile)
	assert.Equal(f.t, "batch of profiles",
		f.api.MustCall(http.MethodPost, "/v1/profiles", `{"ids":["anonymous:x","user:none","user:u"]}`),
		`{"profiles":[`+expectedProfile+`,null,`+expectedProfile+`]}`)
	assert.Contains(f.t, f.Footfall("profile", "--anonymous-id", "x"),
		"user:u\n", "plan  pro", "9007199254740993.5  Business_Orders_Spend_", "Segments\n  payers")
	assert.Equal(f.t, "membership of an id with special characters",
		f.Footfall("profile", "--id", "user:"+specialCharactersID, "--in", "others"), "yes")
	assert.Equal(f.t, "membership", f.api.MustCall(http.MethodGet, "/v1/segments/others/members/anonymous:x", ""),
		`{"person":"user:u","segment":"others","member":false}`)
}

// checkInvalidRequests checks the status and the message for unknown ids, misspelled names and invalid parameters.
func (f profilesFixture) checkInvalidRequests() {
	tooManyIDs := `{"ids":[` + strings.Repeat(`"a:b",`, 1000) + `"a:b"]}`
	for _, c := range []struct {
		route, request string
		status         int
		message        string
	}{
		{"GET /v1/profiles/user:none", "", http.StatusNotFound, `nobody has the id \"user:none\"`},
		{"GET /v1/profiles/user:none/events", "", http.StatusNotFound, "unknown_id"},
		{"GET /v1/profiles/u", "", http.StatusBadRequest, "such as user:42"},
		{"GET /v1/profiles/user:u/events?cursor=abc", "", http.StatusBadRequest, "cursor must be"},
		{"GET /v1/profiles/user:u/events?limit=0", "", http.StatusBadRequest, "limit must be"},
		{"POST /v1/profiles", tooManyIDs, http.StatusBadRequest, "may have 1000 ids"},
		{"GET /v1/segments/payer/members/user:u", "", http.StatusNotFound, "did you mean"},
		{"GET /v1/segments/payers/members?tag=spent", "", http.StatusNotFound, "did you mean"},
		{"GET /v1/segments/payers/members?format=xml", "", http.StatusBadRequest, "jsonl or csv"},
	} {
		method, path, _ := strings.Cut(c.route, " ")
		status, body := f.api.Call(method, path, c.request)
		assert.Equal(f.t, "status of "+c.route, status, c.status)
		assert.Contains(f.t, body, c.message)
	}
}

// checkMemberExport exports a segment's members as CSV and as JSON Lines. A CSV string that a spreadsheet would run as
// a formula must be escaped.
func (f profilesFixture) checkMemberExport() {
	export := f.Footfall("members", "payers", "-o", "csv", "--tags", "spend", "--traits", "plan")
	assert.DeepEqual(f.t, "sorted CSV lines", slices.Sorted(strings.SplitSeq(export, "\n")), []string{
		`anonymous:visitor,,visitor,7,`,
		`mini-program:m,,,1,`,
		`person,userId,anonymousId,tags.spend,traits.plan`,
		`user:=1+1,'=1+1,,-2.5,"'-2,""x"""`,
		`user:u,u,,9007199254740993.5,pro`,
	})
	assert.Contains(f.t, f.api.MustCall(http.MethodGet, "/v1/segments/payers/members?tag=spend&trait=card", ""),
		`{"person":"user:u","userId":"u","tags":{"spend":9007199254740993.5},"traits":{"card":18446744073709551616}}`)
	assert.Equal(f.t, "CSV of an empty segment",
		f.api.MustCall(http.MethodGet, "/v1/segments/nobody/members?format=csv", ""), "person,userId,anonymousId")
}

// checkMergesAfterBuild checks that merges show without a build. A visitor who logs in keeps their tags, and a known
// person who gains a device keeps their own.
func (f profilesFixture) checkMergesAfterBuild() {
	f.SendBatch("server",
		formatMessage("alias", `"userId":"new","previousId":"visitor"`),
		formatMessage("identify", `"userId":"u","anonymousId":"tablet"`),
		formatTrack("unbuilt", "Viewed", "{}"))
	f.waitForProfile("user:new", `{"person":"user:new","ids":["user:new","anonymous:visitor"],"traits":{},`+
		`"tags":{"spend":7},"tagNames":{"spend":["Business_Orders_Spend_7"]},"segments":["payers"]}`)
	f.waitForProfile("anonymous:tablet",
		strings.Replace(expectedProfile, `"anonymous:x"`, `"anonymous:tablet","anonymous:x"`, 1))
	f.waitForProfile("user:unbuilt",
		`{"person":"user:unbuilt","ids":["user:unbuilt"],"traits":{},"tags":{},"tagNames":{},"segments":[]}`)
}

// checkTimelinePages reads a timeline whose pages end between events of the same millisecond.
func (f profilesFixture) checkTimelinePages() {
	var messages []string
	for i := range 7 {
		idFields := []string{`"userId":"t","anonymousId":"t2"`, `"anonymousId":"t2"`}[i%2]
		messages = append(messages, formatMessage("track",
			fmt.Sprintf(`"event":"e%d",%s,"timestamp":"2026-01-0%dT10:00:00Z"`, i, idFields, 1+i/5)))
	}
	f.SendBatch("web", messages...)
	assert.WaitUntilEqual(f.t, "e6 e5 e4 e3 e2 e1 e0", func() string {
		return strings.Join(f.readTimelineEventNames("user:t"), " ")
	})
	assert.Contains(f.t, f.Footfall("timeline", "--anonymous-id", "t2", "--limit", "1"),
		"2026-01-02 10:00:00.000  web", "e6")
}

// readTimelineEventNames reads the whole timeline of id, in pages of two events.
func (f profilesFixture) readTimelineEventNames(id string) (names []string) {
	cursor := ""
	for {
		_, body := f.api.Call(http.MethodGet, "/v1/profiles/"+id+"/events?limit=2&cursor="+url.QueryEscape(cursor), "")
		page := decodeJSON[wire.Timeline](f.t, body)
		for _, event := range page.Events {
			names = append(names, event.Event)
		}
		if page.Next == "" {
			return names
		}
		cursor = page.Next
	}
}

// checkDeletedObjects checks that a deleted tag and a deleted segment disappear from a profile.
func (f profilesFixture) checkDeletedObjects() {
	f.Kubectl("delete", "tag/spend", "segment/payers")
	f.waitForProfile("user:new",
		`{"person":"user:new","ids":["user:new","anonymous:visitor"],`+
			`"traits":{},"tags":{},"tagNames":{},"segments":[]}`)
}

// checkProjectImportSplitAndTail calls the project, import, split and tail routes, so that APIClient validates their
// responses against the OpenAPI file. It also asserts that a split changes the person's ids and segments.
func (f profilesFixture) checkProjectImportSplitAndTail() {
	admin := f.NewAPIClient("footfall-admin")
	admin.MustCall(http.MethodGet, "/v1/project", "")
	admin.MustCall(http.MethodPost, "/v1/imports/i",
		`{"messageId":"1","userId":"i","event":"Viewed","timestamp":"2026-01-01T10:00:00Z","properties":{}}`)
	admin.MustCall(http.MethodGet, "/v1/imports/i", "")
	admin.MustCall(http.MethodPost, "/v1/splits", `{"ids":["user:u","anonymous:tablet"]}`)
	assert.Contains(f.t, f.api.MustCall(http.MethodGet, "/v1/profiles/anonymous:tablet", ""),
		`"ids":["anonymous:tablet"]`, `"segments":["others"]`)

	response := f.api.OpenStream(http.MethodGet, "/v1/tail?since=1h", "")
	defer func() { _ = response.Body.Close() }()
	var firstLine json.RawMessage
	assert.NoError(f.t, json.NewDecoder(response.Body).Decode(&firstLine))
	assert.Equal(f.t, "validation error of the tail", f.api.ValidateResponse(response, string(firstLine)), nil)
}
