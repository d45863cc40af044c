//go:build integration

package purge

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

func TestErasure_DeletesOnlyThePersonFromEveryTable(t *testing.T) {
	f := newFixture(t)
	// The erased person has the ids user:gone and anonymous:gone, with the dense ids (the column number) 1 and 2. The
	// other person has user:kept and anonymous:kept, with 3 and 4, and has also logged in on the erased person's
	// device.
	f.execSQL(
		`INSERT INTO people (number, person)
			VALUES (1, 'user:gone'), (2, 'anonymous:gone'), (3, 'user:kept'), (4, 'anonymous:kept')`,
		`INSERT INTO identities (id, person, ids) VALUES
			('user:gone', 'user:gone', ['anonymous:gone', 'user:gone']), ('anonymous:gone', 'user:gone', []),
			('user:kept', 'user:kept', ['anonymous:kept', 'user:kept']), ('anonymous:kept', 'user:kept', [])`,
		`INSERT INTO links (id, sender, other) VALUES ('user:gone', 'user:gone', 'anonymous:gone'),
			('user:kept', 'user:kept', 'anonymous:gone'), ('user:kept', 'user:kept', 'anonymous:kept')`,
		`INSERT INTO rejected_links (sender, other) VALUES ('user:kept', 'anonymous:gone')`,
		`INSERT INTO events (sender, anonymous_id, message_id, kafka_offset) VALUES ('user:gone', 'gone', 'a', 7),
			('anonymous:gone', 'gone', 'b', 8), ('user:kept', 'gone', 'c', 1), ('user:kept', 'kept', 'd', 2)`,
		`INSERT INTO refusals (message_id, sender, body)
			VALUES ('a', 'user:gone', ''), ('b', '', '{"anonymousId":"gone"'), ('c', '', '{"userId":"kept"}')`,
		`INSERT INTO identity_snapshot_map (number, joined_to) VALUES (2, 1), (4, 3), (5, 1)`,
		`INSERT INTO identity_snapshot_delta (id, person)
			VALUES ('anonymous:gone', 'user:gone'), ('anonymous:kept', 'user:kept')`,
		`INSERT INTO profile_index (id, fact, values)
			VALUES ('anonymous:split', 'joined', ['1']), ('anonymous:kept', 'joined', ['3'])`,
		`INSERT INTO tag_bitmaps (value, bitmap)
			SELECT 'shared', bitmapBuild([1, 3]::Array(UInt32)) UNION ALL SELECT 'unique', bitmapBuild([1]::Array(UInt32))`,
		`INSERT INTO segment_bitmaps (segment, bitmap) SELECT 'emptied', bitmapBuild([1]::Array(UInt32))`,
	)
	// Each of these tables gets one row for each person.
	idColumns := map[string]string{
		"traits": "sender", "live_values": "id", "firings": "person", "value_lists": "id",
		"deleted_event_senders": "id", "experiment_rows": "person",
	}
	for table, column := range idColumns {
		f.execSQL(fmt.Sprintf("INSERT INTO %s (%s) VALUES ('user:gone'), ('user:kept')", table, column))
	}
	for _, table := range []string{"delivery_queue", "delivery_state"} {
		f.execSQL("INSERT INTO " + table + " (id, person) VALUES ('a', 'user:gone'), ('b', 'user:kept')")
		idColumns[table] = "person"
	}
	denseIDTables := []string{"partial_aggregates", "event_index", "tag_values", "profile_tags", "experiment_facts"}
	for _, table := range denseIDTables {
		f.execSQL("INSERT INTO " + table + " (number) VALUES (1), (2), (3)")
	}
	for _, table := range []string{"change_bitmaps", "active_days"} {
		f.execSQL("INSERT INTO " + table + " (bitmap) SELECT bitmapBuild([1, 2, 3]::Array(UInt32))")
	}

	// The erasure names only one of the person's ids.
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:gone")
	f.executeOpenRemovals()

	for _, table := range inventory.Tables() {
		// No migration creates owners.
		if table.Name != "owners" {
			f.assertRows("'found'", table.Name+" WHERE toString(tuple(*)) LIKE '%gone%'", "")
		}
	}
	for table, column := range idColumns {
		f.assertRows(column, table, "user:kept")
	}
	for _, table := range denseIDTables {
		f.assertRows("number", table, "3")
	}
	f.assertRows("number, person", "people", "1/ 2/ 3/user:kept 4/anonymous:kept")
	f.assertRows("id", "identities", "anonymous:kept user:kept")
	f.assertRows("other", "links", "anonymous:kept")
	f.assertRows("message_id, anonymous_id", "events", "c/ d/kept")
	f.assertRows("message_id", "refusals", "c")
	f.assertRows("max(kafka_offset)", "skipped_offsets", "8")
	f.assertRows("number, joined_to", "identity_snapshot_map", "4/3")
	f.assertRows("id", "identity_snapshot_delta", "anonymous:kept")
	for _, table := range []string{"profile_index", "profile_index_changelog"} {
		f.assertRows("id, fact", table+" WHERE fact IN ('person', 'joined')",
			"anonymous:kept/joined anonymous:kept/person user:kept/person")
	}
	f.assertRows("value, bitmapToArray(bitmap)", "tag_bitmaps", "shared/[3]")
	f.assertRows("segment, bitmapToArray(bitmap)", "segment_bitmaps", "emptied/[]")
	f.assertRows("bitmapToArray(bitmap)", "change_bitmaps", "[3]")
	f.assertRows("bitmapToArray(bitmap)", "active_days", "[3]")
}

// Someone else's alias call keeps its other properties, but not a previousId that is erased.
func TestErasure_ClearsPreviousIDOfOtherPeople(t *testing.T) {
	f := newFixture(t)
	f.execSQL(`INSERT INTO events (sender, type, message_id, properties) VALUES
		('user:kept', 'alias', 'a', '{"n":18446744073709551616,"previousId":"gone"}'),
		('user:kept', 'alias', 'b', '{"previousId":42}'),
		('user:kept', 'alias', 'c', '{"previousId":"a\\"b"}'),
		('user:kept', 'alias', 'd', '{"previousId":"kept"}')`)
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "anonymous:gone", "user:42", `user:a"b`)
	f.executeOpenRemovals()

	f.assertRows("message_id, properties", "events", `a/{"n":18446744073709551616,"previousId":null} `+
		`b/{"previousId":null} c/{"previousId":null} d/{"previousId":"kept"}`)
}

// The columns of a promoted field hold copies of its values, so an erasure must clear them too.
func TestErasure_ClearsPromotedPreviousID(t *testing.T) {
	f := newFixture(t)
	const insertSQL = `INSERT INTO events (sender, type, stored_at, properties) VALUES
		('user:kept', 'alias', now64(6), '{"previousId":42}'), ('user:kept', 'alias', now64(6), '{"previousId":7}')`
	f.execSQL(insertSQL)
	clickhousetest.PromoteFields(t, f.db, time.Now(), "previousId")
	f.execSQL(insertSQL)
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:42")
	f.executeOpenRemovals()

	field := expr.Field{Variable: "properties", Path: []string{"previousId"}}
	f.assertRows(field.ColumnName()+", ifNull(toString("+field.NumberColumnName()+"), 'NULL')", "events",
		"/NULL /NULL =7/7 =7/7")
}

func TestErasure_WaitsForALeaseAndPurgesWhatItCopied(t *testing.T) {
	f := newFixture(t)
	f.execSQL("INSERT INTO people (number, person) VALUES (1, 'user:gone')")
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:gone")

	// A build takes its lease after the purge has started, and copies the person's dense id only after the purge has
	// cleared the person's row of people. So only a further iteration can find the copy.
	leaseTaken := make(chan struct{})
	copyAllowed := make(chan struct{})
	buildResult := make(chan error, 1)
	runBuild := func(ctx context.Context) error {
		close(leaseTaken)
		<-copyAllowed
		// A purge that ignored the lease would close the removal within this time, and miss the copy. A removal is open
		// until its rows are purged, and then closed.
		closeCtx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = deletionlog.WaitUntilClosed(closeCtx, f.db)
		return f.db.NewQuery().Exec(ctx, "INSERT INTO tag_values (number) VALUES (1)")
	}
	// The purge takes ResolverLock once in each iteration, after it has waited for the leases.
	f.runner.ResolverLock = lockHook(sync.OnceFunc(func() {
		go func() { buildResult <- deletionlog.WithLease(t.Context(), f.db, runBuild) }()
		<-leaseTaken
	}))
	purgeResult := make(chan error, 1)
	go func() { purgeResult <- f.runner.runOnce(t.Context()) }()
	assert.WaitUntilEqual(t, "1/", func() string { return f.queryRows("number, person", "people") })
	close(copyAllowed)

	assert.NoError(t, <-buildResult)
	assert.NoError(t, <-purgeResult)
	f.assertRows("number", "tag_values", "")
	f.assertRows("kind", "removals WHERE closed_at IS NOT NULL", "erasure")
}

// lockHook is a sync.Locker that calls itself when it is locked, and provides no mutual exclusion.
type lockHook func()

func (hook lockHook) Lock() { hook() }

func (lockHook) Unlock() {}

// An import keeps storing the person's events until every window worker has seen the erasure.
func TestErasure_CountsEventsStoredBeforeTheBarrier(t *testing.T) {
	f := newFixture(t)
	f.execSQL(
		`INSERT INTO identities (id, person) VALUES ('user:a', 'user:a'), ('anonymous:a', 'user:a')`,
		`INSERT INTO events (sender) VALUES ('anonymous:a'), ('user:b'), ('user:kept')`)
	first := f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:a", "anonymous:a", "user:absent")
	second := f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:b")
	f.runner.WaitForBarrier = func(context.Context) error {
		f.execSQL(`INSERT INTO events (sender) VALUES ('user:a'), ('user:a')`)
		return nil
	}
	f.executeOpenRemovals()

	for _, expected := range []deletionlog.Counts{
		{RemovalID: first.ID, PersonCount: 1, EventCount: 3},
		{RemovalID: second.ID, PersonCount: 1, EventCount: 1},
	} {
		actual, err := deletionlog.ReadCounts(f.Context(), f.db, expected.RemovalID)
		assert.NoError(t, err)
		assert.Equal(t, "counts", actual, expected)
	}
}
