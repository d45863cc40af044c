package expr

import (
	"slices"
	"strings"
)

// DataNameKind says what a DataName names.
type DataNameKind string

// The kinds of DataName. Their values are stored in the results of builds.
const (
	NameEvent    DataNameKind = "event"
	NameProperty DataNameKind = "property"
	NameContext  DataNameKind = "context"
	NameTrait    DataNameKind = "trait"
)

// DataName is the name of an event, or a key in an event's properties, in its context or in a person's traits. Clients
// choose these names, so the compiler cannot check them.
type DataName struct {
	Kind DataNameKind `json:"kind"`
	// Parent is the JSON Pointer (RFC 6901) of the object that has the key Name. It is empty for a top-level key.
	Parent string `json:"parent,omitempty"`
	Name   string `json:"name"`
}

var (
	pointerEscaper   = strings.NewReplacer("~", "~0", "/", "~1")
	pointerUnescaper = strings.NewReplacer("~1", "/", "~0", "~")
)

// Child returns the name of key in the object that d names.
func (d DataName) Child(key string) DataName {
	return DataName{Kind: d.Kind, Parent: d.Parent + "/" + pointerEscaper.Replace(d.Name), Name: key}
}

// ParentKeys returns the keys of the objects that contain d, outermost first.
func (d DataName) ParentKeys() []string {
	keys := strings.Split(d.Parent, "/")[1:]
	for i, key := range keys {
		keys[i] = pointerUnescaper.Replace(key)
	}
	return keys
}

// DataNames returns the names that n reads or compares the variable event with, including those inside did and count.
// A nested key comes with each of its parents. The result may hold duplicates. It is nil if n is nil.
func (n *Node) DataNames() []DataName {
	if n == nil {
		return nil
	}
	var names []DataName
	addName := func(kind DataNameKind, name string) {
		if name != "" {
			names = append(names, DataName{Kind: kind, Name: name})
		}
	}
	n.walkPreorder(func(node *Node) {
		switch key, isKey := node.getKeyName(); {
		case isKey && key.Name != "":
			names = append(names, key)
		case node.Op == OpRead && node.Input.Kind == InputCount:
			addName(NameEvent, node.Input.Name)
			names = append(names, node.Input.Where.DataNames()...)
		case node.comparesEventName():
			for _, arg := range node.Args {
				if arg.Op == OpLiteral {
					addName(NameEvent, arg.Value)
				}
			}
		}
	})
	return names
}

// getKeyName returns the key that n reads from properties, context or traits, and true, if the whole path to that key
// consists of constant keys.
func (n *Node) getKeyName() (DataName, bool) {
	switch {
	case n.Op == OpRead && n.Input.Kind == InputTrait:
		return DataName{Kind: NameTrait, Name: n.Input.Name}, true
	case n.Op != OpField:
		return DataName{}, false
	case n.Args[0].isEventVariable("properties"):
		return DataName{Kind: NameProperty, Name: n.Value}, true
	case n.Args[0].isEventVariable("context"):
		return DataName{Kind: NameContext, Name: n.Value}, true
	}
	parent, isKey := n.Args[0].getKeyName()
	return parent.Child(n.Value), isKey
}

// comparesEventName reports whether n is an OpEqual or an OpIn with the name of an event as an argument.
func (n *Node) comparesEventName() bool {
	isEventName := func(arg *Node) bool { return arg.isEventVariable("event") }
	return (n.Op == OpEqual || n.Op == OpIn) && slices.ContainsFunc(n.Args, isEventName)
}

// isEventVariable reports whether n is the variable name of an event, or of a rule's step, as in cart.properties.
func (n *Node) isEventVariable(name string) bool {
	return n.Op == OpVariable && (n.Value == name || strings.HasSuffix(n.Value, "."+name))
}
