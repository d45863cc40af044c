package tracking

import (
	"cmp"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

// TestEvents_ClockCorrection checks when a timestamp is corrected for the skew of the client's clock. Every request is
// received at 2026-03-04T12:00:05Z.
func TestEvents_ClockCorrection(t *testing.T) {
	// A case without corrected keeps its timestamp.
	tests := []struct{ name, library, timestamp, sentAt, corrected string }{
		{
			name: "a day fast", library: "any",
			timestamp: "2026-03-05T12:00:00Z", sentAt: "2026-03-05T12:00:05Z", corrected: "2026-03-04T12:00:00Z",
		},
		{
			name: "centuries fast", library: "any",
			timestamp: "9999-03-05T12:00:00Z", sentAt: "9999-03-05T12:00:05Z", corrected: "2026-03-04T12:00:00Z",
		},
		{
			name: "network delay", library: "analytics.js",
			timestamp: "2026-03-04T11:59:50Z", sentAt: "2026-03-04T11:59:50Z",
		},
		{
			name: "sentAt of an earlier attempt", library: "analytics-kotlin",
			timestamp: "2026-03-02T10:00:00Z", sentAt: "2026-03-02T10:01:00Z",
		},
		{
			name: "two days slow", library: "analytics.js",
			timestamp: "2026-03-02T10:00:00Z", sentAt: "2026-03-02T10:01:00Z", corrected: "2026-03-04T11:59:05Z",
		},
		{
			name: "clock was reset", library: "analytics-kotlin",
			timestamp: "1970-01-01T00:00:00Z", sentAt: "1970-01-01T00:00:05Z", corrected: "2026-03-04T12:00:00Z",
		},
		{
			name: "Go's zero time", library: "analytics-go",
			timestamp: "2026-03-02T10:00:00Z", sentAt: "0001-01-01T00:00:00Z",
		},
		{name: "invalid sentAt", library: "analytics.js", timestamp: "2026-03-02T10:00:00Z", sentAt: "now"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			body := fmt.Sprintf(`{"sentAt":%q,"context":{"library":{"name":%q}},"batch":[%s]}`,
				test.sentAt, test.library, formatTrack(`"originalTimestamp":"`+test.timestamp+`"`))
			actual := decodeBatch(t, newTestRequest(t, "{}"), body)[0]
			expected := cmp.Or(test.corrected, test.timestamp)
			assert.Equal(t, "timestamp", actual.Timestamp.UTC().Format(time.RFC3339), expected)

			expectedOriginal := ""
			if test.corrected != "" {
				expectedOriginal = `"` + test.timestamp + `"`
			}
			actualOriginal := string(parseFields(actual.Context)["originalTimestamp"])
			assert.Equal(t, "context.originalTimestamp", actualOriginal, expectedOriginal)
		})
	}
}

// A server that forwards or replays a browser's message does not update its sentAt, so the timestamp is kept.
func TestEvents_ArchivedMessageKeepsTimestamp(t *testing.T) {
	request := newTestRequest(t, "{writeKeySecretRef: {name: a, key: b}}")
	for _, library := range []string{"analytics.js", "footfall"} {
		message := formatTrack(`"timestamp":"2025-11-28T10:00:00Z","sentAt":"2025-11-28T10:00:01Z",` +
			`"context":{"library":{"name":"` + library + `"}}`)
		actual := decodeBatch(t, request, formatBatch(message))[0]
		assert.Equal(t, library, actual.Timestamp.UTC().Format(time.RFC3339), "2025-11-28T10:00:00Z")
	}
}

// The malformed and localized timestamps of old mobile libraries are stored at the instant that they denote.
func TestEvents_MobileLibraryTimestamps(t *testing.T) {
	for name, timestamp := range map[string]string{
		"colon before the zone": "2025-12-01T16:00:27.029:Z",
		"GMT offset":            "2025-12-01T17:00:27.029GMT+01:00",
		"Arabic-Indic digits":   "٢٠٢٥-١٢-٠١T١٦:٠٠:٢٧.٠٢٩Z",
		"Persian digits":        "۲۰۲۵-۱۲-۰۱T۱۶:۰۰:۲۷.۰۲۹:Z",
		"Bengali digits":        "২০২৫-১২-০১T২২:০০:২৭.০২৯+০৬০০",
	} {
		t.Run(name, func(t *testing.T) {
			actual := decodeBatch(t, newTestRequest(t, "{}"), formatBatch(formatTrack(`"timestamp":"`+timestamp+`"`)))[0]
			assert.Equal(t, "refusal", actual.Refusal.Reason, "")
			assert.Equal(t, "timestamp", actual.Timestamp.UTC().Format(time.RFC3339Nano), "2025-12-01T16:00:27.029Z")
		})
	}
}

// Each ISO 8601 notation of one instant is parsed to that instant.
func TestParseTime_ISO8601Variants(t *testing.T) {
	for _, input := range []string{
		"2026-03-04", "2026-03-04T00:00", "2026-03-04t00:00:00z", "2026-03-04 00:00:00.000000",
		"2026-03-04T08:00:00,000+0800", "2026-03-03T19:00:00-05", "2026-03-04 01:00:00 +0100",
		"2026-03-04 00:00:00 UTC", "20260304T000000Z", "2026-03-04T05:30+05:30",
	} {
		actual, _ := parseTime(input)
		assert.Equal(t, input, actual.UTC().Format(time.RFC3339), "2026-03-04T00:00:00Z")
	}
}
