package expr

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"footfall.dev/footfall/internal/base/timespan"
)

// To lower an expression is to convert it from CEL's syntax tree to a typed Node. On an error, the compiler's methods
// record it in c.err and return a placeholder (see compiler).

// arithmeticOps maps CEL's names of the arithmetic operators to Ops.
var arithmeticOps = map[string]Op{
	operators.Add:      OpAdd,
	operators.Subtract: OpSubtract,
	operators.Multiply: OpMultiply,
	operators.Divide:   OpDivide,
}

// lowerCall lowers an operator or a function call, both of which CEL represents as a call.
func (c *compiler) lowerCall(e ast.Expr) *Node {
	name := e.AsCall().FunctionName()
	args := e.AsCall().Args()
	switch name {
	case operators.LogicalAnd:
		return newNode(OpAnd, TypeBool, lowerEach(args, c.lowerCondition)...)
	case operators.LogicalOr:
		return newNode(OpOr, TypeBool, lowerEach(args, c.lowerCondition)...)
	case operators.LogicalNot:
		return newNode(OpNot, TypeBool, c.lowerCondition(args[0]))
	case operators.Conditional:
		return newConditional(c.lowerCondition(args[0]), c.lowerExpr(args[1]), c.lowerExpr(args[2]))
	case operators.Equals:
		return c.lowerComparison(e, OpEqual)
	case operators.NotEquals:
		return newNode(OpNot, TypeBool, c.lowerComparison(e, OpEqual))
	case operators.Less:
		return c.lowerComparison(e, OpLess)
	case operators.LessEquals:
		return c.lowerComparison(e, OpLessOrEqual)
	case operators.Greater:
		return swapOperands(c.lowerComparison(e, OpLess))
	case operators.GreaterEquals:
		return swapOperands(c.lowerComparison(e, OpLessOrEqual))
	case operators.In:
		return c.lowerMembership(e, args[0], args[1])
	case operators.Add, operators.Subtract, operators.Multiply, operators.Divide:
		return newNode(arithmeticOps[name], TypeNumber, c.lowerNumber(args[0]), c.lowerNumber(args[1]))
	case operators.Negate:
		return newNode(OpSubtract, TypeNumber, newLiteral(TypeNumber, "0"), c.lowerNumber(args[0]))
	case operators.Modulo:
		return c.fail(e, "there is no %% operator; arithmetic has +, -, * and /")
	case operators.Index:
		return c.lowerIndex(e, args[0], c.lowerExpr(args[1]))
	default:
		return c.lowerFunctionCall(e)
	}
}

// swapOperands reverses the arguments of comparison in place, which turns a < b into b < a, and returns it.
func swapOperands(comparison *Node) *Node {
	slices.Reverse(comparison.Args)
	return comparison
}

// newConditional returns condition ? ifTrue : ifFalse. If the branches differ in type, the result is a TypeDynamic.
func newConditional(condition, ifTrue, ifFalse *Node) *Node {
	if ifTrue.Type == ifFalse.Type {
		return newNode(OpIf, ifTrue.Type, condition, ifTrue, ifFalse)
	}
	return newNode(OpIf, TypeDynamic, condition, convertNode(ifTrue, TypeDynamic), convertNode(ifFalse, TypeDynamic))
}

// lowerComparison lowers both arguments of the call e, and compares them with op.
func (c *compiler) lowerComparison(e ast.Expr, op Op) *Node {
	args := e.AsCall().Args()
	left := c.lowerExpr(args[0])
	right := c.lowerExpr(args[1])
	return c.newComparison(e, op, left, right)
}

// newComparison compares left and right with op, after converting both to a common type: TypeTime if either has it,
// else TypeNumber if either has it, else TypeString. Nodes of one type are not converted. An error is reported at e.
func (c *compiler) newComparison(e ast.Expr, op Op, left, right *Node) *Node {
	eitherIs := func(t Type) bool { return left.Type == t || right.Type == t }
	switch {
	case eitherIs(TypeList):
		return c.fail(e, "a list cannot be compared; use `in`, size or exists")
	case eitherIs(TypeBool) && op != OpEqual:
		return c.fail(e, "true and false have no order; for a range, write a < b && b < c")
	case eitherIs(TypeTime):
		return newNode(op, TypeBool, c.coerceToTime(e, left), c.coerceToTime(e, right))
	case left.Type == right.Type:
		return newNode(op, TypeBool, left, right)
	case eitherIs(TypeBool) && eitherIs(TypeNumber):
		return c.fail(e, "%s cannot be compared with %s", left.Type, right.Type)
	case eitherIs(TypeNumber):
		return newNode(op, TypeBool, c.coerceToNumber(e, left), c.coerceToNumber(e, right))
	default:
		// A TypeBool is compared as a string too, so that a missing value equals neither true nor false.
		return newNode(op, TypeBool, convertNode(left, TypeString), convertNode(right, TypeString))
	}
}

// lowerMembership lowers e, which is `element in list`, to an OpIn if possible, and otherwise to an OpExists.
func (c *compiler) lowerMembership(e, element, list ast.Expr) *Node {
	// The element becomes part of the body of the OpExists, so any loop in it must have a deeper level.
	level := len(c.loopVariables)
	c.loopVariables = append(c.loopVariables, "")
	elementNode := c.lowerExpr(element)
	c.loopVariables = c.loopVariables[:level]

	listNode := c.lowerList(list)
	if literals := getListLiterals(listNode); literals != nil {
		if in := c.tryNewIn(e, elementNode, literals); in != nil {
			return in
		}
	}
	body := c.newComparison(e, OpEqual, elementNode, newLoopItem(level))
	return &Node{Op: OpExists, Type: TypeBool, Args: []*Node{listNode, body}, Value: strconv.Itoa(level)}
}

// getListLiterals returns the items of list if they are all literals of one type, and otherwise nil.
func getListLiterals(list *Node) []*Node {
	if list.Op != OpMakeList {
		return nil
	}
	var literals []*Node
	for _, item := range list.Args {
		// newList wraps each literal in a conversion to TypeDynamic.
		if item.Op != OpConvert || item.Args[0].Op != OpLiteral || item.Args[0].Type != list.Args[0].Args[0].Type {
			return nil
		}
		literals = append(literals, item.Args[0])
	}
	return literals
}

// tryNewIn returns an OpIn of element and literals. Each literal is converted for its comparison with element, and
// tryNewIn returns nil if a conversion fails or its result is not a literal.
func (c *compiler) tryNewIn(e ast.Expr, element *Node, literals []*Node) *Node {
	in := newNode(OpIn, TypeBool, element)
	for _, literal := range literals {
		comparison := c.newComparison(e, OpEqual, element, literal)
		if c.err != nil || comparison.Args[1].Op != OpLiteral {
			return nil
		}
		in.Args[0] = comparison.Args[0]
		in.Args = append(in.Args, comparison.Args[1])
	}
	return in
}

// lowerList lowers e, which must be a TypeList or a TypeDynamic.
func (c *compiler) lowerList(e ast.Expr) *Node {
	n := c.lowerExpr(e)
	if n.Type != TypeList && n.Type != TypeDynamic {
		return c.fail(e, "this is %s, not a list; write a list as ['a', 'b'], or search text with a.contains('b')",
			n.Type)
	}
	return n
}

// lowerNumber lowers e and converts it to TypeNumber.
func (c *compiler) lowerNumber(e ast.Expr) *Node {
	return c.coerceToNumber(e, c.lowerExpr(e))
}

// coerceToNumber converts n to TypeNumber. It parses a string literal at compile time. An error is reported at e.
func (c *compiler) coerceToNumber(e ast.Expr, n *Node) *Node {
	if n.Op == OpLiteral && n.Type == TypeString {
		number, ok := parseNumberLiteral(n.Value)
		if !ok {
			return c.fail(e, "a number is needed here, and %q is not one", n.Value)
		}
		return number
	}
	if n.Type != TypeNumber && n.Type != TypeString && n.Type != TypeDynamic {
		return c.fail(e, "a number is needed here, not %s", n.Type)
	}
	return convertNode(n, TypeNumber)
}

// coerceToTime returns n if it is a TypeTime, and otherwise parses it as a date or time literal. The years are limited
// to the range of ClickHouse's DateTime64. An error is reported at e.
func (c *compiler) coerceToTime(e ast.Expr, n *Node) *Node {
	if n.Type == TypeTime {
		return n
	}
	parsed, ok := parseTime(n.Value, cmp.Or(c.scope.Zone, time.UTC))
	if n.Op != OpLiteral || !ok {
		return c.fail(e, "a time can only be compared with a quoted date or time, "+
			"such as '2025-04-25', '2025-04-25 09:30' or '2025-04-25T09:30:00Z'")
	}
	if year := parsed.UTC().Year(); year < 1900 || year > 2299 {
		return c.fail(e, "%q is outside the years 1900 to 2299", n.Value)
	}
	return newLiteral(TypeTime, strconv.FormatInt(parsed.UnixMilli(), 10))
}

// timeLayouts are the accepted formats of a time literal, besides a plain date.
var timeLayouts = []string{
	time.RFC3339,
	"2006-01-02 15:04:05Z07:00",
	"2006-01-02T15:04:05",
	time.DateTime,
	"2006-01-02T15:04",
	"2006-01-02 15:04",
}

// parseTime parses source with one of timeLayouts, or as a date, which means the start of that day. It uses zone
// unless source has an offset.
func parseTime(source string, zone *time.Location) (time.Time, bool) {
	if date, err := time.Parse(time.DateOnly, source); err == nil {
		return timespan.StartOfDay(date.Year(), date.Month(), date.Day(), zone), true
	}
	for _, layout := range timeLayouts {
		if parsed, err := time.ParseInLocation(layout, source, zone); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}
