package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/fileimport/tabular"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/internal/ingest/enrich"
	"footfall.dev/footfall/internal/ingest/tracking"
	"footfall.dev/footfall/internal/realtime/cep"
)

// personEvent is an event and the id of the person to whom it belongs.
type personEvent struct {
	person string
	event  *cep.Event
}

// ReplayEventFile reads one JSON message from each line, and processes the messages in memory as the workers that
// receive and store events would, if source (a compiled TrackingConfig) had received them in that order. It normalizes
// them, drops duplicates and bots, and merges ids into people. It calls visit with the events grouped by person, and in
// time order for each person.
func ReplayEventFile(
	lines *tabular.LineReader, source *tracking.Source, visit func(person string, e *cep.Event),
) error {
	var events []personEvent
	var links []identity.Link
	err := forEachFileEvent(lines, source, func(e *event.Event) {
		links = slices.AppendSeq(links, identity.DecodeLinks(e))
		// Until the links (records that two ids arrived together) are resolved, the person is the sender: the event's
		// user id, or else its anonymous id.
		events = append(events, personEvent{person: e.Sender, event: toRuleEvent(e)})
	})
	if err != nil {
		return err
	}

	peopleByID := identity.ResolveLinks(links).People
	for i := range events {
		if person := peopleByID[events[i].person]; person != nil {
			events[i].person = person.CanonicalID
		}
	}
	slices.SortFunc(events, func(a, b personEvent) int {
		return cmp.Or(cmp.Compare(a.person, b.person), a.event.Compare(b.event.Position))
	})
	for _, e := range events {
		visit(e.person, e.event)
	}
	return nil
}

// toRuleEvent copies the fields of e that a rule can read.
func toRuleEvent(e *event.Event) *cep.Event {
	return &cep.Event{
		Position:    cep.Position{TimestampMillis: e.Timestamp.UnixMilli(), ReceivedAtNanos: e.ReceivedAt.UnixNano()},
		Fingerprint: e.Fingerprint(),
		MessageID:   e.MessageID,
		Name:        e.Name,
		Type:        e.Type,
		Source:      e.Source,
		Page:        e.Page,
		Properties:  e.Properties,
		Context:     e.Context,
		Trusted:     e.Trusted,
	}
}

// forEachFileEvent calls visit with each event of lines that is neither a duplicate nor a bot's. ReceivedAt is the line
// number in nanoseconds, so that file order breaks ties. The default message id is "line-N".
func forEachFileEvent(lines *tabular.LineReader, source *tracking.Source, visit func(*event.Event)) error {
	userAgentParser, err := enrich.NewUserAgentParser()
	if err != nil {
		return err
	}
	decoder := tracking.NewDecoder(userAgentParser, &enrich.GeoIPResolver{})
	seen := map[event.Fingerprint]bool{}
	for {
		line, err := lines.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if strings.TrimSpace(line) == "" {
			continue
		}
		lineNumber := lines.LineNumber()
		decoded, err := decoder.DecodeRecorded([]byte(line), source, "line-"+strconv.Itoa(lineNumber))
		if err != nil {
			return fmt.Errorf("line %d is not a message, as one line of JSON: %w", lineNumber, err)
		}
		decoded.ReceivedAt = time.Unix(0, int64(lineNumber))
		fingerprint := decoded.Fingerprint()
		if decoded.Bot || seen[fingerprint] {
			continue
		}
		seen[fingerprint] = true
		visit(&decoded)
	}
}
