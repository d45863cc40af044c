package ingest

import (
	"sync"
	"time"
)

// burstTolerance is how far ahead of its rate a source (a TrackingConfig) may be, and still have a request accepted.
const burstTolerance = time.Second

// rateLimiter limits one source's events per second, by the generic cell rate algorithm (GCRA). Unlike a token bucket,
// it accepts a request of any size and delays the later ones. So a batch of more than one second's events is not
// rejected forever.
type rateLimiter struct {
	eventsPerSecond int

	mu sync.Mutex
	// theoreticalArrivalTime is when the next event would be due, had all accepted events arrived at the limit.
	theoreticalArrivalTime time.Time
}

// tryAcquire accepts eventCount events and returns 0, or else returns how long the client must wait before it retries.
func (l *rateLimiter) tryAcquire(now time.Time, eventCount int) (retryAfter time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()

	if l.theoreticalArrivalTime.Before(now) {
		l.theoreticalArrivalTime = now
	}
	retryAfter = l.theoreticalArrivalTime.Sub(now) - burstTolerance
	if retryAfter > 0 {
		return retryAfter
	}
	cost := time.Duration(eventCount) * time.Second / time.Duration(l.eventsPerSecond)
	l.theoreticalArrivalTime = l.theoreticalArrivalTime.Add(cost)
	return 0
}
