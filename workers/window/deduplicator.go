package window

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// maxPartitionSkew is how far one partition can lag behind the others, in time of receipt, and still be checked against
// the Bloom filter alone.
const maxPartitionSkew = time.Hour

// deduplicator drops the events that are already stored. An event is a duplicate if one with the same fingerprint (see
// event.Fingerprint) was received within period or, for an imported event, at any time. The events table is
// authoritative, and Bloom filters avoid querying it for nearly every new event. The events of one sender (a user id,
// or else an anonymous id) always go to one partition, so the filters need to cover only this worker's partitions.
type deduplicator struct {
	db *clickhouse.DB
	// period is the Project's deduplication period.
	period time.Duration

	// recentFilter holds the fingerprints of tracked events, and expires them.
	recentFilter bloomFilter
	// importFilter holds the fingerprints of imported events, and never expires them.
	importFilter bloomFilter
	// loadRequests receives the time from which to load the filters, which is known only once a batch has arrived.
	loadRequests chan time.Time
	// isLoaded is true once the filters cover the events that were stored before this assignment. Until then, every
	// event is looked up.
	isLoaded atomic.Bool
}

// newDeduplicator returns a deduplicator for partitions. It loads its filters in the background, until ctx is canceled.
func newDeduplicator(ctx context.Context, db *clickhouse.DB, partitions []int, period time.Duration) *deduplicator {
	d := &deduplicator{db: db, period: period, loadRequests: make(chan time.Time, 1)}
	go d.runFilterLoader(ctx, partitions)
	return d
}

// runFilterLoader tries to load the filters after each batch, until it succeeds or ctx is canceled. It sets isLoaded on
// success, and logs each failure.
func (d *deduplicator) runFilterLoader(ctx context.Context, partitions []int) {
	for {
		select {
		case <-ctx.Done():
			return
		case since := <-d.loadRequests:
			err := d.loadFilters(ctx, partitions, since)
			if err == nil {
				d.isLoaded.Store(true)
				return
			}
			if ctx.Err() == nil {
				slog.Warn("cannot load recent message ids; asking ClickHouse about each event meanwhile", "error", err)
			}
		}
	}
}

// loadFilters adds the stored events of partitions to the filters: all imported ones, and the others from since on.
func (d *deduplicator) loadFilters(ctx context.Context, partitions []int, since time.Time) error {
	q := d.db.NewQuery()
	var placeholders []string
	for _, partition := range partitions {
		placeholders = append(placeholders, q.Bind(partition))
	}
	// The condition on stored_at avoids reading all history, because received_at has no index. The extra day allows for
	// skew in the ingest worker's clock.
	sql := fmt.Sprintf(`
		SELECT fingerprint, source, received_at FROM events WHERE source = %[2]s AND kafka_partition IN (%[1]s)
		UNION ALL
		SELECT fingerprint, source, received_at FROM events WHERE source != %[2]s AND kafka_partition IN (%[1]s)
			AND received_at >= %[3]s AND stored_at >= %[3]s - INTERVAL 1 DAY`,
		strings.Join(placeholders, ", "), q.Bind(event.SourceImport), q.Bind(since))
	var fingerprint uuid.UUID
	var source string
	var receivedAt time.Time
	return q.ForEachRow(ctx, sql, func() error {
		d.selectFilter(source).add(fingerprint, receivedAt)
		return nil
	}, &fingerprint, &source, &receivedAt)
}

// selectFilter returns the filter for the events of source, which is a TrackingConfig's name or event.SourceImport.
func (d *deduplicator) selectFilter(source string) *bloomFilter {
	if source == event.SourceImport {
		return &d.importFilter
	}
	return &d.recentFilter
}

// removeDuplicates returns the rows that duplicate neither a stored event nor an earlier row, reusing the memory of
// rows. It also adds every row to the filters, so every row that is stored must pass through it, and it calls
// setFilterStart. If isReplay is true it looks up every row in ClickHouse, because a replayed batch may include other
// workers' partitions.
func (d *deduplicator) removeDuplicates(ctx context.Context, rows []row, isReplay bool) ([]row, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	canUseFilters := d.isLoaded.Load() && !isReplay
	minReceivedAt := rows[0].ReceivedAt
	var candidates []*row
	for i := range rows {
		r := &rows[i]
		filter := d.selectFilter(r.Source)
		if !canUseFilters || filter.mayContain(r.fingerprint, r.ReceivedAt.Add(-d.period)) {
			candidates = append(candidates, r)
		}
		filter.add(r.fingerprint, r.ReceivedAt)
		if r.ReceivedAt.Before(minReceivedAt) {
			minReceivedAt = r.ReceivedAt
		}
	}
	d.setFilterStart(minReceivedAt.Add(-d.period - maxPartitionSkew))

	lastReceived, err := d.lookUpLastReceived(ctx, candidates)
	if err != nil {
		return nil, err
	}
	unique := slices.DeleteFunc(rows, func(r row) bool {
		previous, isCandidate := lastReceived[r.fingerprint]
		if !previous.IsZero() && (r.Source == event.SourceImport || r.ReceivedAt.Sub(previous) < d.period) {
			return true
		}
		// Recording this row makes a later row of the batch with the same fingerprint a duplicate of it. Such a
		// fingerprint is always a candidate, because the later row found it in the filter.
		if isCandidate {
			lastReceived[r.fingerprint] = r.ReceivedAt
		}
		return false
	})
	droppedDuplicates.Add(float64(len(rows) - len(unique)))
	return unique, nil
}

// setFilterStart makes recentFilter cover the events from since on: it expires older ones, and asks runFilterLoader to
// load the stored ones if it has not yet.
func (d *deduplicator) setFilterStart(since time.Time) {
	d.recentFilter.expireBefore(since)
	select {
	case d.loadRequests <- since:
	default:
	}
}

// findMissingRows returns the rows that are not in the events table. It does not modify rows.
func (d *deduplicator) findMissingRows(ctx context.Context, rows []row) ([]row, error) {
	pointers := make([]*row, len(rows))
	for i := range rows {
		pointers[i] = &rows[i]
	}
	lastReceived, err := d.lookUpLastReceived(ctx, pointers)
	if err != nil {
		return nil, err
	}
	isStored := func(r row) bool { return !lastReceived[r.fingerprint].Before(r.ReceivedAt) }
	return slices.DeleteFunc(slices.Clone(rows), isStored), nil
}

// lookUpLastReceived maps the fingerprint of each row to its latest received_at in the events table, or to the zero
// time if it is not stored.
func (d *deduplicator) lookUpLastReceived(ctx context.Context, rows []*row) (map[event.Fingerprint]time.Time, error) {
	lastReceived := make(map[event.Fingerprint]time.Time, len(rows))
	if len(rows) == 0 {
		return lastReceived, nil
	}
	fingerprints := make([]uuid.UUID, len(rows))
	for i, r := range rows {
		fingerprints[i] = r.fingerprint
		lastReceived[r.fingerprint] = time.Time{}
	}
	q := d.db.NewQuery()
	table, err := clickhouse.AddExternalList(q, "fingerprint UUID", fingerprints)
	if err != nil {
		return nil, err
	}
	sql := "SELECT fingerprint, max(received_at) FROM events WHERE fingerprint IN " + table + " GROUP BY fingerprint"
	var fingerprint uuid.UUID
	var receivedAt time.Time
	err = q.ForEachRow(ctx, sql, func() error {
		lastReceived[fingerprint] = receivedAt
		return nil
	}, &fingerprint, &receivedAt)
	if err != nil {
		return nil, fmt.Errorf("looking up %d fingerprints: %w", len(fingerprints), err)
	}
	return lastReceived, nil
}
