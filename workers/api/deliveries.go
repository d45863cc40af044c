package api

import (
	"context"
	"net/http"
	"slices"

	"footfall.dev/footfall/internal/delivery/destination"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
	"footfall.dev/footfall/internal/storage/clickhouse"
	"footfall.dev/footfall/workers"
)

// The default and the maximum of the query parameter limit, when listing deliveries.
const (
	defaultDeliveriesLimit = 50
	maxDeliveriesLimit     = 10000
)

// parseDeliverySelection returns a filter for a Destination's outgoing messages, from the path and the query parameters
// state, cause and id of r. If allowedStates is not empty, the parameter state must be one of them. For a Destination
// that is not in the configuration, it queries ClickHouse, and returns a not-found error unless the Destination still
// has messages.
func (s *server) parseDeliverySelection(r *http.Request, allowedStates ...outbox.State) (outbox.Selection, error) {
	name := r.PathValue("name")
	query := r.URL.Query()
	selection := outbox.Selection{
		Destination: name,
		State:       outbox.State(query.Get("state")),
		Cause:       query.Get("cause"),
		IDs:         query["id"],
	}
	if len(allowedStates) > 0 && !slices.Contains(allowedStates, selection.State) {
		return selection, newBadRequestError("state is %q, and must be one of %q", selection.State, allowedStates)
	}
	// An empty cause would select every message, which is not what the caller meant.
	if query.Has("cause") && selection.Cause == "" {
		return selection, newBadRequestError("cause is empty")
	}
	knownNames := configstore.ListEntryNames(s.currentConfig.Load().Destinations)
	if slices.Contains(knownNames, name) {
		return selection, nil
	}
	stats, err := outbox.ReadStats(r.Context(), s.db.WithMemoryLimit(), name)
	if err != nil {
		return selection, err
	}
	if len(stats.Counts) == 0 {
		return selection, newUnknownNameError("destination", name, knownNames)
	}
	return selection, nil
}

// handleListDeliveries returns a Destination's messages, most recently queued first.
func (s *server) handleListDeliveries(w http.ResponseWriter, r *http.Request) error {
	var allowedStates []outbox.State
	if r.URL.Query().Has("state") {
		allowedStates = outbox.States
	}
	selection, err := s.parseDeliverySelection(r, allowedStates...)
	if err != nil {
		return err
	}
	limit, err := parseLimitParameter(r, defaultDeliveriesLimit, maxDeliveriesLimit)
	if err != nil {
		return err
	}
	deliveries := []wire.Delivery{}
	appendDelivery := func(delivery outbox.Delivery) error {
		deliveries = append(deliveries, wire.Delivery{
			Envelope: destination.NewEnvelope(delivery.Message),
			State:    string(delivery.State),
			QueuedAt: delivery.QueuedAt,
			Tries:    delivery.AttemptCount,
			Error:    delivery.Error,
		})
		return nil
	}
	if err := selection.ForEach(r.Context(), s.db.WithMemoryLimit(), limit, appendDelivery); err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, wire.DeliveryList{Deliveries: deliveries})
	return nil
}

// deliveryChangeFunc retries or drops the selected messages, and returns their number.
type deliveryChangeFunc func(outbox.Selection, context.Context, *clickhouse.DB) (int64, error)

// newDeliveryChangeHandler returns a handler that applies change to dead, pending or capped messages. The request must
// name the state, so that no message is selected by default.
func (s *server) newDeliveryChangeHandler(change deliveryChangeFunc) handlerFunc {
	return func(w http.ResponseWriter, r *http.Request) error {
		selection, err := s.parseDeliverySelection(r, outbox.Dead, outbox.Pending, outbox.Capped)
		if err != nil {
			return err
		}
		// change runs two statements. If the caller disconnects between them, the second must still run.
		messageCount, err := change(selection, context.WithoutCancel(r.Context()), s.db)
		if err != nil {
			return err
		}
		workers.WriteJSON(w, http.StatusOK, wire.DeliveryChangeResponse{Messages: messageCount})
		return nil
	}
}

// handleReleaseDeliveries resumes a Destination that was halted for exceeding spec.haltAbove. It responds with the
// number of pending messages, or with status 409 if the Destination is not halted.
func (s *server) handleReleaseDeliveries(w http.ResponseWriter, r *http.Request) error {
	selection, err := s.parseDeliverySelection(r)
	if err != nil {
		return err
	}
	if selection.State != "" || selection.Cause != "" || selection.IDs != nil {
		return newBadRequestError("a release sends all pending messages, and takes no state, cause or id; " +
			"first drop those that must not be sent")
	}
	name := selection.Destination
	haltCount, err := outbox.GetHourlyCountAtHalt(r.Context(), s.db, name)
	if err != nil {
		return err
	}
	if haltCount == 0 {
		return newHTTPError(http.StatusConflict, "not_halted", "destination %s is not halted", name)
	}
	stats, err := outbox.ReadStats(r.Context(), s.db.WithMemoryLimit(), name)
	if err != nil {
		return err
	}
	if err := outbox.ReleaseHalt(r.Context(), s.db, name); err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, wire.DeliveryChangeResponse{Messages: stats.Counts[outbox.Pending]})
	return nil
}
