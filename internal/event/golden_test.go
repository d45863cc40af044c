package event

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// golden is the encoding of goldenEvent. Existing topics hold this format, so it must never be edited.
const golden = "\x01\x03" + "\x00\x10\xa5\xd4\xe8\x00\x00\x00" + "\x07\x00\x64\xa7\xb3\xb6\xe0\x0d" + "\x12" +
	"\x02m1\x03web\x05track\x04Paid\x07user:42\x0242\x02a1\x02s1\x02/p" +
	"\x07{\"p\":1}\x07{\"c\":2}\x07{\"t\":3}\x03run\x03why\x04more\x04body\x05links\x07junk_id"

var goldenEvent = Event{
	Timestamp: time.UnixMilli(1e12), ReceivedAt: time.Unix(1e9, 7), Trusted: true, Bot: true,
	MessageID: "m1", Source: "web", Type: "track", Name: "Paid", Sender: "user:42", UserID: "42", AnonymousID: "a1",
	SessionID: "s1", Page: "/p", Properties: `{"p":1}`, Context: `{"c":2}`, Traits: `{"t":3}`, ImportID: "run",
	Refusal: Refusal{Reason: "why", Detail: "more", Body: "body"}, Links: "links", Warning: "junk_id",
}

// A Kafka record is the concatenation of encoded events.
func TestGolden_RecordEncoding(t *testing.T) {
	record := string(goldenEvent.AppendEncoded(goldenEvent.AppendEncoded(nil)))
	assert.Equal(t, "encoded record", record, golden+golden)

	var decoded Event
	rest, err := decoded.Decode(golden + golden)
	assert.NoError(t, err)
	assert.DeepEqual(t, "decoded event", decoded, goldenEvent)
	assert.Equal(t, "rest of the record", rest, golden)
}

// The bits that encode Trusted and Bot in a record must not change between versions.
func TestGolden_Flags(t *testing.T) {
	assert.Equal(t, "trusted flag", (&Event{Trusted: true}).AppendEncoded(nil)[1], 1)
	assert.Equal(t, "bot flag", (&Event{Bot: true}).AppendEncoded(nil)[1], 2)
}

// Fingerprints are stored in events.fingerprint. If they changed, duplicates of stored events would be stored again.
func TestGolden_Fingerprint(t *testing.T) {
	longID := Event{Source: "import", Sender: "anonymous:a", MessageID: strings.Repeat("x", 300)}
	assert.Equal(t, "short ids", fmt.Sprintf("%x", goldenEvent.Fingerprint()), "1b23c568adcf5ec2bda24d90c304e80f")
	assert.Equal(t, "long message id", fmt.Sprintf("%x", longID.Fingerprint()), "478ae2580803c8127f74132dbdf99920")
}

// The format of typed ids and the source name of imports are stored, so they must not change.
func TestGolden_StoredNames(t *testing.T) {
	assert.Equal(t, "user id", TypedID(IDTypeUser, "42"), "user:42")
	assert.Equal(t, "anonymous id", TypedID(IDTypeAnonymous, "a:1"), "anonymous:a:1")
	assert.Equal(t, "source of imports", SourceImport, "import")

	idType, id := SplitTypedID("anonymous:a:1")
	assert.Equal(t, "id type", idType, "anonymous")
	assert.Equal(t, "id", id, "a:1")
}
