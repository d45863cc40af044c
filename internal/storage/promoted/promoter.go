package promoted

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

const (
	// defaultMinEventCount is a number of events that ClickHouse parses in a few hundredths of a second.
	defaultMinEventCount = 100_000
	// countInterval is how often a Promoter counts the events.
	countInterval = 15 * time.Second
	// A Promoter samples the events when their number has grown by a factor of resampleGrowth, and otherwise every
	// resampleInterval.
	resampleGrowth   = 1.25
	resampleInterval = 24 * time.Hour
	// updateInterval is how often a Promoter looks for new fields in the definitions.
	updateInterval = 5 * time.Minute
)

// Promoter chooses the fields to promote, and maintains their columns. A Project needs exactly one.
type Promoter struct {
	DB *clickhouse.DB
	// ListDefinitionFields returns the fields that the Project's tags, segments, insights and datasets read.
	ListDefinitionFields func(context.Context) ([]expr.Field, error)
	// MinEventCount is the size of the table events below which no field is promoted. The default is
	// defaultMinEventCount.
	MinEventCount uint64

	// sample was read at sampledAt, when the table had sampledEventCount events.
	sample            *sample
	sampledAt         time.Time
	sampledEventCount uint64
	updatedAt         time.Time
}

// Run calls UpdateIfDue until ctx is canceled. It logs errors, which only leave queries slower.
func (p *Promoter) Run(ctx context.Context) {
	// The condition returns no error, so only the cancellation of ctx ends the loop.
	_ = wait.PollUntilContextCancel(ctx, countInterval, false, func(ctx context.Context) (bool, error) {
		if err := p.UpdateIfDue(ctx, time.Now()); err != nil && ctx.Err() == nil {
			slog.Warn("cannot promote fields to columns; trying again later", "error", err)
		}
		return false, nil
	})
}

// UpdateIfDue adds, retires, drops and backfills columns, if the table has grown or updateInterval has passed since the
// last attempt. now is the current time.
func (p *Promoter) UpdateIfDue(ctx context.Context, now time.Time) error {
	var eventCount uint64
	if err := p.DB.NewQuery().ScanRow(ctx, "SELECT count() FROM events", &eventCount); err != nil {
		return fmt.Errorf("counting events: %w", err)
	}
	hasGrown := float64(eventCount) >= resampleGrowth*float64(p.sampledEventCount)
	isDue := hasGrown || now.Sub(p.updatedAt) >= updateInterval
	if !isDue || eventCount < cmp.Or(p.MinEventCount, defaultMinEventCount) {
		return nil
	}
	p.updatedAt = now
	if hasGrown || p.sample == nil || now.Sub(p.sampledAt) >= resampleInterval {
		// These are set first, so that a sample that fails is repeated only after updateInterval.
		p.sampledAt = now
		p.sampledEventCount = eventCount
		var err error
		p.sample, err = readSample(ctx, p.DB.WithMemoryLimit(), now)
		if err != nil {
			return err
		}
	}
	return p.updateColumns(ctx, now)
}

// updateColumns gives a column to each field that p.sample chooses, and starts the backfill of old events.
func (p *Promoter) updateColumns(ctx context.Context, now time.Time) error {
	definitionFields, err := p.ListDefinitionFields(ctx)
	if err != nil {
		return fmt.Errorf("listing the fields that definitions read: %w", err)
	}
	catalog, err := ReadCatalog(ctx, p.DB)
	if err != nil {
		return err
	}
	change := planChange(catalog, p.sample.chooseFields(definitionFields), now)
	if err := change.apply(ctx, p.DB); err != nil {
		return err
	}
	if len(change.added) > 0 {
		slog.Info("promoted fields to columns", "count", len(change.added))
	}
	catalog, err = ReadCatalog(ctx, p.DB)
	if err != nil {
		return err
	}
	return startBackfill(ctx, p.DB, catalog)
}
