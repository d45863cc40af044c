package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// checkpointInterval is the minimum time between two saves of the cursor.
const checkpointInterval = 5 * time.Second

// session is the in-memory state of rule matching for the people of one shard. It lasts until an error occurs or the
// shard is reassigned. It is unrelated to a visitor's session.
type session struct {
	*worker
	shard  stream.Shard
	reader *stream.Reader
	// cursor is the position up to which events have been added to engine.
	cursor   stream.Cursor
	erasures *deletionlog.Watcher

	// rules were compiled from rulesConfig.
	rulesConfig *configstore.Config
	rules       []*cep.Rule
	engine      *cep.Engine
	lateness    latenessWatermark
	// setAside lists the people whose events are skipped because they exceeded a limit.
	setAside setAsideList
	// batchReceivedAt is the earliest receive time in the last batch of events, or zero if the batch was empty.
	batchReceivedAt time.Time
	checkpointedAt  time.Time
}

// runRules runs a session for shard until ctx is done or an error occurs.
func (w *worker) runRules(ctx context.Context, shard stream.Shard) error {
	s, err := w.startSession(ctx, shard)
	if err != nil {
		return err
	}
	for {
		if err := s.processBatch(ctx); err != nil {
			return err
		}
	}
}

// startSession returns a session that resumes from the checkpoint of shard and is usable until ctx is done. It resends
// the outputs that the previous session may not have sent.
func (w *worker) startSession(ctx context.Context, shard stream.Shard) (*session, error) {
	reader := stream.NewReader(ctx, w.db, w.topic)
	erasures, err := deletionlog.NewWatcher(ctx, w.deletionLog)
	if err != nil {
		return nil, err
	}
	checkpoint, err := shard.LoadCheckpoint(ctx, w.db, stream.RulesCheckpoint)
	if err != nil {
		return nil, err
	}
	// No rule can match an event that was stored before the oldest rule took effect.
	rules := cep.CompileActiveRules(w.config.Load(), v1alpha1.OnServer, w.loader.Zone, nil)
	oldestSince := time.Now()
	for _, rule := range rules {
		oldestSince = timespan.Earlier(oldestSince, rule.Since)
	}
	cursor, err := reader.InitCursor(ctx, checkpoint, oldestSince)
	if err != nil {
		return nil, err
	}
	s := &session{
		worker:   w,
		shard:    shard,
		reader:   reader,
		cursor:   cursor,
		erasures: erasures,
		engine:   &cep.Engine{},
		lateness: newLatenessWatermark(cursor.IngestWatermark),
		setAside: newSetAsideList(),
	}
	if err := s.resendOutputs(ctx, rules); err != nil {
		return nil, err
	}
	return s, nil
}

// processBatch waits for the stream to advance, applies rule edits, and processes the new events. If they exceed
// maxBatchBytes, it processes them in several ranges, after each of which it can save a checkpoint.
func (s *session) processBatch(ctx context.Context) error {
	next, err := s.reader.WaitForNext(ctx, s.cursor)
	if err != nil {
		return err
	}
	if err := s.refreshRules(ctx); err != nil {
		return fmt.Errorf("loading the state of new rules: %w", err)
	}
	db := s.db.WithLowLatencySettings()
	stale, err := s.addNewEvents(ctx, db.WithMaxResultBytes(int64(s.limits.maxBatchBytes)), next)
	if clickhouse.IsResultLimitError(err) {
		return s.processInRanges(ctx, db, next)
	}
	if err != nil {
		return err
	}
	return s.finishBatch(ctx, next, stale)
}

// processInRanges processes the events between s.cursor and next as several batches of about maxBatchBytes.
func (s *session) processInRanges(ctx context.Context, db *clickhouse.DB, next stream.Cursor) error {
	ends, err := s.selectNewEvents(next).SplitByCommit(ctx, db, uint64(s.limits.maxBatchBytes))
	if err != nil {
		return err
	}
	for _, end := range ends {
		step := next
		if end.Before(next.CommitTimestamp) {
			step.CommitTimestamp = end
			// The ingest watermark of next holds only once all the ranges are read.
			step.IngestWatermark = s.cursor.IngestWatermark
		}
		stale, err := s.addNewEvents(ctx, db, step)
		if err != nil {
			return err
		}
		if err := s.finishBatch(ctx, step, stale); err != nil {
			return err
		}
	}
	return nil
}

// finishBatch moves s.cursor to next, whose events addNewEvents has added. It applies identity changes, reloads the
// people in stale, records the new matches and sends their outputs, and calls checkpointAndEvict.
func (s *session) finishBatch(ctx context.Context, next stream.Cursor, stale *staleSet) error {
	// Identity changes are read after the events, so that they include every merge that determined an event's person.
	if !s.batchReceivedAt.IsZero() || next.IdentityWatermark.After(s.cursor.IdentityWatermark) {
		if err := s.applyIdentityChanges(ctx, stale); err != nil {
			return err
		}
	}

	previousWatermark := s.cursor.IngestWatermark
	s.cursor = next
	s.setAside.releaseDue(time.Now(), stale)
	if err := s.reloadPeople(ctx, stale, previousWatermark); err != nil {
		return err
	}
	for isDone := false; !isDone; {
		var matches []cep.Match
		matches, isDone = s.engine.AdvanceUpTo(nil, next.IngestWatermark, publishBatchBytes)
		if err := s.publishMatches(ctx, matches); err != nil {
			return err
		}
	}
	if err := s.recordDroppedPartials(ctx); err != nil {
		return err
	}
	if err := s.checkpointAndEvict(ctx); err != nil {
		return err
	}
	stage.RecordResult(stage.Rules, nil)
	return nil
}

// refreshRules switches to the rules in the latest configuration. A rule whose pattern is unchanged keeps its state,
// and the state of any other is loaded from ClickHouse.
func (s *session) refreshRules(ctx context.Context) error {
	config := s.config.Load()
	if config == s.rulesConfig {
		return nil
	}
	s.rulesConfig = config
	s.rules = cep.CompileActiveRules(config, v1alpha1.OnServer, s.loader.Zone, s.rules)
	newRules := slices.DeleteFunc(slices.Clone(s.rules), s.engine.HasRule)
	s.engine = s.engine.WithRules(s.rules...)
	query := stateQuery{rules: newRules, earliestTimestamp: s.lateness.time, ingestWatermark: s.cursor.IngestWatermark}
	return s.loadState(ctx, s.db, query)
}

// selectNewEvents returns the selection of the events between s.cursor and next.
func (s *session) selectNewEvents(next stream.Cursor) stream.Selection {
	return stream.Selection{
		Rules:          s.rules,
		Shard:          s.shard,
		CommittedAfter: s.cursor.CommitTimestamp,
		CommittedUntil: next.CommitTimestamp,
	}
}

// addNewEvents adds the events between s.cursor and next to the engine. For an event that is dated before s.lateness,
// the engine may have evicted the state that it needs, so its person is added to the returned set instead. addNewEvents
// also sets s.batchReceivedAt, and counts the events for the rate sample of s.lateness.
func (s *session) addNewEvents(ctx context.Context, db *clickhouse.DB, next stream.Cursor) (*staleSet, error) {
	stale := &staleSet{people: map[string]bool{}, earliestTimestamp: s.lateness.time}
	s.batchReceivedAt = time.Time{}
	if !next.CommitTimestamp.After(s.cursor.CommitTimestamp) {
		return stale, nil
	}
	err := s.selectNewEvents(next).ReadEvents(ctx, db, func(person string, e *cep.Event) {
		s.lateness.sampleEventCount++
		receivedAt := time.Unix(0, e.ReceivedAtNanos)
		if s.batchReceivedAt.IsZero() || receivedAt.Before(s.batchReceivedAt) {
			s.batchReceivedAt = receivedAt
		}
		timestamp := time.UnixMilli(e.TimestampMillis)
		if timestamp.Before(s.lateness.time) && s.hasRuleInEffectAt(timestamp) {
			stale.add(person, timestamp)
		} else if !stale.people[person] {
			s.addEvent(s.engine, person, e)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("adding new events: %w", err)
	}
	return stale, nil
}

// addEvent adds e to engine, which is s.engine or is derived from it, unless person is set aside.
func (s *session) addEvent(engine *cep.Engine, person string, e *cep.Event) {
	if s.setAside.contains(person) {
		return
	}
	engine.Add(person, e)
	if e.SizeBytes() > cep.SmallEventBytes {
		s.engine.LimitMemory(s.limits.maxExcessBytes)
	}
}

// hasRuleInEffectAt reports whether any rule could match an event with the given timestamp.
func (s *session) hasRuleInEffectAt(timestamp time.Time) bool {
	return slices.ContainsFunc(s.rules, func(rule *cep.Rule) bool { return !timestamp.Before(rule.Since) })
}

// applyIdentityChanges merges the engine's state for the people who were merged since s.cursor. If that is not
// possible in memory, it adds all of the person's ids to stale.
func (s *session) applyIdentityChanges(ctx context.Context, stale *staleSet) error {
	people, err := s.reader.ListChangedPeople(ctx, s.shard, s.cursor)
	if err != nil {
		return err
	}
	isIncomplete := func(id string) bool { return stale.people[id] || s.setAside.contains(id) }
	for _, person := range people {
		hasStaleID := slices.ContainsFunc(person.IDs, isIncomplete)
		isMerged := false
		if person.IsPureMerge && !hasStaleID {
			isMerged = s.engine.MergePeople(person.CanonicalID, person.IDs, s.lateness.time)
		}
		if !isMerged {
			for _, id := range person.IDs {
				stale.people[id] = true
			}
		}
	}
	return nil
}

// recordDroppedPartials reports the partial matches that the engine has dropped, in the metric and for status.
func (s *session) recordDroppedPartials(ctx context.Context) error {
	for rule, count := range s.engine.TakeDroppedPartials() {
		droppedPartialCounter.WithLabelValues(rule.Name).Add(float64(count))
		if err := firing.RecordDroppedPartials(ctx, s.db, rule.Cause(), count); err != nil {
			return err
		}
	}
	return nil
}

// checkpointAndEvict evicts the state that only an event dated before s.lateness can need, and updates the gauges. Once
// per checkpointInterval it also checks for erasures and saves the cursor.
func (s *session) checkpointAndEvict(ctx context.Context) error {
	// In a backlog the ingest watermark (the time up to which all accepted events have been read) advances in large
	// steps, so the events' receive times also measure progress.
	hasAdvanced := s.lateness.advanceTo(timespan.Later(s.cursor.IngestWatermark, s.batchReceivedAt))
	if hasAdvanced {
		s.engine.EvictBefore(s.lateness.time)
	}
	bufferGauge.Set(float64(s.engine.BufferCount()))
	rulesWatermarkGauge.Set(float64(max(0, s.cursor.IngestWatermark.Unix())))

	if time.Since(s.checkpointedAt) < checkpointInterval {
		return nil
	}
	if err := s.erasures.CheckErasures(ctx); err != nil {
		return err
	}
	s.checkpointedAt = time.Now()
	return s.shard.SaveCheckpoint(ctx, s.db, stream.RulesCheckpoint, s.cursor)
}
