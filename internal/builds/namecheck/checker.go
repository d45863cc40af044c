// Package namecheck finds the events, properties, context fields and traits that a spec names but that have never been
// seen, and suggests the nearest name for each. A misspelled name would otherwise give a count of 0 with no
// explanation.
//
// A name is reported only after a search of all stored data. The search for a name that exists stops at the first row
// that has it, and is not repeated. The search for one that does not exist is repeated only on newer events.
package namecheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// InteractiveTimeout is the Request.Timeout for a request to the api worker, and for a reconcile.
const InteractiveTimeout = 10 * time.Second

const (
	// maxUnknownNames bounds the result of a check, and so the number of searches that find nothing.
	maxUnknownNames = 10
	// maxCacheEntries is the size at which a Checker empties its cache.
	maxCacheEntries = 10_000
	// timeoutRetryDelay is how long a name is skipped after its search has timed out.
	timeoutRetryDelay = 10 * time.Minute
	// suggestionTTL is how long a suggestion is reused, so that status does not change with each sample.
	suggestionTTL = 24 * time.Hour
)

// Request holds the inputs of a check.
type Request struct {
	// Names may hold duplicates. Their events are searched first for their properties.
	Names []expr.DataName
	// DefinedEvents holds the event names that EventDefinitions define. They count as seen, and may be suggested.
	DefinedEvents []string
	// MinPeople is how many people must have a stored name for it to be suggested. A name can be personal data.
	MinPeople int
	// Timeout, unless it is zero, bounds the check.
	Timeout time.Duration
}

// Checker checks names against one database, and caches what it finds. The zero value is ready to use, and it is safe
// for concurrent use.
type Checker struct {
	mu      sync.Mutex
	entries map[cacheKey]cacheEntry
}

// cacheKey includes Request.MinPeople, so that no caller gets a suggestion that was found for a lower threshold.
type cacheKey struct {
	expr.DataName
	minPeople int
}

// cacheEntry is what earlier checks have found about one name.
type cacheEntry struct {
	isSeen bool
	// searchedUntil is the commit timestamp up to which no event has the name, or zero.
	searchedUntil time.Time
	// retryAt is the time before which the name is skipped.
	retryAt time.Time
	// suggestion is valid until suggestionExpiresAt.
	suggestion          string
	suggestionExpiresAt time.Time
}

// FindUnknown returns up to maxUnknownNames of request.Names that have never been seen, sorted by kind, parent and
// name. It omits the keys inside an unknown key. With an error, it returns those that it has found so far.
func (c *Checker) FindUnknown(ctx context.Context, db *clickhouse.DB, request Request) (UnknownNames, error) {
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout)
		defer cancel()
	}
	names := slices.SortedFunc(slices.Values(request.Names), func(a, b expr.DataName) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Parent, b.Parent), cmp.Compare(a.Name, b.Name))
	})
	names = slices.Compact(names)
	s := newSearcher(db, request)

	var unknownNames UnknownNames
	for _, name := range names {
		key := cacheKey{DataName: name, minPeople: request.MinPeople}
		entry := c.getEntry(key)
		isDefined := name.Kind == expr.NameEvent && slices.Contains(request.DefinedEvents, name.Name)
		if isDefined || entry.isSeen || unknownNames.containsAncestorOf(name) || time.Now().Before(entry.retryAt) {
			continue
		}
		err := updateEntry(ctx, s, name, &entry)
		if clickhouse.IsResourceLimitError(err) || errors.Is(ctx.Err(), context.DeadlineExceeded) {
			entry.retryAt = time.Now().Add(timeoutRetryDelay)
		}
		c.setEntry(key, entry)
		if err != nil {
			return unknownNames, fmt.Errorf("checking the name of a stored %s: %w", name.Kind, err)
		}
		if !entry.isSeen {
			unknownNames = append(unknownNames, UnknownName{DataName: name, Suggestion: entry.suggestion})
		}
		if len(unknownNames) == maxUnknownNames {
			break
		}
	}
	return unknownNames, nil
}

// updateEntry searches for name in the data that entry does not cover. If name is still unknown and entry has no valid
// suggestion, it searches for one.
func updateEntry(ctx context.Context, s *searcher, name expr.DataName, entry *cacheEntry) error {
	storedWatermark, err := s.loadStoredWatermark(ctx)
	if err != nil {
		return err
	}
	entry.isSeen, err = s.isSeen(ctx, name, entry.searchedUntil)
	if err != nil || entry.isSeen {
		return err
	}
	entry.searchedUntil = storedWatermark
	if entry.suggestion != "" && time.Now().Before(entry.suggestionExpiresAt) {
		return nil
	}
	entry.suggestion, err = s.findSuggestion(ctx, name)
	entry.suggestionExpiresAt = time.Now().Add(suggestionTTL)
	return err
}

func (c *Checker) getEntry(key cacheKey) cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[key]
}

func (c *Checker) setEntry(key cacheKey, entry cacheEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || len(c.entries) >= maxCacheEntries {
		c.entries = map[cacheKey]cacheEntry{}
	}
	c.entries[key] = entry
}
