package api

import (
	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/delivery/outbox"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/spec/configstore"
)

// listDestinations returns each Destination with its mode and its message counts by state. If r.Rounded is true, the
// counts are rounded down and the last error is omitted.
func (r *aggregateRequest) listDestinations() (any, error) {
	db := r.db.WithMemoryLimit()
	response := wire.DestinationList{Destinations: []wire.Destination{}, Precision: r.Precision}
	for _, entry := range r.config.Destinations {
		stats, err := outbox.ReadStats(r.Context(), db, entry.Name)
		if err != nil {
			return nil, err
		}
		haltCount, err := outbox.GetHourlyCountAtHalt(r.Context(), db, entry.Name)
		if err != nil {
			return nil, err
		}
		summary := wire.Destination{
			Name:     entry.Name,
			Kind:     getDestinationKind(entry.Spec),
			Mode:     getDestinationMode(entry, haltCount != 0),
			Messages: map[string]int64{},
		}
		for _, state := range outbox.States {
			summary.Messages[string(state)] = r.RoundCount(stats.Counts[state])
		}
		// A receiver's error can quote the recipient of the message.
		if !r.Rounded {
			summary.LastError = stats.LastError
		}
		response.Destinations = append(response.Destinations, summary)
	}
	return response, nil
}

// getDestinationKind returns how spec delivers messages: "kafka", "email" or "webhook".
func getDestinationKind(spec v1alpha1.DestinationSpec) string {
	switch {
	case spec.Kafka != nil:
		return "kafka"
	case spec.Email != nil:
		return "email"
	}
	return "webhook"
}

// getDestinationMode returns whether the Destination entry is sending or, if it is not, the first reason that applies.
// The result is a value of wire.Destination.Mode.
func getDestinationMode(entry configstore.Entry[v1alpha1.DestinationSpec], isHalted bool) string {
	switch {
	case entry.Spec.Suspend:
		return "suspended"
	case isHalted:
		return "halted"
	case entry.Blocked:
		return "held"
	case entry.Spec.DryRun:
		return "dry_run"
	}
	return "sending"
}
