//go:build slow

package build

import (
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// An aggregate tag or a dataset that names no event reads only activity (track, page and screen calls), unless its
// where names type or source.
func TestActivity_TagsAndDatasetsIgnoreIdentifyCalls(t *testing.T) {
	f := newFixture(t)
	f.storeEvents(
		newEvent("user:visitor", "View", "{}", f.now.AddDate(0, 0, -3)),
		newEvent("user:visitor", "", "{}", f.now.AddDate(0, 0, -1)),
		newEvent("user:imported", "", "{}", f.now))
	defineTag := func(name string, function v1alpha1.Function, where v1alpha1.Expression) *plan.Definition {
		aggregate := &v1alpha1.Aggregate{Function: function, Where: where}
		return f.defineTag(name, v1alpha1.TagDefinitionSpec{Aggregate: aggregate})
	}
	f.mustBuild(
		defineTag("events", v1alpha1.Count, ""),
		defineTag("days", v1alpha1.ActiveDays, ""),
		defineTag("idle", v1alpha1.DaysSinceLast, ""),
		defineTag("identifies", v1alpha1.Count, "type == 'identify'"),
		f.defineSegment("inactive", "!has(tag('events'))"),
		f.defineDataset("d", "{range: {last: 7d}, exposure: {}, events: [{name: actions}]}"))

	f.assertEqual("events", f.readValues("events"), map[string]string{"user:visitor": "1"})
	f.assertEqual("days", f.readValues("days"), map[string]string{"user:visitor": "1"})
	f.assertEqual("idle", f.readValues("idle"), map[string]string{"user:visitor": "3"})
	f.assertEqual("identifies", f.readValues("identifies"), map[string]string{"user:visitor": "1", "user:imported": "1"})
	f.assertEqual("a person without activity still exists", f.readMembers("inactive"), []string{"user:imported"})
	assert.Equal(t, "dataset rows", f.queryRows("user_id, toString(actions)", "dataset_d"), "visitor/1")
}

// A tag that was built from events of every type is rebuilt from activity, and the change fires no trigger.
func TestActivity_UpgradeRebuildsTagsAndSendsNothing(t *testing.T) {
	f := newLiveFixture(t)
	f.defineTag("days", v1alpha1.TagDefinitionSpec{Aggregate: &v1alpha1.Aggregate{Function: v1alpha1.ActiveDays}})
	f.defineTriggeredSegments("tag('days') >= 1")
	f.publishConfig()
	f.storeOrder("user:buyer", 1)
	f.storeEvents(newEvent("user:imported", "", "{}", f.now))

	// Build the tag with the digest and the meaning that it has in commit 5fd1d57. Its state key is the same.
	released := plan.CompileAll(f.publishedConfig, f.now.Location())
	entry := f.config.Tags[0]
	entry.Spec.Refresh = ""
	released[0].Digest = digest.HashJSON(entry.UID, entry.Spec)
	released[0].Aggregate = &plan.Aggregate{Function: v1alpha1.ActiveDays}
	f.mustBuild(released...)
	f.assertEqual("members before the upgrade", f.readMembers("daily"), []string{"user:buyer", "user:imported"})
	releasedEpoch := f.readEntry(expr.InputSegment, "daily").LastSuccess.LiveState.Epoch
	f.expectMessages("the upgrade")

	f.mustBuild(plan.CompileAll(f.publishedConfig, f.now.Location())...)
	f.assertEqual("members after the upgrade", f.readMembers("daily"), []string{"user:buyer"})
	assert.Greater(t, "epoch", f.readEntry(expr.InputSegment, "daily").LastSuccess.LiveState.Epoch, releasedEpoch)
	f.expectMessages("the build after the upgrade")

	f.storeOrder("user:imported", 1)
	f.expectMessages("the first activity", "entered live user:imported")
}
