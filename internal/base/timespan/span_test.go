package timespan

import (
	"testing"
	"time"

	"footfall.dev/footfall/test/assert"
)

func mustParse(t *testing.T, input string) Span {
	t.Helper()
	span, err := Parse(input)
	assert.NoError(t, err)
	return span
}

func mustLoadZone(t *testing.T, name string) *time.Location {
	t.Helper()
	zone, err := time.LoadLocation(name)
	assert.NoError(t, err)
	return zone
}

// A span in days, hours, minutes or seconds has the expected duration, and String returns the input.
func TestParse_ValidInput(t *testing.T) {
	for input, expected := range map[string]time.Duration{
		"30d":    720 * time.Hour,
		"24h":    24 * time.Hour,
		"90m":    90 * time.Minute,
		"30s":    30 * time.Second,
		"36500d": 876000 * time.Hour,
	} {
		span := mustParse(t, input)
		assert.Equal(t, "duration of "+input, span.Duration(), expected)
		assert.Equal(t, "string of "+input, span.String(), input)
	}
}

// 60m equals 1h, but 24h differs from 1d, which is a calendar day.
func TestSpan_Equality(t *testing.T) {
	assert.Equal(t, "60m", mustParse(t, "60m"), mustParse(t, "1h"))
	if mustParse(t, "24h") == mustParse(t, "1d") {
		t.Error("expected 24h to differ from 1d")
	}
}

// Parse rejects a span that is malformed, zero or too long, and the error says which.
func TestParse_InvalidInput(t *testing.T) {
	for expected, inputs := range map[string][]string{
		"a whole number and one unit": {"", "30", "d", "-1d", "1.5h", "1h30m", "2w", "30 d", "30D", "1d\n"},
		"is zero":                     {"0d", "00s"},
		"too long":                    {"36501d", "99999999999d", "9223372036854775807s", "99999999999999999999h"},
	} {
		for _, input := range inputs {
			_, err := Parse(input)
			assert.Contains(t, err, expected)
		}
	}
}

// A look-back in days starts at the beginning of a day in the zone. One in hours is elapsed time.
func TestSpan_LookbackStart(t *testing.T) {
	tests := []struct{ name, span, zone, now, expected string }{
		{
			name: "whole days and today so far", span: "30d", zone: "UTC",
			now: "2025-03-31T15:00:00Z", expected: "2025-03-01T00:00:00Z",
		},
		{
			name: "the zone decides the day", span: "1d", zone: "Asia/Shanghai",
			now: "2025-09-12T17:00:00Z", expected: "2025-09-12T00:00:00+08:00",
		},
		{
			name: "from a midnight", span: "90d", zone: "Europe/London",
			now: "2011-12-10T00:00:00Z", expected: "2011-09-11T00:00:00+01:00",
		},
		{
			name: "a day without a midnight", span: "1d", zone: "Africa/Cairo",
			now: "2025-04-26T12:00:00+03:00", expected: "2025-04-25T01:00:00+03:00",
		},
		{
			name: "hours are elapsed time", span: "24h", zone: "Europe/London",
			now: "2025-03-30T12:00:00+01:00", expected: "2025-03-29T11:00:00Z",
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			now, err := time.Parse(time.RFC3339, test.now)
			assert.NoError(t, err)
			zone := mustLoadZone(t, test.zone)
			actual := mustParse(t, test.span).LookbackStart(now, zone)
			assert.Equal(t, "start", actual.In(zone).Format(time.RFC3339), test.expected)
		})
	}
	assert.Equal(t, "start of the zero Span", Span{}.LookbackStart(time.Now(), time.UTC), time.Time{})
}

// Cairo and São Paulo skip midnight, Havana repeats it, and Apia skipped 30 December 2011.
func TestStartOfDay_EveryDayOfFiftyYears(t *testing.T) {
	for _, name := range []string{
		"UTC", "Africa/Cairo", "America/Sao_Paulo", "America/Havana", "Pacific/Apia", "Asia/Amman", "Europe/London",
	} {
		zone := mustLoadZone(t, name)
		for dayNumber := 1; dayNumber < 50*365; dayNumber++ {
			date := time.Date(2000, time.January, dayNumber, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
			start := StartOfDay(2000, time.January, dayNumber, zone)
			formatDate := func(offset time.Duration) string { return start.Add(offset).Format(time.DateOnly) }
			if formatDate(0) < date || formatDate(-time.Nanosecond) >= date || formatDate(-time.Hour) >= date {
				t.Fatalf("%v is not the first instant of %s in %s", start, date, name)
			}
		}
	}
}
