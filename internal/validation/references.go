package validation

import (
	"fmt"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/realtime/cep"
)

// referencedKinds maps the kind of a plan.Reference to the kind of the object that it names.
var referencedKinds = map[expr.InputKind]string{
	expr.InputTag:        v1alpha1.KindTagDefinition,
	expr.InputSegment:    v1alpha1.KindSegment,
	plan.KindSource:      v1alpha1.KindTrackingConfig,
	plan.KindDestination: v1alpha1.KindDestination,
}

// checkReferences adds an error for each missing reference and each cycle in the namespace. It does not report a
// missing object for whose name mayBeMissing returns true.
//
// One expression can have several missing references, so these errors are appended to object.errors directly:
// object.addErrors would keep only one for each field.
func (n *namespaceValidator) checkReferences(mayBeMissing func(name string) bool) {
	n.resolveTemplatesAndSources(mayBeMissing)
	n.checkReferrers(mayBeMissing)
	n.checkRuleCycles()
	n.checkBuildGraph(mayBeMissing)
}

// resolveTemplatesAndSources resolves each tag's TagTemplate and each dataset's TrackingConfig (its source), which
// modifies their definitions, and adds the resulting errors.
func (n *namespaceValidator) resolveTemplatesAndSources(mayBeMissing func(name string) bool) {
	for _, b := range n.buildables {
		definition := b.definition
		definition.ResolveTemplate(n.templates)
		definition.ResolveSource(n.captures)

		// A page or an index (a metric counted on the device) is part of a source that exists, so it cannot be defined
		// in another file.
		unresolved := definition.UnresolvedRef
		isPartOfSource := unresolved.Kind == plan.KindPage || unresolved.Kind == plan.KindIndex
		isMissingObject := definition.UnresolvedReason == plan.BlockMissingReference && !isPartOfSource
		if !isMissingObject || !mayBeMissing(unresolved.Name) {
			b.object.errors = append(b.object.errors, toFieldErrors(definition.UnresolvedErr)...)
		}
		// This keeps checkBuildGraph from reporting the same error.
		definition.UnresolvedReason = ""
	}
}

// checkReferrers adds an error for each reference of n.referrers (the rules, Destinations and segment triggers) that
// names no object.
func (n *namespaceValidator) checkReferrers(mayBeMissing func(name string) bool) {
	for _, r := range n.referrers {
		for _, reference := range r.references {
			names := n.listObjectNames(referencedKinds[reference.Kind])
			if slices.Contains(names, reference.Name) || mayBeMissing(reference.Name) {
				continue
			}
			formatted := fmt.Sprintf("%s: there is no %s named %q%s",
				reference.Location, reference.Kind, reference.Name, suggest.FormatHint(reference.Name, names))
			r.object.errors = append(r.object.errors, parseFieldError(formatted))
		}
	}
}

// checkRuleCycles adds an error to each rule that is in a cycle of rules that match each other's output events.
func (n *namespaceValidator) checkRuleCycles() {
	var rules []*cep.Rule
	for _, r := range n.referrers {
		if r.rule != nil {
			rules = append(rules, r.rule)
		}
	}
	for _, r := range n.referrers {
		if r.rule != nil {
			r.object.addErrors(toFieldErrors(r.rule.CheckCycle(rules))...)
		}
	}
}

// checkBuildGraph adds an error for each missing reference and each cycle among n.buildables: the tags, segments,
// insights and datasets. A plan.Graph reports at most one blocking reference for each definition. This function
// therefore removes the reported references from the definitions and rebuilds the graph, until none is reported.
func (n *namespaceValidator) checkBuildGraph(mayBeMissing func(name string) bool) {
	var definitions []*plan.Definition
	for _, b := range n.buildables {
		definitions = append(definitions, b.definition)
	}
	for {
		graph := plan.NewGraph(definitions, nil)
		hasRemovedReference := false
		for _, b := range n.buildables {
			step := graph.Steps[b.definition.Ref]
			// Every member of a cycle reports it, so only the first error in each graph is certainly a new cycle.
			isNewCycle := step.BlockReason == plan.BlockCycle && !hasRemovedReference
			if !isNewCycle && step.BlockReason != plan.BlockMissingReference {
				continue
			}
			if isNewCycle || !mayBeMissing(step.BlockedBy.Name) {
				b.object.errors = append(b.object.errors, parseFieldError(step.BlockMessage))
			}
			b.definition.References = slices.DeleteFunc(b.definition.References, func(reference plan.Reference) bool {
				return reference.Ref == step.BlockedBy
			})
			hasRemovedReference = true
		}
		if !hasRemovedReference {
			return
		}
	}
}
