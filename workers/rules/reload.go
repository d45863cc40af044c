package rules

import (
	"context"
	"fmt"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/realtime/stream"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/isolate"
)

// A reload replaces people's state in the engine by their stored events and recorded matches. One late event causes a
// reload of any size, so reloads are the one kind of work that is not proportional to the bytes received. A person
// whose reloads exceed a limit is set aside: no rule runs for them for setAsideDuration.

const (
	// reloadBatchSize limits the people in one reload.
	reloadBatchSize = 5000
	// reloadTimeout limits the duration of one reload.
	reloadTimeout = 10 * time.Second
)

// staleSet collects the people whose state in the engine is incomplete, so that their events must be read again.
type staleSet struct {
	people map[string]bool
	// earliestTimestamp is the earliest event timestamp for which the reloaded state must be complete.
	earliestTimestamp time.Time
}

// add adds person, whose reloaded state must be complete from timestamp on.
func (s *staleSet) add(person string, timestamp time.Time) {
	s.people[person] = true
	s.earliestTimestamp = timespan.Earlier(s.earliestTimestamp, timestamp)
}

// stateQuery selects the state that loadState adds to the engine.
type stateQuery struct {
	rules []*cep.Rule
	// people is nil for the whole shard.
	people []string
	// The state must suffice to match the events dated from earliestTimestamp on, and to finish the windows that were
	// still open at ingestWatermark, the time up to which all accepted events have been read.
	earliestTimestamp, ingestWatermark time.Time
	// admitEvent, unless it is nil, is called for each event, which is skipped if it returns false.
	admitEvent func(person string, e *cep.Event) bool
}

// loadState adds to the engine the recorded matches and the stored events that query selects.
func (s *session) loadState(ctx context.Context, db *clickhouse.DB, query stateQuery) error {
	// Rules that need events from the same time share one query. Since is truncated so that more of them do.
	rulesByStart := map[time.Time][]*cep.Rule{}
	for _, rule := range query.rules {
		start := timespan.Earlier(query.earliestTimestamp, query.ingestWatermark.Add(-rule.Grace)).Add(-rule.Within)
		start = timespan.Later(start, rule.Since.Truncate(time.Hour)).UTC()
		rulesByStart[start] = append(rulesByStart[start], rule)
	}
	for start, group := range rulesByStart {
		// This engine shares its state with s.engine, and passes events only to the rules of group.
		engine := s.engine.WithRules(group...)
		selection := stream.Selection{
			Rules:          group,
			Shard:          s.shard,
			People:         query.people,
			CommittedUntil: s.cursor.CommitTimestamp,
			From:           start,
		}
		if err := s.restoreMatches(ctx, db, engine, selection); err != nil {
			return err
		}
		err := selection.ReadEvents(ctx, db, func(person string, e *cep.Event) {
			if query.admitEvent == nil || query.admitEvent(person, e) {
				s.addEvent(engine, person, e)
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// reloadPeople reloads the people in stale, except those who are set aside. It sets aside each person whose reload
// exceeds a limit. ingestWatermark is that of the last call of Engine.AdvanceUpTo.
func (s *session) reloadPeople(ctx context.Context, stale *staleSet, ingestWatermark time.Time) error {
	var people []string
	for person := range stale.people {
		if !s.setAside.contains(person) {
			people = append(people, person)
		}
	}
	db := s.db.WithMaxQueryMemory(isolate.MaxQueryMemoryBytes).WithMaxResultBytes(int64(s.limits.maxReloadBytes))
	// bytesByPerson has the size of the last call of reload.
	var bytesByPerson map[string]int
	reload := func(ctx context.Context, people []string) error {
		s.engine.RemovePeople(people)
		bytesByPerson = map[string]int{}
		return s.loadState(ctx, db, stateQuery{
			rules:             s.rules,
			people:            people,
			earliestTimestamp: stale.earliestTimestamp,
			ingestWatermark:   ingestWatermark,
			admitEvent: func(person string, e *cep.Event) bool {
				bytesByPerson[person] += max(e.SizeBytes(), cep.SmallEventBytes)
				return s.setAside.reloadedBytes[person]+bytesByPerson[person] <= s.limits.maxReloadBytes
			},
		})
	}
	runner := isolate.Runner[string]{
		DB:            s.db,
		Stage:         stage.Rules,
		Timeout:       reloadTimeout,
		Process:       reload,
		Commit:        func(ctx context.Context) error { return s.chargeReloads(ctx, bytesByPerson) },
		Describe:      func(person string) isolate.Subject { return isolate.Subject{Sender: person} },
		CheckBaseline: func(ctx context.Context) error { return reload(ctx, []string{isolate.UnusedID}) },
	}
	for batch := range slices.Chunk(people, reloadBatchSize) {
		result, err := runner.Run(ctx, batch)
		if err != nil {
			return fmt.Errorf("reloading the state of %d people: %w", len(batch), err)
		}
		for _, person := range result.SetAside {
			s.setPersonAside(person)
		}
	}
	return nil
}

// chargeReloads adds bytesByPerson to the people's recent reloads, and sets aside those who exceed maxReloadBytes.
func (s *session) chargeReloads(ctx context.Context, bytesByPerson map[string]int) error {
	for person, sizeBytes := range bytesByPerson {
		s.setAside.reloadedBytes[person] += sizeBytes
		if s.setAside.reloadedBytes[person] <= s.limits.maxReloadBytes {
			continue
		}
		s.setPersonAside(person)
		cause := fmt.Sprintf("late events or logins required reading more than %d MiB of the person's events within %v",
			s.limits.maxReloadBytes>>20, setAsideDuration)
		if err := isolate.RecordSetAside(ctx, s.db, stage.Rules, isolate.Subject{Sender: person}, cause); err != nil {
			return err
		}
	}
	return nil
}
