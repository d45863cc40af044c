package build

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// buildSegment writes the members of a segment, and those who have entered and exited since its last successful build.
// It sets the three counts in the step's result.
func (r *buildRun) buildSegment(ctx context.Context, step *plan.Step) error {
	everyone, err := r.LoadEveryone(ctx, step.AsOf)
	if err != nil {
		return err
	}
	members, err := r.FilterPeople(ctx, everyone, step.Match, step.AsOf)
	if err != nil {
		return err
	}
	previousMembers, err := r.readPreviousMembers(ctx, step)
	if err != nil {
		return err
	}
	entered := members.AndNot(previousMembers)
	exited := previousMembers.AndNot(members)

	result := r.results[step.Ref]
	result.Members = new(members.Count())
	result.Entered = new(entered.Count())
	result.Exited = new(exited.Count())
	if err := r.insertSet(ctx, "segment_bitmaps", members, step.Name); err != nil {
		return err
	}
	if err := r.insertSet(ctx, "change_bitmaps", entered, step.Name, string(plan.Entered)); err != nil {
		return err
	}
	return r.insertSet(ctx, "change_bitmaps", exited, step.Name, string(plan.Exited))
}

// readPreviousMembers returns the members in the segment's last successful build, mapped to the people that they are
// now. Without that mapping, a visitor who logs in would exit under one id and enter under another. In the SQL, attempt
// is a run id, and number is a dense id: the integer that stands for a person in bitmaps.
func (r *buildRun) readPreviousMembers(ctx context.Context, step *plan.Step) (bitmap.Set, error) {
	q := r.DB.NewQuery()
	membersSQL := fmt.Sprintf(`
		SELECT %s AS number, bucket FROM (SELECT bucket, bitmap FROM segment_bitmaps WHERE attempt = %s AND segment = %s)`,
		bitmap.DenseIDSQL, q.Bind(r.Builds[step.Ref].LastSuccess.RunID), q.Bind(step.Name))
	members, err := bitmap.CollectIDs(ctx, q, r.Aggregates.Snapshot.MapToPersonSQL(q, membersSQL))
	if err != nil {
		return nil, fmt.Errorf("reading the previous members: %w", err)
	}
	return members, nil
}

// insertSet writes set to table, as one row for each bucket (range of dense ids) of the set. The table's columns must
// be, in order: the run id, one column for each element of keys, bucket and bitmap. It writes no row for an empty set.
func (r *buildRun) insertSet(ctx context.Context, table string, set bitmap.Set, keys ...string) error {
	if set.Count() == 0 {
		return nil
	}
	q := r.DB.NewQuery()
	keyColumnsSQL := q.Bind(r.id)
	for _, key := range keys {
		keyColumnsSQL += ", " + q.Bind(key)
	}
	rowsSQL, err := set.BindRows(q)
	if err != nil {
		return err
	}
	sql := fmt.Sprintf("INSERT INTO %s SELECT %s, bucket, bitmap FROM (%s)", table, keyColumnsSQL, rowsSQL)
	if err := q.Exec(ctx, sql); err != nil {
		return fmt.Errorf("writing %s: %w", table, err)
	}
	return nil
}
