//go:build integration

package window

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/deletion/purge"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/kafkatest"
)

// A removal is the erasure of a person or the undo of an import. The journal is the copy of the removals in Kafka,
// which a restore of ClickHouse does not affect.

// TestRestore_RepeatsLaterRemovals uses two databases that start with the same events. The first goes through two
// erasures and an undo. The second stands for its backup, restored while Kafka is unchanged.
func TestRestore_RepeatsLaterRemovals(t *testing.T) {
	original := newFixture(t)
	restored := newSerialFixture(t)
	client := kafka.NewClient(kafka.Config{Brokers: []string{kafkatest.Start(t)}, Prefix: "shop", Partitions: 1})
	t.Cleanup(client.Close)
	assert.NoError(t, client.RemovalTopic().Create(t.Context(), 1))

	encode := func(messageID, sender, importID string) string {
		return encodeEvent(messageID, 0, func(e *event.Event) {
			e.Timestamp = time.Now()
			e.ReceivedAt = e.Timestamp
			e.Sender = sender
			e.ImportID = importID
		})
	}
	beforeBackup := []string{
		encode("ann-1", "user:ann", ""), encode("bob-1", "user:bob", ""), encode("cy-1", "user:cy", ""),
		encode("di-1", "user:di", ""), encode("cy-imported", "user:cy", "file.1"),
	}
	original.storeRecords(beforeBackup...)
	restored.storeRecords(beforeBackup...)
	afterBackup := []string{encode("ann-2", "user:ann", ""), encode("cy-2", "user:cy", "")}
	original.storeRecords(afterBackup...)

	// No journal has these removals, as in a database from before the journal existed. The Runner must copy them.
	original.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:ann")
	original.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:bob")
	original.openRemoval(deletionlog.Removal{Kind: deletionlog.Undo, Subject: "file"})
	originalLog := original.newJournaledLog(client)
	stopRunner := original.startRunner(originalLog)
	assert.NoError(t, deletionlog.WaitUntilClosed(t.Context(), original.db))
	assert.WaitUntilEqual(t, 3, func() int { return strings.Count(readJournal(t, client), "closedAt") })
	stopRunner()
	// This erasure is acknowledged, and still open at the restore.
	original.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "user:di")
	assert.NoError(t, originalLog.SaveToJournal(t.Context()))
	assert.Equal(t, "journal contains an id", strings.Contains(readJournal(t, client), "user:"), false)
	afterBackup = append(afterBackup, encode("ann-returns", "user:ann", ""))

	restoredLog := restored.newJournaledLog(client)
	restored.sink.deletionFilter = deletionFilter{log: restoredLog}
	replayed := restored.newBatch(afterBackup...)
	err := restored.sink.Store(t.Context(), replayed)
	assert.Equal(t, "the sink is blocked", errors.Is(err, deletionlog.ErrRestored), true)
	_, err = deletionlog.NewWatcher(t.Context(), restoredLog)
	assert.Equal(t, "the rules worker is blocked", errors.Is(err, deletionlog.ErrRestored), true)

	defer restored.startRunner(restoredLog)()
	assert.WaitUntilEqual(t, "<nil>", func() string { return fmt.Sprint(restoredLog.CheckRestore(t.Context())) })
	restored.assertRows("SELECT message_id FROM events", "cy-1")
	restored.storeBatch(replayed)
	restored.assertRows("SELECT message_id FROM events ORDER BY message_id", "ann-returns", "cy-1", "cy-2")
}

// A replay from Kafka does not bring an erased id back in the events of another person.
func TestSink_ClearsErasedIDsInOtherPeoplesEvents(t *testing.T) {
	f := newFixture(t)
	f.openRemoval(deletionlog.Removal{Kind: deletionlog.Erasure}, "anonymous:device", "user:42", `user:a"b`)
	encodeAlias := func(messageID, anonymousID, previousIDJSON string) string {
		return encodeEvent(messageID, 0, func(e *event.Event) {
			e.Type = "alias"
			e.UserID = "ann"
			e.AnonymousID = anonymousID
			e.Properties = `{"n":1,"previousId":` + previousIDJSON + "}"
			identity.Policy{}.Identify(e, "", nil)
		})
	}
	f.storeRecords(encodeAlias("a", "own", `"device"`), encodeAlias("b", "own", "42"),
		encodeAlias("c", "own", `"a\"b"`), encodeAlias("d", "device", `"own"`))

	f.assertRows("SELECT message_id, anonymous_id, properties FROM events ORDER BY message_id",
		`a own {"n":1,"previousId":null}`, `b own {"n":1,"previousId":null}`, `c own {"n":1,"previousId":null}`,
		`d  {"n":1,"previousId":"own"}`)
}

// openRemoval records removal, which erases erasedIDs if it is an erasure. It deletes no row.
func (f *fixture) openRemoval(removal deletionlog.Removal, erasedIDs ...string) {
	f.t.Helper()
	_, err := deletionlog.OpenRemoval(f.t.Context(), f.db, removal, erasedIDs...)
	assert.NoError(f.t, err)
}

// newJournaledLog returns the deletion log of a worker that has just started.
func (f *fixture) newJournaledLog(client *kafka.Client) *deletionlog.Cache {
	log := deletionlog.NewCache(f.db)
	log.SetJournal(deletionlog.WatchJournal(f.t.Context(), client))
	return log
}

// startRunner runs a purge.Runner that does not wait for other workers, and returns a function that stops it and waits
// for it.
func (f *fixture) startRunner(log *deletionlog.Cache) (stop func()) {
	runner := &purge.Runner{
		DB:             f.db,
		Log:            log,
		Zone:           time.UTC,
		PollInterval:   50 * time.Millisecond,
		ResolverLock:   &sync.Mutex{},
		WaitForBarrier: func(context.Context) error { return nil },
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { runner.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// readJournal returns the concatenated values of the removal topic.
func readJournal(t *testing.T, client *kafka.Client) string {
	t.Helper()
	offsets, err := client.RemovalTopic().GetOffsets(t.Context())
	assert.NoError(t, err)
	var values strings.Builder
	assert.NoError(t, client.RemovalTopic().ForEachValue(t.Context(), offsets, func(value string) error {
		_, err := values.WriteString(value)
		return err
	}))
	return values.String()
}
