package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/workers"
)

// maxSplitBodyBytes fits two ids of the maximum length, even with every byte escaped.
const maxSplitBodyBytes = 16 * event.MaxIDBytes

// handleSplit separates two ids of one person, and responds when the split has taken effect. The split goes through
// Kafka as identity links do, so that it is resolved in order with them.
func (s *server) handleSplit(w http.ResponseWriter, r *http.Request) error {
	var split wire.Split
	if err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxSplitBodyBytes), &split); err != nil {
		return newBadRequestError("%v", err)
	}
	ids := split.IDs
	people, err := s.resolveCanonicalIDs(r.Context(), ids)
	if err != nil {
		return err
	}
	if ids[0] == ids[1] || people[0] != people[1] {
		return newBadRequestError(
			"%q and %q are not two ids of one person; an id is written with its type, as in user:42", ids[0], ids[1])
	}

	record := identity.NewSplitRecord(ids[0], ids[1], s.receiveClock.Reserve(time.Now(), 1))
	batch := s.producer.NewBatch()
	batch.Add(record.Sender, record.AppendEncoded)
	if err := s.producer.Write(r.Context(), batch); err != nil {
		return fmt.Errorf("writing the split to Kafka: %w", err)
	}
	split.People, err = s.resolveCanonicalIDs(r.Context(), ids)
	if err != nil {
		return err
	}
	workers.WriteJSON(w, http.StatusOK, split)
	return nil
}

// resolveCanonicalIDs waits until all accepted events and splits are stored. It then returns, for both typed ids (such
// as "user:42"), the canonical id that identifies the person who has that id.
func (s *server) resolveCanonicalIDs(ctx context.Context, ids [2]string) ([2]string, error) {
	var people [2]string
	if _, err := s.waitForWatermark(ctx); err != nil {
		return people, err
	}
	for i, id := range ids {
		person, err := identity.LookUpPerson(ctx, s.db, id)
		if err != nil {
			return people, err
		}
		people[i] = person
	}
	return people, nil
}
