//go:build integration

package expr_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/clickhousetest"
)

// subjectTable is a ClickHouse table that has a row for each subject (an event or a person to evaluate expressions on).
// It is read through a plain connection, so the SQL is tested under the server's default settings and limits.
type subjectTable struct {
	conn driver.Conn
	name string // qualified with the database
}

// openSubjectTable creates a database, which is dropped when the test ends. replaceRows creates the table in it.
func openSubjectTable(t *testing.T) subjectTable {
	t.Helper()
	config := clickhousetest.Start(t).NewConfig()
	conn, err := clickhouse.Open(&clickhouse.Options{
		Addr: config.Addresses,
		Auth: clickhouse.Auth{Username: config.Username, Password: config.Password},
	})
	assert.NoError(t, err)
	assert.NoError(t, conn.Exec(t.Context(), "CREATE DATABASE "+config.Database))
	t.Cleanup(func() {
		assert.NoError(t, conn.Exec(context.Background(), "DROP DATABASE "+config.Database))
		assert.NoError(t, conn.Close())
	})
	return subjectTable{conn: conn, name: config.Database + ".subjects"}
}

// replaceRows recreates the table with the rows of subjects.
func (table subjectTable) replaceRows(t *testing.T, subjects ...subject) {
	t.Helper()
	assert.NoError(t, table.conn.Exec(t.Context(), "DROP TABLE IF EXISTS "+table.name))
	assert.NoError(t, table.conn.Exec(t.Context(), "CREATE TABLE "+table.name+` (
		id UInt32, event LowCardinality(String), type LowCardinality(String), source String, page String, trusted Bool,
		timestamp DateTime64(3, 'Asia/Tokyo'), properties String, context String, inputs Map(String, String)
	) ENGINE = MergeTree ORDER BY (event, timestamp)`))
	table.insertRows(t, subjects, nil, func(subject) []any { return nil })
}

// insertRows inserts a row for each of subjects. getExtraValues returns a subject's value for each of extraColumns.
func (table subjectTable) insertRows(
	t *testing.T, subjects []subject, extraColumns []string, getExtraValues func(subject) []any,
) {
	t.Helper()
	columns := append([]string{"id, event, type, source, page, trusted, timestamp, properties, context, inputs"},
		extraColumns...)
	ctx := clickhouse.Context(t.Context(), clickhouse.WithSettings(clickhouse.Settings{"async_insert": 0}))
	batch, err := table.conn.PrepareBatch(ctx, fmt.Sprintf("INSERT INTO %s (%s)", table.name, strings.Join(columns, ", ")))
	assert.NoError(t, err)
	for id, s := range subjects {
		getString := func(name string) string { return fastjson.GetString([]byte(s.Variables[name])) }
		timestamp := time.UnixMilli(int64(fastjson.GetInt([]byte(s.Variables["timestamp"]))))
		values := []any{
			uint32(id), getString("event"), getString("type"), getString("source"), getString("page"),
			s.Variables["trusted"] == "true", timestamp, s.Variables["properties"], s.Variables["context"], s.Inputs,
		}
		assert.NoError(t, batch.Append(append(values, getExtraValues(s)...)...))
	}
	assert.NoError(t, batch.Send())
}

// selectColumns evaluates the SQL expressions in columns for each subject, with the parameters of q. It returns each
// value as a string, and NULL as "NULL".
func (table subjectTable) selectColumns(t *testing.T, q *expr.SQLBuilder, columns ...string) ([][]string, error) {
	t.Helper()
	sql := fmt.Sprintf("SELECT arrayMap(v -> ifNull(v, 'NULL'), [toString(%s)]) FROM %s ORDER BY id",
		strings.Join(columns, "), toString("), table.name)
	rows, err := table.conn.Query(clickhouse.Context(t.Context(), clickhouse.WithParameters(q.Parameters())), sql)
	if err != nil {
		return nil, err
	}
	var results [][]string
	for rows.Next() {
		var row []string
		assert.NoError(t, rows.Scan(&row))
		results = append(results, row)
	}
	return results, rows.Err()
}

// newInputSQL returns the function that reads an Input from the table's inputs column.
func newInputSQL(q *expr.SQLBuilder) func(expr.Input) string {
	return func(input expr.Input) string {
		sql := "inputs[" + q.Bind(formatInputName(input)) + "]"
		switch input.Kind {
		case expr.InputSegment:
			return sql + " = 'true'"
		case expr.InputCount:
			return "toUInt64OrZero(" + sql + ")"
		default:
			return sql
		}
	}
}

// The generated SQL returns the expected values and types in ClickHouse, and agrees with the Go evaluator.
func TestSQLBuilder_InClickHouse(t *testing.T) {
	t.Parallel()
	table := openSubjectTable(t)
	t.Run("vectors", table.testVectors)
	t.Run("parameters", table.testParameters)
	t.Run("result types", table.testResultTypes)
	t.Run("agrees with Go", func(t *testing.T) { table.testAgreement(t, 5) })
	t.Run("promoted fields", func(t *testing.T) { table.testPromotedFields(t, 5) })
}

// testVectors checks that the SQL of each case in testdata/vectors.json gives the expected value.
func (table subjectTable) testVectors(t *testing.T) {
	for _, group := range readVectorGroups(t) {
		t.Run(group.Name, func(t *testing.T) {
			table.replaceRows(t, group.subject)
			var q expr.SQLBuilder
			var columns []string
			for _, node := range group.compileCases(t) {
				columns = append(columns, q.JSONSQL(node, newInputSQL(&q)))
			}
			rows, err := table.selectColumns(t, &q, columns...)
			if err != nil {
				t.Fatalf("%.600v", err)
			}
			group.assertResults(t, rows[0])
		})
	}
}

// testParameters checks that ClickHouse reads back each value that is passed to Bind.
func (table subjectTable) testParameters(t *testing.T) {
	table.replaceRows(t, subject{})
	expected := []string{
		"", "'", `"`, `\`, `\\'`, `\N`, `\n`, "a\tb\r\n", "a\x00b", "\x01\x1b\x7f", "größe 日本 😀", " a ",
		"{p1:String}", "?", "NULL",
	}
	var q expr.SQLBuilder
	var columns []string
	for _, value := range expected {
		columns = append(columns, q.Bind(value))
	}
	timestamp := time.Date(1969, 12, 31, 23, 0, 0, 250e6, time.FixedZone("", 3600))
	for _, value := range []any{expr.InputTag, math.MinInt64, uint64(math.MaxUint64), timestamp} {
		columns = append(columns, q.Bind(value))
	}
	expected = append(expected, "tag", "-9223372036854775808", "18446744073709551615", "1969-12-31 22:00:00.250")
	rows, err := table.selectColumns(t, &q, columns...)
	assert.NoError(t, err)
	assert.DeepEqual(t, "values", rows[0], expected)
}

// testResultTypes checks that each method of SQLBuilder gives one ClickHouse type, whatever the expression's Type.
func (table subjectTable) testResultTypes(t *testing.T) {
	table.replaceRows(t, subject{})
	expected := []string{"UInt8", "Nullable(Decimal(76, 9))", "Nullable(String)", "String"}
	for _, source := range []string{
		"properties.a", "event", "event == 'a'", "trusted", "timestamp", "1", "'a'", "[1]", "size(page) / 2",
	} {
		var q expr.SQLBuilder
		node := mustCompile(t, source, expr.EventScope)
		columns := []string{
			q.ConditionSQL(node, nil), q.NumberSQL(node, nil), q.StringSQL(node, nil), q.JSONSQL(node, nil),
		}
		for i, column := range columns {
			columns[i] = "replaceOne(toTypeName(" + column + "), 'LowCardinality(UInt8)', 'UInt8')"
		}
		rows, err := table.selectColumns(t, &q, columns...)
		assert.NoError(t, err)
		assert.DeepEqual(t, source, rows[0], expected)
	}
}

// resultForms pairs each method of SQLBuilder with the equivalent method of Evaluator, formatted as by selectColumns.
var resultForms = []struct {
	name     string
	buildSQL func(*expr.SQLBuilder, *expr.Node, func(expr.Input) string) string
	evalInGo func(*expr.Evaluator, *expr.Node) string
}{
	{
		name:     "JSON",
		buildSQL: (*expr.SQLBuilder).JSONSQL,
		evalInGo: func(e *expr.Evaluator, n *expr.Node) string { return string(e.EvalJSON(n)) },
	},
	{
		name:     "condition",
		buildSQL: (*expr.SQLBuilder).ConditionSQL,
		evalInGo: func(e *expr.Evaluator, n *expr.Node) string {
			if e.EvalCondition(n) {
				return "1"
			}
			return "0"
		},
	},
	{
		name:     "number",
		buildSQL: (*expr.SQLBuilder).NumberSQL,
		evalInGo: func(e *expr.Evaluator, n *expr.Node) string { return formatNullable(e.EvalNumber(n)) },
	},
	{
		name:     "string",
		buildSQL: (*expr.SQLBuilder).StringSQL,
		evalInGo: func(e *expr.Evaluator, n *expr.Node) string { return formatNullable(e.EvalString(n)) },
	},
}

// formatNullable formats value as selectColumns does: it returns "NULL" unless isPresent is true.
func formatNullable[T any](value T, isPresent bool) string {
	if !isPresent {
		return "NULL"
	}
	return fmt.Sprint(value)
}

// generateSubjects returns 300 random subjects.
func (g generator) generateSubjects() []subject {
	subjects := make([]subject, 300)
	for i := range subjects {
		subjects[i] = g.generateSubject()
	}
	return subjects
}

// testAgreement checks that SQL and Go give the same results for random subjects, in roundCount queries.
func (table subjectTable) testAgreement(t *testing.T, roundCount int) {
	g := newGenerator(0)
	subjects := g.generateSubjects()
	table.replaceRows(t, subjects...)
	table.compareWithGo(t, g, subjects, nil, roundCount)
}

// compareWithGo checks that SQL and Go give the same results for subjects, which are the table's rows, in each of
// resultForms. Each of roundCount queries evaluates six random expressions, and may read fieldColumns.
func (table subjectTable) compareWithGo(
	t *testing.T, g generator, subjects []subject, fieldColumns map[string]bool, roundCount int,
) {
	const expressionsPerQuery = 6
	subjectCount := len(subjects)
	evaluators := make([]*expr.Evaluator, subjectCount)
	for i := range subjects {
		evaluators[i] = subjects[i].newEvaluator()
	}
	for range roundCount {
		q := expr.SQLBuilder{FieldColumns: fieldColumns}
		var sources, columns []string
		var nodes []*expr.Node
		for range expressionsPerQuery {
			source, node := g.generateValidExpression()
			sources = append(sources, source)
			nodes = append(nodes, node)
			for _, form := range resultForms {
				columns = append(columns, form.buildSQL(&q, node, newInputSQL(&q)))
			}
		}
		rows, err := table.selectColumns(t, &q, columns...)
		if err != nil || len(rows) != subjectCount {
			t.Errorf("got %d rows and error %.500v for:\n%s", len(rows), err, strings.Join(sources, "\n"))
			continue
		}
		for column := range columns {
			nodeIndex := column / len(resultForms)
			form := resultForms[column%len(resultForms)]
			for i, row := range rows {
				actual := row[column]
				expected := form.evalInGo(evaluators[i], nodes[nodeIndex])
				if actual != expected && (form.name != "JSON" || normalizeJSON(t, actual) != expected) {
					t.Errorf("%s of %s is %q in SQL and %q in Go, for %q",
						form.name, sources[nodeIndex], actual, expected, subjects[i])
					break
				}
			}
		}
	}
}

// normalizeJSON rewrites source with the escapes and the number format of Evaluator.EvalJSON. It marks the test as
// failed if source is neither empty nor valid JSON.
func normalizeJSON(t *testing.T, source string) string {
	t.Helper()
	if source == "" {
		return ""
	}
	if !json.Valid([]byte(source)) {
		t.Errorf("%q is not JSON", source)
		return source
	}
	// The value is wrapped in a list, so that a null does not become missing.
	evaluator := subject{Variables: map[string]string{"list": "[" + source + "]"}}.newEvaluator()
	list := evaluator.EvalJSON(&expr.Node{Op: expr.OpVariable, Type: expr.TypeDynamic, Value: "list"})
	return string(list[1 : len(list)-1])
}
