package firing

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/query/profile"
	"footfall.dev/footfall/internal/storage/clickhouse"
)

// Holdout is the control group of a segment: Percent of the people, who get no messages. All triggers of a segment hold
// out the same people, and a higher Percent only adds people to the group.
type Holdout struct {
	Segment buildstore.Ref
	Percent int32
}

// firingHistory summarizes the recorded firings of one segment under one id. Such a firing is a person's entry or exit
// that a trigger reacted to, or their message from `footfall send`.
type firingHistory struct {
	firstRecordedAt time.Time
	wasHeldOut      bool
}

// FindHeldOut reports, for each person in people, whether they are in the holdout group.
//
// A person is assigned by a hash of the id under which the segment first recorded a firing for them, or of their
// canonical id if it has recorded none. So a login changes nobody's group, provided that the caller records a firing,
// with a Cause that starts with "segment/NAME/", for each person whom it sends to or holds out. If a login merges people
// from both groups, the merged person is held out.
func (h Holdout) FindHeldOut(ctx context.Context, db *clickhouse.DB, people []profile.Person) ([]bool, error) {
	isHeldOut := make([]bool, len(people))
	if h.Percent == 0 || len(people) == 0 {
		return isHeldOut, nil
	}
	historyByID, err := h.readHistory(ctx, db, people)
	if err != nil {
		return nil, fmt.Errorf("reading the firings of %s for %d people: %w", h.Segment, len(people), err)
	}
	for i, person := range people {
		isHeldOut[i] = h.containsPerson(person, historyByID)
	}
	return isHeldOut, nil
}

// containsPerson reports whether person is in the holdout group, given the history of each id that has a firing.
func (h Holdout) containsPerson(person profile.Person, historyByID map[string]firingHistory) bool {
	firstID := person.CanonicalID
	var firstRecordedAt time.Time
	for _, id := range person.IDs {
		history, hasFirings := historyByID[id]
		if !hasFirings {
			continue
		}
		// containsID is false for an id that a lower Percent has released from the group.
		if history.wasHeldOut && h.containsID(id) {
			return true
		}
		if firstRecordedAt.IsZero() || history.firstRecordedAt.Before(firstRecordedAt) {
			firstID = id
			firstRecordedAt = history.firstRecordedAt
		}
	}
	return h.containsID(firstID)
}

// containsID reports whether the hash of id selects the holdout group. The hash must not change.
func (h Holdout) containsID(id string) bool {
	return xxh3.HashString(h.Segment.Name+"\x00"+id)%100 < uint64(h.Percent)
}

// readHistory returns the history of each id of people under which h.Segment has recorded a firing.
func (h Holdout) readHistory(
	ctx context.Context, db *clickhouse.DB, people []profile.Person,
) (map[string]firingHistory, error) {
	var ids []string
	for _, person := range people {
		ids = append(ids, person.IDs...)
	}
	q := db.NewQuery()
	idTable, err := clickhouse.AddExternalList(q, "id String", ids)
	if err != nil {
		return nil, err
	}
	statement := fmt.Sprintf(`
		SELECT person, min(recorded_at), toBool(max(outcome = '%s')) FROM firings
		WHERE startsWith(cause, %s) AND person IN %s GROUP BY person`,
		HeldOut, q.Bind(h.Segment.String()+"/"), idTable)
	historyByID := map[string]firingHistory{}
	var id string
	var history firingHistory
	err = q.ForEachRow(ctx, statement, func() error {
		historyByID[id] = history
		return nil
	}, &id, &history.firstRecordedAt, &history.wasHeldOut)
	return historyByID, err
}
