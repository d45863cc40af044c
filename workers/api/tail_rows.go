package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// maxRowsPerPoll is the number of rows that one poll of a tail sends. Older rows are skipped.
const maxRowsPerPoll = 1000

// tailFilter selects the rows of a tail, which is a stream of newly stored events and refusals (rejected events).
type tailFilter struct {
	// source and eventName match any value if they are empty.
	source    string
	eventName string
	// refusalsOnly excludes stored events.
	refusalsOnly bool
	// eventDefinitions lets eventName also match the clicks that an EventDefinition gives that name.
	eventDefinitions plan.EventDefinitions
}

// parseTailFilter returns the filter that the query parameters source, event and refused specify.
func parseTailFilter(query url.Values, config *configstore.Config) (tailFilter, error) {
	filter := tailFilter{source: query.Get("source"), eventName: query.Get("event")}
	knownSources := append(configstore.ListEntryNames(config.Sources), event.SourceImport)
	if filter.source != "" && !slices.Contains(knownSources, filter.source) {
		return filter, newUnknownNameError("source", filter.source, knownSources)
	}
	if query.Has("refused") {
		refusalsOnly, err := strconv.ParseBool(query.Get("refused"))
		if err != nil {
			return filter, newBadRequestError("refused must be true or false")
		}
		filter.refusalsOnly = refusalsOnly
	}
	return filter, nil
}

// buildConditionsSQL returns the conditions on the tables events and refusals, for the rows stored in (after, until].
// If f.refusalsOnly is set, eventsSQL is "0", which matches no row.
func (f tailFilter) buildConditionsSQL(q *clickhouse.Query, after, until time.Time) (eventsSQL, refusalsSQL string) {
	commonSQL := q.StoredBetweenSQL(after, until)
	if f.source != "" {
		commonSQL += " AND source = " + q.Bind(f.source)
	}
	eventsSQL = commonSQL
	refusalsSQL = commonSQL
	if f.eventName != "" {
		eventsSQL += " AND " + q.ConditionSQL(f.eventDefinitions.MatchName(f.eventName), nil)
		refusalsSQL += " AND event = " + q.Bind(f.eventName)
	}
	if f.refusalsOnly {
		return "0", refusalsSQL
	}
	return eventsSQL, refusalsSQL
}

// countRows returns the number of matching events and refusals that were stored in (after, until].
func (f tailFilter) countRows(ctx context.Context, db *clickhouse.DB, after, until time.Time) (uint64, error) {
	q := db.NewQuery()
	eventsSQL, refusalsSQL := f.buildConditionsSQL(q, after, until)
	sql := fmt.Sprintf(`
		SELECT sum(row_count) FROM (
			SELECT count() AS row_count FROM events WHERE %s UNION ALL SELECT count() FROM refusals WHERE %s)`,
		eventsSQL, refusalsSQL)
	var rowCount uint64
	if err := q.ScanRow(ctx, sql, &rowCount); err != nil {
		return 0, fmt.Errorf("counting new events and refusals: %w", err)
	}
	return rowCount, nil
}

// forEachNewestRow calls visit for the last maxRowsPerPoll matching rows that were stored in (after, until], in the
// order in which they were received.
func (f tailFilter) forEachNewestRow(
	ctx context.Context, db *clickhouse.DB, after, until time.Time, visit func(wire.TailLine) error,
) error {
	q := db.NewQuery()
	eventsSQL, refusalsSQL := f.buildConditionsSQL(q, after, until)
	sql := fmt.Sprintf(`
		SELECT * FROM (
			SELECT * FROM (
				(SELECT received_at, source, message_id, sender, event,
					type, timestamp, bot, warning, properties, traits, context, '' AS reason, '' AS detail, '' AS body
				FROM events WHERE %[1]s ORDER BY received_at DESC LIMIT %[3]d)
				UNION ALL
				(SELECT received_at, source, message_id, sender, event,
					'', toDateTime64(0, 3), false, '', '', '', '', reason, detail, body
				FROM refusals WHERE %[2]s ORDER BY received_at DESC LIMIT %[3]d)
			) ORDER BY received_at DESC LIMIT %[3]d
		) ORDER BY received_at`, eventsSQL, refusalsSQL, maxRowsPerPoll)
	var line wire.TailLine
	var properties, traits, eventContext string
	visitRow := func() error {
		line.Kind = wire.TailEvent
		if line.Reason != "" {
			line.Kind = wire.TailRefusal
			line.Timestamp = time.Time{}
		}
		line.Properties = json.RawMessage(properties)
		line.Traits = json.RawMessage(traits)
		line.Context = json.RawMessage(eventContext)
		return visit(line)
	}
	err := q.ForEachRow(ctx, sql, visitRow,
		&line.ReceivedAt, &line.Source, &line.MessageID, &line.Sender, &line.Event, &line.Type, &line.Timestamp,
		&line.Bot, &line.Warning, &properties, &traits, &eventContext, &line.Reason, &line.Detail, &line.Body)
	if err != nil {
		return fmt.Errorf("sending new events and refusals: %w", err)
	}
	return nil
}
