package tracking

import (
	"strings"
	"time"
	"unicode"

	"github.com/valyala/fastjson"

	"footfall.dev/footfall/internal/base/canonicaljson"
	"footfall.dev/footfall/internal/event"
)

// maxUncorrectedSkew is how far sentAt may differ from the time of receipt before timestamps are corrected. A smaller
// difference is attributed to network delay, and correcting it would reorder the events of a client with a good clock.
const maxUncorrectedSkew = time.Minute

// minPlausibleSentAt precedes Segment's protocol, so an earlier sentAt comes from a clock that was reset.
var minPlausibleSentAt = time.Date(2012, 1, 1, 0, 0, 0, 0, time.UTC)

// setTimestamp sets e.Timestamp to the message's timestamp, or to e.ReceivedAt if it has none. If the client's clock is
// skewed, it corrects the timestamp and keeps the original in context.originalTimestamp. If the timestamp cannot be
// parsed, it returns the reason to reject the message.
func (d *Decoder) setTimestamp(e *event.Event) event.Refusal {
	original := findFirstNonEmpty(d.message.timestamp, d.message.originalTimestamp)
	if original == nil {
		e.Timestamp = e.ReceivedAt
		return event.Refusal{}
	}
	formatted := d.output.scalarToString(original)
	timestamp, ok := parseTime(formatted)
	if !ok {
		return newRefusal("bad_time", "timestamp %.40q is not written as 2026-12-31T23:59:59.999Z", formatted)
	}
	e.Timestamp = timestamp

	sentAt, ok := parseTime(d.output.scalarToString(findFirstNonEmpty(d.batchSentAt, d.message.sentAt)))
	if ok && isClockSkewed(sentAt, e, string(d.getLibraryName())) {
		// The arithmetic is in milliseconds, because a time.Duration overflows at 292 years.
		ageMillis := sentAt.UnixMilli() - timestamp.UnixMilli()
		e.Timestamp = time.UnixMilli(e.ReceivedAt.UnixMilli() - ageMillis)
		d.context.Set("originalTimestamp", original)
	}
	return event.Refusal{}
}

// findFirstNonEmpty returns the first argument that is not nil, null or an empty string, or nil if there is none.
func findFirstNonEmpty(values ...*fastjson.Value) *fastjson.Value {
	for _, value := range values {
		if canonicaljson.IsNull(value) {
			continue
		}
		if value.Type() != fastjson.TypeString || len(value.GetStringBytes()) > 0 {
			return value
		}
	}
	return nil
}

// isClockSkewed reports whether sentAt shows that the clock of e's client is wrong. A sentAt in the future always does.
// One in the past may be left over from the first attempt of a retried request, so it counts only if it is implausible,
// or if library sent this request and sets sentAt again on each attempt.
func isClockSkewed(sentAt time.Time, e *event.Event, library string) bool {
	if sentAt.Sub(e.ReceivedAt) > maxUncorrectedSkew {
		return true
	}
	// A Go client sends its zero time to mean that there is no sentAt.
	if e.ReceivedAt.Sub(sentAt) <= maxUncorrectedSkew || sentAt.IsZero() {
		return false
	}
	// No browser has a secret key. Under one, a server forwards or replays the message, with its original sentAt.
	updatesSentAt := !e.Trusted && (library == "analytics.js" || library == "footfall")
	return updatesSentAt || sentAt.Before(minPlausibleSentAt)
}

// fallbackTimeLayouts are the accepted ISO 8601 formats other than RFC 3339. time.Parse also accepts a fraction after
// any layout's seconds. The zones ":Z" and "GMT+01:00" are not ISO 8601, but old mobile libraries send them.
var fallbackTimeLayouts = func() []string {
	zones := []string{"Z07:00", "Z0700", "Z07", "", " Z07:00", " Z0700", " UTC", ":Z", "GMT-07:00"}
	layouts := []string{time.DateOnly}
	for _, dateTime := range []string{"2006-01-02T15:04:05", "2006-01-02T15:04", "20060102T150405"} {
		for _, zone := range zones {
			layouts = append(layouts, dateTime+zone)
		}
	}
	return layouts
}()

// parseTime parses an ISO 8601 time, and reports whether it is valid. A time without a zone is in UTC. The digits
// may be those of any script, since old mobile libraries format times in the device's locale.
func parseTime(input string) (time.Time, bool) {
	// A digit takes up to four bytes.
	const maxLength = 128
	if input == "" || len(input) > maxLength {
		return time.Time{}, false
	}
	if parsed, err := time.Parse(time.RFC3339, input); err == nil {
		return parsed, true
	}
	input = strings.ToUpper(strings.Map(convertDigitToASCII, input))
	const dateLength = len(time.DateOnly)
	if len(input) > dateLength && input[dateLength] == ' ' {
		input = input[:dateLength] + "T" + input[dateLength+1:]
	}
	for _, layout := range fallbackTimeLayouts {
		if parsed, err := time.Parse(layout, input); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}

// convertDigitToASCII returns the ASCII digit with the value of r, or r itself if it is not a decimal digit.
func convertDigitToASCII(r rune) rune {
	if r <= unicode.MaxASCII || !unicode.IsDigit(r) {
		return r
	}
	// Unicode encodes each script's digits consecutively from zero. Some of those sequences are adjacent.
	zero := r
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + (r-zero)%10
}
