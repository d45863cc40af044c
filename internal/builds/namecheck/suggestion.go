package namecheck

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"footfall.dev/footfall/internal/base/suggest"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// These limits bound the search for a suggestion, however many distinct names there are.
const (
	// maxSampleBytes is about how much one statement reads.
	maxSampleBytes = 256 << 20
	// maxSampleEvents is how many events are searched for the keys of their properties.
	maxSampleEvents = 100_000
	// maxNearNames is how many distinct near names a statement keeps, and maxCandidates is how many it returns.
	maxNearNames  = 10_000
	maxCandidates = 20
	// maxSendersPerName is how many of a name's senders (the user ids and anonymous ids that sent it) are kept, in order
	// to count its people.
	maxSendersPerName = 100
)

// findSuggestion returns the name that is nearest to name, among the defined events and a sample of the stored names
// that request.MinPeople people have. It returns "" if none is near.
func (s *searcher) findSuggestion(ctx context.Context, name expr.DataName) (string, error) {
	var candidates []string
	filters := []*expr.Node{nil}
	switch name.Kind {
	case expr.NameEvent:
		candidates = slices.Clone(s.request.DefinedEvents)
	case expr.NameProperty, expr.NameContext:
		filters = s.listEventFilters()
	}
	for _, filter := range filters {
		q := s.db.NewQuery()
		sendersByName, err := readNearNames(ctx, q, name.Name, buildSampleSQL(q, name, filter))
		if err != nil {
			return "", fmt.Errorf("sampling similar names: %w", err)
		}
		visibleNames, err := s.listVisibleNames(ctx, sendersByName)
		if err != nil {
			return "", fmt.Errorf("counting the people who have similar names: %w", err)
		}
		candidates = append(candidates, visibleNames...)
		if closest, found := suggest.FindClosest(name.Name, candidates); found {
			return closest, nil
		}
	}
	return "", nil
}

// buildSampleSQL returns a query with the columns name, a stored name with the kind and the parent of unknownName, and
// sender, the id that it was sent under. Properties and context fields come from the newest events that meet filter.
// The other kinds ignore filter.
func buildSampleSQL(q *clickhouse.Query, unknownName expr.DataName, filter *expr.Node) string {
	parentKeys := unknownName.ParentKeys()
	switch {
	case unknownName.Kind == expr.NameEvent:
		return "SELECT event AS name, sender FROM events WHERE NOT bot"
	case unknownName.Kind == expr.NameTrait && len(parentKeys) == 0:
		return "SELECT trait AS name, sender FROM traits"
	case unknownName.Kind == expr.NameTrait:
		return buildNearKeysSQL(q, "value", parentKeys[1:], "traits WHERE trait = "+q.Bind(parentKeys[0]))
	}
	column := eventColumns[unknownName.Kind]
	newestEventsSQL := fmt.Sprintf("(SELECT %s, sender FROM %s AND NOT bot ORDER BY toDate32(timestamp) DESC LIMIT %d)",
		column, buildEventsSQL(q, filter, time.Time{}), maxSampleEvents)
	return buildNearKeysSQL(q, column, parentKeys, newestEventsSQL)
}

// buildNearKeysSQL returns a query with the columns name and sender, for each key that is near the unknown name, in the
// object at parentKeys in the JSON column of fromSQL.
func buildNearKeysSQL(q *clickhouse.Query, column string, parentKeys []string, fromSQL string) string {
	objectSQL := column
	for _, key := range parentKeys {
		objectSQL += ", " + q.Bind(key)
	}
	// A row is expanded only after its keys are filtered, so that its sender is not copied for each of its keys.
	return fmt.Sprintf("SELECT arrayJoin(arrayFilter(key -> %s, JSONExtractKeys(%s))) AS name, sender FROM %s",
		buildIsNearSQL("key"), objectSQL, fromSQL)
}

// buildIsNearSQL returns the condition that the string in column is near the parameter unknown_name, which means within
// the edit distance max_distance, ignoring case. readNearNames binds the parameters.
func buildIsNearSQL(column string) string {
	return fmt.Sprintf(`editDistanceUTF8(
		toValidUTF8(lowerUTF8(leftUTF8(%s, {max_length:UInt32}))), {unknown_name:String}) <= {max_distance:UInt32}`, column)
}

// readNearNames returns some of the senders of each name in sampleSQL that is near unknownName. It returns at most
// maxCandidates names, and prefers those with the most senders.
func readNearNames(
	ctx context.Context, q *clickhouse.Query, unknownName, sampleSQL string,
) (map[string][]string, error) {
	maxDistance := suggest.GetMaxDistance(unknownName)
	q.BindAs("unknown_name", strings.ToLower(unknownName))
	q.BindAs("max_distance", fmt.Sprint(maxDistance))
	// A name is truncated only if it is too long to be near, and then it is still too long.
	q.BindAs("max_length", fmt.Sprint(utf8.RuneCountInString(unknownName)+maxDistance+1))
	q.SetSetting("max_bytes_to_read", maxSampleBytes)
	q.SetSetting("read_overflow_mode", "break")
	q.SetSetting("max_rows_to_group_by", maxNearNames)
	q.SetSetting("group_by_overflow_mode", "any")
	sql := fmt.Sprintf(`
		SELECT toString(name), groupUniqArray(%d)(sender) AS senders FROM (%s) WHERE %s
		GROUP BY name ORDER BY length(senders) DESC, name LIMIT %d`,
		maxSendersPerName, sampleSQL, buildIsNearSQL("name"), maxCandidates)

	sendersByName := map[string][]string{}
	var name string
	var senders []string
	addName := func() error {
		sendersByName[name] = slices.Clone(senders)
		return nil
	}
	err := q.ForEachRow(ctx, sql, addName, &name, &senders)
	return sendersByName, err
}

// listVisibleNames returns the names whose senders belong to at least request.MinPeople people.
func (s *searcher) listVisibleNames(ctx context.Context, sendersByName map[string][]string) ([]string, error) {
	var rows [][]any
	for name, senders := range sendersByName {
		for _, sender := range senders {
			rows = append(rows, []any{name, sender})
		}
	}
	if len(rows) == 0 {
		return nil, nil
	}
	q := s.db.NewQuery()
	table, err := q.AddExternalTable(rows, "name String", "sender String")
	if err != nil {
		return nil, err
	}
	return clickhouse.ScanColumn[string](ctx, q, fmt.Sprintf(`
		SELECT name FROM %[1]s AS sampled
		LEFT ANY JOIN (SELECT id, person FROM person_ids WHERE id IN (SELECT sender FROM %[1]s)) AS joined ON id = sender
		GROUP BY name HAVING uniqExact(if(person = '', sender, person)) >= %[2]s`, table, q.Bind(s.request.MinPeople)))
}
