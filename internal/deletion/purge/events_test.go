//go:build integration

package purge

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/test/assert"
)

func TestUndo_DeletesEveryRunOfOneImport(t *testing.T) {
	f := newFixture(t)
	f.execSQL(
		`INSERT INTO events (sender, event, import_id) VALUES
			('user:a', 'Order', 'file.1'), ('user:b', 'View', 'file.2'),
			('user:c', 'Order', 'files.1'), ('user:d', 'Order', '')`,
		`INSERT INTO refusals (source, message_id) VALUES ('import', 'file-1'), ('import', 'files-1'), ('web', 'file-2')`,
		`INSERT INTO aggregate_manifests (attempt) VALUES (1)`)
	undo := f.openRemoval(deletionlog.Removal{Kind: deletionlog.Undo, Subject: "file"})

	// A failure is recorded, and leaves the removal open. A removal (an erasure, the undo of an import, or an expiry)
	// is open until its rows are purged, and then closed.
	waitForBarrier := f.runner.WaitForBarrier
	f.runner.WaitForBarrier = func(context.Context) error { return errors.New("unreachable") }
	assert.Contains(t, f.runner.runOnce(t.Context()), "unreachable")
	f.assertRows("error", "removals WHERE closed_at IS NULL", "unreachable")
	f.assertRows("count()", "events", "4")

	f.runner.WaitForBarrier = waitForBarrier
	f.runner.retries[undo.ID].retryAt = time.Now()
	f.executeOpenRemovals()
	f.assertRows("sender", "events", "user:c user:d")
	f.assertRows("message_id", "refusals", "file-2 files-1")
	f.assertRows("id, event", "deleted_event_senders", "user:a/Order user:b/View")
	f.assertRows("attempt", "aggregate_manifests", "")

	// A Runner that resumes the closed removal must not delete a later import of the same file.
	f.execSQL("INSERT INTO events (sender, import_id) VALUES ('user:e', 'file.3')")
	err := removalBatch{Runner: f.runner, removals: []deletionlog.Removal{undo}}.execute(t.Context())
	if !errors.Is(err, errAlreadyClosed) {
		t.Errorf("executing a closed removal: expected errAlreadyClosed, got %v", err)
	}
	f.assertRows("sender", "events", "user:c user:d user:e")
}

func TestExpiry_DeletesWhatIsPastTheRetention(t *testing.T) {
	f := newFixture(t)
	retention := deletionlog.Retention{Days: 7}
	cutoff := retention.Cutoff(time.Now(), time.UTC)
	// The rows that stay are a day from the cutoff, so that the result is the same if the test runs across midnight.
	oldSQL := fmt.Sprintf("'%s'", cutoff.Add(-time.Second).Format(time.DateTime))
	recentSQL := fmt.Sprintf("'%s'", cutoff.AddDate(0, 0, 1).Format(time.DateTime))
	cutoffDay := cutoff.Unix() / (24 * 60 * 60)
	for _, format := range []string{
		`INSERT INTO events (message_id, timestamp, type, traits) VALUES
			('old', %[1]s, 'track', '{}'), ('opt-out', %[1]s, 'identify', '{"optOut":true}'), ('recent', %[2]s, 'track', '{}')`,
		`INSERT INTO refusals (message_id, received_at) VALUES ('old', %s), ('recent', %s)`,
		`INSERT INTO delivery_state (id, queued_at) VALUES ('old', %s), ('recent', %s)`,
		`INSERT INTO firings (id, at, payload, detail)
			VALUES ('old', %s, '{"a":1}', '{"b":1}'), ('recent', %s, '{"a":1}', '{}')`,
	} {
		f.execSQL(fmt.Sprintf(format, oldSQL, recentSQL))
	}
	f.execSQL(fmt.Sprintf("INSERT INTO aggregate_manifests (measure, since) VALUES (1, %d), (2, %d)",
		cutoffDay-1, cutoffDay+1))
	checkRetention := func() {
		f.runner.retentionReadAt = time.Time{}
		assert.NoError(t, f.runner.runOnce(t.Context()))
	}

	checkRetention()
	f.assertRows("kind", "removals", "")

	assert.NoError(t, retention.Save(t.Context(), f.db))
	counts, err := CountExpired(t.Context(), f.db, cutoff)
	assert.NoError(t, err)
	assert.Equal(t, "expired counts", counts, ExpiredCounts{Events: 1, Refusals: 1, Messages: 1, Firings: 1})
	checkRetention()
	f.executeOpenRemovals()

	f.assertRows("message_id", "events", "opt-out recent")
	f.assertRows("message_id", "refusals", "recent")
	f.assertRows("id", "delivery_state", "recent")
	f.assertRows("id, payload, detail", "firings", `old/{}/{} recent/{"a":1}/{}`)
	f.assertRows("measure", "aggregate_manifests", "2")

	checkRetention()
	f.assertRows("kind, subject", "removals", "expiry/first")
}
