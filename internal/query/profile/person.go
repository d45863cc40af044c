package profile

import (
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/httpapi/wire"
)

// A typed id is an id with its type as a prefix, such as "user:42". A build run assigns each typed id a dense id, the
// integer that stands for it in bitmaps. In SQL, sender is the typed id that sent an event, and attempt is a run id.

// Person holds the current ids of one person.
type Person struct {
	// CanonicalID is the typed id that identifies the person.
	CanonicalID string
	// IDs holds all the person's typed ids.
	IDs []string
	// DenseIDs maps a typed id to its dense id. It has only the ids that a build has indexed.
	DenseIDs map[string]uint64
}

// GetPeople returns the person of each typed id, in the same order. An id that is linked to no other is a person by
// itself. The elements for one person may share their IDs and DenseIDs.
func (r Reader) GetPeople(ctx context.Context, ids []string) ([]Person, error) {
	index := newProfileIndex(r.DB, attributePerson, attributeDenseID)
	if err := index.loadPeople(ctx, ids); err != nil {
		return nil, err
	}
	people := make([]Person, len(ids))
	// The ids of a large person share one list, which is resolved once.
	indexByList := map[*string]int{}
	for i, id := range ids {
		_, personIDs := index.getPersonIDs(id)
		if first, isResolved := indexByList[&personIDs[0]]; isResolved {
			people[i] = people[first]
			continue
		}
		indexByList[&personIDs[0]] = i
		resolved := index.resolvePerson(id)
		people[i] = Person{CanonicalID: resolved.canonicalID, IDs: resolved.ids, DenseIDs: map[string]uint64{}}
		for _, assignment := range resolved.assignments {
			people[i].DenseIDs[assignment.typedID] = assignment.denseID
		}
	}
	return people, nil
}

// resolvedPerson holds what profile_index currently has about one person.
type resolvedPerson struct {
	canonicalID string
	// ids is sorted by compareIDsByRank.
	ids []string
	// assignments holds an element for each id that has a dense id, in the same order.
	assignments []denseIDAssignment
	traits      wire.Values
}

// denseIDAssignment records that the build run runID assigned denseID to typedID.
type denseIDAssignment struct {
	typedID string
	denseID uint64
	runID   uint64
}

// findCanonicalDenseID returns the dense id of the canonical id, if the run runID or an earlier one assigned it.
func (p *resolvedPerson) findCanonicalDenseID(runID uint64) (uint64, bool) {
	for _, assignment := range p.assignments {
		if assignment.typedID == p.canonicalID && assignment.runID <= runID {
			return assignment.denseID, true
		}
	}
	return 0, false
}

// listDenseIDs returns the dense ids under which the run runID may have stored the person's values, the most likely
// first. If the run knew the canonical id, that is the only one. Otherwise, as for a visitor who has logged in since,
// it can be that of any of the person's ids. A nil person has none.
func (p *resolvedPerson) listDenseIDs(runID uint64) []uint64 {
	if p == nil {
		return nil
	}
	if denseID, ok := p.findCanonicalDenseID(runID); ok {
		return []uint64{denseID}
	}
	var denseIDs []uint64
	for _, assignment := range p.assignments {
		denseIDs = append(denseIDs, assignment.denseID)
	}
	return denseIDs
}

// findPeople returns the person of each id, in the same order, or nil for an unknown id. It loads their attributes into
// index. If index has a projection, no id counts as unknown, which saves a query.
func (r Reader) findPeople(
	ctx context.Context, index *profileIndex, builds BuildSet, ids []string,
) ([]*resolvedPerson, error) {
	if err := index.loadPeople(ctx, ids); err != nil {
		return nil, err
	}
	isKnown := func(id string) bool { return index.projection != nil || index.hasAttributes(id) }
	unindexedIDs := slices.DeleteFunc(slices.Clone(ids), isKnown)
	recentSenders, err := r.findRecentSenders(ctx, builds, unindexedIDs)
	if err != nil {
		return nil, err
	}
	people := make([]*resolvedPerson, len(ids))
	for i, id := range ids {
		if isKnown(id) || recentSenders[id] {
			people[i] = index.resolvePerson(id)
		}
	}
	return people, nil
}

// findRecentSenders returns the subset of ids that have sent a non-bot event since the latest build in builds. That
// build added every earlier sender to profile_index. The column cutoff is the time up to which a run read events.
func (r Reader) findRecentSenders(ctx context.Context, builds BuildSet, ids []string) (map[string]bool, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	// No run has the id 0. It keeps the list from being empty.
	runIDs := append(builds.listRunIDs(), 0)
	q := newScanQuery(r.DB)
	senders, err := q.scanStringSet(ctx, fmt.Sprintf(`
		SELECT DISTINCT sender FROM events
		WHERE %s AND NOT bot AND stored_at > (SELECT max(cutoff) FROM identity_snapshots WHERE %s)`,
		buildInListSQL(q, "sender", ids), buildInListSQL(q, "attempt", runIDs)))
	if err != nil {
		return nil, fmt.Errorf("looking for recent events of %d ids: %w", len(ids), err)
	}
	return senders, nil
}

// removeSyntheticIDs removes from each person the ids that only an alias call created.
//
// A trusted alias call does not state the type of its previousId, so ingest links both a user id and an anonymous id
// with that value. Whichever of the two was never seen elsewhere is removed. If neither was, the anonymous id stays.
func (r Reader) removeSyntheticIDs(ctx context.Context, people []*resolvedPerson) error {
	var candidateIDs []string
	for _, person := range people {
		for _, pair := range person.findAliasPairs() {
			candidateIDs = append(candidateIDs, pair.identifiedID, pair.anonymousID)
		}
	}
	if len(candidateIDs) == 0 {
		return nil
	}
	q := newScanQuery(r.DB)
	seenIDs, err := q.scanStringSet(ctx, fmt.Sprintf(`
		SELECT DISTINCT id FROM links WHERE %s AND kind != 'split' AND (kind != 'alias' OR id = sender)
		UNION ALL SELECT DISTINCT sender FROM events WHERE %s AND NOT bot`,
		buildInListSQL(q, "id", candidateIDs), buildInListSQL(q, "sender", candidateIDs)))
	if err != nil {
		return fmt.Errorf("checking %d aliased ids: %w", len(candidateIDs), err)
	}
	for _, person := range people {
		for _, pair := range person.findAliasPairs() {
			person.ids = slices.DeleteFunc(person.ids, func(id string) bool {
				if seenIDs[id] || id == person.canonicalID {
					return false
				}
				return id == pair.identifiedID || id == pair.anonymousID && seenIDs[pair.identifiedID]
			})
		}
	}
	return nil
}

// aliasPair is two typed ids of one person that have the same value, such as "user:42" and "anonymous:42".
type aliasPair struct {
	// identifiedID has any type other than anonymous.
	identifiedID string
	anonymousID  string
}

// findAliasPairs returns the aliasPairs among the person's ids. A nil person has none.
func (p *resolvedPerson) findAliasPairs() []aliasPair {
	if p == nil {
		return nil
	}
	var pairs []aliasPair
	for _, id := range p.ids {
		_, value := event.SplitTypedID(id)
		anonymousID := event.TypedID(event.IDTypeAnonymous, value)
		if id != anonymousID && slices.Contains(p.ids, anonymousID) {
			pairs = append(pairs, aliasPair{identifiedID: id, anonymousID: anonymousID})
		}
	}
	return pairs
}
