package live

import (
	"time"

	"footfall.dev/footfall/internal/base/timespan"
)

// Position is the point at which people are evaluated: a clock time and the events that are visible at it. Every event
// that was accepted before Now is stored, with its person resolved, by StoredWatermark. So a look-back never appears
// empty only because the window worker, which stores events, lags.
type Position struct {
	// Now is the time at which look-backs end.
	Now time.Time
	// StoredWatermark is the commit timestamp (events.stored_at) up to which events are visible.
	StoredWatermark time.Time
}

// clampToMin returns the field-wise maximum of p and other.
func (p Position) clampToMin(other Position) Position {
	return Position{
		Now:             timespan.Later(p.Now, other.Now),
		StoredWatermark: timespan.Later(p.StoredWatermark, other.StoredWatermark),
	}
}

// clampToMax returns the field-wise minimum of p and other.
func (p Position) clampToMax(other Position) Position {
	return Position{
		Now:             timespan.Earlier(p.Now, other.Now),
		StoredWatermark: timespan.Earlier(p.StoredWatermark, other.StoredWatermark),
	}
}
