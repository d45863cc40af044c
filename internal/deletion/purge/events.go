package purge

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/inventory"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// purgeEvents deletes, once, the rows that the undo of an import or a retention expiry covers, and reports whether it
// found any. It first records the senders of the events in deleted_event_senders.
//
// It changes no build. Instead it deletes the manifests (see package aggregate) of the stored aggregates that may
// include the events, so that the next build aggregates the remaining events again.
func (b removalBatch) purgeEvents(ctx context.Context) (bool, error) {
	removal := b.removals[0]
	q := b.DB.NewQuery()
	var mutations []mutation
	if removal.Kind == deletionlog.Expiry {
		mutations = buildExpiryMutations(q, removal.RetentionCutoff.In(b.Zone))
	} else {
		mutations = buildUndoMutations(q, removal.Subject)
	}
	// Triggers read deleted_event_senders to tell the effects of a removal from real changes. A removal is an erasure,
	// the undo of an import, or an expiry.
	err := q.Exec(ctx, fmt.Sprintf(`
		INSERT INTO deleted_event_senders (removal, id, event, timestamp)
		SELECT %s, * FROM (SELECT sender, event, max(timestamp) FROM events WHERE %s AND NOT bot GROUP BY sender, event)`,
		q.Bind(removal.ID), mutations[0].filterSQL))
	if err != nil {
		return false, fmt.Errorf("recording the senders of deleted events: %w", err)
	}
	return b.applyMutations(ctx, q, mutations)
}

// buildUndoMutations returns the mutations that undo the import named importName. The first mutation is for the table
// events. An import writes neither traits nor links.
func buildUndoMutations(q *clickhouse.Query, importName string) []mutation {
	return []mutation{
		newDeletion("events", "import_id != '' AND "+deletionlog.ImportNameSQL+" = "+q.Bind(importName)),
		newDeletion("refusals", fmt.Sprintf("source = %s AND startsWith(message_id, %s)",
			q.Bind(event.SourceImport), q.Bind(importName+"-"))),
		// This matches every manifest, since the column attempt is the id of a build run, which is never 0.
		newDeletion("aggregate_manifests", "attempt > 0"),
	}
}

// buildExpiryMutations returns the mutations that expire what is older than retentionCutoff, which must be a midnight
// in its own Location. The first mutation is for the table events, because the inventory lists that before every other
// table that expires.
func buildExpiryMutations(q *clickhouse.Query, retentionCutoff time.Time) []mutation {
	cutoffSQL := q.Bind(retentionCutoff)
	var mutations []mutation
	for _, table := range inventory.Tables() {
		switch {
		case table.ExpiredSQL == nil:
			continue
		case table.ExpiryUpdateSQL != "":
			mutations = append(mutations, newUpdate(table.Name, table.ExpiryUpdateSQL, table.ExpiredSQL(cutoffSQL)))
		default:
			mutations = append(mutations, newDeletion(table.Name, table.ExpiredSQL(cutoffSQL)))
		}
	}
	// A manifest whose first day (the column since) is that of the cutoff, or later, includes none of the expired
	// events.
	cutoffDaySQL := "toInt32(toDate32(" + q.Bind(retentionCutoff.Format(time.DateOnly)) + "))"
	return append(mutations, newDeletion("aggregate_manifests", "since < "+cutoffDaySQL))
}
