package expr

import (
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/valyala/fastjson"
)

// Evaluator is the Go back end: it computes the value of a compiled expression for one event or person. It is not safe
// for concurrent use. Keep one for each goroutine and reuse it: a condition that compares strings, and numbers of up to
// nine digits on each side of the point, then allocates nothing.
type Evaluator struct {
	// LookupVariable returns the value of a variable of the Scope, or nil if it is missing. A TypeTime is a number of
	// Unix milliseconds, and an empty TypeString counts as missing.
	LookupVariable func(name string) *fastjson.Value
	// LookupInput returns the value of an Input, or nil if it is missing: any JSON for an InputTag or an InputTrait, a
	// boolean for an InputSegment, and a number for an InputCount.
	LookupInput func(Input) *fastjson.Value

	loopStack    []loopBinding // the current item of each enclosing loop, outermost first
	numberBuffer []byte        // holds the digits of the numbers that the current evaluation has read
}

// loopBinding is the current item of an OpExists or OpMap.
type loopBinding struct {
	level string // the loop's Node.Value
	item  value
}

// EvalCondition reports whether n is true.
func (e *Evaluator) EvalCondition(n *Node) bool {
	return e.evalRoot(n).asString().scalar == "true"
}

// EvalNumber returns the value of n as a number, or false if it is missing or is not a number in range.
func (e *Evaluator) EvalNumber(n *Node) (decimal.Decimal, bool) {
	v := e.evalRoot(n).asNumber()
	if v.kind == missingKind {
		return decimal.Zero, false
	}
	return decimal.RequireFromString(v.scalar), true
}

// EvalString returns the value of n as a string, or false if it is missing, a list or an object.
func (e *Evaluator) EvalString(n *Node) (string, bool) {
	v := e.evalRoot(n).asString()
	return strings.Clone(v.scalar), v.kind != missingKind
}

// EvalJSON returns the value of n as JSON, or nil if it is missing.
func (e *Evaluator) EvalJSON(n *Node) []byte {
	v := e.evalRoot(n).convertTo(TypeDynamic)
	if v.kind == missingKind {
		return nil
	}
	return e.appendJSON(nil, v)
}

// evalRoot starts a new evaluation, which invalidates the values of the previous one.
func (e *Evaluator) evalRoot(n *Node) value {
	e.numberBuffer = e.numberBuffer[:0]
	return e.evalNode(n)
}

// evalNode returns the value of n.
func (e *Evaluator) evalNode(n *Node) value {
	switch n.Op {
	case OpLiteral:
		return evalLiteral(n)
	case OpVariable:
		return e.evalVariable(n)
	case OpRead:
		return e.evalInput(n)
	case OpItem:
		return e.getLoopItem(n.Value)
	case OpConvert:
		return e.evalNode(n.Args[0]).convertTo(n.Type)
	case OpIf:
		if e.isTrue(n.Args[0]) {
			return e.evalNode(n.Args[1])
		}
		return e.evalNode(n.Args[2])
	case OpAdd, OpSubtract, OpMultiply, OpDivide:
		left := e.evalNode(n.Args[0])
		right := e.evalNode(n.Args[1])
		if left.kind == missingKind || right.kind == missingKind {
			return value{}
		}
		return applyArithmetic(n.Op, left.scalar, right.scalar)
	case OpField:
		return e.getMember(e.evalNode(n.Args[0]), n.Value)
	case OpIndex:
		return e.evalIndex(n)
	case OpSize:
		return getSize(e.evalNode(n.Args[0]))
	case OpSum:
		return e.sumItems(e.evalNode(n.Args[0]))
	case OpMakeList:
		return buildList(len(n.Args), func(i int) value { return e.evalNode(n.Args[i]) })
	case OpMap:
		list := e.evalNode(n.Args[0])
		if list.kind != listKind {
			return value{}
		}
		return buildList(list.length(), func(i int) value { return e.evalLoopBody(n, e.getItem(list, i)) })
	default:
		return newBoolValue(e.evalPredicate(n))
	}
}

// isTrue evaluates n, which must be a TypeBool.
func (e *Evaluator) isTrue(n *Node) bool {
	return e.evalNode(n).scalar == "true"
}

// evalPredicate evaluates the operations whose result is always a boolean.
func (e *Evaluator) evalPredicate(n *Node) bool {
	switch n.Op {
	case OpAnd:
		return !slices.ContainsFunc(n.Args, func(arg *Node) bool { return !e.isTrue(arg) })
	case OpOr:
		return slices.ContainsFunc(n.Args, e.isTrue)
	case OpNot:
		return !e.isTrue(n.Args[0])
	case OpHas:
		return e.evalNode(n.Args[0]).kind != missingKind
	case OpExists:
		list := e.evalNode(n.Args[0])
		for i := range list.length() {
			if e.evalLoopBody(n, e.getItem(list, i)).scalar == "true" {
				return true
			}
		}
		return false
	case OpMatches:
		return e.evalMatches(n)
	case OpIn:
		element := e.evalNode(n.Args[0])
		return slices.ContainsFunc(n.Args[1:], func(literal *Node) bool {
			return applyComparison(OpEqual, element, evalLiteral(literal))
		})
	default:
		return applyComparison(n.Op, e.evalNode(n.Args[0]), e.evalNode(n.Args[1]))
	}
}

// applyComparison applies a comparison or a substring test. It is false if left or right is missing.
func applyComparison(op Op, left, right value) bool {
	if left.kind == missingKind || right.kind == missingKind {
		return false
	}
	switch op {
	case OpStartsWith:
		return strings.HasPrefix(left.scalar, right.scalar)
	case OpEndsWith:
		return strings.HasSuffix(left.scalar, right.scalar)
	case OpContains:
		return strings.Contains(left.scalar, right.scalar)
	default:
		order, ok := compareValues(left, right)
		// op is OpEqual, OpLess or OpLessOrEqual.
		return ok && (order == 0 && op != OpLess || order < 0 && op != OpEqual)
	}
}

// buildList returns a list of the given length, whose item i is getItem(i).
func buildList(length int, getItem func(i int) value) value {
	list := value{kind: listKind, items: make([]value, length)}
	for i := range list.items {
		list.items[i] = getItem(i)
	}
	return list
}

// evalLoopBody evaluates the body of loop, an OpExists or an OpMap, with its variable bound to item.
func (e *Evaluator) evalLoopBody(loop *Node, item value) value {
	e.loopStack = append(e.loopStack, loopBinding{level: loop.Value, item: item})
	result := e.evalNode(loop.Args[1])
	e.loopStack = e.loopStack[:len(e.loopStack)-1]
	return result
}

// getLoopItem returns the current item of the innermost loop whose Node.Value is level.
func (e *Evaluator) getLoopItem(level string) value {
	for _, binding := range slices.Backward(e.loopStack) {
		if binding.level == level {
			return binding.item
		}
	}
	return value{}
}
