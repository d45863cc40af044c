package purge

import (
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. It is open until its rows are
// deleted.

// retrySchedule holds, by ID, the latest failure of each open removal that has failed. It lets the other removals run
// between the attempts. Create it with make.
type retrySchedule map[uint64]*failure

// failure is one failed attempt. All the removals of its batch share it.
type failure struct {
	err     error
	retryAt time.Time
	// maxBatchSize is half the size of the failed batch, so repeated failures isolate the failing removal.
	maxBatchSize int
}

// recordFailure schedules the next attempt of batch, which failed with err, for retryAt.
func (s retrySchedule) recordFailure(batch []deletionlog.Removal, err error, retryAt time.Time) {
	shared := &failure{err: err, retryAt: retryAt, maxBatchSize: (len(batch) + 1) / 2}
	for _, removal := range batch {
		s[removal.ID] = shared
	}
}

// recordSuccess forgets the failures of batch.
func (s retrySchedule) recordSuccess(batch []deletionlog.Removal) {
	for _, removal := range batch {
		delete(s, removal.ID)
	}
}

// retainOpen forgets the failures of the removals that are not in openRemovals.
func (s retrySchedule) retainOpen(openRemovals []deletionlog.Removal) {
	isOpen := map[uint64]bool{}
	for _, removal := range openRemovals {
		isOpen[removal.ID] = true
	}
	maps.DeleteFunc(s, func(id uint64, _ *failure) bool { return !isOpen[id] })
}

// findEarliestFailure returns the failure with the earliest retryAt, or nil if there is none.
func (s retrySchedule) findEarliestFailure() *failure {
	var earliest *failure
	for _, candidate := range s {
		if earliest == nil || candidate.retryAt.Before(earliest.retryAt) {
			earliest = candidate
		}
	}
	return earliest
}

// selectBatch returns the removals of openRemovals to execute at the time now: those that have not failed, or a retry
// that is due, whichever has waited longer.
func (s retrySchedule) selectBatch(openRemovals []deletionlog.Removal, now time.Time) []deletionlog.Removal {
	listByFailure := func(expected *failure) []deletionlog.Removal {
		hasOtherFailure := func(r deletionlog.Removal) bool { return s[r.ID] != expected }
		return slices.DeleteFunc(slices.Clone(openRemovals), hasOtherFailure)
	}
	untried := selectNextRemovals(listByFailure(nil))
	retry := s.findEarliestFailure()
	if retry == nil || retry.retryAt.After(now) {
		return untried
	}
	if len(untried) > 0 && untried[0].OpenedAt.Before(retry.retryAt) {
		return untried
	}
	failed := listByFailure(retry)
	return failed[:min(len(failed), retry.maxBatchSize)]
}

// selectNextRemovals returns all the erasures in openRemovals or, if there are none, the first removal. Erasures are
// batched because the cost of a mutation is in rewriting a part, however many rows it deletes.
func selectNextRemovals(openRemovals []deletionlog.Removal) []deletionlog.Removal {
	erasures := slices.DeleteFunc(slices.Clone(openRemovals), func(removal deletionlog.Removal) bool {
		return removal.Kind != deletionlog.Erasure
	})
	if len(erasures) > 0 {
		return erasures
	}
	return openRemovals[:min(1, len(openRemovals))]
}
