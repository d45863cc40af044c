package predicate

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/test/assert"
)

// New events and new identity links cause at most snapshotBurst new snapshots in a burst of requests, and new events
// cause none during a backoff. A build, a removal (an erasure, the undo of an import, or an expiry of old data) and the
// end of snapshotTTL bypass that rate limit: each invalidates the snapshot, so the next request always creates one.
func TestReserveSnapshot_LimitsTheRate(t *testing.T) {
	const requestCount = 100
	tests := map[string]struct {
		// beforeRequest changes the cache or the data before each request.
		beforeRequest func(*SnapshotCache, *dataVersion)
		expected      int
	}{
		"no change": {
			beforeRequest: func(*SnapshotCache, *dataVersion) {},
			expected:      0,
		},
		"new events": {
			beforeRequest: func(_ *SnapshotCache, version *dataVersion) { version.eventCount++ },
			expected:      snapshotBurst,
		},
		"new links": {
			beforeRequest: func(_ *SnapshotCache, version *dataVersion) { version.identityWatermarkMicros++ },
			expected:      snapshotBurst,
		},
		"new builds": {
			beforeRequest: func(_ *SnapshotCache, version *dataVersion) { version.lastRunID++ },
			expected:      requestCount,
		},
		"removals": {
			beforeRequest: func(_ *SnapshotCache, version *dataVersion) { version.deletionVersion++ },
			expected:      requestCount,
		},
		"expiry after every 20 requests": {
			beforeRequest: func(c *SnapshotCache, _ *dataVersion) { c.createdAt = c.createdAt.Add(-snapshotTTL / 20) },
			expected:      requestCount / 20,
		},
		"new events during a backoff": {
			beforeRequest: func(c *SnapshotCache, version *dataVersion) {
				c.backoffUntil = time.Now().Add(time.Hour)
				version.eventCount++
			},
			expected: 0,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cache := NewSnapshotCache(nil, time.UTC, nil, nil)
				cache.aggregates = &aggregate.Store{}
				cache.createdAt = time.Now()
				var version dataVersion
				snapshotCount := 0
				for range requestCount {
					time.Sleep(time.Millisecond)
					test.beforeRequest(cache, &version)
					if cache.reserveSnapshot(version) {
						cache.version = version
						cache.createdAt = time.Now()
						snapshotCount++
					}
				}
				assert.Equal(t, "snapshot count", snapshotCount, test.expected)
			})
		})
	}
}

// Equal requests share one refresh. A caller that is canceled stops waiting, and the refresh continues.
func TestWaitForRefresh_SharesOnlyEqualRequestsAndOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each refresh takes a second, and ends with this error before it needs a database.
		errFinished := errors.New("finished")
		refreshCount := 0
		cache := NewSnapshotCache(nil, time.UTC, nil, func(ctx context.Context) (time.Time, error) {
			refreshCount++
			time.Sleep(time.Second)
			return time.Time{}, cmp.Or(ctx.Err(), errFinished)
		})
		startCaller := func(ctx context.Context, eventCount uint64) <-chan error {
			done := make(chan error, 1)
			go func() {
				_, err := cache.waitForRefresh(ctx, nil, refreshRequest{version: dataVersion{eventCount: eventCount}})
				done <- err
			}()
			synctest.Wait()
			return done
		}
		firstCtx, cancelFirst := context.WithCancel(t.Context())
		first := startCaller(firstCtx, 1)
		equal := startCaller(t.Context(), 1)
		newer := startCaller(t.Context(), 2)
		cancelFirst()

		assert.Equal(t, "error of the cancelled caller", <-first, context.Canceled)
		assert.Equal(t, "error of the equal request", <-equal, errFinished)
		assert.Equal(t, "error of the newer request", <-newer, errFinished)
		assert.Equal(t, "refresh count", refreshCount, 2)
	})
}
