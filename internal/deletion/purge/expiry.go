package purge

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ExpiredCounts holds the number of rows of each sort that an expiry, which enforces the Project's retention, would
// change. Refusals are messages that ingest rejected, and Messages are those for Destinations. Firings are matches of
// rules and triggers, whose payloads an expiry clears. It deletes the other rows.
type ExpiredCounts struct{ Events, Refusals, Messages, Firings uint64 }

// CountExpired counts the rows that an expiry with retentionCutoff would change if it ran now.
func CountExpired(ctx context.Context, db *clickhouse.DB, retentionCutoff time.Time) (ExpiredCounts, error) {
	var counts ExpiredCounts
	countsByTable := map[string]*uint64{
		"events":         &counts.Events,
		"refusals":       &counts.Refusals,
		"delivery_state": &counts.Messages,
		"firings":        &counts.Firings,
	}
	q := db.NewQuery()
	q.SetSetting("final", 1)
	for _, m := range buildExpiryMutations(q, retentionCutoff) {
		count, isCounted := countsByTable[m.table]
		if !isCounted {
			continue
		}
		rowCount, err := m.countRows(ctx, q)
		if err != nil {
			return ExpiredCounts{}, fmt.Errorf("counting the expired rows of %s: %w", m.table, err)
		}
		*count = rowCount
	}
	return counts, nil
}

// openExpiryIfDue opens an expiry if the retention cutoff has moved and any data is older than it. It does nothing
// within retentionCheckInterval of its previous check.
func (r *Runner) openExpiryIfDue(ctx context.Context) error {
	if time.Since(r.retentionReadAt) < retentionCheckInterval {
		return nil
	}
	r.retentionReadAt = time.Now()
	retention, err := deletionlog.ReadRetention(ctx, r.DB)
	if err != nil {
		return err
	}
	retentionCutoff := retention.Cutoff(time.Now(), r.Zone)
	if retentionCutoff.IsZero() || retentionCutoff.Equal(r.handledCutoff) {
		return nil
	}
	// An expiry that keeps failing is still open.
	hasCutoff := func(removal deletionlog.Removal) bool { return removal.RetentionCutoff.Equal(retentionCutoff) }
	if slices.ContainsFunc(r.Log.OpenRemovals(), hasCutoff) {
		return nil
	}
	counts, err := CountExpired(ctx, r.DB, retentionCutoff)
	if err != nil {
		return err
	}
	if counts != (ExpiredCounts{}) {
		if err := r.openExpiry(ctx, retention, retentionCutoff); err != nil {
			return err
		}
	}
	r.handledCutoff = retentionCutoff
	return nil
}

// openExpiry opens an expiry with retentionCutoff. Its Subject is FirstExpiry if retention was saved within the last 24
// hours and no expiry has been opened since.
func (r *Runner) openExpiry(ctx context.Context, retention deletionlog.Retention, retentionCutoff time.Time) error {
	earlierExpiries, err := deletionlog.ListRemovals(ctx, r.DB.NewQuery(), "WHERE kind = 'expiry'")
	if err != nil {
		return err
	}
	hasExpiredBefore := slices.ContainsFunc(earlierExpiries, func(earlier deletionlog.Removal) bool {
		return earlier.OpenedAt.After(retention.SetAt)
	})
	expiry := deletionlog.Removal{Kind: deletionlog.Expiry, RetentionCutoff: retentionCutoff}
	// If the retention was set days ago and the data has only now become old enough, this is an ordinary daily expiry.
	if !hasExpiredBefore && time.Since(retention.SetAt) < 24*time.Hour {
		expiry.Subject = deletionlog.FirstExpiry
	}
	_, err = deletionlog.OpenRemoval(ctx, r.DB, expiry)
	return err
}
