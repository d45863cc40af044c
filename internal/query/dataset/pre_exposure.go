package dataset

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/builds/predicate"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A person's first exposure is the first event that assigned them to a variant of the experiment. In SQL, number is a
// person's dense id (see package dictionary), and attempt is the id of the build run that wrote a row.

// memberValue is the value that experiment_facts stores for each member of a segment.
var memberValue = &expr.Node{Op: expr.OpLiteral, Type: expr.TypeString, Value: "member"}

// insertPreExposureValues stores in experiment_facts the value that each person had for the tag or segment ref just
// before their first exposure. It first does the same for the dependencies that it needs. It removes ref from
// b.pendingDefinitions, and does nothing if ref is not there.
//
// A value that depends only on a person's events is recomputed from them, so it needs no build from that time. Any
// other value, such as an upload or a template's result, is read from a snapshot, the stored result of an earlier build.
// The tags that ref needs snapshots of are recorded in b.snapshotTags. A person who was exposed before the first
// snapshot of one of them gets no value.
func (b *builder) insertPreExposureValues(ctx context.Context, ref buildstore.Ref) error {
	definition := b.pendingDefinitions[ref]
	if definition == nil {
		return nil
	}
	delete(b.pendingDefinitions, ref)

	// A segment is evaluated as a tag with one group.
	groups := definition.Groups
	if definition.Match != nil {
		groups = []plan.Group{{Value: memberValue, When: definition.Match}}
	}
	q := b.DB.NewQuery()
	aggregateQuery, isAggregate := b.view.Clock(time.Time{}).NewTagQuery(definition)
	var valuesSQL string
	switch {
	case isAggregate:
		clocksSQL := b.buildEvaluationTimesSQL(q, definition.AsOf)
		valuesSQL = b.addExposureTimeSQL(q, b.view.Aggregates.BuildValuesBeforeSQL(q, clocksSQL, aggregateQuery))
	case groups != nil:
		for _, dependency := range definition.Dependencies() {
			if err := b.insertPreExposureValues(ctx, dependency); err != nil {
				return err
			}
			b.snapshotTags[ref] = append(b.snapshotTags[ref], b.snapshotTags[dependency]...)
		}
		slices.SortFunc(b.snapshotTags[ref], buildstore.Ref.Compare)
		b.snapshotTags[ref] = slices.Compact(b.snapshotTags[ref])
		inputSQL := func(input expr.Input) string { return b.buildPreExposureInputSQL(q, input, definition.AsOf) }
		valuesSQL = b.addExposureTimeSQL(q, predicate.BuildGroupValuesSQL(q, groups, inputSQL))
		valuesSQL = b.keepPeopleWithSnapshotsSQL(q, valuesSQL, b.snapshotTags[ref])
	default:
		b.snapshotTags[ref] = []buildstore.Ref{ref}
		valuesSQL = b.buildHistoricalValuesSQL(q, ref)
	}
	return b.insertSelect(ctx, q, "experiment_facts",
		fmt.Sprintf("SELECT %s AS kind, %s AS name, * FROM (%s)", q.Bind(ref.Kind), q.Bind(ref.Name), valuesSQL))
}

// keepPeopleWithSnapshotsSQL limits valuesSQL, a query with the column number, to the people who were first exposed
// after a build of each of tags. For anyone else that tag is unknown, which a condition would take for a missing value.
func (b *builder) keepPeopleWithSnapshotsSQL(q *clickhouse.Query, valuesSQL string, tags []buildstore.Ref) string {
	conditions := []string{"1"}
	for _, tag := range tags {
		conditions = append(conditions, "number IN (SELECT number FROM ("+b.buildFactsSQL(q, tag)+"))")
	}
	return "SELECT * FROM (" + valuesSQL + ") WHERE " + strings.Join(conditions, " AND ")
}

// buildEvaluationTimesSQL returns a query with the columns number and clock. clock is the time of the person's first
// exposure, or asOf if that is nonzero and earlier.
func (b *builder) buildEvaluationTimesSQL(q *clickhouse.Query, asOf time.Time) string {
	clockSQL := "exposed_at"
	if !asOf.IsZero() {
		clockSQL = fmt.Sprintf("toTimeZone(least(exposed_at, %s), %s)", q.Bind(asOf), q.Bind(b.view.Zone.String()))
	}
	return "SELECT number, " + clockSQL + " AS clock FROM (" + b.buildFirstExposuresSQL(q) + ")"
}

// buildPreExposureInputSQL returns a query with the columns number and value: the value of an expression's input before
// each person's first exposure. If input is a tag or a segment, its values must already be in experiment_facts.
func (b *builder) buildPreExposureInputSQL(q *clickhouse.Query, input expr.Input, asOf time.Time) string {
	if aggregateQuery, ok := b.view.Clock(time.Time{}).NewInputQuery(input); ok {
		return b.view.Aggregates.BuildValuesBeforeSQL(q, b.buildEvaluationTimesSQL(q, asOf), aggregateQuery)
	}
	return "SELECT number, value FROM (" + b.buildFactsSQL(q, buildstore.Ref{Kind: input.Kind, Name: input.Name}) + ")"
}

// buildFactsSQL returns a query with the columns number, at and value: the stored pre-exposure values of ref.
func (r Rows) buildFactsSQL(q *clickhouse.Query, ref buildstore.Ref) string {
	return fmt.Sprintf("SELECT number, at, value FROM experiment_facts WHERE %s AND kind = %s AND name = %s",
		r.buildFilterSQL(q), q.Bind(ref.Kind), q.Bind(ref.Name))
}

// addExposureTimeSQL takes a query with the columns number and value, and returns one with number, exposed_at and
// value.
func (b *builder) addExposureTimeSQL(q *clickhouse.Query, valuesSQL string) string {
	return fmt.Sprintf("SELECT number, exposed_at, value FROM (%s) AS found JOIN (%s) AS exposed USING number",
		valuesSQL, b.buildFirstExposuresSQL(q))
}

// buildHistoricalValuesSQL returns a query with three columns: number, the time of the last build of tag before the
// person's first exposure, and the person's value in that build.
//
// After that build is garbage-collected, the value is carried over from the dataset's own previous build. A person
// with no value in a build gets an empty one, so that a value from an older build is not used instead.
func (b *builder) buildHistoricalValuesSQL(q *clickhouse.Query, tag buildstore.Ref) string {
	nameSQL := q.Bind(tag.Name)
	tagBuildsSQL := fmt.Sprintf(`
		SELECT attempt, built_at AS at FROM builds
		WHERE kind = 'tag' AND name = %[1]s AND error = ''
			AND attempt IN (SELECT DISTINCT attempt FROM tag_values WHERE tag = %[1]s)`, nameSQL)
	previousBuild := b.view.Builds[buildstore.Ref{Kind: plan.KindDataset, Name: b.Dataset}].LastSuccess
	previousRows := Rows{Dataset: b.Dataset, RunID: previousBuild.RunID}
	historySQL := b.view.Aggregates.Snapshot.MapToPersonSQL(q, fmt.Sprintf(`
		SELECT number, at, value FROM tag_values JOIN (%[1]s) AS tag_builds USING attempt WHERE tag = %[2]s
		UNION ALL SELECT number, at, '' AS value FROM (%[3]s) AS exposed CROSS JOIN (%[1]s) AS tag_builds
		UNION ALL %[4]s`,
		tagBuildsSQL, nameSQL, b.buildFirstExposuresSQL(q), previousRows.buildFactsSQL(q, tag)))
	return fmt.Sprintf(`
		SELECT number, max(at), argMax(value, (at, value)) FROM (%s) AS history JOIN (%s) AS exposed USING number
		WHERE at < exposed_at GROUP BY number`,
		historySQL, b.buildFirstExposuresSQL(q))
}
