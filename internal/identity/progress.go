package identity

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A link records that two ids arrived together, and the resolver (ResolveBatch) merges linked ids into people. A commit
// timestamp (the column stored_at) is the time assigned to the batch that stored a row. The stored watermark is a
// commit timestamp at or before which no row is still to be inserted.

// resolvedPollInterval is how often WaitUntilResolved reads the resolver's progress.
const resolvedPollInterval = 100 * time.Millisecond

// buildUnresolvedFilter returns the condition that a row of links is not resolved yet, and was stored at or before
// storedWatermark.
func buildUnresolvedFilter(q *clickhouse.Query, storedWatermark time.Time) string {
	return "stored_at > (SELECT max(resolved_to) FROM identity_watermark) AND stored_at <= " + q.BindTime(storedWatermark)
}

// ReadWatermark returns the identity watermark: every link that was stored at or before it is resolved. It advances
// only when there are new links.
func ReadWatermark(ctx context.Context, db *clickhouse.DB) (time.Time, error) {
	var watermark time.Time
	if err := db.NewQuery().ScanRow(ctx, "SELECT max(resolved_to) FROM identity_watermark", &watermark); err != nil {
		return time.Time{}, fmt.Errorf("reading the identity watermark: %w", err)
	}
	return watermark, nil
}

// ReadProgress returns the progress of the resolver. resolvedTo is the latest commit timestamp, at most
// storedWatermark, at or before which no link is unresolved. identityWatermark is what ReadWatermark returns.
func ReadProgress(
	ctx context.Context, db *clickhouse.DB, storedWatermark time.Time,
) (resolvedTo, identityWatermark time.Time, err error) {
	q := db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT if(count() = 0, %s, subtractMicroseconds(min(stored_at), 1)),
			assumeNotNull((SELECT max(resolved_to) FROM identity_watermark))
		FROM links WHERE %s`, q.BindTime(storedWatermark), buildUnresolvedFilter(q, storedWatermark))
	if err := q.ScanRow(ctx, sql, &resolvedTo, &identityWatermark); err != nil {
		return time.Time{}, time.Time{}, fmt.Errorf("reading the progress of the identity resolver: %w", err)
	}
	return resolvedTo, identityWatermark, nil
}

// WaitUntilResolved waits until every link that was stored at or before storedWatermark is resolved.
func WaitUntilResolved(ctx context.Context, db *clickhouse.DB, storedWatermark time.Time) error {
	isResolved := func(ctx context.Context) (bool, error) {
		resolvedTo, _, err := ReadProgress(ctx, db, storedWatermark)
		return !resolvedTo.Before(storedWatermark.Truncate(time.Microsecond)), err
	}
	if err := wait.PollUntilContextCancel(ctx, resolvedPollInterval, true, isResolved); err != nil {
		return fmt.Errorf("waiting for the window worker to resolve identity links: %w", err)
	}
	return nil
}
