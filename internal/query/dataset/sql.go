package dataset

import (
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// zeroDecimalSQL is zero in the type in which a dataset's indexes (metrics) are summed.
const zeroDecimalSQL = "toDecimal256(0, 9)"

// formatList calls format with each item and its position, and joins the results with commas.
func formatList[T any](items []T, format func(int, T) string) string {
	return strings.TrimPrefix(formatListSuffix(items, format), ", ")
}

// formatListSuffix is formatList with a comma before the first item too. The result can be appended to a nonempty SQL
// list, even if items is empty.
func formatListSuffix[T any](items []T, format func(int, T) string) string {
	var list strings.Builder
	for i, item := range items {
		list.WriteString(", " + format(i, item))
	}
	return list.String()
}

// newParameterFormatter returns a format function for formatList that binds each string as a parameter of q.
func newParameterFormatter(q *clickhouse.Query) func(int, string) string {
	return func(_ int, value string) string { return q.Bind(value) }
}

// buildSelectionSQL returns the condition that an event matches selection, which is an optional event name and an
// optional filter. A nil selection matches every event.
func buildSelectionSQL(q *clickhouse.Query, selection *plan.Selection) string {
	if selection == nil {
		return "1"
	}
	conditions := []string{buildOptionalEqualsSQL(q, "event", selection.Event)}
	if selection.ActivityOnly {
		conditions = append(conditions, "activity")
	}
	if selection.Where != nil {
		conditions = append(conditions, q.ConditionSQL(selection.Where, nil))
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}

// buildOptionalEqualsSQL returns the condition that column equals value. If value is empty, the condition is always
// true.
func buildOptionalEqualsSQL(q *clickhouse.Query, column, value string) string {
	if value == "" {
		return "1"
	}
	return column + " = " + q.Bind(value)
}

// unquoteJSONSQL returns an expression for the content of jsonSQL if that is a JSON string, and for jsonSQL otherwise.
func unquoteJSONSQL(jsonSQL string) string {
	return fmt.Sprintf(`if(startsWith(%[1]s, '"'), JSONExtractString(%[1]s), %[1]s)`, jsonSQL)
}
