package kafka

import (
	"context"
	"errors"
	"time"
)

// ErrBatchTooLarge is wrapped by Sink.Store if a smaller batch may succeed, and none of the call's inserts is still
// running. The batch's records may then be delivered again in other batches, of which the sink must drop the rows that
// it has stored.
var ErrBatchTooLarge = errors.New("cannot store a batch of this size")

// ErrStoreTimeout is wrapped by Sink.Store if it timed out, and a smaller batch may succeed. The call's insert may still
// be running. After Sink.WaitForInserts, the error means the same as ErrBatchTooLarge.
var ErrStoreTimeout = errors.New("timed out storing a batch")

// Record is one Kafka record.
type Record struct {
	Partition int
	Offset    int64
	// Value is the concatenation of one or more messages that were added to a ProduceBatch.
	Value string
	// timestamp is the record's Kafka timestamp, in Unix milliseconds.
	timestamp int64
}

// Batch is a set of records that a Sink stores under one commit timestamp.
type Batch struct {
	// Records are sorted by partition and offset.
	Records []Record
	// InsertToken identifies the batch. It is the same each time that the batch is delivered, to any worker.
	InsertToken string
	// CommitTimestamp is the time that the store records as the storage time of the batch. It is also the same for each
	// delivery, and is later than that of any earlier batch from the same partitions.
	CommitTimestamp time.Time
	// Deadline is the time, by Sink.Now, after which the store must reject the batch. It was set while the worker
	// provably owned the batch. It stops a worker that was paused for so long that the store forgot InsertToken.
	Deadline time.Time
	// IsReplay is true if the batch may already be stored. It may then include partitions that belong to another
	// worker.
	IsReplay bool
}

// Sink stores the batches of the partitions that are assigned to one worker. Its methods are called by one goroutine.
type Sink interface {
	// Store stores the part of batch that is not stored yet. After an error other than ErrBatchTooLarge and
	// ErrStoreTimeout, the same batch is delivered again.
	Store(ctx context.Context, batch Batch) error
	// WaitForInserts waits until batch.Deadline has passed and no insert of batch is running, from any worker.
	WaitForInserts(ctx context.Context, batch Batch) error
	// EstimateCost returns about how many bytes Store produces for record, which can be many times its size.
	EstimateCost(record Record) int
	// SyncClock synchronizes Now with the store's clock. It returns an error if the store is unreachable.
	SyncClock(ctx context.Context) error
	// Now returns the time by the store's clock, which all workers share and by which deadlines are checked.
	Now() time.Time
	// NextOffset returns the offset after the last record of partition that is stored, considering only offsets less
	// than limit. It returns 0 if there is none.
	NextOffset(ctx context.Context, partition int, limit int64) (int64, error)
	// HasReachedOffset reports whether the store has processed the record of partition at offset, or a later one, even
	// if it has dropped or deleted that record's rows. recordTime is the Kafka timestamp of the record at offset.
	HasReachedOffset(ctx context.Context, partition int, offset int64, recordTime time.Time) (bool, error)
	// StoreID returns a number that changes when the store is replaced, for example by a restore from a backup.
	StoreID(ctx context.Context) (uint32, error)
}

// Consume joins the consumer group of the window workers (the workers that store events), and stores each record of the
// assigned partitions exactly once, until ctx is canceled. It calls openSink for each assignment, with a context that
// is canceled when the partitions are revoked. Failures of Kafka or of the sink are logged and retried, not returned.
func (c *Client) Consume(ctx context.Context, openSink func(ctx context.Context, partitions []int) Sink) error {
	registerMetrics()
	return c.runGroupMember(ctx, c.windowGroupID(), func(ctx context.Context, member groupMember, partitions []int) {
		s := &session{client: c, member: member, partitions: partitions, sink: openSink(ctx, partitions)}
		s.run(ctx)
	})
}
