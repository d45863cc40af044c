package profile

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/spec/configstore"
)

// EvalSnapshot is the compiled definitions of one config, together with the builds that existed at one time. It decides
// which tags and segments an EvalPlan can compute from a person's events. It is immutable.
type EvalSnapshot struct {
	Config *configstore.Config
	Builds buildstore.Index
	Graph  *plan.Graph
	// upToDate holds the results of IsUpToDate.
	upToDate map[buildstore.Ref]bool
}

// LoadSnapshot compiles the definitions in config and compares their versions with those in builds.
func (l EvalContextLoader) LoadSnapshot(
	ctx context.Context, config *configstore.Config, builds buildstore.Index, now time.Time,
) (*EvalSnapshot, error) {
	definitions := plan.CompileAll(config, l.Zone)
	if err := external.ResolveInputs(ctx, l.DB, definitions, builds, l.Zone, now); err != nil {
		return nil, fmt.Errorf("resolving uploads and templates: %w", err)
	}
	graph := plan.NewGraph(definitions, builds)
	return &EvalSnapshot{Config: config, Builds: builds, Graph: graph, upToDate: graph.FindUpToDate(builds)}, nil
}

// IsUpToDate reports whether the last successful build of ref, and the last build of each dependency that is not
// suspended, used the current version of its spec. An edited definition must not be evaluated before it is built, or
// the edit would look like a change in people's behaviour.
func (s *EvalSnapshot) IsUpToDate(ref buildstore.Ref) bool { return s.upToDate[ref] }

// findComputable returns the definition of the tag or segment ref if its value can be computed from one person's
// events. It returns nil if the value must be read from the last build: if the definition is outdated or suspended, or
// depends on other people (quantiles), a template or an upload. On a nil snapshot it always returns nil.
func (s *EvalSnapshot) findComputable(ref buildstore.Ref) *plan.Definition {
	if s == nil || !s.upToDate[ref] {
		return nil
	}
	step := s.Graph.Steps[ref]
	if step.Suspended || step.Quantiles != nil || step.TemplateCall != nil || step.Upload != nil {
		return nil
	}
	return step.Definition
}

// EvaluateEmptyPerson returns the value of definition, as EvalContext.EvaluateDefinition does, for a person who exists
// and has no event that the definition reads.
func (s *EvalSnapshot) EvaluateEmptyPerson(definition *plan.Definition) string {
	person := &EvalContext{snapshot: s, exists: true}
	return person.EvaluateDefinition(definition)
}
