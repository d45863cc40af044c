package dataset

import (
	"context"
	"fmt"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/identity/dictionary"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// An exposure is an event that assigns a person to a bucket (a variant of the experiment), and an index is a metric
// that the Dataset sums. In SQL, number is a person's dense id (see package dictionary).

// insertRowsFromEvents computes the dataset from stored events. It first stores each person's first exposure and their
// earlier tag values in experiment_facts, and then joins those with the daily sums to fill experiment_rows.
func (b *builder) insertRowsFromEvents(ctx context.Context) error {
	if err := b.insertFirstExposures(ctx); err != nil {
		return err
	}
	for _, tag := range b.Tags {
		if err := b.insertPreExposureValues(ctx, buildstore.Ref{Kind: expr.InputTag, Name: tag}); err != nil {
			return err
		}
	}
	q := b.DB.NewQuery()
	tagNames := formatListSuffix(b.Tags, newParameterFormatter(q))
	return b.insertSelect(ctx, q, "experiment_rows", fmt.Sprintf(`
		SELECT date, person, bucket_id, indexes, tags
		FROM (SELECT date, number, bucket_id, %s AS indexes FROM (%s) GROUP BY date, number, bucket_id) AS days
		JOIN (
			SELECT number, person FROM people WHERE number IN (SELECT number FROM (%s))
		) AS exposed_people USING number
		LEFT JOIN (
			SELECT number, mapFromArrays(groupArray(name), groupArray(value)) AS tags FROM experiment_facts
			WHERE %s AND kind = 'tag' AND name IN (''%s) GROUP BY number
		) AS pre_exposure_tags USING number`,
		b.buildIndexMapSQL(q), b.buildPartialSumsSQL(q), b.buildFirstExposuresSQL(q), b.buildFilterSQL(q), tagNames))
}

// buildPartialSumsSQL returns a query with the columns date, number, bucket_id, and iN for each index N. A combination
// of date, number and bucket_id can have several rows, which the caller must sum.
func (b *builder) buildPartialSumsSQL(q *clickhouse.Query) string {
	indexColumns := formatListSuffix(b.Indexes, func(i int, _ plan.Index) string { return fmt.Sprint("i", i) })
	exposuresSQL := b.mapSendersToPeopleSQL(q, fmt.Sprintf(`
		SELECT sender AS id, toDate32(timestamp) AS date, %s AS bucket_id, min(timestamp) AS earliest %s
		FROM events WHERE %s AND %s GROUP BY id, date, bucket_id`,
		b.buildBucketSQL(q), b.buildIndexSumsSQL(q, isExposureIndex),
		b.buildVisibleEventsSQL(q, b.from), b.buildIsExposureSQL(q)))
	exposureSumsSQL := "SELECT date, number, bucket_id" + indexColumns + " FROM (" + exposuresSQL + ")"

	var outcomeConditions []string
	for _, index := range b.Indexes {
		if isOutcomeIndex(index) {
			outcomeConditions = append(outcomeConditions, buildSelectionSQL(q, index.Events))
		}
	}
	if len(outcomeConditions) == 0 {
		return exposureSumsSQL
	}
	// An outcome event has no bucket, so it counts towards the bucket of the person's first exposure.
	outcomesSQL := b.mapSendersToPeopleSQL(q, fmt.Sprintf(
		"SELECT sender AS id, timestamp %s FROM events WHERE %s AND (%s) GROUP BY id, timestamp",
		b.buildIndexSumsSQL(q, isOutcomeIndex), b.buildVisibleEventsSQL(q, b.from),
		strings.Join(outcomeConditions, " OR ")))
	return fmt.Sprintf(`%s UNION ALL
		SELECT toDate32(timestamp) AS date, number, first_bucket AS bucket_id %s FROM (%s) AS outcomes
		JOIN (
			SELECT number, argMin(bucket_id, (earliest, bucket_id)) AS first_bucket FROM (%s) GROUP BY number
		) AS buckets USING number
		JOIN (%s) AS exposed USING number WHERE timestamp >= exposed_at`,
		exposureSumsSQL, indexColumns, outcomesSQL, exposuresSQL, b.buildFirstExposuresSQL(q))
}

// isExposureIndex reports whether index sums a value of the exposure events themselves.
func isExposureIndex(index plan.Index) bool { return index.Events == nil }

// isOutcomeIndex reports whether index sums a value of other events, from the person's first exposure on.
func isOutcomeIndex(index plan.Index) bool { return index.Events != nil }

// buildIndexSumsSQL returns a list suffix (see formatListSuffix) with an aggregate column iN for each index N. The
// column is the index's sum if isIncluded returns true for it, and zero otherwise.
func (b *builder) buildIndexSumsSQL(q *clickhouse.Query, isIncluded func(plan.Index) bool) string {
	return formatListSuffix(b.Indexes, func(i int, index plan.Index) string {
		if !isIncluded(index) {
			return fmt.Sprintf("%s AS i%d", zeroDecimalSQL, i)
		}
		return fmt.Sprintf("sumIf(ifNull(%s, %s), %s) AS i%d",
			q.NumberSQL(index.Value, nil), zeroDecimalSQL, buildSelectionSQL(q, index.Events), i)
	})
}

// mapSendersToPeopleSQL takes a query whose column id is a sender (an event's typed user id or anonymous id). It
// returns a query in which that column is replaced by number, the dense id of the sender's person.
func (b *builder) mapSendersToPeopleSQL(q *clickhouse.Query, sendersSQL string) string {
	return b.view.Aggregates.Snapshot.MapToPersonSQL(q, dictionary.JoinDenseIDsSQL(sendersSQL))
}

// buildVisibleEventsSQL returns the condition that an event is not a bot's, was stored no later than the build's stored
// watermark (the time up to which the build reads), and has a timestamp in [from, b.until). A zero from means no lower
// bound.
func (b *builder) buildVisibleEventsSQL(q *clickhouse.Query, from time.Time) string {
	condition := fmt.Sprintf("NOT bot AND stored_at <= %s AND timestamp < %s",
		q.BindTime(b.view.Aggregates.Snapshot.StoredWatermark), q.Bind(b.until))
	if from.IsZero() {
		return condition
	}
	return condition + " AND timestamp >= " + q.Bind(from)
}

// buildBucketSQL returns an expression for the name of an event's bucket, which is empty if the event has none.
func (b *builder) buildBucketSQL(q *clickhouse.Query) string {
	if b.Bucket == nil {
		return "materialize('')"
	}
	return "ifNull(" + q.StringSQL(b.Bucket, nil) + ", '')"
}

// buildIsExposureSQL returns the condition that an event is an exposure: it assigns its person to a bucket.
func (b *builder) buildIsExposureSQL(q *clickhouse.Query) string {
	conditions := []string{
		buildOptionalEqualsSQL(q, "source", b.Source),
		buildOptionalEqualsSQL(q, "page", b.Page),
		buildSelectionSQL(q, b.Exposure),
	}
	if b.Bucket != nil {
		conditions = append(conditions, b.buildBucketSQL(q)+" != ''")
	}
	return "(" + strings.Join(conditions, " AND ") + ")"
}
