package identity

import (
	"fmt"
	"time"

	"footfall.dev/footfall/internal/storage/isolate"
)

// A link records that another id arrived together with a sender (an event's user id, or else its anonymous id). To
// resolve links is to merge their ids into people.

// entryOverheadBytes is about the memory that resolving takes for one link or one id, in addition to its strings.
const entryOverheadBytes = 128

// estimateCost returns about how many bytes resolving takes for a link or an id that consists of typedIDs.
func estimateCost(typedIDs ...string) int {
	cost := entryOverheadBytes
	for _, id := range typedIDs {
		cost += len(id)
	}
	return cost
}

// linkSet holds distinct links. Of a link that was received several times it keeps only the earliest, as the table
// links does once its parts are merged. It keeps every alias and split. The zero value is empty.
type linkSet struct {
	links []Link
	// indexByKey maps a link to its index in links. The key's ReceivedAt is zero, except for an alias or a split.
	indexByKey map[Link]int
}

// add adds link, and reports whether it is distinct from the earlier ones.
func (s *linkSet) add(link Link) bool {
	key := link
	if link.Kind != LinkAlias && link.Kind != LinkSplit {
		key.ReceivedAt = time.Time{}
	}
	if index, exists := s.indexByKey[key]; exists {
		if link.ReceivedAt.Before(s.links[index].ReceivedAt) {
			s.links[index] = link
		}
		return false
	}
	if s.indexByKey == nil {
		s.indexByKey = map[Link]int{}
	}
	s.indexByKey[key] = len(s.links)
	s.links = append(s.links, link)
	return true
}

// affectedSet collects the ids and links that are resolved in one step. Its methods return an error that wraps
// isolate.ErrTooLarge once they cost more than maxCost.
type affectedSet struct {
	maxCost int
	cost    int
	links   linkSet
	// ids holds the keys of hasID, in the order in which they were added.
	ids   []string
	hasID map[string]bool
}

// addLink adds link and both of its ids.
func (s *affectedSet) addLink(link Link) error {
	if isNew := s.links.add(link); !isNew {
		return nil
	}
	if err := s.addCost(estimateCost(link.Sender, link.Other)); err != nil {
		return err
	}
	return s.addLinkedIDs(link)
}

// addLinkedIDs adds both ids of link.
func (s *affectedSet) addLinkedIDs(link Link) error {
	if err := s.addID(link.Sender); err != nil {
		return err
	}
	return s.addID(link.Other)
}

// addID adds the typed id.
func (s *affectedSet) addID(id string) error {
	if s.hasID[id] {
		return nil
	}
	s.hasID[id] = true
	s.ids = append(s.ids, id)
	return s.addCost(estimateCost(id))
}

// addCost adds cost to s.cost, and checks it against s.maxCost.
func (s *affectedSet) addCost(cost int) error {
	s.cost += cost
	if s.cost > s.maxCost {
		return fmt.Errorf("the links of the connected people take more than %d bytes, which is %w",
			s.maxCost, isolate.ErrTooLarge)
	}
	return nil
}
