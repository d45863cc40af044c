package deletionlog

import (
	"testing"
	"time"

	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/internal/identity"
	"footfall.dev/footfall/test/assert"
)

// These are the times of the removals in the tests, in ascending order. A removal (an erasure, the undo of an import,
// or an expiry) is open until its rows are purged, and then closed.
var (
	retentionCutoff = time.Date(2026, 2, 1, 0, 0, 0, 0, time.UTC)
	openedAt        = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	closedAt        = openedAt.Add(time.Minute)
	afterClosing    = closedAt.Add(time.Nanosecond)
)

var (
	closedErasure = Removal{Kind: Erasure, OpenedAt: openedAt, CoversUntil: closedAt, Closed: true}
	closedUndo    = Removal{Kind: Undo, Subject: "file", OpenedAt: openedAt, CoversUntil: closedAt, Closed: true}
	closedExpiry  = Removal{
		Kind: Expiry, RetentionCutoff: retentionCutoff, OpenedAt: openedAt, CoversUntil: closedAt, Closed: true,
	}
)

// Each kind of removal covers (deletes) only the events that match its time range, import or retention cutoff.
func TestCovers_ByKindAndTime(t *testing.T) {
	expired := retentionCutoff.Add(-time.Millisecond)
	tests := []struct {
		name     string
		removal  Removal
		event    event.Event
		expected bool
	}{
		{"erasure, received as it closed", closedErasure, event.Event{ReceivedAt: closedAt, Timestamp: closedAt}, true},
		{"erasure, old event sent late", closedErasure, event.Event{ReceivedAt: afterClosing, Timestamp: openedAt}, true},
		{"erasure, new event", closedErasure, event.Event{ReceivedAt: afterClosing, Timestamp: closedAt}, false},

		{"undo, its import", closedUndo, event.Event{ReceivedAt: closedAt, ImportID: "file"}, true},
		{"undo, another run of its import", closedUndo, event.Event{ReceivedAt: closedAt, ImportID: "file.2"}, true},
		{"undo, imported again later", closedUndo, event.Event{ReceivedAt: afterClosing, ImportID: "file.3"}, false},
		{"undo, import with a longer name", closedUndo, event.Event{ReceivedAt: closedAt, ImportID: "files.1"}, false},
		{"undo with no subject, not imported", Removal{Kind: Undo, CoversUntil: closedAt}, event.Event{}, false},

		{"expiry, before the cutoff", closedExpiry, event.Event{ReceivedAt: closedAt, Timestamp: expired}, true},
		{"expiry, at the cutoff", closedExpiry, event.Event{ReceivedAt: closedAt, Timestamp: retentionCutoff}, false},
		{"expiry, received later", closedExpiry, event.Event{ReceivedAt: afterClosing, Timestamp: expired}, false},
		{
			"expiry, identify with traits", closedExpiry,
			event.Event{ReceivedAt: closedAt, Timestamp: expired, Type: "identify", Traits: `{"optOut":true}`}, false,
		},
		{
			"expiry, identify without traits", closedExpiry,
			event.Event{ReceivedAt: closedAt, Timestamp: expired, Type: "identify", Traits: "{}"}, true,
		},

		{"zero removal", Removal{}, event.Event{}, false},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			assert.Equal(t, "covers", test.removal.covers(&test.event), test.expected)
		})
	}
}

func TestApplyRemovals_DropsEventsAndLinks(t *testing.T) {
	log := newSnapshot(1, []Removal{closedErasure, closedUndo, closedExpiry})
	erasures := map[string]Removal{"user:erased": closedErasure, "anonymous:erased": closedErasure}
	tests := map[string]struct {
		event         event.Event
		expectedKind  Kind
		expectedLinks []string
	}{
		"erased sender": {
			event:        event.Event{UserID: "erased"},
			expectedKind: Erasure,
		},
		"refusal that names an erased id": {
			event:        event.Event{Refusal: event.Refusal{Body: `{"event":"A","userId": "erased","prop`}},
			expectedKind: Erasure,
		},
		"link to an erased id": {
			event: event.Event{UserID: "other", AnonymousID: "erased"},
		},
		"link to another id": {
			event:         event.Event{UserID: "other", AnonymousID: "x"},
			expectedLinks: []string{"anonymous:x"},
		},
		"undone import": {
			event:        event.Event{UserID: "other", ImportID: "file.1"},
			expectedKind: Undo,
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			e := &test.event
			e.Timestamp = openedAt
			e.ReceivedAt = openedAt
			identity.Policy{}.Identify(e, "", nil)

			assert.Equal(t, "kind", log.applyRemovals(e, erasures), test.expectedKind)
			var links []string
			for link := range identity.DecodeLinks(e) {
				links = append(links, link.Other)
			}
			assert.DeepEqual(t, "remaining links", links, test.expectedLinks)
		})
	}
}

// The cache has no database, so this also shows that no query is made if there has been no erasure.
func TestFilterDeleted_KeepsOrderAndCountsByKind(t *testing.T) {
	cache := NewCache(nil)
	cache.current.Store(newSnapshot(4, []Removal{closedUndo, closedExpiry}))
	expired := retentionCutoff.Add(-time.Hour)
	events := []event.Event{
		{MessageID: "new", ReceivedAt: afterClosing, Timestamp: afterClosing},
		{MessageID: "undone", ReceivedAt: openedAt, Timestamp: openedAt, ImportID: "file.1"},
		{MessageID: "replayed", ReceivedAt: openedAt, Timestamp: openedAt},
		{MessageID: "expired", ReceivedAt: openedAt, Timestamp: expired},
		{MessageID: "late", ReceivedAt: afterClosing, Timestamp: expired},
		{MessageID: "also expired", ReceivedAt: openedAt, Timestamp: expired},
	}
	remaining, counts, err := FilterDeleted(t.Context(), cache, events, func(e *event.Event) *event.Event { return e })
	assert.NoError(t, err)

	var messageIDs []string
	for _, e := range remaining {
		messageIDs = append(messageIDs, e.MessageID)
	}
	assert.DeepEqual(t, "remaining events", messageIDs, []string{"new", "replayed", "late"})
	assert.DeepEqual(t, "deleted counts", counts, map[Kind]int{Undo: 1, Expiry: 2})
}
