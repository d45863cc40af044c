//go:build integration

package build

import (
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

func TestViews_ShowChangesSnapshotsAndHistory(t *testing.T) {
	f := newFixture(t)
	f.now = time.Date(2025, 3, 1, 12, 0, 0, 0, f.now.Location())
	f.snapshotDays = 1
	definitions := []*plan.Definition{
		f.defineSegment("recent", "did('View', '1d')"),
		f.defineSumTag("n", "properties.n"),
		f.defineTag("city", v1alpha1.TagDefinitionSpec{Trait: "city"}),
	}
	newView := func(sender string) testEvent { return newEvent(sender, "View", `{"n":1.5}`, f.now) }
	f.storeEvents(newView("user:a"), newView("anonymous:x"), newEvent("user:a", "", `{"city":"Köln"}`, f.now))
	f.mustBuild(definitions...)

	f.advanceDays(1)
	f.storeEvents(newView("user:b"), newView("user:c"))
	f.storeLinks(f.newLogin("user:b", "anonymous:x"))
	f.mustBuild(definitions...)
	assert.Equal(t, "changes after a login", f.queryRows("change, person", "segment_changes"), "entered/user:c")

	f.advanceDays(1)
	f.mustBuild(definitions...)
	assert.Equal(t, "changes after the window has moved", f.queryRows("change, user_id", "segment_changes"), "exited/a")
	assert.Equal(t, "members", f.queryRows("segment, user_id", "segment_members"), "recent/b recent/c")
	assert.Equal(t, "tags", f.queryRows("tag, user_id, value", "person_tags"), "city/a/Köln n/a/1.5 n/b/3 n/c/1.5")
	assert.Equal(t, "sum of amounts", f.queryRows("toString(sum(amount))", "person_tags"), "6")
	assert.Equal(t, "segment snapshots",
		f.queryRows("toDayOfMonth(date), user_id", "segment_snapshots"), "2/a 2/b 2/c 3/b 3/c")
	assert.Equal(t, "tag snapshots",
		f.queryRows("toDayOfMonth(date), value", "tag_snapshots WHERE tag = 'city'"), "2/Köln 3/Köln")

	sizes, err := buildstore.ReadSegmentHistory(t.Context(), f.db, "recent")
	assert.NoError(t, err)
	assert.DeepEqual(t, "history", sizes, []wire.SegmentSize{
		{Date: "2025-03-01", Members: 2, Entered: 2},
		{Date: "2025-03-02", Members: 3, Entered: 1},
		{Date: "2025-03-03", Members: 2, Exited: 1},
	})
}
