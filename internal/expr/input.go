package expr

import (
	"cmp"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/base/timespan"
)

// InputKind is the kind of data that an Input reads.
type InputKind string

// The kinds of Input. Their values are part of Input.Key, which is hashed into stored keys.
const (
	InputTag     InputKind = "tag"     // tag(name)
	InputSegment InputKind = "segment" // segment(name)
	InputTrait   InputKind = "trait"   // traits.name
	InputCount   InputKind = "count"   // count(event, last, where) and did(event, last, where)
)

// Input is a value about a person that an expression reads, and that the caller of a back end must supply.
type Input struct {
	Kind InputKind
	// Name is the name of the tag, the segment or the trait, or of the event to count.
	Name string
	// Last is the look-back window of an InputCount. Zero means all time.
	Last timespan.Span
	// Where is the condition that the events of an InputCount must meet, or nil.
	Where *Node
	// IsOptOut is true for an InputTrait that is one of the Project's optOutTraits. Package plan sets it.
	IsOptOut bool
}

// Key returns a string that is equal for equivalent inputs.
func (in Input) Key() string {
	key := fmt.Sprintf("%s %q", in.Kind, in.Name)
	if !in.Last.IsZero() {
		key += " last " + in.Last.String()
	}
	if in.Where != nil {
		key += " where " + in.Where.String()
	}
	return key
}

// Reference is one mention of a tag or a segment in the source code of an expression.
type Reference struct {
	Kind     InputKind
	Name     string
	Position Position
}

// Inputs returns the inputs that n reads, without duplicates.
func (n *Node) Inputs() []Input {
	var inputs []Input
	seenKeys := map[string]bool{}
	n.walkPreorder(func(node *Node) {
		if node.Op != OpRead {
			return
		}
		key := node.Input.Key()
		if !seenKeys[key] {
			seenKeys[key] = true
			inputs = append(inputs, *node.Input)
		}
	})
	return inputs
}

// References returns every mention of a tag or a segment in n, in source order.
func (n *Node) References() []Reference {
	var references []Reference
	n.walkPreorder(func(node *Node) {
		if node.Op == OpRead && (node.Input.Kind == InputTag || node.Input.Kind == InputSegment) {
			reference := Reference{Kind: node.Input.Kind, Name: node.Input.Name, Position: node.Position}
			references = append(references, reference)
		}
	})
	slices.SortFunc(references, func(a, b Reference) int {
		return cmp.Or(a.Position.Line-b.Position.Line, a.Position.Column-b.Position.Column)
	})
	return references
}
