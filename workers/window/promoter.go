package window

import (
	"context"

	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/spec/configwatch"
	"footfall.dev/footfall/internal/storage/promoted"
)

// runFieldPromoter gives the most used fields of events columns of their own, until ctx is canceled.
func (w *worker) runFieldPromoter(ctx context.Context) {
	promoter := &promoted.Promoter{DB: w.db, ListDefinitionFields: w.listDefinitionFields}
	promoter.Run(ctx)
}

// listDefinitionFields returns the fields of events that the Project's tags, segments, insights, datasets and
// EventDefinitions read.
func (w *worker) listDefinitionFields(ctx context.Context) ([]expr.Field, error) {
	config, err := configwatch.Load(ctx, w.configMaps)
	if err != nil {
		return nil, err
	}
	var fields []expr.Field
	for _, definition := range plan.CompileAll(config, w.project.Zone) {
		fields = append(fields, definition.Fields()...)
	}
	eventDefinitions := plan.CompileEventDefinitions(config)
	for _, name := range eventDefinitions.ListNames() {
		fields = append(fields, eventDefinitions.MatchName(name).Fields()...)
	}
	return fields, nil
}
