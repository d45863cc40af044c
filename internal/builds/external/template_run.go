package external

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// TemplateRun is one execution of a template, the user's SQL in a TagTemplate, for one tag.
//
// The template's SQL is never part of a statement that writes. It runs alone and in read-only mode, and its rows pass
// through this process, a batch at a time, into a value list.
type TemplateRun struct {
	*plan.TemplateCall
	aggregate.Clock
	DB *clickhouse.DB
	// StoredWatermark hides the events that were stored after it, according to the column stored_at.
	StoredWatermark time.Time
}

// Execute checks that the template's WaitFor tables have their data, runs the template, writes its rows to list, and
// calls list.Finish. If the template itself is the cause of a failure, the error is a *TemplateError.
func (r TemplateRun) Execute(ctx context.Context, list *ListWriter) error {
	var database string
	if err := r.DB.NewQuery().ScanRow(ctx, "SELECT currentDatabase()", &database); err != nil {
		return fmt.Errorf("reading the name of the database: %w", err)
	}
	if err := r.checkDataArrived(ctx); err != nil {
		return err
	}
	ctx = clickhouse.WithoutDeadline(ctx)
	idSQL, err := r.analyzeStatement(ctx, database)
	if err != nil {
		return r.toTemplateError(ctx, err, phaseAnalysis)
	}
	if err := r.copyRows(ctx, database, idSQL, list); err != nil {
		return r.toTemplateError(ctx, err, phaseExecution)
	}
	conflicts, err := list.Finish(ctx)
	if err != nil {
		return err
	}
	if conflicts.Count > 0 {
		return r.newErrorf("it gives more than one value to %d of its ids; "+
			"return one row for each, with GROUP BY, or a list, with groupArray", conflicts.Count)
	}
	return nil
}

// newQuery starts a read-only statement with the template's limits and arguments. In it, the table events of database
// has only the rows that are at or before r.StoredWatermark, and dated before r.AsOf.
func (r TemplateRun) newQuery(database string) *clickhouse.Query {
	q := r.DB.NewReadOnlyQuery(r.Timeout, r.MemoryLimit)
	eventFilterSQL := fmt.Sprintf("stored_at <= fromUnixTimestamp64Micro(%d)", r.StoredWatermark.UnixMicro())
	if !r.AsOf.IsZero() {
		eventFilterSQL += fmt.Sprintf(" AND timestamp < fromUnixTimestamp64Milli(%d)", r.AsOf.UnixMilli())
	}
	q.Settings["additional_table_filters"] = fmt.Sprintf("{'%s.events':'%s'}", database, eventFilterSQL)
	q.Settings["session_timezone"] = r.Zone.String()
	q.Settings["max_block_size"] = 8192
	// toJSONString must write every number as a JSON number.
	for _, suffix := range []string{
		"quote_64bit_integers", "quote_64bit_floats", "quote_decimals", "quote_denormals", "escape_forward_slashes",
	} {
		q.Settings["output_format_json_"+suffix] = 0
	}
	q.BindAs(plan.AsOfParameter, r.getBuildDay().Format(time.DateOnly))
	for name, value := range r.Arguments {
		q.BindAs(name, string(value))
	}
	return q
}

// getBuildDay returns a time, in r.Zone, within the day that the tag is built for.
func (r TemplateRun) getBuildDay() time.Time {
	if r.AsOf.IsZero() {
		return r.Now.In(r.Zone)
	}
	return r.AsOf.Add(-time.Millisecond).In(r.Zone)
}

// analyzeStatement has ClickHouse check the template's SQL without running it. It returns a SQL expression that gives
// the typed id, such as "user:42", of a row of the result.
func (r TemplateRun) analyzeStatement(ctx context.Context, database string) (idSQL string, err error) {
	// SQL that parses on its own cannot close the parentheses that it is later put in. Read-only mode does not check
	// the settings of every subquery, so the syntax tree must have no Set node.
	syntaxTree, err := clickhouse.ScanColumn[string](ctx, r.newQuery(database), "EXPLAIN AST "+r.SQL)
	if err != nil {
		return "", err
	}
	isSelect := len(syntaxTree) > 0 && strings.HasPrefix(syntaxTree[0], "Select")
	hasSettings := slices.ContainsFunc(syntaxTree, func(node string) bool { return strings.TrimSpace(node) == "Set" })
	if !isSelect || hasSettings {
		return "", r.newErrorf("it must be one SELECT, with no SETTINGS clause")
	}

	columns, err := r.describeColumns(ctx, database)
	if err != nil {
		return "", err
	}
	hasValue := slices.Contains(columns, "value")
	switch {
	case hasValue && slices.Contains(columns, "person"):
		return "toString(person)", nil
	case hasValue && slices.Contains(columns, "user_id"):
		return "concat('" + event.TypedID(event.IDTypeUser, "") + "', nullIf(toString(user_id), ''))", nil
	}
	return "", r.newErrorf("it must return value, and person or user_id, but returns %s; name them with AS",
		strings.Join(columns, ", "))
}

// describeColumns returns the names of the columns that the template's SQL returns.
func (r TemplateRun) describeColumns(ctx context.Context, database string) ([]string, error) {
	q := r.newQuery(database)
	q.Settings["describe_compact_output"] = 1
	var columns []string
	var name, columnType string
	appendColumn := func() error {
		columns = append(columns, name)
		return nil
	}
	err := q.ForEachRow(ctx, "DESCRIBE (\n"+r.SQL+"\n)", appendColumn, &name, &columnType)
	return columns, err
}

// copyRows runs the template, and adds each row that has both an id and a value to list. It returns a TemplateError at
// the first invalid id or value. idSQL is the result of analyzeStatement.
func (r TemplateRun) copyRows(ctx context.Context, database, idSQL string, list *ListWriter) error {
	// The server truncates both columns just past their limits, so that no row is too large to read.
	sql := fmt.Sprintf(
		"SELECT left(ifNull(%s, ''), %d), left(toValidUTF8(ifNull(toJSONString(value), 'null')), %d) FROM (\n%s\n)",
		idSQL, 2*event.MaxIDBytes, MaxValueBytes+1, r.SQL)
	var typedID, valueJSON string
	addRow := func() error {
		switch {
		case typedID == "" || valueJSON == "null":
			return nil
		case !strings.Contains(typedID, ":"):
			return r.newErrorf(
				"its column person must hold ids with their types, as person_events does; return a plain user id as user_id")
		case len(valueJSON) > MaxValueBytes:
			return r.newErrorf("a value has more than %d KiB", MaxValueBytes>>10)
		case strings.HasPrefix(valueJSON, "{"):
			return r.newErrorf("a value is a map or a named tuple, and must be a number, text, a boolean or an array")
		}
		return list.Add(ctx, typedID, valueJSON)
	}
	return r.newQuery(database).ForEachRow(ctx, sql, addRow, &typedID, &valueJSON)
}
