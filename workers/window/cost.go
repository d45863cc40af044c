package window

import (
	"strings"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/storage/kafka"
)

// rowOverheadBytes is the fixed cost of one event, link or trait, in addition to its strings.
const rowOverheadBytes = 256

// EstimateCost implements kafka.Sink. It returns about how many bytes the rows of record take: its events, their links
// (pairs of ids that arrived together) and their traits.
func (s *sink) EstimateCost(record kafka.Record) int {
	cost := len(record.Value)
	var e event.Event
	for encoded := record.Value; encoded != ""; {
		// After an error the rest is empty, which ends the loop.
		encoded, _ = e.Decode(encoded)
		cost += rowOverheadBytes + estimateIdentityCost(&e)
	}
	return cost
}

// estimateIdentityCost returns about how many bytes the links and traits of e take as rows, each of which repeats the
// sender (the user id, or else the anonymous id).
func estimateIdentityCost(e *event.Event) int {
	cost := 0
	for link := range identity.DecodeLinks(e) {
		// A link has two rows, each with both ids and a second copy of one.
		cost += rowOverheadBytes + 3*(len(link.Sender)+len(link.Other))
	}
	if e.Type == "identify" {
		// This also counts the keys of nested objects, but needs no parsing.
		maxTraitCount := strings.Count(e.Traits, `":`)
		cost += len(e.Traits) + maxTraitCount*(rowOverheadBytes+len(e.Sender))
	}
	return cost
}

// countRowsWithinCost returns the length of the longest prefix of rows whose links and traits cost at most maxCost. It
// is at least 1, unless rows is empty.
func countRowsWithinCost(rows []row, maxCost int) int {
	cost := 0
	for i := range rows {
		cost += estimateIdentityCost(&rows[i].Event)
		if cost > maxCost && i > 0 {
			return i
		}
	}
	return len(rows)
}
