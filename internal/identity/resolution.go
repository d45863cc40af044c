package identity

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"footfall.dev/footfall/internal/event"
)

// maxIDsPerPerson is the greatest number of ids that one person may have. It limits the damage of an id that many
// people share, but that IsPlaceholderID does not recognize.
const maxIDsPerPerson = 1000

// The reasons for rejecting a link. They appear in the column identity_conflicts.reason.
const (
	// ConflictUnique means that the link would give a person two ids of a unique type.
	ConflictUnique = "unique_id"
	// ConflictKnown means that a public link would merge two people who are both known to trusted sources
	// (TrackingConfigs).
	ConflictKnown = "known_people"
	// ConflictSplit means that the link would undo a `footfall split`.
	ConflictSplit = "split"
	// ConflictTooMany means that the link would give a person more than maxIDsPerPerson ids.
	ConflictTooMany = "too_many_ids"
)

// Person is a set of typed ids, such as "user:42", that links have merged. A Link records that two ids arrived
// together.
type Person struct {
	// CanonicalID is the id that stands for the person: one of those that RankID ranks highest.
	CanonicalID string
	IDs         []string

	// idTypes holds the distinct types of IDs, except anonymous.
	idTypes []string
	// hasTrustedLink is true if an accepted link between two of IDs came from a trusted source.
	hasTrustedLink bool
	// splits holds the links of kind LinkSplit that have an end in IDs.
	splits []Link
	// lastMergedAt is the time of receipt of the last link that added to IDs.
	lastMergedAt time.Time
}

// isFullBefore reports whether the person reached maxIDsPerPerson with links that were received before t. No link
// that is received from t on can then change the person, except a split.
func (p *Person) isFullBefore(t time.Time) bool {
	return len(p.IDs) == maxIDsPerPerson && p.lastMergedAt.Before(t)
}

// isKnown reports whether a trusted source has linked the person, who also has an id that is not anonymous.
func (p *Person) isKnown() bool { return p.hasTrustedLink && len(p.idTypes) > 0 }

// Resolution is the result of ResolveLinks.
type Resolution struct {
	// People maps each id that is in a link to its person.
	People map[string]*Person
	// Conflicts maps each rejected link to the reason, such as ConflictUnique.
	Conflicts map[Link]string
}

// ResolveLinks merges the ids in links into people. It first sorts links, in place, by the time of receipt, so the
// result does not depend on their order. It does no I/O.
func ResolveLinks(links []Link) Resolution {
	slices.SortFunc(links, compareLinks)
	r := Resolution{People: map[string]*Person{}, Conflicts: map[Link]string{}}
	// A split also rejects the links that were received before it, so all splits are registered first.
	for _, link := range links {
		if link.Kind != LinkSplit {
			continue
		}
		for _, id := range []string{link.Sender, link.Other} {
			person := r.getOrAddPerson(id)
			person.splits = append(person.splits, link)
		}
	}
	for _, link := range links {
		if link.Kind != LinkSplit {
			r.applyLink(link)
		}
	}
	return r
}

// compareLinks orders links by the time of receipt, and breaks ties by their other fields.
func compareLinks(a, b Link) int {
	return cmp.Or(
		a.ReceivedAt.Compare(b.ReceivedAt),
		cmp.Compare(a.Sender, b.Sender),
		cmp.Compare(a.Other, b.Other),
		cmp.Compare(a.Kind, b.Kind),
	)
}

// applyLink merges the people at the two ends of link, or records in r.Conflicts why they cannot be merged. An accepted
// link that is not public also sets the person's hasTrustedLink.
func (r Resolution) applyLink(link Link) {
	person := r.getOrAddPerson(link.Sender)
	other := r.getOrAddPerson(link.Other)
	if person != other {
		if reason := r.findConflict(link, person, other); reason != "" {
			r.Conflicts[link] = reason
			return
		}
		person = r.mergePeople(link, person, other)
	}
	if link.Kind != LinkPublic {
		person.hasTrustedLink = true
	}
}

// getOrAddPerson returns the person who has id. If there is none, it adds a person with that id alone.
func (r Resolution) getOrAddPerson(id string) *Person {
	if person := r.People[id]; person != nil {
		return person
	}
	person := &Person{CanonicalID: id, IDs: []string{id}}
	if idType, _ := event.SplitTypedID(id); idType != event.IDTypeAnonymous {
		person.idTypes = []string{idType}
	}
	r.People[id] = person
	return person
}

// findConflict returns the reason why link must not merge the people sender and other, or "" if it may.
func (r Resolution) findConflict(link Link, sender, other *Person) string {
	separatesThem := func(split Link) bool {
		isOverridden := link.Kind == LinkAlias && link.ReceivedAt.After(split.ReceivedAt)
		return !isOverridden && (r.People[split.Sender] == other || r.People[split.Other] == other)
	}
	isUniqueInBoth := func(idType string) bool {
		return slices.Contains(other.idTypes, idType) &&
			!slices.Contains(strings.Split(link.ShareableTypes, ","), idType)
	}
	switch {
	case slices.ContainsFunc(sender.splits, separatesThem):
		return ConflictSplit
	case link.Kind != LinkAlias && slices.ContainsFunc(sender.idTypes, isUniqueInBoth):
		return ConflictUnique
	case link.Kind == LinkPublic && sender.isKnown() && other.isKnown():
		return ConflictKnown
	case len(sender.IDs)+len(other.IDs) > maxIDsPerPerson:
		return ConflictTooMany
	}
	return ""
}

// mergePeople moves the smaller of the people sender and other into the larger, and returns the larger.
func (r Resolution) mergePeople(link Link, sender, other *Person) *Person {
	canonicalID := chooseCanonicalID(link.Kind, sender.CanonicalID, other.CanonicalID)
	larger, smaller := sender, other
	if len(larger.IDs) < len(smaller.IDs) {
		larger, smaller = smaller, larger
	}
	for _, id := range smaller.IDs {
		r.People[id] = larger
	}
	larger.CanonicalID = canonicalID
	larger.lastMergedAt = link.ReceivedAt
	larger.hasTrustedLink = larger.hasTrustedLink || smaller.hasTrustedLink
	larger.IDs = append(larger.IDs, smaller.IDs...)
	larger.splits = append(larger.splits, smaller.splits...)
	larger.idTypes = append(larger.idTypes, smaller.idTypes...)
	slices.Sort(larger.idTypes)
	larger.idTypes = slices.Compact(larger.idTypes)
	return larger
}

// chooseCanonicalID returns whichever of senderID and otherID ranks higher. In a tie, an alias keeps its sender, which
// is the new id, and any other link keeps the lesser id, so that the choice does not depend on the order of arrival.
func chooseCanonicalID(kind LinkKind, senderID, otherID string) string {
	switch order := cmp.Compare(RankID(senderID), RankID(otherID)); {
	case order > 0:
		return senderID
	case order < 0:
		return otherID
	case kind == LinkAlias:
		return senderID
	}
	return min(senderID, otherID)
}

// RankID returns how suitable typedID is as a canonical id: 2 for a user id, 0 for an anonymous id, and otherwise 1.
func RankID(typedID string) int {
	idType, _ := event.SplitTypedID(typedID)
	switch idType {
	case event.IDTypeUser:
		return 2
	case event.IDTypeAnonymous:
		return 0
	}
	return 1
}
