package expr

import "github.com/google/cel-go/common/ast"

// lowerStepAggregate compiles a call that aggregates the events that one step of a rule's pattern matched, such as
// count(views) or sum(views.map(v, v.properties.price)). It returns nil for any other call, or if the scope does not
// allow these.
func (c *compiler) lowerStepAggregate(function string, args []ast.Expr) *Node {
	if !c.scope.AllowStepAggregates || len(args) != 1 {
		return nil
	}
	if function == "count" && args[0].Kind() == ast.IdentKind {
		return c.lowerSize(args[0])
	}
	if function != "sum" {
		return nil
	}
	list := c.lowerExpr(args[0])
	if list.Type != TypeList || list.Op == OpVariable {
		return c.fail(args[0], "sum needs a list of numbers, as in sum(views.map(v, v.properties.price))")
	}
	return newNode(OpSum, TypeNumber, list)
}

// sumItems adds the items of list and skips those that are not numbers, as the Sum aggregate of a tag does. The result
// is missing if list is not a list, or if the sum overflows.
func (e *Evaluator) sumItems(list value) value {
	if list.kind != listKind {
		return value{}
	}
	total := newIntValue(0)
	for i := 0; i < list.length() && total.kind != missingKind; i++ {
		item := e.getItem(list, i).asNumber()
		if item.kind != missingKind {
			total = applyArithmetic(OpAdd, total.scalar, item.scalar)
		}
	}
	return total
}
