//go:build integration

package identity

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

func TestResolveBatch_EqualsResolveLinksInAnyStoredOrder(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	ctx := t.Context()

	var storedLinks []Link
	commitTimestamp := startTime
	for batch := range slices.Chunk(generateConflictingLinks(), 100) {
		commitTimestamp = commitTimestamp.Add(time.Second)
		storedLinks = append(storedLinks, batch...)
		middle := len(batch) / 2
		assert.NoError(t, AppendLinks(ctx, db, batch[:middle], commitTimestamp))
		assert.NoError(t, AppendLinks(ctx, db, batch[middle:], commitTimestamp.Add(time.Microsecond)))

		// The first resolver is one that has lost its partition but still runs, and sees only half of the batch.
		storedWatermark := commitTimestamp.Add(time.Millisecond)
		var resolvers errgroup.Group
		for _, watermark := range []time.Time{commitTimestamp, storedWatermark} {
			resolvers.Go(func() error {
				_, err := ResolveBatch(ctx, db, watermark)
				return err
			})
		}
		assert.NoError(t, resolvers.Wait())
		assert.NoError(t, WaitUntilResolved(ctx, db, storedWatermark))

		assertStoredResolution(t, db, ResolveLinks(slices.Clone(storedLinks)))
		if t.Failed() {
			t.Fatalf("the stored resolution differs after %d links", len(storedLinks))
		}
	}
}

// generateConflictingLinks returns random links, in the order in which to store them. Each is within one of 80 small
// groups of ids, so many conflict. The first half is shuffled, and the second is in the order of receipt.
func generateConflictingLinks() []Link {
	random := rand.New(rand.NewPCG(8, 13))
	idTypes := []string{"user", "a", "a", "phone", "mini"}
	kinds := append(slices.Repeat([]string{"public", "public", "trusted"}, 12), "alias", "split")
	var lines []string
	for range 1500 {
		group := random.IntN(80)
		generateID := func() string {
			return fmt.Sprintf("%s:%d-%d", idTypes[random.IntN(len(idTypes))], group, random.IntN(4))
		}
		kind := kinds[random.IntN(len(kinds))]
		sender, other := generateID(), generateID()
		if sender != other {
			lines = append(lines, kind+" "+sender+" "+other)
		}
	}
	links := parseLinks(lines...)
	random.Shuffle(len(links)/2, func(i, j int) { links[i], links[j] = links[j], links[i] })
	// A split makes the resolver reconsider every rejected link, which could hide a bug, so later batches have none.
	return slices.Concat(links[:200], slices.DeleteFunc(slices.Clone(links[200:]), isSplit))
}

// assertStoredResolution compares the views person_ids and identity_conflicts with expected.
func assertStoredResolution(t *testing.T, db *clickhouse.DB, expected Resolution) {
	t.Helper()
	var people, conflicts []string
	for id, person := range expected.People {
		people = append(people, id+" "+person.CanonicalID)
	}
	for link := range expected.Conflicts {
		if expected.People[link.Sender] != expected.People[link.Other] {
			conflicts = append(conflicts, link.Sender+" "+link.Other)
		}
	}
	for sql, expectedRows := range map[string][]string{
		"SELECT id || ' ' || person FROM person_ids ORDER BY 1":            people,
		"SELECT sender || ' ' || other FROM identity_conflicts ORDER BY 1": conflicts,
	} {
		actualRows, err := clickhouse.ScanColumn[string](t.Context(), db.NewQuery(), sql)
		assert.NoError(t, err)
		assert.DeepEqual(t, sql, actualRows, slices.Compact(slices.Sorted(slices.Values(expectedRows))))
	}
}

func TestJoinPersonSQL_AgreesWithPersonEvents(t *testing.T) {
	t.Parallel()
	db := clickhousetest.Open(t, time.UTC)
	ctx := t.Context()
	assert.NoError(t, db.NewQuery().Exec(ctx, `
		INSERT INTO events (sender) VALUES ('user:1'), ('anonymous:x'), ('anonymous:y'), ('anonymous:unlinked')`))
	// The second batch supersedes the row that maps anonymous:y to user:1.
	links := parseLinks("public user:1 a:x", "public user:1 a:y", "split user:1 a:y")
	for i, batch := range [][]Link{links[:2], links[2:]} {
		commitTimestamp := startTime.Add(time.Duration(i) * time.Second)
		assert.NoError(t, AppendLinks(ctx, db, batch, commitTimestamp))
		_, err := ResolveBatch(ctx, db, commitTimestamp)
		assert.NoError(t, err)
	}

	queries := []string{"SELECT person FROM person_events ORDER BY sender"}
	for _, idsSQL := range []string{"", "SELECT sender FROM events"} {
		personSQL, joinSQL := JoinPersonSQL("sender", idsSQL)
		queries = append(queries, fmt.Sprintf("SELECT %s AS person FROM events %s ORDER BY sender", personSQL, joinSQL))
	}
	for _, sql := range queries {
		people, err := clickhouse.ScanColumn[string](ctx, db.NewQuery(), sql)
		assert.NoError(t, err)
		assert.DeepEqual(t, sql, people, []string{"anonymous:unlinked", "user:1", "anonymous:y", "user:1"})
	}
}
