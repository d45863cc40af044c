package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/workers"
)

const (
	// maxProfileBatchSize is the maximum length of wire.ProfilesRequest.IDs.
	maxProfileBatchSize      = 1000
	maxProfileBatchBodyBytes = 4 << 20
	// These are the default and the maximum of the query parameter limit, for a timeline.
	defaultTimelineLimit = 50
	maxTimelineLimit     = 1000
)

// profileReader returns a reader of people's profiles that always queries ClickHouse, and never s.profileReplica.
func (s *server) profileReader() profile.Reader { return profile.Reader{DB: s.db, Catalog: s.catalog} }

// lookUpProfiles returns one profile for each typed id (such as "user:42") in ids, or nil for an unknown id. It uses
// the in-memory replica, which can lag behind ClickHouse, unless r has the header "Cache-Control: no-cache".
func (s *server) lookUpProfiles(r *http.Request, snapshot requestSnapshot, ids []string) ([]*wire.Profile, error) {
	reader := s.profileReader()
	if !strings.Contains(r.Header.Get("Cache-Control"), "no-cache") {
		reader.Replica = s.profileReplica
	}
	return reader.GetProfiles(r.Context(), snapshot.newBuildSet(), ids)
}

// lookUpProfile is lookUpProfiles for one id. It returns an error with status 404 if the id is unknown.
func (s *server) lookUpProfile(r *http.Request, snapshot requestSnapshot, id string) (*wire.Profile, error) {
	profiles, err := s.lookUpProfiles(r, snapshot, []string{id})
	if err != nil {
		return nil, err
	}
	if profiles[0] == nil {
		return nil, newUnknownIDError(id)
	}
	return profiles[0], nil
}

// prepareLookup validates the typed ids of a request, and returns the configuration and the builds to look them up in.
// The builds may be up to catalog.MaxStaleness old.
func (s *server) prepareLookup(ctx context.Context, ids ...string) (requestSnapshot, error) {
	if err := validateTypedIDs(ids...); err != nil {
		return requestSnapshot{}, err
	}
	return s.loadSnapshot(ctx, s.catalog.RecentIndex)
}

// handleProfile returns the profile of the person who has the id in the path.
func (s *server) handleProfile(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	snapshot, err := s.prepareLookup(r.Context(), id)
	if err != nil {
		return err
	}
	person, err := s.lookUpProfile(r, snapshot, id)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, person)
	return nil
}

// handleProfiles returns the profiles of a batch of ids.
func (s *server) handleProfiles(w http.ResponseWriter, r *http.Request) error {
	var request wire.ProfilesRequest
	if err := decodeJSONBody(w, r, maxProfileBatchBodyBytes, &request); err != nil {
		return newBadRequestError(`the body must be {"ids": [...]}: %v`, err)
	}
	if len(request.IDs) > maxProfileBatchSize {
		return newBadRequestError("a batch may have %d ids, and this has %d", maxProfileBatchSize, len(request.IDs))
	}
	snapshot, err := s.prepareLookup(r.Context(), request.IDs...)
	if err != nil {
		return err
	}
	profiles, err := s.lookUpProfiles(r, snapshot, request.IDs)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, wire.ProfileList{Profiles: profiles})
	return nil
}

// handleMembership reports whether a person is in a segment. It reads the profile, so that the two cannot disagree.
func (s *server) handleMembership(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	snapshot, err := s.prepareLookup(r.Context(), id)
	if err != nil {
		return err
	}
	segment, err := snapshot.getBuild(buildstore.Ref{Kind: expr.InputSegment, Name: r.PathValue("name")})
	if err != nil {
		return err
	}
	person, err := s.lookUpProfile(r, snapshot, id)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, wire.Membership{
		Person:  person.Person,
		Segment: segment.Name,
		Member:  slices.Contains(person.Segments, segment.Name),
	})
	return nil
}

// handleTimeline returns one page of a person's events, newest first.
func (s *server) handleTimeline(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	snapshot, err := s.prepareLookup(r.Context(), id)
	if err != nil {
		return err
	}
	limit, err := parseLimitParameter(r, defaultTimelineLimit, maxTimelineLimit)
	if err != nil {
		return err
	}
	var cursor *profile.Cursor
	if encoded := r.URL.Query().Get("cursor"); encoded != "" {
		cursor, err = profile.ParseCursor(encoded)
		if err != nil {
			return newBadRequestError("%v", err)
		}
	}
	page, err := s.profileReader().GetTimeline(r.Context(), snapshot.newBuildSet(), id, cursor, limit)
	if err != nil {
		return err
	}
	if page == nil {
		return newUnknownIDError(id)
	}
	workers.WriteJSON(w, http.StatusOK, page)
	return nil
}
