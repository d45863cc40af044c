//go:build integration

package watermark

import (
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// The ingest watermark, the time before which a reader has seen every accepted event, must advance while the reader is
// minutes behind, but must never pass the receive time of an unread event.
func TestTracker_AdvancesThroughBacklog(t *testing.T) {
	t.Parallel()
	noon := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	afterNoon := func(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }
	db := clickhousetest.Open(t, time.UTC).WithLowLatencySettings()
	// The third event was stored late, and the last was accepted after the barrier's ingest time.
	assert.NoError(t, db.NewQuery().Exec(t.Context(), `
		INSERT INTO events (received_at, stored_at, sender) WITH toDateTime('2026-03-01 12:00:00', 'UTC') AS noon
		SELECT noon + received, noon + stored, toString(stored)
		FROM values('received Int32, stored Int32',
			(9, 10), (69, 70), (100, 190), (129, 130), (249, 250), (305, 310))`))
	tracker := &Tracker{db: db, emitted: make(chan barrier, 1)}
	tracker.emitted <- barrier{ingestTime: afterNoon(300), commitTimestamp: afterNoon(310)}

	var ingestWatermark time.Time
	for _, step := range []struct{ readUpTo, expected int }{
		{5, 9}, {59, 9}, {60, 69}, {130, 100}, {190, 100}, {240, 249}, {300, 300}, {310, 300},
	} {
		var err error
		ingestWatermark, err = tracker.Advance(t.Context(), afterNoon(step.readUpTo), ingestWatermark)
		assert.NoError(t, err)
		description := fmt.Sprintf("ingest watermark after reading up to second %d", step.readUpTo)
		assert.Equal(t, description, ingestWatermark.UTC(), afterNoon(step.expected))
	}
	assert.Equal(t, "pending barriers", len(tracker.pending), 0)
}
