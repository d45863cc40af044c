package live

import (
	"context"
	"slices"

	"footfall.dev/footfall/internal/base/digest"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/query/profile"
)

// evaluatePeople evaluates definitions for people as of position, and returns the rows that update the stored values.
// It does not store them. A segment that is not live takes its membership from its current build. A returned row has a
// membership change only if a trigger must fire for it. A live segment is one that is updated between builds.
func (m *Maintainer) evaluatePeople(
	ctx context.Context, definitions []*liveDefinition, people []*profile.EvalSubject, position Position,
) ([]valueRow, error) {
	definitions = slices.DeleteFunc(slices.Clone(definitions), func(d *liveDefinition) bool { return !d.canChange() })
	evalPlan := m.newPlan(position.Now, filterLive(definitions)...)
	bounds := profile.EvalBounds{StoredWatermark: position.StoredWatermark}
	contexts, err := m.loader.LoadPlan(ctx, evalPlan, people, bounds)
	if err != nil {
		return nil, err
	}
	storedRows, err := readRowsForPeople(ctx, m.loader.DB, definitions, people)
	if err != nil {
		return nil, err
	}
	timestampMicros := m.allocateRowTimestamp(position)

	var rows []valueRow
	for _, definition := range definitions {
		firstRow := len(rows)
		for i, person := range people {
			d := differ{
				definition:      definition,
				person:          person,
				storedRows:      storedRows,
				timestampMicros: timestampMicros,
			}
			switch {
			case definition.Kind == expr.InputTag:
				rows = append(rows, d.diffTag(contexts[i].EvaluateDefinition(definition.Definition))...)
			case definition.Live:
				isMember := contexts[i].EvaluateDefinition(definition.Definition) == profile.MemberValue
				rows = append(rows, d.diffSegment(isMember)...)
			default:
				rows = append(rows, d.diffSegment(d.isPersonInCurrentBuild())...)
			}
		}
		if err := m.suppressTriggers(ctx, definition, rows[firstRow:], position); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// differ compares one person's new value of one definition with the stored value, and returns the rows to write. The
// stored value is that of a build, unless a row of live_values supersedes it. A differ does no I/O.
type differ struct {
	definition *liveDefinition
	person     *profile.EvalSubject
	// storedRows holds the latest row for each of the person's ids that has one.
	storedRows map[rowKey]valueRow
	// timestampMicros is the timestamp of the new rows.
	timestampMicros int64
}

// diffTag returns the row that sets the tag to value, or no row if a row already does. The first value after each build
// is written even if it equals the build's, because that is cheaper than reading the build's value.
func (d differ) diffTag(value string) []valueRow {
	stored, supersedesBuild := d.getStoredRow(&d.definition.currentBuild, d.person.CanonicalID)
	if supersedesBuild && stored.value == value {
		return nil
	}
	return []valueRow{d.newRow(d.person.CanonicalID, value)}
}

// diffSegment returns the rows that record the person's membership under their canonical id (the one id that identifies
// them), and under none of their other ids. It returns nil if the stored state already says that. If the membership has
// changed, the row of the canonical id has a change and a firing id. The person counts as a previous member if any of
// their ids was one, so a login alone is not an entry. A firing is one entry or exit that a trigger reacts to.
func (d differ) diffSegment(isMember bool) []valueRow {
	canonicalID := d.person.CanonicalID
	current := &d.definition.currentBuild
	processed := &d.definition.processedBuild

	var rows []valueRow
	wasMember := false
	needsUpdate := false
	for _, id := range d.person.IDs {
		expected := isMember && id == canonicalID
		previous := d.isStoredMember(processed, id)
		wasMember = wasMember || previous
		// A row that was written while the current build ran has a memberDelta that is relative to an older build.
		stored, supersedesBuild := d.getStoredRow(current, id)
		hasStaleDelta := supersedesBuild && stored.runID != current.RunID
		if previous == expected && d.isStoredMember(current, id) == expected && !hasStaleDelta {
			continue
		}
		needsUpdate = true
		if id != canonicalID {
			rows = append(rows, d.newRow(id, ""))
		}
	}
	if !needsUpdate {
		return nil
	}

	row := d.newRow(canonicalID, profile.FormatMembership(isMember))
	if isMember != wasMember {
		row.change = plan.Exited
		if isMember {
			row.change = plan.Entered
		}
		// The id depends only on the state before the change, so two workers that detect the same change compute the
		// same id. Receivers deduplicate by it, so the hashed values must not change.
		previousRowMicros := d.storedRows[row.rowKey].timestampMicros
		row.firingID = digest.HashJSON(d.definition.Name, canonicalID, row.change, processed.RunID, previousRowMicros)
	}
	return append(rows, row)
}

// getStoredRow returns the stored row of id, which may be zero, and whether it supersedes the value in build.
func (d differ) getStoredRow(build *loadedBuild, id string) (row valueRow, supersedesBuild bool) {
	row = d.storedRows[rowKey{ref: d.definition.Ref, id: id}]
	return row, build.IsSupersededBy(row.epoch, row.timestampMicros)
}

// isStoredMember reports whether id is a member according to build and the rows that supersede it.
func (d differ) isStoredMember(build *loadedBuild, id string) bool {
	if row, supersedesBuild := d.getStoredRow(build, id); supersedesBuild {
		return row.value == profile.MemberValue
	}
	return d.isInBuild(build, id)
}

// isInBuild reports whether id is a member according to build alone.
func (d differ) isInBuild(build *loadedBuild, id string) bool {
	denseID, ok := d.person.DenseIDs[id]
	return ok && build.members.Contains(denseID)
}

// isPersonInCurrentBuild reports whether any of the person's ids is a member in the current build.
func (d differ) isPersonInCurrentBuild() bool {
	current := &d.definition.currentBuild
	return slices.ContainsFunc(d.person.IDs, func(id string) bool { return d.isInBuild(current, id) })
}

// newRow returns a row that sets the value of id, with a memberDelta that is relative to the current build. It leaves
// change and firingID empty.
func (d differ) newRow(id, value string) valueRow {
	current := &d.definition.currentBuild
	row := valueRow{
		rowKey:          rowKey{ref: d.definition.Ref, id: id},
		epoch:           current.LiveState.Epoch,
		runID:           current.RunID,
		timestampMicros: d.timestampMicros,
		value:           value,
		person:          d.person,
	}
	isInBuild := d.isInBuild(current, id)
	switch {
	case isInBuild && value == "":
		row.memberDelta = -1
	case !isInBuild && value == profile.MemberValue && d.definition.Kind == expr.InputSegment:
		row.memberDelta = 1
	}
	return row
}
