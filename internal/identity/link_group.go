package identity

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"footfall.dev/footfall/internal/storage/clickhouse"
)

// A link records that another id arrived together with a sender (an event's user id, or else its anonymous id). Both
// are typed ids, such as "user:42". A person is a set of linked ids, and is known by one of them, the canonical id.

// lookupLinkCount is the number of links whose ids lookUpLinkedPeople sends in one query.
const lookupLinkCount = 5000

// personMap maps typed ids to the canonical ids of their people. It omits ids that are in no resolved link.
type personMap map[string]string

// getCanonicalID returns the canonical id of the person who has typedID.
func (m personMap) getCanonicalID(typedID string) string { return cmp.Or(m[typedID], typedID) }

// lookUpLinkedPeople returns the current people of the ids in links.
func lookUpLinkedPeople(ctx context.Context, db *clickhouse.DB, links []Link) (personMap, error) {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	people := personMap{}
	for chunk := range slices.Chunk(links, lookupLinkCount) {
		var ids []string
		for _, link := range chunk {
			ids = append(ids, link.Sender, link.Other)
		}
		q := db.NewQuery()
		idTable, err := clickhouse.AddExternalList(q, "id String", ids)
		if err != nil {
			return nil, err
		}
		var id, canonicalID string
		err = q.ForEachRow(ctx, "SELECT id, person FROM identities FINAL WHERE id IN "+idTable, func() error {
			people[id] = canonicalID
			return nil
		}, &id, &canonicalID)
		if err != nil {
			return nil, fmt.Errorf("looking up the people of %d links: %w", len(chunk), err)
		}
	}
	return people, nil
}

// linkGroup is a connected component of the graph whose nodes are people and whose edges are new links.
type linkGroup []Link

// groupLinks divides links into groups of which no two have a person in common.
func groupLinks(links []Link, people personMap) []linkGroup {
	// parents is a disjoint-set forest of canonical ids. A root has no entry.
	parents := map[string]string{}
	findRoot := func(typedID string) string {
		node := people.getCanonicalID(typedID)
		for parents[node] != "" {
			parents[node] = cmp.Or(parents[parents[node]], parents[node])
			node = parents[node]
		}
		return node
	}
	for _, link := range links {
		senderRoot, otherRoot := findRoot(link.Sender), findRoot(link.Other)
		if senderRoot != otherRoot {
			parents[otherRoot] = senderRoot
		}
	}

	var groups []linkGroup
	indexByRoot := map[string]int{}
	for _, link := range links {
		root := findRoot(link.Sender)
		index, exists := indexByRoot[root]
		if !exists {
			index = len(groups)
			indexByRoot[root] = index
			groups = append(groups, nil)
		}
		groups[index] = append(groups[index], link)
	}
	return groups
}

// findMostLinkedID returns the id that is in the most links of g.
func (g linkGroup) findMostLinkedID() string {
	linkCounts := map[string]int{}
	mostLinkedID := ""
	for _, link := range g {
		for _, id := range []string{link.Sender, link.Other} {
			linkCounts[id]++
			if linkCounts[id] > linkCounts[mostLinkedID] {
				mostLinkedID = id
			}
		}
	}
	return mostLinkedID
}

// separateSharedLinks divides links into those that connect the people of two senders, directly or through a third
// person, and the others. Each group of ownLinks therefore has the links of one sender's person.
func separateSharedLinks(links []Link, people personMap) (ownLinks, sharedLinks []Link) {
	// firstSenders maps each person to the sending person of the first link that involves them.
	firstSenders := map[string]string{}
	isShared := map[string]bool{}
	for _, link := range links {
		sender := people.getCanonicalID(link.Sender)
		for _, person := range []string{sender, people.getCanonicalID(link.Other)} {
			firstSenders[person] = cmp.Or(firstSenders[person], sender)
			isShared[person] = isShared[person] || firstSenders[person] != sender
		}
	}
	for _, link := range links {
		other := people.getCanonicalID(link.Other)
		if isShared[other] && other != people.getCanonicalID(link.Sender) {
			sharedLinks = append(sharedLinks, link)
		} else {
			ownLinks = append(ownLinks, link)
		}
	}
	return ownLinks, sharedLinks
}
