package dataset

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// userIDSQL is an expression for the user id in the column person, or the empty string if that is another type of id.
const userIDSQL = "if(startsWith(person, 'user:'), substring(person, 6), '')"

// getViewName returns the name of the ClickHouse view of the named Dataset.
func getViewName(dataset string) string { return "dataset_" + strings.ReplaceAll(dataset, "-", "_") }

// createView creates or replaces the view that shows the rows of the dataset's current build. The column attempt is the
// id of the build run that wrote a row.
//
// It runs before the build is recorded, so that a status never names a view that does not exist. Until the build is
// recorded, a new column is NULL. A view cannot have query parameters, so names are quoted instead of bound.
func (b *builder) createView(ctx context.Context) error {
	indexColumns := formatListSuffix(b.Indexes, func(_ int, index plan.Index) string {
		return fmt.Sprintf("run_rows.indexes[%s] AS %s",
			clickhouse.QuoteLiteral(index.Name), clickhouse.QuoteIdentifier(index.Name))
	})
	tagColumns := formatListSuffix(b.Tags, func(_ int, tag string) string {
		jsonSQL := "run_rows.tags[" + clickhouse.QuoteLiteral(tag) + "]"
		return fmt.Sprintf("if(%s = '', NULL, %s) AS %s",
			jsonSQL, unquoteJSONSQL(jsonSQL), clickhouse.QuoteIdentifier(tag))
	})
	viewName := getViewName(b.Dataset)
	sql := fmt.Sprintf(`
		CREATE OR REPLACE VIEW %s AS SELECT date, %s AS user_id, bucket_id %s %s, person
		FROM experiment_rows AS run_rows
		WHERE (run_rows.dataset, run_rows.attempt) IN (
			SELECT name, attempt FROM current_builds WHERE kind = 'dataset' AND name = %s)`,
		clickhouse.QuoteIdentifier(viewName), userIDSQL, indexColumns, tagColumns, clickhouse.QuoteLiteral(b.Dataset))
	if err := b.DB.ExecDDL(ctx, sql); err != nil {
		return fmt.Errorf("creating view %s: %w", viewName, err)
	}
	return nil
}

// DropView drops the view of the named Dataset, if it exists. The build calls it after the Dataset is deleted.
func DropView(ctx context.Context, db *clickhouse.DB, dataset string) error {
	viewName := getViewName(dataset)
	if err := db.ExecDDL(ctx, "DROP VIEW IF EXISTS "+clickhouse.QuoteIdentifier(viewName)); err != nil {
		return fmt.Errorf("dropping view %s: %w", viewName, err)
	}
	return nil
}

// Row is one row of a dataset: the activity of one person on one day in one bucket (variant of the experiment).
type Row struct {
	Date time.Time
	// UserID is empty if the person has no user id.
	UserID string
	Bucket string
	// Person is the person's canonical typed id, such as "user:42".
	Person string
	// Indexes holds the sum of each index (metric), or nil if the sum overflowed.
	Indexes []*decimal.Decimal
	// Tags holds the value of each tag as JSON, or the empty string if the person had no value.
	Tags []string
}

// ColumnNames returns the columns of the build that stats describes, in the order of the dataset's view.
func ColumnNames(stats v1alpha1.DatasetStats) []string {
	names := append([]string{"date", "user_id", "bucket_id"}, stats.Indexes...)
	for _, tag := range stats.Tags {
		names = append(names, tag.Name)
	}
	return append(names, "person")
}

// ForEach calls visit for each row, in order of date and person, with the indexes (metrics) and tags that stats names.
// It reuses the Row between calls.
func (r Rows) ForEach(ctx context.Context, stats v1alpha1.DatasetStats, visit func(*Row) error) error {
	q := r.DB.NewQuery()
	indexesSQL := formatList(stats.Indexes, func(_ int, name string) string { return "indexes[" + q.Bind(name) + "]" })
	tagsSQL := formatList(stats.Tags, func(_ int, tag v1alpha1.DatasetTag) string {
		return "tags[" + q.Bind(tag.Name) + "]"
	})
	sql := fmt.Sprintf(`
		SELECT date, %s, bucket_id, person, CAST([%s] AS Array(Nullable(Decimal(38, 9)))), CAST([%s] AS Array(String))
		FROM experiment_rows WHERE %s ORDER BY dataset, date, person, bucket_id`,
		userIDSQL, indexesSQL, tagsSQL, r.buildFilterSQL(q))
	var row Row
	err := q.ForEachRow(ctx, sql, func() error { return visit(&row) },
		&row.Date, &row.UserID, &row.Bucket, &row.Person, &row.Indexes, &row.Tags)
	if err != nil {
		return fmt.Errorf("reading the rows of dataset %q: %w", r.Dataset, err)
	}
	return nil
}
