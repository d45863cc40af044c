package build

import (
	"context"
	"errors"

	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/query/insight"
)

// buildInsight runs an insight's query, and stores a summary of the query result in the step's build result. It writes
// no rows. If the query result is too large, it sets the build result's Error and returns nil.
func (r *buildRun) buildInsight(ctx context.Context, step *plan.Step) error {
	result := r.results[step.Ref]
	privacy := insight.PrivacyPolicy{MinGroupSize: catalog.MinGroupSize}
	answer, err := insight.Execute(ctx, r.View, step.InsightQuery, privacy)
	if errors.Is(err, insight.ErrTooLarge) {
		result.Error = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	result.Insight = insight.ToStats(answer)
	return nil
}
