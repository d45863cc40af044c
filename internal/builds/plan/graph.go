package plan

import (
	"fmt"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/buildstore"
)

// BlockReason says why a valid definition cannot be built. The value is the reason of the object's Ready condition.
type BlockReason string

// The values of BlockReason.
const (
	// BlockMissingReference means that the definition refers to an object that does not exist.
	BlockMissingReference BlockReason = "MissingReference"
	// BlockCycle means that the definition depends on itself, directly or not.
	BlockCycle BlockReason = "Cycle"
	// BlockInvalidParameters means that a tag's arguments do not match the parameters of its template.
	BlockInvalidParameters BlockReason = "InvalidParameters"
	// BlockUpstream means that a dependency cannot be built, or is suspended and has no build.
	BlockUpstream BlockReason = "WaitingForDependency"
)

// Step is a node of a Graph: a definition, with either its version or the reason why it cannot be built.
type Step struct {
	*Definition
	// Version is a hash of the definition and of everything that it is built from. It is empty if the step is blocked.
	Version string
	// BlockReason is set if the step cannot be built. BlockedBy is then the object that is the cause, and BlockMessage
	// is the explanation for status.
	BlockReason  BlockReason
	BlockedBy    buildstore.Ref
	BlockMessage string
	// suspendedDependencies holds KIND/NAME of each suspended object that the step depends on, directly or not.
	suspendedDependencies []string
}

// Graph is the dependency graph of a Project's definitions.
type Graph struct {
	Steps map[buildstore.Ref]*Step
	// Order has each step after its dependencies, except within a cycle.
	Order []*Step
}

// NewGraph sorts definitions topologically and computes their versions. A step that depends on a suspended one uses the
// version of that one's last successful build in builds. If builds is nil, NewGraph treats no dependency as suspended.
func NewGraph(definitions []*Definition, builds buildstore.Index) *Graph {
	g := &Graph{Steps: map[buildstore.Ref]*Step{}}
	for _, definition := range definitions {
		g.Steps[definition.Ref] = &Step{Definition: definition}
	}
	visited := map[*Step]bool{}
	var visit func(*Step)
	visit = func(step *Step) {
		if step == nil || visited[step] {
			return
		}
		visited[step] = true
		for _, reference := range step.References {
			visit(g.Steps[reference.Ref])
		}
		g.resolveStep(step, builds)
		g.Order = append(g.Order, step)
	}
	for _, definition := range definitions {
		visit(g.Steps[definition.Ref])
	}
	return g
}

// resolveStep sets either step.Version or step.BlockReason, and collects step.suspendedDependencies. The dependencies
// of step must already be resolved, unless they are in a cycle with it.
func (g *Graph) resolveStep(step *Step, builds buildstore.Index) {
	if step.UnresolvedReason != "" {
		step.BlockReason = step.UnresolvedReason
		step.BlockedBy = step.UnresolvedRef
		step.BlockMessage = step.UnresolvedErr.Error()
		return
	}
	versionInputs := []string{step.Digest, step.ExternalDigest}
	for _, reference := range step.References {
		dependency := g.Steps[reference.Ref]
		if dependency == nil {
			hint := suggest.FormatHint(reference.Name, g.listOtherNames(reference.Ref, step))
			step.setBlocked(BlockMissingReference, reference, "there is no %s named %q%s", reference.Kind, reference.Name, hint)
			return
		}
		version := dependency.Version
		noVersionCause := "cannot be built"
		if dependency.Suspended && builds != nil {
			version = builds[reference.Ref].LastSuccess.Version
			noVersionCause = "is suspended and has never been built"
			step.suspendedDependencies = append(step.suspendedDependencies, reference.String())
		} else {
			step.suspendedDependencies = append(step.suspendedDependencies, dependency.suspendedDependencies...)
		}
		if version == "" && step.BlockReason == "" {
			step.setBlocked(BlockUpstream, reference, "waiting for %s, which %s", reference.Ref, noVersionCause)
		}
		versionInputs = append(versionInputs, version)
	}
	slices.Sort(step.suspendedDependencies)
	step.suspendedDependencies = slices.Compact(step.suspendedDependencies)
	if step.BlockReason != "" {
		g.markIfInCycle(step)
		return
	}
	if step.IsLiveOrHasTriggers() {
		// Between builds, the rules worker reads a suspended dependency from its last build, and evaluates any other
		// again. So suspending a dependency changes the step's meaning, and must change its version as an edit does.
		versionInputs = append(versionInputs, step.suspendedDependencies...)
	}
	step.Version = digest.HashJSON(versionInputs)
}

// markIfInCycle changes the BlockReason of step to BlockCycle if one of its references leads back to it.
func (g *Graph) markIfInCycle(step *Step) {
	for _, reference := range step.References {
		if path := g.findPath(reference.Ref, step.Ref, map[buildstore.Ref]bool{}); path != nil {
			step.setBlocked(BlockCycle, reference, "a cycle: %s uses %s", step.Ref, strings.Join(path, ", which uses "))
			return
		}
	}
}

// setBlocked records that the step cannot be built because of reference.
func (s *Step) setBlocked(reason BlockReason, reference Reference, format string, args ...any) {
	s.BlockReason = reason
	s.BlockedBy = reference.Ref
	s.BlockMessage = reference.Location + ": " + fmt.Sprintf(format, args...)
}

// listOtherNames returns, sorted, the names of the steps that have the same kind as the reference missing, except
// step's own name. They are the candidates for a spelling hint.
func (g *Graph) listOtherNames(missing buildstore.Ref, step *Step) []string {
	var names []string
	for ref := range g.Steps {
		if ref.Kind == missing.Kind && ref != step.Ref {
			names = append(names, ref.Name)
		}
	}
	slices.Sort(names)
	return names
}

// findPath returns KIND/NAME of each step on a path of references between from and to, both included, or nil if there
// is none. It skips the steps in visited, and adds to it.
func (g *Graph) findPath(from, to buildstore.Ref, visited map[buildstore.Ref]bool) []string {
	if from == to {
		return []string{to.String()}
	}
	if visited[from] || g.Steps[from] == nil {
		return nil
	}
	visited[from] = true
	for _, reference := range g.Steps[from].References {
		if rest := g.findPath(reference.Ref, to, visited); rest != nil {
			return append([]string{from.String()}, rest...)
		}
	}
	return nil
}
