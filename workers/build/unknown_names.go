package build

import (
	"context"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/builds/plan"
)

// addWarnings sets UnknownNames in the result of step, which has been built. It also copies the result's warnings to
// the statistics of a dataset, which has warnings of its own. It only logs an error, which must not fail the build.
func (r *buildRun) addWarnings(ctx context.Context, step *plan.Step) {
	result := r.results[step.Ref]
	request := namecheck.Request{
		Names:         step.ListNamesToCheck(r.Builds),
		DefinedEvents: step.DefinedEvents,
		MinPeople:     catalog.MinGroupSize,
	}
	_, err := r.retryTransient(ctx, func(*buildRun) error {
		var err error
		result.UnknownNames, err = r.nameChecker.FindUnknown(ctx, r.DB, request)
		return err
	})
	if err != nil {
		r.logger.Warn("cannot check for unknown names", "object", step.String(), "error", err)
	}
	if step.Experiment == nil {
		return
	}
	for _, warning := range result.ListWarnings() {
		datasetWarning := v1alpha1.DatasetWarning{Reason: warning.Reason, Message: warning.Message}
		result.Dataset.Warnings = append(result.Dataset.Warnings, datasetWarning)
	}
}
