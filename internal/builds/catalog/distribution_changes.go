package catalog

import (
	"context"
	"fmt"
	"strings"

	"footfall.dev/footfall/internal/storage/bitmap"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// ApplyChanges returns a copy of d in which some people have other values. changesSQL is a query with the columns
// number, a person's dense id, and value, which is their new value as JSON, or empty for none. ApplyChanges adds no
// bin, and omits each bin that is left with fewer than MinGroupSize people.
func (d Distribution) ApplyChanges(ctx context.Context, q *clickhouse.Query, changesSQL string) (Distribution, error) {
	conditions := []string{"1", "value != ''"}
	for _, bin := range d.Bins {
		conditions = append(conditions, d.buildInBinSQL(q, bin))
	}
	labeledSQL := fmt.Sprintf(
		"SELECT arrayJoin(arrayFilter((index, matches) -> matches, range(%d), [%s])) AS label, number FROM (%s)",
		len(conditions), strings.Join(conditions, ", "), changesSQL)
	sets, err := bitmap.ReadByIndex(ctx, q, len(conditions), bitmap.GroupByLabelSQL(labeledSQL))
	if err != nil {
		return Distribution{}, err
	}
	changed, changedWithValue, changedByBin := sets[0], sets[1], sets[2:]

	result := Distribution{HasRanges: d.HasRanges, People: d.People.AndNot(changed).Or(changedWithValue)}
	for i, bin := range d.Bins {
		bin.People = bin.People.AndNot(changed).Or(changedByBin[i])
		if bin.People.Count() >= MinGroupSize {
			result.Bins = append(result.Bins, bin)
		}
	}
	return result, nil
}

// buildInBinSQL returns the condition that the column value belongs to bin, which is one of d.Bins.
func (d Distribution) buildInBinSQL(q *clickhouse.Query, bin Bin) string {
	if !d.HasRanges {
		return fmt.Sprintf("has(%s, %s)", valueItemsSQL, q.Bind(bin.Value))
	}
	var comparisons []string
	if bin.From != "" {
		comparisons = append(comparisons, fmt.Sprintf("%s >= toFloat64(%s)", numericValueSQL, q.Bind(bin.From)))
	}
	if bin.Below != "" {
		comparisons = append(comparisons, fmt.Sprintf("%s < toFloat64(%s)", numericValueSQL, q.Bind(bin.Below)))
	}
	return "ifNull(" + strings.Join(comparisons, " AND ") + ", 0)"
}
