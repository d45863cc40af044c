package build

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// maxConcurrentBatches is more than 1 because most statements keep only a few of ClickHouse's threads busy.
const maxConcurrentBatches = 3

// buildStage builds batches concurrently, so none may depend on another. A batch is either one step (an object to
// build), or several tags that groupIntoBatches has put together. It then adds the results to r.Builds, for the later
// stages to read. It advances r.id past any retries, so that no object has a lower run id than the dependencies that it
// was built from.
func (r *buildRun) buildStage(ctx context.Context, batches [][]*plan.Step) error {
	start := time.Now()
	steps := slices.Concat(batches...)
	for _, step := range steps {
		r.results[step.Ref] = r.newResult(step)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(maxConcurrentBatches)
	for _, batch := range batches {
		group.Go(func() error { return r.buildBatch(groupCtx, batch) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	for _, step := range steps {
		result := r.results[step.Ref]
		if result.Error == "" {
			r.addWarnings(ctx, step)
		}
		r.Builds.Record(*result)
		r.id = max(r.id, result.RunID)
		if result.Error != "" {
			r.logger.Error("not built", "object", step.String(), "error", result.Error)
		} else {
			r.logger.Info("built", "object", step.String(), "took", time.Since(start).Round(time.Millisecond))
		}
	}
	return nil
}

// buildBatch builds steps. If a step fails because of its own definition, buildBatch sets the Error of its result and
// returns nil. It builds nothing if a dependency has failed. If ClickHouse rejects a batch of several steps, it builds
// each on its own, so that only the step that is the cause fails. If one step exceeds a limit, it is built without the
// people who are the cause, if there are any.
//
// A transient error is retried, and ends the run if it persists. The exception is an error in a template's own SQL,
// which is then that tag's failure: a template may read a remote table, whose outage must not stop all other builds.
func (r *buildRun) buildBatch(ctx context.Context, steps []*plan.Step) error {
	firstResult := r.results[steps[0].Ref]
	if firstResult.UpstreamFailed {
		return nil
	}
	lastRun, err := r.retryTransient(ctx, func(run *buildRun) error {
		run.resetResults(steps)
		if steps[0].TemplateCall != nil {
			// A template has a time limit of its own.
			return run.buildByKind(ctx, steps)
		}
		return run.runWithStepTimeout(ctx, func(ctx context.Context) error { return run.buildByKind(ctx, steps) })
	})
	if err == nil {
		return nil
	}
	if templateErr, isTemplateError := errors.AsType[*external.TemplateError](err); isTemplateError {
		firstResult.Error = templateErr.Message
		firstResult.WaitingForData = templateErr.WaitingForData
		return nil
	}
	next := lastRun.withNextID()
	if len(steps) == 1 && steps[0].TemplateCall == nil && isLimitError(err) {
		err = next.buildWithoutExpensivePeople(ctx, steps[0], err)
		if err == nil {
			return nil
		}
		// The result may have the statistics of a probe.
		next.resetResults(steps)
		firstResult.LimitFailureCount = r.Builds[steps[0].Ref].Latest.LimitFailureCount + 1
	}
	message, isStepFailure := describeStepFailure(err)
	if !isStepFailure {
		return fmt.Errorf("building %s: %w", steps[0].Ref, err)
	}
	if len(steps) == 1 {
		firstResult.Error = message
		return nil
	}
	for _, step := range steps {
		if err := next.buildBatch(ctx, []*plan.Step{step}); err != nil {
			return err
		}
	}
	return nil
}

// describeStepFailure returns the message for the status of a step that has failed with err. It returns false if the
// cause is not the step itself, but for example an outage of ClickHouse.
func describeStepFailure(err error) (string, bool) {
	if errors.Is(err, errStepTimeout) {
		return err.Error(), true
	}
	message, isServerError := clickhouse.ServerErrorMessage(err)
	return message, isServerError && !isTransient(err)
}

// buildByKind writes the rows of a batch, and fills in the statistics in its results.
func (r *buildRun) buildByKind(ctx context.Context, steps []*plan.Step) error {
	step := steps[0]
	switch {
	case step.Match != nil:
		return r.buildSegment(ctx, step)
	case step.Experiment != nil:
		return r.buildDataset(ctx, step)
	case step.InsightQuery != nil:
		return r.buildInsight(ctx, step)
	}
	return r.buildTags(ctx, steps)
}

// withNextID returns a copy of r that shares its View and results, but writes under the next run id. That abandons
// whatever rows a failed statement has left under r.id.
func (r *buildRun) withNextID() *buildRun {
	next := *r
	next.id++
	return &next
}

// resetResults overwrites the result of each step with a new one that has the run id r.id. It does not write to the map
// r.results, which concurrent batches read.
func (r *buildRun) resetResults(steps []*plan.Step) {
	for _, step := range steps {
		*r.results[step.Ref] = *r.newResult(step)
	}
}

// newResult returns the result of step with no statistics yet. If one of the step's dependencies has failed in this
// run, the result has UpstreamFailed and an Error.
func (r *buildRun) newResult(step *plan.Step) *buildstore.Result {
	builtFor := r.Now
	if !step.AsOf.IsZero() {
		// AsOf is the midnight that ends the date which the step is built for.
		builtFor = step.AsOf.Add(-time.Millisecond)
	}
	result := &buildstore.Result{
		Ref:           step.Ref,
		RunID:         r.id,
		BuiltAt:       r.Now,
		Version:       step.Version,
		ScheduledDate: r.options.ScheduledDate,
		Requests:      step.Requests,
		BuiltFor:      v1alpha1.Date(builtFor.In(r.Zone).Format(time.DateOnly)),
	}
	if step.IsLiveOrHasTriggers() {
		result.LiveState = r.newLiveState(step)
	}
	for _, dependency := range step.Dependencies() {
		upstream := r.results[dependency]
		if upstream == nil || upstream.Error == "" {
			continue
		}
		result.UpstreamFailed = true
		result.WaitingForData = upstream.WaitingForData
		if upstream.WaitingForData {
			result.Error = fmt.Sprintf("waiting for %s, which waits for data", dependency)
		} else {
			result.Error = fmt.Sprintf("waiting for %s, whose build failed", dependency)
		}
		break
	}
	return result
}

// newLiveState returns the state from which the rules worker maintains this build of step. It starts a new epoch (a
// series of builds with no edit between them, within which triggers fire) only if the step's version has changed.
func (r *buildRun) newLiveState(step *plan.Step) buildstore.LiveState {
	state := buildstore.LiveState{
		Epoch:           r.id,
		WatermarkMicros: r.Aggregates.Snapshot.StoredWatermark.UnixMicro(),
		Live:            step.Live,
	}
	if previous := r.Builds[step.Ref].LastSuccess; previous.Version == step.Version {
		state.Epoch = previous.LiveState.Epoch
	}
	return state
}
