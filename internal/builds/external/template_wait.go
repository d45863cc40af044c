package external

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// arrivalCheckTimeout bounds each query of HasDataArrived, which the operator calls while it reconciles.
const arrivalCheckTimeout = 5 * time.Second

// checkDataArrived returns a TemplateError with WaitingForData set if one of the template's WaitFor tables has no row
// for the last whole day or later. That day is spec.asOf, or else yesterday.
func (r TemplateRun) checkDataArrived(ctx context.Context) error {
	year, month, day := r.getBuildDay().Date()
	if r.AsOf.IsZero() {
		day--
	}
	requiredDate := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
	ctx = clickhouse.WithoutDeadline(ctx)
	for _, table := range r.WaitFor {
		q := r.DB.NewReadOnlyQuery(r.Timeout, r.MemoryLimit)
		q.Settings["session_timezone"] = r.Zone.String()
		q.BindAs("day", requiredDate)
		// ClickHouse converts the string to the column's own type, so it can use the table's partitions and index.
		sql := fmt.Sprintf("SELECT 1 FROM %s WHERE %s >= {day:String} LIMIT 1",
			clickhouse.QuoteQualifiedName(table.Table), clickhouse.QuoteQualifiedName(table.Column))
		rows, err := clickhouse.ScanColumn[uint8](ctx, q, sql)
		if err != nil {
			return r.toTemplateError(ctx, err, phaseAnalysis)
		}
		if len(rows) == 0 {
			return &TemplateError{
				WaitingForData: true,
				Message: fmt.Sprintf("waiting for the table %s to reach %s in its column %s",
					table.Table, requiredDate, table.Column),
			}
		}
	}
	return nil
}

// HasDataArrived reports whether all of the template's WaitFor tables have their data. It returns false if a query
// fails, or takes longer than arrivalCheckTimeout.
func (r TemplateRun) HasDataArrived(ctx context.Context) bool {
	// The template is shared, so the shorter timeout goes in a copy.
	template := *r.Template
	template.Timeout = min(template.Timeout, arrivalCheckTimeout)
	call := *r.TemplateCall
	call.Template = &template
	r.TemplateCall = &call
	return r.checkDataArrived(ctx) == nil
}
