package watermark

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/internal/storage/kafka"
)

// The ingest worker accepts events, and the window workers store them in batches, each under a commit timestamp (the
// column stored_at). A reader's ingest watermark is a time such that it has read every event that was accepted before
// it.

const (
	// barrierInterval is the pause between two barriers, and so the period at which the ingest watermark advances.
	barrierInterval = 500 * time.Millisecond
	// catchUpTimeout is how long readBarrier waits for the window workers to store all accepted events. After it, the
	// barrier covers only the events that they have stored so far.
	catchUpTimeout = 5 * time.Second
	// maxBarrierGap is the distance in commit time above which splitBarrier adds intermediate barriers.
	maxBarrierGap = time.Minute
)

// barrier states that every event that was accepted before ingestTime has a commit timestamp of at most
// commitTimestamp. Once a reader has read up to commitTimestamp, its ingest watermark is ingestTime.
type barrier struct {
	ingestTime      time.Time
	commitTimestamp time.Time
}

// Tracker computes the ingest watermark of one reader that reads events in order of commit timestamp.
// It is not safe for concurrent use.
type Tracker struct {
	db    *clickhouse.DB
	topic *kafka.Client
	// emitted carries at most one barrier from emitBarrier to Advance.
	emitted chan barrier
	// pending holds the barriers that the reader has not reached, in order of commit timestamp.
	pending []barrier
}

// StartTracker returns a Tracker that polls topic in the background until ctx is done.
func StartTracker(ctx context.Context, db *clickhouse.DB, topic *kafka.Client) *Tracker {
	t := &Tracker{db: db, topic: topic, emitted: make(chan barrier, 1)}
	go wait.UntilWithContext(ctx, t.emitBarrier, barrierInterval)
	return t
}

// Advance returns the ingest watermark of a reader that has read all events up to the commit timestamp readUpTo.
// current is the reader's previous ingest watermark, and the result is never earlier.
func (t *Tracker) Advance(ctx context.Context, readUpTo, current time.Time) (time.Time, error) {
	if len(t.pending) == 0 && len(t.emitted) > 0 {
		barriers, err := t.splitBarrier(ctx, readUpTo, <-t.emitted)
		if err != nil {
			return current, err
		}
		t.pending = barriers
	}
	for len(t.pending) > 0 && !t.pending[0].commitTimestamp.After(readUpTo) {
		current = timespan.Later(current, t.pending[0].ingestTime)
		t.pending = t.pending[1:]
	}
	return current, nil
}

// emitBarrier reads a new barrier, and sends it to t.emitted unless the previous one is still there. It only logs an
// error.
func (t *Tracker) emitBarrier(ctx context.Context) {
	next, err := t.readBarrier(ctx)
	if err != nil {
		slog.Debug("cannot read the stored watermark", "error", err)
		return
	}
	select {
	case t.emitted <- next:
	default:
	}
}

// readBarrier returns a barrier for the current time, or for an earlier time if the window workers are lagging.
func (t *Tracker) readBarrier(ctx context.Context) (barrier, error) {
	waitCtx, cancel := context.WithTimeout(ctx, catchUpTimeout)
	defer cancel()
	now := time.Now()
	commitTimestamp, err := t.topic.WaitUntilStored(waitCtx)
	if err == nil {
		return barrier{ingestTime: now, commitTimestamp: commitTimestamp}, nil
	}
	ingestTime, commitTimestamp, err := t.topic.GetIngestWatermark(ctx)
	return barrier{ingestTime: ingestTime, commitTimestamp: commitTimestamp}, err
}

// splitBarrier returns last, preceded by one barrier for each minute of stored events if last is more than
// maxBarrierGap ahead of readUpTo. Rules buffer their events until the ingest watermark passes them, so without
// intermediate barriers their memory would grow with the size of a backlog.
func (t *Tracker) splitBarrier(ctx context.Context, readUpTo time.Time, last barrier) ([]barrier, error) {
	if last.commitTimestamp.Sub(readUpTo) <= maxBarrierGap {
		return []barrier{last}, nil
	}
	// earliestReceipt is the minimum received_at of the events that were stored in or after minute. So an event that
	// was received before earliestReceipt was stored before minute.
	var minute, earliestReceipt time.Time
	var barriers []barrier
	q := t.db.NewQuery()
	statement := fmt.Sprintf(`
		SELECT toStartOfMinute(stored_at) AS minute, min(min(received_at)) OVER (ORDER BY minute DESC)
		FROM events WHERE %s GROUP BY minute ORDER BY minute`, q.StoredBetweenSQL(readUpTo, last.commitTimestamp))
	err := q.ForEachRow(ctx, statement, func() error {
		ingestTime := timespan.Earlier(earliestReceipt, last.ingestTime)
		barriers = append(barriers, barrier{ingestTime: ingestTime, commitTimestamp: minute})
		return nil
	}, &minute, &earliestReceipt)
	if err != nil {
		return nil, fmt.Errorf("reading the receive times of events stored after %v: %w", readUpTo, err)
	}
	return append(barriers, last), nil
}
