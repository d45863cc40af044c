package rules

import "time"

// The allowed lateness is how late an event can be and still find all the state that it needs in memory. For a later
// event, the session reads the person's events from ClickHouse again.
const (
	minAllowedLateness = time.Minute
	maxAllowedLateness = 10 * time.Minute
	// targetRetainedEvents is the approximate number of events that are kept in memory for the sake of late events. A
	// higher event rate therefore shortens the allowed lateness.
	targetRetainedEvents = 500_000
	// rateSamplePeriod is the minimum time over which the event rate is measured.
	rateSamplePeriod = 15 * time.Second
)

// latenessWatermark is the earliest event timestamp for which the engine holds all the state that an event can need. It
// trails the current time by the allowed lateness.
type latenessWatermark struct {
	time time.Time
	// sampleEventCount is the number of events that were read since sampleStart.
	sampleEventCount int
	sampleStart      time.Time
}

// newLatenessWatermark starts with the minimum lateness, since the event rate is not known yet.
func newLatenessWatermark(now time.Time) latenessWatermark {
	return latenessWatermark{time: now.Add(-minAllowedLateness), sampleStart: now}
}

// advanceTo moves the watermark to now minus the allowed lateness, and reports whether it did. It does nothing until
// the current sample of the event rate is rateSamplePeriod old, and then starts a new sample. Each move causes an
// eviction pass over all people, so the watermark moves only when it trails by a tenth more than necessary.
func (w *latenessWatermark) advanceTo(now time.Time) bool {
	sampleDuration := now.Sub(w.sampleStart)
	if sampleDuration < rateSamplePeriod {
		return false
	}
	// retentionNanos is the time, in nanoseconds, in which targetRetainedEvents arrive at the sampled rate. Adding 1
	// prevents a division by zero.
	retentionNanos := float64(sampleDuration) * targetRetainedEvents / float64(w.sampleEventCount+1)
	lateness := max(minAllowedLateness, time.Duration(min(retentionNanos, float64(maxAllowedLateness))))
	w.sampleEventCount = 0
	w.sampleStart = now
	if now.Sub(w.time) < lateness+lateness/10 {
		return false
	}
	w.time = now.Add(-lateness)
	return true
}
