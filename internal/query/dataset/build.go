// Package dataset builds the rows of a Dataset, the standard table for analyzing an experiment: one row per person,
// day and bucket (variant), with the sum of each index (metric) and the tag values that the person had before their
// first exposure to the experiment.
//
// The build Job calls Build, which writes experiment_facts and experiment_rows, aggregates the rows for package
// experiment, and creates the dataset's view. The api worker reads the rows through Rows.ForEach.
//
// In the SQL of this package, the column number is a person's dense id (see package dictionary), and attempt is the id
// of the build run that wrote a row.
package dataset

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// InputError reports that a dataset cannot be built because its input table is missing or has the wrong columns.
// Retrying does not help, and the message is shown to the user.
type InputError struct{ error }

// Rows identifies the rows that one build run wrote for one dataset.
type Rows struct {
	DB *clickhouse.DB
	// Dataset is the name of the Dataset.
	Dataset string
	RunID   uint64
}

// buildFilterSQL returns the condition that selects these rows in experiment_rows or experiment_facts.
func (r Rows) buildFilterSQL(q *clickhouse.Query) string {
	return fmt.Sprintf("attempt = %s AND dataset = %s", q.Bind(r.RunID), q.Bind(r.Dataset))
}

// insertSelect inserts the result of selectSQL into table. selectSQL must return, in order, all the table's columns
// after attempt and dataset.
func (r Rows) insertSelect(ctx context.Context, q *clickhouse.Query, table, selectSQL string) error {
	sql := fmt.Sprintf("INSERT INTO %s SELECT %s, %s, * FROM (%s)",
		table, q.Bind(r.RunID), q.Bind(r.Dataset), selectSQL)
	if err := q.Exec(ctx, sql); err != nil {
		return fmt.Errorf("inserting into %s for dataset %q: %w", table, r.Dataset, err)
	}
	return nil
}

// builder holds the state of one call of Build.
type builder struct {
	Rows
	*plan.Experiment
	view *predicate.View
	// from is the inclusive start of the dataset's range, and until is its exclusive end.
	from, until time.Time
	// pendingDefinitions holds the tags and segments whose pre-exposure values have not been stored yet.
	pendingDefinitions map[buildstore.Ref]*plan.Definition
	// snapshotTags holds, for each tag and segment whose pre-exposure values are stored, the tags among it and its
	// direct and indirect dependencies that are read from earlier builds.
	snapshotTags map[buildstore.Ref][]buildstore.Ref
}

// Build writes the rows of dataset under runID, creates or replaces the dataset's view, and returns the rows'
// statistics and analysis. Readers see the rows only after the caller records runID in the builds table. definitions
// must include every tag and segment that dataset depends on, directly or indirectly.
func Build(
	ctx context.Context, view *predicate.View, runID uint64, dataset *plan.Definition, definitions []*plan.Definition,
) (v1alpha1.DatasetStats, error) {
	b := &builder{
		Rows:               Rows{DB: view.DB, Dataset: dataset.Name, RunID: runID},
		Experiment:         dataset.Experiment,
		view:               view,
		pendingDefinitions: map[buildstore.Ref]*plan.Definition{},
		snapshotTags:       map[buildstore.Ref][]buildstore.Ref{},
	}
	b.from, b.until = b.Range.Bounds(view.Now, view.Zone)
	for _, definition := range definitions {
		b.pendingDefinitions[definition.Ref] = definition
	}
	insertRows := b.insertRowsFromEvents
	if b.Table != "" {
		insertRows = b.insertRowsFromTable
	}
	if err := insertRows(ctx); err != nil {
		return v1alpha1.DatasetStats{}, err
	}
	stats, err := b.computeStats(ctx)
	if err != nil {
		return stats, err
	}
	return stats, b.createView(ctx)
}

// buildIndexMapSQL returns the aggregate expression for the column indexes: a map from the name of index (metric) N to
// the sum of the column iN. A sum that overflows is NULL.
func (b *builder) buildIndexMapSQL(q *clickhouse.Query) string {
	entries := formatList(b.Indexes, func(i int, index plan.Index) string {
		return fmt.Sprintf("%s, accurateCastOrNull(sum(i%d), 'Decimal(38, 9)')", q.Bind(index.Name), i)
	})
	return "map(" + entries + ")"
}
