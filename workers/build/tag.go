package build

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// buildTags builds a batch of tags: first their values, then their statistics for status, and then a bitmap for each
// value of those that have few enough values.
func (r *buildRun) buildTags(ctx context.Context, steps []*plan.Step) error {
	if err := r.insertTagValues(ctx, steps); err != nil {
		return err
	}
	if err := r.computeTagStats(ctx, steps); err != nil {
		return err
	}
	return r.insertTagBitmaps(ctx, steps)
}

// insertTagValues writes the rows of tag_values for steps. Only aggregate and trait tags come in batches of more than
// one.
func (r *buildRun) insertTagValues(ctx context.Context, steps []*plan.Step) error {
	step := steps[0]
	switch {
	case step.Groups != nil:
		return r.insertGroupValues(ctx, step)
	case step.Quantiles != nil:
		return r.insertQuantileValues(ctx, step)
	case step.TemplateCall != nil:
		return r.insertTemplateValues(ctx, step)
	case step.Upload != nil:
		return r.insertListValues(ctx, step, external.ListID(step.Upload.ListID))
	}
	return r.insertAggregateValues(ctx, steps)
}

// insertTagBitmaps writes to tag_bitmaps a bitmap of people for each value of a tag. It skips the steps whose results
// do not have HasBitmaps set. The SQL column attempt is the id of the run that wrote a row.
func (r *buildRun) insertTagBitmaps(ctx context.Context, steps []*plan.Step) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(step *plan.Step) bool { return !r.results[step.Ref].HasBitmaps })
	if len(steps) == 0 {
		return nil
	}
	q := r.DB.NewQuery()
	err := q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO tag_bitmaps (attempt, tag, value, bucket, bitmap)
		SELECT %s, tag, value, %s AS bucket, groupBitmapState(%s) FROM (%s) GROUP BY tag, value, bucket`,
		q.Bind(r.id), bitmap.BucketSQL, bitmap.OffsetSQL, r.buildWrittenValuesSQL(q, steps)))
	if err != nil {
		return fmt.Errorf("writing tag_bitmaps: %w", err)
	}
	return nil
}

// bindNames binds each step's name as a parameter of q, and returns the placeholders, separated by commas.
func bindNames(q *clickhouse.Query, steps []*plan.Step) string {
	placeholders := make([]string, len(steps))
	for i, step := range steps {
		placeholders[i] = q.Bind(step.Name)
	}
	return strings.Join(placeholders, ", ")
}

// buildWrittenValuesSQL returns a query, with the columns tag, number (a person's dense id: the integer that stands for
// them in bitmaps) and value, for the values that this run has written for steps.
func (r *buildRun) buildWrittenValuesSQL(q *clickhouse.Query, steps []*plan.Step) string {
	return fmt.Sprintf("SELECT tag, number, value FROM tag_values WHERE attempt = %s AND tag IN (%s)",
		q.Bind(r.id), bindNames(q, steps))
}

// insertValues writes to tag_values the rows of valuesSQL, a query with the columns number (a person's dense id) and
// value (JSON). tagNameSQL is an expression for the name of the tag that a row belongs to.
func (r *buildRun) insertValues(ctx context.Context, q *clickhouse.Query, tagNameSQL, valuesSQL string) error {
	err := q.Exec(ctx, fmt.Sprintf(
		"INSERT INTO tag_values (attempt, tag, number, value) SELECT %s, %s, number, value FROM (%s)",
		q.Bind(r.id), tagNameSQL, valuesSQL))
	if err != nil {
		return fmt.Errorf("writing tag_values: %w", err)
	}
	return nil
}

// insertGroupValues gives each person the value of the first of step.Groups whose condition they meet.
func (r *buildRun) insertGroupValues(ctx context.Context, step *plan.Step) error {
	unassigned, err := r.LoadEveryone(ctx, step.AsOf)
	if err != nil {
		return err
	}
	q := r.DB.NewQuery()
	var selects []string
	for _, group := range step.Groups {
		members, err := r.FilterPeople(ctx, unassigned, group.When, step.AsOf)
		if err != nil {
			return err
		}
		unassigned = unassigned.AndNot(members)
		rowsSQL, err := members.BindRows(q)
		if err != nil {
			return err
		}
		selects = append(selects, fmt.Sprintf("SELECT %s AS number, %s AS value FROM (%s)",
			bitmap.DenseIDSQL, q.JSONSQL(group.Value, nil), rowsSQL))
	}
	return r.insertValues(ctx, q, q.Bind(step.Name), strings.Join(selects, " UNION ALL "))
}

// insertQuantileValues scores each person by the fraction of people whose value of step.Quantiles.Of ranks strictly
// before theirs, so equal values get equal scores. Scores range from 1 to step.Quantiles.Buckets.
func (r *buildRun) insertQuantileValues(ctx context.Context, step *plan.Step) error {
	direction := "ASC"
	if step.Quantiles.Descending {
		direction = "DESC"
	}
	q := r.DB.NewQuery()
	return r.insertValues(ctx, q, q.Bind(step.Name), fmt.Sprintf(`
		SELECT number, toString(intDiv((rank() OVER (ORDER BY amount %s) - 1) * %s, count() OVER ()) + 1) AS value
		FROM (%s)`, direction, q.Bind(step.Quantiles.Buckets), r.BuildNumericValuesSQL(q, step.Quantiles.Of, step.AsOf)))
}
