package build

import (
	"context"
	"errors"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/query/dataset"
)

// buildDataset writes the rows of a dataset. A problem with its inputs, such as a missing table, is recorded as the
// Error of the step's result, and buildDataset then returns nil. On success it sets the result's Dataset statistics.
func (r *buildRun) buildDataset(ctx context.Context, step *plan.Step) error {
	result := r.results[step.Ref]
	stats, err := dataset.Build(ctx, r.View, r.id, step.Definition, r.options.Definitions)
	if inputErr, isInputError := errors.AsType[dataset.InputError](err); isInputError {
		result.Error = inputErr.Error()
		return nil
	}
	if err != nil {
		return err
	}
	result.Dataset = stats
	return nil
}
