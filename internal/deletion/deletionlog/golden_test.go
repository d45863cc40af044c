package deletionlog

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// A tombstone, the record that an id was erased, holds only the digest of that id. If the digest changes, a replay
// restores the person's events.
func TestDigest_GoldenValues(t *testing.T) {
	assert.Equal(t, "user id", DigestID("user:42"), "EA3FD43BE1E57D62E163DAE19FC740BD")
	assert.Equal(t, "non-ASCII id", DigestID("anonymous:é"), "4CDFD0F564FE8A633F1C0309C7B10749")
	assert.Equal(t, "SQL", DigestIDSQL("id"), "left(hex(SHA256(id)), 32)")
}

// These values are stored in removal_log, and the view removals reads them. A removal is an erasure, the undo of an
// import, or an expiry.
func TestLog_GoldenValues(t *testing.T) {
	assert.DeepEqual(t, "kinds", []Kind{Erasure, Undo, Expiry}, []Kind{"erasure", "undo", "expiry"})
	assert.DeepEqual(t, "steps", []string{stepOpened, stepClosed, stepFailed}, []string{"opened", "closed", "failed"})
	assert.Equal(t, "subject of a first expiry", FirstExpiry, "first")
	assert.Equal(t, "subject of an undo", ParseImportName("3f2a.17"), "3f2a")
}

// Kafka keeps the journal's records for as long as the Project exists, and every later version must read them.
func TestJournal_GoldenValues(t *testing.T) {
	openedAt := time.Date(2026, 3, 4, 12, 0, 0, 1000, time.UTC)
	closedAt := openedAt.Add(time.Hour)
	undo := Removal{ID: 7, Kind: Undo, Subject: "file", OpenedAt: openedAt, CoversUntil: closedAt, Closed: true}
	records, err := encodeRemoval(undo, []string{"AB"})
	assert.NoError(t, err)
	assert.Equal(t, "digests", string(records[0].Value), `{"removal":"7","digests":["AB"]}`)
	assert.Equal(t, "removal", string(records[1].Value), `{"removal":"7","kind":"undo","subject":"file",`+
		`"openedAt":"2026-03-04T12:00:00.000001Z","closedAt":"2026-03-04T13:00:00.000001Z"}`)
}
