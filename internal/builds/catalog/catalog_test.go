package catalog

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/test/assert"
)

const fakeRefreshDuration = 10 * time.Millisecond

// newFakeCatalog returns a Catalog whose refreshes take fakeRefreshDuration and need no database, and a pointer to the
// count of the refreshes that have started.
func newFakeCatalog() (*Catalog, *int) {
	c := &Catalog{}
	c.latest.Store(&indexSnapshot{})
	refreshCount := 0
	c.refresh = func(ctx context.Context) error {
		refreshCount++
		next := &indexSnapshot{readAt: time.Now()}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(fakeRefreshDuration):
			c.latest.Store(next)
			return nil
		}
	}
	return c, &refreshCount
}

// startCurrentIndex calls c.CurrentIndex in a goroutine, and waits until it blocks. The channel receives its error.
func startCurrentIndex(ctx context.Context, c *Catalog) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := c.CurrentIndex(ctx)
		done <- err
	}()
	synctest.Wait()
	return done
}

func TestCurrentIndex_LateCallersShareANewRefresh(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, refreshCount := newFakeCatalog()
		callers := []<-chan error{startCurrentIndex(t.Context(), c)}
		time.Sleep(fakeRefreshDuration / 2)
		lateCallTime := time.Now()
		for range 5 {
			callers = append(callers, startCurrentIndex(t.Context(), c))
		}
		for _, done := range callers {
			assert.NoError(t, <-done)
		}
		assert.Equal(t, "refresh count", *refreshCount, 2)
		assert.AtLeast(t, "start of the last refresh after the late calls", c.latest.Load().readAt.Sub(lateCallTime), 0)
	})
}

func TestCurrentIndex_CancelledCallerDoesNotFailOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newFakeCatalog()
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := startCurrentIndex(ctx, c)
		other := startCurrentIndex(t.Context(), c)
		cancel()
		assert.Equal(t, "error of the cancelled caller", <-cancelled, context.Canceled)
		assert.NoError(t, <-other)
	})
}

func TestCurrentIndex_ReturnsTheErrorOfItsRefresh(t *testing.T) {
	c, _ := newFakeCatalog()
	c.refresh = func(context.Context) error { return errors.New("unavailable") }
	_, err := c.CurrentIndex(t.Context())
	assert.Contains(t, err, "unavailable")
}

func TestRecentIndex_NeverWaitsUnderSteadyLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := newFakeCatalog()
		assert.NoError(t, <-startCurrentIndex(t.Context(), c))
		for range 100 {
			time.Sleep(MaxStaleness / 7)
			start := time.Now()
			_, err := c.RecentIndex(t.Context())
			assert.NoError(t, err)
			assert.Equal(t, "wait", time.Since(start), 0)
			assert.AtMost(t, "age of the index", time.Since(c.latest.Load().readAt), MaxStaleness)
		}
		// Let the last background refresh end.
		time.Sleep(fakeRefreshDuration)
	})
}
