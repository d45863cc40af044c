package kafka

import (
	"slices"

	"github.com/zeebo/xxh3"
)

// maxRecordBytes is the size limit of a record. It is below a broker's default limit of 1 MiB.
const maxRecordBytes = 900 << 10

// ProduceBatch collects the messages of one Producer.Write, grouped by partition. Messages are concatenated in a
// record, so their encoding must be self-delimiting.
type ProduceBatch struct {
	// buffers holds, for each partition, the messages that were added after its last full chunk.
	buffers [][]byte
	// fullChunks holds the earlier contents of buffers that had no capacity left for another message.
	fullChunks []chunk
}

// chunk is a sequence of one write's messages for one partition. It fits in a record.
type chunk struct {
	partition int
	data      []byte
	// write is set when the chunk is queued.
	write *pendingWrite
}

// Add calls appendMessage to append one message to the buffer of key's partition, and returns the message's size in
// bytes, which must not exceed maxRecordBytes. The mapping from key to partition must never change, because the window
// worker deduplicates within a partition.
func (b *ProduceBatch) Add(key string, appendMessage func([]byte) []byte) int {
	partition := int(xxh3.HashString(key) % uint64(len(b.buffers)))
	start := len(b.buffers[partition])
	data := appendMessage(b.buffers[partition])
	// If the new message makes the buffer too large for a record, the earlier messages become a full chunk.
	if start > 0 && len(data) > maxRecordBytes {
		b.fullChunks = append(b.fullChunks, chunk{partition: partition, data: data[:start]})
		b.buffers[partition] = slices.Clone(data[start:])
	} else {
		b.buffers[partition] = data
	}
	return len(data) - start
}

// listChunks returns all of the batch's messages as chunks, in order within each partition.
func (b *ProduceBatch) listChunks() []chunk {
	chunks := b.fullChunks
	for partition, data := range b.buffers {
		if len(data) > 0 {
			chunks = append(chunks, chunk{partition: partition, data: data})
		}
	}
	return chunks
}

// reset empties the batch, and returns the capacity in bytes that its buffers keep.
func (b *ProduceBatch) reset() int {
	capacity := 0
	for i, data := range b.buffers {
		capacity += cap(data)
		b.buffers[i] = data[:0]
	}
	b.fullChunks = nil
	return capacity
}
