// Package live incrementally maintains tags and segments between builds, and fires a segment's triggers when people
// enter or exit it. It runs in the rules worker.
//
// A [Maintainer] re-evaluates only the people whose values may have changed, and writes a row to live_values for each
// value that did. A build never fires a trigger itself: it only adds people to re-evaluate. So the last processed build
// plus the rows since are the single record of each person's membership, and a change fires once, whether a build or
// an event revealed it.
//
// An epoch is the series of builds of a definition between two edits, identified by the run id of its first build. Only
// a difference within one epoch is a change in people's behaviour.
package live

import (
	"context"
	"fmt"
	"maps"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
)

// Maintainer maintains all live tags, live segments and triggers of a Project, which must have only one. It is not safe
// for concurrent use. After an error, discard it and create another: all its state can be restored from ClickHouse.
type Maintainer struct {
	// Limits has defaults, which may be changed before the first call of Advance.
	Limits Limits

	db *clickhouse.DB
	// loader queries with the limits for an isolatedStep.
	loader      profile.EvalContextLoader
	deletionLog *deletionlog.Cache
	erasures    *deletionlog.Watcher

	// snapshot holds the config and the builds from which definitions was derived. It is nil until the first Advance.
	snapshot    *profile.EvalSnapshot
	definitions []*liveDefinition
	checkpoints checkpointStore
	tracker     dirtySetTracker
	// pass is the incomplete iteration over tracker.backlog, or nil.
	pass *backlogPass
	// setAside holds, by canonical id, the people whose evaluations are skipped because they exceeded a limit.
	setAside map[string]*setAsideEntry
	// nextReleaseAt and nextSizeCheckAt are the ends of the cooldowns of processReleased and setLargePeopleAside.
	nextReleaseAt, nextSizeCheckAt time.Time
	// lastRowMicros is the last result of allocateRowTimestamp.
	lastRowMicros int64
}

// NewMaintainer returns a Maintainer that resumes from the checkpoints of the previous one. reader must have no
// Replica, because the Maintainer compares against the current content of ClickHouse.
func NewMaintainer(
	ctx context.Context, reader profile.Reader, zone *time.Location, deletionLog *deletionlog.Cache,
) (*Maintainer, error) {
	db := reader.DB.WithMemoryLimit()
	reader.DB = db.WithMaxQueryMemory(isolate.MaxQueryMemoryBytes).WithMaxResultBytes(maxResultBytes)
	erasures, err := deletionlog.NewWatcher(ctx, deletionLog)
	if err != nil {
		return nil, err
	}
	m := &Maintainer{
		Limits:      defaultLimits,
		db:          db,
		loader:      profile.EvalContextLoader{Reader: reader, Zone: zone},
		deletionLog: deletionLog,
		erasures:    erasures,
		tracker:     dirtySetTracker{db: db, zone: zone, backlog: dirtySet{}},
		setAside:    map[string]*setAsideEntry{},
	}
	// The column told is Checkpoint.firedUntilMicros. New rows must be later than it, and than every stored row.
	const statement = `
		SELECT greatest(max(at), assumeNotNull((SELECT max(told) FROM live_checkpoints))) FROM live_values`
	if err := m.db.NewQuery().ScanRow(ctx, statement, &m.lastRowMicros); err != nil {
		return nil, fmt.Errorf("reading the latest timestamp in live_values: %w", err)
	}
	m.checkpoints.byRef, err = readCheckpoints(ctx, m.db)
	if err != nil {
		return nil, err
	}
	return m, nil
}

// BacklogSize returns the number of ids that await re-evaluation. While it is positive, call Advance without a pause.
func (m *Maintainer) BacklogSize() int { return len(m.tracker.backlog) }

// Advance re-evaluates, as of position, everyone who has a new event or a new identity link, and one batch of the
// backlog. It stores the changed values, fires their triggers, and saves the checkpoints if that is due. It returns
// deletionlog.ErrErased if a person has been erased since the previous call.
func (m *Maintainer) Advance(ctx context.Context, config *configstore.Config, position Position) error {
	if err := m.erasures.CheckErasures(ctx); err != nil {
		return err
	}
	isFirstCall := m.snapshot == nil
	if err := m.refreshDefinitions(ctx, config, position); err != nil {
		return fmt.Errorf("loading new builds: %w", err)
	}
	if isFirstCall {
		if err := m.resumeBacklogPass(ctx); err != nil {
			return fmt.Errorf("restoring the backlog: %w", err)
		}
	}
	// The clock of a build's node may be ahead of this one's, and a row that is older than its build is ignored.
	for _, definition := range m.definitions {
		position = position.clampToMin(definition.currentBuild.position())
	}
	if m.pass != nil {
		position = position.clampToMin(m.pass.startedAt)
	}
	active, err := m.tracker.advanceTo(ctx, position, m.deletionLog.HasUndoOrExpiry())
	if err != nil {
		return fmt.Errorf("finding the people to re-evaluate: %w", err)
	}
	// Many people may have become active during downtime. In the backlog, they do not delay those with newer events.
	if isFirstCall && len(active) > m.Limits.BatchSize {
		m.tracker.backlog.addAll(active)
		clear(active)
	}
	for len(active) > 0 {
		if err := m.processBatch(ctx, m.definitions, active.takeBatch(m.Limits.BatchSize), position); err != nil {
			return err
		}
	}
	if err := m.processBacklogBatch(ctx, position); err != nil {
		return err
	}
	if err := m.processReleased(ctx, position); err != nil {
		return err
	}
	return m.checkpoints.saveIfDue(ctx, m.db, m.definitions, m.allocateRowTimestamp(position))
}

// refreshDefinitions rebuilds m.snapshot and m.definitions if config or any build has changed, and calls adoptBuild for
// each definition. It omits a definition that is suspended or whose build is not up to date.
func (m *Maintainer) refreshDefinitions(ctx context.Context, config *configstore.Config, position Position) error {
	builds, err := m.loader.Catalog.CurrentIndex(ctx)
	if err != nil {
		return err
	}
	if m.snapshot != nil && m.snapshot.Config == config && maps.EqualFunc(m.snapshot.Builds, builds, isSameBuild) {
		return nil
	}
	m.snapshot, err = m.loader.LoadSnapshot(ctx, config, builds, position.Now)
	if err != nil {
		return err
	}

	previous := map[buildstore.Ref]*liveDefinition{}
	for _, definition := range m.definitions {
		previous[definition.Ref] = definition
	}
	m.definitions = nil
	for _, step := range m.snapshot.Graph.Order {
		if !step.IsLiveOrHasTriggers() || step.Suspended || !m.snapshot.IsUpToDate(step.Ref) {
			continue
		}
		definition := previous[step.Ref]
		if definition == nil {
			definition = &liveDefinition{}
		}
		definition.Definition = step.Definition
		m.definitions = append(m.definitions, definition)
		if err := m.adoptBuild(ctx, definition, builds[step.Ref].LastSuccess, position); err != nil {
			return err
		}
	}
	m.tracker.setQueries(m.listWatchedQueries(position.Now))
	return nil
}

// isSameBuild reports whether a and b have the same last successful build.
func isSameBuild(a, b buildstore.Entry) bool { return a.LastSuccess.RunID == b.LastSuccess.RunID }

// allocateRowTimestamp returns the timestamp, in Unix microseconds, for the next rows of live_values: position.Now, but
// always later than the previous result.
func (m *Maintainer) allocateRowTimestamp(position Position) int64 {
	m.lastRowMicros = max(m.lastRowMicros+1, position.Now.UnixMicro())
	return m.lastRowMicros
}
