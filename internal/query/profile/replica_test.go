//go:build integration

package profile

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

const testPeopleCount = 300

// replicaFixture is a database with testPeopleCount people, each of whom has a dense id (see package dictionary) and
// two tags in two build runs.
type replicaFixture struct {
	t      *testing.T
	db     *clickhouse.DB
	builds BuildSet
}

// testUserIDSQL returns an expression for the id of the person numberSQL. The id contains characters that the
// replica's encodings use as delimiters.
func testUserIDSQL(numberSQL string) string {
	return `concat('user:"/\0\n', toString(` + numberSQL + "))"
}

// newReplicaFixture stores testPeopleCount people, each with a dense id, and with the tags old and new in two runs.
func newReplicaFixture(t *testing.T) *replicaFixture {
	f := &replicaFixture{
		t:      t,
		db:     clickhousetest.Open(t, time.UTC),
		builds: BuildSet{Tags: map[string]TagBuild{"old": {RunID: 1}, "new": {RunID: 2}}},
	}
	f.execSQL("INSERT INTO profile_index SELECT %s, 'number', [toString(number), '1'], 0 FROM numbers(%d)",
		testUserIDSQL("number"), testPeopleCount)
	f.execSQL(`
		INSERT INTO profile_tags SELECT arrayJoin([1, 2]) AS run_id, number, arrayJoin(['old', 'new']),
			concat('"\\n/é', toString(number + run_id), '"')
		FROM numbers(%d)`, testPeopleCount)
	return f
}

// execSQL formats a statement with fmt.Sprintf and runs it. It fails the test on an error.
func (f *replicaFixture) execSQL(format string, args ...any) {
	f.t.Helper()
	assert.NoError(f.t, f.db.NewQuery().Exec(f.t.Context(), fmt.Sprintf(format, args...)))
}

// getBuilds is the callback that NewReplica takes. It returns f.builds.
func (f *replicaFixture) getBuilds(context.Context) (BuildSet, error) { return f.builds, nil }

// readProfilesJSON returns the profiles of every user id and anonymous id. If replica is nil, it reads ClickHouse.
func (f *replicaFixture) readProfilesJSON(replica *Replica) string {
	f.t.Helper()
	var ids []string
	for i := range testPeopleCount {
		ids = append(ids, fmt.Sprint("user:\"/\x00\n", i), fmt.Sprint("anonymous:", i))
	}
	reader := Reader{DB: f.db, Catalog: catalog.New(f.db, 0), Replica: replica}
	profiles, err := reader.GetProfiles(f.t.Context(), f.builds, ids)
	assert.NoError(f.t, err)
	encoded, err := json.Marshal(profiles)
	assert.NoError(f.t, err)
	return string(encoded)
}

// simulateLookups makes enough lookups to activate replica.
func (f *replicaFixture) simulateLookups(replica *Replica) {
	for range activationLookupCount {
		replica.getState(f.builds)
	}
}

// assertReplicaMatches waits for the next sync of replica, and compares its profiles with those in ClickHouse. It also
// checks that the replica is not used for a build that it does not have.
func (f *replicaFixture) assertReplicaMatches(replica *Replica) {
	f.t.Helper()
	expected := f.readProfilesJSON(nil)
	start := time.Now()
	var state *replicaState
	assert.WaitUntilEqual(f.t, true, func() bool {
		f.simulateLookups(replica)
		state = replica.state.Load()
		return state != nil && state.syncedAt.After(start)
	})
	// With a sync time in the future, the state is used however slow the machine is.
	pinnedState := *state
	pinnedState.syncedAt = time.Now().Add(time.Hour)
	pinned := &Replica{}
	pinned.state.Store(&pinnedState)
	assert.Equal(f.t, "profiles from the replica", f.readProfilesJSON(pinned), expected)

	newerBuilds := BuildSet{Tags: map[string]TagBuild{"next": {RunID: 3}}}
	assert.Equal(f.t, "state for a run that is not replicated", pinned.getState(newerBuilds), nil)
}

func TestReplica_MatchesClickHouse(t *testing.T) {
	t.Parallel()
	f := newReplicaFixture(t)
	replica := NewReplica(f.db, 1<<20, f.getBuilds)
	go replica.Run(t.Context())

	random := rand.New(rand.NewPCG(1, 2))
	for range 4 {
		f.execSQL(`
			INSERT INTO traits (sender, trait, value, timestamp)
			SELECT %s, concat('k\n', toString(number %% 3)), '"%d\\""', %d FROM numbers(%d, 100)`,
			testUserIDSQL("number"), random.Int(), random.IntN(1000), random.IntN(testPeopleCount-100))
		f.execSQL(`
			INSERT INTO identities
			SELECT arrayJoin([concat('anonymous:', toString(number)) AS device, %s AS user_id]) AS id, user_id,
				if(id = user_id, [device, user_id], []), now64(6)
			FROM numbers(%d, 20)`,
			testUserIDSQL("number"), random.IntN(testPeopleCount-20))
		f.assertReplicaMatches(replica)
	}

	// Simulate an insert that started ten minutes ago and finishes now.
	f.execSQL("DROP VIEW profile_index_to_changelog")
	rowSQL := testUserIDSQL("7") + ", 'trait:slow', ['true'], 1"
	f.execSQL("INSERT INTO profile_index SELECT %s", rowSQL)
	f.execSQL("INSERT INTO profile_index_changelog SELECT %s, now() - 600", rowSQL)
	f.assertReplicaMatches(replica)
	assert.Contains(t, f.readProfilesJSON(nil), `"slow":true`, `"old":"\n/é8"`, `"new":"\n/é9"`)
}

func TestReplica_RetriesAfterOverflowWhenBuildsChange(t *testing.T) {
	t.Parallel()
	f := newReplicaFixture(t)
	// Random strings do not compress, so the tags of run 3 take about 300 KB.
	f.execSQL("INSERT INTO profile_tags SELECT 3, number, 'large', randomPrintableASCII(1200) FROM numbers(%d)",
		testPeopleCount)
	var builds atomic.Pointer[BuildSet]
	builds.Store(&BuildSet{Tags: map[string]TagBuild{"large": {RunID: 3}}})
	var readCount atomic.Int64
	replica := NewReplica(f.db, 100<<10, func(context.Context) (BuildSet, error) {
		readCount.Add(1)
		return *builds.Load(), nil
	})
	replica.overflowPollInterval = time.Millisecond
	f.simulateLookups(replica)
	go replica.Run(t.Context())

	assert.WaitUntilEqual(t, true, replica.HasOverflowed)
	assert.Equal(t, "size after the overflow", replica.Bytes(), 0)

	// With the rows gone, a retry would succeed. None may happen during 2,000 polls of the unchanged builds, which take
	// longer than activationCheckInterval.
	f.execSQL("ALTER TABLE profile_tags DROP PARTITION 3")
	targetReadCount := readCount.Load() + 2000
	assert.WaitUntilEqual(t, true, func() bool { return readCount.Load() >= targetReadCount || replica.Bytes() > 0 })
	assert.Equal(t, "overflowed while the builds are unchanged", replica.HasOverflowed(), true)

	builds.Store(&f.builds)
	assert.WaitUntilEqual(t, true, func() bool { return replica.Bytes() > 0 })
	assert.Equal(t, "overflowed after a smaller build", replica.HasOverflowed(), false)
}
