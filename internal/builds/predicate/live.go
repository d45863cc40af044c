package predicate

import (
	"context"
	"fmt"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/catalog"
	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A live tag or segment is one that the rules worker updates between builds, by writing rows to live_values. A View
// with ReadsLiveValues applies those rows on top of the build.

// isLive reports whether v applies live values to build.
func (v *View) isLive(build buildstore.Result) bool { return v.ReadsLiveValues && build.LiveState.Live }

// buildLiveValuesSQL returns a query with the columns number and value, for each id that has a dense id and a live
// value that supersedes build. An empty value means that the id has none.
func buildLiveValuesSQL(q *clickhouse.Query, build buildstore.Result) string {
	return fmt.Sprintf(`
		SELECT number, live_value AS value FROM people JOIN (
			SELECT id AS person, argMax(value, at) AS live_value FROM live_values
			WHERE kind = %s AND name = %s AND epoch = %s AND at >= %s GROUP BY id
		) AS evaluated USING person`,
		q.Bind(build.Kind), q.Bind(build.Name), q.Bind(build.LiveState.Epoch), q.Bind(build.BuiltAt.UnixMicro()))
}

// applyLiveValuesSQL wraps builtSQL, a query for the columns number and value of build, and applies the live values.
func applyLiveValuesSQL(q *clickhouse.Query, build buildstore.Result, builtSQL string) string {
	return fmt.Sprintf(`
		SELECT number, value FROM (%s) WHERE number NOT IN (SELECT number FROM (%s))
		UNION ALL SELECT number, value FROM (%[2]s) WHERE value != ''`, builtSQL, buildLiveValuesSQL(q, build))
}

// LoadMembers returns the dense ids of the members of a segment's build, with its live changes if v reads them. If
// v.Catalog is nil, it first sets that to a Catalog that caches nothing.
func (v *View) LoadMembers(ctx context.Context, segment buildstore.Result) (bitmap.Set, error) {
	if v.Catalog == nil {
		v.Catalog = catalog.New(v.DB, 0)
	}
	members, err := v.Catalog.LoadMembers(ctx, segment)
	if err != nil || !v.isLive(segment) {
		return members, err
	}
	q := v.DB.NewQuery()
	labeledSQL := fmt.Sprintf(
		"SELECT if(value = '', 'removed', 'added') AS label, number FROM (%s)", buildLiveValuesSQL(q, segment))
	changes, err := bitmap.ReadByLabel(ctx, q, []string{"removed", "added"}, bitmap.GroupByLabelSQL(labeledSQL))
	if err != nil {
		return nil, fmt.Errorf("reading the live values of %s: %w", segment.Ref, err)
	}
	return members.AndNot(changes[0]).Or(changes[1]), nil
}

// LoadDistributions returns the distribution of each of the builds in tags, with its live changes if v reads them.
// v.Catalog must be set.
func (v *View) LoadDistributions(ctx context.Context, tags ...buildstore.Result) ([]catalog.Distribution, error) {
	distributions, err := v.Catalog.LoadDistributions(ctx, tags...)
	if err != nil {
		return nil, err
	}
	for i, tag := range tags {
		if !v.isLive(tag) {
			continue
		}
		q := v.DB.NewQuery()
		distributions[i], err = distributions[i].ApplyChanges(ctx, q, buildLiveValuesSQL(q, tag))
		if err != nil {
			return nil, fmt.Errorf("reading the live values of %s: %w", tag.Ref, err)
		}
	}
	return distributions, nil
}
