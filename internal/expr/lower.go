package expr

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"
)

// compiler lowers (converts) CEL's syntax tree to Nodes, and checks their types.
//
// Its methods return no errors. After a failure they keep the first error in err and continue with a placeholder node,
// so that each typing rule reads as straight-line code.
type compiler struct {
	source     []rune
	sourceInfo *ast.SourceInfo
	scope      Scope
	// loopVariables has the names that the enclosing loops bind, outermost first. An index is a nesting level.
	loopVariables []string
	// depth, termCount and loopDepth are checked against maxDepth, maxTerms and maxLoopDepth.
	depth     int
	termCount int
	loopDepth int
	err       *Error
}

// failAt records an error at offset in c.source, unless there is one already, and returns a placeholder node.
func (c *compiler) failAt(offset int, format string, args ...any) *Node {
	if c.err == nil {
		c.err = &Error{Position: c.offsetToPosition(offset), Message: fmt.Sprintf(format, args...)}
	}
	return newNode(OpVariable, TypeDynamic)
}

// fail calls failAt with the offset of e.
func (c *compiler) fail(e ast.Expr, format string, args ...any) *Node {
	return c.failAt(c.getOffset(e), format, args...)
}

// getOffset returns the offset of e in c.source. For a call, it returns the offset of the function's name, whereas CEL
// gives the offset of the opening parenthesis.
func (c *compiler) getOffset(e ast.Expr) int {
	offsetRange, _ := c.sourceInfo.GetOffsetRange(e.ID())
	offset := min(max(int(offsetRange.Start), 0), len(c.source))
	if e.Kind() == ast.CallKind && offset < len(c.source) && c.source[offset] == '(' {
		throughName := strings.TrimRightFunc(string(c.source[:offset]), unicode.IsSpace)
		return max(len([]rune(throughName))-len(e.AsCall().FunctionName()), 0)
	}
	return offset
}

// lowerExpr lowers an expression of any kind, and enforces maxDepth and maxTerms.
func (c *compiler) lowerExpr(e ast.Expr) *Node {
	// An integer of more than 64 bits is parsed as an unspecified expression.
	if e.Kind() == ast.LiteralKind || e.Kind() == ast.UnspecifiedExprKind {
		return c.lowerLiteral(e)
	}
	c.termCount++
	c.depth++
	defer func() { c.depth-- }()
	if c.depth > maxDepth {
		return c.fail(e, "%s", tooDeepMessage)
	}
	if c.termCount > maxTerms {
		return c.fail(e, "the expression has more than %d names and operators; split it up, or use `in` with a list",
			maxTerms)
	}
	switch e.Kind() {
	case ast.IdentKind:
		return c.lowerIdentifier(e)
	case ast.SelectKind:
		return c.lowerSelect(e)
	case ast.CallKind:
		return c.lowerCall(e)
	case ast.ListKind:
		return newList(lowerEach(e.AsList().Elements(), c.lowerExpr))
	default:
		return c.fail(e, "objects cannot be written here; for a list, use square brackets")
	}
}

// lowerEach applies lower to each expression, in order.
func lowerEach(expressions []ast.Expr, lower func(ast.Expr) *Node) []*Node {
	nodes := make([]*Node, len(expressions))
	for i, e := range expressions {
		nodes[i] = lower(e)
	}
	return nodes
}

// newList returns an OpMakeList of items, each converted to TypeDynamic.
func newList(items []*Node) *Node {
	list := newNode(OpMakeList, TypeList)
	for _, item := range items {
		list.Args = append(list.Args, convertNode(item, TypeDynamic))
	}
	return list
}

// lowerCondition lowers e, which must be a TypeBool or a TypeDynamic, to a TypeBool.
func (c *compiler) lowerCondition(e ast.Expr) *Node {
	n := c.lowerExpr(e)
	if n.Type != TypeBool && n.Type != TypeDynamic {
		return c.fail(e, "this is %s, but a condition must be true or false; compare it with something", n.Type)
	}
	return toCondition(n)
}

// numberTokenRegexp captures the sign and the remainder of the number at the start of a string.
var numberTokenRegexp = regexp.MustCompile(`^(-?)\s*([\w.]+(?:[eE][+-][0-9]+)?)`)

// lowerLiteral lowers a boolean, a string or a decimal number. Any other literal is an error.
func (c *compiler) lowerLiteral(e ast.Expr) *Node {
	switch literal := e.AsLiteral().(type) {
	case types.Bool:
		return newLiteral(TypeBool, strconv.FormatBool(bool(literal)))
	case types.String:
		return newLiteral(TypeString, string(literal))
	case types.Null:
		return c.fail(e, "null counts as missing, and equals nothing; write has(...) or !has(...)")
	}
	// CEL rounds long numbers, so the digits are read from the source.
	if groups := numberTokenRegexp.FindStringSubmatch(string(c.source[c.getOffset(e):])); groups != nil {
		sign := groups[1]
		digits := groups[2]
		if digits[0] == '.' {
			digits = "0" + digits
		}
		if number, ok := parseNumberLiteral(sign + digits); ok {
			return number
		}
	}
	return c.fail(e, "write a decimal number with at most %d digits before the point, or text in quotes",
		maxIntegerDigits)
}

// parseNumberLiteral returns a TypeNumber literal for source, or false if source is not a number in range.
func parseNumberLiteral(source string) (*Node, bool) {
	number, ok := parseDecimal(source)
	digits := number.String()
	// Rounding up may have added an integer digit, so the range is checked again.
	return newLiteral(TypeNumber, digits), ok && numberRegexp.MatchString(digits)
}
