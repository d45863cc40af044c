package dataset

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// These patterns match the ClickHouse types that the columns of spec.table may have. The types are checked before any
// row is read, because the error of a failed conversion would quote personal data.
var (
	numberTypePattern = regexp.MustCompile(`^(LowCardinality\(|Nullable\()*(U?Int\d|Float|Decimal|Bool)`)
	dateTypePattern   = regexp.MustCompile(`^(LowCardinality\(|Nullable\()*Date`)
)

// insertRowsFromTable copies the rows of spec.table, a table that the user maintains, into experiment_rows, so that
// they do not change until the next build. It skips the rows of an erased person up to the day of the erasure. It also
// skips rows outside the dataset's range or with no user_id, and sums the rows that have the same day, person and
// bucket. It returns an InputError if the table is unusable.
func (b *builder) insertRowsFromTable(ctx context.Context) error {
	if err := b.validateTable(ctx); err != nil {
		return err
	}
	zone := b.view.Zone.String()
	q := b.DB.NewQuery()
	q.Settings = clickhouse.Settings{"output_format_json_quote_64bit_integers": 0, "session_timezone": zone}
	indexColumns := formatListSuffix(b.Indexes, func(i int, index plan.Index) string {
		// Converting through a string keeps a float's shortest decimal representation.
		return fmt.Sprintf("ifNull(toDecimal256OrNull(toString(given.%s + 0), 9), %s) AS i%d",
			clickhouse.QuoteIdentifier(index.Name), zeroDecimalSQL, i)
	})
	tagEntries := formatList(b.Tags, func(_ int, tag string) string {
		// NULL and the empty string both mean "no value".
		return fmt.Sprintf(`%s, replaceRegexpOne(ifNull(toJSONString(given.%s), ''), '^(null|"")$', '')`,
			q.Bind(tag), clickhouse.QuoteIdentifier(tag))
	})
	firstDay := b.from.Format(time.DateOnly)
	lastDay := b.until.Add(-time.Millisecond).Format(time.DateOnly)
	// The column sender is the row's user id with its type as a prefix, which is how identities and erasures name it.
	tableRowsSQL := fmt.Sprintf(`
		SELECT toDate32(given.date) AS day, concat('user:', ifNull(toString(given.user_id), '')) AS sender,
			ifNull(toString(given.bucket_id), '') AS bucket, CAST(map(%s) AS Map(String, String)) AS given_tags %s
		FROM %s AS given WHERE day BETWEEN toDate32(%s) AND toDate32(%s) AND sender != 'user:'`,
		tagEntries, indexColumns, clickhouse.QuoteIdentifier(b.Table), q.Bind(firstDay), q.Bind(lastDay))
	personSQL, joinSQL := identity.JoinPersonSQL("sender", "")
	return b.insertSelect(ctx, q, "experiment_rows", fmt.Sprintf(`
		SELECT day, %s AS canonical_id, bucket, %s, max(given_tags)
		FROM (%s) AS table_rows
		%s
		LEFT ANY JOIN (%s) AS erased ON digest = %s
		WHERE digest = '' OR day > erased_on
		GROUP BY day, canonical_id, bucket`,
		personSQL, b.buildIndexMapSQL(q), tableRowsSQL, joinSQL,
		deletionlog.BuildErasedDaysSQL(clickhouse.QuoteLiteral(zone)), deletionlog.DigestIDSQL("sender")))
}

// validateTable returns an InputError unless spec.table exists and has every required column, with a usable type. Those
// are date, user_id, bucket_id, and a column for each index (metric) and each tag.
func (b *builder) validateTable(ctx context.Context) error {
	columnTypes, err := b.readColumnTypes(ctx)
	if err != nil {
		return err
	}
	if len(columnTypes) == 0 {
		return newTableError("the Project's database has no table named %s", b.Table)
	}
	indexNames := b.IndexNames()
	for _, name := range slices.Concat([]string{"date", "user_id", "bucket_id"}, indexNames, b.Tags) {
		columnType, found := columnTypes[name]
		switch {
		case !found:
			hint := suggest.FormatHint(name, slices.Sorted(maps.Keys(columnTypes)))
			return newTableError("%s has no column named %q%s", b.Table, name, hint)
		case name == "date" && !dateTypePattern.MatchString(columnType):
			return newTableError("the column date is a %s, and must be a date or a time", columnType)
		case slices.Contains(indexNames, name) && !numberTypePattern.MatchString(columnType):
			return newTableError("the column %s is a %s, and an index must be a number", name, columnType)
		}
	}
	return nil
}

// readColumnTypes returns the type of each column of spec.table by name. The map is empty if there is no such table.
func (b *builder) readColumnTypes(ctx context.Context) (map[string]string, error) {
	q := b.DB.NewQuery()
	sql := "SELECT name, type FROM system.columns WHERE database = currentDatabase() AND table = " + q.Bind(b.Table)
	columnTypes := map[string]string{}
	var name, columnType string
	addColumn := func() error {
		columnTypes[name] = columnType
		return nil
	}
	if err := q.ForEachRow(ctx, sql, addColumn, &name, &columnType); err != nil {
		return nil, fmt.Errorf("reading the columns of table %q: %w", b.Table, err)
	}
	return columnTypes, nil
}

// newTableError returns an InputError about the field spec.table.
func newTableError(format string, args ...any) error {
	return InputError{error: fmt.Errorf("spec.table: "+format, args...)}
}
