package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/zeebo/xxh3"
)

// The backlog holds the ids to re-evaluate at low priority, such as after a build or at midnight. It is only in memory,
// and a new Maintainer computes it again. It is processed in passes, each in ascending order of the ids' hashes, so one
// saved hash tells a new Maintainer which ids to skip.

// backlogPass is one iteration over the ids that were in the backlog at startedAt.
type backlogPass struct {
	startedAt Position
	// pending holds the ids that are not processed yet, sorted by hash.
	pending []hashedID
}

// hashedID is an id, such as user:42, and its hashID.
type hashedID struct {
	id   string
	hash uint64
}

// backlogCursor is the saved progress of a backlogPass. It is zero if no pass is incomplete.
type backlogCursor struct {
	// nowMicros and storedWatermarkMicros are the fields of backlogPass.startedAt, in Unix microseconds.
	nowMicros, storedWatermarkMicros int64
	// nextHash is the hash of the first pending id.
	nextHash uint64
}

// hashID returns the sort key of id in a backlogPass. Checkpoints store its results, so it must not change.
func hashID(id string) uint64 { return xxh3.HashString(id) }

// newBacklogPass returns a pass over the ids that are in backlog at position.
func newBacklogPass(backlog dirtySet, position Position) *backlogPass {
	pending := make([]hashedID, 0, len(backlog))
	for id := range backlog {
		pending = append(pending, hashedID{id: id, hash: hashID(id)})
	}
	slices.SortFunc(pending, func(a, b hashedID) int { return cmp.Compare(a.hash, b.hash) })
	return &backlogPass{startedAt: position, pending: pending}
}

// takeBatch removes the next ids, at most size, from p and from backlog, and returns them.
func (p *backlogPass) takeBatch(backlog dirtySet, size int) dirtySet {
	size = min(size, len(p.pending))
	batch := dirtySet{}
	for _, entry := range p.pending[:size] {
		batch[entry.id] = backlog[entry.id]
		delete(backlog, entry.id)
	}
	p.pending = p.pending[size:]
	return batch
}

// processBacklogBatch re-evaluates the next batch of the current pass, or of a new one. After the last batch of a pass,
// it marks every definition as caught up.
func (m *Maintainer) processBacklogBatch(ctx context.Context, position Position) error {
	if m.pass == nil {
		m.pass = newBacklogPass(m.tracker.backlog, position)
	}
	batch := m.pass.takeBatch(m.tracker.backlog, m.Limits.BatchSize)
	if err := m.processBatch(ctx, m.definitions, batch, position); err != nil {
		return err
	}
	if len(m.pass.pending) > 0 {
		m.checkpoints.setBacklogCursor(backlogCursor{
			nowMicros:             m.pass.startedAt.Now.UnixMicro(),
			storedWatermarkMicros: m.pass.startedAt.StoredWatermark.UnixMicro(),
			nextHash:              m.pass.pending[0].hash,
		})
		return nil
	}

	caughtUpAt := position
	if m.BacklogSize() > 0 {
		caughtUpAt = m.pass.startedAt
	}
	for _, definition := range m.definitions {
		definition.markCaughtUp(caughtUpAt)
	}
	m.discardBacklogPass()
	return nil
}

// discardBacklogPass ends the current pass, if any. Its pending ids stay in the backlog.
func (m *Maintainer) discardBacklogPass() {
	m.pass = nil
	m.checkpoints.setBacklogCursor(backlogCursor{})
}

// resumeBacklogPass continues the pass that the previous Maintainer left incomplete: it computes the backlog as of the
// start of that pass, and removes the ids that were processed. It does nothing unless the pass covered the current
// build of every definition. It must precede any other call of m.tracker.advanceTo.
func (m *Maintainer) resumeBacklogPass(ctx context.Context) error {
	if len(m.definitions) == 0 {
		return nil
	}
	cursor := m.checkpoints.byRef[m.definitions[0].Ref].backlog
	isNotCovered := func(definition *liveDefinition) bool {
		checkpoint := m.checkpoints.byRef[definition.Ref]
		return checkpoint.backlog != cursor || checkpoint.currentRunID != definition.currentBuild.RunID
	}
	if cursor.nextHash == 0 || slices.ContainsFunc(m.definitions, isNotCovered) {
		return nil
	}

	startedAt := Position{
		Now:             time.UnixMicro(cursor.nowMicros),
		StoredWatermark: time.UnixMicro(cursor.storedWatermarkMicros),
	}
	active, err := m.tracker.advanceTo(ctx, startedAt, m.deletionLog.HasUndoOrExpiry())
	if err != nil {
		return err
	}
	m.tracker.backlog.addAll(active)
	maps.DeleteFunc(m.tracker.backlog, func(id string, _ bool) bool { return hashID(id) < cursor.nextHash })
	m.pass = newBacklogPass(m.tracker.backlog, startedAt)
	m.checkpoints.setBacklogCursor(cursor)
	return nil
}
