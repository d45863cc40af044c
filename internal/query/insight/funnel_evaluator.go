package insight

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
)

// stepResult is the outcome of one step for one person. It describes the first event at which the person reached the
// step and, of the partial matches that end there, the one that started last.
type stepResult struct {
	reached bool
	// position is the stepEvent.position of the event that reached the step.
	position int
	// elapsedMillis is the time from the first step to this one.
	elapsedMillis int64
}

// stepEvent is an event that matches at least one step. Its conditionMask has only the bits of steps.
type stepEvent struct {
	sequenceEvent
	// position numbers the person's events in time order, from 1. Copies of one event for different keys share it.
	position int
}

// partialMatch is the best partial match that has reached a step. That is the one that started last, because it has
// the most time left.
type partialMatch struct {
	exists bool
	// startMillis is the time of the match's first step, and position is the stepEvent.position of its latest step.
	startMillis int64
	position    int
}

// funnelEvaluator determines which steps of a funnel a person reached, in one pass over their events. It evaluates one
// person at a time and reuses its buffers, so it is not safe for concurrent use.
//
// With holdConstant, all steps of a match must have the same value, called the key. The sequence then has one copy of
// an event per key, with the key as its label, and each key is evaluated separately.
type funnelEvaluator struct {
	*plan.Funnel
	// withinMillis is the exclusive limit on the time from the first step to the last.
	withinMillis int64

	// loadSequence sets the next three fields.
	sequence eventSequence
	// stepEvents is sorted by key, and then by position.
	stepEvents []stepEvent
	// exclusionPositions[i] holds the ascending positions of the events that match Exclude[i].
	exclusionPositions [][]int

	// results has one element per step, and reachedCount is the number of those that are reached.
	results      []stepResult
	reachedCount int
	// partialMatches has one element per step. Only ordered funnels use it.
	partialMatches []partialMatch
	// assignedEvents holds, newest first, the most recent events that can each satisfy a different step. Only AnyOrder
	// funnels use it.
	assignedEvents []stepEvent
}

func newFunnelEvaluator(funnel *plan.Funnel) *funnelEvaluator {
	return &funnelEvaluator{
		Funnel:             funnel,
		withinMillis:       cmp.Or(funnel.Within.Milliseconds(), math.MaxInt64),
		exclusionPositions: make([][]int, len(funnel.Exclude)),
		results:            make([]stepResult, len(funnel.Steps)),
		partialMatches:     make([]partialMatch, len(funnel.Steps)),
	}
}

// loadSequence prepares to evaluate one person's events. It returns a mask with a bit for each breakdown group that
// contains one of their step events.
func (f *funnelEvaluator) loadSequence(sequence eventSequence) (groupMask uint32) {
	f.sequence = sequence
	f.stepEvents = f.stepEvents[:0]
	for i := range f.exclusionPositions {
		f.exclusionPositions[i] = f.exclusionPositions[i][:0]
	}
	hasKeys := sequence.labels != nil
	position := 0
	for i, event := range sequence.events {
		isCopyOfPrevious := hasKeys && i > 0 && sequence.compareEvents(sequence.events[i-1], event) == 0
		if !isCopyOfPrevious {
			position++
		}
		// The low bits of the mask are the steps, and the bits above them are the exclusions.
		for exclusion := range iterateSetBits(event.conditionMask >> len(f.Steps)) {
			f.exclusionPositions[exclusion] = append(f.exclusionPositions[exclusion], position)
		}
		event.conditionMask &= 1<<len(f.Steps) - 1
		if event.conditionMask != 0 {
			f.stepEvents = append(f.stepEvents, stepEvent{sequenceEvent: event, position: position})
			groupMask |= uint32(sequence.groupMask(event))
		}
	}
	if hasKeys {
		slices.SortStableFunc(f.stepEvents, func(a, b stepEvent) int {
			return cmp.Compare(sequence.label(a.sequenceEvent), sequence.label(b.sequenceEvent))
		})
	}
	return groupMask
}

// evaluateGroup returns the loaded person's result for each step, within the breakdown group groupIndex. The slice is
// valid until the next call.
//
// In an ordered funnel, only the event of the first step must be in the group. In an AnyOrder funnel, all must be.
func (f *funnelEvaluator) evaluateGroup(groupIndex int) []stepResult {
	clear(f.results)
	f.reachedCount = 0
	hasKeys := f.sequence.labels != nil
	currentKey := ""
	for i, event := range f.stepEvents {
		// Without keys the events are in time order, so no later event can improve on a step that is reached.
		if !hasKeys && f.reachedCount == len(f.results) {
			break
		}
		// An event with the empty key has no holdConstant value, so nothing can continue its match.
		if i == 0 || hasKeys && (f.sequence.label(event.sequenceEvent) != currentKey || currentKey == "") {
			currentKey = f.sequence.label(event.sequenceEvent)
			clear(f.partialMatches)
			f.assignedEvents = f.assignedEvents[:0]
		}
		isInGroup := f.sequence.groupMask(event.sequenceEvent)>>groupIndex&1 == 1
		switch {
		case f.Order == v1alpha1.AnyOrder:
			if isInGroup {
				f.advanceAnyOrder(event)
			}
		case isInGroup:
			f.advanceOrdered(event, event.conditionMask)
		default:
			const firstStepBit = 1
			f.advanceOrdered(event, event.conditionMask&^firstStepBit)
		}
	}
	return f.results
}

// advanceOrdered tries event as each step in stepMask, for a Sequential or Strict funnel. It takes the steps from last
// to first, so that one event cannot be two steps of the same match.
func (f *funnelEvaluator) advanceOrdered(event stepEvent, stepMask uint32) {
	for stepMask != 0 {
		step := bits.Len32(stepMask) - 1
		stepMask &^= 1 << step
		startMillis := event.timestampMillis
		if step > 0 {
			previous := f.partialMatches[f.Steps[step].PreviousRequired]
			if !previous.exists || event.timestampMillis-previous.startMillis >= f.withinMillis {
				continue
			}
			if f.Order == v1alpha1.Strict && event.position != previous.position+1 {
				continue
			}
			if f.hasExclusionBetween(step, previous.position, event.position) {
				continue
			}
			startMillis = previous.startMillis
		}
		f.partialMatches[step] = partialMatch{exists: true, startMillis: startMillis, position: event.position}
		f.recordStep(step, event, startMillis)
	}
}

// recordStep records that a match that started at startMillis reached step at event. If the step already has a result,
// the new one replaces it only if its position is earlier, or is the same with a shorter elapsed time.
func (f *funnelEvaluator) recordStep(step int, event stepEvent, startMillis int64) {
	best := &f.results[step]
	elapsedMillis := event.timestampMillis - startMillis
	if !best.reached {
		f.reachedCount++
	} else if event.position > best.position || event.position == best.position && elapsedMillis >= best.elapsedMillis {
		return
	}
	*best = stepResult{reached: true, position: event.position, elapsedMillis: elapsedMillis}
}

// hasExclusionBetween reports whether an exclusion that applies to the transition into step has an event strictly
// between afterPosition and beforePosition.
func (f *funnelEvaluator) hasExclusionBetween(step, afterPosition, beforePosition int) bool {
	for i, exclusion := range f.Exclude {
		if step <= exclusion.After || step > exclusion.Before {
			continue
		}
		positions := f.exclusionPositions[i]
		nextIndex, _ := slices.BinarySearch(positions, afterPosition+1)
		if nextIndex < len(positions) && positions[nextIndex] < beforePosition {
			return true
		}
	}
	return false
}
