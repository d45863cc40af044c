//go:build integration

package identity

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// generateLogins returns the links of userCount users, each with idCount anonymous ids of idBytes bytes.
func generateLogins(userCount, idCount, idBytes int) []Link {
	var links []Link
	for i := range userCount * idCount {
		links = append(links, Link{
			Sender:     fmt.Sprint("user:", i/idCount),
			Other:      fmt.Sprintf("anonymous:%0*d", idBytes, i),
			Kind:       LinkPublic,
			ReceivedAt: startTime.Add(-time.Hour + time.Duration(i)),
		})
	}
	return links
}

// assertValue checks the text of the single value that sql selects.
func assertValue(t *testing.T, db *clickhouse.DB, sql, expected string) {
	t.Helper()
	var actual string
	assert.NoError(t, db.NewQuery().ScanRow(t.Context(), "SELECT toString(assumeNotNull(("+sql+")))", &actual))
	assert.Equal(t, sql, actual, expected)
}

// Three people with 999 ids of 2,000 bytes each are resolved within 256 MiB, and so is another person's login.
func TestResolveBatch_PeopleWithManyLongIDs(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	links := slices.Concat(generateLogins(3, 999, 2000), parseLinks("public user:other a:device"))
	assert.NoError(t, AppendLinks(t.Context(), db, links, startTime))

	_, err := ResolveBatch(t.Context(), db.WithMaxQueryMemory(256<<20), startTime)
	assert.NoError(t, err)
	assertValue(t, db, "SELECT person FROM person_ids WHERE id = 'anonymous:device'", "user:other")
	assertValue(t, db, "SELECT count() FROM person_ids", "3002")
	assertValue(t, db, "SELECT count() FROM refusals", "0")
}

// The memory limit is a seventh of what a copy of the id list for each id would take.
func TestInsertPeople_MemoryIsLinearInIDCount(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	resolution := ResolveLinks(slices.Concat(generateLogins(12, 999, 36), parseLinks("public user:other a:device")))
	assert.NoError(t, insertPeople(t.Context(), db.WithMaxQueryMemory(80<<20), resolution.People, startTime))

	assertValue(t, db, "SELECT count() FROM profile_index_changelog", "12002")
	const selectValues = "SELECT values FROM profile_index WHERE fact = 'person' AND id = "
	assertValue(t, db, "SELECT length(values) FROM ("+selectValues+"'user:0')", "1001")
	assertValue(t, db, selectValues+fmt.Sprintf("'anonymous:%036d'", 0), "['user:0']")
	assertValue(t, db, selectValues+"'anonymous:device'", "['user:other','anonymous:device','user:other']")
}

// With a limit of a few people, every batch is resolved in parts, and no group of links is set aside (skipped, and
// recorded in the table refusals).
func TestResolveBatch_InPartsEqualsResolveLinks(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	limits := costLimits{maxPartCost: 40_000, maxGroupCost: 1 << 20}
	links := generateConflictingLinks()[:600]
	commitTimestamp := startTime
	for batch := range slices.Chunk(links, 200) {
		commitTimestamp = commitTimestamp.Add(time.Second)
		assert.NoError(t, AppendLinks(t.Context(), db, batch, commitTimestamp))
		_, err := resolveBatchWithin(t.Context(), db, commitTimestamp, limits)
		assert.NoError(t, err)
	}
	assertStoredResolution(t, db, ResolveLinks(links))
	assertValue(t, db, "SELECT count() FROM refusals", "0")
}

// An id that connects more people than fit in one step is set aside, and their other links are resolved.
func TestResolveBatch_SetsAsideSharedID(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	ownLinks := slices.Concat(generateLogins(4, 20, 36), parseLinks("public user:other a:device"))
	sharedLinks := parseLinks(
		"public user:0 a:shared", "public user:1 a:shared", "public user:2 a:shared", "public user:3 a:shared")
	for i := range 30 {
		sharedLinks = append(sharedLinks, parseLinks(fmt.Sprintf("public user:new%d a:shared", i))...)
	}
	assert.NoError(t, AppendLinks(t.Context(), db, slices.Concat(ownLinks, sharedLinks), startTime))

	_, err := resolveBatchWithin(t.Context(), db, startTime, costLimits{maxPartCost: 10_000, maxGroupCost: 20_000})
	assert.NoError(t, err)
	assertStoredResolution(t, db, ResolveLinks(ownLinks))
	assertValue(t, db, "SELECT groupArray(reason || ' ' || sender) FROM refusals", "['set_aside anonymous:shared']")
	assert.NoError(t, WaitUntilResolved(t.Context(), db, startTime))
}

// A backlog of long ids is resolved in several batches, each of which advances the identity watermark, the storage time
// up to which all links are resolved.
func TestReadLinkBatch_EndsAtByteLimit(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	// Each of the three commit timestamps has 20 MB of ids.
	assert.NoError(t, db.NewQuery().Exec(t.Context(), `
		INSERT INTO links (id, sender, other, stored_at)
		SELECT toString(number), repeat('x', 2000), repeat('y', 2000), 1 + number % 3 FROM numbers(15000)`))
	batch, err := readLinkBatch(t.Context(), db, startTime)
	assert.NoError(t, err)
	assert.Equal(t, "watermark", batch.watermark.Unix(), 2)
	assert.Equal(t, "has more", batch.hasMore, true)
}

// A client that sends a new anonymous id with each event must not cause all the person's ids to be written each time.
func TestResolveBatch_FullPersonIsNotRewritten(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	links := generateLogins(1, maxIDsPerPerson, 36)
	// The second batch completes the person, and the third is rejected.
	for i, batch := range [][]Link{links[:998], links[998:999], links[999:]} {
		commitTimestamp := startTime.Add(time.Duration(i) * time.Second)
		assert.NoError(t, AppendLinks(t.Context(), db, batch, commitTimestamp))
		_, err := ResolveBatch(t.Context(), db, commitTimestamp)
		assert.NoError(t, err)
	}
	assertStoredResolution(t, db, ResolveLinks(links))
	const lastBatchSQL = " WHERE resolved_to = (SELECT max(resolved_to) FROM identity_watermark)"
	assertValue(t, db, "SELECT count() FROM identities"+lastBatchSQL, "1")
	assertValue(t, db, "SELECT count() FROM rejected_links"+lastBatchSQL, "1")
}
