package plan

import (
	"maps"
	"slices"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
)

// collectDataNames returns the events, properties and traits that the spec of d names. Call it before ResolveEvents,
// which adds names that the user did not write.
func (d *Definition) collectDataNames() []expr.DataName {
	var names []expr.DataName
	addName := func(kind expr.DataNameKind, name string) {
		if name != "" {
			names = append(names, expr.DataName{Kind: kind, Name: name})
		}
	}
	addName(expr.NameTrait, d.Trait)
	if d.Aggregate != nil {
		addName(expr.NameEvent, d.Aggregate.Event)
	}
	for _, selection := range d.selections {
		addName(expr.NameEvent, selection.Name)
	}
	for _, expression := range d.expressions {
		names = append(names, expression.DataNames()...)
	}
	for _, trigger := range d.Triggers {
		names = append(names, trigger.Payload.DataNames()...)
	}
	// ResolveSource checks the indexes of page reports, and the indexes of a supplied table are its columns.
	if d.Experiment != nil && d.Experiment.Table == "" && !d.Experiment.UsesPageReports {
		for _, index := range d.Experiment.Indexes {
			names = append(names, index.Value.DataNames()...)
		}
	}
	return names
}

// ListNamesToCheck returns d.DataNames, and the names that were unknown to the last successful build of each of d's
// dependencies in builds. The result of d depends on all of them.
func (d *Definition) ListNamesToCheck(builds buildstore.Index) []expr.DataName {
	names := slices.Clone(d.DataNames)
	for _, dependency := range d.Dependencies() {
		names = append(names, builds[dependency].LastSuccess.UnknownNames.DataNames()...)
	}
	return names
}

// DataNames returns the events, properties and traits that the expressions name, in the order of their keys.
func (p Payload) DataNames() []expr.DataName {
	var names []expr.DataName
	for _, key := range slices.Sorted(maps.Keys(p)) {
		names = append(names, p[key].DataNames()...)
	}
	return names
}

// ListNames returns the defined event names, sorted.
func (e EventDefinitions) ListNames() []string { return slices.Sorted(maps.Keys(e)) }
