// Package stream tails the events table for the rules worker.
//
// A [Reader] advances a [Cursor] as the window worker stores batches, a [Selection] reads the events between two
// cursors, and a [Shard] divides people among workers and stores their checkpoints. The package reads ClickHouse and
// not the Kafka topic, so each event arrives once (duplicates are already dropped) and with its resolved person.
package stream

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/identity/watermark"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

const (
	// pollInterval is the pause between two reads of a watermark. The stored watermark is the commit timestamp up to
	// which all events are stored, and the identity watermark is that up to which their links are resolved into people.
	pollInterval = 25 * time.Millisecond
	// pollTimeout is how long a Reader polls for either watermark to advance.
	pollTimeout = time.Second
	// maxBatchSpan limits the range of commit timestamps that one call of WaitForNext takes from a backlog.
	maxBatchSpan = time.Minute
)

// Cursor is the position of a consumer in the events table.
type Cursor struct {
	// CommitTimestamp is the time up to which events have been read, by the time of the batch that stored them (the
	// column stored_at). The identity links of those events are resolved.
	CommitTimestamp time.Time
	// IngestWatermark is a time such that every event that ingest accepted before it has been read. It lags while a
	// window worker (which stores the events) lags.
	IngestWatermark time.Time
	// IdentityWatermark is the identities.resolved_to up to which the consumer has seen merges and splits.
	IdentityWatermark time.Time
}

// Reader computes the successive cursors of one consumer. It is not safe for concurrent use.
type Reader struct {
	db      *clickhouse.DB
	topic   *kafka.Client
	tracker *watermark.Tracker
}

// NewReader returns a Reader that is usable until ctx is done. It starts a watermark.Tracker that runs until then.
func NewReader(ctx context.Context, db *clickhouse.DB, topic *kafka.Client) *Reader {
	db = db.WithLowLatencySettings()
	return &Reader{db: db, topic: topic, tracker: watermark.StartTracker(ctx, db, topic)}
}

// InitCursor returns the cursor to resume from: checkpoint, advanced past the events that were stored before skipTo.
// It never skips past an event that is not yet stored and resolved.
func (r *Reader) InitCursor(ctx context.Context, checkpoint Cursor, skipTo time.Time) (Cursor, error) {
	storedWatermark, err := r.topic.GetStoredWatermark(ctx)
	if err != nil {
		return checkpoint, err
	}
	storedWatermark = timespan.Later(storedWatermark, time.Unix(0, 0))
	resolvedUpTo, identityWatermark, err := identity.ReadProgress(ctx, r.db, storedWatermark)
	if err != nil {
		return checkpoint, err
	}
	return Cursor{
		CommitTimestamp:   timespan.Later(checkpoint.CommitTimestamp, timespan.Earlier(skipTo, resolvedUpTo)),
		IngestWatermark:   checkpoint.IngestWatermark,
		IdentityWatermark: identityWatermark,
	}, nil
}

// WaitForNext returns the next cursor after the cursor from. It returns as soon as CommitTimestamp or IngestWatermark
// has advanced. If neither has after pollTimeout, it returns a cursor with both unchanged, and no error.
func (r *Reader) WaitForNext(ctx context.Context, from Cursor) (Cursor, error) {
	var next Cursor
	err := pollWatermark(ctx, true, func(ctx context.Context) (bool, error) {
		var err error
		next, err = r.readNext(ctx, from)
		return next.CommitTimestamp.After(from.CommitTimestamp) || next.IngestWatermark.After(from.IngestWatermark), err
	})
	if err != nil {
		return from, err
	}
	return next, nil
}

// pollWatermark calls hasAdvanced, with a pause of pollInterval between calls, until it returns true or an error, or
// pollTimeout has passed. The timeout is not an error, and does not interrupt a call. If immediate is false, the first
// call also follows a pause.
func pollWatermark(ctx context.Context, immediate bool, hasAdvanced wait.ConditionWithContextFunc) error {
	// A sliding interval starts when a call returns, so a slow store is not polled without a pause.
	const sliding = true
	start := time.Now()
	isDone := func(ctx context.Context) (bool, error) {
		advanced, err := hasAdvanced(ctx)
		return advanced || time.Since(start) > pollTimeout, err
	}
	return wait.Backoff{Duration: pollInterval}.DelayFunc().Until(ctx, immediate, sliding, isDone)
}

// readNext returns cursor, advanced as far as the current watermarks allow.
func (r *Reader) readNext(ctx context.Context, cursor Cursor) (Cursor, error) {
	storedWatermark, err := r.topic.GetStoredWatermark(ctx)
	if err != nil {
		return cursor, err
	}
	if storedWatermark.After(cursor.CommitTimestamp) {
		batchEnd, err := r.findBatchEnd(ctx, cursor.CommitTimestamp, storedWatermark)
		if err != nil {
			return cursor, err
		}
		resolvedUpTo, identityWatermark, err := r.waitForResolver(ctx, batchEnd)
		if err != nil {
			return cursor, err
		}
		cursor.CommitTimestamp = timespan.Later(cursor.CommitTimestamp, resolvedUpTo)
		cursor.IdentityWatermark = identityWatermark
	}
	cursor.IngestWatermark, err = r.tracker.Advance(ctx, cursor.CommitTimestamp, cursor.IngestWatermark)
	return cursor, err
}

// findBatchEnd returns the commit timestamp at which the batch that starts after readUpTo ends: storedWatermark, or
// maxBatchSpan after the first unread event if that is earlier.
func (r *Reader) findBatchEnd(ctx context.Context, readUpTo, storedWatermark time.Time) (time.Time, error) {
	if storedWatermark.Sub(readUpTo) <= maxBatchSpan {
		return storedWatermark, nil
	}
	var firstUnread time.Time
	q := r.db.NewQuery()
	statement := fmt.Sprintf("SELECT if(count() = 0, %s, min(stored_at)) FROM events WHERE %s",
		q.BindTime(storedWatermark), q.StoredBetweenSQL(readUpTo, storedWatermark))
	if err := q.ScanRow(ctx, statement, &firstUnread); err != nil {
		return time.Time{}, fmt.Errorf("finding the first event stored after %v: %w", readUpTo, err)
	}
	return timespan.Earlier(storedWatermark, firstUnread.Add(maxBatchSpan)), nil
}

// waitForResolver returns the commit timestamp, at most batchEnd, up to which identity links are resolved into people,
// and the identity watermark. If some links up to batchEnd are unresolved, it waits up to pollTimeout for the identity
// resolver to advance. The resolver usually does so at once, and an extra batch costs the consumer far more than the
// wait.
func (r *Reader) waitForResolver(
	ctx context.Context, batchEnd time.Time,
) (resolvedUpTo, identityWatermark time.Time, err error) {
	resolvedUpTo, identityWatermark, err = identity.ReadProgress(ctx, r.db, batchEnd)
	if err != nil || !resolvedUpTo.Before(batchEnd) {
		return resolvedUpTo, identityWatermark, err
	}
	if !identityWatermark.After(resolvedUpTo) {
		err := pollWatermark(ctx, false, func(ctx context.Context) (bool, error) {
			var err error
			identityWatermark, err = identity.ReadWatermark(ctx, r.db)
			return identityWatermark.After(resolvedUpTo), err
		})
		if err != nil {
			return time.Time{}, time.Time{}, err
		}
	}
	return timespan.Later(resolvedUpTo, timespan.Earlier(identityWatermark, batchEnd)), identityWatermark, nil
}

// ChangedPerson is a person whose set of ids may have changed by a merge or a split.
type ChangedPerson struct {
	// CanonicalID is the person's canonical id: the one id that identifies them.
	CanonicalID string
	IDs         []string
	// IsPureMerge is true if every person who had one of IDs is now entirely part of this person, and all of IDs hash
	// into the consumer's shard. The consumer can then merge its in-memory state without reading events again.
	IsPureMerge bool
}

// ListChangedPeople returns the people whose ids may have changed after since.IdentityWatermark, in all shards: shard
// affects only IsPureMerge. An id can leave a person only when one of its links is rejected, so a change without a
// rejected link is a pure merge.
func (r *Reader) ListChangedPeople(ctx context.Context, shard Shard, since Cursor) ([]ChangedPerson, error) {
	q := r.db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT name, groupArray(id), toBool(min(%s AND id NOT IN (
			SELECT arrayJoin([sender, other]) FROM rejected_links WHERE resolved_to > %s AND reason != '')))
		FROM (SELECT id, argMax(person, resolved_to) AS name FROM identities WHERE resolved_to > %[2]s GROUP BY id)
		GROUP BY name`, shard.BuildFilterSQL("id"), q.BindTime(since.IdentityWatermark))
	var people []ChangedPerson
	var row ChangedPerson
	err := q.ForEachRow(ctx, statement, func() error {
		person := row
		person.IDs = slices.Clone(row.IDs)
		people = append(people, person)
		return nil
	}, &row.CanonicalID, &row.IDs, &row.IsPureMerge)
	if err != nil {
		return nil, fmt.Errorf("reading identity changes after %v: %w", since.IdentityWatermark, err)
	}
	return people, nil
}
