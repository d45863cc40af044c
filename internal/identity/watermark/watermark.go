// Package watermark tells a reader of ClickHouse how complete the stored events are.
//
// An event is accepted by ingest, stored by the window worker under the commit timestamp of its batch (the column
// stored_at), and then has its identity links resolved. Two watermarks describe that pipeline:
//
//   - The stored watermark is a commit timestamp. No row at or before it is still to be inserted. [Wait] returns one.
//   - The ingest watermark is a wall-clock time. A reader has seen every event that ingest accepted before it.
//     A [Tracker] computes it.
package watermark

import (
	"context"
	"time"

	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// Wait blocks until every event that was accepted before the call is stored in db and its identity links are resolved.
// It returns the stored watermark that covers those events. It has no timeout other than that of ctx, and its error
// names the stage that it was waiting for.
func Wait(ctx context.Context, topic *kafka.Client, db *clickhouse.DB) (time.Time, error) {
	storedWatermark, err := topic.WaitUntilStored(ctx)
	if err != nil {
		return time.Time{}, err
	}
	if err := identity.WaitUntilResolved(ctx, db, storedWatermark); err != nil {
		return time.Time{}, err
	}
	return storedWatermark, nil
}
