// Package expr implements Footfall's expression language, a subset of CEL. Tags, segments, rules, insights and the
// SDK's indexes (metrics counted on the device) all use it for their conditions and values.
//
// CompileCondition and CompileValue parse an expression and lower it to a small typed tree of Nodes, in which every
// type conversion is an explicit node. The three back ends therefore infer nothing: SQLBuilder translates the tree to
// ClickHouse SQL, Evaluator runs it in Go, and Node.ToSDKTree serializes it for the browser SDK. All three must pass
// the cases in testdata/vectors.json.
//
// Logic has two values. A value is "missing" if the data does not have it, or if it cannot be converted to the type
// that is needed, and every comparison with a missing value is false.
package expr

import (
	"fmt"
	"regexp"
	"strings"
)

// Type is the compile-time type of a Node. Only a TypeBool is never missing.
type Type string

// The types. Their values appear in error messages, and are hashed into stored keys by way of Node.String.
const (
	TypeBool    Type = "true or false"
	TypeNumber  Type = "a number"
	TypeString  Type = "text"
	TypeTime    Type = "a time"
	TypeList    Type = "a list"
	TypeDynamic Type = "any value" // any JSON value from the data; null is missing
)

// Op is the operation of a Node.
type Op string

// The operations. Their values are sent to the SDK, and are hashed into stored keys by way of Node.String. The
// compiler rewrites the other operators: a > b becomes b < a, and -a becomes 0 - a.
const (
	OpLiteral  Op = "literal"  // the constant in Node.Value; a TypeTime is in Unix milliseconds
	OpVariable Op = "variable" // the variable of the Scope that Node.Value names
	OpItem     Op = "item"     // the current item of the enclosing OpExists or OpMap that has the same Node.Value
	OpRead     Op = "read"     // the value of Node.Input
	OpConvert  Op = "convert"  // the argument as Node.Type, or missing if it cannot be converted

	OpAnd Op = "and" // takes two or more arguments
	OpOr  Op = "or"  // takes two or more arguments
	OpNot Op = "not"
	OpIf  Op = "if"  // takes a condition, and two arguments of Node.Type
	OpHas Op = "has" // whether the argument is not missing

	OpEqual       Op = "==" // each comparison takes two arguments of the same type
	OpLess        Op = "<"
	OpLessOrEqual Op = "<="
	OpIn          Op = "in" // whether the first argument equals one of the others, which are literals of its type

	OpAdd      Op = "+"
	OpSubtract Op = "-"
	OpMultiply Op = "*"
	OpDivide   Op = "/"

	OpStartsWith Op = "startsWith"
	OpEndsWith   Op = "endsWith"
	OpContains   Op = "contains"
	OpMatches    Op = "matches" // whether the first argument matches Node.Pattern; see NewRegexpMatch

	OpField    Op = "field"  // the member of an object that Node.Value names
	OpIndex    Op = "index"  // an item of a list or, unless the index is a TypeNumber, a member of an object
	OpMakeList Op = "list"   // the list of the arguments
	OpSize     Op = "size"   // the number of items in a list, or of characters in a string
	OpSum      Op = "sum"    // the sum of the items of a list that are numbers
	OpExists   Op = "exists" // takes a list, and a condition on its OpItem
	OpMap      Op = "map"    // takes a list, and a value that is computed from its OpItem
)

// Node is a compiled expression or subexpression. It is immutable, so goroutines may share it.
type Node struct {
	Op   Op
	Type Type
	Args []*Node
	// Value is the constant of an OpLiteral, the name of an OpVariable or OpField, or the nesting level of the loop
	// for an OpExists, OpMap or OpItem.
	Value string
	// Input is what an OpRead reads.
	Input *Input
	// Pattern is the compiled second argument of an OpMatches.
	Pattern *regexp.Regexp
	// Position is where the source code names the Input of an OpRead.
	Position Position
}

func newNode(op Op, resultType Type, args ...*Node) *Node {
	return &Node{Op: op, Type: resultType, Args: args}
}

func newLiteral(literalType Type, value string) *Node {
	return &Node{Op: OpLiteral, Type: literalType, Value: value}
}

// String returns a canonical form of n, which does not depend on the source's spacing, quoting or names of loop
// variables. It is hashed into stored keys, so its format must not change.
func (n *Node) String() string {
	var builder strings.Builder
	n.walkPreorder(func(node *Node) {
		fmt.Fprintf(&builder, "(%s %s %q %d)", node.Op, node.Type, node.operand(), len(node.Args))
	})
	return builder.String()
}

// UsesVariable reports whether n reads the variable with the given name.
func (n *Node) UsesVariable(name string) bool {
	found := false
	n.walkPreorder(func(node *Node) {
		if node.Op == OpVariable && node.Value == name {
			found = true
		}
	})
	return found
}

// operand returns the key of n.Input, or else n.Value. It distinguishes nodes that have equal Op, Type and Args.
func (n *Node) operand() string {
	if n.Input != nil {
		return n.Input.Key()
	}
	return n.Value
}

// walkPreorder calls visit for n and then for its descendants. It does not descend into Input.Where.
func (n *Node) walkPreorder(visit func(*Node)) {
	visit(n)
	for _, arg := range n.Args {
		arg.walkPreorder(visit)
	}
}

// convertNode returns a node for the value of n as the type target.
func convertNode(n *Node, target Type) *Node {
	switch {
	case n.Type == target, n.Type == TypeList && target == TypeDynamic:
		return n
	case n.Op == OpLiteral && n.Type != TypeTime && target == TypeString:
		return newLiteral(TypeString, n.Value)
	default:
		return newNode(OpConvert, target, n)
	}
}

// toCondition returns n as a TypeBool. A value from the data is true only if it is true or the string "true".
func toCondition(n *Node) *Node {
	if n.Type == TypeBool {
		return n
	}
	return newNode(OpEqual, TypeBool, convertNode(n, TypeString), newLiteral(TypeString, "true"))
}
