package expr

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/valyala/fastjson"
	"github.com/zeebo/xxh3"
)

// A promoted field is a field of an event's JSON that also has a column of its own in the table events. The column
// holds one of these strings:
//
//	(empty)  the field is missing or null
//	=TEXT    it is a string, a number or a boolean, and TEXT is its value as a string
//	[...]    it is a list, and this is its JSON
//	{}       it is an object
//
// A field that usually holds numbers also has a number column, with its value as a number. Both formats are stored, and
// so are the names of the columns, so none of them may change.

// FieldColumnPrefix starts the name of each column of a promoted field.
const FieldColumnPrefix = "field_"

// FieldVariables are the variables of an event whose fields can be promoted.
var FieldVariables = []string{"properties", "context"}

// Field identifies a value in an event's JSON, such as context.os.name.
type Field struct {
	// Variable is one of FieldVariables.
	Variable string `json:"variable"`
	// Path has the key at each level of nesting, from the outermost.
	Path []string `json:"path"`
}

// ColumnName returns the name of the field's column. It is a hash, because clients choose the keys.
func (f Field) ColumnName() string {
	return fmt.Sprintf("%s%016x", FieldColumnPrefix, xxh3.HashString(fmt.Sprintf("%s%+q", f.Variable, f.Path)))
}

// NumberColumnName returns the name of the field's number column.
func (f Field) NumberColumnName() string { return f.ColumnName() + "_number" }

// AppendColumnValue appends to buffer what the field's column holds for an event. document is the parsed value of
// f.Variable in that event, and may be nil.
func (f Field) AppendColumnValue(buffer []byte, document *fastjson.Value) []byte {
	json := document
	for _, key := range f.Path {
		object := json.GetObject()
		if object == nil {
			return buffer
		}
		json = object.Get(key)
	}
	var e Evaluator
	v := e.decodeJSON(json)
	switch v.kind {
	case missingKind:
		return buffer
	case objectKind:
		return append(buffer, "{}"...)
	case listKind:
		return e.appendJSON(buffer, v)
	default:
		buffer = append(buffer, '=')
		return append(buffer, v.asString().scalar...)
	}
}

// ParseColumnNumber returns what a field's number column holds if its other column holds columnValue. Nil is NULL.
func ParseColumnNumber(columnValue string) *decimal.Decimal {
	text, isScalar := strings.CutPrefix(columnValue, "=")
	if !isScalar {
		return nil
	}
	if billionths, isSmall := parseBillionths(text); isSmall && max(billionths, -billionths) < math.MaxInt64/10 {
		// With the exponent of the column, the driver need not rescale the number, which would be slow.
		return new(decimal.New(billionths*10, -fractionDigits-1))
	}
	number := value{kind: stringKind, scalar: text}.asNumber()
	if number.kind == missingKind {
		return nil
	}
	return new(decimal.RequireFromString(number.scalar))
}

// toNode returns the expression that reads the field.
func (f Field) toNode() *Node {
	n := &Node{Op: OpVariable, Type: TypeDynamic, Value: f.Variable}
	for _, key := range f.Path {
		n = &Node{Op: OpField, Type: TypeDynamic, Value: key, Args: []*Node{n}}
	}
	return n
}

// asField returns the field that n reads, or false if n is any other kind of expression.
func (n *Node) asField() (Field, bool) {
	root, path := n.splitFieldChain()
	if len(path) == 0 || root.Op != OpVariable || !slices.Contains(FieldVariables, root.Value) {
		return Field{}, false
	}
	return Field{Variable: root.Value, Path: path}, true
}

// splitFieldChain splits an expression such as a.b.c into its root, a, and the keys that follow it. If n is not an
// OpField, the root is n and there are no keys.
func (n *Node) splitFieldChain() (root *Node, keys []string) {
	root = n
	for root.Op == OpField {
		keys = append(keys, root.Value)
		root = root.Args[0]
	}
	slices.Reverse(keys)
	return root, keys
}

// Fields returns the fields that n reads, including those inside did and count. The result may hold duplicates. It is
// nil if n is nil.
func (n *Node) Fields() []Field {
	if n == nil {
		return nil
	}
	if field, isField := n.asField(); isField {
		return []Field{field}
	}
	var fields []Field
	if n.Input != nil {
		fields = n.Input.Where.Fields()
	}
	for _, arg := range n.Args {
		fields = append(fields, arg.Fields()...)
	}
	return fields
}
