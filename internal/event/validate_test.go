package event

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// An identify event is refused only if it has both a long id and more than maxTraitsOfLongID traits.
func TestValidate_TraitsOfLongID(t *testing.T) {
	for _, test := range []struct {
		idBytes        int
		traitCount     int
		expectedDetail string
	}{
		{idBytes: 256, traitCount: 2000},
		{idBytes: MaxIDBytes, traitCount: 32},
		{
			idBytes: 257, traitCount: 33,
			expectedDetail: "it has 33 traits, and the limit is 32 for an id of more than 256 bytes",
		},
	} {
		pairs := make([]string, test.traitCount)
		for i := range pairs {
			pairs[i] = fmt.Sprintf(`"%d":{"nested":1}`, i)
		}
		e := Event{
			Timestamp:  time.Unix(0, 0),
			ReceivedAt: time.Unix(0, 0),
			Type:       "identify",
			Sender:     TypedID(IDTypeUser, strings.Repeat("x", test.idBytes)),
			Traits:     "{" + strings.Join(pairs, ",") + "}",
		}
		assert.Equal(t, "detail of the refusal", e.Validate().Detail, test.expectedDetail)
	}
}
