package build

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// getTagQuery returns the aggregate query that computes step, and true, if step is an aggregate tag or a trait tag.
// Those read only events. For any other step it returns false.
func (r *buildRun) getTagQuery(step *plan.Step) (aggregate.Query, bool) {
	return r.Clock(step.AsOf).NewTagQuery(step.Definition)
}

// listAggregateQueries returns every aggregate query that building steps will evaluate.
func (r *buildRun) listAggregateQueries(steps []*plan.Step) []aggregate.Query {
	var queries []aggregate.Query
	for _, step := range steps {
		if query, isAggregateTag := r.getTagQuery(step); isAggregateTag {
			queries = append(queries, query)
			continue
		}
		clock := r.Clock(step.AsOf)
		queries = append(queries, clock.NewEveryoneQuery())
		for _, input := range step.Inputs() {
			if query, isAggregate := clock.NewInputQuery(input); isAggregate {
				queries = append(queries, query)
			}
		}
	}
	return queries
}

// groupIntoBatches groups the aggregate and trait tags in steps, which have no dependencies, into batches that one
// statement can build. The tags in a batch have the same function, and either all or none of them can reuse the values
// of their previous builds. It returns the other steps in their original order.
func (r *buildRun) groupIntoBatches(steps []*plan.Step) (batches [][]*plan.Step, otherSteps []*plan.Step) {
	type batchKey struct {
		function      v1alpha1.Function
		isIncremental bool
	}
	batchIndexes := map[batchKey]int{}
	for _, step := range steps {
		query, isAggregateTag := r.getTagQuery(step)
		if !isAggregateTag {
			otherSteps = append(otherSteps, step)
			continue
		}
		key := batchKey{
			function:      query.Function,
			isIncremental: r.Aggregates.ExtendsLineage(query, r.Builds[step.Ref].LastSuccess.Lineage),
		}
		index, exists := batchIndexes[key]
		if !exists {
			index = len(batches)
			batchIndexes[key] = index
			batches = append(batches, nil)
		}
		batches[index] = append(batches[index], step)
	}
	return batches, otherSteps
}

// insertAggregateValues writes to tag_values the values of a batch from groupIntoBatches, and sets the Lineage of each
// step's result, which identifies the partial aggregates that the values came from. If the batch is incremental, it
// computes the values of only the people who have changed, and copies the others from the previous builds.
func (r *buildRun) insertAggregateValues(ctx context.Context, steps []*plan.Step) error {
	queries := make([]aggregate.Query, len(steps))
	previousLineages := make([]buildstore.Lineage, len(steps))
	for i, step := range steps {
		queries[i], _ = r.getTagQuery(step)
		previousLineages[i] = r.Builds[step.Ref].LastSuccess.Lineage
		r.results[step.Ref].Lineage = r.Aggregates.ComputeLineage(queries[i])
	}
	q := r.DB.NewQuery()
	tagNameSQL := "[" + bindNames(q, steps) + "][query_index]"
	if !r.Aggregates.ExtendsLineage(queries[0], previousLineages[0]) {
		return r.insertValues(ctx, q, tagNameSQL, r.Aggregates.BuildValuesSQL(q, queries...))
	}
	changedSQL, err := r.bindChangedPeople(ctx, q, queries, previousLineages)
	if err != nil {
		return err
	}
	return r.insertValues(ctx, q, tagNameSQL, fmt.Sprintf("%s UNION ALL SELECT * FROM (%s) WHERE number NOT IN (%s)",
		r.Aggregates.BuildFilteredValuesSQL(q, "number IN ("+changedSQL+")", queries...),
		r.buildPreviousValuesSQL(q, steps, queries), changedSQL))
}

// bindChangedPeople finds the people whose values for queries may have changed since previousLineages, and returns a
// subquery of q for their dense ids (the integers that stand for people in bitmaps, and in the SQL column number). The
// set is read once and sent along with q, because the identity resolver keeps running, and two evaluations could
// differ.
func (r *buildRun) bindChangedPeople(
	ctx context.Context, q *clickhouse.Query, queries []aggregate.Query, previousLineages []buildstore.Lineage,
) (string, error) {
	changedQuery := r.DB.NewQuery()
	changedSQL := r.Aggregates.BuildChangedPeopleSQL(changedQuery, queries, previousLineages)
	changed, err := bitmap.CollectIDs(ctx, changedQuery, changedSQL)
	if err != nil {
		return "", fmt.Errorf("finding the people who have changed: %w", err)
	}
	rowsSQL, err := changed.BindRows(q)
	if err != nil {
		return "", err
	}
	return "SELECT " + bitmap.DenseIDSQL + " FROM (" + rowsSQL + ")", nil
}

// buildPreviousValuesSQL returns a query, with the columns of aggregate.Store.BuildValuesSQL, for the values in the
// previous builds of steps. A value that is a number of days since an event is shifted to today. queries[i] is the
// query of steps[i]. The SQL column attempt is the id of the run that wrote a row.
func (r *buildRun) buildPreviousValuesSQL(q *clickhouse.Query, steps []*plan.Step, queries []aggregate.Query) string {
	// One SELECT reads all the tags that were built in the same run and are shifted by the same expression.
	type selectKey struct {
		runID    uint64
		valueSQL string
	}
	stepsBySelect := map[selectKey][]*plan.Step{}
	for i, step := range steps {
		previous := r.Builds[step.Ref].LastSuccess
		key := selectKey{runID: previous.RunID, valueSQL: queries[i].ShiftDaysSQL(previous.Lineage)}
		stepsBySelect[key] = append(stepsBySelect[key], step)
	}
	var selects []string
	for key, selectedSteps := range stepsBySelect {
		selects = append(selects, fmt.Sprintf(`
			SELECT toUInt32(indexOf([%s], tag)) AS query_index, number, %s AS shifted_value FROM tag_values
			WHERE attempt = %s AND tag IN (%s)`,
			bindNames(q, steps), key.valueSQL, q.Bind(key.runID), bindNames(q, selectedSteps)))
	}
	return strings.Join(selects, " UNION ALL ")
}
