package purge

import (
	"errors"
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/test/assert"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. It is open until its rows are
// deleted.

func TestSelectNextRemovals_BatchesErasuresFirst(t *testing.T) {
	const erasure, undo, expiry = deletionlog.Erasure, deletionlog.Undo, deletionlog.Expiry
	tests := map[string]struct {
		kinds []deletionlog.Kind
		// expectedIDs are indexes into kinds.
		expectedIDs []uint64
	}{
		"none":        {},
		"no erasure":  {kinds: []deletionlog.Kind{undo, expiry}, expectedIDs: []uint64{0}},
		"interleaved": {kinds: []deletionlog.Kind{expiry, erasure, undo, erasure}, expectedIDs: []uint64{1, 3}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var openRemovals []deletionlog.Removal
			for i, kind := range test.kinds {
				openRemovals = append(openRemovals, deletionlog.Removal{ID: uint64(i), Kind: kind})
			}
			var actualIDs []uint64
			for _, removal := range selectNextRemovals(openRemovals) {
				actualIDs = append(actualIDs, removal.ID)
			}
			assert.DeepEqual(t, "selected ids", actualIDs, test.expectedIDs)
		})
	}
}

func TestRetrySchedule_IsolatesTheFailingErasure(t *testing.T) {
	const failingID = 5
	now := time.Now()
	var openRemovals []deletionlog.Removal
	for id := range uint64(16) {
		openRemovals = append(openRemovals, deletionlog.Removal{ID: id, Kind: deletionlog.Erasure})
	}
	schedule := retrySchedule{}
	// Four halvings need at most two attempts each, after the first attempt.
	for range 9 {
		batch := schedule.selectBatch(openRemovals, now)
		if slices.ContainsFunc(batch, func(r deletionlog.Removal) bool { return r.ID == failingID }) {
			schedule.recordFailure(batch, errors.New("injected failure"), now.Add(retryDelay))
		} else {
			schedule.recordSuccess(batch)
			isInBatch := func(r deletionlog.Removal) bool { return slices.Contains(batch, r) }
			openRemovals = slices.DeleteFunc(openRemovals, isInBatch)
		}
		now = now.Add(retryDelay)
	}
	assert.DeepEqual(t, "open removals", openRemovals, []deletionlog.Removal{{ID: failingID, Kind: deletionlog.Erasure}})
}
