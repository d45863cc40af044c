package expr

import (
	"strconv"
	"unicode/utf8"
	"unsafe"

	"github.com/valyala/fastjson"
)

// "Missing" is the result for data that is absent or cannot be converted. It is the zero value, value{}.

// evalLiteral returns the value of an OpLiteral node.
func evalLiteral(n *Node) value {
	switch n.Type {
	case TypeBool:
		return value{kind: boolKind, scalar: n.Value}
	case TypeNumber:
		return newDecimalValue(n.Value)
	case TypeTime:
		return parseTimeValue(n.Value)
	default:
		return value{kind: stringKind, scalar: n.Value}
	}
}

// parseTimeValue returns the time whose Unix milliseconds are digits, or missing if digits is not an integer.
func parseTimeValue(digits string) value {
	unixMilli, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return value{}
	}
	return value{kind: timeKind, unixMilli: unixMilli}
}

// evalVariable looks up the variable of an OpVariable node, and converts it to n.Type.
func (e *Evaluator) evalVariable(n *Node) value {
	v := e.decodeJSON(e.LookupVariable(n.Value))
	switch {
	case n.Type == TypeBool:
		return newBoolValue(v.scalar == "true")
	case n.Type == TypeTime:
		return parseTimeValue(v.scalar)
	case n.Type == TypeNumber:
		return v.asNumber()
	case n.Type == TypeString && v.scalar == "":
		return value{}
	default:
		return v
	}
}

// evalInput looks up the Input of an OpRead node. A missing segment is false, and a missing count is 0.
func (e *Evaluator) evalInput(n *Node) value {
	v := e.decodeJSON(e.LookupInput(*n.Input))
	switch {
	case n.Type == TypeBool:
		return newBoolValue(v.scalar == "true")
	case n.Type == TypeNumber && v.kind != numberKind:
		return newIntValue(0)
	default:
		return v
	}
}

// decodeJSON converts json to a value, which is valid only during the current evaluation. Nil and null are missing.
func (e *Evaluator) decodeJSON(json *fastjson.Value) value {
	if json == nil {
		return value{}
	}
	switch json.Type() {
	case fastjson.TypeString:
		return value{kind: stringKind, scalar: aliasAsString(json.GetStringBytes())}
	case fastjson.TypeNumber:
		start := len(e.numberBuffer)
		e.numberBuffer = json.MarshalTo(e.numberBuffer)
		return value{kind: numberKind, scalar: aliasAsString(e.numberBuffer[start:])}
	case fastjson.TypeTrue, fastjson.TypeFalse:
		return newBoolValue(json.GetBool())
	case fastjson.TypeArray:
		return value{kind: listKind, json: json}
	case fastjson.TypeObject:
		return value{kind: objectKind, json: json}
	default:
		return value{}
	}
}

// aliasAsString returns a string that shares the memory of b. That is safe because b does not change during an
// evaluation, and the Eval methods copy what they return.
func aliasAsString(b []byte) string {
	return unsafe.String(unsafe.SliceData(b), len(b))
}

// getMember returns the member key of object, or missing if there is none or object is not an object.
func (e *Evaluator) getMember(object value, key string) value {
	if object.kind != objectKind {
		return value{}
	}
	return e.decodeJSON(object.json.GetObject().Get(key))
}

// getItem returns the item of list at index, which must be less than list.length().
func (e *Evaluator) getItem(list value, index int) value {
	if list.json == nil {
		return list.items[index]
	}
	return e.decodeJSON(list.json.GetArray()[index])
}

// evalIndex evaluates an OpIndex node. The result is missing if the container has no such member or item.
func (e *Evaluator) evalIndex(n *Node) value {
	container := e.evalNode(n.Args[0])
	key := e.evalNode(n.Args[1])
	name := key.asString()
	if container.kind == objectKind && name.kind != missingKind && n.Args[1].Type != TypeNumber {
		return e.getMember(container, name.scalar)
	}
	index, err := strconv.Atoi(normalizeNumber(key.asNumber().scalar))
	if err != nil || index < 0 || index >= container.length() {
		return value{}
	}
	return e.getItem(container, index)
}

// getSize returns the number of items in a list or of code points in a string. For anything else it is missing.
func getSize(v value) value {
	switch v.kind {
	case listKind:
		return newIntValue(v.length())
	case stringKind:
		return newIntValue(utf8.RuneCountInString(v.scalar))
	default:
		return value{}
	}
}
