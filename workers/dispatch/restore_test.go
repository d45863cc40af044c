//go:build integration

package dispatch

import (
	"errors"
	"testing"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/kafka"
	"footfall.dev/footfall/test/assert"
	"footfall.dev/footfall/test/kafkatest"
)

// Nothing is sent from a database that lacks an erasure which the journal (a Kafka topic that lists all erasures) has.
func testRestoredDatabase(t *testing.T, f *fixture) {
	client := kafka.NewClient(kafka.Config{Brokers: []string{kafkatest.Start(t)}, Prefix: "shop", Partitions: 1})
	t.Cleanup(client.Close)
	assert.NoError(t, client.RemovalTopic().Create(t.Context(), 1))
	erasure := kafka.KeyedRecord{
		Key:   "erasure",
		Value: []byte(`{"removal":"1","kind":"erasure","openedAt":"2026-03-04T12:00:00Z"}`),
	}
	assert.NoError(t, client.RemovalTopic().Append(t.Context(), []kafka.KeyedRecord{erasure}))
	f.dispatcher.deletionLog.SetJournal(deletionlog.WatchJournal(t.Context(), client))

	f.enqueue("m", 1)
	f.dispatcher.setConfig(&configstore.Config{
		Projects: []configstore.Entry[v1alpha1.ProjectSpec]{{
			Spec: v1alpha1.ProjectSpec{Dispatch: v1alpha1.Dispatch{AllowPrivate: []string{"127.0.0.1"}}},
		}},
		Destinations: []configstore.Entry[v1alpha1.DestinationSpec]{f.newEntry("")},
	})
	assert.Equal(t, "the batch is blocked", errors.Is(f.processOneBatch(), deletionlog.ErrRestored), true)
	assert.Equal(t, "request count", f.countRequests(), 0)
}

// A Destination that the operator has halted after a restore sends nothing until it is released.
func testHaltByRestore(t *testing.T, f *fixture) {
	f.applyConfig("")
	f.stopDispatcher()
	f.enqueue("m", 1)
	assert.NoError(t, outbox.RecordHalt(t.Context(), f.db, f.name, outbox.HaltedByRestore))
	assert.Equal(t, "result of a batch", f.processOneBatch(), errHalted)
	assert.Equal(t, "requests while halted", f.countRequests(), 0)

	assert.NoError(t, outbox.ReleaseHalt(t.Context(), f.db, f.name))
	assert.NoError(t, f.processOneBatch())
	assert.Equal(t, "requests after the release", f.countRequests(), 1)
}
