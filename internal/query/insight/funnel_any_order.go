package insight

import "slices"

// maxFunnelSteps is at least the number of steps that an Insight's funnel can have.
const maxFunnelSteps = 16

// advanceAnyOrder adds event to f.assignedEvents, and drops the events that are too old or precede an exclusion. It then
// calls recordStep for each number of steps that the remaining events complete: in an AnyOrder funnel, the step with
// index n means that the person did any n+1 steps.
//
// f.assignedEvents holds, newest first, the most recent events that can each be assigned a different step. Such sets of
// events form a (transversal) matroid, so the greedy choice is optimal: the first n of them start as late as any n can,
// and an event that is dropped is never needed again.
func (f *funnelEvaluator) advanceAnyOrder(event stepEvent) {
	var assignment stepAssignment
	assignment.tryAdd(event.conditionMask)
	// The loop filters f.assignedEvents in place.
	remaining := f.assignedEvents[:0]
	for _, earlier := range f.assignedEvents {
		// In an AnyOrder funnel, an exclusion applies to every transition between steps. So the step argument of
		// hasExclusionBetween can be any step after the first.
		if event.timestampMillis-earlier.timestampMillis >= f.withinMillis ||
			f.hasExclusionBetween(1, earlier.position, event.position) {
			continue
		}
		if assignment.tryAdd(earlier.conditionMask) {
			remaining = append(remaining, earlier)
		}
	}
	f.assignedEvents = slices.Insert(remaining, 0, event)
	for i, oldest := range f.assignedEvents {
		f.recordStep(i, event, oldest.timestampMillis)
	}
}

// stepAssignment is a bipartite matching of events to steps. Element i is the step mask of the event that is assigned
// to step i, or 0 if that step is free.
type stepAssignment [maxFunnelSteps]uint32

// tryAdd assigns one of the steps in stepMask to a new event, reassigning other events if necessary. It reports whether
// that was possible.
func (a *stepAssignment) tryAdd(stepMask uint32) bool {
	var visitedSteps uint32
	return a.tryAugment(stepMask, &visitedSteps)
}

// tryAugment searches for an augmenting path from an event with stepMask that avoids visitedSteps, and applies it.
func (a *stepAssignment) tryAugment(stepMask uint32, visitedSteps *uint32) bool {
	for step := range iterateSetBits(stepMask &^ *visitedSteps) {
		*visitedSteps |= 1 << step
		if a[step] == 0 || a.tryAugment(a[step], visitedSteps) {
			a[step] = stepMask
			return true
		}
	}
	return false
}
