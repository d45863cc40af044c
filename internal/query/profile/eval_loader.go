package profile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
)

// EvalContextLoader loads the inputs of expressions about individual people. Every aggregate over events is computed by
// the SQL of a build (aggregate.PointQuery), so a count has the same value everywhere. It is safe for concurrent use.
//
// Load takes tags, segments and traits from the person's stored profile. Rules and Destinations use it. LoadPlan and
// EvaluatePayloads instead compute tags, segments and traits from the person's events. The updates of live tags and
// segments, triggers and `footfall send` use them. A live tag or segment is one that is updated between builds.
type EvalContextLoader struct {
	Reader
	// Zone is the Project's time zone, in which look-backs count days.
	Zone *time.Location
}

// EvalSubject is a person for whom LoadPlan loads the data of an EvalPlan.
type EvalSubject struct {
	Person
	// HasEvents is true if the person is known to have a stored event. It saves a scan of the person's whole history.
	HasEvents bool
}

// EvalBounds restricts the events that are loaded, by their commit timestamp (the column stored_at).
type EvalBounds struct {
	// StoredWatermark hides the events that were stored after it. If it is zero, all stored events are visible.
	StoredWatermark time.Time
	// ImportWatermark, unless it is zero, also hides the imported events that were stored after it.
	ImportWatermark time.Time
}

// maxStoredWatermark is later than every commit timestamp, and within the range of DateTime64.
var maxStoredWatermark = time.Date(2200, time.January, 1, 0, 0, 0, 0, time.UTC)

// Load returns an EvalContext for the person of each typed id in ids, keyed by that id, with only the traits, tags,
// segments and counts that expressions read. Ids of the same person share one EvalContext. An unknown id gets an empty
// profile. Nil expressions are ignored. The error wraps isolate.ErrTooLarge if the values exceed maxProjectedBytes.
func (l EvalContextLoader) Load(
	ctx context.Context, config *configstore.Config, ids []string, expressions ...*expr.Node,
) (map[string]*EvalContext, error) {
	return l.LoadProjection(ctx, config, ids, Projection{}, expressions...)
}

// LoadProjection is Load, but also loads the fields that projection selects.
func (l EvalContextLoader) LoadProjection(
	ctx context.Context, config *configstore.Config, ids []string, projection Projection, expressions ...*expr.Node,
) (map[string]*EvalContext, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	inputs := CollectInputs(expressions...)
	projection = projection.withInputs(inputs)
	var builds buildstore.Index
	if projection.readsBuilds() {
		var err error
		builds, err = l.Catalog.RecentIndex(ctx)
		if err != nil {
			return nil, err
		}
	}
	profiles, err := l.getProjectedProfiles(ctx, NewBuildSet(config, builds), ids, &projectedRead{Projection: projection})
	if err != nil {
		return nil, err
	}
	var contexts []*EvalContext
	contextByID := map[string]*EvalContext{}
	contextByPerson := map[string]*EvalContext{}
	for i, profile := range profiles {
		if contextByPerson[profile.Person] == nil {
			contextByPerson[profile.Person] = &EvalContext{Profile: *profile}
			contexts = append(contexts, contextByPerson[profile.Person])
		}
		contextByID[ids[i]] = contextByPerson[profile.Person]
	}

	counts := slices.DeleteFunc(inputs, func(input expr.Input) bool { return input.Kind != expr.InputCount })
	countPlan := l.NewPlan(nil, time.Now())
	countPlan.addInputs(counts, time.Time{})
	if err := l.loadAggregates(ctx, countPlan, contexts, EvalBounds{}); err != nil {
		return nil, err
	}
	return contextByID, nil
}

// LoadPlan returns an EvalContext for each subject, in the same order, with the data that evalPlan needs.
func (l EvalContextLoader) LoadPlan(
	ctx context.Context, evalPlan *EvalPlan, subjects []*EvalSubject, bounds EvalBounds,
) ([]*EvalContext, error) {
	contexts := make([]*EvalContext, len(subjects))
	for i, subject := range subjects {
		contexts[i] = &EvalContext{
			Profile:  wire.Profile{Person: subject.CanonicalID, IDs: subject.IDs},
			snapshot: evalPlan.snapshot,
			// With an import watermark, the event that the caller knows of may be hidden.
			exists: subject.HasEvents && bounds.ImportWatermark.IsZero(),
		}
	}
	if err := l.loadAggregates(ctx, evalPlan, contexts, bounds); err != nil {
		return nil, err
	}
	if evalPlan.needsExistence {
		if err := l.loadExistence(ctx, evalPlan.clock, contexts, bounds); err != nil {
			return nil, err
		}
	}
	if evalPlan.ReadsBuilds() {
		if err := l.loadBuiltValues(ctx, evalPlan, contexts); err != nil {
			return nil, err
		}
	}
	return contexts, nil
}

// EvaluatePayloads returns the payload of a segment's trigger for each subject, as JSON objects in the same order. The
// payload is computed in the same way as membership, so the two agree. Look-backs end at now.
func (l EvalContextLoader) EvaluatePayloads(
	ctx context.Context, snapshot *EvalSnapshot, payload plan.Payload, subjects []*EvalSubject,
	now time.Time, bounds EvalBounds,
) ([]string, error) {
	if len(payload) == 0 {
		return slices.Repeat([]string{"{}"}, len(subjects)), nil
	}
	evalPlan := l.NewPlan(snapshot, now)
	evalPlan.addInputs(CollectInputs(payload.Nodes()...), time.Time{})
	contexts, err := l.LoadPlan(ctx, evalPlan, subjects, bounds)
	if err != nil {
		return nil, err
	}
	payloads := make([]string, len(contexts))
	for i, person := range contexts {
		payloads[i] = payload.EvaluateJSON(person.newEvaluator(time.Time{}))
	}
	return payloads, nil
}

// loadAggregates computes the queries of evalPlan for the people in contexts, in one statement. It sets the fields
// aggregates and index of each context.
func (l EvalContextLoader) loadAggregates(
	ctx context.Context, evalPlan *EvalPlan, contexts []*EvalContext, bounds EvalBounds,
) error {
	var keys []evalQueryKey
	var queries []aggregate.Query
	for key, query := range evalPlan.queries {
		keys = append(keys, key)
		queries = append(queries, query)
	}
	values, err := l.newPointQuery(contexts, bounds).Evaluate(ctx, l.DB, queries)
	if err != nil {
		return fmt.Errorf("aggregating the events of %d people: %w", len(contexts), err)
	}
	aggregates := make(map[evalQueryKey][]string, len(keys))
	for i, key := range keys {
		aggregates[key] = values[i]
	}
	for i, person := range contexts {
		person.aggregates = aggregates
		person.index = i
	}
	return nil
}

// loadExistence sets the field exists of each context to whether the person has an event within bounds. The query reads
// a person's whole history, so it skips the people who are already known to exist.
func (l EvalContextLoader) loadExistence(
	ctx context.Context, clock aggregate.Clock, contexts []*EvalContext, bounds EvalBounds,
) error {
	candidates := slices.DeleteFunc(slices.Clone(contexts), (*EvalContext).Exists)
	values, err := l.newPointQuery(candidates, bounds).Evaluate(ctx, l.DB, []aggregate.Query{clock.NewEveryoneQuery()})
	if err != nil {
		return fmt.Errorf("checking whether %d people have events: %w", len(candidates), err)
	}
	for i, person := range candidates {
		person.exists = values[0][i] != ""
	}
	return nil
}

// loadBuiltValues sets the tags and segments of each context from the builds that evalPlan reads.
func (l EvalContextLoader) loadBuiltValues(ctx context.Context, evalPlan *EvalPlan, contexts []*EvalContext) error {
	ids := make([]string, len(contexts))
	for i, person := range contexts {
		ids[i] = person.Person
	}
	// The BuildSet has only the tags that evalPlan reads. Traits are computed from events.
	builds := NewBuildSet(evalPlan.snapshot.Config, evalPlan.builds)
	projection := Projection{Tags: slices.Collect(maps.Keys(builds.Tags)), Segments: true}
	profiles, err := l.getProjectedProfiles(ctx, builds, ids, &projectedRead{Projection: projection})
	if err != nil {
		return fmt.Errorf("reading the built tags and segments of %d people: %w", len(contexts), err)
	}
	for i, profile := range profiles {
		contexts[i].Tags = profile.Tags
		contexts[i].Segments = profile.Segments
	}
	return nil
}

// newPointQuery returns a query over the events within bounds of the people in contexts.
func (l EvalContextLoader) newPointQuery(contexts []*EvalContext, bounds EvalBounds) aggregate.PointQuery {
	query := aggregate.PointQuery{
		Zone:            l.Zone,
		IDsByPerson:     make([][]string, len(contexts)),
		StoredWatermark: bounds.StoredWatermark,
		ImportWatermark: bounds.ImportWatermark,
	}
	if query.StoredWatermark.IsZero() {
		query.StoredWatermark = maxStoredWatermark
	}
	for i, person := range contexts {
		query.IDsByPerson[i] = person.IDs
	}
	return query
}
