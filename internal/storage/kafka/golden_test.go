package kafka

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// Offset metadata that one version commits is read by the next.
func TestGolden_OffsetMetadata(t *testing.T) {
	for metadata, value := range map[string]checkpoint{
		`{"stamp":0}`: {},
		`{"stamp":1700000000000001,"pending":{"0":[5,2],"10":[7,1],"2":[0,3]},` +
			`"loss":{"records":4,"at":"2026-03-01T12:00:00Z"},"reached":1700000000000,"store":9}`: {
			CommitTimestamp: 1700000000000001,
			Pending:         pendingBatch{0: {5, 2}, 2: {0, 3}, 10: {7, 1}},
			Loss:            DataLoss{RecordCount: 4, DetectedAt: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)},
			LastRecordTime:  1700000000000,
			StoreID:         9,
		},
	} {
		var decoded checkpoint
		assert.NoError(t, json.Unmarshal([]byte(metadata), &decoded))
		assert.DeepEqual(t, "decoded checkpoint", decoded, value)

		value.Offset = 5
		encoded, err := json.Marshal(value)
		assert.NoError(t, err)
		assert.Equal(t, "encoded checkpoint", string(encoded), metadata)
	}
}

// tokenSink fails every batch with the batch's insert token as the error message.
type tokenSink struct{ Sink }

func (tokenSink) Store(_ context.Context, batch Batch) error { return errors.New(batch.InsertToken) }

// A batch that one version left pending must get the same insert token from the version that replays it.
func TestGolden_InsertToken(t *testing.T) {
	pending := checkpoint{CommitTimestamp: 1700000000000001, Pending: pendingBatch{10: {7, 1}, 2: {0, 3}, 0: {5, 2}}}
	err := (&session{sink: tokenSink{}}).storeAndCommit(t.Context(), Batch{}, pending)
	assert.Equal(t, "insert token", err.Error(), "1700000000000001 map[0:[5 2] 2:[0 3] 10:[7 1]]")
}

// Deduplication requires that a sender (an event's user id, or else its anonymous id) always maps to the same
// partition.
func TestGolden_PartitionBySender(t *testing.T) {
	batch := ProduceBatch{buffers: make([][]byte, 6)}
	for _, sender := range []string{"", "user:1", "user:2", "user:3", "user:ann", "anonymous:a", "anonymous:b"} {
		batch.Add(sender, func(record []byte) []byte { return append(record, sender+";"...) })
	}
	var actual []string
	for _, record := range batch.buffers {
		actual = append(actual, string(record))
	}
	expected := []string{"anonymous:b;", "user:3;", "", "user:1;anonymous:a;", ";user:2;user:ann;", ""}
	assert.DeepEqual(t, "records by partition", actual, expected)
}

// The names of the Kafka topic and the consumer groups must not change between versions.
func TestGolden_TopicAndGroupNames(t *testing.T) {
	client := NewClient(Config{Prefix: "shop"})
	defer client.Close()
	assert.Equal(t, "topic", client.topic, "shop.events")
	assert.Equal(t, "window group", client.windowGroupID(), "shop.window")
	assert.Equal(t, "owner group", client.ownerGroupID(), "shop.owner")
}
