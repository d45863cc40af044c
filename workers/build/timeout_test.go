package build

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/test/assert"
)

func TestLimitToRemainingTime_LeavesTimeToPublish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct{ remaining, timeout, expected time.Duration }{
			{remaining: 12 * time.Hour, timeout: time.Hour, expected: time.Hour},
			{remaining: 12 * time.Hour, timeout: 100 * time.Hour, expected: 12*time.Hour - reservedTime},
			{remaining: 10 * time.Minute, timeout: time.Hour, expected: 5 * time.Minute},
		} {
			ctx, cancel := context.WithTimeout(t.Context(), test.remaining)
			actual := limitToRemainingTime(ctx, test.timeout)
			cancel()
			assert.Equal(t, "timeout with "+test.remaining.String()+" remaining", actual, test.expected)
		}
	})
}
