package aggregate

import (
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A partial aggregate summarizes some events of one sender (a user id or an anonymous id). In SQL, the column attempt
// is the id of the build run that stored it, and number is a dense id, the integer that stands for a sender or a
// person.

// ComputeLineage returns a record of the inputs from which query's values are computed. A later build uses it to find
// the people whose values have changed. It is zero unless stored partial aggregates cover all of the query's events.
func (s *Store) ComputeLineage(query Query) buildstore.Lineage {
	plan := s.planReads([]Query{query})[0]
	if len(plan.runIDs) == 0 || plan.storedAfter.Before(s.Snapshot.StoredWatermark) {
		return buildstore.Lineage{}
	}
	return buildstore.Lineage{
		QueryHash:               xxh3.HashString(fmt.Sprint(query.key, query.Function, query.top)),
		RunCount:                len(plan.runIDs),
		LastRunID:               plan.runIDs[len(plan.runIDs)-1],
		FirstDay:                query.firstDay,
		Today:                   query.today,
		IdentityWatermarkMicros: s.Snapshot.IdentityWatermark().UnixMicro(),
	}
}

// ExtendsLineage reports whether the inputs of query are those in previous, plus whatever has been stored since. If so,
// the previous values are still valid for everyone whom BuildChangedPeopleSQL does not return.
func (s *Store) ExtendsLineage(query Query, previous buildstore.Lineage) bool {
	current := s.ComputeLineage(query)
	if previous.RunCount == 0 || current.QueryHash != previous.QueryHash || current.RunCount < previous.RunCount {
		return false
	}
	return s.manifests[query.key].runIDs[previous.RunCount-1] == previous.LastRunID &&
		current.FirstDay >= previous.FirstDay &&
		current.IdentityWatermarkMicros >= previous.IdentityWatermarkMicros
}

// BuildChangedPeopleSQL returns SQL whose column number has the dense ids of the people whose value for queries[i] may
// differ from the one that was computed from previous[i], for any i. Those are the people who have a new event, who
// have an event that has left the look-back window, or who have been merged or split. ExtendsLineage must be true for
// each pair.
func (s *Store) BuildChangedPeopleSQL(q *clickhouse.Query, queries []Query, previous []buildstore.Lineage) string {
	changedRows := partialFilter{}
	oldestIdentityWatermark := s.Snapshot.IdentityWatermark()
	for i, query := range queries {
		lineage := previous[i]
		runIDs := s.manifests[query.key].runIDs
		if len(runIDs) > lineage.RunCount {
			changedRows.add(query.key, fmt.Sprintf("attempt IN (%s)", formatList(runIDs[lineage.RunCount:])))
		}
		if query.firstDay > lineage.FirstDay {
			changedRows.add(query.key, fmt.Sprintf("attempt IN (%s) AND day >= %d AND day < %d",
				formatList(runIDs), lineage.FirstDay, query.firstDay))
		}
		oldestIdentityWatermark = time.UnixMicro(min(oldestIdentityWatermark.UnixMicro(), lineage.IdentityWatermarkMicros))
	}
	sendersSQL := "SELECT number, day FROM partial_aggregates WHERE " + changedRows.toSQL()
	sql := "SELECT number FROM (" + s.Snapshot.MapToPersonSQL(q, sendersSQL) + ")"
	if oldestIdentityWatermark.Before(s.Snapshot.IdentityWatermark()) {
		sql += " UNION ALL " + s.Snapshot.BuildChangedPeopleSQL(q, oldestIdentityWatermark)
	}
	return sql
}

// ShiftDaysSQL returns an expression that brings the column value, which was computed from previous, up to date for a
// person who has not changed. Only a count of days since an event changes with the clock.
func (query Query) ShiftDaysSQL(previous buildstore.Lineage) string {
	if query.countsDaysSince() {
		return fmt.Sprintf("toString(toInt64(value) + %d)", query.today-previous.Today)
	}
	return "value"
}
