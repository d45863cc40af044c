package purge

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"footfall.dev/footfall/internal/deletion/deletionlog"
)

// A removal is the erasure of a person or the undo of an import. The journal is the copy of the removals in Kafka,
// which a restore of ClickHouse does not affect.

// repeatMissingRemovals purges a restored database of what the erasures and import undos after its backup had deleted,
// and then records those removals in it. Until then, every worker gets deletionlog.ErrRestored and stores nothing. So
// the purge need not wait for them, and finds only rows that are older than the removals.
//
// It does not look for merged ids. The journal has every id that was erased, and the backup may still join one of them
// to a person who was split from it later.
func (r *Runner) repeatMissingRemovals(ctx context.Context) error {
	missing, err := r.Log.RestoreTombstones(ctx)
	if err != nil {
		return err
	}
	for remaining := missing; len(remaining) > 0; {
		batch := selectNextRemovals(remaining)
		if err := (removalBatch{Runner: r, removals: batch}).purgeUntilClean(ctx); err != nil {
			return fmt.Errorf("repeating an %s after a restore: %w", batch[0].Kind, err)
		}
		// The batch is either all the erasures or the first removal.
		remaining = slices.DeleteFunc(slices.Clone(remaining), func(removal deletionlog.Removal) bool {
			return removal.Kind == deletionlog.Erasure || removal.ID == batch[0].ID
		})
	}
	if err := deletionlog.RestoreRemovals(ctx, r.DB, missing); err != nil {
		return err
	}
	slog.Info("repeated the removals that the restored database lacked", "removals", len(missing))
	return nil
}
