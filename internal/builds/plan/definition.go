// Package plan compiles the objects that are built (tags, segments, insights and datasets) into Definitions, orders
// them in a dependency Graph, and decides which are due for a build.
//
// It does no I/O to compile or to plan, so the operator, the build Job and `footfall validate` all get the same result
// from the same specs.
package plan

import (
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
)

// Definition is a compiled TagDefinition, Segment, Insight or Dataset.
type Definition struct {
	buildstore.Ref
	// Digest is a hash of everything in the object itself that can change its values.
	Digest string
	// ExternalDigest identifies the inputs that are outside the object and are not built themselves: a template, an
	// upload, EventDefinitions, or the Project's optOutTraits.
	ExternalDigest string
	Suspended      bool
	// Requests holds the values of the build-request annotation on the object and on its Project.
	Requests []string
	// AsOf is the midnight that ends the day in spec.asOf, or zero.
	AsOf time.Time
	// IsOptOutTrait is true if Trait is one of the Project's optOutTraits.
	IsOptOutTrait bool
	// Live is true if the rules worker updates the values between builds.
	Live bool
	// Triggers holds a segment's onEnter and onExit. References omits the objects that they refer to, because no build
	// reads those.
	Triggers []Trigger
	// References holds every reference to a tag or a segment, in the order written.
	References []Reference
	// DataNames holds the events, properties and traits that the spec names, perhaps with duplicates.
	DataNames []expr.DataName
	// DefinedEvents holds all the event names that the Project's EventDefinitions define. ResolveEvents sets it.
	DefinedEvents []string

	// UnresolvedReason is set if a tag cannot use its template, or a dataset its TrackingConfig. UnresolvedRef is then
	// the object that is missing or does not match, and UnresolvedErr has the message.
	UnresolvedReason BlockReason
	UnresolvedRef    buildstore.Ref
	UnresolvedErr    error

	// Exactly one of the remaining exported fields is set. The first six are the kinds of tag.
	Trait        string
	Aggregate    *Aggregate
	Groups       []Group
	Quantiles    *Quantiles
	TemplateCall *TemplateCall
	Upload       *Upload
	// Match is the condition for membership of a segment.
	Match        *expr.Node
	InsightQuery *InsightQuery
	Experiment   *Experiment

	// expressions holds every expression as it was written, before ResolveEvents.
	expressions []*expr.Node
	// selections holds every Selection in InsightQuery or Experiment, for ResolveEvents to rewrite.
	selections []*Selection
	// eventDefinitions holds the EventDefinitions whose event names the definition uses.
	eventDefinitions []buildstore.Ref
}

// Reference is one mention of another object in a spec.
type Reference struct {
	buildstore.Ref
	// Location is the field and, within an expression, the column.
	Location string
}

// FindReferences returns each reference to a tag or a segment in node, which is the expression in the spec's field.
func FindReferences(field string, node *expr.Node) []Reference {
	var references []Reference
	for _, found := range node.References() {
		references = append(references, Reference{
			Ref:      buildstore.Ref{Kind: found.Kind, Name: found.Name},
			Location: field + ": " + found.Position.String(),
		})
	}
	return references
}

// Dependencies returns the distinct tags and segments in d.References, sorted by kind and name.
func (d *Definition) Dependencies() []buildstore.Ref {
	var dependencies []buildstore.Ref
	for _, reference := range d.References {
		dependencies = append(dependencies, reference.Ref)
	}
	slices.SortFunc(dependencies, buildstore.Ref.Compare)
	return slices.Compact(dependencies)
}

// DependencyNames returns status.dependsOn: KIND/NAME for each tag, segment, EventDefinition and template that d uses.
func (d *Definition) DependencyNames() []string {
	var names []string
	for _, ref := range slices.Concat(d.Dependencies(), d.eventDefinitions) {
		names = append(names, ref.String())
	}
	if d.TemplateCall != nil {
		names = append(names, d.TemplateCall.String())
	}
	return names
}

// Inputs returns the tags, segments, traits and event counts that d reads for each person. It may hold duplicates.
func (d *Definition) Inputs() []expr.Input {
	var inputs []expr.Input
	for _, field := range d.listPersonExpressions() {
		inputs = append(inputs, (*field).Inputs()...)
	}
	return inputs
}

// listPersonExpressions returns a pointer to each field of d that holds an expression about a person.
func (d *Definition) listPersonExpressions() []**expr.Node {
	fields := []**expr.Node{&d.Match}
	for i := range d.Groups {
		fields = append(fields, &d.Groups[i].When)
	}
	if d.Quantiles != nil {
		fields = append(fields, &d.Quantiles.Of)
	}
	if d.InsightQuery != nil {
		fields = append(fields, &d.InsightQuery.Audience, &d.InsightQuery.PersonBreakdown)
	}
	return slices.DeleteFunc(fields, func(field **expr.Node) bool { return *field == nil })
}

// PropertyNames returns the top-level keys of the event properties that d's expressions read. It may hold duplicates.
func (d *Definition) PropertyNames() []string {
	var names []string
	for _, name := range d.DataNames {
		if name.Kind == expr.NameProperty && name.Parent == "" {
			names = append(names, name.Name)
		}
	}
	return names
}

// Fields returns the fields of events that d's expressions read. It may hold duplicates.
func (d *Definition) Fields() []expr.Field {
	var fields []expr.Field
	for _, expression := range d.expressions {
		fields = append(fields, expression.Fields()...)
	}
	return fields
}

func isVariable(node *expr.Node, name string) bool {
	return node.Op == expr.OpVariable && node.Value == name
}

// addRequest adds the value of a build-request annotation to d.Requests, unless it is empty.
func (d *Definition) addRequest(request string) {
	if request != "" {
		d.Requests = append(d.Requests, request)
	}
}

// markUnresolved records that d cannot be built because of the object ref.
func (d *Definition) markUnresolved(reason BlockReason, ref buildstore.Ref, err error) {
	d.UnresolvedReason = reason
	d.UnresolvedRef = ref
	d.UnresolvedErr = err
}
