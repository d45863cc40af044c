package kafka

import (
	"bytes"
	"slices"
	"testing"

	"footfall.dev/footfall/test/assert"
)

func TestProduceBatch_SplitsOnlyBetweenMessages(t *testing.T) {
	batch := ProduceBatch{buffers: make([][]byte, 1)}
	var messages [][]byte
	for i, size := range []int{maxRecordBytes - 1, 1, 2, maxRecordBytes, 3} {
		message := bytes.Repeat([]byte{byte(i)}, size)
		actualSize := batch.Add("key", func(data []byte) []byte { return append(data, message...) })
		assert.Equal(t, "message size", actualSize, size)
		messages = append(messages, message)
	}

	// Only the first two messages fit in one record together.
	expected := [][]byte{slices.Concat(messages[0], messages[1]), messages[2], messages[3], messages[4]}
	chunks := batch.listChunks()
	if len(chunks) != len(expected) {
		t.Fatalf("expected %d chunks, got %d", len(expected), len(chunks))
	}
	for i, actual := range chunks {
		if !bytes.Equal(actual.data, expected[i]) {
			t.Errorf("chunk %d differs: expected %d bytes, got %d", i, len(expected[i]), len(actual.data))
		}
	}
}

// drainRecordSizes dequeues everything from a producer with one partition, and returns the size of each record.
func drainRecordSizes(p *Producer) []int {
	var sizes []int
	records := make([][]byte, 1)
	for len(p.dequeueInto(records)) > 0 {
		sizes = append(sizes, len(records[0]))
	}
	return sizes
}

func TestProducer_KeepsOrderWithinPartition(t *testing.T) {
	var p Producer
	for _, size := range []int{maxRecordBytes / 2, maxRecordBytes, 1, maxRecordBytes + 1, 2, 3} {
		p.queue = append(p.queue, chunk{data: make([]byte, size), write: &pendingWrite{}})
	}
	expected := []int{maxRecordBytes / 2, maxRecordBytes, 1, maxRecordBytes + 1, 2 + 3}
	assert.DeepEqual(t, "record sizes", drainRecordSizes(&p), expected)
}

func TestProducer_DiscardsCanceledWrites(t *testing.T) {
	canceled := make(chan struct{})
	close(canceled)
	p := Producer{queue: []chunk{
		{data: make([]byte, 1), write: &pendingWrite{canceled: canceled}},
		{data: make([]byte, 2), write: &pendingWrite{}},
	}}
	assert.DeepEqual(t, "record sizes", drainRecordSizes(&p), []int{2})
}
