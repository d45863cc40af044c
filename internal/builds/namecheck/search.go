package namecheck

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// verbatimKeyRegexp matches a key that every JSON encoder writes without an escape.
var verbatimKeyRegexp = regexp.MustCompile(`^[\w .$-]+$`)

// eventColumns maps each kind of key that an event has to the column of the table events that holds those keys.
var eventColumns = map[expr.DataNameKind]string{expr.NameProperty: "properties", expr.NameContext: "context"}

// searcher runs the statements of one check.
type searcher struct {
	db      *clickhouse.DB
	request Request
	// eventNames holds the event names in the request.
	eventNames []string
	// storedWatermark caches the result of loadStoredWatermark.
	storedWatermark time.Time
}

func newSearcher(db *clickhouse.DB, request Request) *searcher {
	s := &searcher{db: db, request: request}
	for _, name := range request.Names {
		if name.Kind == expr.NameEvent {
			s.eventNames = append(s.eventNames, name.Name)
		}
	}
	return s
}

// loadStoredWatermark returns a commit timestamp (the column stored_at) at or before which no event is still to be
// inserted.
func (s *searcher) loadStoredWatermark(ctx context.Context) (time.Time, error) {
	if s.storedWatermark.IsZero() {
		snapshot, err := dictionary.ReadLatestSnapshot(ctx, s.db)
		if err != nil {
			return time.Time{}, err
		}
		s.storedWatermark = snapshot.StoredWatermark
	}
	return s.storedWatermark, nil
}

// listEventFilters returns conditions that divide the events into parts, in the order in which to search them for a
// key. The request's own events come first: they are likely to have it, and the primary key finds them.
func (s *searcher) listEventFilters() []*expr.Node {
	if len(s.eventNames) == 0 {
		return []*expr.Node{{Op: expr.OpLiteral, Type: expr.TypeBool, Value: "true"}}
	}
	isNamed := expr.EventNameIn(s.eventNames...)
	return []*expr.Node{isNamed, {Op: expr.OpNot, Type: expr.TypeBool, Args: []*expr.Node{isNamed}}}
}

// isSeen reports whether a trait, or an event that was stored after storedAfter, has name. A zero storedAfter selects
// all events.
func (s *searcher) isSeen(ctx context.Context, name expr.DataName, storedAfter time.Time) (bool, error) {
	switch name.Kind {
	case expr.NameTrait:
		q := s.db.NewQuery()
		keys := append(name.ParentKeys(), name.Name)
		fromSQL := "traits WHERE trait = " + q.Bind(keys[0])
		if len(keys) > 1 {
			fromSQL += " AND " + buildHasPathSQL(q, "value", keys[1:])
		}
		return hasRow(ctx, q, fromSQL)
	case expr.NameEvent:
		q := s.db.NewQuery()
		return hasRow(ctx, q, buildEventsSQL(q, expr.EventNameIn(name.Name), storedAfter))
	}
	for _, filter := range s.listEventFilters() {
		q := s.db.NewQuery()
		hasPathSQL := buildHasPathSQL(q, eventColumns[name.Kind], append(name.ParentKeys(), name.Name))
		found, err := hasRow(ctx, q, buildEventsSQL(q, filter, storedAfter)+" AND "+hasPathSQL)
		if err != nil || found {
			return found, err
		}
	}
	return false, nil
}

// buildEventsSQL returns the table and the WHERE clause for the events that meet filter and were stored after
// storedAfter, which may be zero.
func buildEventsSQL(q *clickhouse.Query, filter *expr.Node, storedAfter time.Time) string {
	sql := "events WHERE " + q.ConditionSQL(filter, nil)
	if !storedAfter.IsZero() {
		sql += " AND stored_at > " + q.BindTime(storedAfter)
	}
	return sql
}

// buildHasPathSQL returns the condition that the JSON in column has the nested keys, of which there must be at least
// one. A substring search, where one is exact, saves parsing the rows that lack the last key.
func buildHasPathSQL(q *clickhouse.Query, column string, keys []string) string {
	isPresentSQL := q.FieldPresentSQL(newPathNode(column, keys), nil)
	lastKey := keys[len(keys)-1]
	if !verbatimKeyRegexp.MatchString(lastKey) {
		return isPresentSQL
	}
	return fmt.Sprintf(`(position(%[1]s, %[2]s) > 0 OR position(%[1]s, '\\u00') > 0) AND %[3]s`,
		column, q.Bind(`"`+lastKey+`"`), isPresentSQL)
}

// newPathNode returns the expression that reads the nested keys from the JSON in column.
func newPathNode(column string, keys []string) *expr.Node {
	node := &expr.Node{Op: expr.OpVariable, Type: expr.TypeDynamic, Value: column}
	for _, key := range keys {
		node = &expr.Node{Op: expr.OpField, Type: expr.TypeDynamic, Value: key, Args: []*expr.Node{node}}
	}
	return node
}

// hasRow reports whether fromSQL, a table with a WHERE clause, has a row.
func hasRow(ctx context.Context, q *clickhouse.Query, fromSQL string) (bool, error) {
	rows, err := clickhouse.ScanColumn[uint8](ctx, q, "SELECT 1 FROM "+fromSQL+" LIMIT 1")
	return len(rows) > 0, err
}
