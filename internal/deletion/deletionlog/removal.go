// Package deletionlog records removals, and gives workers the filters and leases that keep removed data from coming
// back. A removal is the erasure of a person, the undo of an import, or the expiry of events that are past the
// Project's retention.
//
// A removal is opened here, executed by package purge, and then closed. It covers everything that was received until it
// closed. While it is open, the window workers, which store events, store nothing that it covers (see FilterDeleted),
// so the purge need not tell old rows from new ones.
//
// The Journal keeps a copy of the erasures and undos in Kafka, from which they are repeated after a restore.
package deletionlog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/base/timespan"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Kind says what a removal deletes.
type Kind string

// The kinds of removal, as stored in the column removal_log.kind.
const (
	// Erasure deletes all the data of a person.
	Erasure Kind = "erasure"
	// Undo deletes the events of an import.
	Undo Kind = "undo"
	// Expiry deletes the data that is older than the retention.
	Expiry Kind = "expiry"
)

// The values of the column removal_log.step.
const (
	stepOpened = "opened"
	stepClosed = "closed"
	stepFailed = "failed"
)

// FirstExpiry is the Subject of the first expiry under a new retention, which may delete far more than one day's
// events.
const FirstExpiry = "first"

// MaxPropagationDelay bounds how stale a window worker's Cache may be, and so how long it takes until every worker
// sees that a removal has opened or closed.
const MaxPropagationDelay = time.Second

// VersionSQL is an expression for the version of the log, which grows whenever a removal opens, fails or closes.
const VersionSQL = "assumeNotNull((SELECT count() FROM removal_log))"

// coversUntilSQL is the time at which a row of the view removals was closed, or a time far in the future if it is open.
const coversUntilSQL = "ifNull(closed_at, toDateTime64('2200-01-01', 6, 'UTC'))"

// PropagatedAtSQL is, for a row of the view removals, its CoversUntil plus MaxPropagationDelay: the time from which
// every worker sees its effects. It is far in the future while the removal is open.
const PropagatedAtSQL = "addSeconds(" + coversUntilSQL + ", 1)"

// Removal is a row of the view removals, which summarizes the steps in removal_log.
type Removal struct {
	ID   uint64
	Kind Kind
	// Subject is the name of the import for an Undo. For an Expiry it is FirstExpiry or empty.
	Subject string
	// RetentionCutoff is the earliest timestamp that an Expiry keeps.
	RetentionCutoff time.Time
	OpenedAt        time.Time
	// CoversUntil is when the removal was closed. It is far in the future while the removal is open.
	CoversUntil time.Time
	Closed      bool
	// Error is why the latest attempt to execute the removal failed, or empty.
	Error string
}

// OpenRemoval records removal and returns it with its ID set. For an erasure, erasedIDs are the person's typed ids,
// such as "user:42", for each of which it first stores a tombstone. Once it has returned, the purge retries the removal
// until it succeeds.
func OpenRemoval(ctx context.Context, db *clickhouse.DB, removal Removal, erasedIDs ...string) (Removal, error) {
	removal.ID = uint64(time.Now().UnixNano()) + rand.Uint64N(1e6)
	digests := make([]string, len(erasedIDs))
	for i, id := range erasedIDs {
		digests[i] = DigestID(id)
	}
	if err := removal.InsertTombstones(ctx, db, digests); err != nil {
		return removal, err
	}
	return removal, appendStep(ctx, db, stepOpened, "", removal)
}

// CloseRemovals records that removals have been executed.
func CloseRemovals(ctx context.Context, db *clickhouse.DB, removals ...Removal) error {
	return appendStep(ctx, db, stepClosed, "", removals...)
}

// RecordFailure records cause as the Error of removals, which stay open.
func RecordFailure(ctx context.Context, db *clickhouse.DB, cause error, removals ...Removal) error {
	return appendStep(ctx, db, stepFailed, cause.Error(), removals...)
}

// appendStep inserts a row of removal_log for each removal in removals. The column horizon holds RetentionCutoff.
func appendStep(ctx context.Context, db *clickhouse.DB, step, errorMessage string, removals ...Removal) error {
	// The column cannot hold the zero time.
	getRetentionCutoff := func(r *Removal) time.Time { return timespan.Later(r.RetentionCutoff, time.Unix(0, 0)) }
	return db.Insert(ctx, "removal_log", "",
		clickhouse.NewColumn("removal", removals, func(r *Removal) uint64 { return r.ID }),
		clickhouse.Column{Name: "step", Values: slices.Repeat([]string{step}, len(removals))},
		clickhouse.NewColumn("kind", removals, func(r *Removal) string { return string(r.Kind) }),
		clickhouse.NewColumn("subject", removals, func(r *Removal) string { return r.Subject }),
		clickhouse.NewColumn("horizon", removals, getRetentionCutoff),
		clickhouse.Column{Name: "error", Values: slices.Repeat([]string{errorMessage}, len(removals))})
}

// ListRemovals returns the rows of the view removals that clausesSQL selects, as in "WHERE kind = 'undo'".
func ListRemovals(ctx context.Context, q *clickhouse.Query, clausesSQL string) ([]Removal, error) {
	sql := fmt.Sprintf(`
		SELECT removal, kind, subject, horizon, opened_at, %s, toBool(closed_at IS NOT NULL), error
		FROM removals %s`, coversUntilSQL, clausesSQL)
	var removals []Removal
	var r Removal
	var kind string
	appendRemoval := func() error {
		r.Kind = Kind(kind)
		removals = append(removals, r)
		return nil
	}
	err := q.ForEachRow(ctx, sql, appendRemoval,
		&r.ID, &kind, &r.Subject, &r.RetentionCutoff, &r.OpenedAt, &r.CoversUntil, &r.Closed, &r.Error)
	if err != nil {
		return nil, fmt.Errorf("reading removals: %w", err)
	}
	return removals, nil
}

// ImportNameSQL is the name of the import that created a row of events: its import_id up to the first dot.
const ImportNameSQL = "splitByChar('.', toString(import_id))[1]"

// ParseImportName returns the name of an import, which is importID up to the first dot. Each run of the same import
// has its own importID. An undo covers all of them, because a replay from Kafka would otherwise store the events of
// a run that had found only duplicates.
func ParseImportName(importID string) string {
	name, _, _ := strings.Cut(importID, ".")
	return name
}
