package plan

import (
	"errors"
	"fmt"
	"slices"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/expr/selector"
	"footfall.dev/footfall/internal/spec/configstore"
)

// CompileEventDefinition returns the condition that an event is a click which spec matches. The error joins one error
// for each invalid field.
func CompileEventDefinition(spec v1alpha1.EventDefinitionSpec) (*expr.Node, error) {
	match, err := selector.Compile(spec.Elements)
	if spec.Event == selector.ClickEventName {
		nameErr := fmt.Errorf("spec.event: every click is already named %q; choose another name", spec.Event)
		return nil, errors.Join(nameErr, err)
	}
	return match, err
}

// EventDefinitions holds the active EventDefinitions by the event name that they define.
//
// An EventDefinition gives a name to the stored clicks that match its selector. This type is the only place where such
// a name becomes a condition on stored events, so the code that counts events need not know about EventDefinitions.
type EventDefinitions map[string][]eventDefinition

// eventDefinition is one compiled EventDefinition.
type eventDefinition struct {
	buildstore.Ref
	match *expr.Node
}

// CompileEventDefinitions compiles the EventDefinitions in config. It skips any that is suspended, or whose spec this
// version of Footfall rejects.
func CompileEventDefinitions(config *configstore.Config) EventDefinitions {
	definitions := EventDefinitions{}
	for _, entry := range config.Events {
		match, err := CompileEventDefinition(entry.Spec)
		if err != nil || entry.Spec.Suspend {
			continue
		}
		definition := eventDefinition{Ref: buildstore.Ref{Kind: KindEvent, Name: entry.Name}, match: match}
		definitions[entry.Spec.Event] = append(definitions[entry.Spec.Event], definition)
	}
	return definitions
}

// MatchName returns a condition on a stored event that is true if the event counts as name. That is the case if it was
// sent with that name, or if it is a click that an EventDefinition for name matches. For example, for "Buy" it returns
// `event == 'Buy' || SELECTOR`, where SELECTOR is the condition of the EventDefinition that defines Buy.
func (e EventDefinitions) MatchName(name string) *expr.Node {
	rewritten, _ := e.Rewrite(expr.EventNameIn(name))
	return rewritten
}

// Rewrite returns a copy of node in which each test of an event name also matches the clicks that are defined to have
// that name.
//
// digestInputs lists the event name and the condition of each EventDefinition that was used. A caller hashes it into a
// version, so that the version changes when an edit makes one of them match different clicks.
func (e EventDefinitions) Rewrite(node *expr.Node) (rewritten *expr.Node, digestInputs []string) {
	r := &eventRewriter{definitions: e}
	rewritten = r.rewriteExpression(node)
	return rewritten, r.digestInputs
}

// ResolveEvents modifies d, a compiled tag, segment, insight or dataset, so that each event name in it also matches the
// clicks that definitions give that name. It rewrites d's aggregate, selections, expressions about a person and trigger
// payloads.
//
// If any of those but a payload uses an EventDefinition, it records that dependency in d.eventDefinitions, and sets
// d.ExternalDigest to a hash of the EventDefinitions used. An edit of one of them then causes a rebuild of d.
func (d *Definition) ResolveEvents(definitions EventDefinitions) {
	d.DefinedEvents = definitions.ListNames()
	r := &eventRewriter{definitions: definitions}
	if aggregate := d.Aggregate; aggregate != nil {
		aggregate.Event, aggregate.Where = r.rewriteSelection(aggregate.Event, aggregate.Where)
		aggregate.Of = r.rewriteExpression(aggregate.Of)
	}
	for _, selection := range d.selections {
		selection.Event, selection.Where = r.rewriteSelection(selection.Event, selection.Where)
	}
	for _, field := range d.listPersonExpressions() {
		*field = r.rewriteExpression(*field)
	}
	if len(r.usedRefs) > 0 {
		slices.SortFunc(r.usedRefs, buildstore.Ref.Compare)
		d.eventDefinitions = slices.Compact(r.usedRefs)
		d.ExternalDigest = digest.HashJSON(r.digestInputs)
	}
	for _, trigger := range d.Triggers {
		for key, node := range trigger.Payload {
			trigger.Payload[key], _ = definitions.Rewrite(node)
		}
	}
}

// eventRewriter expands defined event names in expressions, and records the definitions that it uses.
type eventRewriter struct {
	definitions EventDefinitions
	usedRefs    []buildstore.Ref
	// digestInputs holds the event name and the condition of a definition for each time that it is used. They are the
	// inputs of a hash that detects an edit of those definitions.
	digestInputs []string
}

// rewriteSelection rewrites the Event and Where of a selection, either of which may be empty. If eventName has a
// definition, it returns an empty name, and a condition that includes the test of the name.
func (r *eventRewriter) rewriteSelection(eventName string, where *expr.Node) (string, *expr.Node) {
	where = r.rewriteExpression(where)
	if r.definitions[eventName] == nil {
		return eventName, where
	}
	// The first condition lists the stored names, which lets a scan skip all other events.
	conditions := []*expr.Node{
		expr.EventNameIn(eventName, selector.ClickEventName),
		r.rewriteExpression(expr.EventNameIn(eventName)),
	}
	if where != nil {
		conditions = append(conditions, where)
	}
	return "", &expr.Node{Op: expr.OpAnd, Type: expr.TypeBool, Args: conditions}
}

// rewriteExpression returns a copy of node in which each test of an event name also matches the clicks that are defined
// to have that name. It records the definitions that it uses in r.usedRefs and r.digestInputs. It returns nil if node
// is nil.
func (r *eventRewriter) rewriteExpression(node *expr.Node) *expr.Node {
	if node == nil {
		return nil
	}
	rewritten := *node
	rewritten.Args = nil
	for _, arg := range node.Args {
		rewritten.Args = append(rewritten.Args, r.rewriteExpression(arg))
	}
	if node.Input != nil && node.Input.Kind == expr.InputCount {
		input := *node.Input
		input.Name, input.Where = r.rewriteSelection(input.Name, input.Where)
		rewritten.Input = &input
	}
	alternatives := []*expr.Node{&rewritten}
	for _, name := range ExtractEventNames(node) {
		for _, definition := range r.definitions[name] {
			alternatives = append(alternatives, definition.match)
			r.usedRefs = append(r.usedRefs, definition.Ref)
			r.digestInputs = append(r.digestInputs, name, definition.match.String())
		}
	}
	if len(alternatives) == 1 {
		return &rewritten
	}
	return &expr.Node{Op: expr.OpOr, Type: expr.TypeBool, Args: alternatives}
}

// ExtractEventNames returns the names if node is `event == 'a'` or `event in ['a', 'b']`, and otherwise nil.
func ExtractEventNames(node *expr.Node) []string {
	if node.Op != expr.OpEqual && node.Op != expr.OpIn {
		return nil
	}
	if !slices.ContainsFunc(node.Args, func(arg *expr.Node) bool { return isVariable(arg, "event") }) {
		return nil
	}
	var names []string
	for _, arg := range node.Args {
		if arg.Op == expr.OpLiteral {
			names = append(names, arg.Value)
		}
	}
	return names
}
