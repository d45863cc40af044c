package deletionlog

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/util/wait"

	"footfall.dev/footfall/internal/storage/kafka"
)

const (
	// journalPollInterval is how often a Journal reads the new records of its topic.
	journalPollInterval = time.Second
	// digestsPerRecord keeps a record at about a third of Kafka's default size limit.
	digestsPerRecord = 10_000
)

// Journal is the copy in Kafka of every erasure and import undo, which a restore of ClickHouse cannot lose. It holds
// the digests of erased ids, and never an id. It is safe for concurrent use.
//
// A removal is written to ClickHouse first, and to the journal afterwards. So if the journal has a removal that the
// database lacks, the database has been restored to an earlier state.
type Journal struct {
	topic kafka.RemovalTopic
	// current is nil until the topic has been read to its end once.
	current atomic.Pointer[journalState]
	// readLock keeps a slow read from replacing the state of a later one.
	readLock *semaphore.Weighted
}

// journalState is the immutable summary of the journal's records before nextOffset.
type journalState struct {
	nextOffset int64
	// isClosed has an entry for the ID of each removal, which is true if the journal also records that it closed.
	isClosed map[uint64]bool
}

// journalRecord is the JSON value of a record in the journal. The JSON keys must not change.
//
// A record holds either Digests, or all the other fields. The latter sort is written last, so a removal is in the
// journal only once its digests are.
type journalRecord struct {
	ID       uint64    `json:"removal,string"`
	Digests  []string  `json:"digests,omitempty"`
	Kind     Kind      `json:"kind,omitempty"`
	Subject  string    `json:"subject,omitempty"`
	OpenedAt time.Time `json:"openedAt,omitzero"`
	ClosedAt time.Time `json:"closedAt,omitzero"`
}

// WatchJournal returns the Journal of client's Project, and keeps it up to date until ctx is done.
func WatchJournal(ctx context.Context, client *kafka.Client) *Journal {
	j := &Journal{topic: client.RemovalTopic(), readLock: semaphore.NewWeighted(1)}
	wasFailing := false
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		_, err := j.readNewRecords(ctx)
		if err != nil && !wasFailing && ctx.Err() == nil {
			slog.Warn("cannot read the journal of removals; trying again", "error", err)
		}
		wasFailing = err != nil
	}, journalPollInterval)
	return j
}

// getState returns the state that was read last, so it succeeds while Kafka is down. Only if there is none does it read
// the topic.
func (j *Journal) getState(ctx context.Context) (*journalState, error) {
	if state := j.current.Load(); state != nil {
		return state, nil
	}
	return j.readNewRecords(ctx)
}

// readNewRecords reads the topic to its end, and returns the new state. It returns the previous pointer if there are no
// new records.
func (j *Journal) readNewRecords(ctx context.Context) (*journalState, error) {
	if err := j.readLock.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer j.readLock.Release(1)

	offsets, err := j.topic.GetOffsets(ctx)
	if err != nil {
		return nil, fmt.Errorf("reading the journal of removals: %w", err)
	}
	previous := j.current.Load()
	if previous != nil && previous.nextOffset == offsets.End {
		return previous, nil
	}
	state := &journalState{nextOffset: offsets.End, isClosed: map[uint64]bool{}}
	// If the end has moved back, the topic was created again, and is read from its start.
	if previous != nil && previous.nextOffset < offsets.End {
		maps.Copy(state.isClosed, previous.isClosed)
		offsets.Start = max(offsets.Start, previous.nextOffset)
	}
	err = j.forEachRecord(ctx, offsets, func(record journalRecord) error {
		if record.Kind != "" {
			state.isClosed[record.ID] = state.isClosed[record.ID] || !record.ClosedAt.IsZero()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	j.current.Store(state)
	return state, nil
}

// forEachRecord calls visit for each record in offsets. It skips a record that Footfall did not write, which would
// otherwise stop every worker for as long as the topic exists.
func (j *Journal) forEachRecord(ctx context.Context, offsets kafka.OffsetRange, visit func(journalRecord) error) error {
	err := j.topic.ForEachValue(ctx, offsets, func(value string) error {
		var record journalRecord
		if json.Unmarshal([]byte(value), &record) != nil || !record.isValid() {
			slog.Warn("skipping an invalid record in the journal of removals", "bytes", len(value))
			return nil
		}
		return visit(record)
	})
	if err != nil {
		return fmt.Errorf("reading the journal of removals: %w", err)
	}
	return nil
}

// isValid reports whether r has one of the two forms that encodeRemoval writes. The purge puts digests in SQL without
// escaping them, so they must be hexadecimal.
func (r journalRecord) isValid() bool {
	if r.Kind != "" {
		return (r.Kind == Erasure || r.Kind == Undo) && !r.OpenedAt.IsZero() && len(r.Digests) == 0
	}
	isInvalid := func(digest string) bool { return strings.Trim(digest, "0123456789ABCDEF") != "" }
	return len(r.Digests) > 0 && !slices.ContainsFunc(r.Digests, isInvalid)
}

// toRemoval returns the removal that r describes. r must have a Kind.
func (r journalRecord) toRemoval() Removal {
	return Removal{
		ID:          r.ID,
		Kind:        r.Kind,
		Subject:     r.Subject,
		OpenedAt:    r.OpenedAt,
		CoversUntil: r.ClosedAt,
		Closed:      !r.ClosedAt.IsZero(),
	}
}

// encodeRemoval returns the records for removal and the digests of its tombstones. Each key is derived from its value,
// so compaction deletes only duplicates, in whichever order concurrent writers append.
func encodeRemoval(removal Removal, digests []string) ([]kafka.KeyedRecord, error) {
	var values []journalRecord
	for chunk := range slices.Chunk(digests, digestsPerRecord) {
		values = append(values, journalRecord{ID: removal.ID, Digests: chunk})
	}
	last := journalRecord{ID: removal.ID, Kind: removal.Kind, Subject: removal.Subject, OpenedAt: removal.OpenedAt.UTC()}
	if removal.Closed {
		last.ClosedAt = removal.CoversUntil.UTC()
	}
	values = append(values, last)

	records := make([]kafka.KeyedRecord, len(values))
	for i, value := range values {
		encoded, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("encoding removal %d: %w", removal.ID, err)
		}
		records[i] = kafka.KeyedRecord{Key: DigestID(string(encoded)), Value: encoded}
	}
	return records, nil
}
