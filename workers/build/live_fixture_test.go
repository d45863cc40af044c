//go:build slow

package build

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/realtime/live"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
)

// liveFixture adds to a fixture the rules worker's live.Maintainer, which updates live values between builds and fires
// triggers, and a Destination named crm.
type liveFixture struct {
	*fixture
	profiles   profile.Reader
	maintainer *live.Maintainer
	// publishedConfig is the config that builds and the maintainer see.
	publishedConfig *configstore.Config
	// seenMessageIDs holds the messages that readNewMessages has returned.
	seenMessageIDs map[string]bool
}

var crmTriggers = []v1alpha1.Trigger{{Destination: "crm"}}

// newLiveFixture returns a liveFixture with no published config. Call publishConfig before building.
func newLiveFixture(t *testing.T) *liveFixture {
	t.Helper()
	f := &liveFixture{fixture: newFixture(t), seenMessageIDs: map[string]bool{}}
	f.profiles = profile.Reader{DB: f.db, Catalog: catalog.New(f.db, 1<<20)}
	f.restartMaintainer()
	return f
}

// restartMaintainer replaces the maintainer by one that has only the state in ClickHouse.
func (f *liveFixture) restartMaintainer() {
	f.Helper()
	maintainer, err := live.NewMaintainer(f.Context(), f.profiles, f.now.Location(), deletionlog.NewCache(f.db))
	assert.NoError(f, err)
	f.maintainer = maintainer
}

// publishConfig copies the tags and segments in f.config to f.publishedConfig, and adds the Destination crm. Builds and
// the maintainer see an edit only after this call.
func (f *liveFixture) publishConfig() {
	f.publishedConfig = &configstore.Config{
		Tags:         slices.Clone(f.config.Tags),
		Segments:     slices.Clone(f.config.Segments),
		Destinations: []configstore.Entry[v1alpha1.DestinationSpec]{{Name: "crm"}},
	}
}

// defineTriggeredSegments defines two segments with the condition match, named live and daily after their refresh.
// Both send every change to crm.
func (f *liveFixture) defineTriggeredSegments(match v1alpha1.Expression) {
	for name, refresh := range map[string]v1alpha1.Refresh{"live": v1alpha1.Live, "daily": v1alpha1.Daily} {
		spec := v1alpha1.SegmentSpec{Match: match, Refresh: refresh, OnEnter: crmTriggers, OnExit: crmTriggers}
		f.config.Segments = append(f.config.Segments, configstore.Entry[v1alpha1.SegmentSpec]{Name: name, Spec: spec})
	}
}

// storeOrder advances the clock by a second, and stores an Order with amount as its property n.
func (f *liveFixture) storeOrder(sender string, amount int) {
	f.Helper()
	f.importOrder(sender, amount, "")
}

// importOrder is storeOrder for an event of the import importID.
func (f *liveFixture) importOrder(sender string, amount int, importID string) {
	f.Helper()
	f.advanceClock(time.Second)
	order := newEvent(sender, "Order", fmt.Sprintf(`{"n":%d}`, amount), f.now)
	order.importID = importID
	f.storeEvents(order)
}

// buildAll builds every object in f.publishedConfig, due or not, from the events stored up to f.now. It fails the test
// if any build has failed.
func (f *liveFixture) buildAll() {
	f.Helper()
	config := *f.publishedConfig
	config.Projects = []configstore.Entry[v1alpha1.ProjectSpec]{{BuildRequest: f.now.String()}}
	f.storedWatermark = f.now
	f.mustBuild(plan.CompileAll(&config, f.now.Location())...)
}

// tryAdvanceMaintainer runs one step of the maintainer at f.now.
func (f *liveFixture) tryAdvanceMaintainer() error {
	return f.maintainer.Advance(f.Context(), f.publishedConfig, live.Position{Now: f.now, StoredWatermark: f.now})
}

// advanceMaintainer runs the maintainer until it has no backlog.
func (f *liveFixture) advanceMaintainer() {
	f.Helper()
	assert.NoError(f, f.tryAdvanceMaintainer())
	for f.maintainer.BacklogSize() > 0 {
		assert.NoError(f, f.tryAdvanceMaintainer())
	}
}

// readNewMessages returns the messages that have been queued since its previous call, sorted, each as
// "CHANGE SEGMENT PERSON".
func (f *liveFixture) readNewMessages() []string {
	f.Helper()
	const sql = `
		SELECT id, concat(substring(type, length('segment.') + 1), ' ', cause, ' ', person) AS summary
		FROM deliveries ORDER BY summary`
	var messages []string
	var id, summary string
	addIfNew := func() error {
		if !f.seenMessageIDs[id] {
			f.seenMessageIDs[id] = true
			messages = append(messages, summary)
		}
		return nil
	}
	assert.NoError(f, f.db.NewQuery().ForEachRow(f.Context(), sql, addIfNew, &id, &summary))
	return messages
}

// expectMessages advances the maintainer, and checks that the new messages are exactly expected.
func (f *liveFixture) expectMessages(description string, expected ...string) {
	f.Helper()
	f.advanceMaintainer()
	f.assertEqual("messages after "+description, f.readNewMessages(), expected)
}

// exportMembers returns a segment's members as an export lists them, sorted. Each is the canonical id followed by a
// space and the value of each of tagNames. It also checks the member counts in status and in the member set.
func (f *liveFixture) exportMembers(segmentName string, tagNames ...string) []string {
	f.Helper()
	build := f.readEntry(expr.InputSegment, segmentName).LastSuccess
	var columns profile.MemberColumns
	for _, name := range tagNames {
		columns.Tags = append(columns.Tags, f.readEntry(expr.InputTag, name).LastSuccess)
	}
	memberSet, err := f.profiles.GetMemberSet(f.Context(), build)
	assert.NoError(f, err)
	var rows []string
	appendPage := func(page []wire.Member) error {
		for _, member := range page {
			row := member.Person
			for _, name := range tagNames {
				row += fmt.Sprintf(" %s", member.Tags[name])
			}
			rows = append(rows, row)
		}
		return nil
	}
	assert.NoError(f, f.profiles.ForEachMemberPage(f.Context(), memberSet, columns, appendPage))

	progress, err := live.ReadProgress(f.Context(), f.db, build)
	assert.NoError(f, err)
	assert.Equal(f, "member count in the status of "+segmentName, *build.Members+progress[0].MemberDelta, int64(len(rows)))
	assert.Equal(f, "size of the member set of "+segmentName, memberSet.Count(), int64(len(rows)))
	slices.Sort(rows)
	return rows
}

// readProfiles looks up the profile of every id. It returns the sorted members by segment name, and the values by tag
// name and then by person.
func (f *liveFixture) readProfiles() (members map[string][]string, values map[string]map[string]string) {
	f.Helper()
	ids, err := clickhouse.ScanColumn[string](f.Context(), f.db.NewQuery(),
		"SELECT sender FROM events WHERE NOT bot UNION DISTINCT SELECT id FROM identities")
	assert.NoError(f, err)
	builds, err := f.profiles.Catalog.CurrentIndex(f.Context())
	assert.NoError(f, err)
	profiles, err := f.profiles.GetProfiles(f.Context(), profile.NewBuildSet(f.publishedConfig, builds), ids)
	assert.NoError(f, err)

	members = map[string][]string{}
	values = map[string]map[string]string{}
	for _, p := range profiles {
		for _, segmentName := range p.Segments {
			members[segmentName] = append(members[segmentName], p.Person)
		}
		for tagName, value := range p.Tags {
			if values[tagName] == nil {
				values[tagName] = map[string]string{}
			}
			values[tagName][p.Person] = string(value)
		}
	}
	for segmentName, people := range members {
		slices.Sort(people)
		members[segmentName] = slices.Compact(people)
	}
	return members, values
}
