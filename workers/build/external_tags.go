package build

import (
	"context"

	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
)

// insertListValues writes to tag_values the values of the tag that step builds. They come from the value list listID,
// which holds the id and value pairs of an upload or of a template. Each value goes to the person that its id now
// belongs to. It sets Unmatched in the step's result to the number of ids that belong to nobody.
func (r *buildRun) insertListValues(ctx context.Context, step *plan.Step, listID external.ListID) error {
	_, unmatchedCount, err := listID.CountMatches(ctx, r.DB)
	if err != nil {
		return err
	}
	r.results[step.Ref].Unmatched = new(int64(unmatchedCount))

	q := r.DB.NewQuery()
	return r.insertValues(ctx, q, q.Bind(step.Name), listID.BuildValuesSQL(q, r.Aggregates.Snapshot))
}

// insertTemplateValues runs the SQL of the tag's TagTemplate into a temporary value list, and writes that list to
// tag_values. It then drops the list, and only logs a failure to do so.
func (r *buildRun) insertTemplateValues(ctx context.Context, step *plan.Step) error {
	list := external.NewListWriter(r.DB)
	defer func() {
		if err := list.Drop(ctx, r.DB); err != nil {
			r.logger.Warn("cannot drop a template's rows; a later build will", "error", err)
		}
	}()
	templateRun := external.TemplateRun{
		TemplateCall:    step.TemplateCall,
		Clock:           r.Clock(step.AsOf),
		DB:              r.DB,
		StoredWatermark: r.Aggregates.Snapshot.StoredWatermark,
	}
	if err := templateRun.Execute(ctx, list); err != nil {
		return err
	}
	return r.insertListValues(ctx, step, list.ListID)
}
