//go:build integration

package purge

import (
	"context"
	"testing"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/test/assert"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. A mutation is an ALTER TABLE
// that deletes or updates rows.

func TestRunner_FailingRemovalBlocksNoOther(t *testing.T) {
	f := newFixture(t)
	// Without this table every erasure fails, and no undo does.
	f.execSQL(
		"DROP TABLE live_values",
		`INSERT INTO events (sender, message_id, import_id)
			VALUES ('user:a', 'imported', 'file.1'), ('user:a', 'sent', '')`)
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:other")
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Undo, Subject: "file"})

	assert.Contains(t, f.runner.runOnce(f.Context()), "live_values")
	// The undo succeeds, and the stage still reports the error of the erasure.
	assert.Contains(t, f.runner.runOnce(f.Context()), "live_values")
	f.assertRows("message_id", "events", "sent")
	f.assertRows("kind", "removals WHERE closed_at IS NULL", "erasure")
	assert.Equal(t, "resolver is unlocked", f.runner.ResolverLock.(interface{ TryLock() bool }).TryLock(), true)
	// A build waits in this way.
	ctx, cancel := context.WithTimeout(f.Context(), assert.DefaultTimeout)
	defer cancel()
	assert.NoError(t, deletionlog.WaitUntilClosed(ctx, f.db))
}

// ClickHouse retries a failed mutation indefinitely, and starts no later mutation of the same part.
func TestApplyMutation_FailedMutationBlocksNoOther(t *testing.T) {
	f := newFixture(t)
	f.execSQL("INSERT INTO traits (sender) VALUES ('user:a'), ('user:b')")
	batch := removalBatch{Runner: f.runner, removals: []deletionlog.Removal{{ID: 1}}}

	failing := newDeletion("traits", "throwIf(sender = 'user:a', 'injected failure')")
	assert.Contains(t, batch.applyMutation(f.Context(), f.db.NewQuery(), failing), "injected failure")
	assert.NoError(t, batch.applyMutation(f.Context(), f.db.NewQuery(), newDeletion("traits", "sender = 'user:b'")))
	f.assertRows("sender", "traits", "user:a")
}
