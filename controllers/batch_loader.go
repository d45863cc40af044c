package controllers

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// maxIdleRefreshes is the number of refreshes after which a batchLoader evicts an entry that was not requested, as
// when its object was deleted.
const maxIdleRefreshes = 20

// batchLoader caches one query result for each of a Project's objects, and refreshes all of them in one batch. Hundreds
// of objects that poll ClickHouse therefore cost one statement per refresh. The zero value is ready to use.
type batchLoader[Query, Value any] struct {
	mu sync.Mutex
	// entries is keyed by the name of the object.
	entries      map[string]*loaderEntry[Query, Value]
	refreshCount int
	// lastDuration is how long the last refresh took.
	lastDuration time.Duration
	// nextRefreshAt is the time from which a call of load starts another refresh.
	nextRefreshAt time.Time
}

// loaderEntry is the query of one object and its cached result.
type loaderEntry[Query, Value any] struct {
	version string
	query   Query
	// value is the result of the last successful fetch, and err is the error of the last fetch.
	value Value
	err   error
	// lastRequested is the loader's refreshCount when the entry was last requested.
	lastRequested int
}

// refreshPolicy sets the interval between a batchLoader's refreshes: durationFactor times the duration of a refresh,
// but at least minInterval and at most maxInterval.
type refreshPolicy struct {
	durationFactor int
	minInterval    time.Duration
	maxInterval    time.Duration
}

// getInterval returns the interval that follows a refresh that took refreshDuration.
func (p refreshPolicy) getInterval(refreshDuration time.Duration) time.Duration {
	return min(max(p.minInterval, time.Duration(p.durationFactor)*refreshDuration), p.maxInterval)
}

// fetchFunc executes queries as one batch, and returns their results in the same order.
type fetchFunc[Query, Value any] func(queries []Query) ([]Value, error)

// load returns the cached result of query for the object name, the time until the next refresh, and the error of the
// last fetch. version must change whenever query does. A new name or version is fetched immediately; the other entries
// are fetched only when policy makes a refresh due. If the last fetch failed, value is the result of the last
// successful fetch, or the zero value.
func (l *batchLoader[Query, Value]) load(
	name, version string, query Query, policy refreshPolicy, fetch fetchFunc[Query, Value],
) (value Value, untilRefresh time.Duration, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()

	isRefreshDue := !time.Now().Before(l.nextRefreshAt)
	entry := l.entries[name]
	isNew := entry == nil || entry.version != version
	if isNew {
		entry = &loaderEntry[Query, Value]{version: version, query: query}
		if l.entries == nil {
			l.entries = map[string]*loaderEntry[Query, Value]{}
		}
		l.entries[name] = entry
	}
	entry.lastRequested = l.refreshCount

	if isRefreshDue {
		l.refreshAll(policy, fetch)
	} else if isNew {
		fetchEntries([]*loaderEntry[Query, Value]{entry}, fetch)
	}
	return entry.value, max(time.Until(l.nextRefreshAt), time.Millisecond), entry.err
}

// refreshAll evicts the idle entries, fetches the rest, and schedules the next refresh. The caller holds l.mu.
func (l *batchLoader[Query, Value]) refreshAll(policy refreshPolicy, fetch fetchFunc[Query, Value]) {
	start := time.Now()
	maps.DeleteFunc(l.entries, func(_ string, entry *loaderEntry[Query, Value]) bool {
		return entry.lastRequested < l.refreshCount-maxIdleRefreshes
	})
	fetchEntries(slices.Collect(maps.Values(l.entries)), fetch)

	// The shorter of the last two durations is used, so that one stall does not lengthen the interval.
	duration := time.Since(start)
	l.nextRefreshAt = time.Now().Add(policy.getInterval(min(duration, l.lastDuration)))
	l.lastDuration = duration
	l.refreshCount++
}

// fetchEntries calls fetch once for all entries, and stores the results or the error in them.
func fetchEntries[Query, Value any](entries []*loaderEntry[Query, Value], fetch fetchFunc[Query, Value]) {
	queries := make([]Query, len(entries))
	for i, entry := range entries {
		queries[i] = entry.query
	}
	values, err := fetch(queries)
	for i, entry := range entries {
		entry.err = err
		if err == nil {
			entry.value = values[i]
		}
	}
}
