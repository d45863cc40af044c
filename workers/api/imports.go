package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/workers"
)

const (
	maxImportBodyBytes = 16 << 20
	maxImportIDBytes   = 64
	// typicalImportBatchSize is about the number of rows that the CLI sends in one request.
	typicalImportBatchSize = 12_000
)

// dropReasons maps each kind of deletion to the reason that is reported for the rows it drops, which is a key of
// wire.ImportResponse.Dropped.
var dropReasons = map[deletionlog.Kind]string{
	deletionlog.Erasure: "the person was erased",
	deletionlog.Undo:    "the import is being undone",
	deletionlog.Expiry:  "older than the Project's retention",
}

// handleImportRows accepts one batch of an import's rows, as JSON Lines. It writes them to Kafka like all other events,
// so a repeated request is deduplicated, and a build waits for them. An invalid event is written as a refusal (a record
// of why it was rejected), and an event that a deletion covers is dropped. The response counts both by reason.
// With dryRun=true, it only counts the rows.
func (s *server) handleImportRows(w http.ResponseWriter, r *http.Request) error {
	isDryRun, err := parseDryRun(r)
	if err != nil {
		return err
	}
	importID := r.PathValue("id")
	if len(importID) > maxImportIDBytes {
		return newBadRequestError("an import's id may have at most %d bytes", maxImportIDBytes)
	}
	events, err := s.decodeImportRows(http.MaxBytesReader(w, r.Body, maxImportBodyBytes), importID)
	if err != nil {
		return err
	}
	// The version is read before the rows are checked, so that it includes no removal that they have passed.
	deletionLog, err := s.loadDeletionLog(r.Context())
	if err != nil {
		return err
	}
	deletionVersion := deletionLog.Version()
	events, droppedCounts, err := s.dropDeletedEvents(r.Context(), deletionLog, events)
	if err != nil {
		return err
	}
	response := wire.ImportResponse{Refused: map[string]int{}, Dropped: droppedCounts, DeletionVersion: deletionVersion}
	batch := s.producer.NewBatch()
	for i := range events {
		e := &events[i]
		refusal := e.Validate()
		if refusal.Reason == "" {
			response.Accepted++
		} else {
			e.ConvertToRefusal(refusal, e.Properties)
			response.Refused[refusal.Reason]++
		}
		batch.Add(e.Sender, e.AppendEncoded)
	}
	if !isDryRun {
		if err := s.producer.Write(r.Context(), batch); err != nil {
			return fmt.Errorf("writing %d imported events to Kafka: %w", len(events), err)
		}
	}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// decodeImportRows converts each wire.ImportRow in body to a trusted track event of the import importID. It returns a
// bad-request error for the first malformed line.
func (s *server) decodeImportRows(body io.Reader, importID string) ([]event.Event, error) {
	events := make([]event.Event, 0, typicalImportBatchSize)
	decoder := jsontext.NewDecoder(body)
	for {
		lineNumber := len(events) + 1
		var row wire.ImportRow
		err := json.UnmarshalDecode(decoder, &row)
		if errors.Is(err, io.EOF) {
			return events, nil
		}
		if err != nil {
			return nil, newBadRequestError("line %d: %v", lineNumber, err)
		}
		compactErr := row.Properties.Compact()
		if row.MessageID == "" || row.Timestamp.IsZero() || row.Properties.Kind() != '{' || compactErr != nil {
			return nil, newBadRequestError(
				"line %d: a row needs a messageId, a timestamp, and an object of properties", lineNumber)
		}
		e := event.Event{
			Timestamp:  row.Timestamp,
			ReceivedAt: s.receiveClock.Reserve(time.Now(), 1),
			MessageID:  row.MessageID,
			Source:     event.SourceImport,
			Trusted:    true,
			ImportID:   importID,
			Type:       "track",
			Name:       row.Event,
			UserID:     row.UserID,
			Properties: string(row.Properties),
			Context:    "{}",
			Traits:     "{}",
		}
		if row.UserID != "" {
			e.Sender = event.TypedID(event.IDTypeUser, row.UserID)
		}
		events = append(events, e)
	}
}

// dropDeletedEvents filters out the events that an erasure, an import undo or the retention period would delete, so
// that they never reach Kafka. It returns the remaining events, and the number dropped for each reason. It overwrites
// the slice events.
func (s *server) dropDeletedEvents(
	ctx context.Context, deletionLog *deletionlog.Cache, events []event.Event,
) (remaining []event.Event, droppedCounts map[string]int, err error) {
	retention, err := deletionlog.ReadRetention(ctx, s.db)
	if err != nil {
		return nil, nil, err
	}
	getEvent := func(e *event.Event) *event.Event { return e }
	events, countsByKind, err := deletionlog.FilterDeleted(ctx, deletionLog, events, getEvent)
	if err != nil {
		return nil, nil, err
	}
	droppedCounts = map[string]int{}
	for kind, count := range countsByKind {
		droppedCounts[dropReasons[kind]] = count
	}

	retentionCutoff := retention.Cutoff(time.Now(), s.project.Zone)
	isExpired := func(e event.Event) bool { return deletionlog.IsExpired(&e, retentionCutoff) }
	remaining = slices.DeleteFunc(events, isExpired)
	if expiredCount := len(events) - len(remaining); expiredCount > 0 {
		droppedCounts[dropReasons[deletionlog.Expiry]] += expiredCount
	}
	return remaining, droppedCounts, nil
}

// handleListImports returns the imports that have stored events, most recent first.
func (s *server) handleListImports(w http.ResponseWriter, r *http.Request) error {
	sql := fmt.Sprintf(`
		SELECT %s AS name, max(received_at) AS imported_at, count(), min(timestamp), max(timestamp)
		FROM events WHERE import_id != '' GROUP BY name ORDER BY imported_at DESC`, deletionlog.ImportNameSQL)
	response := wire.ImportList{Imports: []wire.Import{}}
	var row wire.Import
	appendRow := func() error {
		response.Imports = append(response.Imports, row)
		return nil
	}
	q := s.db.NewQuery()
	err := q.ForEachRow(r.Context(), sql, appendRow, &row.ID, &row.ImportedAt, &row.Events, &row.From, &row.To)
	if err != nil {
		return fmt.Errorf("listing imports: %w", err)
	}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}
