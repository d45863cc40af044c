package cep

import (
	"slices"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/api/v1alpha1"
)

// Search cost is measured in checks of an entry's stepMask, each of which takes one or two nanoseconds.
const (
	// maxSearchCost is the budget of one rule for one person between two calls of Advance: about 0.1 seconds. Starts
	// that are searched after it is exhausted are dropped.
	maxSearchCost = 20_000_000
	// takeEventCost is the cost of adding an event to a partial match.
	takeEventCost = 10
	// conditionCost is the cost of evaluating a correlated condition.
	conditionCost = 80
	// bytesPerCost is the number of bytes of a large event that a condition reads for a cost of 1.
	bytesPerCost = 4
)

// minMemoizedScan is the number of evaluated conditions from which the progress of a scan is memoized.
const minMemoizedScan = 8

// search enumerates the matches that begin at one start (a candidate first event) of an eventBuffer, by depth-first
// search over the pattern. No partial match is kept between searches, so a buffer needs memory only for its events, and
// a late event invalidates no state.
//
// Steps and entries are identified by index. The index len(entries) represents all future events, and ranges exclude
// their upper bound.
type search struct {
	*evaluator
	*eventBuffer
	// windowEnd is the first index outside the start's window. It is len(entries)+1 if future events may be inside.
	windowEnd int
	// onMatch is called for each match, with the index of its last event and with its events in stepEvents. It returns
	// a new upper bound for limit.
	onMatch func(lastIndex int) (limit int)
	// limit is the index from which entries are no longer added to a partial match.
	limit int
	// isOpen is set if a future event could produce another match for this start.
	isOpen bool
	// pathHash is a hash of the (step, entry) pairs in the current partial match.
	pathHash uint64
	// emptyRanges caches, for each step, the most recently scanned range in which no stepMask has the step's bit.
	emptyRanges [maxSteps]struct{ from, to int }
}

// scanKey identifies a scan for an entry that satisfies step, beginning at the index from. The result depends on the
// partial match, so the key includes its hash.
type scanKey struct {
	pathHash   uint64
	step, from int
}

// findMatches calls onMatch for the matches whose first event is the entry at startIndex. It sets isOpen if a future
// event could produce another.
func (s *search) findMatches(startIndex int) {
	s.isOpen = false
	s.limit = s.windowEnd
	s.pathHash = 0
	// The first event can belong to any step up to and including the first that is not optional.
	for step := range s.rule.Steps {
		if s.satisfiesStep(step, startIndex) {
			s.takeEvents(step, startIndex)
		}
		if s.rule.Steps[step].Min > 0 {
			return
		}
	}
}

// takeEvents assigns the entry at index to step, and then the step's repeats. It continues with the next step after
// each repeat count from Min to Max, and restores the partial match before it returns.
func (s *search) takeEvents(step, index int) {
	spec := &s.rule.Steps[step]
	savedPathHash := s.pathHash
	for count := 1; index >= 0 && s.cost < maxSearchCost; count++ {
		s.cost += takeEventCost
		s.stepEvents[step] = append(s.stepEvents[step], s.entries[index].event)
		// Hashing no data with this seed mixes the pair (step, index) into the previous hash.
		s.pathHash = xxh3.HashSeed(nil, s.pathHash+uint64(index*maxSteps+step))
		if count >= spec.Min {
			s.enterStep(step+1, step, index)
		}
		if count == spec.Max {
			break
		}
		index = s.findCandidate(step, index+1, s.findRangeEnd(step, index, spec.Consecutive))
	}
	s.stepEvents[step] = s.stepEvents[step][:0]
	s.pathHash = savedPathHash
}

// enterStep extends the partial match with step. The last event so far is at lastIndex and belongs to lastStep.
func (s *search) enterStep(step, lastStep, lastIndex int) {
	// A negated step takes no event: findRangeEnd and completeMatch enforce it.
	if step < len(s.rule.Steps) && s.rule.Steps[step].IsNegated() {
		step++
	}
	if step == len(s.rule.Steps) {
		s.completeMatch(lastStep, lastIndex)
		return
	}
	spec := &s.rule.Steps[step]
	if spec.Min == 0 {
		s.enterStep(step+1, lastStep, lastIndex)
	}
	to := s.findRangeEnd(lastStep, lastIndex, spec.Follows == v1alpha1.Next)
	for index := s.findCandidate(step, lastIndex+1, to); index >= 0; index = s.findCandidate(step, index+1, to) {
		s.takeEvents(step, index)
		if spec.Follows != v1alpha1.FollowedByAny {
			return
		}
	}
}

// completeMatch passes the partial match to onMatch, unless a negated last step forbids it. Its last event is at
// lastIndex and belongs to lastStep.
func (s *search) completeMatch(lastStep, lastIndex int) {
	negatedStep := lastStep + 1
	nextIndex := lastIndex + 1
	bufferedEnd := min(s.windowEnd, len(s.entries))
	switch s.rule.lastFollows() {
	case v1alpha1.NotNext:
		// The match needs one more event within the window, and that event must not be the forbidden one.
		if nextIndex == len(s.entries) && nextIndex < s.windowEnd {
			s.isOpen = true
		}
		if nextIndex >= bufferedEnd || s.satisfiesStep(negatedStep, nextIndex) {
			return
		}
	case v1alpha1.NotFollowedBy:
		if s.scanForStep(negatedStep, nextIndex, s.windowEnd) < bufferedEnd {
			return
		}
	}
	// A scan that exhausted the budget may have missed a forbidden event.
	if s.cost < maxSearchCost {
		s.limit = min(s.limit, s.onMatch(lastIndex))
	}
}

// findRangeEnd returns the end of the range in which the next event may lie, after step has taken the entry at index.
// If adjacent is true, the range holds only the next entry. If the following step is negated, the range ends at the
// first forbidden event.
func (s *search) findRangeEnd(step, index int, adjacent bool) int {
	to := s.limit
	if adjacent {
		to = min(to, index+2)
	}
	negatedStep := step + 1
	if negatedStep == len(s.rule.Steps) || !s.rule.Steps[negatedStep].IsNegated() {
		return to
	}
	negationEnd := min(to, len(s.entries))
	if s.rule.Steps[negatedStep].Follows == v1alpha1.NotNext {
		negationEnd = min(negationEnd, index+2)
	}
	if forbiddenIndex := s.scanForStep(negatedStep, index+1, negationEnd); forbiddenIndex < negationEnd {
		return forbiddenIndex
	}
	return to
}

// findCandidate returns the first index in [from, to), and below limit, whose entry satisfies step, or -1. It sets
// isOpen if there is none and the range includes future events.
func (s *search) findCandidate(step, from, to int) int {
	to = min(to, s.limit)
	index := s.scanForStep(step, from, to)
	if index >= to {
		return -1
	}
	if index == len(s.entries) {
		s.isOpen = true
		return -1
	}
	return index
}

// scanForStep returns the first index in [from, to) whose entry satisfies step. If there is none, or the budget is
// exhausted, it returns an index of at least min(to, len(entries)).
func (s *search) scanForStep(step, from, to int) int {
	to = min(to, len(s.entries))
	index := s.scanMasks(step, from)
	if s.rule.Steps[step].CorrelatedCondition == nil {
		return index
	}
	// Without memoization, each new event would make every pending start test all earlier events again.
	key := scanKey{pathHash: s.pathHash, step: step, from: from}
	index = max(index, s.scanProgress[key])
	testCount := 0
	for index < to && s.cost < maxSearchCost && !s.satisfiesStep(step, index) {
		index = s.scanMasks(step, index+1)
		testCount++
	}
	if s.cost >= maxSearchCost {
		return len(s.entries)
	}
	if testCount >= minMemoizedScan || testCount > 0 && s.scanProgress[key] > 0 {
		s.saveScanProgress(key, index)
	}
	return index
}

// scanMasks returns the first index at or after from whose stepMask has the bit of step. If there is none, it returns
// an index of at least len(entries). It adds to the search cost, and updates emptyRanges.
func (s *search) scanMasks(step, from int) int {
	empty := &s.emptyRanges[step]
	if from < empty.from || from > empty.to {
		empty.from = from
		empty.to = from
	}
	remaining := s.entries[min(empty.to, len(s.entries)):]
	skipped := slices.IndexFunc(remaining, func(e entry) bool { return e.stepMask&(1<<step) != 0 })
	if skipped < 0 {
		skipped = len(remaining)
	}
	empty.to += skipped
	s.cost += 1 + skipped
	return empty.to
}

// satisfiesStep reports whether the entry at index satisfies step, given the current partial match. Evaluating a
// correlated condition adds to the search cost.
func (s *search) satisfiesStep(step, index int) bool {
	e := &s.entries[index]
	if e.stepMask&(1<<step) == 0 {
		return false
	}
	condition := s.rule.Steps[step].CorrelatedCondition
	if condition == nil {
		return true
	}
	s.encodedEventCount = 0
	// A condition can iterate over a list in the event even if its JSON is already parsed.
	s.excessBytesRead = e.event.excessBytes()
	satisfied := s.testEvent(condition, e.event)
	s.cost += conditionCost*(1+10*s.encodedEventCount) + s.excessBytesRead/bytesPerCost
	return satisfied
}
