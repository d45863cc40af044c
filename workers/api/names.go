package api

import (
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// maxNames limits each list of names.
	maxNames = 500
	// keySampleRows is the number of events, or of traits, that are searched for property or trait keys.
	keySampleRows = 100_000
	// recentEventsSQL selects the 30 days that end at the newest event, so that imported history has names too.
	recentEventsSQL = `toDate32(timestamp) >= (
		SELECT max(toDate32(timestamp)) - 30 FROM events WHERE timestamp <= now())`
)

// listNames returns the names of recent events and of EventDefinitions, the keys of recent properties, and for a caller
// with rbac.ReadPeople, the keys of traits. The query parameter event limits the properties to that event's. Properties
// and traits come from a sample. If r.Rounded is true, it omits the names that few people have.
func (r *aggregateRequest) listNames() (any, error) {
	db := r.db.WithMemoryLimit()
	definitions := plan.CompileEventDefinitions(r.config)
	names := wire.Names{Traits: []string{}}

	var err error
	eventsSQL := "SELECT event AS name, person FROM person_events WHERE " + recentEventsSQL
	names.Events, err = r.queryFrequentNames(db.NewQuery(), eventsSQL)
	if err != nil {
		return nil, fmt.Errorf("listing event names: %w", err)
	}
	for _, name := range definitions.ListNames() {
		if !slices.Contains(names.Events, name) {
			names.Events = append(names.Events, name)
		}
	}

	q := db.NewQuery()
	filterSQL := recentEventsSQL
	if eventName := r.URL.Query().Get("event"); eventName != "" {
		filterSQL += " AND " + q.ConditionSQL(definitions.MatchName(eventName), nil)
	}
	names.Properties, err = r.queryFrequentNames(q, fmt.Sprintf(`
		SELECT arrayJoin(JSONExtractKeys(properties)) AS name, person
		FROM (SELECT properties, person FROM person_events WHERE %s LIMIT %d)`, filterSQL, keySampleRows))
	if err != nil {
		return nil, fmt.Errorf("listing property keys: %w", err)
	}

	if !r.Rounded {
		traitsSQL := fmt.Sprintf("SELECT trait AS name, sender AS person FROM traits LIMIT %d", keySampleRows)
		names.Traits, err = r.queryFrequentNames(db.NewQuery(), traitsSQL)
		if err != nil {
			return nil, fmt.Errorf("listing trait keys: %w", err)
		}
	}
	return names, nil
}

// queryFrequentNames returns the most frequent names in rowsSQL, a query with the columns name and person. It omits the
// names that too few people have for the caller to see them. The result is never nil.
func (r *aggregateRequest) queryFrequentNames(q *clickhouse.Query, rowsSQL string) ([]string, error) {
	isVisibleSQL := "name != ''"
	if r.Rounded {
		isVisibleSQL += fmt.Sprintf(" AND uniqUpTo(%[1]d)(person) >= %[1]d", r.minVisibleCount())
	}
	names, err := clickhouse.ScanColumn[string](r.Context(), q, fmt.Sprintf(
		"SELECT toString(name) FROM (%s) GROUP BY name HAVING %s ORDER BY count() DESC, name LIMIT %d",
		rowsSQL, isVisibleSQL, maxNames))
	return append([]string{}, names...), err
}
