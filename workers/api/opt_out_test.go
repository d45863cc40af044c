//go:build integration

package api

import (
	"fmt"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
	"footfall.dev/footfall/workers/build"
)

const optOutConfigYAML = `
tags: [{name: opted-out, spec: {trait: unsubscribed}}]
segments: [{name: opted-out, spec: {match: traits.unsubscribed == true}}]
`

// optOutHistorySQL has the values of the trait unsubscribed, by sender. anonymous:merged is an id of user:merged.
const optOutHistorySQL = `values('sender String, value String, trusted Bool, minutes_ago Int32',
	('user:browser', 'false', true, 30), ('user:browser', 'true', false, 20),
	('user:cleared', 'true', false, 30), ('user:cleared', 'false', true, 20),
	('user:forged', 'true', false, 30), ('user:forged', 'false', false, 20), ('user:forged', 'null', false, 10),
	('user:merged', 'false', true, 30), ('anonymous:merged', 'true', false, 20),
	('anonymous:merged', 'false', false, 10))`

// Profiles, tags, segments and the view person_traits agree on an opt-out trait, also after an upgrade and after
// optOutTraits is edited.
func TestOptOutTraits_SameValueEverywhere(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	const timeSQL = "now() - toIntervalMinute(minutes_ago)"
	for _, statement := range []string{
		fmt.Sprintf(`INSERT INTO traits (sender, trait, value, trusted, timestamp, received_at)
			SELECT sender, 'unsubscribed', value, trusted, %[1]s, %[1]s FROM %[2]s`, timeSQL, optOutHistorySQL),
		fmt.Sprintf(`INSERT INTO events (sender, type, traits, trusted, timestamp, received_at, stored_at)
			SELECT sender, 'identify',
				concat('{"unsubscribed":', value, if(sender = 'user:browser', ',"card":18446744073709551616}', '}')),
				trusted, %[1]s, %[1]s, %[1]s
			FROM %[2]s`, timeSQL, optOutHistorySQL),
	} {
		assert.NoError(t, db.NewQuery().Exec(t.Context(), statement))
	}
	storeLinks(t, db, identity.Link{
		Sender: "user:merged", Other: "anonymous:merged", Kind: identity.LinkPublic, ReceivedAt: time.Now(),
	})
	config := &configstore.Config{}
	assert.NoError(t, yaml.UnmarshalStrict([]byte(optOutConfigYAML), config))
	ids := []string{"user:browser", "user:cleared", "user:forged", "user:merged"}

	assertValues := func(expected ...string) {
		t.Helper()
		runBuild(t, db, config, time.Now())
		reader := profile.Reader{DB: db, Catalog: catalog.New(db, 1<<20)}
		builds, err := reader.Catalog.CurrentIndex(t.Context())
		assert.NoError(t, err)
		profiles, err := reader.GetProfiles(t.Context(), profile.NewBuildSet(config, builds), ids)
		assert.NoError(t, err)
		for i, id := range ids {
			assert.Equal(t, "trait of "+id, string(profiles[i].Traits["unsubscribed"]), expected[i])
			assert.Equal(t, "tag of "+id, string(profiles[i].Tags["opted-out"]), expected[i])
			assert.Equal(t, "membership of "+id, len(profiles[i].Segments) == 1, expected[i] == "true")
			q := db.NewQuery()
			var value string
			statement := "SELECT any(value) FROM person_traits WHERE person = " + q.Bind(id)
			assert.NoError(t, q.ScanRow(t.Context(), statement, &value))
			assert.Equal(t, "person_traits of "+id, value, expected[i])
		}
	}
	assertValues("true", "false", "true", "true")

	// Schema 15 did not index these values, so the migration must find them in the events.
	for _, statement := range []string{
		"ALTER TABLE profile_index DELETE WHERE startsWith(fact, 'true:') SETTINGS mutations_sync = 2",
		"ALTER TABLE migrations DELETE WHERE version > 15 SETTINGS mutations_sync = 2",
	} {
		assert.NoError(t, db.NewQuery().Exec(t.Context(), statement))
	}
	assert.NoError(t, db.Migrate(t.Context(), time.UTC))
	assertValues("true", "false", "true", "true")

	config.Projects = []configstore.Entry[v1alpha1.ProjectSpec]{{Spec: v1alpha1.ProjectSpec{OptOutTraits: []string{}}}}
	assert.NoError(t, identity.SaveOptOutTraits(t.Context(), db, nil))
	assertValues("false", "false", "", "false")
}

// storeLinks stores links and resolves them.
func storeLinks(t *testing.T, db *clickhouse.DB, links ...identity.Link) {
	t.Helper()
	now := time.Now()
	assert.NoError(t, identity.AppendLinks(t.Context(), db, links, now))
	_, err := identity.ResolveBatch(t.Context(), db, now)
	assert.NoError(t, err)
}

// runBuild builds the due definitions of config, from the events that were stored up to now.
func runBuild(t *testing.T, db *clickhouse.DB, config *configstore.Config, now time.Time) {
	t.Helper()
	assert.NoError(t, build.RunDueSteps(t.Context(), build.RunOptions{
		DB:              db,
		Zone:            time.UTC,
		Definitions:     plan.CompileAll(config, time.UTC),
		Now:             now,
		StoredWatermark: now,
		ScheduledDate:   now.UTC().Format(time.DateOnly),
	}))
}
