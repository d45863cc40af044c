package stream

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// maxBlockBytes limits each block of a result, because the driver holds several whole blocks in memory.
	maxBlockBytes = 32 << 20
	// usualRowBytes is the size that ReadEvents first assumes as the maximum of a row. One larger row makes it
	// repeat the statement, so it is well above the size of an ordinary event.
	usualRowBytes = 16 << 10
	// scanBlockRows is ClickHouse's default max_block_size, which it needs to scan a table at full speed.
	scanBlockRows = 65409
	// maxInMemorySortBytes is the size above which ClickHouse sorts the selected events on disk.
	maxInMemorySortBytes = 512 << 20
)

// Selection describes the stored events to read for Rules. It selects only the events that some rule can match, and
// only the JSON columns that some rule reads. Bot events are never selected. A zero time is no bound.
type Selection struct {
	Rules []*cep.Rule
	// Shard restricts the events to the people in it. The zero Shard contains everyone.
	Shard Shard
	// People, unless it is nil, restricts the events to these people. Each is given by their canonical id, the one id
	// that identifies them.
	People []string
	// CommittedAfter (exclusive) and CommittedUntil (inclusive) bound the commit timestamp: the time of the batch that
	// stored the event, in the column stored_at.
	CommittedAfter, CommittedUntil time.Time
	// From (inclusive) and To (exclusive) bound the event's own timestamp.
	From, To time.Time
	// IncludeImports also selects the events that were imported from files.
	IncludeImports bool
	// OrderByPerson orders events by person and then by time. Otherwise they are ordered by time alone.
	OrderByPerson bool
}

// ReadEvents calls visit with each selected event and the current canonical id of its person. The event is valid only
// during the call. If the events exceed db's limit from WithMaxResultBytes, it fails before the first call of visit.
func (s Selection) ReadEvents(ctx context.Context, db *clickhouse.DB, visit func(person string, e *cep.Event)) error {
	if len(s.Rules) == 0 {
		return nil
	}
	// ClickHouse limits a block only by its number of rows, and blocks that suit large events are much slower.
	err := s.readInBlocks(ctx, db, maxBlockBytes/usualRowBytes, usualRowBytes, visit)
	if clickhouse.IsThrowIfError(err) {
		return s.readInBlocks(ctx, db, maxBlockBytes/event.MaxBytes, math.MaxInt64, visit)
	}
	return err
}

// readInBlocks calls visit for each selected event, and receives blockRows rows at a time. If a row exceeds
// maxRowBytes, it fails with a throwIf error before the first call of visit.
func (s Selection) readInBlocks(
	ctx context.Context, db *clickhouse.DB, blockRows int, maxRowBytes int64, visit func(person string, e *cep.Event),
) error {
	q := db.NewQuery()
	filter, err := s.buildFilterSQL(q)
	if err != nil {
		return err
	}
	// An event's sender is the id under which it was sent. To find the people of a few senders it is faster to look
	// them up, and for most senders it is faster to read the whole identities table.
	var sendersSQL string
	if !s.CommittedAfter.IsZero() || s.People != nil {
		sendersSQL = "SELECT sender FROM events WHERE " + filter
	}
	personSQL, joinSQL := identity.JoinPersonSQL("sender", sendersSQL)
	order := "millis, nanos"
	if s.OrderByPerson {
		order = "person, " + order
	}
	statement := fmt.Sprintf(`
		SELECT * FROM (
			SELECT %s AS person, toUnixTimestamp64Milli(timestamp) AS millis,
				toUnixTimestamp64Nano(received_at) AS nanos,
				fingerprint, message_id, event, type, source, page, trusted, %s
			FROM events %s
			WHERE %s AND %s SETTINGS max_block_size = %d
		) ORDER BY %s,
			throwIf(length(person) + length(message_id) + length(read_properties) + length(read_context) > %d)`,
		personSQL, strings.Join(s.listJSONColumnsSQL(), ", "), joinSQL, filter, s.Shard.BuildFilterSQL("person"),
		scanBlockRows, order, maxRowBytes)
	q.SetSetting("max_block_size", blockRows)
	q.SetSetting("max_bytes_before_external_sort", maxInMemorySortBytes)
	q.ApplyResultLimitToSort()

	var person string
	var e cep.Event
	var fingerprint uuid.UUID
	visitRow := func() error {
		e.Fingerprint = fingerprint
		visit(person, &e)
		return nil
	}
	err = q.ForEachRow(ctx, statement, visitRow,
		&person, &e.TimestampMillis, &e.ReceivedAtNanos,
		&fingerprint, &e.MessageID, &e.Name, &e.Type, &e.Source, &e.Page, &e.Trusted, &e.Properties, &e.Context)
	if err != nil {
		return fmt.Errorf("reading events for %d rules: %w", len(s.Rules), err)
	}
	return nil
}

// SplitByCommit returns ascending commit timestamps, the last of which is s.CommittedUntil, that divide the selected
// events into ranges of about maxBytes. The events of one commit timestamp are never divided.
func (s Selection) SplitByCommit(ctx context.Context, db *clickhouse.DB, maxBytes uint64) ([]time.Time, error) {
	// fixedRowBytes estimates the columns whose lengths are not summed.
	const fixedRowBytes = 64
	q := db.NewQuery()
	filter, err := s.buildFilterSQL(q)
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(`
		SELECT stored_at, sum(%d + length(sender) + length(message_id) + length(%s))
		FROM events WHERE %s GROUP BY stored_at ORDER BY stored_at`,
		fixedRowBytes, strings.Join(s.listJSONColumnsSQL(), ") + length("), filter)
	var ends []time.Time
	var committedAt, previousCommit time.Time
	var commitBytes, rangeBytes uint64
	err = q.ForEachRow(ctx, statement, func() error {
		if rangeBytes > 0 && rangeBytes+commitBytes > maxBytes {
			ends = append(ends, previousCommit)
			rangeBytes = 0
		}
		rangeBytes += commitBytes
		previousCommit = committedAt
		return nil
	}, &committedAt, &commitBytes)
	if err != nil {
		return nil, fmt.Errorf("measuring the events stored after %v: %w", s.CommittedAfter, err)
	}
	return append(ends, s.CommittedUntil), nil
}

// listJSONColumnsSQL returns the select expressions for properties and context. A column that no rule reads is an empty
// string.
func (s Selection) listJSONColumnsSQL() []string {
	propertiesColumn := "''"
	contextColumn := "''"
	for _, rule := range s.Rules {
		if rule.Reads.Includes("properties") {
			propertiesColumn = "properties"
		}
		if rule.Reads.Includes("context") {
			contextColumn = "context"
		}
	}
	return []string{propertiesColumn + " AS read_properties", contextColumn + " AS read_context"}
}

// buildFilterSQL returns the condition on the events table for every field of s except Shard.
func (s Selection) buildFilterSQL(q *clickhouse.Query) (string, error) {
	filter := "NOT bot"
	if !s.IncludeImports {
		filter += " AND import_id = ''"
	}
	for _, bound := range []struct {
		comparison string
		value      time.Time
	}{
		{comparison: "stored_at >", value: s.CommittedAfter},
		{comparison: "stored_at <=", value: s.CommittedUntil},
		{comparison: "timestamp >=", value: s.From},
		{comparison: "timestamp <", value: s.To},
	} {
		if !bound.value.IsZero() {
			filter += " AND " + bound.comparison + " " + q.BindTime(bound.value)
		}
	}
	if !slices.ContainsFunc(s.Rules, (*cep.Rule).NeedsAllEvents) {
		var eventNames []string
		for _, rule := range s.Rules {
			eventNames = append(eventNames, rule.ListEventNames()...)
		}
		slices.Sort(eventNames)
		filter += " AND " + q.ConditionSQL(expr.EventNameIn(slices.Compact(eventNames)...), nil)
	}
	if s.People == nil {
		return filter, nil
	}
	ids, err := s.BuildIDSubquery(q)
	if err != nil {
		return "", err
	}
	return filter + " AND sender IN " + ids, nil
}

// BuildIDSubquery returns a parenthesized subquery for all ids of s.People. An entry of People that is no longer a
// canonical id contributes no ids. An entry that has no row in identities was never linked, and contributes itself.
func (s Selection) BuildIDSubquery(q *clickhouse.Query) (string, error) {
	people, err := clickhouse.AddExternalList(q, "name String", s.People)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`(
		SELECT arrayJoin(if(id = '', [name], ids)) FROM %[1]s
		LEFT ANY JOIN (
			SELECT id, argMax(identities.ids, resolved_to) AS ids FROM identities WHERE id IN %[1]s GROUP BY id
		) AS known ON id = name)`, people), nil
}
