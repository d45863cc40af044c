package expr

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"

	"footfall.dev/footfall/internal/base/suggest"
)

// To lower an expression is to convert it from CEL's syntax tree to a typed Node. On an error, the compiler's methods
// record it in c.err and return a placeholder (see compiler).

// lowerIdentifier lowers a name to the innermost loop variable that has it, or else to a variable of the scope.
func (c *compiler) lowerIdentifier(e ast.Expr) *Node {
	name := e.AsIdent()
	for level, loopVariable := range slices.Backward(c.loopVariables) {
		if loopVariable == name {
			return newLoopItem(level)
		}
	}
	if variableType, ok := c.scope.Variables[name]; ok {
		return &Node{Op: OpVariable, Type: variableType, Value: name}
	}
	return c.failUnknownName(e, name)
}

// trailingHyphenatedKeyRegexp matches the source before "price" in properties.unit-price, which parses as a
// subtraction.
var trailingHyphenatedKeyRegexp = regexp.MustCompile(`\.\pL\w*-$`)

// failUnknownName reports that name, at e, is not in scope, with the most likely fix.
func (c *compiler) failUnknownName(e ast.Expr, name string) *Node {
	knownNames := slices.AppendSeq(slices.Clone(c.loopVariables), maps.Keys(c.scope.Variables))
	if c.scope.AllowProfile {
		knownNames = append(knownNames, "traits")
	}
	_, isEventVariable := EventScope.Variables[name]
	hint := suggest.FormatHint(name, append(knownNames, "true", "false"))
	switch {
	case trailingHyphenatedKeyRegexp.MatchString(string(c.source[:c.getOffset(e)])):
		return c.fail(e, "unknown name %q; %s", name, bracketKeyHint)
	case name == "traits" && c.scope.AllowProfile:
		return c.fail(e, "name one trait, as in traits.plan or traits['first name']")
	case name == "traits":
		return c.fail(e, "traits is about a person, but this expression is about an event")
	case isEventVariable && c.scope.AllowProfile:
		return c.fail(e, "%s is about an event, but this expression is about a person; "+
			"use it inside did or count, as in did('Order Completed', '30d', properties.total > 100)", name)
	case hint == "" && !c.scope.AllowProfile && c.scope.Variables["properties"] == "":
		slices.Sort(knownNames)
		return c.fail(e, "unknown name %q; put text in quotes, or use one of %s", name, strings.Join(knownNames, ", "))
	case hint != "":
		return c.fail(e, "unknown name %q%s", name, hint)
	case c.scope.AllowProfile:
		return c.fail(e, "unknown name %q; write tag('%[1]s') for a tag, traits.%[1]s for a trait, "+
			"or '%[1]s' for text", name)
	default:
		return c.fail(e, "unknown name %q; write properties.%[1]s for a property, or '%[1]s' for text", name)
	}
}

// newLoopItem returns the variable of the loop at the given nesting level, where 0 is the outermost.
func newLoopItem(level int) *Node {
	return &Node{Op: OpItem, Type: TypeDynamic, Value: strconv.Itoa(level)}
}

// lowerSelect lowers operand.key, which is either a variable with a dot in its name or a member access. If
// operand is the prefix of such variables and none has this key, it reports an unknown name.
func (c *compiler) lowerSelect(e ast.Expr) *Node {
	operand := e.AsSelect().Operand()
	key := e.AsSelect().FieldName()
	prefix := c.getFreeName(operand) + "."
	if variableType, ok := c.scope.Variables[prefix+key]; ok {
		return &Node{Op: OpVariable, Type: variableType, Value: prefix + key}
	}
	for name := range c.scope.Variables {
		if strings.HasPrefix(name, prefix) {
			return c.failUnknownName(operand, prefix+key)
		}
	}
	return c.lowerIndex(e, operand, newLiteral(TypeString, key))
}

// getFreeName returns the name of e if it is an identifier that no enclosing loop binds, and otherwise "".
func (c *compiler) getFreeName(e ast.Expr) string {
	if e.Kind() != ast.IdentKind || slices.Contains(c.loopVariables, e.AsIdent()) {
		return ""
	}
	return e.AsIdent()
}

// lowerIndex lowers e, which is operand[key], to a read of a trait, an OpField or an OpIndex.
func (c *compiler) lowerIndex(e, operand ast.Expr, key *Node) *Node {
	isConstantKey := key.Op == OpLiteral && key.Type == TypeString
	if isConstantKey && c.scope.AllowProfile && c.getFreeName(operand) == "traits" {
		return c.newRead(e, TypeDynamic, Input{Kind: InputTrait, Name: key.Value})
	}
	container := c.lowerExpr(operand)
	switch {
	case container.Type == TypeList && key.Type == TypeString:
		return c.fail(e, "a list has no fields; use size(list), list[0] or list.map(item, item.field)")
	case container.Type != TypeDynamic && container.Type != TypeList:
		return c.fail(e, "this is %s, which has no fields or items", container.Type)
	case key.Type != TypeString && key.Type != TypeNumber && key.Type != TypeDynamic:
		return c.fail(e, "an index must be a number or text, not %s", key.Type)
	case isConstantKey:
		return &Node{Op: OpField, Type: TypeDynamic, Args: []*Node{container}, Value: key.Value}
	default:
		return newNode(OpIndex, TypeDynamic, container, key)
	}
}
