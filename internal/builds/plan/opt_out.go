package plan

import (
	"slices"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/expr"
)

// ResolveOptOuts marks each trait that d reads and that is in optOutTraits, the Project's setting. If the values of d
// depend on such a trait, it adds that to d.ExternalDigest, so that an edit of the setting rebuilds d as any other edit
// does. Call it after ResolveEvents.
func (d *Definition) ResolveOptOuts(optOutTraits []string) {
	var usedKeys []string
	if d.Trait != "" && slices.Contains(optOutTraits, d.Trait) {
		d.IsOptOutTrait = true
		usedKeys = append(usedKeys, d.Trait)
	}
	for _, field := range d.listPersonExpressions() {
		usedKeys = append(usedKeys, markOptOutInputs(*field, optOutTraits)...)
	}
	if len(usedKeys) > 0 {
		d.ExternalDigest = digest.HashJSON(d.ExternalDigest, usedKeys)
	}
	for _, trigger := range d.Triggers {
		for _, node := range trigger.Payload {
			markOptOutInputs(node, optOutTraits)
		}
	}
}

// markOptOutInputs sets IsOptOut on each input in node that reads one of optOutTraits, and returns their keys.
func markOptOutInputs(node *expr.Node, optOutTraits []string) []string {
	var keys []string
	if input := node.Input; input != nil && input.Kind == expr.InputTrait && slices.Contains(optOutTraits, input.Name) {
		input.IsOptOut = true
		keys = append(keys, input.Name)
	}
	for _, arg := range node.Args {
		keys = append(keys, markOptOutInputs(arg, optOutTraits)...)
	}
	return keys
}
