package build

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/external"
	"footfall.dev/footfall/internal/builds/namecheck"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/query/dataset"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/promoted"
)

// RunOptions holds the inputs of a run, which is one execution of the build Job.
type RunOptions struct {
	DB *clickhouse.DB
	// Zone is the Project's time zone.
	Zone *time.Location
	// Definitions holds all of the Project's objects, due or not.
	Definitions []*plan.Definition
	// Now is the time that the build is as of.
	Now time.Time
	// StoredWatermark is the commit timestamp up to which the run reads events.
	StoredWatermark time.Time
	// ScheduledDate is the date, as YYYY-MM-DD, of the latest daily build whose start time has passed.
	ScheduledDate string
	// SnapshotDays is the number of days before today whose last builds the garbage collector keeps.
	SnapshotDays int
	// StepTimeout bounds one attempt at a shared scan or at a step. The default grows with the number of stored events.
	StepTimeout time.Duration
	// RetryDelay is the pause before the first retry after a transient error. The default is two seconds.
	RetryDelay time.Duration
	// Logger receives the run's progress. The default is slog.Default().
	Logger *slog.Logger
}

// buildRun is the state of one run. It writes every row under its id, and readers ignore those rows until the run
// appends its results to the table builds. So a run that is killed, or that overlaps another, does no harm.
type buildRun struct {
	// View gives the data that the run reads. Its Builds include the objects that the run has built so far.
	*predicate.View
	options RunOptions
	logger  *slog.Logger
	id      uint64
	// results has an entry for each object that the run has started to build, or has found deleted.
	results map[buildstore.Ref]*buildstore.Result
	// nameChecker is shared by all steps, so that a name is looked up once in a run.
	nameChecker *namecheck.Checker
	// stepTimeout bounds one attempt at a shared scan or at a step, and probeTimeout one trial build from a few people.
	stepTimeout, probeTimeout time.Duration
}

// RunDueSteps builds those of options.Definitions that are due, and records that the objects which are no longer among
// them have been deleted. If ClickHouse rejects the statements of one object, that is recorded as the failure of that
// object's build, unless the error is transient, such as too many parts. Exceeding options.StepTimeout is such a
// failure too. Any other error ends the run, and readers see no change. After publishing the results it drops the data
// of old runs, and only logs a failure to do so.
func RunDueSteps(ctx context.Context, options RunOptions) error {
	builds, err := buildstore.ReadIndex(ctx, options.DB)
	if err != nil {
		return err
	}
	err = external.ResolveInputs(ctx, options.DB, options.Definitions, builds, options.Zone, options.Now)
	if err != nil {
		return err
	}
	graph := plan.NewGraph(options.Definitions, builds)
	dueSteps := graph.ListDueSteps(builds, options.ScheduledDate, options.Now)
	removedRefs := graph.ListRemovedRefs(builds)

	r := newBuildRun(options, builds)
	r.logger.Info("building", "due", len(dueSteps), "removed", len(removedRefs), "run", r.id)
	if len(dueSteps) == 0 && len(removedRefs) == 0 {
		return nil
	}
	if err := r.removeObjects(ctx, removedRefs); err != nil {
		return err
	}
	if len(dueSteps) > 0 {
		if err := r.buildSteps(ctx, dueSteps); err != nil {
			return err
		}
	}
	if err := r.publishResults(ctx); err != nil {
		return err
	}
	if err := r.collectGarbage(ctx); err != nil {
		r.logger.Warn("cannot drop old builds; the next build will", "error", err)
	}
	return nil
}

// newBuildRun returns a run with a new run id and no results. builds has the earlier builds of each object.
func newBuildRun(options RunOptions, builds buildstore.Index) *buildRun {
	suspended := map[buildstore.Ref]bool{}
	for _, definition := range options.Definitions {
		suspended[definition.Ref] = definition.Suspended
	}
	return &buildRun{
		View:    &predicate.View{DB: options.DB, Zone: options.Zone, Now: options.Now, Builds: builds, Suspended: suspended},
		options: options,
		logger:  cmp.Or(options.Logger, slog.Default()),
		id:      builds.NewRunID(options.Now),
		results: map[buildstore.Ref]*buildstore.Result{},

		nameChecker: &namecheck.Checker{},
	}
}

// removeObjects records in r.results that the objects in refs have been deleted, as a result with no version. It also
// drops the ClickHouse view of each dataset among them.
func (r *buildRun) removeObjects(ctx context.Context, refs []buildstore.Ref) error {
	for _, ref := range refs {
		r.results[ref] = &buildstore.Result{Ref: ref, RunID: r.id, BuiltAt: r.Now}
		if ref.Kind != plan.KindDataset {
			continue
		}
		if err := dataset.DropView(ctx, r.DB, ref.Name); err != nil {
			return err
		}
	}
	return nil
}

// buildSteps builds steps, which are in dependency order, and fills in r.results. It also updates the partial
// aggregates beforehand, and the tables for look-ups by person afterwards.
func (r *buildRun) buildSteps(ctx context.Context, steps []*plan.Step) error {
	previousRunID := r.Builds.LastRunID()
	if _, err := r.retryTransient(ctx, func(*buildRun) error { return r.initTimeouts(ctx) }); err != nil {
		return err
	}
	if err := r.aggregateNewEvents(ctx, steps); err != nil {
		return err
	}
	batches, otherSteps := r.groupIntoBatches(steps)
	if err := r.buildStage(ctx, batches); err != nil {
		return err
	}
	for _, step := range otherSteps {
		if err := r.buildStage(ctx, [][]*plan.Step{{step}}); err != nil {
			return err
		}
	}
	return r.updateProfileIndex(ctx, previousRunID)
}

// aggregateNewEvents sets r.Aggregates, and stores the partial aggregates (summaries of events) that steps need for the
// events that are new. For a full build, all events are new.
//
// Storing them is only an optimization, so if ClickHouse rejects it with an error that is not transient, the run
// continues.
func (r *buildRun) aggregateNewEvents(ctx context.Context, steps []*plan.Step) error {
	start := time.Now()
	if plan.NeedsFullBuild(steps, r.Builds) {
		// No tag reuses its previous values either, since its lineage then matches no manifest.
		r.logger.Info("a full build was requested; reading all events again")
		if err := aggregate.DiscardManifests(ctx, r.DB, r.id); err != nil {
			return err
		}
	}
	fields, err := promoted.ReadCatalog(ctx, r.DB)
	if err != nil {
		return err
	}
	r.DB = r.DB.WithFieldColumns(fields.ListReadableColumns())
	store, err := aggregate.OpenStore(ctx, r.DB, r.Zone, r.id, r.options.StoredWatermark)
	if err != nil {
		return err
	}
	r.Aggregates = store

	err = r.updateStoredAggregates(ctx, steps)
	if message, isServerError := clickhouse.ServerErrorMessage(err); isServerError && !isTransient(err) {
		r.logger.Warn("cannot share scans, so each tag and segment will make its own", "error", message)
	} else if err != nil {
		return fmt.Errorf("reading new events: %w", err)
	}
	r.logger.Info("read the new events", "took", time.Since(start).Round(time.Millisecond))
	return nil
}

// updateStoredAggregates extends the partial aggregates that steps need and, if one of them is an insight, the event
// index.
func (r *buildRun) updateStoredAggregates(ctx context.Context, steps []*plan.Step) error {
	_, err := r.updatePartialsInHalves(ctx, aggregate.GroupByState(r.listAggregateQueries(steps)))
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(steps, func(step *plan.Step) bool { return step.InsightQuery != nil }) {
		return nil
	}
	_, err = r.retryTransient(ctx, func(run *buildRun) error { return r.Aggregates.UpdateEventIndex(ctx, run.id) })
	return err
}

// updatePartialsInHalves stores the partial aggregates of queriesByState in shared scans. If that exceeds a memory or
// time limit, it stores each half separately. It skips a single state that exceeds one, whose readers then scan the
// events themselves. It returns a copy of r with a run id that it has not used.
func (r *buildRun) updatePartialsInHalves(ctx context.Context, queriesByState [][]aggregate.Query) (*buildRun, error) {
	lastRun, err := r.retryTransient(ctx, func(run *buildRun) error {
		return r.runWithStepTimeout(ctx, func(ctx context.Context) error {
			return r.Aggregates.UpdatePartials(ctx, run.id, slices.Concat(queriesByState...))
		})
	})
	nextRun := lastRun.withNextID()
	if !isLimitError(err) {
		return nextRun, err
	}
	if len(queriesByState) <= 1 {
		r.logger.Warn("cannot store an aggregate, so each object that reads it will make its own scan", "error", err)
		return nextRun, nil
	}
	middle := len(queriesByState) / 2
	nextRun, err = nextRun.updatePartialsInHalves(ctx, queriesByState[:middle])
	if err != nil {
		return nextRun, err
	}
	return nextRun.updatePartialsInHalves(ctx, queriesByState[middle:])
}

// publishResults appends r.results to the table builds, which makes the run's rows visible to readers.
func (r *buildRun) publishResults(ctx context.Context) error {
	var results []buildstore.Result
	for _, result := range r.results {
		results = append(results, *result)
	}
	return buildstore.AppendResults(ctx, r.DB, results)
}
