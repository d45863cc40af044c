package expr

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/base/timespan"
)

// To lower an expression is to convert it from CEL's syntax tree to a typed Node. On an error, the compiler's methods
// record it in c.err and return a placeholder (see compiler).

// signature describes how a function is called.
type signature struct {
	// minArgs and maxArgs count the receiver of a method as its first argument.
	minArgs, maxArgs int
	isMethod         bool
	// needsProfile restricts the function to a Scope that has AllowProfile.
	needsProfile bool
	// example is a correct call, for error messages.
	example string
}

// signatures has the functions of the language, by name.
var signatures = map[string]signature{
	"has":        {minArgs: 1, maxArgs: 1, example: "has(properties.coupon)"},
	"size":       {minArgs: 1, maxArgs: 1, example: "size(properties.products)"},
	"timestamp":  {minArgs: 1, maxArgs: 1, example: "timestamp('2025-04-25T09:30:00Z')"},
	"startsWith": {minArgs: 2, maxArgs: 2, isMethod: true, example: "properties.path.startsWith('/item/')"},
	"endsWith":   {minArgs: 2, maxArgs: 2, isMethod: true, example: "properties.file.endsWith('.pdf')"},
	"contains":   {minArgs: 2, maxArgs: 2, isMethod: true, example: "properties.title.contains('sale')"},
	"exists":     {minArgs: 3, maxArgs: 3, isMethod: true, example: "properties.products.exists(p, p.price > 100)"},
	"map":        {minArgs: 3, maxArgs: 3, isMethod: true, example: "properties.products.map(p, p.sku)"},
	"tag":        {minArgs: 1, maxArgs: 1, needsProfile: true, example: "tag('spend')"},
	"segment":    {minArgs: 1, maxArgs: 1, needsProfile: true, example: "segment('buyers')"},
	"did":        {minArgs: 1, maxArgs: 3, needsProfile: true, example: "did" + exampleCountArgs},
	"count":      {minArgs: 1, maxArgs: 3, needsProfile: true, example: "count" + exampleCountArgs},
}

const exampleCountArgs = "('Order Completed', '30d', properties.total > 100)"

// functionSynonyms maps the names that other languages use to the function that an error message suggests.
var functionSynonyms = map[string]string{
	"len":      "size",
	"length":   "size",
	"includes": "contains",
	"any":      "exists",
	"some":     "exists",
}

// lowerFunctionCall checks a call of a function or a method against its signature, and lowers it.
func (c *compiler) lowerFunctionCall(e ast.Expr) *Node {
	call := e.AsCall()
	name := call.FunctionName()
	args := call.Args()
	if call.IsMemberFunction() {
		args = append([]ast.Expr{call.Target()}, args...)
	}
	if n := c.lowerStepAggregate(name, args); n != nil {
		return n
	}
	expected, isKnown := signatures[name]
	switch {
	case !isKnown:
		return c.failUnknownFunction(e, name)
	case expected.needsProfile && !c.scope.AllowProfile:
		return c.fail(e, "%s is about a person, but this expression is about an event", name)
	case len(args) < expected.minArgs || len(args) > expected.maxArgs:
		return c.failInvalidCall(e, name)
	case expected.isMethod != call.IsMemberFunction() && name != "size": // size is both a function and a method
		return c.failInvalidCall(e, name)
	}
	switch name {
	case "has":
		return newNode(OpHas, TypeBool, c.lowerExpr(args[0]))
	case "size":
		return c.lowerSize(args[0])
	case "timestamp":
		return c.coerceToTime(args[0], c.lowerExpr(args[0]))
	case "exists":
		return c.lowerLoop(OpExists, TypeBool, args, c.lowerCondition)
	case "map":
		return c.lowerLoop(OpMap, TypeList, args, func(body ast.Expr) *Node {
			return convertNode(c.lowerExpr(body), TypeDynamic)
		})
	case "tag":
		return c.newRead(args[0], TypeDynamic, Input{Kind: InputTag, Name: c.getNameArgument(args[0], name)})
	case "segment":
		return c.newRead(args[0], TypeBool, Input{Kind: InputSegment, Name: c.getNameArgument(args[0], name)})
	case "count":
		return c.lowerCount(name, args)
	case "did":
		return newNode(OpLess, TypeBool, newLiteral(TypeNumber, "0"), c.lowerCount(name, args))
	default: // startsWith, endsWith or contains, whose Op is its name
		return newNode(Op(name), TypeBool, lowerEach(args, c.lowerString)...)
	}
}

// failUnknownFunction reports that there is no function name, and suggests a similar one or else lists them all.
func (c *compiler) failUnknownFunction(e ast.Expr, name string) *Node {
	if name == "not" || name == "NOT" {
		return c.fail(e, "%s", negationHint)
	}
	if synonym, ok := functionSynonyms[name]; ok {
		return c.fail(e, "unknown function %q; did you mean %q?", name, synonym)
	}
	names := slices.Sorted(maps.Keys(signatures))
	if hint := suggest.FormatHint(name, names); hint != "" {
		return c.fail(e, "unknown function %q%s", name, hint)
	}
	names = slices.DeleteFunc(names, func(candidate string) bool {
		return signatures[candidate].needsProfile && !c.scope.AllowProfile
	})
	return c.fail(e, "unknown function %q; the functions are %s", name, strings.Join(names, ", "))
}

// failInvalidCall reports that the function name is called incorrectly, and shows its example.
func (c *compiler) failInvalidCall(e ast.Expr, name string) *Node {
	return c.fail(e, "%s is written like this: %s", name, signatures[name].example)
}

// lowerString lowers e and converts it to TypeString.
func (c *compiler) lowerString(e ast.Expr) *Node {
	n := c.lowerExpr(e)
	if n.Type == TypeList {
		return c.fail(e, "text is needed here, not a list; to search a list, write 'a' in list")
	}
	return convertNode(n, TypeString)
}

// lowerSize lowers size(arg).
func (c *compiler) lowerSize(arg ast.Expr) *Node {
	n := c.lowerExpr(arg)
	if n.Type != TypeList && n.Type != TypeString && n.Type != TypeDynamic {
		return c.fail(arg, "size needs a list or text, not %s", n.Type)
	}
	return newNode(OpSize, TypeNumber, convertNode(n, TypeDynamic))
}

// lowerLoop lowers an OpExists or an OpMap, whose args are the list, the name of the loop variable, and the body.
func (c *compiler) lowerLoop(op Op, resultType Type, args []ast.Expr, lowerBody func(ast.Expr) *Node) *Node {
	variable := args[1]
	if variable.Kind() != ast.IdentKind {
		return c.failInvalidCall(variable, string(op))
	}
	list := c.lowerList(args[0])
	level := len(c.loopVariables)
	c.loopDepth++
	defer func() { c.loopDepth-- }()
	if c.loopDepth > maxLoopDepth {
		return c.fail(variable, "exists and map nest more than %d deep; join them with && instead", maxLoopDepth)
	}
	c.loopVariables = append(c.loopVariables, variable.AsIdent())
	body := lowerBody(args[2])
	c.loopVariables = c.loopVariables[:level]
	return &Node{Op: op, Type: resultType, Args: []*Node{list, body}, Value: strconv.Itoa(level)}
}

// newRead returns an OpRead node, which reads input (a tag, segment, trait or count of a person). Its Position is that
// of e.
func (c *compiler) newRead(e ast.Expr, resultType Type, input Input) *Node {
	return &Node{Op: OpRead, Type: resultType, Input: &input, Position: c.offsetToPosition(c.getOffset(e))}
}

// getNameArgument returns the value of arg, the first argument of function, which must be a non-empty string literal.
func (c *compiler) getNameArgument(arg ast.Expr, function string) string {
	name, _ := arg.AsLiteral().(types.String)
	if name == "" {
		c.fail(arg, "%s needs a name in quotes, as in %s", function, signatures[function].example)
	}
	return string(name)
}

// lowerCount lowers the args of did or count to a read of an InputCount. They are an event name, an optional look-back
// window and an optional condition.
func (c *compiler) lowerCount(function string, args []ast.Expr) *Node {
	input := Input{Kind: InputCount, Name: c.getNameArgument(args[0], function)}
	remaining := args[1:]
	if len(remaining) == 2 || len(remaining) == 1 && remaining[0].Kind() == ast.LiteralKind {
		input.Last = c.parseLookBack(remaining[0])
		remaining = remaining[1:]
	}
	if len(remaining) == 1 {
		input.Where = c.lowerEventCondition(remaining[0])
	}
	return c.newRead(args[0], TypeNumber, input)
}

// lowerEventCondition lowers the condition of did or count. Events are counted before the expression about the person
// is evaluated, so the condition can read only the event, and no enclosing loop variable.
func (c *compiler) lowerEventCondition(e ast.Expr) *Node {
	outerScope := c.scope
	outerLoopVariables := c.loopVariables
	c.scope = EventScope.WithZone(outerScope.Zone)
	c.loopVariables = nil
	condition := c.lowerCondition(e)
	c.scope = outerScope
	c.loopVariables = outerLoopVariables
	return condition
}

// parseLookBack returns the look-back window in e, which must be a string literal such as '30d'.
func (c *compiler) parseLookBack(e ast.Expr) timespan.Span {
	literal, ok := e.AsLiteral().(types.String)
	if !ok {
		c.fail(e, "a look-back in quotes is needed here, such as '30d' or '12h'")
	}
	window, err := timespan.Parse(string(literal))
	if err != nil {
		c.fail(e, "%v", err)
	}
	return window
}
