package event

import (
	"math/rand/v2"
	"strings"
	"testing"

	"footfall.dev/footfall/test/assert"
)

// Decode accepts a record with fewer or more strings than this version writes. golden, in golden_test.go, is the
// encoding of goldenEvent.
func TestDecode_OtherVersions(t *testing.T) {
	headerWithoutCount := golden[:headerBytes-1]
	knownStrings := golden[headerBytes:]
	tests := []struct {
		name     string
		record   string
		expected Event
	}{
		{name: "current version", record: golden, expected: goldenEvent},
		{
			name:   "older version with one string",
			record: headerWithoutCount + "\x01\x02m1",
			expected: Event{
				Timestamp:  goldenEvent.Timestamp,
				ReceivedAt: goldenEvent.ReceivedAt,
				Trusted:    true,
				Bot:        true,
				MessageID:  "m1",
			},
		},
		{
			name:     "newer version with 255 strings",
			record:   headerWithoutCount + "\xff" + knownStrings + strings.Repeat("\x00", 255-18-1) + "\x03new",
			expected: goldenEvent,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			actual := Event{Name: "previous value"}
			rest, err := actual.Decode(test.record + "next")
			assert.NoError(t, err)
			assert.DeepEqual(t, "event", actual, test.expected)
			assert.Equal(t, "rest", rest, "next")
		})
	}
}

// Every proper prefix of a valid record fails with errTruncatedRecord.
func TestDecode_TruncatedRecord(t *testing.T) {
	for length := range len(golden) {
		_, err := new(Event).Decode(golden[:length])
		assert.Equal(t, "error", err, errTruncatedRecord)
	}
}

// After random bytes of a record are overwritten, Decode either fails or returns a time that ClickHouse can store.
func TestDecode_CorruptRecordFailsOrIsStorable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50_000 {
		record := []byte(golden)
		for range 1 + random.IntN(3) {
			record[random.IntN(len(record))] = byte(random.IntN(256))
		}
		var e Event
		rest, err := e.Decode(string(record))
		if err != nil {
			continue
		}
		assert.Less(t, "length of the rest", len(rest), len(record))
		assert.AtLeast(t, "year", e.Timestamp.Year(), 1900)
		assert.AtMost(t, "year", e.Timestamp.Year(), 2262)
	}
}
