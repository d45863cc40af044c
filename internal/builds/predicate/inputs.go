package predicate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An input is a tag, a segment, a trait or an event count that an expression reads. An input table is a query with a
// row for each person who has a value for any of a list of inputs. Its columns are number, the dense id (the integer
// that stands for a person in bitmaps), and input0, input1 and so on, each of which is JSON or, if the value is
// missing, the empty string.

// anyEventCount is an input that counts all of a person's events. It has a value for every person and for no other
// dense id, so it makes an input table include everyone.
var anyEventCount = expr.Input{Kind: expr.InputCount}

// convertInputSQL converts jsonSQL, the value of an input of the given kind, to the type that expr.SQLBuilder expects.
func convertInputSQL(kind expr.InputKind, jsonSQL string) string {
	switch kind {
	case expr.InputSegment:
		return "(" + jsonSQL + " != '')"
	case expr.InputCount:
		return "toUInt64OrZero(" + jsonSQL + ")"
	}
	return jsonSQL
}

// findInput returns the index of input in inputs, or -1.
func findInput(inputs []expr.Input, input expr.Input) int {
	return slices.IndexFunc(inputs, func(other expr.Input) bool { return other.Key() == input.Key() })
}

// newInputResolver returns the function through which expr.SQLBuilder reads an input from the input table of inputs.
func newInputResolver(inputs []expr.Input) func(expr.Input) string {
	return func(input expr.Input) string {
		return convertInputSQL(input.Kind, fmt.Sprint("input", findInput(inputs, input)))
	}
}

// buildInputTableSQL returns the input table of inputs, with the values that v has for them.
func (v *View) buildInputTableSQL(q *clickhouse.Query, inputs []expr.Input, asOf time.Time) string {
	return pivotInputs(inputs, func(input expr.Input) string { return v.buildInputValuesSQL(q, input, asOf) })
}

// pivotInputs returns the input table of inputs. buildValuesSQL returns a query for one input, with the columns number
// and value.
func pivotInputs(inputs []expr.Input, buildValuesSQL func(expr.Input) string) string {
	if len(inputs) == 1 {
		return "SELECT number, value AS input0 FROM (" + buildValuesSQL(inputs[0]) + ")"
	}
	var columns, selects []string
	for i, input := range inputs {
		columns = append(columns, fmt.Sprintf("anyIf(value, input = %d) AS input%[1]d", i))
		selects = append(selects, fmt.Sprintf("SELECT number, value, %d AS input FROM (%s)", i, buildValuesSQL(input)))
	}
	return fmt.Sprintf("SELECT number, %s FROM (%s) GROUP BY number",
		strings.Join(columns, ", "), strings.Join(selects, " UNION ALL "))
}

// buildInputValuesSQL returns a query with the columns number and value, for each person who has a value for input. It
// computes a trait or an event count from events. It reads a tag or a segment from its last successful build, whose run
// id is the column attempt.
func (v *View) buildInputValuesSQL(q *clickhouse.Query, input expr.Input, asOf time.Time) string {
	if query, isAggregate := v.Clock(asOf).NewInputQuery(input); isAggregate {
		return v.Aggregates.BuildValuesSQL(q, query)
	}
	ref := buildstore.Ref{Kind: input.Kind, Name: input.Name}
	runIDSQL := q.Bind(v.Builds[ref].LastSuccess.RunID)
	nameSQL := q.Bind(ref.Name)
	valuesSQL := fmt.Sprintf("SELECT number, value FROM tag_values WHERE attempt = %s AND tag = %s", runIDSQL, nameSQL)
	if ref.Kind == expr.InputSegment {
		valuesSQL = fmt.Sprintf(
			"SELECT %s AS number, 'true' AS value FROM segment_bitmaps WHERE attempt = %s AND segment = %s",
			bitmap.DenseIDSQL, runIDSQL, nameSQL)
	}
	if build := v.Builds[ref].LastSuccess; v.isLive(build) {
		valuesSQL = applyLiveValuesSQL(q, build, valuesSQL)
	}
	if !v.Suspended[ref] {
		return valuesSQL
	}
	// A suspended object is not rebuilt, so several people in its build may have been merged since. The merged person
	// gets the value that was built for their current dense id or, if there is none, for the lowest dense id.
	mappedSQL := v.Aggregates.Snapshot.MapToPersonSQL(q,
		"SELECT number, number AS built_id, value AS built_value FROM ("+valuesSQL+")")
	return fmt.Sprintf(
		"SELECT number, argMin(built_value, (built_id != number, built_id)) AS value FROM (%s) GROUP BY number", mappedSQL)
}

// BuildNumericValuesSQL returns a query with the columns number and amount, which has the value of expression for each
// person for whom that is a number.
func (v *View) BuildNumericValuesSQL(q *clickhouse.Query, expression *expr.Node, asOf time.Time) string {
	inputs := append(expression.Inputs(), anyEventCount)
	return fmt.Sprintf(`
		SELECT number, assumeNotNull(nullable) AS amount
		FROM (SELECT number, %s AS nullable FROM (%s) WHERE input%d != '') WHERE isNotNull(nullable)`,
		q.NumberSQL(expression, newInputResolver(inputs)), v.buildInputTableSQL(q, inputs, asOf), len(inputs)-1)
}

// BuildGroupValuesSQL returns a query with the columns number and value, which has for each person the value of the
// first group whose condition they meet. buildValuesSQL returns a query with the same columns for one input.
func BuildGroupValuesSQL(q *clickhouse.Query, groups []plan.Group, buildValuesSQL func(expr.Input) string) string {
	inputs := []expr.Input{anyEventCount}
	for _, group := range groups {
		for _, input := range group.When.Inputs() {
			if findInput(inputs, input) < 0 {
				inputs = append(inputs, input)
			}
		}
	}
	var cases strings.Builder
	for _, group := range groups {
		fmt.Fprintf(&cases, "%s, %s, ", q.ConditionSQL(group.When, newInputResolver(inputs)), q.JSONSQL(group.Value, nil))
	}
	return fmt.Sprintf("SELECT number, multiIf(%s'') AS value FROM (%s) WHERE input0 != '' AND value != ''",
		cases.String(), pivotInputs(inputs, buildValuesSQL))
}

// JoinStringsSQL wraps rowsSQL, a query whose column number is a person's dense id, and adds the column columnName.
// That holds the value of expression for the person, as an array of strings.
func (v *View) JoinStringsSQL(q *clickhouse.Query, rowsSQL string, expression *expr.Node, columnName string) string {
	inputs := expression.Inputs()
	// A person who has none of the inputs has no row in the input table.
	emptyProfileSQL := q.StringArraySQL(expression, func(input expr.Input) string {
		return convertInputSQL(input.Kind, "''")
	})
	stringsSQL := q.StringArraySQL(expression, newInputResolver(inputs))
	return fmt.Sprintf(`
		SELECT source_rows.*, if(has_inputs, person_strings, %s) AS %s FROM (%s) AS source_rows
		LEFT ANY JOIN (SELECT number AS person_number, 1 AS has_inputs, %s AS person_strings FROM (%s)) AS evaluated
			ON person_number = source_rows.number`,
		emptyProfileSQL, columnName, rowsSQL, stringsSQL, v.buildInputTableSQL(q, inputs, time.Time{}))
}
