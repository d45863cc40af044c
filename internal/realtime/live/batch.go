package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/isolate"
)

const (
	// readTimeout limits the duration of one read of an isolatedStep, and maxResultBytes each of its results.
	readTimeout    = 20 * time.Second
	maxResultBytes = 64 << 20
)

// Limits bounds the work that a Maintainer does for one batch of people.
type Limits struct {
	// BatchSize limits the ids in one statement, and so how long a backlog can delay people with new events.
	BatchSize int
	// If the evaluation of a batch takes SlowReadDuration or longer, each person in it whose relevant events exceed
	// MaxPersonBytes is set aside: their evaluations are skipped for setAsideDuration.
	SlowReadDuration time.Duration
	MaxPersonBytes   uint64
}

var defaultLimits = Limits{BatchSize: 5000, SlowReadDuration: 2 * time.Second, MaxPersonBytes: 64 << 20}

// isolatedStep is one step of the work for some people, each of whom is represented by an Item. If read exceeds a
// limit, the people are split until the one who causes it is set aside: skipped, and recorded in the table refusals.
type isolatedStep[Item, Output any] struct {
	// read must be idempotent, and must query through Maintainer.loader, which has the limits.
	read func(ctx context.Context, items []Item) (Output, error)
	// commit is called with the output of each successful read.
	commit func(ctx context.Context, output Output) error
	getID  func(Item) string
	// unusedItem stands for no real person. If read fails for it too, nobody is set aside.
	unusedItem Item
}

// run calls read and commit for items, in one or several parts, and returns the items that it has set aside.
func (s isolatedStep[Item, Output]) run(ctx context.Context, m *Maintainer, items []Item) ([]Item, error) {
	var output Output
	read := func(ctx context.Context, items []Item) error {
		var err error
		output, err = s.read(ctx, items)
		return err
	}
	result, err := isolate.Runner[Item]{
		DB:            m.db,
		Stage:         stage.Live,
		Timeout:       readTimeout,
		Process:       read,
		Commit:        func(ctx context.Context) error { return s.commit(ctx, output) },
		Describe:      func(item Item) isolate.Subject { return isolate.Subject{Sender: s.getID(item)} },
		CheckBaseline: func(ctx context.Context) error { return read(ctx, []Item{s.unusedItem}) },
	}.Run(ctx, items)
	return result.SetAside, err
}

// newUnusedSubject returns a person who has no data.
func newUnusedSubject() *profile.EvalSubject {
	return &profile.EvalSubject{Person: profile.Person{CanonicalID: isolate.UnusedID, IDs: []string{isolate.UnusedID}}}
}

// processBatch re-evaluates definitions for the people to whom the given ids belong, stores the values that changed,
// and then fires the triggers. It stores nothing for a person who is being erased, or is set aside.
func (m *Maintainer) processBatch(
	ctx context.Context, definitions []*liveDefinition, ids dirtySet, position Position,
) error {
	if !slices.ContainsFunc(definitions, (*liveDefinition).canChange) {
		return nil
	}
	_, err := isolatedStep[string, []*profile.EvalSubject]{
		read: func(ctx context.Context, idList []string) ([]*profile.EvalSubject, error) {
			return m.resolvePeople(ctx, idList, ids)
		},
		commit: func(ctx context.Context, people []*profile.EvalSubject) error {
			return m.updatePeople(ctx, definitions, people, position)
		},
		getID:      func(id string) string { return id },
		unusedItem: isolate.UnusedID,
	}.run(ctx, m, slices.Collect(maps.Keys(ids)))
	return err
}

// resolvePeople returns the distinct people to whom idList belongs, in no particular order. dirty says which of the ids
// are known to have events.
func (m *Maintainer) resolvePeople(
	ctx context.Context, idList []string, dirty dirtySet,
) ([]*profile.EvalSubject, error) {
	people, err := m.loader.GetPeople(ctx, idList)
	if err != nil {
		return nil, fmt.Errorf("resolving %d ids to people: %w", len(idList), err)
	}
	subjectByCanonicalID := map[string]*profile.EvalSubject{}
	for i, person := range people {
		subject := subjectByCanonicalID[person.CanonicalID]
		if subject == nil {
			subject = &profile.EvalSubject{Person: person}
			subjectByCanonicalID[person.CanonicalID] = subject
		}
		subject.HasEvents = subject.HasEvents || dirty[idList[i]]
	}
	return slices.Collect(maps.Values(subjectByCanonicalID)), nil
}

// updatePeople evaluates definitions for those of people who are not set aside, stores the changed values, and fires
// the triggers. It sets aside each person who exceeds a limit, and can save the checkpoints.
func (m *Maintainer) updatePeople(
	ctx context.Context, definitions []*liveDefinition, people []*profile.EvalSubject, position Position,
) error {
	failed, err := isolatedStep[*profile.EvalSubject, []valueRow]{
		read: func(readCtx context.Context, people []*profile.EvalSubject) ([]valueRow, error) {
			people = m.deferSetAside(people)
			if len(people) == 0 {
				return nil, nil
			}
			start := time.Now()
			rows, err := m.evaluatePeople(readCtx, definitions, people, position)
			duration := time.Since(start)
			if duration < m.Limits.SlowReadDuration {
				return rows, err
			}
			if err == nil {
				return rows, m.setLargePeopleAside(ctx, people, m.definitions, position, duration)
			}
			// Without this, each halving of the batch would cost another readTimeout.
			if isolate.IsLimitError(err) && len(people) > 1 {
				err = errors.Join(err, m.setLargePeopleAside(ctx, people, definitions, position, duration))
			}
			return nil, err
		},
		commit: func(ctx context.Context, rows []valueRow) error {
			if err := m.storeRows(ctx, rows, position); err != nil {
				return err
			}
			// One call of Advance can have many batches, and status measures progress by the checkpoints.
			if time.Since(m.checkpoints.savedAt) < idleCheckpointInterval {
				return nil
			}
			return m.checkpoints.save(ctx, m.db, m.definitions, m.allocateRowTimestamp(position))
		},
		getID:      func(person *profile.EvalSubject) string { return person.CanonicalID },
		unusedItem: newUnusedSubject(),
	}.run(ctx, m, people)
	for _, person := range failed {
		m.setPersonAside(person.CanonicalID, definitions, position)
	}
	return err
}

// storeRows stores the rows of the people who are not being erased, and then fires their triggers.
func (m *Maintainer) storeRows(ctx context.Context, rows []valueRow, position Position) error {
	rows, err := deletionlog.FilterErased(ctx, m.erasures, rows, func(row valueRow) string { return row.id })
	if err != nil || len(rows) == 0 {
		return err
	}
	if err := insertRows(ctx, m.db, rows); err != nil {
		return err
	}
	m.checkpoints.isDirty = true
	return m.fireTriggers(ctx, rows, position)
}
