package api

import (
	"context"
	"fmt"
	"net/http"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/workers"
)

// handleImportStatus waits until all rows that were accepted so far are stored, and returns the import's event count.
func (s *server) handleImportStatus(w http.ResponseWriter, r *http.Request) error {
	if _, err := s.topic.WaitUntilStored(r.Context()); err != nil {
		return err
	}
	eventCount, err := s.countImportedEvents(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	// The version is read after the count, so that it includes every removal that affected the count.
	deletionLog, err := s.loadDeletionLog(r.Context())
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, wire.ImportStatus{Imported: eventCount, DeletionVersion: deletionLog.Version()})
	return nil
}

// countImportedEvents counts the stored events of importID, without those that an open erasure or undo is about to
// delete. So the count does not depend on how far the purge has progressed.
func (s *server) countImportedEvents(ctx context.Context, importID string) (uint64, error) {
	deletionLog, err := s.loadDeletionLog(ctx)
	if err != nil {
		return 0, err
	}
	erasureFilterSQL := ""
	for _, removal := range deletionLog.OpenRemovals() {
		if removal.Kind == deletionlog.Undo && removal.Subject == deletionlog.ParseImportName(importID) {
			return 0, nil
		}
		if removal.Kind == deletionlog.Erasure {
			erasureFilterSQL = " AND " + deletionlog.DigestIDSQL("sender") + ` GLOBAL NOT IN (
				SELECT digest FROM tombstones WHERE removal IN (SELECT removal FROM removals WHERE closed_at IS NULL))`
		}
	}
	q := s.db.NewQuery()
	sql := "SELECT count() FROM events WHERE import_id = " + q.Bind(importID) + erasureFilterSQL
	var eventCount uint64
	if err := q.ScanRow(ctx, sql, &eventCount); err != nil {
		return 0, fmt.Errorf("counting the events of import %.80q: %w", importID, err)
	}
	return eventCount, nil
}
