package api

import (
	"context"
	"net/http"
	"slices"
	"time"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/builds/plan"
	"footfall.dev/footfall/internal/delivery/firing"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/workers"
)

// maxSendBytes limits the body of a send request.
const maxSendBytes = 4 << 10

// handleSend serves `footfall send`: it enqueues one message for each member of a segment. A request without atMost
// only counts the members, and one with more members than atMost gets status 409 and sends nothing. Message ids are
// derived from the date, so repeating an interrupted request on the same day completes it, and nobody gets a second
// message, even after a login. The segment's holdout group is left out unless the request includes it.
func (s *server) handleSend(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), exportTimeout)
	defer cancel()
	var request wire.SendRequest
	if err := decodeJSONBody(w, r, maxSendBytes, &request); err != nil {
		return newBadRequestError(`the body must be {"destination": NAME, "atMost": COUNT}: %v`, err)
	}
	snapshot, err := s.loadSnapshot(ctx, s.catalog.CurrentIndex)
	if err != nil {
		return err
	}
	segment, err := snapshot.getBuild(buildstore.Ref{Kind: expr.InputSegment, Name: r.PathValue("name")})
	if err != nil {
		return err
	}
	destinations := configstore.ListEntryNames(snapshot.config.Destinations)
	if !slices.Contains(destinations, request.Destination) {
		return newUnknownNameError("destination", request.Destination, destinations)
	}
	members, err := s.profileReader().GetMemberSet(ctx, segment)
	if err != nil {
		return err
	}

	send := s.newBulkSend(request, snapshot, segment.Ref)
	memberCount := members.Count()
	switch {
	case request.AtMost == nil:
		err = send.countHeldOut(ctx, members)
	case memberCount > *request.AtMost:
		return newHTTPError(http.StatusConflict, "too_many_members",
			"%s has %d members now, which is more than the confirmed limit (atMost) of %d; nothing was sent",
			segment.Ref, memberCount, *request.AtMost)
	default:
		err = send.enqueueMembers(ctx, members)
	}
	if err != nil {
		return err
	}
	response := wire.SendResponse{Members: memberCount, Queued: send.queuedCount, HeldOut: send.heldOutCount}
	workers.WriteJSON(w, http.StatusOK, response)
	return nil
}

// newBulkSend returns the send that request asks for. Its payload is that of the segment's onEnter trigger for the
// Destination, if there is one, and its holdout group is the largest of any trigger of the segment.
func (s *server) newBulkSend(request wire.SendRequest, snapshot requestSnapshot, segment buildstore.Ref) *bulkSend {
	send := &bulkSend{
		server:     s,
		request:    request,
		segment:    segment,
		holdout:    firing.Holdout{Segment: segment},
		snapshot:   snapshot,
		startedAt:  time.Now(),
		seenPeople: map[uint64]struct{}{},
	}
	for _, definition := range plan.CompileAll(snapshot.config, s.project.Zone) {
		if definition.Ref != segment {
			continue
		}
		for _, trigger := range definition.Triggers {
			send.holdout.Percent = max(send.holdout.Percent, trigger.HoldoutPercent)
			if trigger.On == plan.Entered && trigger.Destination == request.Destination {
				send.payload = trigger.Payload
			}
		}
	}
	return send
}
