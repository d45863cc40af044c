package clickhouse

import (
	"context"
	"maps"
	"strings"
	"time"

	driver "github.com/ClickHouse/clickhouse-go/v2"
)

// Settings maps the names of ClickHouse settings to their values for one statement.
type Settings = driver.Settings

// LowLatencySettings turn off the threads, query planning and profiling that cost more than reading a few granules.
var LowLatencySettings = Settings{
	"max_threads":                        1,
	"local_filesystem_read_method":       "pread",
	"send_profile_events":                0,
	"join_algorithm":                     "hash",
	"compile_expressions":                0,
	"compile_aggregate_expressions":      0,
	"compile_sort_description":           0,
	"optimize_use_projections":           0,
	"use_statistics":                     0,
	"use_query_condition_cache":          0,
	"query_profiler_real_time_period_ns": 0,
	"query_profiler_cpu_time_period_ns":  0,
}

// WithLowLatencySettings returns a DB that shares db's connections and applies LowLatencySettings. It is for
// statements that run many times a second and usually read few rows.
func (db *DB) WithLowLatencySettings() *DB { return db.withSettings(LowLatencySettings) }

// WithMemoryLimit returns a DB that shares db's connections and limits each statement to 4 GiB of server memory. It
// is for interactive queries. Their time limit is their context's deadline, which the driver passes to the server.
// A setting that db already has, such as a lower limit, is kept.
func (db *DB) WithMemoryLimit() *DB {
	settings := Settings{
		"max_memory_usage": 4 << 30,
		// A join's hash table counts towards this threshold. Above it, each block is spilled to a file of its own.
		"max_bytes_before_external_group_by": 2 << 30,
	}
	maps.Copy(settings, db.settings)
	return db.withSettings(settings)
}

// WithMaxQueryMemory returns a DB that shares db's connections and settings, and limits each statement to maxBytes of
// server memory. IsQueryMemoryLimitError recognizes the error of a statement that exceeds it.
func (db *DB) WithMaxQueryMemory(maxBytes int64) *DB {
	return db.withSetting("max_memory_usage", maxBytes)
}

// WithMaxResultBytes returns a DB that shares db's connections and settings, and aborts a statement whose result
// exceeds maxBytes. IsResultLimitError recognizes that error.
func (db *DB) WithMaxResultBytes(maxBytes int64) *DB {
	return db.withSetting("max_result_bytes", maxBytes)
}

// ApplyResultLimitToSort applies the limit from WithMaxResultBytes, if any, to the input of q's ORDER BY in place of
// its result. A statement that exceeds it then fails early, and before it returns any row.
func (q *Query) ApplyResultLimitToSort() {
	if maxBytes, isLimited := q.Settings["max_result_bytes"]; isLimited {
		q.Settings["max_bytes_to_sort"] = maxBytes
		delete(q.Settings, "max_result_bytes")
	}
}

// withSetting returns a DB that shares db's connections and settings, and has one more setting.
func (db *DB) withSetting(name string, value any) *DB {
	settings := Settings{}
	maps.Copy(settings, db.settings)
	settings[name] = value
	return db.withSettings(settings)
}

// WithTableFilters returns a DB that shares db's connections and settings, and whose statements see only the rows that
// meet conditionsByTable, which maps the names of tables to SQL with no parameters. A statement's own conditions are not
// evaluated on the other rows.
func (db *DB) WithTableFilters(conditionsByTable map[string]string) *DB {
	var entries []string
	for table, conditionSQL := range conditionsByTable {
		entries = append(entries, QuoteLiteral(table)+":"+QuoteLiteral(conditionSQL))
	}
	settings := Settings{}
	maps.Copy(settings, db.settings)
	settings["additional_table_filters"] = "{" + strings.Join(entries, ",") + "}"
	// These optimizations could evaluate another condition first.
	settings["optimize_move_to_prewhere"] = 0
	settings["query_plan_merge_filters"] = 0
	settings["enable_join_runtime_filters"] = 0
	return db.withSettings(settings)
}

// withSettings returns a DB that shares db's connections, with settings in place of db's.
func (db *DB) withSettings(settings Settings) *DB {
	copied := *db
	copied.settings = settings
	return &copied
}

// WithFieldColumns returns a DB that shares db's connections and settings, and whose expressions read the promoted
// fields from columns, a set of names. See expr.SQLBuilder.FieldColumns.
func (db *DB) WithFieldColumns(columns map[string]bool) *DB {
	copied := *db
	copied.fieldColumns = columns
	return &copied
}

// WithMaterializedInserts returns a DB that shares db's connections and settings, and whose inserts may supply the
// values of MATERIALIZED columns.
func (db *DB) WithMaterializedInserts() *DB {
	return db.withSetting("insert_allow_materialized_columns", 1)
}

// NewReadOnlyQuery returns a Query for SQL that a user wrote. It can neither write nor change a setting, and the
// server aborts it after timeout or above maxMemoryBytes. Run it with a context from WithoutDeadline.
func (db *DB) NewReadOnlyQuery(timeout time.Duration, maxMemoryBytes int64) *Query {
	return &Query{db: db, Settings: Settings{
		"readonly":              1,
		"allow_ddl":             0,
		"max_execution_time":    int(timeout.Seconds()),
		"timeout_overflow_mode": "throw",
		"max_memory_usage":      maxMemoryBytes,
	}}
}

// WithoutDeadline returns a context that is canceled with ctx but reports no deadline. The driver overwrites a
// statement's max_execution_time with its context's deadline, if there is one.
func WithoutDeadline(ctx context.Context) context.Context { return noDeadlineContext{Context: ctx} }

// noDeadlineContext hides the deadline of the context that it wraps.
type noDeadlineContext struct{ context.Context }

func (noDeadlineContext) Deadline() (time.Time, bool) { return time.Time{}, false }
