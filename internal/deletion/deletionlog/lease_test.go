package deletionlog

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/test/assert"
)

// sleepFor returns work that takes duration, unless its context ends first.
func sleepFor(duration time.Duration) func(context.Context) error {
	return func(ctx context.Context) error {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(duration):
			return nil
		}
	}
}

func TestRunWithLease_RenewsUntilTheWorkEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		writes := make(chan bool, 100)
		err := runWithLease(t.Context(), sleepFor(3*leaseTTL+time.Second), func(_ context.Context, released bool) error {
			writes <- released
			return nil
		})
		assert.NoError(t, err)

		close(writes)
		countsByReleased := map[bool]int{}
		for released := range writes {
			countsByReleased[released]++
		}
		renewalCount := int(3 * leaseTTL / leaseRenewInterval)
		assert.DeepEqual(t, "writes by released", countsByReleased, map[bool]int{false: 1 + renewalCount, true: 1})
	})
}

func TestRunWithLease_CancelsTheWorkBeforeTheLeaseExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		lastRenewal := start.Add(2 * leaseRenewInterval)
		err := runWithLease(t.Context(), sleepFor(time.Hour), func(context.Context, bool) error {
			if time.Now().After(lastRenewal) {
				return errors.New("unavailable")
			}
			return nil
		})
		assert.Equal(t, "error", err, errLeaseExpired)
		assert.Greater(t, "time from the last renewal", time.Since(lastRenewal), leaseTTL-leaseRenewInterval)
		assert.Less(t, "time from the last renewal", time.Since(lastRenewal), leaseTTL)
	})
}

func TestRunWithLease_DoesNoWorkWithoutTheLease(t *testing.T) {
	work := func(context.Context) error { return errors.New("the work ran") }
	err := runWithLease(t.Context(), work, func(context.Context, bool) error { return errors.New("unavailable") })
	assert.Contains(t, err, "unavailable")
}
