package controllers

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// TestChangeBurst_SingleChange checks that one change delays builds by only debounceDelayPerChange.
func TestChangeBurst_SingleChange(t *testing.T) {
	now := time.Now()
	assert.Equal(t, "time remaining", changeBurst{}.withChange(now).timeRemaining(now), debounceDelayPerChange)
}

// TestChangeBurst_ContinuousChanges checks that changes that never stop block builds for maxBurstDuration, and then
// leave a gap in which a build can start.
func TestChangeBurst_ContinuousChanges(t *testing.T) {
	const changeInterval = 50 * time.Millisecond
	start := time.Now()
	var burst changeBurst
	// unblockedAt holds the elapsed times at which a build could start.
	var unblockedAt []time.Duration
	for elapsed := time.Duration(0); elapsed < 3*time.Minute; elapsed += changeInterval {
		now := start.Add(elapsed)
		burst = burst.withChange(now)
		if burst.changeCount > 10 && burst.timeRemaining(now.Add(changeInterval)) <= 0 {
			unblockedAt = append(unblockedAt, elapsed)
		}
	}
	if len(unblockedAt) == 0 {
		t.Fatal("continuous changes postponed builds indefinitely")
	}
	assert.AtLeast(t, "time until builds are unblocked", unblockedAt[0], maxBurstDuration-time.Second)
	// The gap must be long enough for a debounced reconcile to run in it.
	assert.AtLeast(t, "length of the gap", unblockedAt[len(unblockedAt)-1]-unblockedAt[0], maxDebounceDelay)
}
