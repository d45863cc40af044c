package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/query/profile"
)

// Triggers must fire only for changes in people's behaviour. This file suppresses the membership changes that an
// import, an identity split, the undo of an import, the expiry of events or another person's erasure may have caused. A
// suppressed row is still stored.

// suppressTrigger removes the membership change from r, so that no trigger fires for it.
func (r *valueRow) suppressTrigger() {
	r.change = ""
	r.firingID = ""
}

// hasIDIn reports whether any id of the row's person is in ids.
func (r *valueRow) hasIDIn(ids map[string]bool) bool {
	return slices.ContainsFunc(r.person.IDs, func(id string) bool { return ids[id] })
}

// suppressTriggers removes the membership change, in place, from every row for which no trigger must fire. All rows
// must belong to definition.
func (m *Maintainer) suppressTriggers(
	ctx context.Context, definition *liveDefinition, rows []valueRow, position Position,
) error {
	var changedRows []*valueRow
	for i := range rows {
		row := &rows[i]
		hasTrigger := slices.ContainsFunc(definition.Triggers, func(t plan.Trigger) bool { return t.On == row.change })
		if hasTrigger && !definition.suppressAll {
			changedRows = append(changedRows, row)
		} else {
			row.suppressTrigger()
		}
	}
	if len(changedRows) == 0 {
		return nil
	}
	if err := m.suppressAfterDeletion(ctx, definition, changedRows, position); err != nil {
		return err
	}
	if err := m.suppressAfterErasure(ctx, definition, changedRows, position); err != nil {
		return err
	}
	return m.suppressAfterImportOrSplit(ctx, definition, changedRows, position)
}

// suppressAfterImportOrSplit suppresses the rows of people who were split (had a wrong identity link undone) since
// segment.caughtUpAt. It also suppresses the rows whose change would not have happened without the events that were
// imported since then.
func (m *Maintainer) suppressAfterImportOrSplit(
	ctx context.Context, segment *liveDefinition, rows []*valueRow, position Position,
) error {
	since := segment.caughtUpAt.StoredWatermark
	importedIDs, splitIDs, err := m.findImportedOrSplit(ctx, listPeople(rows), since)
	if err != nil {
		return err
	}
	var candidates []*valueRow
	for _, row := range rows {
		if row.hasIDIn(splitIDs) {
			row.suppressTrigger()
		} else if row.hasIDIn(importedIDs) {
			candidates = append(candidates, row)
		}
	}
	if len(candidates) == 0 {
		return nil
	}

	// Evaluate the candidates again, with the new imports hidden.
	if !segment.Live {
		position = segment.currentBuild.position()
	}
	bounds := profile.EvalBounds{StoredWatermark: position.StoredWatermark, ImportWatermark: since}
	contexts, err := m.loader.LoadPlan(ctx, m.newPlan(position.Now, segment), listPeople(candidates), bounds)
	if err != nil {
		return err
	}
	for i, row := range candidates {
		if contexts[i].EvaluateDefinition(segment.Definition) != row.value {
			row.suppressTrigger()
		}
	}
	return nil
}

// findImportedOrSplit searches the ids of people. It returns the ids that have an imported event, and the ids that have
// a split, counting only what was stored after since.
func (m *Maintainer) findImportedOrSplit(
	ctx context.Context, people []*profile.EvalSubject, since time.Time,
) (importedIDs, splitIDs map[string]bool, err error) {
	q := m.db.NewQuery()
	idTable, err := addIDTable(q, people)
	if err != nil {
		return nil, nil, err
	}
	statement := fmt.Sprintf(`
		SELECT DISTINCT sender, false FROM events WHERE stored_at > %[1]s AND import_id != '' AND sender IN %[2]s
		UNION ALL SELECT id, true FROM links WHERE stored_at > %[1]s AND kind = 'split' AND id IN %[2]s`,
		q.BindTime(since), idTable)
	importedIDs = map[string]bool{}
	splitIDs = map[string]bool{}
	var id string
	var isSplit bool
	err = q.ForEachRow(ctx, statement, func() error {
		if isSplit {
			splitIDs[id] = true
		} else {
			importedIDs[id] = true
		}
		return nil
	}, &id, &isSplit)
	if err != nil {
		return nil, nil, fmt.Errorf("finding imports and splits after %v: %w", since, err)
	}
	return importedIDs, splitIDs, nil
}

// suppressAfterDeletion suppresses the rows whose change may have been caused by the undo of an import or the expiry of
// events. The deleted events are gone, so the segment cannot be evaluated with them, and in case of doubt the row is
// suppressed. It returns deletionlog.ErrErased if a person has been erased since the last check.
func (m *Maintainer) suppressAfterDeletion(
	ctx context.Context, segment *liveDefinition, rows []*valueRow, position Position,
) error {
	// This refreshes the deletion log: a deletion that started a moment ago may already have removed events.
	if err := m.erasures.CheckErasures(ctx); err != nil {
		return err
	}
	if !m.deletionLog.HasUndoOrExpiry() {
		return nil
	}
	affectedIDs, relevantIDs, err := m.findDeletedSenders(ctx, segment, listPeople(rows), position.Now)
	if err != nil {
		return err
	}
	var candidates []*valueRow
	for _, row := range rows {
		if row.hasIDIn(relevantIDs) {
			row.suppressTrigger()
		} else if row.hasIDIn(affectedIDs) {
			candidates = append(candidates, row)
		}
	}

	// A person whose last event was deleted exits every segment, even one that does not read that event.
	evalPlan := m.newPlan(position.Now)
	evalPlan.AddExistence()
	bounds := profile.EvalBounds{StoredWatermark: position.StoredWatermark}
	contexts, err := m.loader.LoadPlan(ctx, evalPlan, listPeople(candidates), bounds)
	if err != nil {
		return err
	}
	for i, row := range candidates {
		if !contexts[i].Exists() {
			row.suppressTrigger()
		}
	}
	return nil
}

// findDeletedSenders returns, as affectedIDs, the senders (the ids that events were sent under) among people whose
// events were deleted since segment last caught up. relevantIDs is the subset whose deleted events may be ones that
// segment reads.
func (m *Maintainer) findDeletedSenders(
	ctx context.Context, segment *liveDefinition, people []*profile.EvalSubject, now time.Time,
) (affectedIDs, relevantIDs map[string]bool, err error) {
	q := m.db.NewQuery()
	evalPlan := m.newPlan(now, segment)
	since := segment.caughtUpAt.StoredWatermark
	// The filters are joined with OR. In SQL, "0" is false and "1" is true.
	relevanceFilters := []string{"0"}
	if evalPlan.ReadsBuilds() {
		// A value that is read from a build can depend on any event, and reflects a deletion only in the next build.
		since = segment.processedBuild.position().StoredWatermark
		relevanceFilters = []string{"1"}
	} else {
		for _, query := range evalPlan.Queries() {
			relevanceFilters = append(relevanceFilters, query.BuildDeletedEventFilterSQL(q, m.loader.Zone))
		}
	}
	idTable, err := addIDTable(q, people)
	if err != nil {
		return nil, nil, err
	}
	statement := fmt.Sprintf(`
		SELECT id, toBool(max(%s)) FROM deleted_event_senders
		WHERE id IN %s AND removal IN (SELECT removal FROM removals WHERE %s > %s) GROUP BY id`,
		strings.Join(relevanceFilters, " OR "), idTable, deletionlog.PropagatedAtSQL, q.BindTime(since))
	affectedIDs = map[string]bool{}
	relevantIDs = map[string]bool{}
	var id string
	var isRelevant bool
	err = q.ForEachRow(ctx, statement, func() error {
		affectedIDs[id] = true
		relevantIDs[id] = isRelevant
		return nil
	}, &id, &isRelevant)
	if err != nil {
		return nil, nil, fmt.Errorf("finding the senders of events deleted after %v: %w", since, err)
	}
	return affectedIDs, relevantIDs, nil
}
