package api

import (
	"bufio"
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"

	"footfall.dev/footfall/internal/deletion/deletionlog"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/dataexport"
	"footfall.dev/footfall/workers"
)

const maxErasureBodyBytes = 32 << 20

// handleErasure records in the deletion log that the people with the request's ids are to be erased. The window worker
// (package workers/window) deletes their data later. An unknown id is recorded too, so that its history cannot be
// imported later. With dryRun=true, it only reports what would be erased.
func (s *server) handleErasure(w http.ResponseWriter, r *http.Request) error {
	var request wire.ErasureRequest
	if err := decodeJSONBody(w, r, maxErasureBodyBytes, &request); err != nil {
		return newBadRequestError(`the body must be {"ids": [...]}: %v`, err)
	}
	if len(request.IDs) == 0 || len(request.IDs) > wire.MaxErasureIDs {
		return newBadRequestError("an erasure takes from 1 to %d ids, and this has %d",
			wire.MaxErasureIDs, len(request.IDs))
	}
	people, err := s.findDataSubjects(r.Context(), request.IDs...)
	if err != nil {
		return err
	}
	response := wire.RemovalResponse{People: people.PersonCount, Events: people.EventCount, Unknown: people.UnknownIDs}
	response.Removal, err = s.openRemovalUnlessDryRun(r, deletionlog.Removal{Kind: deletionlog.Erasure}, people.IDs...)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// handleUndoImport records in the deletion log that the events of an import are to be deleted. With dryRun=true, it
// only counts them. It first waits until all accepted events are stored, unless the Project is suspended.
func (s *server) handleUndoImport(w http.ResponseWriter, r *http.Request) error {
	importName := r.PathValue("id")
	if err := s.waitForWatermarkUnlessSuspended(r.Context()); err != nil {
		return err
	}
	counts, err := deletionlog.CountImport(r.Context(), s.db, importName)
	if err != nil {
		return err
	}
	response := wire.RemovalResponse{People: counts.PersonCount, Events: counts.EventCount}
	if response.Events == 0 {
		return newNotFoundError("no stored event came from the import %.80q", importName)
	}
	undo := deletionlog.Removal{Kind: deletionlog.Undo, Subject: importName}
	response.Removal, err = s.openRemovalUnlessDryRun(r, undo)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// openRemovalUnlessDryRun records removal (an erasure or an import undo) in the deletion log, with the typed ids that
// it erases, and returns its id once the journal in Kafka has it too. If r has the query parameter dryRun=true, it
// records nothing and returns the empty string.
func (s *server) openRemovalUnlessDryRun(r *http.Request, removal deletionlog.Removal, ids ...string) (string, error) {
	isDryRun, err := parseDryRun(r)
	if err != nil || isDryRun {
		return "", err
	}
	opened, err := deletionlog.OpenRemoval(r.Context(), s.db, removal, ids...)
	if err != nil {
		return "", err
	}
	if err := s.deletionLog.SaveToJournal(r.Context()); err != nil {
		return "", err
	}
	return strconv.FormatUint(opened.ID, 10), nil
}

// handleRemovalStatus reports whether an erasure or an import undo is complete.
func (s *server) handleRemovalStatus(w http.ResponseWriter, r *http.Request) error {
	removalID := r.PathValue("id")
	q := s.db.NewQuery()
	removals, err := deletionlog.ListRemovals(r.Context(), q, "WHERE toString(removal) = "+q.Bind(removalID))
	if err != nil {
		return err
	}
	if len(removals) == 0 {
		return newNotFoundError("there is no removal %.80q", removalID)
	}
	// CoversUntil is in the future until the removal is closed. After that, every Pod must still refresh its caches.
	isDone := time.Since(removals[0].CoversUntil) > deletionlog.MaxPropagationDelay
	status := wire.RemovalStatus{Done: isDone, Error: removals[0].Error}
	if isDone {
		counts, err := deletionlog.ReadCounts(r.Context(), s.db, removals[0].ID)
		if err != nil {
			return err
		}
		status.People = counts.PersonCount
		status.Events = counts.EventCount
	}
	workers.WriteJSON(w, http.StatusOK, status)
	return nil
}

// handleExportPerson streams all stored data of the person who has the id in the path.
func (s *server) handleExportPerson(w http.ResponseWriter, r *http.Request) error {
	return s.streamExport(w, r, func(ctx context.Context, output *exportWriter) error {
		id := r.PathValue("id")
		subject, err := s.findDataSubjects(ctx, id)
		if err != nil {
			return err
		}
		if subject.PersonCount == 0 {
			return newUnknownIDError(id)
		}
		snapshot, err := s.loadSnapshot(ctx, s.catalog.CurrentIndex)
		if err != nil {
			return err
		}
		profiles, err := s.profileReader().GetProfiles(ctx, snapshot.newBuildSet(), []string{id})
		if err != nil {
			return err
		}
		// An id that occurs only in bot events, rejected events or uploads has no profile.
		person := cmp.Or(profiles[0], &wire.Profile{Person: id, IDs: subject.IDs})

		output.header.Set("Content-Type", "application/json")
		buffered := bufio.NewWriterSize(output, streamBufferBytes)
		if err := dataexport.WritePerson(ctx, s.db, person, subject.IDs, buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// findDataSubjects returns the people who have any of the typed ids. It returns an error for a malformed id, or if the
// Project is suspended. It first waits until all accepted events are stored, because a login that is still in Kafka can
// give one of them another id.
func (s *server) findDataSubjects(ctx context.Context, ids ...string) (dataexport.LookupResult, error) {
	if err := validateTypedIDs(ids...); err != nil {
		return dataexport.LookupResult{}, err
	}
	if err := s.waitForWatermarkUnlessSuspended(ctx); err != nil {
		return dataexport.LookupResult{}, err
	}
	return dataexport.FindPeople(ctx, s.db, ids)
}
