package plan

import (
	"slices"

	"footfall.dev/footfall/internal/builds/buildstore"
)

// FindUpToDate returns, for each step, whether its last successful build in builds, and that of each dependency that is
// not suspended, used the current version of its spec.
func (g *Graph) FindUpToDate(builds buildstore.Index) map[buildstore.Ref]bool {
	upToDate := map[buildstore.Ref]bool{}
	// A suspended dependency keeps its last build, so it never counts as outdated.
	isOutdated := func(dependency Reference) bool {
		return !upToDate[dependency.Ref] && !g.Steps[dependency.Ref].Suspended
	}
	// Order is topological, so a step's dependencies are decided before it.
	for _, step := range g.Order {
		upToDate[step.Ref] = step.BlockReason == "" &&
			step.Version == builds[step.Ref].LastSuccess.Version &&
			!slices.ContainsFunc(step.References, isOutdated)
	}
	return upToDate
}
