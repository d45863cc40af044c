package dispatch

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"footfall.dev/footfall/internal/base/timespan"
)

const (
	// maxBackoff limits the delay between two attempts of one message, before jitter.
	maxBackoff = 10 * time.Minute
	// failureThreshold is the number of consecutive failed attempts at which the receiver is considered down, as
	// opposed to rejecting individual messages.
	failureThreshold = 50
)

// computeBackoff returns the delay after attemptCount failed attempts of one message: initial, doubled for each attempt
// after the first. It adds up to 25% of jitter, so that messages that failed together are not retried together.
func computeBackoff(initial time.Duration, attemptCount uint32) time.Duration {
	// Limiting the exponent prevents an overflow.
	backoff := min(initial<<min(attemptCount-1, 16), maxBackoff)
	return backoff + rand.N(backoff/4)
}

// throttle delays the attempts of a whole Destination: for spec.rateLimit, for a Retry-After response, and while the
// receiver is down. Only one goroutine may call waitUntilReady and acquire. Any goroutine may call recordResult.
type throttle struct {
	// limiter enforces spec.rateLimit. Its burst is 1, so attempts are evenly spaced.
	limiter       *rate.Limiter
	probeInterval time.Duration

	mu sync.Mutex
	// pausedUntil is the end of the pause that Retry-After or a failing receiver has caused.
	pausedUntil         time.Time
	consecutiveFailures int
}

// newThrottle returns a throttle that starts attempts at least sendInterval apart. A sendInterval of 0 is no limit.
func newThrottle(sendInterval, probeInterval time.Duration) *throttle {
	return &throttle{limiter: rate.NewLimiter(rate.Every(sendInterval), 1), probeInterval: probeInterval}
}

// waitUntilReady blocks until an attempt could start. It returns false if ctx is done.
func (t *throttle) waitUntilReady(ctx context.Context) bool {
	// A failed attempt can extend the delay during the wait.
	for ctx.Err() == nil {
		delay := t.getRemainingDelay()
		if delay <= 0 {
			return true
		}
		timespan.Sleep(ctx, delay)
	}
	return false
}

// getRemainingDelay returns the time until an attempt may start.
func (t *throttle) getRemainingDelay() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	// The reservation only measures the limiter's delay, so it is cancelled.
	reservation := t.limiter.ReserveN(now, 1)
	defer reservation.CancelAt(now)
	return max(reservation.DelayFrom(now), t.pausedUntil.Sub(now))
}

// acquire blocks until an attempt may start, and counts it against the rate limit. It returns false if ctx is done.
func (t *throttle) acquire(ctx context.Context) bool {
	// Limiter.Wait would ignore a pause that starts while it waits.
	for t.waitUntilReady(ctx) {
		if t.limiter.Allow() {
			return true
		}
	}
	return false
}

// recordResult delays the next attempt by retryAfter. After failureThreshold consecutive failures, the delay is at
// least probeInterval. failed is true only for a retryable failure that is not specific to one message.
func (t *throttle) recordResult(failed bool, retryAfter time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()

	if failed {
		t.consecutiveFailures++
	} else {
		t.consecutiveFailures = 0
	}
	delay := retryAfter
	if t.consecutiveFailures >= failureThreshold {
		delay = max(delay, t.probeInterval)
	}
	t.pausedUntil = timespan.Later(t.pausedUntil, time.Now().Add(delay))
}
