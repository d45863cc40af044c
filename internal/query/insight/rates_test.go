//go:build integration

package insight

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"footfall.dev/footfall/internal/httpapi/wire"
	"footfall.dev/footfall/test/assert"
)

var viewerPolicy = PrivacyPolicy{MinGroupSize: 10, RoundCounts: true}

// newEvents returns an event for each of the senders prefix+"0" to prefix+(senderCount-1).
func newEvents(prefix string, senderCount int, name string, offset time.Duration) []testEvent {
	events := make([]testEvent, senderCount)
	for i := range events {
		events[i] = newEvent(fmt.Sprint(prefix, i), name, offset)
	}
	return events
}

// executeWithPolicy returns the result of specYAML under policy.
func (f *fixture) executeWithPolicy(specYAML string, policy PrivacyPolicy) wire.InsightResult {
	f.t.Helper()
	result, err := Execute(f.t.Context(), f.view, f.compileQuery(f.parseSpec(specYAML)), policy)
	assert.NoError(f.t, err)
	return result
}

// encodeJSON returns value as the API or a status has it.
func (f *fixture) encodeJSON(value any) string {
	f.t.Helper()
	encoded, err := json.Marshal(value)
	assert.NoError(f.t, err)
	return string(encoded)
}

// An interval that the range or the clock cuts short is marked, and no retention rate includes it.
func TestPartialIntervals_MarkedAndLeftOutOfHeadline(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	// baseTime is a Saturday. The weeks start on December 1, 8, 15 and 22.
	events := newEvents("first", 3, "view", -14*oneDay)
	events = append(events, newEvents("first", 3, "view", -7*oneDay)...)
	events = append(events, newEvents("second", 4, "view", -7*oneDay)...)
	events = append(events, newEvents("second", 1, "view", 0)...)
	events = append(events, newEvents("third", 20, "view", 0)...)
	f.insertEvents(nil, events...)
	const saturdayToMonday = `{range: {from: "2025-12-06", to: "2025-12-22"}, `

	retention := f.executeYAML(saturdayToMonday + "retention: {interval: Week}}")
	assert.Equal(t, "headline", retention.Headline, "1 of 4 (25.0%) back the next week")
	assert.Equal(t, "cohorts", f.encodeJSON(ToStats(retention).Cohorts),
		`[{"start":"2025-12-01","people":[3,3,0,0],"partial":true},{"start":"2025-12-08","people":[4,1,0]},`+
			`{"start":"2025-12-15","people":[20,0]},{"start":"2025-12-22","people":[0],"partial":true}]`)
	assert.Contains(t, f.encodeJSON(retention), `"retention":[100,25,null,null]`)
	assert.Equal(t, "headline without two whole intervals",
		f.executeYAML(saturdayToMonday+"retention: {interval: Month}}").Headline, "no two whole months to compare")

	weekly := f.executeYAML(saturdayToMonday + "trend: {interval: Week}}")
	assert.Equal(t, "weekly points", f.encodeJSON(ToStats(weekly).Series[0].Points),
		`[{"time":"2025-12-01","value":"3","partial":true},{"time":"2025-12-08","value":"7"},`+
			`{"time":"2025-12-15","value":"21"},{"time":"2025-12-22","value":"0","partial":true}]`)
	assert.Equal(t, "points up to now", f.encodeJSON(f.executeYAML("{range: {last: 1d}, trend: {}}").Series[0].Points),
		`[{"time":"2025-12-31","value":0},{"time":"2026-01-01","value":0,"partial":true}]`)
}

// A viewer gets the rates of the exact counts, and none for a count under ten.
func TestPrivacyPolicy_KeepsRates(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	events := newEvents("a", 49, "view", 0)
	events = append(events, newEvents("a", 9, "view", oneDay)...)
	events = append(events, newEvents("b", 39, "view", oneDay)...)
	events = append(events, newEvents("b", 8, "view", 2*oneDay)...)
	events = append(events, newEvents("a", 19, "cart", time.Minute)...)
	events = append(events, newEvents("a", 9, "buy", 2*time.Minute)...)
	f.insertEvents(nil, events...)
	tests := []struct {
		query, expectedHeadline string
		expectedJSON            []string
	}{
		{
			"retention: {}", "10 of 80 (19.3%) back the next day",
			[]string{`"people":[40,0,0,0]`, `"cohorts":[[100,null,null,null],`, `"retention":[100,19.3,null,null]`},
		},
		{
			"funnel: {steps: [{event: view}, {event: cart}]}", "10 of 80 (21.6%) convert",
			[]string{`{"ofFirst":21.6,"ofPrevious":21.6}`},
		},
		{
			"funnel: {steps: [{event: view}, {event: buy}]}", "under 10 of 80 convert",
			[]string{`{"ofFirst":null,"ofPrevious":null}`},
		},
		{"paths: {after: {event: view}}", "10 of 80 (21.6%) go on to cart", []string{`"paths":[100,21.6]`}},
		{"trend: {event: buy}", "under 10 events", []string{`"total":0`}},
	}
	for _, test := range tests {
		result := f.executeWithPolicy(fourDayRange+test.query+"}", viewerPolicy)
		assert.Equal(t, test.query, result.Headline, test.expectedHeadline)
		assert.Contains(t, f.encodeJSON(result), test.expectedJSON...)
	}
}

func TestPrivacyPolicy_RoundsWithoutMinGroupSize(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	f.insertEvents(nil, newEvents("a", 12, "view", 0)...)
	result := f.executeWithPolicy(fourDayRange+"trend: {}}", PrivacyPolicy{RoundCounts: true})
	assert.Equal(t, "headline", result.Headline, "10 events")
}

// The result names the step that the headline measures, so that a client can measure each group at the same step.
func TestFunnel_OptionalLastStepWithBreakdown(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "UTC")
	events := newEvents("a", 4, "view", 0)
	events = append(events, newEvents("a", 2, "buy", time.Minute)...)
	events = append(events, newEvents("a", 1, "review", time.Hour)...)
	f.insertEvents(nil, events...)

	result := f.executeYAML(fourDayRange +
		"funnel: {steps: [{event: view}, {event: buy}, {event: review, optional: true}], breakdown: type}}")
	assert.Equal(t, "headline", result.Headline, "2 of 4 (50.0%) convert")
	assert.Contains(t, f.encodeJSON(result), `"conversionStep":2`,
		`"groups":[[{"ofFirst":100,"ofPrevious":100},{"ofFirst":50,"ofPrevious":50},{"ofFirst":25,"ofPrevious":50}]]`)
}
