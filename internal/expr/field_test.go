//go:build integration

package expr_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// promotedFields maps the source of most of the fields that random expressions read to the type of the field's column.
// Expressions read the number columns only of those of type String.
var promotedFields = map[string]string{
	"properties.a":        "LowCardinality(String)",
	"properties.b":        "String",
	"properties.a.a":      "String",
	`properties['x"a']`:   "LowCardinality(String)",
	`properties['é/']`:    "String",
	"properties['']":      "String",
	"context.a":           "String",
	"context.a['0']":      "LowCardinality(String)",
	"properties[',']['']": "String",
}

// testPromotedFields checks that a promoted field gives the same results as its JSON, for values of every type. It does
// so while the rows lack the columns, as they do straight after a promotion, and again after Go has computed the values.
func (table subjectTable) testPromotedFields(t *testing.T, roundCount int) {
	g := newGenerator(1)
	subjects := g.generateSubjects()
	table.replaceRows(t, subjects...)
	fieldColumns := table.addFieldColumns(t)
	table.compareWithGo(t, g, subjects, fieldColumns, roundCount)
	table.compareStringArrays(t, fieldColumns)

	table.reinsertWithGoValues(t, subjects)
	table.compareWithGo(t, g, subjects, fieldColumns, roundCount)
	table.compareStringArrays(t, fieldColumns)
}

// mustCompileField returns the field that source reads.
func mustCompileField(t *testing.T, source string) expr.Field {
	fields := mustCompile(t, source, expr.EventScope).Fields()
	assert.Equal(t, "fields of "+source, len(fields), 1)
	return fields[0]
}

// addFieldColumns adds the columns of promotedFields to the table, and returns the set of those that expressions read.
func (table subjectTable) addFieldColumns(t *testing.T) map[string]bool {
	var q expr.SQLBuilder
	var actions []string
	names := map[string]bool{}
	addColumn := func(name, columnType, sql string) {
		actions = append(actions, fmt.Sprintf("ADD COLUMN %s %s DEFAULT %s", name, columnType, sql))
	}
	for source, columnType := range promotedFields {
		field := mustCompileField(t, source)
		addColumn(field.ColumnName(), columnType, q.FieldColumnSQL(field))
		addColumn(field.NumberColumnName(), "Nullable(Decimal(38, 10))", q.NumberColumnSQL(field))
		names[field.ColumnName()] = true
		names[field.NumberColumnName()] = columnType == "String"
	}
	ctx := clickhouse.Context(t.Context(), clickhouse.WithParameters(q.Parameters()))
	assert.NoError(t, table.conn.Exec(ctx, "ALTER TABLE "+table.name+" "+strings.Join(actions, ", ")))
	return names
}

// reinsertWithGoValues replaces the table's rows by subjects, with the columns of promotedFields computed in Go.
func (table subjectTable) reinsertWithGoValues(t *testing.T, subjects []subject) {
	var fields []expr.Field
	var columnNames []string
	for source := range promotedFields {
		field := mustCompileField(t, source)
		fields = append(fields, field)
		columnNames = append(columnNames, field.ColumnName(), field.NumberColumnName())
	}
	assert.NoError(t, table.conn.Exec(t.Context(), "TRUNCATE TABLE "+table.name))
	table.insertRows(t, subjects, columnNames, func(s subject) (values []any) {
		for _, field := range fields {
			document := fastjson.MustParse(s.Variables[field.Variable])
			value := string(field.AppendColumnValue(nil, document))
			values = append(values, value, expr.ParseColumnNumber(value))
		}
		return values
	})
}

// compareStringArrays checks that StringArraySQL gives the same result for each of promotedFields, whether or not it
// reads fieldColumns.
func (table subjectTable) compareStringArrays(t *testing.T, fieldColumns map[string]bool) {
	selectArrays := func(q *expr.SQLBuilder, sources []string) [][]string {
		var columns []string
		for _, source := range sources {
			columns = append(columns, q.StringArraySQL(mustCompile(t, source, expr.EventScope), nil))
		}
		rows, err := table.selectColumns(t, q, columns...)
		assert.NoError(t, err)
		return rows
	}
	sources := slices.Sorted(maps.Keys(promotedFields))
	assert.DeepEqual(t, "string arrays",
		selectArrays(&expr.SQLBuilder{FieldColumns: fieldColumns}, sources), selectArrays(&expr.SQLBuilder{}, sources))
}
