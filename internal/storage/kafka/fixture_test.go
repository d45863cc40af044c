package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"

	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/kafkatest"
)

var errInjected = errors.New("injected failure")

// memorySink is a Sink that keeps its records in memory. It drops a batch whose insert token it has seen, but unlike
// the real sink it does not drop duplicate records, so a test sees every record that a session delivers twice.
type memorySink struct {
	storeID uint32
	// now is the sink's clock, which only the test advances.
	now     time.Time
	records []Record
	tokens  []string
	// erasedRecords holds the records that were stored and then deleted.
	erasedRecords []Record
	// attempts holds every batch that was passed to Store.
	attempts []Batch
	// recordCost is the result of EstimateCost for every record.
	recordCost int
	// maxRecordCount, if not 0, is the size above which Store fails with ErrBatchTooLarge.
	maxRecordCount int
	// sizeErr, if not nil, replaces that ErrBatchTooLarge.
	sizeErr error
	// waitErr is the result of WaitForInserts.
	waitErr error
	// failBeforeStore and failAfterStore make the next Store return errInjected, before or after it stores the batch.
	failBeforeStore bool
	failAfterStore  bool
}

func (s *memorySink) Store(_ context.Context, batch Batch) error {
	s.attempts = append(s.attempts, batch)
	if s.failBeforeStore {
		s.failBeforeStore = false
		return errInjected
	}
	if s.maxRecordCount > 0 && len(batch.Records) > s.maxRecordCount {
		return cmp.Or(s.sizeErr, ErrBatchTooLarge)
	}
	if !slices.Contains(s.tokens, batch.InsertToken) {
		s.tokens = append(s.tokens, batch.InsertToken)
		s.records = append(s.records, batch.Records...)
	}
	if s.failAfterStore {
		s.failAfterStore = false
		return errInjected
	}
	return nil
}

// WaitForInserts advances the clock past the deadline of batch, and returns waitErr.
func (s *memorySink) WaitForInserts(_ context.Context, batch Batch) error {
	s.now = batch.Deadline.Add(time.Second)
	return s.waitErr
}

func (s *memorySink) NextOffset(_ context.Context, partition int, limit int64) (int64, error) {
	for _, record := range slices.Backward(s.records) {
		if record.Partition == partition && record.Offset < limit {
			return record.Offset + 1, nil
		}
	}
	return 0, nil
}

func (s *memorySink) HasReachedOffset(_ context.Context, partition int, offset int64, _ time.Time) (bool, error) {
	isAtOrAfterOffset := func(record Record) bool { return record.Partition == partition && record.Offset >= offset }
	return slices.ContainsFunc(slices.Concat(s.records, s.erasedRecords), isAtOrAfterOffset), nil
}

func (s *memorySink) SyncClock(context.Context) error         { return nil }
func (s *memorySink) EstimateCost(Record) int                 { return s.recordCost }
func (s *memorySink) Now() time.Time                          { return s.now }
func (s *memorySink) StoreID(context.Context) (uint32, error) { return s.storeID, nil }

// fixture is a topic of two partitions on an in-process broker, and one store. Tests call a session's steps directly,
// so they never wait for an interval.
type fixture struct {
	t        *testing.T
	cluster  *kfake.Cluster
	client   *Client
	producer *Producer
	sink     *memorySink
}

// newFixture starts a broker, which stops when the test ends, and returns a fixture with an empty store.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	const partitionCount = 2
	cluster := kafkatest.StartCluster(t, kfake.SeedTopics(partitionCount, "shop.events"))
	client := NewClient(Config{Brokers: cluster.ListenAddrs(), Prefix: "shop", Partitions: partitionCount})
	t.Cleanup(client.Close)
	// Unlike Kafka, kfake fails an offset fetch for an unknown group. Offset -1 creates the group without a checkpoint.
	noOffset := []kafkago.OffsetCommit{{Offset: -1}}
	assert.NoError(t, client.commitOffsets(t.Context(), newStandaloneMember(client), noOffset))
	producer := client.NewProducer()
	t.Cleanup(producer.Close)
	sink := &memorySink{storeID: 1, now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)}
	return &fixture{t: t, cluster: cluster, client: client, producer: producer, sink: sink}
}

// produce writes each value to partition, as a record of its own.
func (f *fixture) produce(partition int, values ...string) {
	f.t.Helper()
	for _, value := range values {
		batch := f.producer.NewBatch()
		batch.buffers[partition] = []byte(value)
		assert.NoError(f.t, f.producer.Write(f.t.Context(), batch))
	}
}

// deleteRecordsBefore advances the log start of partition 0 to offset, as retention would.
func (f *fixture) deleteRecordsBefore(offset int64) {
	f.t.Helper()
	assert.NoError(f.t, f.cluster.DeleteRecords(f.client.topic, 0, offset))
}

// newStandaloneMember returns a groupMember that commits to the window group without joining it. A broker allows that
// while the group has no members.
func newStandaloneMember(client *Client) groupMember {
	return groupMember{groupID: client.windowGroupID(), generationID: -1}
}

// startSession returns a session (the consumer of one assignment) for partitions, after running its first step, which
// recovers from the committed checkpoints and replays pending batches.
func (f *fixture) startSession(partitions ...int) *session {
	f.t.Helper()
	return f.startSessionAs(newStandaloneMember(f.client), partitions...)
}

// startSessionAs is startSession for a session that commits as member.
func (f *fixture) startSessionAs(member groupMember, partitions ...int) *session {
	f.t.Helper()
	s := &session{client: f.client, member: member, partitions: partitions, sink: f.sink}
	assert.NoError(f.t, f.runStep(s))
	return s
}

// runStep runs one step of s, without waiting for more records.
func (f *fixture) runStep(s *session) error {
	s.nextBatchAt = time.Time{}
	return s.runStep(f.t.Context())
}

// runFailingStep runs one step of s, and checks that it fails with expected.
func (f *fixture) runFailingStep(s *session, expected error) {
	f.t.Helper()
	if err := f.runStep(s); !errors.Is(err, expected) {
		f.t.Fatalf("expected error %q, got %v", expected, err)
	}
}

// joinGroup joins the consumer group of the workers that store events. It returns the member, and a function that
// leaves the group.
func (f *fixture) joinGroup() (groupMember, func()) {
	f.t.Helper()
	ctx, cancel := context.WithCancel(f.t.Context())
	members := make(chan groupMember, 1)
	result := make(chan error, 1)
	go func() {
		result <- f.client.runGroupMember(ctx, f.client.windowGroupID(),
			func(_ context.Context, member groupMember, _ []int) { members <- member })
	}()
	leave := func() {
		cancel()
		assert.NoError(f.t, <-result)
	}
	select {
	case member := <-members:
		return member, leave
	case <-time.After(assert.DefaultTimeout):
		f.t.Fatal("timed out joining the consumer group")
		return groupMember{}, nil
	}
}

// assertStored checks the values of the sink's records, in the order in which they were stored.
func (f *fixture) assertStored(expected ...string) {
	f.t.Helper()
	var actual []string
	for _, record := range f.sink.records {
		actual = append(actual, record.Value)
	}
	assert.DeepEqual(f.t, "stored records", actual, expected)
}

// assertProgress checks the lag and the number of lost records that the committed checkpoints show.
func (f *fixture) assertProgress(expectedLag, expectedLoss int64) {
	f.t.Helper()
	progress, err := f.client.GetProgress(f.t.Context(), f.sink.now)
	assert.NoError(f.t, err)
	assert.Equal(f.t, "lag", progress.Lag, expectedLag)
	assert.Equal(f.t, "lost records", progress.Loss.RecordCount, expectedLoss)
}

// getStoredWatermark returns the stored watermark, the commit timestamp up to which every batch is stored, in Unix
// microseconds.
func (f *fixture) getStoredWatermark() int64 {
	f.t.Helper()
	watermark, err := f.client.GetStoredWatermark(f.t.Context())
	assert.NoError(f.t, err)
	return watermark.UnixMicro()
}
