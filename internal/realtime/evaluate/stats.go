package evaluate

import (
	"context"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/realtime/cep"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// RulePeriod selects the matches of Rule that were recorded at or after From.
type RulePeriod struct {
	*cep.Rule
	From time.Time
}

// CountMatches returns the statistics of each period, in the same order. The periods must be of distinct rules. A
// server rule is counted from the firings table. A device rule, which runs in the browser, is counted from the events
// in which the SDK reports matches. A firing is the record of one match of a rule.
func CountMatches(ctx context.Context, db *clickhouse.DB, periods []RulePeriod) ([]firing.Stats, error) {
	sinceByCause := map[string]time.Time{}
	for _, period := range periods {
		sinceByCause[period.Cause()] = period.From
	}
	stats := make([]firing.Stats, len(periods))
	statsByCause, err := firing.ReadStats(ctx, db, sinceByCause)
	if err != nil {
		return stats, err
	}
	for i, period := range periods {
		if period.RunOn != v1alpha1.OnDevice {
			stats[i] = statsByCause[period.Cause()]
			continue
		}
		stats[i], err = firing.ReadDeviceStats(ctx, db, period.Cause(), period.From)
		if err != nil {
			return stats, err
		}
	}
	return stats, nil
}
