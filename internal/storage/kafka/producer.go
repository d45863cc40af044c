package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/compress/snappy"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"

	"footfall.dev/footfall/internal/base/timespan"
)

const (
	// produceTimeout bounds all attempts to send a record. It is long enough for the election of a new leader.
	produceTimeout       = 5 * time.Second
	produceRetryInterval = 100 * time.Millisecond

	// A request costs the producer and the broker far more than its bytes do. So when writes are concurrent, the next
	// request waits for up to lingerTimeout, or until lingerWriteCount writes are queued.
	lingerTimeout    = 10 * time.Millisecond
	lingerWriteCount = 8

	// maxPooledBatchBytes is the largest buffer capacity with which a ProduceBatch is reused.
	maxPooledBatchBytes = maxRecordBytes / 2
)

// kafka-go reads the compression level only from this variable. Its default is slower, for records a seventh smaller.
func init() { compress.SnappyCodec.Compression = snappy.FasterCompression }

// Producer writes to the event topic, combining concurrent writes into one record per partition. It lingers only while
// writes are concurrent, so a single caller sees no delay. It buffers only the data of Write calls in progress, so
// bounding those bounds its memory. It is safe for concurrent use.
type Producer struct {
	client *Client
	// wakeup signals the send loop that queue has grown.
	wakeup    chan struct{}
	cancel    context.CancelFunc
	batchPool sync.Pool

	mu    sync.Mutex
	queue []chunk
	// newWriteCount is the number of writes that were queued since the last request began.
	newWriteCount int
}

// pendingWrite connects one Write call to the send loop.
type pendingWrite struct {
	// canceled is closed when the caller's context ends. Chunks that are still queued are then discarded.
	canceled <-chan struct{}
	// results receives one value for each chunk of the write that was sent.
	results chan error
}

func (w *pendingWrite) isCanceled() bool {
	select {
	case <-w.canceled:
		return true
	default:
		return false
	}
}

// NewProducer starts a producer. The caller must close it.
func (c *Client) NewProducer() *Producer {
	ctx, cancel := context.WithCancel(context.Background())
	p := &Producer{client: c, wakeup: make(chan struct{}, 1), cancel: cancel}
	go p.runSendLoop(ctx)
	return p
}

// Close stops the producer. Call it after the last Write has returned.
func (p *Producer) Close() { p.cancel() }

// NewBatch returns an empty batch, which may be passed to Write once.
func (p *Producer) NewBatch() *ProduceBatch {
	if batch, ok := p.batchPool.Get().(*ProduceBatch); ok {
		return batch
	}
	return &ProduceBatch{buffers: make([][]byte, p.client.config.Partitions)}
}

// Write returns when every in-sync replica has all messages of batch. After an error, any subset of them may have been
// written. The caller must not use batch afterwards.
func (p *Producer) Write(ctx context.Context, batch *ProduceBatch) error {
	chunks := batch.listChunks()
	write := &pendingWrite{canceled: ctx.Done(), results: make(chan error, len(chunks))}
	for i := range chunks {
		chunks[i].write = write
	}
	p.enqueue(chunks)
	for range chunks {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case err := <-write.results:
			if err != nil {
				return err
			}
		}
	}
	// After an error the batch is not reused, because the queue may still refer to its buffers.
	capacity := batch.reset()
	if capacity <= maxPooledBatchBytes {
		p.batchPool.Put(batch)
	}
	return nil
}

// enqueue queues the chunks of one write, and wakes the send loop.
func (p *Producer) enqueue(chunks []chunk) {
	p.mu.Lock()
	p.queue = append(p.queue, chunks...)
	p.newWriteCount++
	p.mu.Unlock()

	select {
	case p.wakeup <- struct{}{}:
	default:
	}
}

// runSendLoop sends queued chunks until ctx is canceled. Only one round of requests is in flight at a time, which
// preserves the order within each partition.
func (p *Producer) runSendLoop(ctx context.Context) {
	// records holds the value of the next record of each partition. Its buffers are reused.
	records := make([][]byte, p.client.config.Partitions)
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wakeup:
			p.drainQueue(ctx, records)
		}
	}
}

// drainQueue sends chunks, and reports the results to their writes, until the queue is empty. Between requests it
// lingers if writes are concurrent. records is its reusable buffer for each partition.
func (p *Producer) drainQueue(ctx context.Context, records [][]byte) {
	for {
		chunks := p.dequeueInto(records)
		if len(chunks) == 0 {
			return
		}
		start := time.Now()
		failures := p.sendWithRetries(ctx, records)
		// Writes are concurrent if one arrived during the request, or if the request combined several.
		hasConcurrentWrites := p.countNewWrites() > 0 || chunks[0].write != chunks[len(chunks)-1].write
		for _, sent := range chunks {
			sent.write.results <- failures[sent.partition]
		}
		if len(failures) > 0 {
			// The buffers cannot be reused: kafka-go may still be reading them for a request that timed out.
			clear(records)
		}
		if hasConcurrentWrites {
			p.lingerUntil(start.Add(lingerTimeout))
		}
	}
}

// countNewWrites returns the number of writes that were queued since the last request began.
func (p *Producer) countNewWrites() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.newWriteCount
}

// lingerUntil waits until deadline, or until lingerWriteCount writes are queued.
func (p *Producer) lingerUntil(deadline time.Time) {
	timeout := time.After(time.Until(deadline))
	for p.countNewWrites() < lingerWriteCount {
		select {
		case <-timeout:
			return
		case <-p.wakeup:
		}
	}
}

// dequeueInto overwrites records, one per partition, with as many queued chunks as fit, and returns those chunks. It
// discards the chunks of canceled writes, and resets newWriteCount.
func (p *Producer) dequeueInto(records [][]byte) []chunk {
	for i := range records {
		records[i] = records[i][:0]
	}
	isFull := make([]bool, len(records))

	p.mu.Lock()
	defer p.mu.Unlock()
	p.newWriteCount = 0
	var dequeued []chunk
	p.queue = slices.DeleteFunc(p.queue, func(next chunk) bool {
		if next.write.isCanceled() {
			return true
		}
		// Once a chunk does not fit, no later one may be added, or a sender's events would be reordered.
		size := len(records[next.partition])
		if isFull[next.partition] || (size > 0 && size+len(next.data) > maxRecordBytes) {
			isFull[next.partition] = true
			return false
		}
		records[next.partition] = append(records[next.partition], next.data...)
		dequeued = append(dequeued, next)
		return true
	})
	return dequeued
}

// sendWithRetries writes each record that is not empty to its partition, retrying for up to produceTimeout. It returns
// an error for each partition that did not acknowledge its record.
func (p *Producer) sendWithRetries(ctx context.Context, records [][]byte) map[int]error {
	ctx, cancel := context.WithTimeout(ctx, produceTimeout)
	defer cancel()
	unacknowledged := map[int]error{}
	for partition, record := range records {
		if len(record) > 0 {
			unacknowledged[partition] = nil
		}
	}
	for {
		p.sendOnce(ctx, records, unacknowledged)
		if len(unacknowledged) == 0 || !timespan.Sleep(ctx, produceRetryInterval) {
			return unacknowledged
		}
	}
}

// sendOnce makes one attempt to write the records of the partitions in unacknowledged. It deletes the partitions that
// acknowledge from that map, and sets the error of the others.
func (p *Producer) sendOnce(ctx context.Context, records [][]byte, unacknowledged map[int]error) {
	var mu sync.Mutex
	partitions := slices.Collect(maps.Keys(unacknowledged))
	err := p.client.forEachLeader(ctx, partitions, func(ctx context.Context, partitions []int) error {
		acknowledged, err := p.client.sendProduceRequest(ctx, partitions, records)
		mu.Lock()
		defer mu.Unlock()
		for _, partition := range acknowledged {
			delete(unacknowledged, partition)
		}
		return err
	})
	for partition := range unacknowledged {
		unacknowledged[partition] = fmt.Errorf("writing to Kafka: %w", err)
	}
}

// sendProduceRequest sends the records of partitions, which must have the same leader. It returns the partitions that
// were acknowledged, and an error if any was not.
func (c *Client) sendProduceRequest(
	ctx context.Context, partitions []int, records [][]byte,
) (acknowledged []int, err error) {
	request := produce.RequestTopic{Topic: c.topic}
	for _, partition := range partitions {
		request.Partitions = append(request.Partitions, produce.RequestPartition{
			Partition: int32(partition),
			RecordSet: protocol.RecordSet{
				Attributes: protocol.Snappy,
				Records:    protocol.NewRecordReader(protocol.Record{Value: protocol.NewBytes(records[partition])}),
			},
		})
	}
	response, err := c.transport.RoundTrip(ctx, c.api.Addr, &produce.Request{
		Acks:    int16(kafkago.RequireAll),
		Timeout: int32(produceTimeout.Milliseconds()),
		Topics:  []produce.RequestTopic{request},
	})
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, topic := range response.(*produce.Response).Topics {
		for _, result := range topic.Partitions {
			if result.ErrorCode != 0 {
				errs = append(errs, fmt.Errorf("partition %d: %w", result.Partition, kafkago.Error(result.ErrorCode)))
				continue
			}
			acknowledged = append(acknowledged, int(result.Partition))
		}
	}
	return acknowledged, errors.Join(errs...)
}
