package profile

import (
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
)

// EvalPlan collects the data that must be loaded to evaluate some definitions and expressions for individual people.
// The tags and segments that they refer to are computed from the person's events too, as a build would compute them,
// whether or not they are live (updated between builds). A tag or segment that cannot be computed that way is read from
// its last build.
type EvalPlan struct {
	snapshot *EvalSnapshot
	clock    aggregate.Clock
	// queries holds the aggregates to compute from each person's events.
	queries map[evalQueryKey]aggregate.Query
	// builds holds the tags and segments to read from their last build.
	builds buildstore.Index
	// definitions is the set of definitions that have been added.
	definitions map[buildstore.Ref]bool
	// needsExistence is true if EvalContext.Exists must be loaded.
	needsExistence bool
}

// evalQueryKey identifies the aggregate for one expression input under one spec.asOf.
type evalQueryKey struct {
	inputKey string
	asOfUnix int64
}

// newEvalQueryKey returns the key of input. asOf is zero for a definition without spec.asOf.
func newEvalQueryKey(input expr.Input, asOf time.Time) evalQueryKey {
	return evalQueryKey{inputKey: input.Key(), asOfUnix: asOf.Unix()}
}

// newDefinitionInput returns the input by which an expression refers to definition.
func newDefinitionInput(definition *plan.Definition) expr.Input {
	return expr.Input{Kind: definition.Kind, Name: definition.Name}
}

// anyEventInput is count() without arguments. It has a value for everyone who exists.
var anyEventInput = expr.Input{Kind: expr.InputCount}

// NewPlan returns an empty plan for the definitions in snapshot. Look-backs end at now.
func (l EvalContextLoader) NewPlan(snapshot *EvalSnapshot, now time.Time) *EvalPlan {
	return &EvalPlan{
		snapshot:    snapshot,
		clock:       aggregate.Clock{Zone: l.Zone, Now: now},
		queries:     map[evalQueryKey]aggregate.Query{},
		builds:      buildstore.Index{},
		definitions: map[buildstore.Ref]bool{},
	}
}

// AddDefinition adds what EvalContext.EvaluateDefinition needs for definition, a tag or a segment.
func (p *EvalPlan) AddDefinition(definition *plan.Definition) {
	if p.definitions[definition.Ref] {
		return
	}
	p.definitions[definition.Ref] = true
	if query, ok := p.getClock(definition.AsOf).NewTagQuery(definition); ok {
		p.queries[newEvalQueryKey(newDefinitionInput(definition), definition.AsOf)] = query
		return
	}
	p.needsExistence = true
	p.addInputs(definition.Inputs(), definition.AsOf)
	if !definition.AsOf.IsZero() {
		// This count tells whether the person existed at asOf.
		p.addInputs([]expr.Input{anyEventInput}, definition.AsOf)
	}
}

// AddExistence adds what EvalContext.Exists needs.
func (p *EvalPlan) AddExistence() { p.needsExistence = true }

// addInputs adds what is needed to resolve inputs. asOf is zero outside a definition with spec.asOf.
func (p *EvalPlan) addInputs(inputs []expr.Input, asOf time.Time) {
	for _, input := range inputs {
		if query, ok := p.getClock(asOf).NewInputQuery(input); ok {
			p.queries[newEvalQueryKey(input, asOf)] = query
			continue
		}
		ref := buildstore.Ref{Kind: input.Kind, Name: input.Name}
		if definition := p.snapshot.findComputable(ref); definition != nil {
			p.AddDefinition(definition)
			continue
		}
		// Read the build itself, without the live values that were written after it.
		build := p.snapshot.Builds[ref].LastSuccess
		build.LiveState.Live = false
		p.builds[ref] = buildstore.Entry{LastSuccess: build}
	}
}

// getClock returns a copy of p.clock whose AsOf is asOf.
func (p *EvalPlan) getClock(asOf time.Time) aggregate.Clock {
	clock := p.clock
	clock.AsOf = asOf
	return clock
}

// Queries returns the aggregates that the plan computes from events, in no particular order.
func (p *EvalPlan) Queries() []aggregate.Query { return slices.Collect(maps.Values(p.queries)) }

// ReadsBuilds reports whether the plan reads any tag or segment from its last build.
func (p *EvalPlan) ReadsBuilds() bool { return len(p.builds) > 0 }

// ListRelativeTags returns the names of the quantiles and template tags that the plan reads, in no particular order.
// One person's value of such a tag can depend on other people's events.
func (p *EvalPlan) ListRelativeTags() []string {
	var names []string
	for ref := range p.builds {
		step := p.snapshot.Graph.Steps[ref]
		if step != nil && (step.Quantiles != nil || step.TemplateCall != nil) {
			names = append(names, ref.Name)
		}
	}
	return names
}

// CollectInputs returns the distinct tags, segments, traits and counts that expressions read. It ignores nil
// expressions.
func CollectInputs(expressions ...*expr.Node) []expr.Input {
	nonNil := slices.DeleteFunc(slices.Clone(expressions), func(node *expr.Node) bool { return node == nil })
	return (&expr.Node{Args: nonNil}).Inputs()
}
