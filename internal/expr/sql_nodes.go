package expr

import (
	"fmt"
	"strings"
	"time"
)

// translator converts Nodes to SQL, and binds their values in its SQLBuilder. Each Type has one representation:
//
//   - TypeBool is a UInt8.
//   - TypeNumber is a Decimal(38, 10) and TypeString is a String, each NULL if missing.
//   - TypeDynamic and TypeList are a String of JSON, which is empty or "null" if missing.
//
// The SQL of each argument appears once, so the size of a statement is linear in the size of its expression.
type translator struct {
	*SQLBuilder
	inputSQL func(Input) string
}

// newTranslator returns a translator that binds parameters in q, and gets the SQL of each Input from inputSQL.
func (q *SQLBuilder) newTranslator(inputSQL func(Input) string) translator {
	return translator{SQLBuilder: q, inputSQL: inputSQL}
}

// inputColumnTypes has the ClickHouse type to which an Input is cast, by the Type of its OpRead.
var inputColumnTypes = map[Type]string{TypeBool: "UInt8", TypeNumber: "Decimal(38, 10)", TypeDynamic: "String"}

// letX returns SQL that evaluates body with the name x bound to value, so that body can use value more than once
// without repeating its SQL. ClickHouse evaluates each part of body that does not depend on x for every row, even in a
// branch that is not taken.
func letX(value, body string) string {
	return "arrayMap(x -> " + body + ", [" + value + "])[1]"
}

// letXY returns SQL that evaluates body with the two names x and y bound to the given values.
func letXY(x, y, body string) string {
	return "arrayMap((x, y) -> " + body + ", [" + x + "], [" + y + "])[1]"
}

// translateNode returns the SQL of n. If n reads a JSON field of a variable, it is passed through ShareSubexpression.
func (t translator) translateNode(n *Node) string {
	root := n
	for root.Op == OpField || root.Op == OpConvert {
		root = root.Args[0]
	}
	if t.ShareSubexpression != nil && root != n && root.Op == OpVariable && root.Type == TypeDynamic {
		return t.ShareSubexpression(t.translateOperation(n))
	}
	return t.translateOperation(n)
}

// translateOperation returns the SQL of n, according to n.Op.
func (t translator) translateOperation(n *Node) string {
	if sql, isPromoted := t.translatePromoted(n); isPromoted {
		return sql
	}
	switch n.Op {
	case OpLiteral:
		return t.translateLiteral(n)
	case OpVariable:
		return translateVariable(n)
	case OpItem:
		return "item" + n.Value
	case OpRead:
		return "CAST((" + t.inputSQL(*n.Input) + ") AS " + inputColumnTypes[n.Type] + ")"
	case OpConvert:
		return t.translateConversion(n.Args[0], n.Type)
	case OpAnd, OpOr, OpNot, OpIf: // ClickHouse has a function of each of these names
		return string(n.Op) + "(" + t.translateArgs(n.Args) + ")"
	case OpHas:
		arg := n.Args[0]
		if arg.Type == TypeDynamic || arg.Type == TypeList {
			return "not(has(['', 'null'], " + t.translateNode(arg) + "))"
		}
		return "isNotNull(" + t.translateNode(arg) + ")"
	case OpAdd, OpSubtract, OpMultiply, OpDivide:
		return t.translateArithmetic(n)
	case OpField:
		return t.translateField(n)
	case OpIndex:
		return t.translateIndex(n)
	case OpSize:
		return letX(t.translateNode(n.Args[0]), `toDecimal128(multiIf(startsWith(x, '['), length(`+
			t.splitJSONArray("x")+`), startsWith(x, '"'), lengthUTF8(JSONExtractString(x)), NULL), 10)`)
	case OpExists:
		body := t.translateNode(n.Args[1])
		return fmt.Sprintf("arrayExists(item%s -> %s, %s)", n.Value, body, t.translateItems(n.Args[0]))
	case OpMakeList:
		return joinJSONArray(t.translateItems(n))
	case OpMap:
		return t.translateMap(n)
	default:
		return t.translateComparison(n)
	}
}

// translateMap translates an OpMap to a JSON array, which is missing unless its argument is a list.
func (t translator) translateMap(n *Node) string {
	// The list is bound to a name with the loop's level, and not to x, because the loop's body is in its scope.
	listName := "list" + n.Value
	body := t.translateNode(n.Args[1])
	mapped := fmt.Sprintf("arrayMap(item%s -> %s, %s)", n.Value, body, t.splitJSONArray(listName))
	return fmt.Sprintf("arrayMap(%s -> if(startsWith(%[1]s, '['), %s, ''), [%s])[1]",
		listName, joinJSONArray(mapped), t.translateNode(n.Args[0]))
}

// translateVariable returns SQL for the column that an OpVariable names. An empty TypeString is missing.
func translateVariable(n *Node) string {
	switch n.Type {
	case TypeString:
		return "nullIf(CAST(" + n.Value + " AS String), '')"
	case TypeBool:
		return "toUInt8(" + n.Value + ")"
	default:
		return n.Value
	}
}

// translateArgs returns the SQL of args, separated by commas.
func (t translator) translateArgs(args []*Node) string {
	translated := make([]string, len(args))
	for i, arg := range args {
		translated[i] = t.translateNode(arg)
	}
	return strings.Join(translated, ", ")
}

// translateLiteral returns SQL for an OpLiteral, which is a parameter unless it is a boolean.
func (t translator) translateLiteral(n *Node) string {
	switch n.Type {
	case TypeBool:
		return "toUInt8(" + n.Value + ")"
	case TypeNumber:
		return t.bindEncoded("Decimal(38,10)", n.Value)
	case TypeTime:
		return t.Bind(time.UnixMilli(parseTimeValue(n.Value).unixMilli))
	default:
		return t.Bind(n.Value)
	}
}

// comparisonFormats has the SQL of each comparison, with verbs for the first argument and for the others.
var comparisonFormats = map[Op]string{
	OpEqual:       "(%s = %s)",
	OpLess:        "(%s < %s)",
	OpLessOrEqual: "(%s <= %s)",
	OpIn:          "(%s IN (%s))",
	OpStartsWith:  "startsWith(%s, %s)",
	OpEndsWith:    "endsWith(%s, %s)",
	OpMatches:     "match(%s, %s)",
	OpContains:    "(position(%s, %s) > 0)",
}

// translateComparison translates one of comparisonFormats. The result is 0, and not NULL, if an argument is missing.
func (t translator) translateComparison(n *Node) string {
	format := comparisonFormats[n.Op]
	left := n.Args[0]
	rightSQL := t.translateArgs(n.Args[1:])
	if canCompareRawColumn(n) {
		return fmt.Sprintf(format, left.Value, rightSQL)
	}
	if left.Type != TypeDynamic {
		return "ifNull(" + fmt.Sprintf(format, t.translateNode(left), rightSQL) + ", 0)"
	}
	// Two JSON values are compared as numbers if either is a number, and otherwise as strings.
	asNumbers := fmt.Sprintf(format, t.jsonToNumber("x"), t.jsonToNumber("y"))
	asStrings := fmt.Sprintf(format, t.jsonToString("x"), t.jsonToString("y"))
	body := fmt.Sprintf("ifNull(if(%s OR %s, %s, %s), 0)",
		buildIsJSONNumberSQL("x"), buildIsJSONNumberSQL("y"), asNumbers, asStrings)
	return letXY(t.translateNode(left), rightSQL, body)
}

// canCompareRawColumn reports whether the comparison n is of a variable with literals, and is false anyway for an empty
// column. The SQL can then name the column without nullIf, which lets ClickHouse use the table's indexes.
func canCompareRawColumn(n *Node) bool {
	for _, arg := range n.Args[1:] {
		if arg.Op != OpLiteral || arg.Value == "" {
			return false
		}
	}
	return n.Args[0].Op == OpVariable && n.Op != OpLess && n.Op != OpLessOrEqual
}

// translateArithmetic computes in 256 bits, where no operation overflows. It converts the result back through a
// string, which gives NULL if the result is too large, whereas a cast would throw an exception.
func (t translator) translateArithmetic(n *Node) string {
	left := "toDecimal256(" + t.translateNode(n.Args[0]) + ", 10)"
	right := "toDecimal256(" + t.translateNode(n.Args[1]) + ", 10)"
	if n.Op == OpDivide {
		right = "nullIf(" + right + ", 0)"
	}
	return castToDecimal(fmt.Sprintf("toString(%s %s %s)", left, n.Op, right))
}

// translateConversion returns SQL for n as target, which is TypeNumber, TypeString or TypeDynamic.
func (t translator) translateConversion(n *Node, target Type) string {
	sql := t.translateNode(n)
	switch {
	case target == TypeNumber && n.Type == TypeString:
		return letX(sql, t.stringToNumber("x"))
	case target == TypeNumber && n.Type == TypeDynamic:
		return letX(sql, t.jsonToNumber("x"))
	case target == TypeNumber:
		return "CAST(NULL AS Nullable(Decimal(38, 10)))"
	case n.Type == TypeDynamic, n.Type == TypeList:
		return letX(sql, t.jsonToString("x"))
	case n.Type == TypeBool:
		return "if(" + sql + ", 'true', 'false')"
	case n.Type == TypeTime:
		sql = "concat(replaceOne(toString(" + sql + ", 'UTC'), ' ', 'T'), 'Z')"
	case n.Type == TypeNumber:
		sql = "toString(" + sql + ")"
	}
	// Here sql is a String, which must become JSON if target is TypeDynamic.
	switch {
	case target == TypeString:
		return sql
	case n.Type == TypeNumber:
		return "ifNull(" + sql + ", '')"
	default:
		// JSONExtractRaw rewrites the escapes, so that they equal those of a string that is extracted from the data.
		return "JSONExtractRaw(ifNull(toJSONString(" + sql + "), ''))"
	}
}
