package identity

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A link records that another id arrived together with a sender (an event's user id, or else its anonymous id). It is
// unresolved until its ids have been merged into people. A commit timestamp (the column stored_at) is the time assigned
// to the batch that stored a row. No row is still to be inserted at or before the stored watermark.

// A batch ends with the commit timestamp at which its rows in the table links reach either of these limits.
const (
	maxBatchRowCount = 100_000
	// maxBatchIDBytes counts the sender and the other id of each row.
	maxBatchIDBytes = 32 << 20
)

// maxSmallBatchRowCount is the number of rows that cannot reach maxBatchIDBytes, even with the longest ids.
const maxSmallBatchRowCount = 4096

// linkBatch holds the unresolved links of consecutive commit timestamps.
type linkBatch struct {
	links []Link
	// watermark is the last of those commit timestamps, or zero if no link is unresolved.
	watermark time.Time
	// hasMore is true if later links may be unresolved.
	hasMore bool
}

// readLinkBatch returns the oldest unresolved links that were stored at or before storedWatermark.
func readLinkBatch(ctx context.Context, db *clickhouse.DB, storedWatermark time.Time) (linkBatch, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	q := db.NewQuery()
	sql := fmt.Sprintf(
		"SELECT count(), max(stored_at) FROM (SELECT stored_at FROM links WHERE %s ORDER BY stored_at LIMIT %d)",
		buildUnresolvedFilter(q, storedWatermark), maxBatchRowCount)
	var rowCount uint64
	var watermark time.Time
	if err := q.ScanRow(ctx, sql, &rowCount, &watermark); err != nil {
		return linkBatch{}, fmt.Errorf("counting unresolved links: %w", err)
	}
	if rowCount == 0 {
		return linkBatch{}, nil
	}
	batch := linkBatch{watermark: watermark, hasMore: rowCount == maxBatchRowCount}
	if rowCount > maxSmallBatchRowCount {
		var err error
		batch.watermark, err = limitBatchBytes(ctx, db, watermark)
		if err != nil {
			return linkBatch{}, err
		}
		batch.hasMore = batch.hasMore || batch.watermark.Before(watermark)
	}

	q = db.NewQuery()
	var set linkSet
	err := forEachLink(ctx, q, "id = sender AND "+buildUnresolvedFilter(q, batch.watermark), func(link Link) error {
		set.add(link)
		return nil
	})
	batch.links = set.links
	return batch, err
}

// limitBatchBytes returns the commit timestamp at which the unresolved links reach maxBatchIDBytes, or watermark if
// that is earlier.
func limitBatchBytes(ctx context.Context, db *clickhouse.DB, watermark time.Time) (time.Time, error) {
	q := db.NewQuery()
	sql := fmt.Sprintf(`
		SELECT if(count() = 0, %s, min(stored_at)) FROM (
			SELECT stored_at, sum(sum(length(sender) + length(other))) OVER (ORDER BY stored_at) AS id_bytes
			FROM links WHERE %s GROUP BY stored_at)
		WHERE id_bytes >= %d`, q.BindTime(watermark), buildUnresolvedFilter(q, watermark), maxBatchIDBytes)
	var limited time.Time
	if err := q.ScanRow(ctx, sql, &limited); err != nil {
		return time.Time{}, fmt.Errorf("measuring unresolved links: %w", err)
	}
	return limited, nil
}
