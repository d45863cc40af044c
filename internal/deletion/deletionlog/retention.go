package deletionlog

import (
	"context"
	"fmt"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Retention is how long events are kept. An expiry, which deletes older data, uses the Retention in the table
// retention_policies and not the one in the Project's spec. That way, a spec deletes no data until someone acknowledges
// its retention, even if the Project is created again.
type Retention struct {
	// Days is the number of whole days to keep before today, or 0 to keep everything.
	Days uint32
	// SetAt is when the retention was saved.
	SetAt time.Time
}

// ReadRetention returns the retention that was saved last. If there is none, its Days is 0.
func ReadRetention(ctx context.Context, db *clickhouse.DB) (Retention, error) {
	var r Retention
	q := db.WithLowLatencySettings().NewQuery()
	err := q.ScanRow(ctx, "SELECT argMax(days, set_at), max(set_at) FROM retention_policies", &r.Days, &r.SetAt)
	if err != nil {
		return Retention{}, fmt.Errorf("reading the retention: %w", err)
	}
	return r, nil
}

// Save makes r the retention that expiries use from now on.
func (r Retention) Save(ctx context.Context, db *clickhouse.DB) error {
	return db.Insert(ctx, "retention_policies", "", clickhouse.Column{Name: "days", Values: []uint32{r.Days}})
}

// IsShorterThan reports whether r deletes data that other keeps.
func (r Retention) IsShorterThan(other Retention) bool {
	return r.Days > 0 && (other.Days == 0 || r.Days < other.Days)
}

// Cutoff returns the earliest timestamp that r keeps at the time now, which is where a look-back of r.Days days starts
// in zone. It returns the zero time if r keeps everything.
func (r Retention) Cutoff(now time.Time, zone *time.Location) time.Time {
	if r.Days == 0 {
		return time.Time{}
	}
	year, month, day := now.In(zone).Date()
	return timespan.StartOfDay(year, month, day-int(r.Days), zone)
}

// IsExpired reports whether an expiry with retentionCutoff deletes e. An event that sets traits never expires, or an
// opt-out would expire with it.
func IsExpired(e *event.Event, retentionCutoff time.Time) bool {
	return e.Timestamp.Before(retentionCutoff) && (e.Type != "identify" || e.Traits == "{}")
}

// BuildExpiredFilter returns the condition that an expiry deletes a row of events: it is older than the cutoff, and
// sets no traits. cutoffSQL is an expression for the retention cutoff.
func BuildExpiredFilter(cutoffSQL string) string {
	return "timestamp < " + cutoffSQL + " AND (type != 'identify' OR traits = '{}')"
}
