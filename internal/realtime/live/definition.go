package live

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/bitmap"
)

// liveDefinition is the Maintainer's state for one tag or segment that is live or has triggers. A live tag or segment
// is one that is updated between builds.
type liveDefinition struct {
	*plan.Definition
	// currentBuild is the latest successful build, which readers see.
	currentBuild loadedBuild
	// processedBuild is the latest build whose membership changes have all been passed to the triggers. It differs from
	// currentBuild until everyone whom currentBuild may have changed has been re-evaluated.
	processedBuild loadedBuild
	// caughtUpAt is the latest position as of which every person has been evaluated.
	caughtUpAt Position
	// suppressAll is true if an import or its undo between the two builds may have changed anyone's membership. No
	// trigger fires until currentBuild is processed.
	suppressAll bool
	// shiftedTags holds the names of the tags that the segment reads and whose values an erasure between the two builds
	// may have changed for other people. It is empty if there was no erasure.
	shiftedTags []string
}

// loadedBuild is a build result and, for a segment, a bitmap of its members' dense ids. A dense id is the integer that
// stands for a person's id in bitmaps.
type loadedBuild struct {
	buildstore.Result
	members bitmap.Set
}

// position returns the clock time and the commit timestamp as of which the build was computed.
func (b *loadedBuild) position() Position {
	return Position{Now: b.BuiltAt, StoredWatermark: time.UnixMicro(b.LiveState.WatermarkMicros)}
}

func (d *liveDefinition) hasUnprocessedBuild() bool {
	return d.processedBuild.RunID != d.currentBuild.RunID
}

// canChange reports whether an evaluation can change a value. A segment that has triggers and is not live changes only
// when it has a new build.
func (d *liveDefinition) canChange() bool { return d.Live || d.hasUnprocessedBuild() }

// markCaughtUp records that every change up to position is processed: the current build becomes the processed one, and
// suppressAll and shiftedTags are cleared. A definition that is not live is caught up only to the position of that
// build.
func (d *liveDefinition) markCaughtUp(position Position) {
	d.processedBuild = d.currentBuild
	d.suppressAll = false
	d.shiftedTags = nil
	if d.Live {
		d.caughtUpAt = position
	} else {
		d.caughtUpAt = d.currentBuild.position()
	}
}

// adoptBuild makes build the current build of definition, and schedules the re-evaluation of everyone whose value may
// change as a result. It does nothing if build is already current. For a new or edited definition it also calls
// restoreCheckpoint, which can fire triggers.
func (m *Maintainer) adoptBuild(
	ctx context.Context, definition *liveDefinition, build buildstore.Result, position Position,
) error {
	if definition.currentBuild.RunID == build.RunID {
		return nil
	}
	// An epoch is a series of builds with no edit between them. It also counts as new for a definition that this
	// Maintainer has not seen before.
	isNewEpoch := definition.currentBuild.LiveState.Epoch != build.LiveState.Epoch
	var err error
	definition.currentBuild, err = m.loadBuild(ctx, build)
	if err != nil {
		return err
	}
	if isNewEpoch {
		if err := m.restoreCheckpoint(ctx, definition, position); err != nil {
			return err
		}
	}
	m.checkpoints.isDirty = true
	// The ids that the pass has processed may have to be evaluated again for this build.
	m.discardBacklogPass()

	if definition.Live {
		rewindTo := definition.caughtUpAt
		if definition.hasUnprocessedBuild() {
			rewindTo = definition.currentBuild.position()
		}
		m.tracker.rewindTo(rewindTo)
	}
	if !definition.hasUnprocessedBuild() || definition.Kind != expr.InputSegment {
		return nil
	}
	if err := m.enqueueBuildDifference(ctx, definition); err != nil {
		return err
	}
	return m.updateSuppression(ctx, definition)
}

// restoreCheckpoint sets processedBuild and caughtUpAt from the definition's checkpoint, and replays the triggers that
// may not have fired. If the checkpoint is of another epoch, the epoch's first build counts as processed, so the first
// build after an edit fires nothing. If the processed build no longer exists, it logs a warning and treats the current
// build as processed.
func (m *Maintainer) restoreCheckpoint(ctx context.Context, definition *liveDefinition, position Position) error {
	checkpoint := m.checkpoints.byRef[definition.Ref]
	epoch := definition.currentBuild.LiveState.Epoch
	if checkpoint.Epoch != epoch {
		// An epoch is identified by the run id of its first build.
		checkpoint.RunID = epoch
		checkpoint.Position = Position{}
	}
	build, err := buildstore.ReadResult(ctx, m.db, definition.Ref, checkpoint.RunID)
	if err != nil {
		return err
	}
	definition.processedBuild, err = m.loadBuild(ctx, build)
	if err != nil {
		return err
	}
	if build.RunID == 0 || !m.loader.Catalog.IsComplete(build, definition.processedBuild.members) {
		slog.Warn("the last processed build no longer exists; resuming from the current build",
			"object", definition.String())
		definition.processedBuild = definition.currentBuild
	}
	definition.caughtUpAt = checkpoint.clampToMin(definition.processedBuild.position())
	return m.replayTriggers(ctx, definition, checkpoint.firedUntilMicros, position)
}

// loadBuild returns build together with its member bitmap, which it loads only for a segment.
func (m *Maintainer) loadBuild(ctx context.Context, build buildstore.Result) (loadedBuild, error) {
	if build.Kind != expr.InputSegment {
		return loadedBuild{Result: build}, nil
	}
	members, err := m.loader.Catalog.LoadMembers(ctx, build)
	if err != nil {
		return loadedBuild{}, err
	}
	return loadedBuild{Result: build, members: members}, nil
}

// enqueueBuildDifference adds to the backlog everyone whose recorded membership of segment may differ from its current
// build: the people who are in only one of the processed and the current build, and everyone with a row in live_values
// since the processed build.
func (m *Maintainer) enqueueBuildDifference(ctx context.Context, segment *liveDefinition) error {
	current := segment.currentBuild.members
	processed := segment.processedBuild.members
	q := m.db.NewQuery()
	difference, err := current.AndNot(processed).Or(processed.AndNot(current)).BindRows(q)
	if err != nil {
		return err
	}
	// The column number is the dense id, and the column person is empty for a dense id whose person was erased.
	statement := fmt.Sprintf(`
		SELECT person FROM people WHERE number IN (SELECT %s FROM (%s)) AND person != ''
		UNION ALL SELECT id FROM live_values WHERE %s AND at >= %s`,
		bitmap.DenseIDSQL, difference, buildRefFilterSQL(q, segment.Ref),
		q.Bind(segment.processedBuild.BuiltAt.UnixMicro()))
	var id string
	err = q.ForEachRow(ctx, statement, func() error {
		m.tracker.backlog.add(id, false)
		return nil
	}, &id)
	if err != nil {
		return fmt.Errorf("comparing the builds of %s: %w", segment.Ref, err)
	}
	return nil
}

// updateSuppression sets segment.suppressAll if an import or the undo of an import happened between the segment's
// processed and current build, and segment.shiftedTags if an erasure did. It does so only for a segment that has
// triggers and reads another object's value from a build. Such a value can change for one person because another
// person's events were imported or deleted.
func (m *Maintainer) updateSuppression(ctx context.Context, segment *liveDefinition) error {
	evalPlan := m.newPlan(segment.currentBuild.BuiltAt, segment)
	if len(segment.Triggers) == 0 || !evalPlan.ReadsBuilds() {
		return nil
	}
	after := segment.processedBuild.position().StoredWatermark
	until := segment.currentBuild.position().StoredWatermark
	q := m.db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT toBool(countIf(NOT is_erasure)), toBool(countIf(is_erasure)) FROM (
			SELECT 0 AS is_erasure FROM events WHERE import_id != '' AND %s
			UNION ALL SELECT kind = 'erasure' AS is_erasure FROM removals
			WHERE (subject != '' OR kind = 'erasure') AND opened_at <= %s AND %s > %s)`,
		q.StoredBetweenSQL(after, until), q.BindTime(until), deletionlog.PropagatedAtSQL, q.BindTime(after))
	var hasErasure bool
	if err := q.ScanRow(ctx, statement, &segment.suppressAll, &hasErasure); err != nil {
		return fmt.Errorf("checking for imports and deletions between the builds of %s: %w", segment.Ref, err)
	}
	segment.shiftedTags = nil
	if hasErasure {
		segment.shiftedTags = evalPlan.ListRelativeTags()
	}
	return nil
}

// newPlan returns a plan that evaluates definitions with look-backs that end at now.
func (m *Maintainer) newPlan(now time.Time, definitions ...*liveDefinition) *profile.EvalPlan {
	evalPlan := m.loader.NewPlan(m.snapshot, now)
	for _, definition := range definitions {
		evalPlan.AddDefinition(definition.Definition)
	}
	return evalPlan
}

// filterLive returns the definitions that have spec.refresh: Live.
func filterLive(definitions []*liveDefinition) []*liveDefinition {
	var live []*liveDefinition
	for _, definition := range definitions {
		if definition.Live {
			live = append(live, definition)
		}
	}
	return live
}

// listWatchedQueries returns the aggregates whose events can change the value of a live definition.
func (m *Maintainer) listWatchedQueries(now time.Time) []aggregate.Query {
	live := filterLive(m.definitions)
	queries := m.newPlan(now, live...).Queries()
	for _, definition := range live {
		// If merely existing gives a person a value, as with !did('Order'), then any first event can change it.
		if m.snapshot.EvaluateEmptyPerson(definition.Definition) != "" {
			return append(queries, aggregate.Clock{Zone: m.loader.Zone, Now: now}.NewEveryoneQuery())
		}
	}
	return queries
}
