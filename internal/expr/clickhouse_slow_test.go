//go:build slow

package expr_test

import (
	"flag"
	"strings"
	"testing"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

var roundCount = flag.Int("rounds", 80, "number of batches of random expressions")

// ClickHouse and the Go evaluator give the same results for random expressions and data.
func TestSQLBuilder_AgreesWithGo(t *testing.T) {
	t.Parallel()
	openSubjectTable(t).testAgreement(t, *roundCount)
}

func TestSQLBuilder_PromotedFieldsAgreeWithGo(t *testing.T) {
	t.Parallel()
	openSubjectTable(t).testPromotedFields(t, *roundCount/8)
}

// ClickHouse must accept the largest expressions that the compiler does.
func TestSQLBuilder_LargestExpressions(t *testing.T) {
	t.Parallel()
	event := subject{Variables: map[string]string{"properties": `{"a":1,"b":[0]}`}}
	table := openSubjectTable(t)
	table.replaceRows(t, event)
	tests := []struct{ initial, template string }{
		{initial: "properties.a", template: "@ + properties.a"},
		{initial: "properties.a", template: "properties.b[@ - 1]"},
		{initial: "0", template: "properties.b[@]"},
		{initial: "properties.a", template: "size([@])"},
		{initial: "properties.a", template: "properties.a > 1 ? 'a' : @"},
		{initial: "properties.b", template: "@.map(v, v + 1)"},
		{initial: "properties.a", template: "properties.b.map(v, @)"},
		{initial: "properties.a == 1", template: "properties.b.exists(v, @)"},
		{initial: "false", template: "@ || properties.a == context.a"},
		{initial: "false", template: "@ || properties[context][context][context][context]"},
		{initial: "false", template: "@ || properties.b[0][0][0][0][0][0][0][0]"},
	}
	for _, test := range tests {
		t.Run(test.template, func(t *testing.T) {
			node := mustCompile(t, growToLimit(test.initial, test.template), expr.EventScope)
			var q expr.SQLBuilder
			rows, err := table.selectColumns(t, &q, q.JSONSQL(node, nil))
			if err != nil {
				t.Fatalf("%.300v", err)
			}
			assert.Equal(t, "result", rows[0][0], string(event.newEvaluator().EvalJSON(node)))
		})
	}
}

// growToLimit repeatedly substitutes source for the @ in template, and returns the last result that compiles.
func growToLimit(source, template string) string {
	for {
		larger := strings.Replace(template, "@", source, 1)
		if _, err := expr.CompileValue(larger, expr.EventScope); err != nil {
			return source
		}
		source = larger
	}
}
