package expr

import (
	"fmt"
	"reflect"
	"strings"
	"time"
)

// SQLBuilder is the ClickHouse back end. It translates Nodes to SQL, and collects the parameters of one statement, so
// that no value appears in the SQL itself. The zero value is ready to use.
//
// A variable of an event becomes the column of the same name. For an expression about a person, the inputSQL argument
// of each method returns the SQL of each Input: a String of JSON for an InputTag or an InputTrait (empty if it is
// missing), a UInt8 for an InputSegment, and a UInt64 for an InputCount. It may be nil if there are no inputs.
type SQLBuilder struct {
	// ShareSubexpression, if not nil, receives the SQL of each read of a JSON field of an event, and returns the SQL to
	// use instead, such as an alias. ClickHouse is slow to detect that hundreds of conditions read the same field.
	ShareSubexpression func(sql string) string
	// FieldColumns is the set of the columns of promoted fields that the SQL may read instead of an event's JSON. See
	// Field.ColumnName. Leave it empty unless the statement evaluates its expressions directly on the table events.
	FieldColumns map[string]bool

	parameters   map[string]string // encoded values, by parameter name
	placeholders map[typedValue]string
}

// typedValue is the ClickHouse type and the encoded value of a parameter.
type typedValue struct{ columnType, encoded string }

// parameterEscaper encodes a string parameter, which ClickHouse parses as a field of tab-separated values.
var parameterEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

// Bind adds a parameter for value and returns its placeholder, such as {p1:String}. It panics unless value is a
// string, an integer or a time.Time.
func (q *SQLBuilder) Bind(value any) string {
	if timestamp, ok := value.(time.Time); ok {
		return q.bindEncoded("DateTime64(3,'UTC')", timestamp.UTC().Format("2006-01-02 15:04:05.000"))
	}
	v := reflect.ValueOf(value)
	switch {
	case v.Kind() == reflect.String:
		return q.bindEncoded("String", parameterEscaper.Replace(v.String()))
	case v.CanInt():
		return q.bindEncoded("Int64", fmt.Sprint(v.Int()))
	case v.CanUint():
		return q.bindEncoded("UInt64", fmt.Sprint(v.Uint()))
	default:
		panic(fmt.Sprintf("expr: cannot bind a %T", value))
	}
}

// bindEncoded returns the placeholder for a parameter of columnType. Equal values share one parameter, so that
// ClickHouse can recognize common subexpressions.
func (q *SQLBuilder) bindEncoded(columnType, encoded string) string {
	q.initMaps()
	key := typedValue{columnType: columnType, encoded: encoded}
	if q.placeholders[key] == "" {
		name := fmt.Sprintf("p%d", len(q.parameters)+1)
		q.parameters[name] = encoded
		q.placeholders[key] = "{" + name + ":" + columnType + "}"
	}
	return q.placeholders[key]
}

// BindAs sets the parameter name, whose placeholder is already in the statement. ClickHouse parses value as the type
// that the placeholder declares.
func (q *SQLBuilder) BindAs(name, value string) {
	q.initMaps()
	q.parameters[name] = parameterEscaper.Replace(value)
}

// initMaps allocates the maps of a zero SQLBuilder, and otherwise does nothing.
func (q *SQLBuilder) initMaps() {
	if q.parameters == nil {
		q.parameters = map[string]string{}
		q.placeholders = map[typedValue]string{}
	}
}

// Parameters returns all the parameters that have been bound, for clickhouse.WithParameters.
func (q *SQLBuilder) Parameters() map[string]string {
	return q.parameters
}

// ConditionSQL returns SQL for whether n is true: a UInt8 that is never NULL.
func (q *SQLBuilder) ConditionSQL(n *Node, inputSQL func(Input) string) string {
	return q.newTranslator(inputSQL).translateNode(toCondition(n))
}

// NumberSQL returns SQL for n as a Nullable(Decimal(76, 9)), which is wide enough that a sum cannot overflow.
func (q *SQLBuilder) NumberSQL(n *Node, inputSQL func(Input) string) string {
	number := q.newTranslator(inputSQL).translateNode(convertNode(n, TypeNumber))
	// The tenth fraction digit is dropped in 128 bits, because a 256-bit division would cost more than all the rest.
	return "toDecimal256(toDecimal128(toNullable(" + number + "), 9), 9)"
}

// StringSQL returns SQL for n as a Nullable(String), in which 5, 5.0 and "5" are equal. A list or an object is NULL.
func (q *SQLBuilder) StringSQL(n *Node, inputSQL func(Input) string) string {
	return "CAST(" + q.newTranslator(inputSQL).translateNode(convertNode(n, TypeString)) + " AS Nullable(String))"
}

// StringArraySQL returns SQL for an Array(String) that has each item of n if n is a list, and otherwise n itself. Each
// is converted as by StringSQL, and NULLs are omitted.
func (q *SQLBuilder) StringArraySQL(n *Node, inputSQL func(Input) string) string {
	keySQL, keyToStrings := q.SplitStringArraySQL(n, inputSQL)
	if _, isPromoted := q.newTranslator(inputSQL).findFieldColumn(n); isPromoted {
		return keyToStrings(keySQL)
	}
	return letX(keySQL, keyToStrings("x"))
}

// SplitStringArraySQL divides StringArraySQL into two steps, so that a statement can group its rows by the result of
// the cheap first step, and do the second once for each group. keySQL is the first step. keyToStrings returns the SQL
// of the second, given an identifier that holds the result of keySQL.
func (q *SQLBuilder) SplitStringArraySQL(
	n *Node, inputSQL func(Input) string,
) (keySQL string, keyToStrings func(key string) string) {
	t := q.newTranslator(inputSQL)
	if column, isPromoted := t.findFieldColumn(n); isPromoted {
		return column, t.fieldColumnToStrings
	}
	if n.Type != TypeDynamic && n.Type != TypeList {
		return q.StringSQL(n, inputSQL), func(key string) string { return removeNulls("[" + key + "]") }
	}
	return t.translateNode(n), func(key string) string {
		return t.itemsToStrings(fmt.Sprintf("if(startsWith(%s, '['), %s, [%[1]s])", key, t.splitJSONArray(key)))
	}
}

// FieldPresentSQL returns SQL for whether the data has field. Unlike has(), it is true for a JSON null.
func (q *SQLBuilder) FieldPresentSQL(field *Node, inputSQL func(Input) string) string {
	return "(" + q.newTranslator(inputSQL).translateNode(field) + " != '')"
}

// JSONSQL returns SQL for n as a String of JSON, which is empty if n is missing.
func (q *SQLBuilder) JSONSQL(n *Node, inputSQL func(Input) string) string {
	t := q.newTranslator(inputSQL)
	json := t.translateNode(convertNode(n, TypeDynamic))
	if n.Type != TypeDynamic {
		return json
	}
	return letX(json, "multiIf(x = 'null', '', "+buildIsJSONNumberSQL("x")+", "+t.normalizeNumber("x")+", x)")
}
