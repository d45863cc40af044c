package plan

import (
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
)

const (
	// failureRetryDelay is how long after a failed build the step is due again, unless it is edited or requested
	// sooner.
	failureRetryDelay = 15 * time.Minute
	// maxRetryDoublings is how many times that delay doubles for a step that keeps exceeding a limit of ClickHouse.
	maxRetryDoublings = 6
	// dataWaitRetryDelay is the delay for a step that waits for a template's table, unless the data arrives sooner.
	dataWaitRetryDelay = time.Hour
)

// ListDueSteps returns the steps (the tags, segments, insights and datasets in g) to build, dependencies first.
// scheduledDate is the date, as YYYY-MM-DD, of the latest daily build whose start time has passed.
//
// A step is due if its latest build is outdated or is to be retried, or if it depends on such a step. Every build must
// reflect the current data, so the dependencies of a due step are due too. A blocked or suspended step is never due.
func (g *Graph) ListDueSteps(builds buildstore.Index, scheduledDate string, now time.Time) []*Step {
	isDue := map[buildstore.Ref]bool{}
	for _, step := range g.Order {
		if !step.isBuildable() {
			continue
		}
		hasDueDependency := slices.ContainsFunc(step.References, func(r Reference) bool { return isDue[r.Ref] })
		isDue[step.Ref] = hasDueDependency ||
			step.isOutdated(builds[step.Ref].Latest, scheduledDate) ||
			g.shouldRetry(step, builds, now)
	}
	for _, step := range slices.Backward(g.Order) {
		if !isDue[step.Ref] {
			continue
		}
		for _, reference := range step.References {
			if g.Steps[reference.Ref].isBuildable() {
				isDue[reference.Ref] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Order), func(step *Step) bool { return !isDue[step.Ref] })
}

// ListRemovedRefs returns, sorted, the objects that are in builds but no longer in the graph.
func (g *Graph) ListRemovedRefs(builds buildstore.Index) []buildstore.Ref {
	refs := slices.SortedFunc(maps.Keys(builds), buildstore.Ref.Compare)
	return slices.DeleteFunc(refs, func(ref buildstore.Ref) bool { return g.Steps[ref] != nil })
}

// isBuildable reports whether the step is neither blocked nor suspended.
func (s *Step) isBuildable() bool { return s.BlockReason == "" && !s.Suspended }

// isOutdated reports whether the step's latest build has another version, is older than the daily build of
// scheduledDate, or did not handle one of s.Requests.
func (s *Step) isOutdated(latest buildstore.Result, scheduledDate string) bool {
	isUnhandled := func(request string) bool { return !slices.Contains(latest.Requests, request) }
	return latest.Version != s.Version ||
		latest.ScheduledDate < scheduledDate ||
		slices.ContainsFunc(s.Requests, isUnhandled)
}

// shouldRetry reports whether the latest build of step failed, and it is time to try again. It is false while a
// buildable dependency of step is failing too.
func (g *Graph) shouldRetry(step *Step, builds buildstore.Index, now time.Time) bool {
	latest := builds[step.Ref].Latest
	if latest.Error == "" {
		return false
	}
	hasFailed := func(dependency Reference) bool {
		return g.Steps[dependency.Ref].isBuildable() && builds[dependency.Ref].Latest.Error != ""
	}
	if slices.ContainsFunc(step.References, hasFailed) {
		// The step is due again when that dependency is.
		return false
	}
	if latest.WaitingForData && step.TemplateCall != nil {
		return step.TemplateCall.DataArrived || now.Sub(latest.BuiltAt) >= dataWaitRetryDelay
	}
	doublings := min(max(latest.LimitFailureCount-1, 0), maxRetryDoublings)
	return now.Sub(latest.BuiltAt) >= failureRetryDelay<<doublings
}
