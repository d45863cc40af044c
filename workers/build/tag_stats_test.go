//go:build integration

package build

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

func TestTagStats_RevealNoValueThatFewPeopleHave(t *testing.T) {
	f := newFixture(t)
	f.storeViews(30)
	tests := []struct{ name, of, expected string }{
		{"phone-numbers", "properties.n < 12 ? 447700900000 + properties.n : 1 / 0", "//5372410800066"},
		{"nine-people", "properties.n < 9 ? properties.n : 1 / 0", "//"},
		{"common-extremes", "properties.n < 10 ? 1 : (properties.n < 20 ? 99 : properties.n)", "1/99/1245"},
		{"one-outlier", "properties.n == 0 ? 447700900000 : 0", "0//"},
		{"rare-zero", "properties.n == 0 ? 0 : 2", "/2/58"},
	}
	var definitions []*plan.Definition
	for _, test := range tests {
		definitions = append(definitions, f.defineSumTag(test.name, v1alpha1.Expression(test.of)))
	}
	f.mustBuild(definitions...)
	for _, test := range tests {
		stats := f.readEntry(expr.InputTag, test.name).LastSuccess.TagStats
		assert.Equal(t, "min/max/sum of "+test.name, stats.Min+"/"+stats.Max+"/"+stats.Sum, test.expected)
	}
}

// The results that an earlier release stored are redacted when they are read.
func TestTagStats_OfAnEarlierReleaseRevealNoRareValue(t *testing.T) {
	f := newFixture(t)
	f.execSQL(`
		INSERT INTO builds (kind, name, attempt, result) VALUES
		('tag', 'many', 1,
			'{"version":"v","people":22,"topValues":[{"value":"1","people":10}],"min":"1","max":"447","sum":"900"}'),
		('tag', 'outlier', 1,
			'{"version":"v","people":11,"topValues":[{"value":"0","people":10}],"min":"0","max":"447","sum":"447"}'),
		('tag', 'few', 1, '{"version":"v","people":2,"sum":"900"}')`)
	for name, expected := range map[string]string{"many": "1//900", "outlier": "0//", "few": "//"} {
		stats := f.readEntry(expr.InputTag, name).LastSuccess.TagStats
		assert.Equal(t, "min/max/sum of "+name, stats.Min+"/"+stats.Max+"/"+stats.Sum, expected)
	}
}

func TestTagStats_CountUnmatchedIDs(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(newEvent("user:1", "Seen", "{}", f.now))
	assert.NoError(t, f.writeList("1", "user:1", "user:2").RecordUpload(t.Context(), f.db, "uploaded"))
	f.mustBuild(
		f.defineTemplateTag("all", oneRowSQL, "", ""),
		f.defineTemplateTag("nobody", "SELECT concat('C-', toString(number)) AS user_id, 1 AS value FROM numbers(3)", "", ""),
		f.defineTag("uploaded", v1alpha1.TagDefinitionSpec{Upload: &v1alpha1.Upload{}}))

	const columnsSQL = "name, JSONExtractRaw(result, 'people'), JSONExtractRaw(result, 'unmatched')"
	assert.Equal(t, "name/people/unmatched", f.queryRows(columnsSQL, "builds"), "all/1/0 nobody/0/3 uploaded/1/1")
}
