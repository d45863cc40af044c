package kafka

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	kafkago "github.com/segmentio/kafka-go"

	"footfall.dev/footfall/test/assert"
)

func TestSession_CommitTimestampsIncreaseWhenClockStepsBack(t *testing.T) {
	f := newFixture(t)
	s := f.startSession(0, 1)
	f.produce(1, "b")
	f.produce(0, "a")
	assert.NoError(t, f.runStep(s))
	f.sink.now = f.sink.now.Add(-time.Hour)
	f.produce(0, "c")
	assert.NoError(t, f.runStep(s))

	f.assertStored("a", "b", "c")
	f.assertProgress(0, 0)
	first, second := f.sink.attempts[0], f.sink.attempts[1]
	assert.Greater(t, "second commit timestamp", second.CommitTimestamp.UnixMicro(), first.CommitTimestamp.UnixMicro())
	assert.Equal(t, "stored watermark", f.getStoredWatermark(), second.CommitTimestamp.UnixMicro())
}

// The stored watermark, the commit timestamp up to which every batch is stored, advances even without records.
func TestSession_IdlePartitionsAdvanceWatermark(t *testing.T) {
	f := newFixture(t)
	s := f.startSession(0, 1)
	f.sink.now = f.sink.now.Add(idleCommitInterval)
	assert.NoError(t, f.runStep(s))
	assert.Equal(t, "stored watermark", f.getStoredWatermark(), f.sink.now.UnixMicro())
}

// If a session fails after it has committed a batch as pending, its successors replay that batch, and each record is
// stored once.
func TestSession_CrashAfterPendingCommit(t *testing.T) {
	for name, injectFailure := range map[string]func(*memorySink){
		"before the insert": func(sink *memorySink) { sink.failBeforeStore = true },
		"after the insert":  func(sink *memorySink) { sink.failAfterStore = true },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			crashed := f.startSession(0, 1)
			f.produce(0, "a", "b")
			f.produce(1, "c")
			injectFailure(f.sink)
			f.runFailingStep(crashed, errInjected)
			expected := f.sink.attempts[0]
			assert.Less(t, "watermark while pending", f.getStoredWatermark(), expected.CommitTimestamp.UnixMicro())

			// Two successors get one partition each. Each must replay the whole batch, without the later record.
			f.produce(0, "later")
			f.sink.now = f.sink.now.Add(time.Hour)
			successor := f.startSession(0)
			f.startSession(1)
			expected.IsReplay = true
			expected.Deadline = f.sink.now.Add(storeTimeout)
			replays := f.sink.attempts[1:]
			assert.DeepEqual(t, "replays", replays, []Batch{expected, expected}, cmp.AllowUnexported(Record{}))

			assert.NoError(t, f.runStep(successor))
			f.assertStored("a", "b", "c", "later")
			f.assertProgress(0, 0)
		})
	}
}

// Each batch of a costly backlog is committed separately, so a failure repeats only one of them.
func TestSession_CostlyBacklogIsStoredInSteps(t *testing.T) {
	f := newFixture(t)
	f.sink.recordCost = maxBatchCost / 2
	s := f.startSession(0, 1)
	f.produce(0, "a", "b", "c", "d", "e")
	assert.NoError(t, f.runStep(s))
	f.assertStored("a", "b")
	f.assertProgress(3, 0)
	firstWatermark := f.getStoredWatermark()

	f.sink.failAfterStore = true
	f.runFailingStep(s, errInjected)
	assert.NoError(t, f.runStep(s))
	f.assertProgress(1, 0)
	assert.Greater(t, "stored watermark", f.getStoredWatermark(), firstWatermark)

	assert.NoError(t, f.runStep(s))
	f.assertStored("a", "b", "c", "d", "e")
	f.assertProgress(0, 0)
}

func TestSession_OversizedBatchIsDivided(t *testing.T) {
	f := newFixture(t)
	f.sink.recordCost = 100
	f.sink.maxRecordCount = 1
	s := f.startSession(0, 1)
	f.produce(0, "a", "b", "c")
	f.runFailingStep(s, ErrBatchTooLarge)

	// The first step recovers from the committed checkpoints.
	for _, lag := range []int64{3, 2, 1, 0} {
		assert.NoError(t, f.runStep(s))
		f.assertProgress(lag, 0)
	}
	f.assertStored("a", "b", "c")
}

// A batch that another session left pending is divided only once no other worker can store it.
func TestSession_OversizedPendingBatchIsDividedAfterDeadline(t *testing.T) {
	f := newFixture(t)
	f.sink.recordCost = 100
	crashed := f.startSession(0, 1)
	f.produce(0, "a")
	f.produce(1, "b")
	f.sink.failBeforeStore = true
	f.runFailingStep(crashed, errInjected)
	pendingWatermark := f.getStoredWatermark()
	f.sink.maxRecordCount = 1

	// failReplays returns a session for partitions, whose replays have failed for longer than storeTimeout.
	failReplays := func(partitions ...int) *session {
		s := &session{client: f.client, member: crashed.member, partitions: partitions, sink: f.sink}
		for range 2 {
			f.runFailingStep(s, ErrBatchTooLarge)
			assert.Equal(t, "watermark before the deadline", f.getStoredWatermark(), pendingWatermark)
		}
		f.sink.now = f.sink.now.Add(storeTimeout + time.Second)
		f.runFailingStep(s, ErrBatchTooLarge)
		return s
	}
	partialOwner := failReplays(0)
	f.runFailingStep(partialOwner, ErrBatchTooLarge)

	owner := failReplays(0, 1)
	for range 3 {
		assert.NoError(t, f.runStep(owner))
	}
	f.assertStored("a", "b")
	f.assertProgress(0, 0)
}

// A batch whose replay times out too is divided, but not while one of its inserts may still be running.
func TestSession_TimedOutBatchIsDividedAfterItsInsertsEnd(t *testing.T) {
	f := newFixture(t)
	f.sink.recordCost = 100
	f.sink.maxRecordCount = 1
	f.sink.sizeErr = ErrStoreTimeout
	s := f.startSession(0, 1)
	f.produce(0, "a", "b", "c")
	f.runFailingStep(s, ErrStoreTimeout)

	f.sink.waitErr = errInjected
	f.runFailingStep(s, ErrStoreTimeout)
	f.sink.waitErr = nil
	f.runFailingStep(s, ErrStoreTimeout)
	assert.Equal(t, "token of the third attempt", f.sink.attempts[2].InsertToken, f.sink.attempts[0].InsertToken)

	// The first step recovers from the committed checkpoints.
	for _, lag := range []int64{3, 2, 1, 0} {
		assert.NoError(t, f.runStep(s))
		f.assertProgress(lag, 0)
	}
	f.assertStored("a", "b", "c")
}

func TestSplitByCost_OldestFirstInOffsetOrder(t *testing.T) {
	a := Record{Partition: 0, Offset: 0, timestamp: 30}
	b := Record{Partition: 0, Offset: 1, timestamp: 10}
	c := Record{Partition: 1, Offset: 0, timestamp: 20}
	d := Record{Partition: 1, Offset: 1, timestamp: 40}
	actual := splitByCost([]Record{a, b, c, d}, 2, func(Record) int { return 1 })
	assert.DeepEqual(t, "batches", actual, [][]Record{{a, c}, {b, d}}, cmp.AllowUnexported(Record{}))
}

func TestSession_SuccessorReplaysEachPendingBatch(t *testing.T) {
	f := newFixture(t)
	for partition, value := range []string{"a", "b"} {
		// The clock stands still, so the two batches have the same commit timestamp.
		crashed := f.startSession(partition)
		f.produce(partition, value)
		f.sink.failBeforeStore = true
		f.runFailingStep(crashed, errInjected)
	}
	f.startSession(0, 1)
	f.assertStored("a", "b")
	f.assertProgress(0, 0)
}

// A session whose consumer group generation has ended cannot commit, and so never calls the sink.
func TestSession_FencedOwnerStoresNothing(t *testing.T) {
	f := newFixture(t)
	oldMember, leaveOld := f.joinGroup()
	paused := f.startSessionAs(oldMember, 0, 1)
	leaveOld()
	newMember, leaveNew := f.joinGroup()
	defer leaveNew()
	successor := f.startSessionAs(newMember, 0, 1)

	f.produce(0, "a")
	f.runFailingStep(paused, kafkago.UnknownMemberId)
	assert.Equal(t, "attempts after the fenced commit", len(f.sink.attempts), 0)

	// The previous owner must not replay its successor's pending batch either.
	f.sink.failBeforeStore = true
	f.runFailingStep(successor, errInjected)
	f.runFailingStep(paused, kafkago.UnknownMemberId)
	assert.Equal(t, "attempts after the fenced replay", len(f.sink.attempts), 1)

	assert.NoError(t, f.runStep(successor))
	f.assertStored("a")
}

// Records that Kafka deletes before they are stored count as lost, and the later records are still stored.
func TestSession_RecordsDeletedBeforeStoring(t *testing.T) {
	f := newFixture(t)
	s := f.startSession(0, 1)
	f.produce(0, "a")
	assert.NoError(t, f.runStep(s))
	f.produce(0, "lost", "lost", "b")
	f.deleteRecordsBefore(3)
	f.assertProgress(1, 2)

	// The first step finds its offset out of range and recovers. The second stores what is left.
	assert.NoError(t, f.runStep(s))
	assert.NoError(t, f.runStep(s))
	f.assertStored("a", "b")
	f.assertProgress(0, 2)
}

// If Kafka deletes part of a pending batch, the rest is replayed and the deleted part counts as lost.
func TestSession_PendingBatchPartlyDeleted(t *testing.T) {
	f := newFixture(t)
	crashed := f.startSession(0, 1)
	f.produce(0, "lost", "a")
	f.produce(1, "b")
	f.sink.failBeforeStore = true
	f.runFailingStep(crashed, errInjected)
	f.deleteRecordsBefore(1)

	// The owner of partition 1 stores offset 1 of partition 0 first. That must not hide the loss of offset 0.
	f.startSession(1)
	f.startSession(0)
	f.assertStored("a", "b")
	f.assertProgress(0, 1)
}

func TestSession_ExpiredCheckpointIsNotLoss(t *testing.T) {
	f := newFixture(t)
	f.produce(0, "stored", "stored", "a")
	f.deleteRecordsBefore(2)
	// The store has the deleted records, and the group has no offsets, as after a week without workers.
	f.sink.records = []Record{{Offset: 0, Value: "stored"}, {Offset: 1, Value: "stored"}}

	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.assertStored("stored", "stored", "a")
	f.assertProgress(0, 0)
}

// A checkpoint past the end of the log is reset to the start, and its pending batch is not replayed.
func TestSession_LogTruncatedBelowCheckpoint(t *testing.T) {
	f := newFixture(t)
	f.produce(0, "a", "b")
	// The checkpoint is past the log end, as after an unclean leader election.
	member := newStandaloneMember(f.client)
	stale := checkpoint{Offset: 5, CommitTimestamp: 1, Pending: pendingBatch{0: {5, 2}}}
	assert.NoError(t, f.client.commitCheckpoints(t.Context(), member, map[int]checkpoint{0: stale}))

	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	assert.Equal(t, "attempts", len(f.sink.attempts), 1)
	f.assertStored("a", "b")
	f.assertProgress(0, 0)
}

// After the sink's StoreID changes, a session stores again the records that the new store lacks.
func TestSession_StoreReplaced(t *testing.T) {
	tests := []struct {
		name string
		// keptCount is the number of the three records that the new store has.
		keptCount int
		// logStart is the first offset that Kafka retains.
		logStart       int64
		expectedStored []string
		expectedLoss   int64
	}{
		{name: "restore from a backup", keptCount: 1, expectedStored: []string{"a", "b", "c"}},
		{name: "another replica", keptCount: 3, expectedStored: []string{"a", "b", "c"}},
		{
			name: "backup older than the log", keptCount: 1, logStart: 2,
			expectedStored: []string{"a", "c"}, expectedLoss: 1,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			f := newFixture(t)
			f.produce(0, "a", "b", "c")
			assert.NoError(t, f.runStep(f.startSession(0, 1)))
			f.sink.records = f.sink.records[:test.keptCount]
			f.sink.storeID++
			f.deleteRecordsBefore(test.logStart)

			assert.NoError(t, f.runStep(f.startSession(0, 1)))
			f.assertStored(test.expectedStored...)
			f.assertProgress(0, test.expectedLoss)
		})
	}
}

// A volume snapshot keeps the StoreID. A session stores the later records again nevertheless.
func TestSession_StoreRestoredFromVolumeSnapshot(t *testing.T) {
	f := newFixture(t)
	f.produce(0, "a", "b", "c")
	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.sink.records = f.sink.records[:1]

	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.assertStored("a", "b", "c")
	f.assertProgress(0, 0)
}

// The store lacks the last record before the checkpoint because it was lost. That is not taken for a restore.
func TestSession_LossIsCountedOnceAcrossRestarts(t *testing.T) {
	f := newFixture(t)
	f.produce(0, "a")
	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.produce(0, "lost", "lost")
	f.deleteRecordsBefore(3)

	for range 2 {
		f.startSession(0, 1)
		f.assertProgress(0, 2)
	}
}

// If the StoreID is unchanged, a record that was erased from the store is not stored again.
func TestSession_SameStoreIsNotRewound(t *testing.T) {
	f := newFixture(t)
	f.produce(0, "a", "erased")
	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.sink.erasedRecords = []Record{f.sink.records[1]}
	f.sink.records = f.sink.records[:1]

	assert.NoError(t, f.runStep(f.startSession(0, 1)))
	f.assertStored("a")
}

func TestWaitUntilStored_WaitsForAcknowledgedRecords(t *testing.T) {
	f := newFixture(t)
	s := f.startSession(0, 1)
	f.produce(0, "a")
	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(2*storedPollInterval, cancel)
	if _, err := f.client.WaitUntilStored(ctx); !errors.Is(err, context.Canceled) {
		t.Fatalf("expected to wait until canceled, got %v", err)
	}

	assert.NoError(t, f.runStep(s))
	watermark, err := f.client.WaitUntilStored(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "watermark", watermark.UnixMicro(), f.sink.attempts[0].CommitTimestamp.UnixMicro())
}

// GetOwnerUID returns the value that SetOwnerUID stored.
func TestOwnerUID_RoundTrip(t *testing.T) {
	f := newFixture(t)
	assert.NoError(t, f.client.SetOwnerUID(t.Context(), "namespace-uid"))
	actual, err := f.client.GetOwnerUID(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "owner UID", actual, "namespace-uid")
}
