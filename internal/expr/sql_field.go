package expr

import (
	"fmt"
	"strings"
)

// This file generates the SQL that fills and reads the columns of promoted fields, whose format field.go gives.

// FieldColumnSQL returns SQL that computes the column of field from the event's JSON, as Field.AppendColumnValue does.
func (q *SQLBuilder) FieldColumnSQL(field Field) string {
	t := q.newTranslator(nil)
	const format = `multiIf(startsWith(x, '['), x, startsWith(x, '{'), '{}', ifNull(concat('=', %s), ''))`
	return letX(t.translateField(field.toNode()), fmt.Sprintf(format, t.jsonToString("x")))
}

// NumberColumnSQL returns SQL that computes the number column of field from the event's JSON, as ParseColumnNumber
// does. It must not read the field's other column: when a mutation updates the JSON, ClickHouse recomputes only the
// columns that read it directly.
func (q *SQLBuilder) NumberColumnSQL(field Field) string {
	t := q.newTranslator(nil)
	return letX(t.translateField(field.toNode()), t.jsonToNumber("x"))
}

// findFieldColumn returns the name of the column that holds n, or false unless n reads a promoted field.
func (t translator) findFieldColumn(n *Node) (string, bool) {
	if len(t.FieldColumns) == 0 {
		return "", false
	}
	field, isField := n.asField()
	if !isField {
		return "", false
	}
	column := field.ColumnName()
	return column, t.FieldColumns[column]
}

// translatePromoted returns SQL that evaluates n on the columns of a promoted field. It returns false unless n converts
// such a field, tests its presence, or tests it for equality with strings.
func (t translator) translatePromoted(n *Node) (string, bool) {
	if n.Op == OpEqual || n.Op == OpIn {
		return t.translatePromotedEquality(n)
	}
	if n.Op != OpHas && n.Op != OpConvert {
		return "", false
	}
	column, isPromoted := t.findFieldColumn(n.Args[0])
	switch {
	case !isPromoted:
		return "", false
	case n.Op == OpHas:
		return "notEmpty(" + column + ")", true
	case n.Type == TypeString:
		return fmt.Sprintf("if(startsWith(%s, '='), substring(%[1]s, 2), NULL)", column), true
	}
	field, _ := n.Args[0].asField()
	if t.FieldColumns[field.NumberColumnName()] {
		return field.NumberColumnName(), true
	}
	// Without its first character, the JSON of a list or an object is not a number either.
	return t.stringToNumber("substring(" + column + ", 2)"), true
}

// translatePromotedEquality is translatePromoted for an OpEqual or an OpIn. It compares the column itself with the
// literals, which ClickHouse does once for each distinct value of a LowCardinality column.
func (t translator) translatePromotedEquality(n *Node) (string, bool) {
	left := n.Args[0]
	if left.Op != OpConvert || left.Type != TypeString {
		return "", false
	}
	column, isPromoted := t.findFieldColumn(left.Args[0])
	if !isPromoted {
		return "", false
	}
	var placeholders []string
	for _, arg := range n.Args[1:] {
		if arg.Op != OpLiteral {
			return "", false
		}
		placeholders = append(placeholders, t.Bind("="+arg.Value))
	}
	return fmt.Sprintf(comparisonFormats[n.Op], column, strings.Join(placeholders, ", ")), true
}

// fieldColumnToStrings returns SQL for what StringArraySQL gives for a promoted field. column must be an identifier.
func (t translator) fieldColumnToStrings(column string) string {
	return fmt.Sprintf("if(startsWith(%s, '='), [CAST(substring(%[1]s, 2) AS String)], %s)",
		column, t.itemsToStrings(t.splitJSONArray(column)))
}
