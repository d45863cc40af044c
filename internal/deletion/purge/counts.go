package purge

import (
	"cmp"
	"context"
	"fmt"

	"footfall.dev/footfall/internal/deletion/deletionlog"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. A sender is an event's user
// id, or else its anonymous id. A digest is the hash by which an erasure knows an id.

// recordCounts saves how many events and people each erasure or undo of b is about to delete. It must be called after
// WaitForBarrier, from which on no more of those events are stored.
func (b removalBatch) recordCounts(ctx context.Context) error {
	first := b.removals[0]
	switch first.Kind {
	case deletionlog.Erasure:
		return b.recordErasureCounts(ctx)
	case deletionlog.Undo:
		counts, err := deletionlog.CountImport(ctx, b.DB, first.Subject)
		if err != nil {
			return err
		}
		counts.RemovalID = first.ID
		return deletionlog.SaveCounts(ctx, b.DB, counts)
	default:
		return nil
	}
}

// recordErasureCounts saves how many events and people each erasure of b is about to delete.
func (b removalBatch) recordErasureCounts(ctx context.Context) error {
	eraser, err := b.newEraser(ctx)
	if err != nil {
		return err
	}
	senders := map[string]erasedSender{}
	for _, chunk := range eraser.chunks {
		if err := eraser.readSenders(ctx, chunk, senders); err != nil {
			return err
		}
	}
	digestsByRemoval, err := deletionlog.ReadDigests(ctx, b.DB, b.removals)
	if err != nil {
		return err
	}
	counts := make([]deletionlog.Counts, len(b.removals))
	for i, removal := range b.removals {
		people := map[string]bool{}
		for _, digest := range digestsByRemoval[removal.ID] {
			if sender := senders[digest]; sender.eventCount > 0 {
				people[cmp.Or(sender.personDigest, digest)] = true
				counts[i].EventCount += sender.eventCount
			}
		}
		counts[i].RemovalID = removal.ID
		counts[i].PersonCount = uint64(len(people))
	}
	return deletionlog.SaveCounts(ctx, b.DB, counts...)
}

// erasedSender describes the stored events of one erased id.
type erasedSender struct {
	// personDigest is the digest of the canonical id of the sender's person, or empty if the sender has no link.
	personDigest string
	eventCount   uint64
}

// readSenders adds the ids of chunk that have events or links to senders, keyed by their digests.
func (e *eraser) readSenders(ctx context.Context, chunk *erasureChunk, senders map[string]erasedSender) error {
	// The first query gives eventCount, and the second personDigest.
	queries := []string{
		fmt.Sprintf("SELECT %s, '', count() FROM events WHERE %s GROUP BY sender",
			deletionlog.DigestIDSQL("sender"), chunk.buildIDFilter("sender")),
		fmt.Sprintf("SELECT %s, %s, toUInt64(0) FROM identities FINAL WHERE %s",
			deletionlog.DigestIDSQL("id"), deletionlog.DigestIDSQL("person"), chunk.buildIDFilter("id")),
	}
	var digest string
	var row erasedSender
	mergeRow := func() error {
		row.eventCount += senders[digest].eventCount
		senders[digest] = row
		return nil
	}
	for _, sql := range queries {
		err := e.DB.NewQuery().ForEachRow(ctx, sql, mergeRow, &digest, &row.personDigest, &row.eventCount)
		if err != nil {
			return fmt.Errorf("counting the events of erased ids: %w", err)
		}
	}
	return nil
}
