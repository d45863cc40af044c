package controllers

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"footfall.dev/footfall/test/assert"
)

// loaderFixture is a batchLoader whose fetch function records its batches. A query is a number, which is also its
// version; its last digit is the name of its object.
type loaderFixture struct {
	loader batchLoader[int, string]
	// batches holds the sorted queries of each fetch.
	batches       [][]int
	fetchErr      error
	fetchDuration time.Duration
}

// fetch sleeps for f.fetchDuration and records the batch. It returns "QUERY from batch N" for each query, and
// f.fetchErr.
func (f *loaderFixture) fetch(queries []int) ([]string, error) {
	time.Sleep(f.fetchDuration)
	f.batches = append(f.batches, slices.Sorted(slices.Values(queries)))
	var values []string
	for _, query := range queries {
		values = append(values, fmt.Sprintf("%d from batch %d", query, len(f.batches)))
	}
	return values, f.fetchErr
}

// load returns the results of batchLoader.load as "value, untilRefresh, err".
func (f *loaderFixture) load(query int) string {
	policy := refreshPolicy{durationFactor: 10, minInterval: time.Second, maxInterval: time.Minute}
	value, untilRefresh, err := f.loader.load(fmt.Sprint(query%10), fmt.Sprint(query), query, policy, f.fetch)
	return fmt.Sprint(value, ", ", untilRefresh, ", ", err)
}

func (f *loaderFixture) lastBatch() []int { return f.batches[len(f.batches)-1] }

func TestBatchLoader_RefreshesInOneBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f loaderFixture
		assert.Equal(t, "first query", f.load(1), "1 from batch 1, 1s, <nil>")
		time.Sleep(300 * time.Millisecond)
		assert.Equal(t, "new query", f.load(2), "2 from batch 2, 700ms, <nil>")
		assert.Equal(t, "cached query", f.load(1), "1 from batch 1, 700ms, <nil>")

		time.Sleep(700 * time.Millisecond)
		f.fetchErr = errors.New("unavailable")
		assert.Equal(t, "failed refresh", f.load(2), "2 from batch 2, 1s, unavailable")
		assert.Equal(t, "other query of the failed refresh", f.load(1), "1 from batch 1, 1s, unavailable")

		time.Sleep(time.Second)
		f.fetchErr = nil
		assert.Equal(t, "next refresh", f.load(2), "2 from batch 4, 1s, <nil>")
		assert.Equal(t, "other query of the next refresh", f.load(1), "1 from batch 4, 1s, <nil>")
		assert.DeepEqual(t, "batches", f.batches, [][]int{{1}, {2}, {1, 2}, {1, 2}})
	})
}

func TestBatchLoader_EvictsIdleAndOutdatedEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f loaderFixture
		f.load(1)
		for range maxIdleRefreshes + 2 {
			time.Sleep(time.Second)
			f.load(2)
		}
		assert.DeepEqual(t, "batch after query 1 became idle", f.lastBatch(), []int{2})
		f.load(12)
		assert.DeepEqual(t, "batch for a new version", f.lastBatch(), []int{12})
	})
}

func TestBatchLoader_BacksOffAfterTwoSlowRefreshes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := loaderFixture{fetchDuration: 2 * time.Second}
		assert.Equal(t, "first slow refresh", f.load(1), "1 from batch 1, 1s, <nil>")
		time.Sleep(time.Second)
		assert.Equal(t, "second slow refresh", f.load(1), "1 from batch 2, 20s, <nil>")
	})
}
