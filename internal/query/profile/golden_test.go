package profile

import (
	"math/big"
	"testing"
	"time"

	"github.com/google/uuid"

	"footfall.dev/footfall/internal/builds/buildstore"
	"footfall.dev/footfall/internal/expr"
	"footfall.dev/footfall/test/assert"
)

// These strings are stored in the profile index, by this package and by the migrations' materialized views.
func TestAttributeNames_Golden(t *testing.T) {
	actual := []string{
		attributePerson, attributeTraitPrefix, attributeDenseID, attributePersonDenseID, attributeIndexedCount,
		attributeLivePrefix,
	}
	assert.DeepEqual(t, "names", actual, []string{"person", "trait:", "number", "joined", "copied", "live:"})
}

// The order of the values within each attribute is part of the stored format. This test decodes fixed rows and checks
// the person, traits, dense ids and live values that are read from them, and then the encoding of one attribute.
func TestAttributeValues_Golden(t *testing.T) {
	index := newProfileIndex(nil)
	index.attributesByID["user:42"] = decodeAttributes(`["person","5","user:42","anonymous:9f3c","user:42"]
["number","0","7","100"]
["trait:plan","1","\"free\""]
["live:tag/spend","1767225600000001","3","12.5"]
["live:segment/vip","1767225600000001","3","true"]
`)
	index.attributesByID["anonymous:9f3c"] = decodeAttributes(`["person","5","user:42"]
["number","0","4","90"]
["joined","100","7"]
["trait:plan","2","\"pro\""]
["trait:unset","2","null"]
`)
	person := index.resolvePerson("anonymous:9f3c")
	assert.Equal(t, "canonical id", person.canonicalID, "user:42")
	assert.DeepEqual(t, "ids", person.ids, []string{"user:42", "anonymous:9f3c"})
	assert.Equal(t, "trait count", len(person.traits), 1)
	assert.Equal(t, "newest trait value", string(person.traits["plan"]), `"pro"`)
	assert.DeepEqual(t, "dense ids in run 100", person.listDenseIDs(100), []uint64{7})
	assert.DeepEqual(t, "dense ids in run 99", person.listDenseIDs(99), []uint64{7, 4})
	assert.DeepEqual(t, "hinted dense ids", index.guessDenseIDs([]string{"anonymous:9f3c"}), []uint64{7})

	for ref, expected := range map[buildstore.Ref]string{
		{Kind: expr.InputTag, Name: "spend"}:   "12.5",
		{Kind: expr.InputSegment, Name: "vip"}: "true",
	} {
		build := buildstore.Result{Ref: ref, RunID: 100}
		build.BuiltAt = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		build.LiveState.Live = true
		build.LiveState.Epoch = 3
		actual, _ := index.getLiveValue(person, &build)
		assert.Equal(t, "live value of "+ref.Name, actual, expected)
	}

	written := encodeAttributes(attributeMap{"trait:plan": {values: []string{`"pro"`}, version: big.NewInt(2)}})
	assert.Equal(t, "encoded attribute", written, `["trait:plan","2","\"pro\""]`+"\n")
}

// Clients hold cursors between requests, and so across an upgrade.
func TestCursor_Golden(t *testing.T) {
	const encoded = "AAABm3baqAYYhnJR7foABwARIjNEVWZ3iJmqu8zd7v8"
	cursor := Cursor{
		TimestampMilli: 1767225600006,
		ReceivedAtNano: 1767225600000000007,
		Fingerprint:    uuid.MustParse("00112233-4455-6677-8899-aabbccddeeff"),
	}
	actual, err := cursor.encode()
	assert.NoError(t, err)
	assert.Equal(t, "encoded cursor", actual, encoded)

	decoded, err := ParseCursor(encoded)
	assert.NoError(t, err)
	assert.Equal(t, "decoded cursor", *decoded, cursor)
}
