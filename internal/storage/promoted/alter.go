package promoted

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// maxColumns bounds the number of promoted fields, including those that are retired.
	maxColumns = 64
	// dropDelay is how long a retired column is kept. It is longer than a build, which reads the catalog only once.
	dropDelay = 24 * time.Hour
)

// schemaChange lists the changes that bring a Catalog closer to the chosen fields.
type schemaChange struct {
	added []*fieldStats
	// updated holds the columns whose RetiredAt changes.
	updated []Column
	dropped []Column
}

// planChange returns the changes to catalog, at the time now, that give each of chosen a column. A column that is not
// chosen stays until another field needs its slot. It is then retired, and dropped dropDelay later.
func planChange(catalog Catalog, chosen []*fieldStats, now time.Time) schemaChange {
	missing := slices.Clone(chosen)
	var change schemaChange
	var unchosen []Column
	retiredCount := 0
	for _, column := range catalog {
		index := slices.IndexFunc(missing, func(stats *fieldStats) bool { return stats.ColumnName() == column.ColumnName() })
		isRetired := !column.RetiredAt.IsZero()
		switch {
		case index >= 0:
			missing = slices.Delete(missing, index, index+1)
			if isRetired {
				column.RetiredAt = time.Time{}
				change.updated = append(change.updated, column)
			}
		case !isRetired:
			unchosen = append(unchosen, column)
		case now.Sub(column.RetiredAt) >= dropDelay:
			change.dropped = append(change.dropped, column)
		default:
			retiredCount++
		}
	}

	freeSlotCount := max(maxColumns-len(catalog)+len(change.dropped), 0)
	change.added = missing[:min(len(missing), freeSlotCount)]
	neededSlotCount := max(len(missing)-freeSlotCount-retiredCount, 0)
	for _, column := range unchosen[:min(len(unchosen), neededSlotCount)] {
		column.RetiredAt = now
		change.updated = append(change.updated, column)
	}
	return change
}

// apply makes the change to the table events. It changes only the table's definition: see startBackfill.
func (c schemaChange) apply(ctx context.Context, db *clickhouse.DB) error {
	for _, column := range c.dropped {
		// The number column is dropped first, because the other column's comment is the only record of it.
		for _, name := range slices.Backward(column.listNames()) {
			if err := db.NewQuery().DropColumns(ctx, "events", "DROP COLUMN IF EXISTS "+name); err != nil {
				return fmt.Errorf("dropping the column %s: %w", name, err)
			}
		}
	}

	q := db.NewQuery()
	var actions []string
	for _, column := range c.updated {
		actions = append(actions, formatCommentAction(column))
	}
	for _, stats := range c.added {
		actions = append(actions, buildAddActions(q, stats)...)
	}
	if len(actions) == 0 {
		return nil
	}
	if err := q.AddColumns(ctx, "events", strings.Join(actions, ", ")); err != nil {
		return fmt.Errorf("adding or retiring the columns of %d fields: %w", len(c.added)+len(c.updated), err)
	}
	return nil
}

// buildAddActions returns the actions of an ALTER TABLE that add the columns of the field that stats describes.
func buildAddActions(q *clickhouse.Query, stats *fieldStats) []string {
	column := Column{Field: stats.Field, HasNumberColumn: stats.isNumeric()}
	columnType := "String"
	if stats.hasLowCardinality() {
		columnType = "LowCardinality(String)"
	}
	actions := []string{fmt.Sprintf("ADD COLUMN IF NOT EXISTS %s %s MATERIALIZED %s COMMENT %s CODEC(ZSTD(1))",
		column.ColumnName(), columnType, q.FieldColumnSQL(column.Field), formatComment(column))}
	if !column.HasNumberColumn {
		return actions
	}
	const numberFormat = "ADD COLUMN IF NOT EXISTS %s Nullable(Decimal(38, 10)) MATERIALIZED %s CODEC(ZSTD(1))"
	return append(actions, fmt.Sprintf(numberFormat, column.NumberColumnName(), q.NumberColumnSQL(column.Field)))
}

// formatCommentAction returns the action of an ALTER TABLE that stores column as its comment.
func formatCommentAction(column Column) string {
	return "COMMENT COLUMN " + column.ColumnName() + " " + formatComment(column)
}

// formatComment returns the comment of column, as a SQL literal. ClickHouse accepts no parameter there.
func formatComment(column Column) string {
	encoded, _ := json.Marshal(column) // a Column has no value that cannot be marshalled
	return clickhouse.QuoteLiteral(string(encoded))
}

// startBackfill starts one mutation that writes the new columns of catalog into the existing parts, and records that in
// their comments. A part that lacks a column all the same, because its insert began earlier, gets it when it is merged.
func startBackfill(ctx context.Context, db *clickhouse.DB, catalog Catalog) error {
	var materializeActions, commentActions []string
	for _, column := range catalog {
		if column.IsBackfillStarted {
			continue
		}
		for _, name := range column.listNames() {
			materializeActions = append(materializeActions, "MATERIALIZE COLUMN "+name)
		}
		column.IsBackfillStarted = true
		commentActions = append(commentActions, formatCommentAction(column))
	}
	if len(commentActions) == 0 {
		return nil
	}
	if err := db.NewQuery().StartMutation(ctx, "events", strings.Join(materializeActions, ", ")); err != nil {
		return fmt.Errorf("starting the backfill of %d fields: %w", len(commentActions), err)
	}
	if err := db.NewQuery().AddColumns(ctx, "events", strings.Join(commentActions, ", ")); err != nil {
		return fmt.Errorf("recording the backfill of %d fields: %w", len(commentActions), err)
	}
	return nil
}
