//go:build integration

package e2e

import (
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/shared"
	"footfall.dev/footfall/test/stack"
)

// TestJourney_OnlineRetail imports a real order history, and builds tags, segments and an insight from it. A journey is
// an end-to-end test of one main use case, which `make test` runs.
func TestJourney_OnlineRetail(t *testing.T) {
	t.Parallel()
	checkOnlineRetail(t, sandbox.CreateProject(t, "timeZone: Europe/London"))
}

// checkOnlineRetail imports the Online Retail data set into p, and checks its known results.
func checkOnlineRetail(t *testing.T, p *stack.Project) {
	importArgs := []string{
		"import", shared.RequirePath(t, "data/online-retail.csv.gz"),
		"--user-id", "CustomerID", "--time", "InvoiceDate", "--event-name", "Order Line", "-o", "json",
	}
	assert.Contains(t, p.Footfall(importArgs...), `{"imported":406829,"duplicates":0,"skipped":135080,`)

	// Each object is applied before the one that it depends on.
	for _, manifest := range findReferenceManifests(t, "lapsed-spenders", "tier", "spend", "repeat-buyers") {
		p.Apply(manifest)
	}
	p.Apply(formatSegment("not-high", "!(tag('tier') == 'high')"))
	const purchases = "event: Order Line, where: properties.Quantity > 0 && properties.UnitPrice > 0"
	p.Apply(
		formatTag("invoices", "aggregate: {"+purchases+", function: CountDistinct, of: properties.InvoiceNo}"),
		formatSegment("once", "tag('invoices') == 1"),
		formatSegment("top", "tag('spend') >= 280206.02"))
	p.WaitUntilReady("tag/invoices", "segment/once", "segment/top", "tag/spend", "tag/tier",
		"segment/lapsed-spenders", "segment/not-high", "insight/repeat-buyers")

	for _, c := range []struct{ object, template, expected string }{
		{
			"tag/spend", "{.status.people} {.status.sum} max={.status.max} {.status.builtFor}",
			// The maximum is one person's value.
			"4338 8911407.904 max= 2011-12-09",
		},
		{"tag/invoices", "{.status.people} {.status.sum}", "4338 18532"},
		{"segment/once", "{.status.members}", "1493"},
		{"tag/tier", "{range .status.topValues[*]}{.value}={.people} {end}", "low=2670 mid=1393 high=275"},
		{"segment/lapsed-spenders", "{.status.members} {.status.dependsOn}", `220 ["tag/tier"]`},
		{"segment/not-high", "{.status.members}", "4097"},
		{
			"insight/repeat-buyers", "{.status.cohorts[*].people[0]}",
			"885 417 380 452 300 284 242 188 169 299 358 323 41",
		},
	} {
		assert.Equal(t, c.object+" "+c.template, p.GetJSONPath(c.object, c.template), c.expected)
	}
	assert.Equal(t, "top spender", p.Footfall("members", "top"), "14646")
	assert.Equal(t, "cardinality of the segment's bitmap",
		p.RunSQL("SELECT sum(bitmapCardinality(bitmap)) FROM segments WHERE segment = 'lapsed-spenders'"), "220")
	assert.Equal(t, "cardinality of the tag value's bitmap",
		p.RunSQL(`SELECT sum(bitmapCardinality(bitmap)) FROM tags WHERE tag = 'tier' AND value = '"high"'`), "275")
	assert.Contains(t, p.Footfall("query", "repeat-buyers", "-o", "json"),
		`"cohorts":[{"start":"2010-12-01","people":[885,324,286,340,321,352,321,309,313,350,331,445,235]},`)
	checkLapsedSpendersWithSQL(t, p)

	// A second import of the same file stores nothing.
	assert.Contains(t, p.Footfall(importArgs...), `{"imported":0,"duplicates":406829,"skipped":135080,`)
	assert.Equal(t, "events and people",
		p.RunSQL("SELECT count(), uniqExact(person) FROM person_events"), "406829\t4372")
}

// checkLapsedSpendersWithSQL checks each exported member of lapsed-spenders against plain SQL over the raw events.
func checkLapsedSpendersWithSQL(t *testing.T, p *stack.Project) {
	var quotedIDs []string
	for line := range strings.Lines(p.Footfall("members", "lapsed-spenders", "-o", "json")) {
		member := decodeJSON[struct{ UserID string }](t, line)
		quotedIDs = append(quotedIDs, "'"+member.UserID+"'")
	}
	assert.Equal(t, "exported members", len(quotedIDs), 220)
	assert.Equal(t, "members that plain SQL also selects", p.RunSQL(`
		SELECT count() FROM (
			SELECT user_id FROM events WHERE user_id IN (`+strings.Join(quotedIDs, ",")+`) GROUP BY user_id
			HAVING max(timestamp) < '2011-09-11' AND 1000 <= sum(
				greatest(JSONExtractFloat(properties, 'Quantity'), 0)
				* greatest(JSONExtractFloat(properties, 'UnitPrice'), 0)))`), "220")
}
