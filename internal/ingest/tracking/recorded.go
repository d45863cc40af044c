package tracking

import (
	"cmp"
	"errors"
	"strings"

	"footfall.dev/footfall/internal/event"
)

// DecodeRecorded decodes one message from a file, as if the ingest worker had received it at the message's own
// timestamp, which is required. The type defaults to track, and the message id to defaultMessageID. If the ingest
// worker would reject the message, the reason is returned as an error. The result does not share memory with the
// decoder.
func (d *Decoder) DecodeRecorded(message []byte, source *Source, defaultMessageID string) (event.Event, error) {
	if err := d.Parse(message, "track"); err != nil {
		// The input is a line of a file, not a request body.
		return event.Event{}, errors.New(strings.Replace(err.Error(), "the body", "it", 1))
	}
	root := d.messages[0]
	d.singleMessageType = cmp.Or(string(root.GetStringBytes("type")), d.singleMessageType)
	timestamp := findFirstNonEmpty(root.Get("timestamp"), root.Get("originalTimestamp"))
	if timestamp == nil {
		return event.Event{}, errors.New(`it has no timestamp, such as "2026-12-31T23:59:59Z"`)
	}
	// If the timestamp is invalid, Events refuses the message.
	receivedAt, _ := parseTime(d.output.scalarToString(timestamp))
	// A recorded timestamp is final. Without sentAt, no clock skew is corrected.
	root.Del("sentAt")
	hasMessageID := findFirstNonEmpty(root.Get("messageId")) != nil

	var result event.Event
	for _, e := range d.Events(&RequestInfo{Source: source, ReceivedAt: receivedAt}) {
		if e.Refusal.Reason != "" {
			return event.Event{}, errors.New(e.Refusal.Detail)
		}
		// The round trip through the encoding copies the strings out of the decoder's memory.
		if _, err := result.Decode(string(e.AppendEncoded(nil))); err != nil {
			return event.Event{}, err
		}
		// A second result could only report removed traits.
		break
	}
	if !hasMessageID {
		result.MessageID = defaultMessageID
	}
	return result, nil
}
