package dispatch

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/test/assert"
)

// The tests of the throttle run in a synctest bubble, whose clock is fake, so delays are exact and take no real time.

// acquire waits for the receiver's retryAfter, or for probeInterval after failureThreshold consecutive failures.
func TestThrottle_DelayAfterResults(t *testing.T) {
	const probeInterval = time.Second
	// results is a run of count equal results.
	type results struct {
		count      int
		failed     bool
		retryAfter time.Duration
	}
	for _, test := range []struct {
		name          string
		history       []results
		expectedDelay time.Duration
	}{
		{"success", []results{{count: 1}}, 0},
		{"failures below the threshold", []results{{count: failureThreshold - 1, failed: true}}, 0},
		{"failures at the threshold", []results{{count: failureThreshold, failed: true}}, probeInterval},
		{
			"a success resets the failure count",
			[]results{{count: failureThreshold - 1, failed: true}, {count: 1}, {count: 1, failed: true}},
			0,
		},
		{"Retry-After", []results{{count: 1, failed: true, retryAfter: time.Minute}}, time.Minute},
		{
			"Retry-After above the probe interval",
			[]results{{count: failureThreshold, failed: true, retryAfter: time.Minute}},
			time.Minute,
		},
		{
			"a later result does not shorten a pause",
			[]results{{count: 1, failed: true, retryAfter: time.Minute}, {count: 1}},
			time.Minute,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				throttle := newThrottle(0, probeInterval)
				for _, run := range test.history {
					for range run.count {
						throttle.recordResult(run.failed, run.retryAfter)
					}
				}
				start := time.Now()
				assert.Equal(t, "acquired", throttle.acquire(t.Context()), true)
				assert.Equal(t, "delay", time.Since(start), test.expectedDelay)
			})
		})
	}
}

// Attempts start exactly one send interval apart.
func TestThrottle_SendInterval(t *testing.T) {
	for _, interval := range []time.Duration{0, 250 * time.Millisecond, time.Hour} {
		t.Run(interval.String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				throttle := newThrottle(interval, time.Second)
				// Idle time must not accumulate into a burst.
				time.Sleep(10 * interval)
				start := time.Now()
				for i := range 4 {
					expected := time.Duration(i) * interval
					// waitUntilReady must wait as long as acquire would, without counting as an attempt.
					throttle.waitUntilReady(t.Context())
					assert.Equal(t, "time when ready", time.Since(start).Round(time.Microsecond), expected)
					throttle.acquire(t.Context())
					assert.Equal(t, "time of the attempt", time.Since(start).Round(time.Microsecond), expected)
				}
			})
		})
	}
}

// A Retry-After that arrives while acquire waits for the rate limit extends that wait.
func TestThrottle_PauseStartsDuringWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle(time.Second, time.Second)
		start := time.Now()
		throttle.acquire(t.Context())
		time.AfterFunc(time.Second/2, func() { throttle.recordResult(true, time.Minute) })
		throttle.acquire(t.Context())
		assert.Equal(t, "time of the second attempt", time.Since(start), time.Minute+time.Second/2)
	})
}

func TestThrottle_TimedOutAcquireIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		throttle := newThrottle(time.Minute, time.Second)
		start := time.Now()
		throttle.acquire(t.Context())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		assert.Equal(t, "acquired before the timeout", throttle.acquire(ctx), false)
		throttle.acquire(t.Context())
		assert.Equal(t, "time of the second attempt", time.Since(start).Round(time.Microsecond), time.Minute)
	})
}

func TestComputeBackoff_DoublesUpToLimit(t *testing.T) {
	for attemptCount, expectedMin := range map[uint32]time.Duration{
		1:       time.Second,
		2:       2 * time.Second,
		10:      512 * time.Second,
		11:      maxBackoff,
		1 << 31: maxBackoff,
	} {
		backoff := computeBackoff(time.Second, attemptCount)
		description := fmt.Sprint("backoff after attempt ", attemptCount)
		assert.AtLeast(t, description, backoff, expectedMin)
		assert.Less(t, description, backoff, expectedMin+expectedMin/4)
	}
}
