package deletionlog

import (
	"context"
	"slices"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
)

// A removal is the erasure of a person, the undo of an import, or an expiry of old data. It covers the events that it
// deletes. A link is another id that arrived together with an event's sender: see package identity.

// covers reports whether the removal deletes e. If the removal is an erasure, the caller has already established
// that e belongs to the erased person.
func (r Removal) covers(e *event.Event) bool {
	receivedBeforeClose := !e.ReceivedAt.After(r.CoversUntil)
	switch r.Kind {
	case Erasure:
		// An event that is dated before the erasure stays erased, however late it is sent or imported.
		return receivedBeforeClose || !e.Timestamp.After(r.OpenedAt)
	case Undo:
		return receivedBeforeClose && e.ImportID != "" && ParseImportName(e.ImportID) == r.Subject
	case Expiry:
		return receivedBeforeClose && IsExpired(e, r.RetentionCutoff)
	}
	return false
}

// FilterDeleted removes, in place, the items whose event a removal in cache covers, and counts them by the kind of
// removal. It also removes the erased ids from the events that remain. getEvent returns an item's event.
//
// An event that is newer than every removal costs two comparisons and no query.
func FilterDeleted[T any](
	ctx context.Context, cache *Cache, items []T, getEvent func(*T) *event.Event,
) (remaining []T, deletedCounts map[Kind]int, err error) {
	log := cache.current.Load()
	if log.version == 0 {
		return items, nil, nil
	}
	var candidateIndexes []int
	var candidateIDs []string
	for i := range items {
		e := getEvent(&items[i])
		if e.ReceivedAt.After(log.coversUntil) && e.Timestamp.After(log.erasuresCoverUntil) {
			continue
		}
		candidateIndexes = append(candidateIndexes, i)
		candidateIDs = append(candidateIDs, getSenderIDs(e)...)
		candidateIDs = append(candidateIDs, extractPreviousIDs(e)...)
		for link := range identity.DecodeLinks(e) {
			candidateIDs = append(candidateIDs, link.Other)
		}
	}
	if len(candidateIndexes) == 0 {
		return items, nil, nil
	}
	erasures, err := cache.FindErasures(ctx, candidateIDs, time.Time{})
	if err != nil {
		return items, nil, err
	}

	remaining = items[:0]
	deletedCounts = map[Kind]int{}
	for i := range items {
		if len(candidateIndexes) > 0 && candidateIndexes[0] == i {
			candidateIndexes = candidateIndexes[1:]
			if kind := log.applyRemovals(getEvent(&items[i]), erasures); kind != "" {
				deletedCounts[kind]++
				continue
			}
		}
		remaining = append(remaining, items[i])
	}
	return remaining, deletedCounts, nil
}

// getSenderIDs returns the typed ids, such as "user:42", that e may belong to. Those are its sender and, if e is a
// refusal (a message that ingest rejected), the ids in the rejected body.
func getSenderIDs(e *event.Event) []string {
	return append(extractRefusalIDs(e.Refusal.Body), e.Sender)
}

// applyRemovals returns the kind of the removal that covers e, or "" if none does. Unless an erasure covers e, it
// removes the erased ids from e. erasures is the result of FindErasures for the ids in e.
func (s *snapshot) applyRemovals(e *event.Event, erasures map[string]Removal) Kind {
	if len(erasures) > 0 {
		isErased := func(id string) bool { return erasures[id].covers(e) }
		if slices.ContainsFunc(getSenderIDs(e), isErased) {
			return Erasure
		}
		clearErasedIDs(e, isErased)
	}
	for i := range s.removals {
		if removal := &s.removals[i]; removal.Kind != Erasure && removal.covers(e) {
			return removal.Kind
		}
	}
	return ""
}

// clearErasedIDs removes the typed ids for which isErased returns true from the links, the anonymous id and the
// previousId of e, whose sender is not erased.
func clearErasedIDs(e *event.Event, isErased func(typedID string) bool) {
	identity.DropLinks(e, isErased)
	if isErased(event.TypedID(event.IDTypeAnonymous, e.AnonymousID)) {
		e.AnonymousID = ""
	}
	if slices.ContainsFunc(extractPreviousIDs(e), isErased) {
		e.Properties = previousIDPattern.ReplaceAllLiteralString(e.Properties, clearedPreviousID)
	}
}
