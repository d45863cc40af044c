package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/builds/aggregate"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// expiryPrefetchPeriod is how far ahead window expiries are read. Finding them scans a day of events, which is too
// expensive for every call of advanceTo.
const expiryPrefetchPeriod = time.Minute

// dirtySet holds the ids, such as user:42, of the people to re-evaluate. An id's value is true if it is known to have
// an event.
type dirtySet map[string]bool

// add adds id to the set. It never changes the id's value from true to false.
func (s dirtySet) add(id string, hasEvents bool) { s[id] = s[id] || hasEvents }

// addAll adds every id of other to the set.
func (s dirtySet) addAll(other dirtySet) {
	for id, hasEvents := range other {
		s.add(id, hasEvents)
	}
}

// takeBatch removes and returns at most size arbitrary ids.
func (s dirtySet) takeBatch(size int) dirtySet {
	batch := dirtySet{}
	for id, hasEvents := range s {
		if len(batch) == size {
			break
		}
		batch[id] = hasEvents
		delete(s, id)
	}
	return batch
}

// windowExpiry is the time at which an event leaves a look-back window, such as the 30d of a count. sender is the id
// under which the event was sent.
type windowExpiry struct {
	sender string
	at     time.Time
}

// dirtySetTracker finds the people whose values may have changed: because of a new event, an identity merge or split,
// deleted events, or an event that leaves a look-back window.
type dirtySetTracker struct {
	db   *clickhouse.DB
	zone *time.Location
	// queries are the aggregates that the live definitions read. Other events are ignored. A live tag or segment is one
	// that is updated between builds.
	queries []aggregate.Query
	// scannedUpTo is the position (a clock time and a commit timestamp) up to which dirty ids have been found. rewindTo
	// moves it back.
	scannedUpTo Position
	// lastAdvance is the position of the last call of advanceTo. Changes before it are not new, and go to the backlog.
	lastAdvance Position
	// expiries holds the window expiries after scannedUpTo.Now and up to prefetchedUntil.
	expiries        []windowExpiry
	prefetchedUntil time.Time
	// backlog holds the dirty ids of low priority. Only an id with a new event that was not imported, or with a new
	// identity link, bypasses it.
	backlog dirtySet
}

// setQueries replaces t.queries, and discards the expiries that were prefetched for the previous ones.
func (t *dirtySetTracker) setQueries(queries []aggregate.Query) {
	t.queries = queries
	t.expiries = nil
	t.prefetchedUntil = t.scannedUpTo.Now
}

// rewindTo makes the next advanceTo scan from position, or from scannedUpTo if that is earlier. Call setQueries after
// it.
func (t *dirtySetTracker) rewindTo(position Position) {
	if t.scannedUpTo.Now.IsZero() {
		t.scannedUpTo = position
	}
	t.scannedUpTo = t.scannedUpTo.clampToMax(position)
}

// advanceTo finds the ids that became dirty up to position. It returns those with a new event or identity link, and
// adds the others to the backlog. hasDeletions is false if the Project has never deleted events by undoing an import or
// by retention.
func (t *dirtySetTracker) advanceTo(ctx context.Context, position Position, hasDeletions bool) (dirtySet, error) {
	var active dirtySet
	if len(t.queries) > 0 {
		var err error
		active, err = t.findActive(ctx, position)
		if err != nil {
			return nil, fmt.Errorf("reading new events and links: %w", err)
		}
		mayHaveNewEvents := len(active)+len(t.backlog) > 0
		if err := t.prefetchExpiries(ctx, position, mayHaveNewEvents); err != nil {
			return nil, fmt.Errorf("reading window expiries: %w", err)
		}
		if hasDeletions {
			if err := t.enqueueDeletedSenders(ctx, position); err != nil {
				return nil, fmt.Errorf("reading the senders of deleted events: %w", err)
			}
		}
	}
	t.enqueueDueExpiries(position.Now)
	t.scannedUpTo = position
	t.lastAdvance = position
	return active, nil
}

// findActive finds the ids that have a relevant event or an identity change after scannedUpTo. It returns an id if the
// event or the change is also after lastAdvance, and is not an imported event. It adds the other ids to the backlog.
func (t *dirtySetTracker) findActive(ctx context.Context, position Position) (dirtySet, error) {
	q := t.db.NewQuery()
	var eventFilters []string
	for _, query := range t.queries {
		eventFilters = append(eventFilters, query.BuildPrefilterSQL(q))
	}
	newAfter := t.lastAdvance.clampToMin(t.scannedUpTo).StoredWatermark
	statement := fmt.Sprintf(`
		SELECT sender, true, toBool(max(import_id = '' AND stored_at > %[1]s)) FROM events
		WHERE %[2]s AND NOT bot AND (%[3]s) GROUP BY sender
		UNION ALL SELECT id, false, toBool(resolved_to > %[1]s) FROM identities WHERE resolved_to > %[4]s`,
		q.BindTime(newAfter),
		q.StoredBetweenSQL(t.scannedUpTo.StoredWatermark, position.StoredWatermark),
		strings.Join(eventFilters, " OR "),
		q.BindTime(t.scannedUpTo.StoredWatermark))
	active := dirtySet{}
	var id string
	var hasEvents, isNew bool
	err := q.ForEachRow(ctx, statement, func() error {
		if isNew {
			active.add(id, hasEvents)
		} else {
			t.backlog.add(id, hasEvents)
		}
		return nil
	}, &id, &hasEvents, &isNew)
	return active, err
}

// prefetchExpiries extends the prefetched period if position has reached its end. If mayHaveNewEvents is true, it also
// reads the expiries that new events add to the period that was already prefetched. An expiry that is already due goes
// directly to the backlog.
func (t *dirtySetTracker) prefetchExpiries(ctx context.Context, position Position, mayHaveNewEvents bool) error {
	const allEvents = "1"
	now := position.Now
	previousEnd := t.prefetchedUntil
	mustExtend := !previousEnd.After(now)
	if mustExtend {
		t.prefetchedUntil = now.Add(expiryPrefetchPeriod)
	}
	q := t.db.NewQuery()
	var selects []string
	for _, query := range t.queries {
		if mustExtend {
			selects = append(selects, query.BuildWindowExpirySQL(q, t.zone, previousEnd, now, allEvents)...)
			selects = append(selects, query.BuildWindowExpirySQL(q, t.zone, now, t.prefetchedUntil, allEvents)...)
		}
		if mayHaveNewEvents {
			newEvents := q.StoredBetweenSQL(t.scannedUpTo.StoredWatermark, position.StoredWatermark)
			selects = append(selects, query.BuildWindowExpirySQL(q, t.zone, now, previousEnd, newEvents)...)
		}
	}
	if len(selects) == 0 {
		return nil
	}
	slices.Sort(selects)
	var expiry windowExpiry
	return q.ForEachRow(ctx, strings.Join(slices.Compact(selects), " UNION ALL "), func() error {
		if expiry.at.After(now) {
			t.expiries = append(t.expiries, expiry)
		} else {
			t.backlog.add(expiry.sender, true)
		}
		return nil
	}, &expiry.sender, &expiry.at)
}

// enqueueDueExpiries moves the senders of the expiries at or before now to the backlog.
func (t *dirtySetTracker) enqueueDueExpiries(now time.Time) {
	isDue := func(expiry windowExpiry) bool { return !expiry.at.After(now) }
	for _, expiry := range t.expiries {
		if isDue(expiry) {
			t.backlog.add(expiry.sender, true)
		}
	}
	t.expiries = slices.DeleteFunc(t.expiries, isDue)
}

// enqueueDeletedSenders adds to the backlog the senders of the events that were deleted by undoing an import or by
// retention, if the deletion took effect between scannedUpTo and position.
func (t *dirtySetTracker) enqueueDeletedSenders(ctx context.Context, position Position) error {
	q := t.db.WithLowLatencySettings().NewQuery()
	statement := fmt.Sprintf(`
		SELECT DISTINCT id FROM deleted_event_senders WHERE removal IN (
			SELECT removal FROM removals WHERE kind != 'erasure' AND %[1]s > %[2]s AND %[1]s <= %[3]s)`,
		deletionlog.PropagatedAtSQL, q.BindTime(t.scannedUpTo.StoredWatermark), q.BindTime(position.StoredWatermark))
	var id string
	return q.ForEachRow(ctx, statement, func() error {
		t.backlog.add(id, false)
		return nil
	}, &id)
}
