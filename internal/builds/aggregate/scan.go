package aggregate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// This file builds the SQL that computes partial aggregates from events. A state is what an aggregate keeps of its
// events, and a partial aggregate is the state of some events of one sender (a user id or an anonymous id). A delta, or
// deltaRange, is the set of a state's events that no stored partial aggregate covers.

// partialColumns are the columns of a partial aggregate, both in the table partial_aggregates and in a scan.
//
//	measure  the key of the state
//	day      the events' day if the state is daily, and otherwise 0
//	number   the sender's dense id
//	key      the value or the day that the row counts, for stateKeys and stateDays
//	events   the number of events
//	total    the sum of the events' amounts; an amount is the number that an event contributes, or its rank
//	peak     the greatest amount
//	value    the string of the event with the greatest amount
const partialColumns = "measure, day, number, key, events, total, peak, value"

// skipFilterStateCount is the number of states at or above which a scan omits the filter that drops the events that
// match no state. With that many states, most events match one, and the filter is slow to plan.
const skipFilterStateCount = 64

const (
	// eventDaySQL is an event's date in the Project's time zone, in days since 1970-01-01.
	eventDaySQL = "toInt32(toDate32(timestamp))"
	// zeroAmountSQL and emptyStringsSQL are the eventTerms that a state does not use.
	zeroAmountSQL   = "toDecimal256(0, 9)"
	emptyStringsSQL = "['']"
)

// buildDeltasSQL returns a query, with partialColumns, that computes the partial aggregates of deltas from events.
// Deltas that read the same events share one scan.
func (s *Store) buildDeltasSQL(q *clickhouse.Query, deltas []deltaRange) string {
	deltasByScan := map[string][]deltaRange{}
	for _, delta := range deltas {
		scanKey := fmt.Sprintf("%d %t %q", delta.storedAfter.UnixMicro(), delta.kind == stateTrait, delta.listEventNames())
		deltasByScan[scanKey] = append(deltasByScan[scanKey], delta)
	}
	// A state of keys has a row for each item of a list. Those rows have a hash of the sender, whose id can be a hundred
	// times as long as an item.
	idFormat := "%s"
	if slices.ContainsFunc(deltas, func(delta deltaRange) bool { return delta.kind == stateKeys }) {
		idFormat = "sipHash128(%s)"
	}
	var scans []string
	for _, scanKey := range slices.Sorted(maps.Keys(deltasByScan)) {
		scans = append(scans, s.buildScanSQL(q, deltasByScan[scanKey], fmt.Sprintf(idFormat, "sender")))
	}
	sendersSQL := "people"
	if s.senders != nil {
		sendersSQL = "(SELECT typed_id AS person, number FROM " + s.senders.name + ")"
	}
	return fmt.Sprintf("SELECT %s FROM (%s) AS scanned JOIN %s AS senders ON %s = id",
		partialColumns, strings.Join(scans, " UNION ALL "), sendersSQL, fmt.Sprintf(idFormat, "person"))
}

// buildScanSQL returns a query that reads events once for all of deltas. It has partialColumns, but with senderSQL, an
// expression that identifies the sender, as the column id instead of number.
//
// The innermost SELECT evaluates each distinct expression once per event, and lists in matches the indexes of the
// deltas that the event belongs to. The middle one expands that to a row for each match and each of its strings, and
// the outermost aggregates those rows.
func (s *Store) buildScanSQL(q *clickhouse.Query, deltas []deltaRange, senderSQL string) string {
	termAliases := aliasList{prefix: "term"}
	fieldAliases := aliasList{prefix: "field"}
	q.ShareSubexpression = fieldAliases.add
	defer func() { q.ShareSubexpression = nil }()

	matchListSQL, matchFilterSQL := s.buildMatchesSQL(q, deltas)
	var stateKeyList []string
	var day, amount, stringArray, groupKey matchSwitch
	for i, delta := range deltas {
		stateKeyList = append(stateKeyList, strconv.FormatUint(delta.key, 10))
		terms := buildEventTerms(q, delta.stateSpec)
		amount.addCase(i, termAliases.add(terms.amountSQL))
		stringArray.addCase(i, termAliases.add(terms.stringsSQL))
		day.addCase(i, chooseSQL(delta.isDaily, termAliases.add(eventDaySQL), "toInt32(0)"))
		groupKey.addCase(i, chooseSQL(delta.kind == stateKeys || delta.kind == stateDays, "string_value", "''"))
	}
	// A column that none of the states uses is a constant.
	hasKind := func(kinds ...stateKind) bool {
		return slices.ContainsFunc(deltas, func(delta deltaRange) bool { return slices.Contains(kinds, delta.kind) })
	}
	hasRankedValue := hasKind(stateFirst, stateLast, stateTrait)
	totalSQL := chooseSQL(hasKind(stateSum), "sum(amount)", zeroAmountSQL)
	peakSQL := chooseSQL(hasRankedValue || hasKind(stateMin, stateMax), "max(amount)", zeroAmountSQL)
	valueSQL := chooseSQL(hasRankedValue, "argMax(string_value, amount)", "''")
	stringSQL := chooseSQL(hasRankedValue || hasKind(stateKeys, stateDays), "arrayJoin("+stringArray.toSQL()+")", "''")

	// The aliases of fields are listed before the scan's filter is built, which therefore must not read a field.
	eventsSQL := fmt.Sprintf(`
		WITH 0 AS unused %s
		SELECT %s AS sender_key, %s AS matches %s
		FROM %s WHERE %s AND %s`,
		fieldAliases.toSQL(), senderSQL, matchListSQL, termAliases.toSQL(),
		cmp.Or(s.eventsSQL, "events"), s.buildScanFilter(q, deltas), matchFilterSQL)
	matchesSQL := fmt.Sprintf(`
		SELECT sender_key, match, %s AS day, %s AS nullable, assumeNotNull(nullable) AS amount, %s AS string_value
		FROM (%s) ARRAY JOIN matches AS match WHERE isNotNull(nullable)`,
		day.toSQL(), amount.toSQL(), stringSQL, eventsSQL)
	return fmt.Sprintf(`
		SELECT CAST([%s] AS Array(UInt64))[match + 1] AS measure, day, sender_key AS id, %s AS key,
			count() AS events, %s AS total, %s AS peak, %s AS value
		FROM (%s) GROUP BY match, day, sender_key, key`,
		strings.Join(stateKeyList, ", "), groupKey.toSQL(), totalSQL, peakSQL, valueSQL, matchesSQL)
}

// buildScanFilter returns the conditions that all the deltas of one scan share, in a form that the indexes of the table
// events can use.
func (s *Store) buildScanFilter(q *clickhouse.Query, deltas []deltaRange) string {
	first := deltas[0]
	conditions := []string{
		"NOT bot",
		"stored_at > " + q.BindTime(first.storedAfter),
		"stored_at <= " + q.BindTime(s.Snapshot.StoredWatermark),
	}
	if s.senders != nil {
		conditions = append(conditions, s.senders.eventFilterSQL)
	}
	if names := first.listEventNames(); names != nil {
		conditions = append(conditions, q.ConditionSQL(expr.EventNameIn(names...), nil))
	}
	if first.kind == stateTrait {
		conditions = append(conditions, "type = 'identify'")
	}
	earliest := first.getMinTimestamp(s.zone)
	for _, delta := range deltas[1:] {
		earliest = timespan.Earlier(earliest, delta.getMinTimestamp(s.zone))
	}
	if !earliest.IsZero() {
		conditions = append(conditions, "timestamp >= "+q.Bind(earliest))
	}
	return strings.Join(conditions, " AND ")
}

// getMinTimestamp returns the earliest timestamp that an event in the delta can have, or zero if there is no bound.
func (d deltaRange) getMinTimestamp(zone *time.Location) time.Time {
	if d.firstDay == allDays {
		return d.from
	}
	return timespan.StartOfDay(1970, time.January, 1+int(d.firstDay), zone)
}

// buildMatchesSQL returns an expression for the array of the indexes of the deltas that an event belongs to, which the
// caller must name matches. filterSQL is a condition that every event with a match meets.
func (s *Store) buildMatchesSQL(q *clickhouse.Query, deltas []deltaRange) (matchListSQL, filterSQL string) {
	if len(deltas) == 1 {
		// ClickHouse can apply these conditions before it reads the other columns.
		return "range(1)", strings.Join(s.listMatchConditions(q, deltas[0]), " AND ")
	}
	var conditions []string
	for _, delta := range deltas {
		// With AND, ClickHouse would evaluate each condition lazily, and so once for each state that has it.
		conditions = append(conditions, "toUInt8(least("+strings.Join(s.listMatchConditions(q, delta), ", ")+"))")
	}
	matchListSQL = fmt.Sprintf("arrayFilter((i, is_match) -> is_match, range(%d), [%s])",
		len(deltas), strings.Join(conditions, ", "))
	return matchListSQL, chooseSQL(len(deltas) < skipFilterStateCount, "notEmpty(matches)", "1")
}

// listMatchConditions returns the conditions under which an event that passes the scan's filter belongs to delta.
func (s *Store) listMatchConditions(q *clickhouse.Query, delta deltaRange) []string {
	conditions := []string{"1"}
	if delta.activityOnly {
		conditions = append(conditions, "activity")
	}
	if delta.where != nil {
		conditions = append(conditions, q.ConditionSQL(delta.where, nil))
	}
	if minTimestamp := delta.getMinTimestamp(s.zone); !minTimestamp.IsZero() {
		conditions = append(conditions, "timestamp >= "+q.Bind(minTimestamp))
	}
	if !delta.until.IsZero() {
		conditions = append(conditions, "timestamp < "+q.Bind(delta.until))
	}
	return conditions
}

// eventTerms holds the expressions for what one event contributes to a state. A partial aggregate keeps the sum and the
// greatest of the amounts, and either a row for each distinct string, or the string that came with the greatest amount.
type eventTerms struct {
	// amountSQL is a decimal. An event for which it is NULL contributes nothing.
	amountSQL string
	// stringsSQL is an array of strings.
	stringsSQL string
}

// buildEventTerms returns the terms for state.
func buildEventTerms(q *clickhouse.Query, state stateSpec) eventTerms {
	terms := eventTerms{amountSQL: zeroAmountSQL, stringsSQL: emptyStringsSQL}
	switch state.kind {
	case stateSum, stateMin, stateMax:
		terms.amountSQL = "toDecimal256(" + eventDaySQL + ", 9)"
		if state.of != nil {
			terms.amountSQL = q.NumberSQL(state.of, nil)
		}
		if state.kind == stateMin {
			// A partial aggregate keeps only a maximum, so a minimum is negated.
			terms.amountSQL = "-" + terms.amountSQL
		}
	case stateKeys:
		// Each real key has the prefix "=". The empty key records an event that had no value.
		prefixedKeysSQL := "arrayMap(key -> concat('=', key), " + q.StringArraySQL(state.of, nil) + ")"
		terms.stringsSQL = "arrayMap(keys -> if(empty(keys), [''], keys), [" + prefixedKeysSQL + "])[1]"
	case stateDays:
		terms.stringsSQL = "[toString(" + eventDaySQL + ")]"
	case stateFirst:
		return buildRankedTerms(q, state, "-toInt128("+clickhouse.RecencySQL+")", q.JSONSQL(state.of, nil)+" != ''")
	case stateLast:
		return buildRankedTerms(q, state, clickhouse.RecencySQL, q.JSONSQL(state.of, nil)+" != ''")
	case stateTrait:
		rankSQL := clickhouse.TraitPrecedenceSQL
		if state.isOptOut {
			rankSQL = identity.BuildOptOutPrecedenceSQL(q.JSONSQL(state.of, nil))
		}
		return buildRankedTerms(q, state, rankSQL, q.FieldPresentSQL(state.of, nil))
	}
	return terms
}

// buildRankedTerms returns the terms that keep the JSON of state.of in the event with the greatest rankSQL, among those
// for which isPresentSQL is true.
func buildRankedTerms(q *clickhouse.Query, state stateSpec, rankSQL, isPresentSQL string) eventTerms {
	return eventTerms{
		amountSQL:  "if(" + isPresentSQL + ", toDecimal256(" + rankSQL + ", 9), NULL)",
		stringsSQL: "[" + q.JSONSQL(state.of, nil) + "]",
	}
}
