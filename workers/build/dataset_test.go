//go:build integration

package build

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// defineDataset compiles the Dataset whose spec is specYAML. Unlike defineTag, it does not add to f.config.
func (f *fixture) defineDataset(name, specYAML string) *plan.Definition {
	f.Helper()
	entry := configstore.Entry[v1alpha1.DatasetSpec]{Name: name}
	assert.NoError(f, yaml.UnmarshalStrict([]byte(specYAML), &entry.Spec))
	definition, err := plan.CompileDataset(entry, f.now.Location())
	assert.NoError(f, err)
	return definition
}

func TestDataset_EvaluatesTagsAsOfFirstExposure(t *testing.T) {
	f := newFixture(t)
	newOrder := func(sender string, daysAgo, amount int) testEvent {
		return newEvent(sender, "Order", fmt.Sprintf(`{"n":%d}`, amount), f.now.AddDate(0, 0, -daysAgo))
	}
	newExposure := func(sender string, daysAgo int, bucket string) testEvent {
		return newEvent(sender, "Shown", fmt.Sprintf(`{"arm":%q,"n":0.1}`, bucket), f.now.AddDate(0, 0, -daysAgo))
	}
	f.storeEvents(
		// user:a was first exposed before the range starts.
		newOrder("user:a", 30, 1), newOrder("user:a", 22, 2), newExposure("user:a", 20, "A"),
		newOrder("user:a", 15, 40), newExposure("user:a", 2, "A"), newOrder("user:a", 2, 7),
		newEvent("user:a", "", `{"city":"Bath"}`, f.now.AddDate(0, 0, -21)),
		newEvent("user:a", "", `{"city":"York"}`, f.now.AddDate(0, 0, -19)),
		newExposure("user:b", 3, "B"), newExposure("user:b", 3, "B"), newOrder("user:b", 3, 50),
		// user:c was first exposed as an anonymous visitor.
		newOrder("anonymous:x", 6, 10), newExposure("anonymous:x", 5, "A"),
		newOrder("user:c", 4, 20), newExposure("user:c", 1, "B"),
		// These have no exposure with a bucket in the range.
		newExposure("user:gone", 20, "A"), newOrder("user:gone", 1, 1), newExposure("user:none", 1, ""))
	f.storeLinks(f.newLogin("user:c", "anonymous:x"))
	clickhousetest.PromoteFields(t, f.db, f.now, "n", "arm")
	defineOrderTag := func(name string, asOf v1alpha1.Date, spec v1alpha1.Aggregate) *plan.Definition {
		spec.Event = "Order"
		return f.defineTag(name, v1alpha1.TagDefinitionSpec{AsOf: asOf, Aggregate: &spec})
	}
	f.mustBuild(
		f.defineTag("city", v1alpha1.TagDefinitionSpec{Trait: "city"}),
		defineOrderTag("spend", "", v1alpha1.Aggregate{Function: v1alpha1.Sum, Of: "properties.n"}),
		defineOrderTag("days", "", v1alpha1.Aggregate{Function: v1alpha1.Count, Last: "2d"}),
		defineOrderTag("hours", "", v1alpha1.Aggregate{Function: v1alpha1.Count, Last: "30h"}),
		defineOrderTag("idle", "", v1alpha1.Aggregate{Function: v1alpha1.DaysSinceLast}),
		defineOrderTag("old", "2025-03-05", v1alpha1.Aggregate{Function: v1alpha1.DaysSinceFirst}),
		f.defineSegment("big", "tag('spend') >= 10"),
		f.defineTag("tier", v1alpha1.TagDefinitionSpec{
			Groups: []v1alpha1.Group{{Value: "big", When: "segment('big')"}, {Value: "small", When: "!did('Refund')"}},
		}),
		f.defineDataset("my-test", `{
			range: {last: 7d}, exposure: {event: Shown}, bucket: properties.arm, indexes: ["n"],
			events: [{name: paid, event: Order, of: properties.n}],
			tags: [city, spend, days, hours, idle, old, tier], analysis: {control: A, goal: paid}}`))

	assert.Equal(t, "indexes",
		f.queryRows("toString(date), user_id, bucket_id, toString(n), toString(paid)", "dataset_my_test"),
		"2025-03-27/c/A/0.1/0 2025-03-28/c/A/0/20 2025-03-29/b/B/0.2/50 2025-03-30/a/A/0.1/7 2025-03-31/c/B/0.1/0")
	const tagsSQL = "arrayStringConcat(arrayMap(x -> ifNull(x, '-'), [city, spend, days, hours, idle, old, tier]), ',')"
	assert.Equal(t, "tags",
		f.queryRows("user_id, "+tagsSQL, "(SELECT * FROM dataset_my_test LIMIT 1 BY person)"),
		"a/Bath,3,1,-,2,4,small b/-,-,-,-,-,-,- c/-,10,1,1,1,-,big")
	stats := f.readEntry(plan.KindDataset, "my-test").LastSuccess.Dataset
	assert.Equal(t, "row count", *stats.Rows, 5)
	assert.Equal(t, "people count", *stats.People, 3)
	f.assertEqual("people with no city", stats.Tags[0], v1alpha1.DatasetTag{Name: "city", NoEarlierValue: 2})
	assert.Equal(t, "people in two buckets", stats.Warnings[1].People, 1)
}

func TestDataset_KeepsRecordedTagsAfterGarbageCollection(t *testing.T) {
	f := newFixture(t)
	// A quantile cannot be evaluated as of an earlier time, so the dataset takes it from an earlier build.
	tags := []*plan.Definition{f.defineSumTag("n", "properties.n"), f.defineQuantilesTag("rank", "tag('n')", 2)}
	dataset := f.defineDataset("d", "{range: {last: 30d}, exposure: {event: Shown}, tags: [rank]}")
	newRecentEvent := func(sender, name string, amount int) testEvent {
		return newEvent(sender, name, fmt.Sprintf(`{"n":%d}`, amount), f.now.Add(-time.Hour))
	}
	f.storeEvents(
		newRecentEvent("user:a", "Order", 1), newRecentEvent("user:b", "Order", 2), newRecentEvent("user:early", "Shown", 0))
	f.mustBuild(append(tags, dataset)...)

	f.advanceDays(1)
	f.storeEvents(newRecentEvent("user:a", "Shown", 100), newRecentEvent("user:new", "Shown", 5))
	for range 3 {
		f.mustBuild(append(tags, dataset)...)
		assert.Equal(t, "ranks", f.queryRows("user_id, ifNull(rank, '-')", "dataset_d"), "a/1 early/- new/-")
		f.advanceDays(1)
	}
	assert.Equal(t, "runs in experiment_rows", f.queryCount("SELECT uniq(attempt) FROM experiment_rows"), 2)
	assert.Equal(t, "runs in tag_values", f.queryCount("SELECT uniq(attempt) FROM tag_values"), 2)

	f.mustBuild(tags...)
	assert.Equal(t, "views of the deleted dataset",
		f.queryCount("SELECT count() FROM system.tables WHERE database = currentDatabase() AND name = 'dataset_d'"), 0)
}

// A groups tag has no value if it depends, directly or not, on a tag that had no build before the exposure.
func TestDataset_GroupsNeedEarlierSnapshot(t *testing.T) {
	f := newFixture(t)
	definitions := []*plan.Definition{
		f.defineSumTag("n", "properties.n"),
		f.defineQuantilesTag("rank", "tag('n')", 2),
		f.defineSegment("top", "tag('rank') == 2"),
		f.defineTag("tier", v1alpha1.TagDefinitionSpec{
			Groups: []v1alpha1.Group{{Value: "high", When: "segment('top')"}, {Value: "low", When: "true"}},
		}),
		f.defineDataset("d", "{range: {last: 30d}, exposure: {event: Shown}, tags: [tier]}"),
	}
	hourAgo := f.now.Add(-time.Hour)
	f.storeEvents(
		newEvent("user:a", "Order", `{"n":1}`, hourAgo),
		newEvent("user:b", "Order", `{"n":2}`, hourAgo),
		newEvent("user:early", "Order", `{"n":3}`, hourAgo),
		newEvent("user:early", "Shown", "{}", hourAgo.Add(time.Minute)))
	f.mustBuild(definitions...)

	f.advanceDays(1)
	f.storeEvents(newEvent("user:a", "Shown", "{}", f.now))
	f.mustBuild(definitions...)
	assert.Equal(t, "tiers", f.queryRows("user_id, ifNull(tier, '-')", "dataset_d"), "a/low early/-")
}

func TestDataset_ValidatesAndCopiesSuppliedTable(t *testing.T) {
	f := newFixture(t)
	definition := f.defineDataset("d",
		"{range: {last: 7d}, table: supplied_d, indexes: [won], tags: [age, likes], analysis: {control: '0', goal: won}}")
	// buildNextDay returns the Error of the build.
	buildNextDay := func() string {
		f.advanceDays(1)
		assert.NoError(t, f.tryBuild(t.Context(), definition))
		return f.readEntry(plan.KindDataset, "d").Latest.Error
	}
	assert.Equal(t, "error with no table", buildNextDay(),
		"spec.table: the Project's database has no table named supplied_d")

	// In bucket 1 the oldest quarter always wins. Anyone else wins one time in five.
	f.execSQL(`
		CREATE TABLE supplied_d ENGINE = Memory AS
		SELECT toDate('2025-04-01') AS date, number AS user_id, number % 2 AS bucket_id, intDiv(number, 10) AS age,
			if(bucket_id = 1 AND age >= 75 OR number % 5 = 0, 0.29, 0) AS won,
			['tea', toString(intDiv(number, 10) % 3)] AS likes
		FROM numbers(1000)`)
	f.execSQL("INSERT INTO supplied_d (date, user_id) VALUES ('2025-01-01', 1)")
	assert.Equal(t, "error with a valid table", buildNextDay(), "")
	stats := f.readEntry(plan.KindDataset, "d").LastSuccess.Dataset
	assert.Equal(t, "headline", stats.Headline, "1 works differently where age is 75 or more")
	// These are four ranges of age, and the three items of likes that not everyone has.
	assert.Equal(t, "comparison count", stats.Comparisons, 7)

	f.execSQL("ALTER TABLE supplied_d RENAME COLUMN likes TO liked")
	assert.Equal(t, "error with a missing column", buildNextDay(),
		`spec.table: supplied_d has no column named "likes"; did you mean "liked"?`)
	assert.Equal(t, "the last successful build",
		f.queryRows("toString(count()), toString(sum(won))", "dataset_d"), "1000/87")
}
