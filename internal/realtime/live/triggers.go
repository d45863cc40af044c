package live

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/isolate"
)

var messageTypeByChange = map[plan.MembershipChange]string{
	plan.Entered: outbox.SegmentEntered,
	plan.Exited:  outbox.SegmentExited,
}

// fireTriggers fires each trigger of each segment for the rows that have the trigger's membership change. It silently
// skips a trigger whose Destination does not exist. It is idempotent.
func (m *Maintainer) fireTriggers(ctx context.Context, rows []valueRow, position Position) error {
	destinations := configstore.ListEntryNames(m.snapshot.Config.Destinations)
	for _, segment := range m.definitions {
		for _, trigger := range segment.Triggers {
			// Messages for a missing Destination would all be delivered whenever one with that name is created.
			if !slices.Contains(destinations, trigger.Destination) {
				continue
			}
			var changedRows []*valueRow
			for i := range rows {
				if rows[i].ref == segment.Ref && rows[i].change == trigger.On {
					changedRows = append(changedRows, &rows[i])
				}
			}
			if len(changedRows) == 0 {
				continue
			}
			if err := m.fireTrigger(ctx, segment.Ref, trigger, changedRows, position); err != nil {
				return fmt.Errorf("firing the trigger of %s for destination %q: %w",
					segment.Ref, trigger.Destination, err)
			}
		}
	}
	return nil
}

// fireTrigger records one firing of trigger for each row. It enqueues a message for the firing unless the person is in
// the holdout group or over the frequency cap. A firing is one entry or exit that a trigger reacts to.
func (m *Maintainer) fireTrigger(
	ctx context.Context, segment buildstore.Ref, trigger plan.Trigger, rows []*valueRow, position Position,
) error {
	_, err := isolatedStep[*valueRow, []firing.Firing]{
		read: func(ctx context.Context, rows []*valueRow) ([]firing.Firing, error) {
			return m.buildFirings(ctx, segment, trigger, rows, position)
		},
		commit: func(ctx context.Context, firings []firing.Firing) error {
			return firing.Publisher{DB: m.db}.Publish(ctx, firing.Batch{
				Firings:      firings,
				Cap:          trigger.Cap,
				Destinations: []string{trigger.Destination},
				MessageType:  messageTypeByChange[trigger.On],
				MessageCause: segment.Name,
			})
		},
		getID:      func(row *valueRow) string { return row.id },
		unusedItem: &valueRow{person: newUnusedSubject()},
	}.run(ctx, m, rows)
	return err
}

// buildFirings returns the firing of trigger for each row, with its payload, and with the outcome Fired or HeldOut.
func (m *Maintainer) buildFirings(
	ctx context.Context, segment buildstore.Ref, trigger plan.Trigger, rows []*valueRow, position Position,
) ([]firing.Firing, error) {
	bounds := profile.EvalBounds{StoredWatermark: position.StoredWatermark}
	payloads, err := m.loader.EvaluatePayloads(ctx, m.snapshot, trigger.Payload, listPeople(rows), position.Now, bounds)
	if err != nil {
		return nil, err
	}
	people := make([]profile.Person, len(rows))
	for i, row := range rows {
		people[i] = row.person.Person
	}
	holdout := firing.Holdout{Segment: segment, Percent: trigger.HoldoutPercent}
	isHeldOut, err := holdout.FindHeldOut(ctx, m.loader.DB, people)
	if err != nil {
		return nil, err
	}
	cause := formatCause(segment, trigger)
	firings := make([]firing.Firing, len(rows))
	for i, row := range rows {
		outcome := firing.Fired
		if isHeldOut[i] {
			outcome = firing.HeldOut
		}
		firings[i] = firing.Firing{
			ID:      row.firingID,
			Cause:   cause,
			Person:  row.id,
			IDs:     row.person.IDs,
			At:      time.UnixMicro(row.timestampMicros),
			Outcome: outcome,
			Payload: payloads[i],
			Detail:  "{}",
		}
	}
	return firings, nil
}

// formatCause returns the string that identifies a trigger of segment in the column firings.cause, such as
// segment/vip/entered/crm.
func formatCause(segment buildstore.Ref, trigger plan.Trigger) string {
	return fmt.Sprintf("%s/%s/%s", segment, trigger.On, trigger.Destination)
}

// replayTriggers fires the triggers again for the membership changes of definition that were stored after
// firedUntilMicros. The worker that stored them may have died before it enqueued their messages.
func (m *Maintainer) replayTriggers(
	ctx context.Context, definition *liveDefinition, firedUntilMicros int64, position Position,
) error {
	q := m.db.NewQuery()
	filter := buildRefFilterSQL(q, definition.Ref) + " AND change != '' AND at > " + q.Bind(firedUntilMicros)
	rowByKey, err := readRows(ctx, q, filter)
	if err != nil {
		return err
	}
	replay := isolatedStep[valueRow, []valueRow]{
		read:       m.attachPeople,
		commit:     func(ctx context.Context, rows []valueRow) error { return m.fireTriggers(ctx, rows, position) },
		getID:      func(row valueRow) string { return row.id },
		unusedItem: valueRow{rowKey: rowKey{id: isolate.UnusedID}},
	}
	for rows := range slices.Chunk(slices.Collect(maps.Values(rowByKey)), m.Limits.BatchSize) {
		if _, err := replay.run(ctx, m, rows); err != nil {
			return err
		}
	}
	return nil
}

// attachPeople returns a copy of rows in which the field person is set.
func (m *Maintainer) attachPeople(ctx context.Context, rows []valueRow) ([]valueRow, error) {
	ids := make([]string, len(rows))
	for i, row := range rows {
		ids[i] = row.id
	}
	people, err := m.loader.GetPeople(ctx, ids)
	if err != nil {
		return nil, fmt.Errorf("resolving %d ids to people: %w", len(ids), err)
	}
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i].person = &profile.EvalSubject{Person: people[i]}
	}
	return rows, nil
}
