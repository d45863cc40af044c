package purge

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An erasure deletes all the data of a person, and has a tombstone for each of the person's typed ids, such as
// "user:42". Some tables hold a dense id instead, the integer that stands for a typed id. The table people maps typed
// ids (the column person) to dense ids (the column number).

// digestBatchSize is how many ids one mutation erases. It keeps the statement under the megabyte that ClickHouse
// Keeper accepts for a replicated table.
const digestBatchSize = 20_000

// eraser purges the ids of a batch of erasures. It knows them only by their digests, which are SHA-256 hashes.
type eraser struct {
	removalBatch
	chunks []*erasureChunk
}

// erasureChunk holds up to digestBatchSize erased ids.
type erasureChunk struct {
	// digestsSQL is an expression for the array of their digests.
	digestsSQL string
	// denseIDs accumulates their dense ids, which must be kept here because the first purge clears their typed ids in
	// the table people.
	denseIDs []uint64
}

// buildTombstonesSQL returns a query for the digests of the ids that b.removals erase.
func (b removalBatch) buildTombstonesSQL() string {
	var removalIDs []uint64
	for _, removal := range b.removals {
		removalIDs = append(removalIDs, removal.ID)
	}
	return "SELECT DISTINCT digest FROM tombstones WHERE removal IN " + formatArray(removalIDs)
}

// newEraser returns an eraser for the tombstones of b.removals.
func (b removalBatch) newEraser(ctx context.Context) (*eraser, error) {
	digests, err := clickhouse.ScanColumn[string](ctx, b.DB.NewQuery(), b.buildTombstonesSQL())
	if err != nil {
		return nil, fmt.Errorf("reading tombstones: %w", err)
	}
	e := &eraser{removalBatch: b}
	for chunk := range slices.Chunk(digests, digestBatchSize) {
		// Digests are hexadecimal, so they need no escaping.
		e.chunks = append(e.chunks, &erasureChunk{digestsSQL: "splitByChar(',', '" + strings.Join(chunk, ",") + "')"})
	}
	return e, nil
}

// addMergedIDs adds tombstones, under the first removal of b, for every id that belongs to the same person as an erased
// id, because it was merged with it after the erasure was opened. After each insert it calls WaitForBarrier, and it
// repeats until it finds no more ids.
func (b removalBatch) addMergedIDs(ctx context.Context) error {
	sql := fmt.Sprintf(`
		SELECT DISTINCT arrayJoin(pair) AS found FROM (SELECT [%s, %s] AS pair FROM identities FINAL WHERE id != person)
		WHERE (pair[1] IN (%[3]s)) != (pair[2] IN (%[3]s))`,
		deletionlog.DigestIDSQL("id"), deletionlog.DigestIDSQL("person"), b.buildTombstonesSQL())
	for {
		digests, err := clickhouse.ScanColumn[string](ctx, b.DB.NewQuery(), sql)
		if err != nil {
			return fmt.Errorf("finding the ids that were merged with erased ones: %w", err)
		}
		if len(digests) == 0 {
			return nil
		}
		if err := b.removals[0].InsertTombstones(ctx, b.DB, digests); err != nil {
			return err
		}
		if err := b.WaitForBarrier(ctx); err != nil {
			return err
		}
	}
}

// purgeTables erases the ids from every table once, and reports whether it found any row.
func (e *eraser) purgeTables(ctx context.Context) (bool, error) {
	anyChanged := false
	for _, chunk := range e.chunks {
		changed, err := e.purgeChunk(ctx, chunk)
		if err != nil {
			return false, err
		}
		anyChanged = anyChanged || changed
	}
	return anyChanged, nil
}

// purgeChunk erases the ids in chunk from every table once, and reports whether it found any row. It adds their dense
// ids to chunk.denseIDs, and pauses the identity resolver while it changes the resolver's tables.
func (e *eraser) purgeChunk(ctx context.Context, chunk *erasureChunk) (bool, error) {
	q := e.DB.NewQuery()
	denseIDsSQL := "SELECT number FROM people WHERE " + chunk.buildIDFilter("person")
	denseIDs, err := clickhouse.ScanColumn[uint64](ctx, q, denseIDsSQL)
	if err != nil {
		return false, fmt.Errorf("reading the dense ids of erased ids: %w", err)
	}
	chunk.denseIDs = append(chunk.denseIDs, denseIDs...)

	var resolverMutations, otherMutations []mutation
	for _, table := range inventory.Tables() {
		if table.IsResolverState {
			resolverMutations = append(resolverMutations, chunk.buildTypedIDMutations(table)...)
		} else {
			otherMutations = append(otherMutations, chunk.buildTypedIDMutations(table)...)
		}
	}
	otherMutations = append(otherMutations, buildDenseIDMutations(chunk.denseIDs)...)
	// The row in people stays, without its typed id, so that its dense id is never assigned again. It is cleared last,
	// because a purge that restarts needs it to find the dense ids.
	otherMutations = append(otherMutations, newUpdate("people", "person = ''", chunk.buildIDFilter("person")))

	e.ResolverLock.Lock()
	resolverChanged, err := e.applyMutations(ctx, q, resolverMutations)
	e.ResolverLock.Unlock()
	if err != nil {
		return false, err
	}
	otherChanged, err := e.applyMutations(ctx, q, otherMutations)
	return resolverChanged || otherChanged, err
}

// buildIDFilter returns the condition that the typed id idSQL is in the chunk.
func (c *erasureChunk) buildIDFilter(idSQL string) string {
	return deletionlog.DigestIDSQL(idSQL) + " IN " + c.digestsSQL
}

// buildIDArrayFilter returns the condition that any typed id in the array idArraySQL is in the chunk.
func (c *erasureChunk) buildIDArrayFilter(idArraySQL string) string {
	return fmt.Sprintf("arrayExists(item -> %s, %s)", c.buildIDFilter("item"), idArraySQL)
}

// buildTypedIDMutations returns the mutations that remove the chunk's typed ids from table.
func (c *erasureChunk) buildTypedIDMutations(table inventory.Table) []mutation {
	var mutations []mutation
	if table.IDColumn != "" {
		mutations = append(mutations, newDeletion(table.Name, c.buildIDFilter(table.IDColumn)))
	}
	if table.IDArraySQL != "" {
		mutations = append(mutations, newDeletion(table.Name, c.buildIDArrayFilter(table.IDArraySQL)))
	}
	if column := table.AnonymousIDColumn; column != "" {
		// Someone else who logged in on the erased person's device keeps their events, but not the device's id.
		typedIDSQL := fmt.Sprintf("concat('%s', %s)", event.TypedID(event.IDTypeAnonymous, ""), column)
		anonymousIDFilterSQL := column + " != '' AND " + c.buildIDFilter(typedIDSQL)
		mutations = append(mutations, newUpdate(table.Name, column+" = ''", anonymousIDFilterSQL))
	}
	if table.HasAliasCalls {
		aliasFilterSQL := "type = 'alias' AND " + c.buildIDArrayFilter(deletionlog.PreviousIDsSQL)
		mutations = append(mutations, newUpdate(table.Name, deletionlog.ClearPreviousIDSQL, aliasFilterSQL))
	}
	return mutations
}

// buildDenseIDMutations returns the mutations that remove denseIDs from every table.
func buildDenseIDMutations(denseIDs []uint64) []mutation {
	if len(denseIDs) == 0 {
		return nil
	}
	arraySQL := formatArray(denseIDs)
	set := bitmap.Set{}
	set.Add(denseIDs...)

	var mutations []mutation
	for _, table := range inventory.Tables() {
		var conditions []string
		for _, denseIDSQL := range table.DenseIDsSQL {
			conditions = append(conditions, denseIDSQL+" IN "+arraySQL)
		}
		if len(conditions) > 0 {
			mutations = append(mutations, newDeletion(table.Name, strings.Join(conditions, " OR ")))
		}
		if !table.HasBitmap {
			continue
		}
		subtraction := mutation{table: table.Name, filterSQL: set.IntersectsSQL(), commandSQL: set.SubtractSQL()}
		mutations = append(mutations, subtraction)
		if !table.KeepsEmptyBitmaps {
			// The row's key may be a value that only the erased person had.
			mutations = append(mutations, newDeletion(table.Name, "bitmapCardinality(bitmap) = 0"))
		}
	}
	return mutations
}

// formatArray returns values as a cast of one string literal, which ClickHouse parses several times faster than an
// array of many literals.
func formatArray(values []uint64) string {
	return "CAST('" + strings.ReplaceAll(fmt.Sprint(values), " ", ",") + "' AS Array(UInt64))"
}
