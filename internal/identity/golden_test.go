package identity

import (
	"slices"
	"testing"
	"time"

	"footfall.dev/footfall/api/v1alpha1"
	"footfall.dev/footfall/internal/event"
	"footfall.dev/footfall/test/assert"
)

// Event.Links travels through Kafka, so one version must read what another wrote.
func TestLinks_GoldenEncoding(t *testing.T) {
	const encoded = "trusted mini,shop 11 anonymous:xtrusted mini,shop 9 phone:7 8" +
		"alias  8 user:oldalias  13 anonymous:old"

	policy := Policy{Identifiers: []v1alpha1.Identifier{{Type: "shop"}, {Type: "phone", Unique: true}, {Type: "mini"}}}
	written := event.Event{Type: "alias", UserID: "1", AnonymousID: "x", Trusted: true}
	policy.Identify(&written, "old", []ExternalID{{Type: "phone", ID: "7 8"}})
	assert.Equal(t, "sender", written.Sender, "user:1")
	assert.Equal(t, "encoded links", written.Links, encoded)

	decoded := slices.Collect(DecodeLinks(&event.Event{Sender: "user:1", Links: encoded}))
	assert.DeepEqual(t, "decoded links", decoded, []Link{
		{Sender: "user:1", Other: "anonymous:x", Kind: LinkTrusted, ShareableTypes: "mini,shop"},
		{Sender: "user:1", Other: "phone:7 8", Kind: LinkTrusted, ShareableTypes: "mini,shop"},
		{Sender: "user:1", Other: "user:old", Kind: LinkAlias},
		{Sender: "user:1", Other: "anonymous:old", Kind: LinkAlias},
	})
}

// The fields of the record that splits an id from a person must not change between versions.
func TestSplitRecord_GoldenEncoding(t *testing.T) {
	record := NewSplitRecord("user:1", "anonymous:x", time.Unix(1, 0))
	assert.Equal(t, "type", record.Type, "split")
	assert.Equal(t, "sender", record.Sender, "user:1")
	assert.Equal(t, "links", record.Links, "split  11 anonymous:x")
}

// These values are stored in the columns links.kind, identity_conflicts.reason and events.warning.
func TestConstants_GoldenValues(t *testing.T) {
	assert.DeepEqual(t, "link kinds",
		[]LinkKind{LinkPublic, LinkTrusted, LinkAlias, LinkSplit}, []LinkKind{"public", "trusted", "alias", "split"})
	assert.DeepEqual(t, "conflict reasons",
		[]string{ConflictUnique, ConflictKnown, ConflictSplit, ConflictTooMany},
		[]string{"unique_id", "known_people", "split", "too_many_ids"})
	assert.Equal(t, "warning", WarningPlaceholderID, "junk_id")
}
