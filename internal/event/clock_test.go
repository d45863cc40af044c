package event

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestMonotonicClock_NeverReusesATime(t *testing.T) {
	var clock MonotonicClock
	assert.Equal(t, "first reservation", clock.Reserve(time.Unix(0, 100), 3).UnixNano(), 100)
	assert.Equal(t, "at the same time", clock.Reserve(time.Unix(0, 100), 1).UnixNano(), 103)
	assert.Equal(t, "after the clock stepped back", clock.Reserve(time.Unix(0, 50), 1).UnixNano(), 104)
	assert.Equal(t, "later", clock.Reserve(time.Unix(0, 200), 1).UnixNano(), 200)
}
