package live

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// idleCheckpointInterval is the time between two saves of the checkpoints while no value changes.
const idleCheckpointInterval = 10 * time.Second

// Checkpoint is the saved progress of the Maintainer for one tag or segment: a row of live_checkpoints.
type Checkpoint struct {
	// Epoch is the epoch of the definition's current build. An epoch is a series of builds with no edit between them.
	Epoch uint64
	// RunID identifies the latest build whose membership changes have all been processed. Its column is attempt.
	RunID uint64
	// Position is the latest clock time and commit timestamp as of which every person has been evaluated. Its columns
	// are clock and cutoff.
	Position
	// firedUntilMicros is a timestamp such that the triggers have fired for every row of live_values up to it. Its
	// column is told.
	firedUntilMicros int64
	// backlog is the progress beyond Position. It applies only to the build currentRunID.
	backlog      backlogCursor
	currentRunID uint64
}

// checkpointStore holds the most recently saved checkpoints, and decides when to save them again.
type checkpointStore struct {
	byRef map[buildstore.Ref]Checkpoint
	// backlog is the cursor for the next save.
	backlog backlogCursor
	// isDirty forces the next saveIfDue to save.
	isDirty bool
	// savedAtMicros is the firedUntilMicros of the last save, and savedAt its time by the wall clock.
	savedAtMicros int64
	savedAt       time.Time
}

// readCheckpoints returns all saved checkpoints.
func readCheckpoints(ctx context.Context, db *clickhouse.DB) (map[buildstore.Ref]Checkpoint, error) {
	const statement = `
		SELECT kind, name, epoch, attempt, clock, cutoff, told,
			current_run, backlog_clock, backlog_watermark, backlog_hash
		FROM live_checkpoints FINAL`
	checkpoints := map[buildstore.Ref]Checkpoint{}
	var kind, name string
	var c Checkpoint
	err := db.NewQuery().ForEachRow(ctx, statement, func() error {
		checkpoints[buildstore.Ref{Kind: expr.InputKind(kind), Name: name}] = c
		return nil
	}, &kind, &name, &c.Epoch, &c.RunID, &c.Now, &c.StoredWatermark, &c.firedUntilMicros,
		&c.currentRunID, &c.backlog.nowMicros, &c.backlog.storedWatermarkMicros, &c.backlog.nextHash)
	if err != nil {
		return nil, fmt.Errorf("reading live_checkpoints: %w", err)
	}
	return checkpoints, nil
}

// setBacklogCursor sets s.backlog and, if that is a change, makes s dirty.
func (s *checkpointStore) setBacklogCursor(cursor backlogCursor) {
	s.isDirty = s.isDirty || cursor != s.backlog
	s.backlog = cursor
}

// saveIfDue saves a checkpoint for each definition, if s is dirty or idleCheckpointInterval has passed. The triggers of
// all rows up to firedUntilMicros must have fired. firedUntilMicros also serves as the current time.
func (s *checkpointStore) saveIfDue(
	ctx context.Context, db *clickhouse.DB, definitions []*liveDefinition, firedUntilMicros int64,
) error {
	isDue := s.isDirty || firedUntilMicros-s.savedAtMicros >= idleCheckpointInterval.Microseconds()
	if len(definitions) == 0 || !isDue {
		return nil
	}
	return s.save(ctx, db, definitions, firedUntilMicros)
}

// save inserts a checkpoint for each of definitions, which must not be empty. The triggers of all rows up to
// firedUntilMicros must have fired.
func (s *checkpointStore) save(
	ctx context.Context, db *clickhouse.DB, definitions []*liveDefinition, firedUntilMicros int64,
) error {
	s.isDirty = false
	s.savedAt = time.Now()
	s.savedAtMicros = firedUntilMicros

	refs := make([]buildstore.Ref, len(definitions))
	checkpoints := make([]Checkpoint, len(definitions))
	for i, definition := range definitions {
		refs[i] = definition.Ref
		checkpoints[i] = Checkpoint{
			Epoch:            definition.currentBuild.LiveState.Epoch,
			RunID:            definition.processedBuild.RunID,
			Position:         definition.caughtUpAt,
			firedUntilMicros: firedUntilMicros,
			backlog:          s.backlog,
			currentRunID:     definition.currentBuild.RunID,
		}
		s.byRef[definition.Ref] = checkpoints[i]
		// Stay dirty, so that the checkpoint is saved as soon as the build is processed.
		if definition.hasUnprocessedBuild() {
			s.isDirty = true
		}
	}
	return db.Insert(ctx, "live_checkpoints", "",
		clickhouse.NewColumn("kind", refs, func(r *buildstore.Ref) string { return string(r.Kind) }),
		clickhouse.NewColumn("name", refs, func(r *buildstore.Ref) string { return r.Name }),
		clickhouse.NewColumn("epoch", checkpoints, func(c *Checkpoint) uint64 { return c.Epoch }),
		clickhouse.NewColumn("attempt", checkpoints, func(c *Checkpoint) uint64 { return c.RunID }),
		clickhouse.NewColumn("clock", checkpoints, func(c *Checkpoint) time.Time { return c.Now }),
		clickhouse.NewColumn("cutoff", checkpoints, func(c *Checkpoint) time.Time { return c.StoredWatermark }),
		clickhouse.NewColumn("told", checkpoints, func(c *Checkpoint) int64 { return c.firedUntilMicros }),
		clickhouse.NewColumn("current_run", checkpoints, func(c *Checkpoint) uint64 { return c.currentRunID }),
		clickhouse.NewColumn("backlog_clock", checkpoints, func(c *Checkpoint) int64 { return c.backlog.nowMicros }),
		clickhouse.NewColumn("backlog_watermark", checkpoints,
			func(c *Checkpoint) int64 { return c.backlog.storedWatermarkMicros }),
		clickhouse.NewColumn("backlog_hash", checkpoints, func(c *Checkpoint) uint64 { return c.backlog.nextHash }))
}
