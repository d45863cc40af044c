package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/stage"
	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/isolate"
)

// A person who exceeds a limit is set aside: their evaluations are skipped for setAsideDuration, so that they do not
// delay everyone else's. They are then released, and evaluated once for all that was skipped.

const (
	setAsideDuration = 10 * time.Minute
	// cooldownFactor is the ratio of the pause after a release, or after a search that finds no large person, to the
	// duration of that work.
	cooldownFactor = 20
	// minMeasureTimeout is the minimum timeout of measureEventBytes.
	minMeasureTimeout = 5 * time.Second
	// eventOverheadBytes is what each event counts towards Limits.MaxPersonBytes, besides its JSON.
	eventOverheadBytes = 256
)

// setAsideEntry is the state of a person who is not evaluated before releaseAt.
type setAsideEntry struct {
	releaseAt time.Time
	// isDirty is true if an evaluation has been skipped since the person was set aside.
	isDirty bool
	// definitions holds copies from the time when the person was set aside. Their processedBuild and caughtUpAt are the
	// state with which the person's next evaluation is compared.
	definitions map[buildstore.Ref]liveDefinition
}

// setPersonAside skips the evaluations of the person canonicalID until setAsideDuration after position.
func (m *Maintainer) setPersonAside(canonicalID string, definitions []*liveDefinition, position Position) {
	entry := &setAsideEntry{
		releaseAt:   position.Now.Add(setAsideDuration),
		definitions: map[buildstore.Ref]liveDefinition{},
	}
	for _, definition := range definitions {
		entry.definitions[definition.Ref] = *definition
	}
	m.setAside[canonicalID] = entry
}

// deferSetAside returns the people who are not set aside, and marks the others for processReleased.
func (m *Maintainer) deferSetAside(people []*profile.EvalSubject) []*profile.EvalSubject {
	var others []*profile.EvalSubject
	for _, person := range people {
		if entry := m.setAside[person.CanonicalID]; entry != nil {
			entry.isDirty = true
		} else {
			others = append(others, person)
		}
	}
	return others
}

// processReleased releases the people who have been set aside for setAsideDuration, and re-evaluates those whose
// evaluation was skipped. It evaluates at most one person in each call, and none during the cooldown after the last.
func (m *Maintainer) processReleased(ctx context.Context, position Position) error {
	if position.Now.Before(m.nextReleaseAt) {
		return nil
	}
	var releasedID string
	var released *setAsideEntry
	for id, entry := range m.setAside {
		if position.Now.Before(entry.releaseAt) {
			continue
		}
		if !entry.isDirty {
			delete(m.setAside, id)
		} else if released == nil || entry.releaseAt.Before(released.releaseAt) {
			releasedID = id
			released = entry
		}
	}
	if released == nil {
		return nil
	}

	delete(m.setAside, releasedID)
	definitions, err := m.rewindDefinitions(ctx, released)
	if err != nil {
		return err
	}
	start := time.Now()
	err = m.processBatch(ctx, definitions, dirtySet{releasedID: false}, position)
	m.nextReleaseAt = position.Now.Add(cooldownFactor * time.Since(start))
	return err
}

// rewindDefinitions returns copies of m.definitions that are caught up only as far as the person of entry is. With
// them, a change that a build has since included still fires a trigger, and one that an import has caused does not.
func (m *Maintainer) rewindDefinitions(ctx context.Context, entry *setAsideEntry) ([]*liveDefinition, error) {
	var definitions []*liveDefinition
	for _, current := range m.definitions {
		definition := new(*current)
		definitions = append(definitions, definition)
		saved, isSaved := entry.definitions[current.Ref]
		if !isSaved || saved.currentBuild.LiveState.Epoch != current.currentBuild.LiveState.Epoch {
			continue
		}
		definition.processedBuild = saved.processedBuild
		definition.caughtUpAt = saved.caughtUpAt
		if !definition.hasUnprocessedBuild() {
			continue
		}
		if err := m.updateSuppression(ctx, definition); err != nil {
			return nil, err
		}
	}
	return definitions, nil
}

// setLargePeopleAside sets aside those of people whose events exceed m.Limits.MaxPersonBytes, and records each in the
// table refusals. It does nothing during the cooldown after a call that found nobody. readDuration is how long
// the evaluation of people took, and limits the time for measuring their events.
func (m *Maintainer) setLargePeopleAside(
	ctx context.Context, people []*profile.EvalSubject, definitions []*liveDefinition, position Position,
	readDuration time.Duration,
) error {
	if position.Now.Before(m.nextSizeCheckAt) {
		return nil
	}
	start := time.Now()
	measureCtx, cancel := context.WithTimeout(ctx, max(readDuration, minMeasureTimeout))
	defer cancel()
	bytesByID, err := m.measureEventBytes(measureCtx, people, position.Now)
	// If the measurement itself exceeds a limit, nobody is set aside.
	if err != nil && !isolate.IsLimitError(err) {
		return err
	}
	largePeople := slices.DeleteFunc(slices.Clone(people), func(person *profile.EvalSubject) bool {
		var sizeBytes uint64
		for _, id := range person.IDs {
			sizeBytes += bytesByID[id]
		}
		return sizeBytes <= m.Limits.MaxPersonBytes
	})
	if len(largePeople) == 0 {
		m.nextSizeCheckAt = position.Now.Add(cooldownFactor * time.Since(start))
	}
	cause := fmt.Sprintf("an update took more than %v, and read more than %d MiB of the person's events",
		m.Limits.SlowReadDuration, m.Limits.MaxPersonBytes>>20)
	for _, person := range largePeople {
		m.setPersonAside(person.CanonicalID, definitions, position)
		subject := isolate.Subject{Sender: person.CanonicalID}
		if err := isolate.RecordSetAside(ctx, m.db, stage.Live, subject, cause); err != nil {
			return err
		}
	}
	return nil
}

// measureEventBytes returns, for each id of people, the size of its events that an evaluation at now reads.
func (m *Maintainer) measureEventBytes(
	ctx context.Context, people []*profile.EvalSubject, now time.Time,
) (map[string]uint64, error) {
	q := m.loader.DB.NewQuery()
	var eventFilters []string
	for _, query := range m.newPlan(now, filterLive(m.definitions)...).Queries() {
		eventFilters = append(eventFilters, query.BuildWindowFilterSQL(q, m.loader.Zone))
	}
	if len(eventFilters) == 0 {
		return nil, nil
	}
	idTable, err := addIDTable(q, people)
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(`
		SELECT sender, sum(%d + length(properties) + length(context)) FROM events
		WHERE sender IN %s AND NOT bot AND (%s) GROUP BY sender`,
		eventOverheadBytes, idTable, strings.Join(eventFilters, " OR "))
	bytesByID := map[string]uint64{}
	var id string
	var sizeBytes uint64
	err = q.ForEachRow(ctx, statement, func() error {
		bytesByID[id] = sizeBytes
		return nil
	}, &id, &sizeBytes)
	if err != nil {
		return nil, fmt.Errorf("measuring the events of %d people: %w", len(people), err)
	}
	return bytesByID, nil
}
