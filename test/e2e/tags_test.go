//go:build slow

package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// TestTags_ReferenceManifests builds the template, trait and upload tags of the reference manifest, and checks their
// status.
func TestTags_ReferenceManifests(t *testing.T) {
	t.Parallel()
	manifests := findReferenceManifests(t, "active-time", "busiest-hours", "gender", "beta-testers")
	p := sandbox.CreateProject(t)
	yesterdayAfternoon := time.Now().UTC().Truncate(24 * time.Hour).Add(-10 * time.Hour).Format(time.RFC3339)
	var messages []string
	for i := range 12 {
		messages = append(messages, formatMessage("identify",
			fmt.Sprintf(`"userId":"u%d","timestamp":%q,"traits":{"gender":"male"}`, i, yesterdayAfternoon)))
	}
	p.SendBatch("web", messages...)
	p.Apply(manifests...)
	p.WaitUntilReady("tagtemplate/busiest-hours", "tag/active-time", "tag/gender", "tag/beta-testers")
	const summary = "{.status.people} {.status.topValues[0].name} {.status.dependsOn}"
	assert.Equal(t, "template tag", p.GetJSONPath("tag/active-time", summary),
		`12 Business_B2C_ActiveTime_12-20 ["tagtemplate/busiest-hours"]`)
	assert.Equal(t, "trait tag", p.GetJSONPath("tag/gender", summary), "12 Generic_Basics_Gender_male")
	assert.Equal(t, "upload tag", p.GetJSONPath("tag/beta-testers", summary), "0")
	assert.Contains(t, p.Kubectl("get", "footfall"), "tagtemplate.footfall.dev/busiest-hours", "days:Integer")
}

// A tag is built from a SQL template over an external table, and keeps its last build while that table is empty.
func TestTagTemplates_ErrorsAndExternalTable(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.SendBatch("web", formatTrack("1", "Seen", "{}"), formatTrack("2", "Seen", "{}"))
	ordersTable := "business_" + p.Namespace + ".orders"
	p.RunSQL("CREATE DATABASE business_" + p.Namespace)
	p.RunSQL("CREATE TABLE " + ordersTable +
		" (customer UInt32, total Decimal(18, 2), day Date) ENGINE = MergeTree ORDER BY day")
	p.RunSQL("INSERT INTO " + ordersTable + " VALUES (1, 10.5, today() - 9), (3, 1, today() - 9)")
	formatTotalsTemplate := func(valueSQL string) string {
		const format = "SELECT customer AS user_id, %s AS value FROM %s " +
			"WHERE total >= {minimum:Int64} GROUP BY customer;"
		return formatTagTemplate("totals", fmt.Sprintf(format, valueSQL, ordersTable),
			`parameters: [{name: minimum, type: Integer, default: "1"}]`,
			"waitFor: [{table: "+ordersTable+", column: day}]")
	}
	p.Apply(
		formatTotalsTemplate("sum(total)"),
		formatTagTemplate("broken", "SELECT person, toInt8(concat('secret ', person)) AS value FROM person_events"),
		formatTag("total", "template: {name: totals}"),
		formatSegment("big", "tag('total') > 20"),
		formatSegment("seen", "did('Seen')"),
		formatTag("wrong-template", "template: {name: total}"),
		formatTag("wrong-parameter", `template: {name: totals, parameters: {minimun: "2"}}`),
		formatTag("broken", "template: {name: broken}"),
		formatSegment("after-broken", "has(tag('broken'))"),
		formatTagTemplate("writes", "DROP TABLE events"))

	for _, c := range []struct{ object, conditionType, statusAndReason, message string }{
		{"tagtemplate/writes", "Stalled", "True/InvalidSpec", "must be a SELECT"},
		{"tag/wrong-template", "Ready", "False/MissingReference", `did you mean "totals"`},
		{"tag/wrong-parameter", "Stalled", "True/InvalidParameters", `did you mean "minimum"`},
		{"segment/after-broken", "Ready", "False/BuildFailed", "tag/broken"},
		{"tag/total", "Ready", "False/WaitingForData", "waiting for the table " + ordersTable},
		{"segment/big", "Ready", "False/WaitingForData", "tag/total"},
	} {
		assert.Contains(t, p.WaitForCondition(c.object, c.conditionType, c.statusAndReason), c.message)
	}
	// ClickHouse quotes the value that it could not parse, and status must not.
	failure := p.WaitForCondition("tag/broken", "Stalled", "True/BuildFailed")
	assert.Contains(t, failure, "tagtemplate/broken", "CANNOT_PARSE_TEXT")
	assertNotContains(t, failure, "secret")
	p.WaitUntilReady("segment/seen")

	p.RunSQL("INSERT INTO " + ordersTable + " VALUES (2, 30, today())")
	p.WaitUntilReady("tag/total", "segment/big")
	assert.Equal(t, "values of total", getTagValues(p, "total"), "user:1=10.5 user:2=30")
	assert.Equal(t, "members of big", p.Footfall("members", "big"), "2")

	p.Apply(formatTotalsTemplate("2 * sum(total)"))
	p.WaitForJSONPath("segment/big", "{.status.members}", "2")

	// A tag whose table is empty again keeps its last build.
	p.RunSQL("TRUNCATE TABLE " + ordersTable)
	_, err := p.TryFootfall("build", "tag/total")
	assert.Contains(t, err, "waiting for the table")
	p.WaitForCondition("tag/total", "Fresh", "False/WaitingForData")
	p.WaitUntilReady("tag/total", "segment/big")
	assert.Equal(t, "values of total from the last build", getTagValues(p, "total"), "user:1=21 user:2=60")
}

func TestUploads_ReplaceValuesAndOutliveTag(t *testing.T) {
	t.Parallel()
	p := sandbox.CreateProject(t)
	p.Apply(formatTag("beta", "upload: {}"), formatSegment("testers", "has(tag('beta'))"))
	p.SendBatch("web",
		formatTrack("1", "Seen", "{}"),
		formatTrack("2", "Seen", "{}"),
		formatMessage("track", `"event":"Seen","anonymousId":"x"`))
	p.WaitUntilReady("tag/beta", "segment/testers")
	uploadCSV := func(content string, flags ...string) (string, error) {
		args := []string{"upload", "beta", p.WriteTempFile("ids.csv", content), "-o", "json"}
		return p.TryFootfall(append(args, flags...)...)
	}
	assertUpload := func(content, expectedOutput, expectedValues string, flags ...string) {
		t.Helper()
		output, err := uploadCSV(content, flags...)
		assert.NoError(t, err)
		assert.Equal(t, "output", output, expectedOutput)
		assert.Equal(t, "values of beta", getTagValues(p, "beta"), expectedValues)
		assert.Equal(t, "member count of testers",
			getMemberCount(p, "testers"), fmt.Sprint(len(strings.Fields(expectedValues))))
	}
	assertUpload("\ufeffuser_id\r\n1\r\n\r\n2\r\n1\r\n3\r\n", `{"matched":2,"unmatched":1}`, "user:1=true user:2=true")
	assertUpload("x,gold\ny,tin\n", `{"matched":1,"unmatched":1}`, `anonymous:x="gold"`, "--id-type", "anonymous")

	_, err := uploadCSV("1,a\n1,b\n")
	assert.Contains(t, err, `"user:1" is listed with different values`)
	_, err = uploadCSV("")
	assert.Contains(t, err, "--allow-empty")
	_, err = p.TryFootfall("upload", "betas", p.WriteTempFile("ids.csv", "1"))
	assert.Contains(t, err, `did you mean "beta"`)
	status, _ := p.NewAPIClient("footfall-analyst").Call(http.MethodPut, "/v1/tags/beta/upload", `{"id":"user:1"}`)
	assert.Equal(t, "status of an analyst's upload", status, http.StatusForbidden)

	// The list outlives its TagDefinition, and applies to ids that appear or merge in the meantime.
	p.Kubectl("delete", "tag/beta")
	p.WaitForSQL("SELECT count() FROM current_builds WHERE name = 'beta'", "0")
	p.SendBatch("web",
		formatMessage("identify", `"anonymousId":"x","userId":"1"`),
		formatMessage("track", `"event":"Seen","anonymousId":"y"`))
	p.Apply(formatTag("beta", "upload: {}"))
	p.WaitUntilReady("tag/beta")
	assert.Equal(t, "values of the recreated tag", getTagValues(p, "beta"), `anonymous:y="tin" user:1="gold"`)
}
