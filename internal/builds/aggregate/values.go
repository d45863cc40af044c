package aggregate

import (
	"fmt"
	"strings"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// finalizersSQL maps each function to the expression that merges a person's partial aggregates (stored summaries of
// events, whose columns partialColumns describes) into a value. The value is JSON, or the empty string if it is
// missing.
var finalizersSQL = map[v1alpha1.Function]string{
	v1alpha1.Count: "toString(sum(events))",
	// A sum with more integer digits than an expression's number may have is missing, as any overflow is.
	v1alpha1.Sum:            "if(abs(sum(total)) < toDecimal256('1e28', 9), toString(sum(total)), '')",
	v1alpha1.Average:        "toString(round(toDecimal256(sum(total), 10) / sum(events), 9))",
	v1alpha1.Min:            "toString(-max(peak))",
	v1alpha1.Max:            "toString(max(peak))",
	v1alpha1.First:          "argMax(value, peak)",
	v1alpha1.Last:           "argMax(value, peak)",
	functionTrait:           "argMax(value, peak)",
	v1alpha1.DaysSinceFirst: "toString(any(today) + max(peak))",
	v1alpha1.DaysSinceLast:  "toString(any(today) - max(peak))",
	v1alpha1.ActiveDays:     "toString(count())",
	v1alpha1.CountDistinct:  "toString(countIf(key != ''))",
	v1alpha1.MostFrequent:   mostFrequentSQL,
}

// mostFrequentSQL gives the most frequent key or, if top is not 0, a list of the top most frequent. Among keys that are
// equally frequent, the first in byte order wins. A key that has the form of a number becomes a JSON number.
const mostFrequentSQL = `
	arrayMap(best -> multiIf(empty(best), '', any(top) = 0, best[1], concat('[', arrayStringConcat(best, ','), ']')), [
		arrayMap(
			item -> if(
				match(item, '^(0|-?[1-9][0-9]*|-?(0|[1-9][0-9]*)\\.[0-9]*[1-9])$'), item, JSONExtractRaw(toJSONString(item))),
			arrayMap(
				pair -> substring(pair.2, 2),
				arraySlice(arraySort(groupArrayIf((-toInt64(events), key), key != '')), 1, greatest(any(top), 1))))
	])[1]`

// BuildValuesSQL returns SQL with a row for each query and each person who has a value for it. The columns are
// query_index (from 1), number (the dense id, the integer that stands for a person in bitmaps) and value (JSON). There
// must be at least one query, and all must have the same Function.
func (s *Store) BuildValuesSQL(q *clickhouse.Query, queries ...Query) string {
	return s.BuildFilteredValuesSQL(q, "1", queries...)
}

// BuildFilteredValuesSQL is BuildValuesSQL for the people who match personFilterSQL, a condition on the column number.
func (s *Store) BuildFilteredValuesSQL(q *clickhouse.Query, personFilterSQL string, queries ...Query) string {
	var queryTuples []string
	for i, query := range queries {
		queryTuples = append(queryTuples,
			fmt.Sprintf("(%d, %d, %d, %d, %d)", query.key, i+1, query.firstDay, query.today, query.top))
	}
	partialsSQL := s.Snapshot.MapToPersonSQL(q, s.buildPartialsSQL(q, s.planReads(queries)))
	rowsSQL := fmt.Sprintf(`
		SELECT * FROM (SELECT * FROM (%s) WHERE %s) AS partial
		JOIN values('state_key UInt64, query_index UInt32, first_day Int32, today Int32, top Int32', %s) AS queries
			ON measure = state_key
		WHERE day >= first_day`, partialsSQL, personFilterSQL, strings.Join(queryTuples, ", "))
	if kind := queries[0].kind; kind == stateKeys || kind == stateDays {
		// These finalizers need one row for each key.
		rowsSQL = fmt.Sprintf(`
			SELECT query_index, number, key, sum(counted.events) AS events, any(counted.top) AS top
			FROM (%s) AS counted GROUP BY query_index, number, key`, rowsSQL)
	}
	return fmt.Sprintf(`
		SELECT query_index, number, final_value AS value
		FROM (SELECT query_index, number, %s AS final_value FROM (%s) GROUP BY query_index, number)
		WHERE final_value != ''`, finalizersSQL[queries[0].Function], rowsSQL)
}

// BuildPeopleSQL returns SQL whose column number has the dense id, perhaps several times, of each person who has an
// event that query covers.
func (s *Store) BuildPeopleSQL(q *clickhouse.Query, query Query) string {
	partialsSQL := s.buildPartialsSQL(q, s.planReads([]Query{query}))
	return s.Snapshot.MapToPersonSQL(q, "SELECT number, day FROM ("+partialsSQL+")")
}
